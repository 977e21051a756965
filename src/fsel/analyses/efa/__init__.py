"""`fsel efa`: one exploratory solution."""
