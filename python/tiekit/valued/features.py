"""The distributions of counts that goodness of fit compares."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tiekit.arrays import Floats
from tiekit.assess.features import Feature
from tiekit.data import Network
from tiekit.model.model import Model
from tiekit.running import Runner
from tiekit.terms.counts import require_values

_SINGLE_LEVELS = 24


def _distribution(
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
        return [_distribution(name, ("Count", "Dyads"), net, _counts)]

    def strengths(name: str, label: str, ends: list[int], mode: int | None = None) -> Feature:
        def of(network: Network) -> Floats:
            sums = [np.bincount(network.ties[:, end], _counts(network), net.n) for end in ends]
            return np.sum(sums, axis=0)[slice(None) if mode is None else net.modes == mode]

        return _distribution(name, (label, "Nodes"), net, of)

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
