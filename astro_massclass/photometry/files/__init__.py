"""Table files: one module for each format, and the two doors `read` and `write`."""
