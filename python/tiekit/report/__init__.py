"""Presenting results: the summary of a fit, and grids of text in several formats."""
