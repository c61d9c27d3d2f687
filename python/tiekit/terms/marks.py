"""Which dyads a dyadic kernel gives a value, worked out in NumPy."""

import numpy as np

from tiekit.arrays import Flags, Pairs
from tiekit.data import Covariate
from tiekit.terms.kernels import (
    NO_COLUMN,
    Constant,
    Difference,
    Dyadic,
    Listed,
    Match,
    Mix,
    NodeValue,
)


def marks(kernel: Dyadic, pairs: Pairs) -> Flags:
    """Whether `kernel` adds a non-zero value to a column for each pair, which must have
    tail < head if undirected."""
    tail, head = pairs[:, 0], pairs[:, 1]
    match kernel:
        case Constant(value):
            return np.full(len(pairs), value != 0)
        case NodeValue(end, column, values):
            marked = (column != NO_COLUMN) & (values != 0)
            return (marked[tail] & (end != "head")) | (marked[head] & (end != "tail"))
        case Match(code, column, mismatch):
            return np.where(code[tail] == code[head], column[code[tail]], mismatch) != NO_COLUMN
        case Mix(code, column, values):
            return ((column != NO_COLUMN) & (values != 0))[code[tail], code[head]]
        case Difference(x, _, above, below, level):
            return np.select([x[tail] > x[head], x[tail] < x[head]], [above, below], level) != 0
        case Listed(listed, values, default):
            return Covariate(listed, values, default).at(pairs) != 0
