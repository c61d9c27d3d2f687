"""Names for the array types that pass between modules."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.uint32]
# Shape (k, 2), C order: node positions, tail then head.
Pairs: TypeAlias = NDArray[np.uint32]
