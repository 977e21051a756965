"""`fsel diagram`."""
