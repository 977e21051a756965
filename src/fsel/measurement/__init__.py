"""Scales: reliability, keys, scores, item analysis and exploratory factor analysis."""
