"""Summaries, target lists, plots and HTML pages."""
