"""Statistical network models: ERGMs and the contact formation process."""

from tiekit import terms
from tiekit._core import __version__
from tiekit.data import Network
from tiekit.errors import (
    DataSupportError,
    DegeneracyError,
    EstimationError,
    InputError,
    TiekitError,
    TiekitWarning,
)
from tiekit.model import constraints, references

__all__ = [
    "DataSupportError",
    "DegeneracyError",
    "EstimationError",
    "InputError",
    "Network",
    "TiekitError",
    "TiekitWarning",
    "__version__",
    "constraints",
    "references",
    "terms",
]
