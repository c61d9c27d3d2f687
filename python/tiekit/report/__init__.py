"""Presenting fits: summaries, tables and comparisons."""
