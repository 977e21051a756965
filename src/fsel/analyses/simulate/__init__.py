"""`fsel simulate`: Monte Carlo studies."""
