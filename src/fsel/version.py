"""The version of fsel."""

__version__ = "0.1.0"
