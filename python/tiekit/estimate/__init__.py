"""Estimating coefficients. Nothing here knows what kind of network a block holds."""
