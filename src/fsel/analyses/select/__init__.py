"""`fsel select`: a spike-and-slab search among cross-loadings."""
