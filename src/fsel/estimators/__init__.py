"""The estimators, each a module or a folder, and their registry."""
