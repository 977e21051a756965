"""`fsel check`, and the compiled `Model`."""
