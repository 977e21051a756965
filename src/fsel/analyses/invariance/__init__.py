"""Measurement invariance: the steps, what breaks them, and what follows for comparing groups."""
