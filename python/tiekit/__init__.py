"""Statistical network models: ERGMs and the contact formation process."""

from tiekit import datasets, terms
from tiekit._core import __version__
from tiekit.assess.nulls import null_test
from tiekit.contact import ContactModel, SpatialContactModel, sweep
from tiekit.data import Network, Panel, read
from tiekit.errors import (
    DataSupportError,
    DegeneracyError,
    EstimationError,
    InputError,
    TiekitError,
    TiekitWarning,
)
from tiekit.fit import Fit
from tiekit.fitting import ergm, load
from tiekit.model import constraints, references
from tiekit.model.model import statistics
from tiekit.report.compare import compare
from tiekit.report.table import table
from tiekit.sample import Draws, simulate
from tiekit.temporal import simulate_dynamic, transition_statistics

__all__ = [
    "ContactModel",
    "DataSupportError",
    "DegeneracyError",
    "Draws",
    "EstimationError",
    "Fit",
    "InputError",
    "Network",
    "Panel",
    "SpatialContactModel",
    "TiekitError",
    "TiekitWarning",
    "__version__",
    "compare",
    "constraints",
    "datasets",
    "ergm",
    "load",
    "null_test",
    "read",
    "references",
    "simulate",
    "simulate_dynamic",
    "statistics",
    "sweep",
    "table",
    "terms",
    "transition_statistics",
]
