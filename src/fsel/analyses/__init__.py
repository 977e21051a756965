"""A folder for each command: its options, its work, its result and its document."""
