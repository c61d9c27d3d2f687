"""Checking and interpreting a fit."""
