"""Drawing networks from a model."""

from tiekit.sample.simulate import Draws, simulate

__all__ = ["Draws", "simulate"]
