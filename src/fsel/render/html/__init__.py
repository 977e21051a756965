"""A result as one self-contained page, or as a fragment for a notebook."""
