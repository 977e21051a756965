"""The `Document` that says what a result says, and its writers: terminal, page, tables and figures."""
