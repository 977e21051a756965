"""`fsel convert`: a model in the other syntax."""
