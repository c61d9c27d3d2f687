"""Temporal ERGMs: fitting them to a panel, simulating them forward and checking them."""

from tiekit.temporal.dynamic import simulate_dynamic
from tiekit.temporal.fit import TemporalFit
from tiekit.temporal.fitting import tergm
from tiekit.temporal.forecast import Forecast
from tiekit.temporal.statistics import transition_statistics

__all__ = ["Forecast", "TemporalFit", "simulate_dynamic", "tergm", "transition_statistics"]
