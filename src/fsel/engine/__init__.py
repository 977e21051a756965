"""Losses, and the one search that fits a compiled model to a batch of data sets."""
