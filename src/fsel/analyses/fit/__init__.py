"""`fsel fit`: one model, fitted to one data set or to many."""
