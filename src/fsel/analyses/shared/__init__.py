"""What the commands share: results, written models, and bringing a model to its data."""
