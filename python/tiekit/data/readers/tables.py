"""Finding the table in a grid of cells: its header, its id columns and its layout."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tiekit.data import columns
from tiekit.data.ids import IdFinder, as_index, shown
from tiekit.data.layouts import Matrix, Rows, dense
from tiekit.data.nodes import distinct_ids
from tiekit.data.readers.cells import Typing, question_lone_marks, typed_ids
from tiekit.data.readers.grid import TEXT, Grid
from tiekit.errors import InputError, warn

_TITLE_ROWS = 30
_NUMERIC = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Options:
    """What the user has said about the files; None leaves it to be worked out."""

    source: str | None = None
    target: str | None = None
    id: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    na: Sequence[str] | None = None

    def ends(self, names: Sequence[Hashable]) -> tuple[Hashable, Hashable] | None:
        wanted = [columns.plain(name) for name in (self.source, self.target) if name is not None]
        tail, head = [columns.find_column(names, [name]) for name in wanted] or (None, None)
        return columns.named_ends(names) if tail is None or head is None else (tail, head)

    def id_column(self, names: Sequence[Hashable]) -> Hashable | None:
        wanted = columns.ID_NAMES if self.id is None else [columns.plain(self.id)]
        return columns.find_column(names, wanted)


def named_row(grid: Grid, recognise: Callable[[list[Hashable]], object]) -> int | None:
    """The place of the first row that holds the expected column names."""
    head = grid.cells[:_TITLE_ROWS]
    counts = (head != "").sum(axis=1).tolist()
    for at, row in enumerate(head.to_numpy().tolist()):
        if recognise(row) is not None:
            # Names such as i and j may be ids too, so they do not turn a like row into a title.
            follows_data = at and counts[at - 1] >= counts[at] and np.diff(head.index)[at - 1] == 1
            sure = columns.find_column(row, ("source", "from", "id")) is not None
            return at if sure or not follows_data else None
    return None


def _first_full_row(grid: Grid) -> int:
    """The place of the first row after titles and comments."""
    head = grid.cells[: 2 * _TITLE_ROWS]
    filled = (head != "").to_numpy(bool)
    counts = filled.sum(axis=1)
    enough = max(min(2, counts.max()), np.median(counts) - 1)
    comment = head[0].str.startswith("# ").to_numpy(bool)
    corner_only = ~filled[:, 0] & (counts == filled.shape[1] - 1)
    return int(np.argmax(((counts >= enough) | corner_only) & ~comment))


def _below(grid: Grid, at: int, has_header: bool) -> pd.DataFrame:
    """The rows from `at` on, without comments or repeats of the header."""
    names, body = grid.cells.iloc[at].tolist(), grid.cells[at + has_header :]
    suspect = body[0].str.startswith("# ") | (body[0] == (names[0] if has_header else "#"))
    if suspect.any():
        rows = body[suspect]
        comment = rows[0].str.startswith("#") & (rows.iloc[:, 1:] == "").all(axis=1)
        comment |= rows[0].str.startswith("# ") & rows.index.isin(list(grid.widths))
        body = body.drop(rows.index[comment | ((rows == names).all(axis=1) & (len(names) > 1))])
    if not has_header:
        return _without_empty_columns(body, [""] * len(names))
    if grid.widths.get(grid.cells.index[at]) == len(names) - 1 and len(body):
        row_names = body[0].tolist()  # R's write.table gives these no heading
        if row_names in (names[:-1], [str(k + 1) for k in range(len(body))]):
            names = ["", *names[:-1]]
    body = _without_empty_columns(body, names)
    for place, name in enumerate(body.columns[1:], 1):
        if name == "":
            row = body.index[body.iloc[:, place] != ""][0]
            raise InputError(
                f"Row {row} has a cell, {body.loc[row].iloc[place]!r}, in a column with no "
                "heading. Give the column a heading, or put quotes around any cell that holds "
                "the delimiter."
            )
    return body


def _without_empty_columns(body: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    used = [k for k, name in enumerate(names) if name or (body[k] != "").any()]
    return body[used].set_axis([names[k] for k in used], axis=1)


def _require_ids(column: pd.Series, role: str) -> pd.Series:
    if (blank := column == "").any():
        raise InputError(
            f"Row {column.index[blank][0]} has no {role}. Fill it in, or remove the row if it is "
            "a note or a total. A node without ties belongs in the node table only."
        )
    return column


def node_table(grid: Grid, options: Options) -> pd.DataFrame:
    """The attributes, indexed by id."""

    def is_header(row: list[Hashable]) -> object:
        is_title = sum(map(bool, row)) == 1 < len(row) - 1
        return None if is_title else options.id_column(row)

    at = named_row(grid, is_header)
    if at is None and options.id is not None:
        first = grid.cells.iloc[_first_full_row(grid)]
        raise InputError(f"There is no column {options.id!r}; the header is {shown(first)}.")
    if at is None:
        at = _first_full_row(grid)
        first = grid.cells.iloc[at]
        unnamed = first[0] != "" and options.id_column(first.tolist()) is None
        repeats = any((grid.cells[k][at + 1 :] == cell).any() for k, cell in first.items() if cell)
        if unnamed and (len(first) == 1 or repeats or any(map(_NUMERIC.fullmatch, first))):
            raise InputError(
                f"Cannot tell whether the first row, {shown(first)}, is a header. Add a header "
                "that calls the ids 'id', or name their column with id=."
            )
    body = _below(grid, at, has_header=True)
    columns.require_distinct_columns(body, "the node table")
    name = options.id_column(list(body.columns))
    if name is None:
        counted = body.columns[0] == "" and len(body.columns) > 1 and _counts_rows(body.iloc[:, 0])
        name = body.columns[int(counted and _is_distinct_text(body.iloc[:, 1]))]
    _refuse_footer(body, name)
    (ids,) = typed_ids(_require_ids(body[name], "id"))
    typing = Typing(body, grid.delimiter, options.decimal, options.na)
    attributes = {k: typing.column(body[k]) for k in body.columns if k not in (name, "")}
    index = distinct_ids(ids, f"the node table (column {name!r})")
    return pd.DataFrame(attributes, body.index).set_axis(index.rename("id"))


def _counts_rows(column: pd.Series) -> bool:
    return any(column.tolist() == [str(k + s) for k in range(len(column))] for s in (0, 1))


def _is_distinct_text(column: pd.Series) -> bool:
    return column.is_unique and not any(map(_NUMERIC.fullmatch, column[:100]))


def _refuse_footer(body: pd.DataFrame, name: Hashable) -> None:
    """A note under a node table would otherwise pass for a node without ties."""
    if len(body) < 2:
        return
    last, ids = body.iloc[-1], body[name]
    alone = len(last) > 1 and (last != "").sum() == 1
    set_off = (
        body.index[-1] - body.index[-2] > 1 and body.index[-2] - body.index[0] == len(body) - 2
    )
    wordy = last[name].count(" ") > 1 + ids[:-1][:1000].str.count(" ").max()
    if columns.plain(last[name]) in ("total", "totals", "sum", "grandtotal") or (
        wordy if not alone else set_off or wordy or last[name].startswith("#") or ": " in last[name]
    ):
        raise InputError(
            f"Row {body.index[-1]}, {last[name]!r}, looks like a note or a total rather than a "
            "node. Remove it or, if it is a node, move it up."
        )


def dyad_table(
    grid: Grid, options: Options, ids: pd.Index | None, two_mode: bool, adjacency: bool
) -> Rows | Matrix:
    """An edge list, a long table or a matrix. `ids` are the node table's, if there is one."""
    at = named_row(grid, options.ends) if options.header is not False else None
    if at is not None and not _is_matrix(grid.cells[at:]):
        body = _below(grid, at, has_header=True)
        ends = options.ends(list(body.columns))
        assert ends is not None
        short = options.header is None and options.source is None and len(str(ends[0])) == 1
        if not (short and body[list(ends)].isin(ends).any(axis=None)):
            return _rows(body, ends, grid, options, ids)
    at = _first_full_row(grid)
    cells = grid.cells[at:]
    first = cells.iloc[0].tolist()
    if adjacency and options.source is not None:
        raise InputError(
            f"There are no columns {options.source!r} and {options.target!r}; the header is "
            f"{shown(first)}."
        )
    if (matrix := _matrix(grid, at, options, ids, two_mode)) is not None:
        return _blanks_as_zeros(matrix) if adjacency else matrix
    if len(first) < 2:
        raise InputError(
            f"The table has one column, headed {first[0]!r}, but ties need a source and a target. "
            "If the file has an unusual delimiter, name it with delimiter=."
        )
    if options.header is None and len(cells) == len(first) > 3 and not _all_numbers(first):
        _refuse_unlike_labels(cells)
    if _has_header(cells, ids) if options.header is None else options.header:
        body = _below(grid, at, has_header=True)
        named = [name for name in body.columns if name]
        if (
            len(named) > 2
            and columns.plain(named[0]).endswith("id")
            and _counts_rows(body[named[0]])
        ):
            raise InputError(
                f"Cannot tell which of the columns {shown(named)} hold the two ends of a tie. "
                "Name them with source= and target=."
            )
        return _rows(body, (named[0], named[min(1, len(named) - 1)]), grid, options, ids)
    body = _below(grid, at, has_header=False)
    if body.shape[1] not in (2, 3):
        raise InputError(
            f"The table has {body.shape[1]} columns and no header. Add a header with 'source' and "
            "'target'; or, if it is a matrix, make it square and label its rows and columns alike."
        )
    body.columns = pd.Index(["source", "target", "value"][: body.shape[1]])
    rows = _rows(body, ("source", "target"), grid, options, ids)
    rows.has_header = False
    return rows


def _refuse_unlike_labels(cells: pd.DataFrame) -> None:
    """A square of numbers under a row of labels is a matrix, however its rows are labelled."""
    if _all_numbers(cells.iloc[1:100, 1:-1].to_numpy().ravel()) and not all(
        _all_numbers(cells.iloc[1:100, side]) for side in (0, -1)
    ):
        raise InputError(
            f"This looks like a matrix, but its columns are labelled {shown(cells.iloc[0, 1:])} "
            f"and its rows {shown(cells[0][1:])}. Put the same ids, spelled alike, in the first "
            "row and the first column. If it is an edge list, name source= and target=."
        )


def _has_header(cells: pd.DataFrame, ids: pd.Index | None) -> bool:
    first, rest = cells.iloc[0].tolist(), cells[1:]
    ends = as_index(first[:2])
    if first[0] == "":
        return True
    if ids is not None and (IdFinder(ids).find(ends) >= 0).any():
        return False
    if any(map(_NUMERIC.fullmatch, first)) or rest.iloc[:, :2].isin(first[:2]).any(axis=None):
        return False
    numeric = (len(rest) and all(map(_NUMERIC.fullmatch, rest[k][:100])) for k in rest.columns)
    if ids is not None or any(numeric):
        return True
    raise InputError(
        f"Cannot tell whether the first row, {shown(first)}, is a header or a tie. Pass "
        "header=True or header=False, or call the columns 'source' and 'target'."
    )


def _rows(
    body: pd.DataFrame,
    ends: tuple[Hashable, Hashable],
    grid: Grid,
    options: Options,
    ids: pd.Index | None,
) -> Rows:
    columns.require_distinct_columns(body, "the table")
    if ends[0] == ends[1]:
        raise InputError(f"Ties need two columns of ids, but there is only {ends[0]!r}.")
    tails, heads = _ids([_require_ids(body[end], repr(end)) for end in ends], ids)
    if ids is None and tails.dtype.kind != "i":
        question_lone_marks(pd.concat([body[end] for end in ends]))
    typing = Typing(
        body.drop(columns=list(ends)), grid.delimiter, options.decimal, options.na or ()
    )
    others = {name: typing.column(body[name]) for name in body.columns if name not in (*ends, "")}
    return Rows(tails, heads, others, numbers=body.index)


def _ids(texts: list[pd.Series], ids: pd.Index | None) -> list[pd.Index]:
    typed = typed_ids(*texts)
    if typed[0].dtype.kind == "i" and ids is not None and IdFinder(ids).has_rival_spellings():
        typed = texts
    return [as_index(column) for column in typed]


def _is_matrix(cells: pd.DataFrame) -> bool:
    """Whether the first row and the first column hold much the same labels."""
    if not 2 < len(cells) <= 2 * cells.shape[1]:
        return False
    across, down = set(cells.iloc[0, 1:]) - {""}, set(cells[0][1:])
    distinct = len(down) == len(cells) - 1 and len(across) >= cells.shape[1] - 2
    if cells.shape[1] <= 3:  # as narrow as an edge list
        corner = cells.iloc[0, 0]
        return across == down and distinct and corner not in down and not _NUMERIC.fullmatch(corner)
    return distinct and 2 * len(across & down) > len(across)


def _matrix(
    grid: Grid, at: int, options: Options, ids: pd.Index | None, two_mode: bool
) -> Matrix | None:
    """The matrix, if the cells are one: labelled on both sides, on top only, or not at all."""
    cells = grid.cells[at:]
    (height, width), first = cells.shape, cells.iloc[0].tolist()
    distinct = len(set(first)) == width
    names = None
    if distinct and height == width + 1 and _is_bare(cells[1:], 4 if _all_numbers(first) else 3):
        body, names = cells[1:], [pd.Series(first, dtype=TEXT)] * 2
    elif (_is_matrix(cells) and first[0] != "0") or (
        distinct and _is_crosstab(cells, ids, two_mode)
    ):
        body = _below(grid, at, has_header=True)
        names = [_require_ids(body.iloc[:, 0], "label"), pd.Series(body.columns[1:], dtype=TEXT)]
        body = body.iloc[:, 1:]
    elif _is_bare(cells, 2) or (two_mode and width > 3 and _all_numbers(first)):
        body = cells
    else:
        return None
    flat = pd.concat([column for _, column in body.items()]).rename("any")
    typed = Typing(flat.to_frame(), grid.delimiter, options.decimal, options.na or ()).column(flat)
    values = columns.as_numbers(typed, "the matrix", flat.index).reshape(body.shape, order="F")
    if names is None:
        return dense(values, "the matrix")
    row_ids, column_ids = _ids(names, ids)
    return dense(values, "the matrix", (row_ids, column_ids))


def _all_numbers(texts: Iterable[str]) -> bool:
    return all(text in ("", "NA") or _NUMERIC.fullmatch(text) for text in texts)


def _is_bare(cells: pd.DataFrame, least: int) -> bool:
    """Whether the cells are a square of numbers; one as narrow as an edge list must be hollow."""
    size = cells.shape[1]
    if not (least <= size == len(cells) and _all_numbers([*cells[0], *cells.iloc[0]])):
        return False
    return size > 3 or all(cells.iloc[k, k] in ("0", "0.0", "", "NA") for k in range(size))


def _is_crosstab(cells: pd.DataFrame, ids: pd.Index | None, two_mode: bool) -> bool:
    """Whether these are numbers with labels on two sides, although the two sides differ."""
    corner, labels = cells.iloc[0, 0], cells[0][1:]
    if not len(labels) or not _all_numbers(cells.iloc[1:100, 1:].to_numpy().ravel()):
        return False
    if two_mode and ids is not None and cells.shape[1] > 1:
        known = IdFinder(ids).find(as_index(cells.iloc[0])) >= 0
        return bool(known[1:].all() and not known[0])
    if corner == "":
        return two_mode or not _counts_rows(labels)
    return cells.shape[1] > 3 and _is_distinct_text(labels)


def _blanks_as_zeros(matrix: Matrix) -> Matrix:
    """People who type a matrix often leave out the zeros."""
    height, width = matrix.shape
    blank = np.isnan(matrix.values)
    diagonal = (matrix.rows == matrix.columns) & (height == width)
    if (~diagonal).sum() < height * width - height * (height == width):
        return matrix  # some zeros are written out, so an empty cell means something else
    if not (blank & ~diagonal).any():
        return matrix
    if (matrix.values[~blank] != 1).any():
        warn(
            "The matrix has empty cells but no zeros, so the empty cells are read as no tie. "
            "If they are unobserved, list them with missing=."
        )
    known = ~blank
    return Matrix(
        matrix.shape, matrix.rows[known], matrix.columns[known], matrix.values[known], matrix.labels
    )
