"""A model: a formula, constraints and a reference measure on a network."""

from tiekit.model.model import Model

__all__ = ["Model"]
