"""Features of a network, and how each built-in one is measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tiekit.arrays import Floats
from tiekit.assess.levels import stacked
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.model.model import Model
from tiekit.model.tally import Tally
from tiekit.running import Runner
from tiekit.terms.counts import require_values

# Takes a block and networks on its nodes, and gives a row for each network.
Measure: TypeAlias = Callable[[Model, list[Network], Runner], pd.DataFrame]
_SINGLE_LEVELS = 24


@dataclass(frozen=True)
class Feature:
    """One or more numbers for each network.

    Attributes:
        axes: For a distribution, what its levels are and what it counts.
        additive: Whether blocks are summed; otherwise they are averaged.
    """

    name: str
    measure: Measure
    axes: tuple[str, str] | None = None
    additive: bool = True
    note: str | None = None


def tally_of(model: Model, networks: list[Network], runner: Runner) -> Tally:
    return model.measure([model.graph(network) for network in networks], runner)


def histograms(rows: Sequence[Any]) -> Floats:
    table = np.zeros((len(rows), max(map(len, rows))))
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table


def _degree_of_each(net: Network, kind: str) -> Any:
    ends = {"i": net.ties[:, 1], "o": net.ties[:, 0]}.get(kind[0], net.ties.ravel())
    return np.bincount(ends, minlength=net.n)


def degree_counts(name: str, label: str, mode: int | None = None) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        nodes = slice(None) if mode is None else block.net.modes == mode
        rows = [np.bincount(_degree_of_each(network, name)[nodes]) for network in networks]
        return pd.DataFrame(histograms(rows))

    return Feature(name, measure, (label, "Nodes"))


def census(term: str, axes: tuple[str, str]) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        return pd.DataFrame(
            tally_of(Model(block.net.binary(), f"{term}(0)"), networks, runner).censuses[0]
        )

    return Feature(term, measure, axes)


def share(name: str, part_and_whole: str, factor: int) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        model = Model(block.net.binary(), part_and_whole)
        part, whole = model.scores(tally_of(model, networks, runner)).T
        return pd.DataFrame({name: factor * part / np.where(whole > 0, whole, np.nan)})

    return Feature(name, measure, additive=False)


def centralization(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
    """Freeman's: how far degrees fall short of the highest, as a share of that in a star."""
    n, directed = block.net.n, block.net.directed
    in_a_star = (n - 1) * (n - 2 + directed) or np.nan
    return pd.DataFrame(
        {
            kind: [
                (degrees.max() - degrees).sum() / in_a_star
                for degrees in (_degree_of_each(network, kind) for network in networks)
            ]
            for kind in (("idegree", "odegree") if directed else ("degree",))
        }
    )


def centralization_by_mode(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
    """As a share of the most possible: one node tied to all of the other mode, and no other tie."""
    degrees = np.array([_degree_of_each(network, "degree") for network in networks])
    columns = {}
    for mode in (0, 1):
        own = degrees[:, block.net.modes == mode]
        most = (own.shape[1] - 1) * (block.net.n - own.shape[1]) or np.nan
        columns[f"b{mode + 1}degree"] = (own.max(axis=1, keepdims=True) - own).sum(axis=1) / most
    return pd.DataFrame(columns)


def closed_three_paths(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
    """The share of paths of three ties whose ends are tied; a four-cycle closes four."""
    model = Model(block.net.binary(), "cycle(4)")
    cycles = model.scores(tally_of(model, networks, runner))[:, 0]
    onward = ((_degree_of_each(net, "degree") - 1.0)[net.ties] for net in networks)
    paths = [ends.prod(axis=1).sum() or np.nan for ends in onward]
    return pd.DataFrame({"clustering": 4 * cycles / paths})


def from_function(function: Callable[[Network], Any]) -> Feature:
    name = getattr(function, "__name__", "function").replace("<lambda>", "function")

    def row(network: Network) -> pd.DataFrame:
        value = function(network)
        try:
            numbers = pd.Series([value], [name]) if np.isscalar(value) else pd.Series(value)
            if value is not None and numbers.index.is_unique:
                labels = numbers.index.to_flat_index()
                return pd.DataFrame([numbers.to_numpy(dtype=float)], columns=labels)
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"The statistic {name} must return a number, or a list, dict or Series of numbers "
            f"with distinct labels, not {value!r:.80}."
        )

    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        runner.stage(f"Computing {name}", len(networks), "network")
        rows = []
        for network in networks:
            rows.append(row(network))
            runner.advance(1)
        return stacked(rows)

    return Feature(name, measure, additive=False)


def _by_amount(
    name: str, axes: tuple[str, str], net: Network, values_of: Callable[[Network], Floats]
) -> Feature:
    """A level for each value while they are few; else for ranges, by where each begins."""
    highest = values_of(net).max(initial=0)
    edges = np.arange(_SINGLE_LEVELS + 1)
    if highest > _SINGLE_LEVELS:
        edges = np.unique(np.linspace(0, highest**0.5, 17) ** 2 // 1).astype(np.int64)
        edges = np.union1d(edges, [1])
    edges = np.union1d(edges, edges[-1] * np.array([1.25, 1.5, 2, 4]) // 1).astype(np.int64)

    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        levels = (edges.searchsorted(values_of(network), "right") - 1 for network in networks)
        table = np.array([np.bincount(level, minlength=len(edges)) for level in levels], float)
        if name == "values":
            table[:, 0] = block.net.dyad_count - table.sum(axis=1)
        return pd.DataFrame(table, columns=edges.tolist())

    note = f"Each level of {name} reaches up to the next." if highest > _SINGLE_LEVELS else None
    return Feature(name, measure, axes, note=note)


def _counts(net: Network) -> Floats:
    assert net.values is not None
    return net.values


def count_features(net: Network, name: str) -> list[Feature]:
    """The dyads by their count ("values"), or the nodes by the sum of theirs ("strength")."""
    require_values(net, f"The check {name!r}")
    if name == "values":
        return [_by_amount(name, ("Count", "Dyads"), net, _counts)]

    def strengths(name: str, label: str, ends: list[int], mode: int | None = None) -> Feature:
        def of(network: Network) -> Floats:
            sums = [np.bincount(network.ties[:, end], _counts(network), net.n) for end in ends]
            return np.sum(sums, axis=0)[slice(None) if mode is None else net.modes == mode]

        return _by_amount(name, (label, "Nodes"), net, of)

    if net.directed:
        return [
            strengths("istrength", "In-strength", [1]),
            strengths("ostrength", "Out-strength", [0]),
        ]
    if net.modes is not None:
        return [
            strengths(f"b{k + 1}strength", f"Strength in mode {k + 1}", [0, 1], k) for k in (0, 1)
        ]
    return [strengths(name, "Strength", [0, 1])]
