"""`fsel explore`: how many scales there are."""
