"""Terms that sum a function of each node's degree."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from tiekit.checks import choice, number, whole
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.formula.syntax import number_label
from tiekit.terms import weights
from tiekit.terms.formula import Formula
from tiekit.terms.kernels import Columns, Curve, Degrees, Table, TwoPaths
from tiekit.terms.weights import Wholes, at_levels, one_column, several, wholes

Side: TypeAlias = Literal["out", "in", "total"]
Ends: TypeAlias = float | Sequence[float]

# Below this, altkstar's weights grow exponentially with the degree, in alternating signs.
_LEAST_FREE_LAMBDA = 0.5
_LETTER = {"out": "o", "in": "i", "total": ""}


def _by_degree(side: Side, names: list[str], table: Table, counts: bool = True) -> Columns:
    return Columns(names, tables=[(Degrees(side), table)], whole=counts)


def _exactly(side: Side, d: Wholes) -> Columns:
    wanted = wholes("d", d)
    return _by_degree(side, [f"{_LETTER[side]}degree{k}" for k in wanted], at_levels(wanted))


@Formula.define(directed=False, instead="idegree or odegree")
def degree(net: Network, d: Wholes) -> Columns:
    """Nodes with exactly `d` ties."""
    return _exactly("total", d)


@Formula.define(directed=True, instead="degree")
def idegree(net: Network, d: Wholes) -> Columns:
    """Nodes that receive exactly `d` ties."""
    return _exactly("in", d)


@Formula.define(directed=True, instead="degree")
def odegree(net: Network, d: Wholes) -> Columns:
    """Nodes that send exactly `d` ties."""
    return _exactly("out", d)


@Formula.define()
def isolates(net: Network) -> Columns:
    """Nodes with no ties."""
    return _by_degree("total", ["isolates"], at_levels([0]))


@Formula.define(directed=False, instead="idegrange(2) or odegrange(2)")
def concurrent(net: Network) -> Columns:
    """Nodes with two ties or more."""
    return _by_degree("total", ["concurrent"], one_column(lambda d: d >= 2))


@Formula.define(directed=False)
def concurrentties(net: Network) -> Columns:
    """The sum over nodes of their ties beyond the first."""
    return _by_degree("total", ["concurrentties"], one_column(lambda d: np.maximum(d - 1, 0)))


def _ranges(side: Side, from_: Wholes, to: Ends) -> Columns:
    starts = wholes("from", from_)
    ends = [math.inf if end == math.inf else whole("to", end) for end in several("to", to)]
    if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
        raise InputError("from and to must have the same length, or one of them a single value.")
    low, high = np.broadcast_arrays(np.array(starts), np.array(ends, dtype=float))
    if (low >= high).any():
        raise InputError("to is not included in the range, so it must be greater than from.")
    names = [
        f"{_LETTER[side]}deg{start}{'+' if end == math.inf else f'to{end:.0f}'}"
        for start, end in zip(low, high, strict=True)
    ]
    return _by_degree(
        side, names, lambda d: ((d[:, None] >= low) & (d[:, None] < high)).astype(float)
    )


@Formula.define(directed=False, instead="idegrange or odegrange")
def degrange(net: Network, from_: Wholes, to: Ends = math.inf) -> Columns:
    """Nodes whose degree is at least `from` and below `to`."""
    return _ranges("total", from_, to)


@Formula.define(directed=True, instead="degrange")
def idegrange(net: Network, from_: Wholes, to: Ends = math.inf) -> Columns:
    """Nodes whose in-degree is at least `from` and below `to`."""
    return _ranges("in", from_, to)


@Formula.define(directed=True, instead="degrange")
def odegrange(net: Network, from_: Wholes, to: Ends = math.inf) -> Columns:
    """Nodes whose out-degree is at least `from` and below `to`."""
    return _ranges("out", from_, to)


def _three_halves(side: Side) -> Columns:
    table = one_column(lambda d: d * np.sqrt(d))
    return _by_degree(side, [f"{_LETTER[side]}degree1.5"], table, counts=False)


@Formula.define(directed=False, instead="idegree1.5 or odegree1.5")
def degree1_5(net: Network) -> Columns:
    """The sum of degrees to the power 3/2."""
    return _three_halves("total")


@Formula.define(directed=True, instead="degree1.5")
def idegree1_5(net: Network) -> Columns:
    """The sum of in-degrees to the power 3/2."""
    return _three_halves("in")


@Formula.define(directed=True, instead="degree1.5")
def odegree1_5(net: Network) -> Columns:
    """The sum of out-degrees to the power 3/2."""
    return _three_halves("out")


def _stars(net: Network, term: str, side: Side, k: Wholes) -> Columns:
    sizes = [whole("k", size, 1, weights.MOST_STATISTICS) for size in several("k", k)]
    table = weights.require_finite(
        lambda d: np.column_stack([weights.subsets(d, size) for size in sizes]),
        net.n - 1,
        "Choose smaller stars.",
    )
    return _by_degree(side, [f"{term}{size}" for size in sizes], table)


@Formula.define(directed=False, instead="istar or ostar")
def kstar(net: Network, k: Wholes) -> Columns:
    """Sets of `k` ties that meet at one node."""
    return _stars(net, "kstar", "total", k)


@Formula.define(directed=True, instead="kstar")
def istar(net: Network, k: Wholes) -> Columns:
    """Sets of `k` ties into one node."""
    return _stars(net, "istar", "in", k)


@Formula.define(directed=True, instead="kstar")
def ostar(net: Network, k: Wholes) -> Columns:
    """Sets of `k` ties out of one node."""
    return _stars(net, "ostar", "out", k)


def _two_paths(net: Network, name: str) -> Columns:
    if net.directed:
        return Columns([name], tables=[(TwoPaths(), at_levels([0]))], whole=True)
    return _by_degree("total", [name], one_column(lambda d: weights.subsets(d, 2)))


@Formula.define()
def twopath(net: Network) -> Columns:
    """Paths of two ties between distinct nodes."""
    return _two_paths(net, "twopath")


@Formula.define(directed=True, instead="kstar(2)")
def m2star(net: Network) -> Columns:
    """Mixed two-stars i → k → j with i ≠ j: the same count as `twopath`."""
    return _two_paths(net, "m2star")


@Formula.define(directed=False, instead="gwidegree or gwodegree")
def altkstar(net: Network, lambda_: float | None = None, fixed: bool = False) -> Columns:
    """Alternating k-stars: the sum over k ≥ 2 of kstar(k) / (−lambda)^(k − 2)."""
    if choice("fixed", fixed, (False, True)) and lambda_ is None:
        raise InputError("fixed=TRUE needs lambda, such as 2.")
    ratio = 2.0 if lambda_ is None else number("lambda", lambda_)
    if ratio <= 0:
        raise InputError(f"lambda must be positive, not {lambda_}.")
    largest = max(net.n - 1, 0)
    table = one_column(lambda d: weights.alternating(ratio, d))
    weights.require_finite(table, largest, "Choose a lambda of 0.5 or more.")
    if fixed:
        return _by_degree("total", [f"altkstar.{number_label(ratio)}"], table, counts=False)
    if ratio < _LEAST_FREE_LAMBDA:
        raise InputError(f"With fixed=FALSE, lambda must be at least {_LEAST_FREE_LAMBDA}.")
    curve = Curve(
        parameters=("altkstar", "altkstar.lambda"),
        start=ratio,
        counts=[(Degrees("total"), 1.0)],
        prefix="altkstar#",
        largest=largest,
        weight=weights.alternating,
        slope=weights.alternating_slope,
        least=_LEAST_FREE_LAMBDA,
    )
    return Columns([], curve=curve, whole=True)


def _weighted(net: Network, side: Side, decay: float | None, fixed: bool) -> Columns:
    name = f"gw{_LETTER[side]}degree"
    return weights.geometrically_weighted(
        [(Degrees(side), 1.0)],
        net.n - 1,
        decay,
        fixed,
        fixed_name=name.removesuffix("ree"),
        curved_name=name,
        count_name=name,
    )


@Formula.define(directed=False, instead="gwidegree or gwodegree")
def gwdegree(
    net: Network, decay: float | None = None, fixed: bool = False, *, cutoff: int | None = None
) -> Columns:
    """Geometrically weighted degrees: the sum over nodes of w(degree)."""
    return _weighted(net, "total", decay, fixed)


@Formula.define(directed=True, instead="gwdegree")
def gwidegree(
    net: Network, decay: float | None = None, fixed: bool = False, *, cutoff: int | None = None
) -> Columns:
    """The sum over nodes of w(in-degree)."""
    return _weighted(net, "in", decay, fixed)


@Formula.define(directed=True, instead="gwdegree")
def gwodegree(
    net: Network, decay: float | None = None, fixed: bool = False, *, cutoff: int | None = None
) -> Columns:
    """The sum over nodes of w(out-degree)."""
    return _weighted(net, "out", decay, fixed)
