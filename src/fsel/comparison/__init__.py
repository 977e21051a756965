"""Rival models: how they are related, the test for each pair, the criteria and the verdict."""
