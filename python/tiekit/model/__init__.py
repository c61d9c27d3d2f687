"""A model: a formula, constraints and a reference measure on a network."""
