"""What follows from estimates: errors, fit indices, score tests, standardized values and diagnoses."""
