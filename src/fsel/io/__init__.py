"""Files in and out, and all guessing at their layout."""
