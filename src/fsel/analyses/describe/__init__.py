"""`fsel describe`: item analysis."""
