"""The Network class."""

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiekit import checks
from tiekit.arrays import Floats, Ints, Pairs
from tiekit.data.covariates import Covariate, align_covariate
from tiekit.data.ids import as_index
from tiekit.data.layouts import Matrix, Rows, layout_of
from tiekit.data.nodes import NodeSet, detached, split_nodes
from tiekit.data.pairs import NO_PAIRS, among, distinct, frozen, keys_of, unpack
from tiekit.data.ties import implied_nodes, marked, observed
from tiekit.errors import InputError, listing


class Network:
    """An immutable network: nodes with attributes, and what is known about each dyad.

    Args:
        edges: A table with columns source and target, a list of pairs, or an adjacency matrix
            (dense, sparse or labelled).
        nodes: A table with an id column and attributes, a list of ids, or a count n for the ids
            0..n-1. Without it, the nodes are the ids in `edges`.
        directed: Whether a tie runs from source to target.
        value: The column with the ties' values. Zero is no tie, and an empty cell is an
            unobserved dyad. False ignores all values.
        missing: The dyads that were not observed.
        covariates: Dyadic covariates by name, each a matrix, a long table or a Network.
        bipartite: The node column that gives the mode; its lower value is the first mode.
        impossible: The dyads that cannot be tied.

    Attributes:
        ties, missing, impossible: Disjoint, sorted (k, 2) arrays of node positions, with
            tail < head in an undirected network.
        values: The value of each tie, or None in a binary network.
    """

    directed: bool
    ties: Pairs
    missing: Pairs
    impossible: Pairs
    values: Floats | None
    _nodes: NodeSet
    _covariates: dict[str, Covariate]

    def __init__(
        self,
        edges: Any,
        nodes: Any = None,
        directed: bool = False,
        value: Hashable | None = None,
        missing: Any = None,
        covariates: Mapping[str, Any] | None = None,
        bipartite: Hashable | None = None,
        impossible: Any = None,
    ) -> None:
        directed = _flag("directed", directed)
        bipartite = "mode" if bipartite is True else None if bipartite is False else bipartite
        if directed and bipartite is not None:
            raise InputError("A two-mode network is undirected: pass directed=False.")
        node_set = None if nodes is None else NodeSet(*split_nodes(nodes), bipartite)
        n = node_set.n if node_set else None
        layout = _layout(edges, "the edge list", n)
        others = {
            what: _layout(data, f"the {what} dyads", n)
            for what, data in (("missing", missing), ("impossible", impossible))
            if data is not None
        }
        node_set = node_set or implied_nodes(layout, list(others.values()), bipartite)
        cells, unknown = observed(layout, value, node_set, directed)
        keys = {
            what: marked(x, node_set, directed, f"the {what} dyads") for what, x in others.items()
        }
        ruled_out = keys.get("impossible", unknown[:0])
        unknown = distinct(np.concatenate([unknown, keys.get("missing", unknown[:0])]))
        self.__dict__.update(
            _nodes=node_set,
            directed=directed,
            ties=unpack(cells.keys),
            values=None if cells.values is None else frozen(cells.values),
            missing=self._between_modes(node_set, unpack(unknown[~among(unknown, ruled_out)])),
            impossible=self._between_modes(node_set, unpack(ruled_out)),
        )
        self._check_ties()
        self.__dict__["_covariates"] = self._aligned(covariates)

    @classmethod
    def from_positions(cls, nodes: int | pd.DataFrame, ties: Any, directed: bool = False) -> Self:
        """A binary network from pairs of positions; `nodes` is a count or a table indexed by id."""
        node_set = NodeSet(*split_nodes(nodes, indexed=True))
        blank = object.__new__(cls)
        blank.__dict__.update(
            _nodes=node_set,
            directed=_flag("directed", directed),
            impossible=NO_PAIRS,
            _covariates={},
        )
        return blank.with_ties(ties)

    def with_ties(self, pairs: Any, values: Any = None) -> Self:
        """The same nodes, covariates and impossible dyads with other ties, and nothing missing.

        `pairs` are node positions. With `values`, one for each pair, the result is valued.
        """
        pairs = np.asarray(pairs)
        if not pairs.size:
            pairs = NO_PAIRS
        elif pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,):
            raise InputError("Ties by position must be whole numbers in two columns.")
        elif pairs.max() >= self.n or (pairs.dtype.kind == "i" and pairs.min() < 0):
            raise InputError(f"Node positions must lie between 0 and {self.n - 1}.")
        elif (loops := pairs[:, 0] == pairs[:, 1]).any():
            raise InputError(f"{self._nodes.dyad(pairs[loops.argmax()])} is a self-tie; remove it.")
        keys = keys_of(pairs, self.directed)
        if values is None:
            keys = distinct(keys)
        else:
            values = np.asarray(values, np.float64)
            if values.shape != keys.shape or len(distinct(keys)) < len(keys):
                raise InputError("Give each pair once, with one value.")
            if not np.isfinite(values).all():
                raise InputError("Tie values must be finite.")
            order = np.argsort(keys)
            order = order[values[order] != 0]
            keys, values = keys[order], frozen(values[order])
        result = self._replace(ties=unpack(keys), values=values, missing=NO_PAIRS)
        result._check_ties()
        return result

    def binary(self, at_least: float | None = None) -> Self:
        """The binary network of the ties whose value is `at_least` this, or else is not zero."""
        if at_least is None:
            return self._replace(values=None)
        if checks.number("at_least", at_least) <= 0:
            raise InputError(f"at_least must be above 0, the value of no tie, not {at_least}.")
        values = np.ones(len(self.ties)) if self.values is None else self.values
        return self._replace(ties=frozen(self.ties[values >= at_least]), values=None)

    def with_covariate(self, name: str, data: Any, default: float = 0.0) -> Self:
        """This network with one more covariate; a long table's unlisted dyads get `default`."""
        added = {name: self.align_covariate(data, name, default)}
        return self._replace(_covariates=self._covariates | added)

    @property
    def n(self) -> int:
        """The number of nodes."""
        return self._nodes.n

    @property
    def ids(self) -> pd.Index:
        """The node ids, in the node table's order."""
        return self._nodes.ids.view()

    @property
    def nodes(self) -> pd.DataFrame:
        """A copy of the node attributes, indexed by id."""
        return detached(self._nodes.table)

    @property
    def bipartite(self) -> Hashable | None:
        """The node column that gives the mode, in a two-mode network."""
        return self._nodes.bipartite

    @property
    def modes(self) -> NDArray[np.int8] | None:
        """Each node's mode, 0 or 1, in a two-mode network."""
        return self._nodes.modes

    @property
    def covariates(self) -> Mapping[str, Covariate]:
        """The dyadic covariates, by name."""
        return MappingProxyType(self._covariates)

    @property
    def dyad_count(self) -> int:
        """The number of dyads that could be tied, observed or not."""
        return self._nodes.dyad_count(self.directed) - len(self.impossible)

    @property
    def edges(self) -> pd.DataFrame:
        """The ties by id: source, target and, in a valued network, value."""
        table = self.pair_table(self.ties)
        return table if self.values is None else table.assign(value=self.values.copy())

    def pair_table(self, pairs: Pairs) -> pd.DataFrame:
        """Pairs of positions, such as `net.missing`, as a table of source and target ids."""
        ids = self._nodes.ids
        return pd.DataFrame({"source": ids.take(pairs[:, 0]), "target": ids.take(pairs[:, 1])})

    def positions(self, ids: Any, what: str = "the list of nodes") -> Ints:
        """The positions of these ids. `what` names them in an error."""
        return self._nodes.positions(as_index(ids), what).astype(np.int64, copy=False)

    def align_pairs(self, pairs: Any, what: str = "the list of pairs") -> Pairs:
        """Pairs of ids (a table, a list, a 0/1 matrix or a Network's ties) as sorted positions."""
        if isinstance(pairs, Network):
            ties = pairs.ties if pairs.directed else np.vstack([pairs.ties, pairs.ties[:, ::-1]])
            pairs = pairs.pair_table(ties)
        return unpack(marked(_layout(pairs, what, self.n), self._nodes, self.directed, what))

    def align_covariate(self, data: Any, name: str, default: float = 0.0) -> Covariate:
        """A matrix, long table or Network as a Covariate on this network's nodes."""
        if not isinstance(name, str):
            raise InputError(f"A covariate's name must be text, not {name!r}.")
        if default == default:  # NaN is allowed: it makes the unlisted dyads unknown
            default = checks.number("default", default)
        layout = _layout(data, f"covariate {name!r}", self.n)
        return align_covariate(layout, self._nodes, self.directed, name, default)

    def _aligned(self, covariates: Mapping[str, Any] | None) -> dict[str, Covariate]:
        if covariates is not None and not isinstance(covariates, Mapping):
            raise InputError("covariates must be a dict from each name to its matrix or table.")
        return {name: self.align_covariate(x, name) for name, x in (covariates or {}).items()}

    @staticmethod
    def _between_modes(nodes: NodeSet, pairs: Pairs) -> Pairs:
        if nodes.modes is None:
            return pairs
        return frozen(pairs[nodes.modes[pairs[:, 0]] != nodes.modes[pairs[:, 1]]])

    def _check_ties(self) -> None:
        if self.modes is not None:
            within = self.modes[self.ties[:, 0]] == self.modes[self.ties[:, 1]]
            self._refuse(self.ties[within], f"join two nodes of the same mode ({self.bipartite!r})")
        for what, pairs in (("missing", self.missing), ("impossible", self.impossible)):
            if len(pairs):
                clashes = among(keys_of(self.ties), keys_of(pairs))
                self._refuse(self.ties[clashes], f"are also listed as {what}")

    def _refuse(self, ties: Pairs, fault: str) -> None:
        if len(ties):
            more = f" and {len(ties) - 5:,} more" if len(ties) > 5 else ""
            raise InputError(
                f"These ties {fault}: {listing(map(self._nodes.dyad, ties[:5]))}{more}. "
                "Remove the ties or correct the conflict."
            )

    def _replace(self, **changes: Any) -> Self:
        result = object.__new__(type(self))
        result.__dict__.update(self.__dict__, **changes)
        return result

    def _matrix(self) -> Matrix:
        """The adjacency matrix, labelled, with NaN for unobserved dyads."""
        pairs = np.vstack([self.ties, self.missing]).astype(np.int64)
        values = np.full(len(pairs), np.nan)
        values[: len(self.ties)] = 1 if self.values is None else self.values
        if not self.directed:
            pairs, values = np.vstack([pairs, pairs[:, ::-1]]), np.tile(values, 2)
        return Matrix((self.n, self.n), pairs[:, 0], pairs[:, 1], values, (self.ids, self.ids))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Network cannot be changed; build a new one.")

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected" if self.modes is None else "two-mode"
        parts = [f"{kind}{'' if self.values is None else ', valued'}", f"{self.n:,} nodes"]
        parts.append(f"{len(self.ties):,} ties")
        for what, pairs in (("missing", self.missing), ("impossible", self.impossible)):
            parts += [f"{len(pairs):,} {what} dyads"] * bool(len(pairs))
        text = ", ".join(parts)
        for what, names in (
            ("attributes", self._nodes.table.columns),
            ("covariates", self._covariates),
        ):
            text += f"; {what}: {listing(names)}" * bool(len(names))
        return f"<Network: {text}>"


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _layout(data: Any, what: str, n: int | None) -> Rows | Matrix:
    return data._matrix() if isinstance(data, Network) else layout_of(data, what, n)
