"""Statistical network models: ERGMs and the contact formation process."""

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

__all__ = [
    "DataSupportError",
    "DegeneracyError",
    "EstimationError",
    "InputError",
    "Network",
    "TiekitError",
    "TiekitWarning",
    "__version__",
]
