"""The features of a network that checks compare: built in, from a formula, or from a function."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tiekit import _core, checks
from tiekit.arrays import Flags, Floats
from tiekit.assess.levels import as_labels, stacked
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.memory import require_memory
from tiekit.model.building import measuring
from tiekit.model.model import Model
from tiekit.model.tally import Tally
from tiekit.running import Runner
from tiekit.terms import Formula, as_formula, nodemix
from tiekit.terms.counts import require_values

Statistic: TypeAlias = str | Formula | Callable[[Network], Any]
Statistics: TypeAlias = Statistic | Sequence[Statistic] | Mapping[str, Statistic]
# Takes a block and networks on its nodes, and gives a row for each network.
Measure: TypeAlias = Callable[[Model, list[Network], Runner], pd.DataFrame]

_MOST_EXACT_NODES = 5_000
_SAMPLED_SOURCES = 512
_MOST_MIXING_LEVELS = 12
_SINGLE_LEVELS = 24
_ALIASES = {"espartners": "esp", "dspartners": "dsp", "triads": "triadcensus"}
_TWO_MODE = ("b1degree", "b2degree", "b1dsp", "b2dsp", "clustering")
_NAMES = (
    *("degree", "idegree", "odegree", "esp", "dsp", "distance", "model", "triadcensus"),
    *("reciprocity", "mixing", "centralization", "transitivity", "values", "strength"),
    *_TWO_MODE,
)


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


@dataclass(frozen=True)
class Catalogue:
    """Turns what users ask for into features of networks like `net`.

    Attributes:
        coef: The coefficients that "model" needs, or None where there is no model.
        sources: How many nodes distances are measured from; None chooses by size.
    """

    net: Network
    coef: Floats | None
    seed: int
    sources: int | None = None

    def defaults(self) -> list[str]:
        counts = [] if self.net.values is None else ["values", "strength"]
        return [*counts, "degree", "esp" if self.net.modes is None else "dsp", "distance"]

    def features(self, statistics: Statistics) -> list[Feature]:
        if isinstance(statistics, Mapping):
            found = [
                replace(f, name=str(name) if len(group) == 1 else f"{name}: {f.name}")
                for name, statistic in statistics.items()
                for group in [self._features(statistic)]
                for f in group
            ]
        elif isinstance(statistics, list | tuple):
            found = [f for statistic in statistics for f in self._features(statistic)]
        else:
            found = self._features(statistics)
        if not found:
            raise InputError("No statistic is given. Name one, such as 'degree'.")
        names = [feature.name for feature in found]
        return [
            replace(f, name=f"{f.name} ({earlier + 1})") if earlier else f
            for index, f in enumerate(found)
            for earlier in [names[:index].count(f.name)]
        ]

    def _features(self, statistic: object) -> list[Feature]:
        if isinstance(statistic, str):
            words = [word.strip() for word in statistic.strip().removeprefix("~").split("+")]
            names = [_ALIASES.get(word, word) for word in words]
            if all(name in _NAMES for name in names):
                return [feature for name in names for feature in self._named(name)]
            if attribute := re.fullmatch(r"""\s*mixing\((['"]?)(.+)\1\)\s*""", statistic):
                return [self._mixing(attribute[2])]
        if isinstance(statistic, str | Formula):
            try:
                return [self._formula(str(statistic), statistic)]
            except InputError as error:
                raise InputError(f"{error} The named checks are: {', '.join(_NAMES)}.") from None
        if callable(statistic):
            return [_from_function(statistic)]
        raise InputError(
            "A statistic is a name such as 'degree', a formula or a function of a Network, "
            f"not {statistic!r}."
        )

    def _named(self, name: str) -> list[Feature]:
        net = self.net
        if name in ("idegree", "odegree", "reciprocity") and not net.directed:
            raise InputError(f"{name} needs a directed network. Leave it out.")
        if name in ("esp", "transitivity") and net.modes is not None:
            raise InputError(
                f"A two-mode network has no triangles for {name}. Use 'dsp' or 'clustering'."
            )
        if name in _TWO_MODE and net.modes is None:
            raise InputError(f"{name} needs a two-mode network. Use degree, dsp or transitivity.")
        match name:
            case "values" | "strength":
                return _count_features(net, name)
            case "degree" | "dsp" if net.modes is not None:
                return self._named(f"b1{name}") + self._named(f"b2{name}")
            case "b1degree" | "b2degree":
                return [_degrees(name, f"Degree in mode {name[1]}", int(name[1]) - 1)]
            case "b1dsp" | "b2dsp":
                return [_census(name, (f"Shared partners in mode {name[1]}", "Pairs"))]
            case "clustering":
                return [Feature(name, _closed_three_paths, additive=False)]
            case "centralization" if net.modes is not None:
                return [Feature(name, _centralization_by_mode, additive=False)]
            case "degree" if net.directed:
                return self._named("idegree") + self._named("odegree")
            case "degree" | "idegree" | "odegree":
                return [
                    _degrees(name, {"i": "In-degree", "o": "Out-degree"}.get(name[0], "Degree"))
                ]
            case "esp":
                return [_census(name, ("Edgewise shared partners", "Ties"))]
            case "dsp":
                return [_census(name, ("Dyadwise shared partners", "Dyads"))]
            case "distance":
                return [self._distances()]
            case "model":
                return [self._scores()]
            case "triadcensus":
                ties = replace(self, net=net.binary())
                return [ties._formula(name, f"triadcensus(0:{15 if net.directed else 3})")]
            case "reciprocity":
                return [_share(name, "mutual + edges", 2)]
            case "transitivity" if net.directed:
                return [_share(name, "ttriple + twopath", 1)]
            case "transitivity":
                return [_share(name, "triangle + twopath", 3)]
            case "centralization":
                return [Feature(name, _centralization, additive=False)]
        nodes = net.nodes if net.bipartite is None else net.nodes.drop(columns=net.bipartite)
        groupings = [c for c in nodes if 1 < nodes[c].nunique() <= _MOST_MIXING_LEVELS]
        if not groupings:
            raise InputError(
                f"No node attribute has 2 to {_MOST_MIXING_LEVELS} levels to mix by. Name one, "
                "as in \"mixing('grade')\"."
            )
        return [self._mixing(attribute) for attribute in groupings]

    def _mixing(self, attribute: str) -> Feature:
        cells = nodemix(attribute, levels2=True, missing="level")
        return self._formula(f"mixing.{attribute}", cells)

    def _formula(self, name: str, formula: Formula | str) -> Feature:
        terms = as_formula(formula)
        terms.columns(self.net)  # fails now rather than after the simulation

        def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
            model = measuring(block.net.binary() if self.net.values is None else block.net, terms)
            return model.statistics(_tally(model, networks, runner))

        return Feature(name, measure)

    def _scores(self) -> Feature:
        if self.coef is None:
            raise InputError("There is no model here. Write out the formula instead of 'model'.")

        def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
            scores = block.scores(_tally(block, networks, runner), self.coef)
            return pd.DataFrame(scores, columns=block.names)

        return Feature("model", measure)

    def _distances(self) -> Feature:
        def wanted(n: int) -> int:
            if self.sources is not None:
                return min(checks.whole("sources", self.sources, 1), n)
            return n if n <= _MOST_EXACT_NODES else _SAMPLED_SOURCES

        def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
            n, directed = block.net.n, block.net.directed
            count, sources = wanted(n), None
            needed = 24 * max(len(net.ties) for net in networks) + 150 * n
            require_memory(runner.threads * needed, "Measuring distances", "Use fewer threads.")
            if count < n:
                sources = np.random.default_rng(self.seed).choice(n, count, replace=False).tolist()
            graphs = [network.ties for network in networks]
            found = _histograms(_core.distance_counts(n, directed, graphs, sources, runner))
            pairs = np.column_stack([found, count * (n - 1) - found.sum(axis=1)])
            levels = as_labels([*range(1, found.shape[1] + 1), math.inf])
            return pd.DataFrame(pairs * (n / max(count, 1) / (2 - directed)), columns=levels)

        note = (
            f"Distances are estimated from {wanted(self.net.n):,} sampled source nodes of "
            f"{self.net.n:,}, the same in every network; sources= sets how many."
        )
        sampled = wanted(self.net.n) < self.net.n
        return Feature("distance", measure, ("Distance", "Dyads"), note=note if sampled else None)


def counts(model: Model) -> Flags:
    """Which of a model's statistics count something."""
    widths = [place.stop - place.start for place in model.places]
    return np.repeat([term.whole and term.curve is None for term in model.terms], widths)


def _tally(model: Model, networks: list[Network], runner: Runner) -> Tally:
    return model.measure([model.graph(network) for network in networks], runner)


def _histograms(rows: Sequence[Any]) -> Floats:
    table = np.zeros((len(rows), max(map(len, rows))))
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table


def _degree_of_each(net: Network, kind: str) -> Any:
    ends = {"i": net.ties[:, 1], "o": net.ties[:, 0]}.get(kind[0], net.ties.ravel())
    return np.bincount(ends, minlength=net.n)


def _degrees(name: str, label: str, mode: int | None = None) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        nodes = slice(None) if mode is None else block.net.modes == mode
        rows = [np.bincount(_degree_of_each(network, name)[nodes]) for network in networks]
        return pd.DataFrame(_histograms(rows))

    return Feature(name, measure, (label, "Nodes"))


def _census(term: str, axes: tuple[str, str]) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        return pd.DataFrame(
            _tally(Model(block.net.binary(), f"{term}(0)"), networks, runner).censuses[0]
        )

    return Feature(term, measure, axes)


def _share(name: str, part_and_whole: str, factor: int) -> Feature:
    def measure(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
        model = Model(block.net.binary(), part_and_whole)
        part, whole = model.scores(_tally(model, networks, runner)).T
        return pd.DataFrame({name: factor * part / np.where(whole > 0, whole, np.nan)})

    return Feature(name, measure, additive=False)


def _centralization(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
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


def _centralization_by_mode(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
    """As a share of the most possible: one node tied to all of the other mode, and no other tie."""
    degrees = np.array([_degree_of_each(network, "degree") for network in networks])
    columns = {}
    for mode in (0, 1):
        own = degrees[:, block.net.modes == mode]
        most = (own.shape[1] - 1) * (block.net.n - own.shape[1]) or np.nan
        columns[f"b{mode + 1}degree"] = (own.max(axis=1, keepdims=True) - own).sum(axis=1) / most
    return pd.DataFrame(columns)


def _closed_three_paths(block: Model, networks: list[Network], runner: Runner) -> pd.DataFrame:
    """The share of paths of three ties whose ends are tied; a four-cycle closes four."""
    model = Model(block.net.binary(), "cycle(4)")
    cycles = model.scores(_tally(model, networks, runner))[:, 0]
    onward = ((_degree_of_each(net, "degree") - 1.0)[net.ties] for net in networks)
    paths = [ends.prod(axis=1).sum() or np.nan for ends in onward]
    return pd.DataFrame({"clustering": 4 * cycles / paths})


def _from_function(function: Callable[[Network], Any]) -> Feature:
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


def _count_features(net: Network, name: str) -> list[Feature]:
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
