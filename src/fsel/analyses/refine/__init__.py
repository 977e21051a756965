"""Improving an allocation of items to scales by likelihood cross-validation (Knafl and Grey 2007)."""
