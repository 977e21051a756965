"""`fsel example`: the bundled examples."""
