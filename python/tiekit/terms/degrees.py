"""Terms that sum a function of each node's degree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from tiekit.checks import choice, number, whole
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.formula.syntax import number_label
from tiekit.terms import weights
from tiekit.terms.attributes import Attribute, MissingLevel, factor
from tiekit.terms.formula import Formula
from tiekit.terms.groups import in_mode, require_groups, side_by_side
from tiekit.terms.kernels import Among, Census, Columns, Curve, Degrees, Table, TwoPaths
from tiekit.terms.levels import Levels
from tiekit.terms.weights import Wholes, at_levels, one_column, several, wholes

Side: TypeAlias = Literal["out", "in", "total"]
Ends: TypeAlias = float | Sequence[float]

# Below this, altkstar's weights grow exponentially with the degree, in alternating signs.
_LEAST_FREE_LAMBDA = 0.5
_LETTER = {"out": "o", "in": "i", "total": ""}


@dataclass(frozen=True)
class DegreesOf:
    """The degrees of all nodes or of one `mode`, taken apart for each level of `by` if given."""

    net: Network
    side: Side
    by: Attribute | None = None
    levels: Levels = None
    missing: MissingLevel = "error"
    mode: int | None = None

    def __post_init__(self) -> None:
        if self.by is None and self.levels is not None:
            raise InputError("levels chooses among the levels of an attribute, but none is given.")

    @property
    def letter(self) -> str:
        return _LETTER[self.side] if self.mode is None else f"b{self.mode + 1}"

    @property
    def census(self) -> Census:
        everyone = Degrees(self.side)
        return everyone if self.mode is None else Among(everyone, in_mode(self.net, self.mode))

    def columns(
        self, names: list[str], table: Table, gap: str = "", counts: bool = True
    ) -> Columns:
        """`gap` stands between the attribute and its level in a name."""
        if self.by is None:
            return Columns(names, tables=[(self.census, table)], whole=counts)
        groups = factor(self.net, self.by, self.missing, mode=self.mode)
        chosen = groups.pick(self.levels)
        require_groups(self.net, len(chosen))
        censuses = [Among(Degrees(self.side), groups.codes == code) for code in chosen]
        ends = [f".{groups.name}{gap}{groups.labels[code]}" for code in chosen]
        names = [name + end for end in ends for name in names]
        return Columns(names, tables=side_by_side(censuses, table), whole=counts)

    def exactly(self, d: Wholes) -> Columns:
        wanted, word = wholes("d", d), "degree" if self.by is None else "deg"
        return self.columns([f"{self.letter}{word}{k}" for k in wanted], at_levels(wanted), ".")

    def concurrent(self) -> Columns:
        return self.columns([f"{self.letter}concurrent"], one_column(lambda d: d >= 2))

    def ranges(self, from_: Wholes, to: Ends) -> Columns:
        starts = wholes("from", from_)
        ends = [math.inf if end == math.inf else whole("to", end) for end in several("to", to)]
        if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
            raise InputError(
                "from and to must have the same length, or one of them a single value."
            )
        low, high = np.broadcast_arrays(np.array(starts), np.array(ends, dtype=float))
        if (low >= high).any():
            raise InputError("to is not included in the range, so it must be greater than from.")
        names = [
            f"{self.letter}deg{start}{'+' if end == math.inf else f'to{end:.0f}'}"
            for start, end in zip(low, high, strict=True)
        ]
        return self.columns(
            names, lambda d: ((d[:, None] >= low) & (d[:, None] < high)).astype(float)
        )

    def weighted(self, decay: float | None, fixed: bool) -> Columns:
        name, net = f"gw{self.letter}degree", self.net
        together = weights.geometrically_weighted(
            [(self.census, 1.0)],
            net.n - 1 if self.mode is None else int(in_mode(net, 1 - self.mode).sum()),
            decay,
            fixed,
            fixed_name=name.removesuffix("ree"),
            curved_name=name,
            count_name=name,
        )
        if self.by is None:
            return together
        if not fixed:
            raise InputError("With attr, the decay cannot be estimated. Give it, with fixed=TRUE.")
        names = [together.names[0].replace(".fixed.", "")]
        return self.columns(names, together.tables[0][1], ".", together.whole)


def _by_degree(side: Side, names: list[str], table: Table, counts: bool = True) -> Columns:
    return Columns(names, tables=[(Degrees(side), table)], whole=counts)


@Formula.define(directed=False, instead="idegree or odegree")
def degree(
    net: Network,
    d: Wholes,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes with exactly `d` ties."""
    return DegreesOf(net, "total", by, levels, missing).exactly(d)


@Formula.define(directed=True, instead="degree")
def idegree(
    net: Network,
    d: Wholes,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes that receive exactly `d` ties."""
    return DegreesOf(net, "in", by, levels, missing).exactly(d)


@Formula.define(directed=True, instead="degree")
def odegree(
    net: Network,
    d: Wholes,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes that send exactly `d` ties."""
    return DegreesOf(net, "out", by, levels, missing).exactly(d)


@Formula.define()
def isolates(net: Network) -> Columns:
    """Nodes with no ties."""
    return _by_degree("total", ["isolates"], at_levels([0]))


@Formula.define(directed=False, instead="idegrange(2) or odegrange(2)")
def concurrent(
    net: Network,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes with two ties or more."""
    return DegreesOf(net, "total", by, levels, missing).concurrent()


@Formula.define(directed=False)
def concurrentties(net: Network) -> Columns:
    """The sum over nodes of their ties beyond the first."""
    return _by_degree("total", ["concurrentties"], one_column(lambda d: np.maximum(d - 1, 0)))


@Formula.define(directed=False, instead="idegrange or odegrange")
def degrange(
    net: Network,
    from_: Wholes,
    to: Ends = math.inf,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes whose degree is at least `from` and below `to`."""
    return DegreesOf(net, "total", by, levels, missing).ranges(from_, to)


@Formula.define(directed=True, instead="degrange")
def idegrange(
    net: Network,
    from_: Wholes,
    to: Ends = math.inf,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes whose in-degree is at least `from` and below `to`."""
    return DegreesOf(net, "in", by, levels, missing).ranges(from_, to)


@Formula.define(directed=True, instead="degrange")
def odegrange(
    net: Network,
    from_: Wholes,
    to: Ends = math.inf,
    by: Attribute | None = None,
    *,
    levels: Levels = None,
    missing: MissingLevel = "error",
) -> Columns:
    """Nodes whose out-degree is at least `from` and below `to`."""
    return DegreesOf(net, "out", by, levels, missing).ranges(from_, to)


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


def star_table(net: Network, k: Wholes) -> tuple[list[int], Table]:
    sizes = [whole("k", size, 1, weights.MOST_STATISTICS) for size in several("k", k)]
    table = weights.require_finite(
        lambda d: np.column_stack([weights.subsets(d, size) for size in sizes]),
        net.n - 1,
        "Choose smaller stars.",
    )
    return sizes, table


def _stars(net: Network, term: str, side: Side, k: Wholes) -> Columns:
    sizes, table = star_table(net, k)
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


@Formula.define(directed=False, instead="gwidegree or gwodegree")
def gwdegree(
    net: Network,
    decay: float | None = None,
    fixed: bool = False,
    attr: Attribute | None = None,
    cutoff: int | None = None,
    levels: Levels = None,
    *,
    missing: MissingLevel = "error",
) -> Columns:
    """Geometrically weighted degrees: the sum over nodes of w(degree)."""
    return DegreesOf(net, "total", attr, levels, missing).weighted(decay, fixed)


@Formula.define(directed=True, instead="gwdegree")
def gwidegree(
    net: Network,
    decay: float | None = None,
    fixed: bool = False,
    attr: Attribute | None = None,
    cutoff: int | None = None,
    levels: Levels = None,
    *,
    missing: MissingLevel = "error",
) -> Columns:
    """The sum over nodes of w(in-degree)."""
    return DegreesOf(net, "in", attr, levels, missing).weighted(decay, fixed)


@Formula.define(directed=True, instead="gwdegree")
def gwodegree(
    net: Network,
    decay: float | None = None,
    fixed: bool = False,
    attr: Attribute | None = None,
    cutoff: int | None = None,
    levels: Levels = None,
    *,
    missing: MissingLevel = "error",
) -> Columns:
    """The sum over nodes of w(out-degree)."""
    return DegreesOf(net, "out", attr, levels, missing).weighted(decay, fixed)
