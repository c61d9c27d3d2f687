"""The cells of a mixing table, as `nodemix` and `blocks` choose them."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tiekit.arrays import Ints
from tiekit.errors import InputError, suggestion
from tiekit.formula.arithmetic import label
from tiekit.formula.values import Labels, Matrix
from tiekit.terms.attributes import Factor, dictionary_order, require_few_levels
from tiekit.terms.kernels import NO_COLUMN, Mix
from tiekit.terms.levels import Levels, all_but, choose

Cells: TypeAlias = Levels | Matrix | np.ndarray | pd.DataFrame


def mixing(
    levels: Factor, kept: Ints, directed: bool, cells: Cells, base: Levels = None
) -> tuple[list[str], Mix]:
    """The labels of the chosen cells among the `kept` levels, and the kernel that counts them."""
    require_few_levels(levels.name, len(kept), "Choose some with levels=, or use nodematch.")
    table = _Table([levels.labels[code] for code in kept], directed)
    column = np.full(len(table.cells), NO_COLUMN, dtype=np.int64)
    grid = table.grid(cells) if base is None else None
    if grid is not None and grid.dtype != bool:
        pooled = grid[table.tail, table.head].tolist()
        names = sorted(set(pooled) - {""}, key=dictionary_order)
        column[:] = pd.Index(names).get_indexer(pooled)
    else:
        if base is not None:
            chosen = all_but("base", base, table.cells, find=table.find)
        elif grid is not None:
            chosen = np.flatnonzero(grid[table.tail, table.head])
        else:
            chosen = choose("levels2", table.as_levels(cells), table.cells, find=table.find)
        names = [table.cells[cell] for cell in chosen]
        column[chosen] = np.arange(len(chosen))
    # Levels that are not kept share one last code.
    code = np.full(levels.code_count, len(kept), dtype=np.uint32)
    code[kept] = np.arange(len(kept))
    columns = np.pad(column[table.cell], (0, 1), constant_values=NO_COLUMN)
    return names, Mix(code[levels.codes], columns, np.ones(columns.shape))


class _Table:
    """Cells in R's order: down each column, and only the upper triangle if undirected."""

    def __init__(self, labels: list[str], directed: bool) -> None:
        self.labels, self.directed = labels, directed
        count = len(labels)
        self.head, self.tail = np.tril_indices(count, count if directed else 0)
        self.cell = np.empty((count, count), dtype=np.int64)
        self.cell[self.head, self.tail] = self.cell[self.tail, self.head] = np.arange(
            len(self.tail)
        )
        ends = zip(self.tail.tolist(), self.head.tolist(), strict=True)
        self.cells = [f"{labels[tail]}.{labels[head]}" for tail, head in ends]

    def as_levels(self, cells: Any) -> Levels:
        if isinstance(cells, Matrix | np.ndarray):
            rows = cells.rows if isinstance(cells, Matrix) else cells.tolist()
            return Labels(tuple(self._pair_labels(row) for row in rows))
        paired = isinstance(cells, tuple) and any(isinstance(item, tuple) for item in cells)
        return Labels(cells) if paired else cells

    def _pair_labels(self, positions: Any) -> tuple[str, ...]:
        return tuple(self.labels[choose("levels2", at, self.labels)[0]] for at in positions)

    def find(self, wanted: tuple[Any, ...]) -> list[int]:
        """The cells named as "tail.head" or given as (tail, head)."""
        level = {text: code for code, text in enumerate(self.labels)}
        found = []
        for item in wanted:
            if isinstance(item, tuple):
                readings = [[label(end) for end in item]] if len(item) == 2 else []
            else:
                text = label(item)
                readings = [[text[:at], text[at + 1 :]] for at, c in enumerate(text) if c == "."]
            cells = {
                self.cell[level[a], level[b]] for a, b in readings if a in level and b in level
            }
            if not cells:
                raise InputError(
                    f"There is no cell {item!r}. {suggestion(item, self.cells[:1000])}"
                )
            if len(cells) > 1:
                raise InputError(
                    f"{item!r} could be more than one cell. Give the two levels apart, "
                    "as in levels2=list(c('a', 'b'))."
                )
            found.append(int(cells.pop()))
        return found

    def grid(self, cells: Any) -> np.ndarray | None:
        """`cells` as a square table of flags or of names that pool cells, if it is one."""
        if isinstance(cells, pd.DataFrame):
            named = cells.rename(index=label, columns=label)
            rows, columns = (
                choose("the table", Labels(tuple(self.labels)), list(axis)) for axis in named.axes
            )
            cells = named.iloc[rows, columns].to_numpy()
        elif isinstance(cells, Matrix):
            cells = np.array(cells.rows)
        elif (
            isinstance(cells, tuple) and cells and all(_are_flags(row, len(cells)) for row in cells)
        ):
            cells = np.array(cells)
        if not isinstance(cells, np.ndarray) or cells.dtype.kind in "iuf":
            return None
        if cells.shape != self.cell.shape:
            count = len(self.labels)
            raise InputError(f"levels2 must be {count} by {count}, with a row for each level.")
        if cells.dtype != bool:
            text = cells.astype(str)
            cells = np.where(pd.isna(cells) | (text == "NA"), "", text)
        return cells if self.directed else _symmetric(cells)


def _are_flags(row: Any, count: int) -> bool:
    return isinstance(row, tuple) and len(row) == count and all(type(x) is bool for x in row)


def _symmetric(grid: np.ndarray) -> np.ndarray:
    filled = grid != np.zeros_like(grid)
    if (grid != grid.T).any() and np.triu(filled, 1).any() and np.tril(filled, -1).any():
        raise InputError("The network is undirected, so levels2 must be symmetric or a triangle.")
    return np.where(filled, grid, grid.T)
