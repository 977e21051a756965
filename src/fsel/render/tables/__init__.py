"""APA-style tables as Word, LaTeX, Markdown, CSV and Excel files."""
