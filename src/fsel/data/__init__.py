"""The `Dataset`: choosing and screening its rows, dividing them into folds, and generating new ones."""
