"""From the user's edge list or adjacency matrix to ties, values and unobserved dyads."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tiekit.arrays import Floats
from tiekit.data import columns
from tiekit.data.align import Cells, align_matrix, align_rows
from tiekit.data.ids import IdFinder, ids_in, shown
from tiekit.data.layouts import Matrix, Rows
from tiekit.data.nodes import MOST_NODES, NodeSet, refuse_blanks
from tiekit.data.pairs import Keys, unpack
from tiekit.errors import InputError, suggestion, warn


def implied_nodes(
    edges: Rows | Matrix, others: list[Rows | Matrix], bipartite: Hashable | None
) -> NodeSet:
    """The nodes of a network given without a node table."""
    if isinstance(edges, Rows):
        listed = [rows for rows in (edges, *others) if isinstance(rows, Rows)]
        for ids in (edges.tails, edges.heads):
            refuse_blanks(ids, "the edge list")
        edges.share_levels()
        tails, heads = [rows.tails for rows in listed], [rows.heads for rows in listed]
        if bipartite is None:
            ids = ids_in(*tails, *heads)
            counted = ids.dtype == np.int64 and len(ids) and ids[0] in (0, 1)
            return NodeSet(ids, ordered=bool(counted and ids[-1] - ids[0] == len(ids) - 1))
        return _two_modes(ids_in(*tails), ids_in(*heads), bipartite, ordered=False)
    height, width = edges.shape
    if height + width > MOST_NODES:
        raise InputError(f"A network can have at most {MOST_NODES:,} nodes.")
    if bipartite is not None:
        labels = edges.labels or (pd.RangeIndex(height), pd.RangeIndex(height, height + width))
        return _two_modes(*labels, bipartite, ordered=True)
    if height != width:
        raise InputError(
            f"The adjacency matrix is {height} by {width}, but must be square. If its rows and "
            "columns are two kinds of node, pass bipartite='mode'."
        )
    return NodeSet(edges.labels[0] if edges.labels else pd.RangeIndex(height))


def _two_modes(first: pd.Index, second: pd.Index, column: Hashable, ordered: bool) -> NodeSet:
    if (shared := IdFinder(first).find(second) >= 0).any():
        raise InputError(
            f"The ids {shown(second[shared])} stand on both sides of the ties, so their mode is "
            f"unclear. Give the two modes different ids, or pass a node table with {column!r}."
        )
    modes = pd.DataFrame({column: np.repeat([0, 1], [len(first), len(second)])})
    return NodeSet(first.append(second), modes, column, ordered)


def observed(
    edges: Rows | Matrix, value: Any, nodes: NodeSet, directed: bool
) -> tuple[Cells, Keys]:
    """The ties, with their values if the network is valued, and the dyads of unknown value."""
    if isinstance(edges, Matrix):
        cells = align_matrix(edges, nodes, directed, "the adjacency matrix")
        valued = None if value is None else value is not False
    else:
        values, valued = _row_values(edges, value)
        cells = align_rows(edges, values, nodes, directed, "the edge list")
    if len(cells.loops):
        warn(
            f"Dropped the self-ties (loops) of {shown(nodes.ids[np.unique(cells.loops)])}: "
            "these models have no ties from a node to itself."
        )
    if cells.values is None:
        return cells, cells.keys[:0]
    if (infinite := np.isinf(cells.values)).any():
        pair = nodes.dyad(unpack(cells.keys)[infinite.argmax()])
        raise InputError(f"The tie {pair} has an infinite value. Give it a finite one.")
    unknown = np.isnan(cells.values)
    tied = ~unknown & (cells.values != 0)
    values = cells.values[tied]
    if valued is None:
        valued = bool((values != 1).any())
    return Cells(cells.keys[tied], values if valued else None, cells.loops), cells.keys[unknown]


def _row_values(rows: Rows, value: Any) -> tuple[Floats | None, bool | None]:
    """The number in each row, and whether ties keep it (None: if any is not 1)."""
    others = rows.others
    wave = columns.find_column(others, ["wave"])
    if wave is not None and value is not False and others[wave].nunique() > 1:
        raise InputError(
            f"The edge list holds several waves (column {wave!r}). Select one wave, build a "
            "tk.Panel, or drop the column to merge them."
        )
    if not rows.has_header and others and value is not False:
        return _numbers(rows, "value"), None if value is None else True
    if value is None or value is False:
        return (None if value is False else _presence(rows)), False
    if not len(rows.tails):
        return np.empty(0), True
    names = columns.VALUE_NAMES if value is True else [columns.plain(value)]
    column = value if value in others else columns.find_column(others, names)
    if column is None:
        raise InputError(
            f"value={value!r} is not among the further columns of the edge list. "
            f"{suggestion(value, others)}"
        )
    return _numbers(rows, column), True


def _numbers(rows: Rows, column: Hashable) -> Floats:
    what = f"the edge list (column {column!r})"
    return columns.as_numbers(rows.others[column], what, rows.numbers)


def _presence(rows: Rows) -> Floats | None:
    """For a binary network: 1, 0 or NaN a row, if a weight column says that some are no ties."""
    column = columns.find_column(rows.others, columns.VALUE_NAMES)
    if column is None:
        if len(rows.others) == 1 and not rows.are_ties:
            _question_zeros(*next(iter(rows.others.items())))
        return None
    if rows.others[column].dtype.kind not in "biuf" and columns.plain(column) == "tie":
        return None  # it names the kind of tie
    weights = _numbers(rows, column)
    if (weights > 0).all():
        return None
    if (weights < 0).any():
        raise InputError(
            f"Column {column!r} of the edge list has negative values, so it is unclear which rows "
            f"are ties. {_value_advice(column)}"
        )
    if unknown := np.isnan(weights).sum():
        warn(
            f"Column {column!r} of the edge list is empty in {unknown:,} row(s), so those dyads "
            f"count as unobserved. {_value_advice(column)}"
        )
    if zeros := (weights == 0).sum():
        warn(
            f"Column {column!r} of the edge list is zero in {zeros:,} row(s), so those are not "
            f"ties. {_value_advice(column)}"
        )
    return np.sign(weights)


def _question_zeros(name: Hashable, cells: pd.Series) -> None:
    """An edge list's only further column may be a weight under another name."""
    if cells.dtype.kind not in "biuf":
        return
    numbers = columns.as_numbers(cells, "the edge list")
    if (numbers == 0).any() and not np.array_equal(numbers, np.arange(len(numbers))):
        found = f"Column {name!r} of the edge list holds zeros"
        if np.isin(numbers, (0, 1)).all():
            raise InputError(
                f"{found}, so it is unclear which rows are ties. {_value_advice(name)}"
            )
        warn(f"{found}, and those rows count as ties. {_value_advice(name)}")


def _value_advice(column: Hashable) -> str:
    return f"Pass value={column!r} if it holds the ties' values, or value=False to ignore it."


def marked(layout: Rows | Matrix, nodes: NodeSet, directed: bool, what: str) -> Keys:
    """The dyads that rows list or a matrix marks, unless their value is zero."""
    if isinstance(layout, Rows):
        if not len(layout.tails):
            return np.empty(0, np.uint64)
        column = columns.find_column(layout.others, columns.VALUE_NAMES)
        marks = None if column is None else columns.as_numbers(layout.others[column], what) != 0
        cells = align_rows(layout, None if marks is None else marks * 1.0, nodes, directed, what)
    else:
        cells = align_matrix(layout, nodes, directed, what, may_exceed=True)
    if cells.values is None:
        return cells.keys
    if (blank := np.isnan(cells.values)).any():
        pair = nodes.dyad(unpack(cells.keys)[blank.argmax()])
        raise InputError(f"The cell {pair} of {what} is missing. Mark each pair with 0 or 1.")
    return cells.keys[cells.values != 0]
