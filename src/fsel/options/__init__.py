"""Options, each declared once. The command line, the Python keywords, their help and the manual all come from that."""
