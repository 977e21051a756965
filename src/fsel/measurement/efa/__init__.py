"""Exploratory factor analysis: extraction of a whole batch of matrices at once, and rotation."""
