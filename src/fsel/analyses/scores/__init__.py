"""`fsel scores`: a score for every row."""
