"""`fsel compare`: which of several models to believe."""
