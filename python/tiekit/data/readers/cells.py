"""Giving columns of text their types: ids, numbers, truth values or text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tiekit.data.columns import ID_NAMES, plain
from tiekit.errors import InputError, warn

_WHOLE_ID = r"(?:0|-?[1-9]\d{0,17})(?:\.0)?"
_NOT_AVAILABLE = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "–", "—", "?")
_FEW_TEXTS = 300  # Arrow compiles a pattern at every call, which costs as much as this many
_SPACERS = " '’"


def _number_pattern(mark: str) -> str:
    group = f"[{_SPACERS}{',' if mark == '.' else '.'}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[-+−]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[iI]nf)"


def _matches(texts: Any, pattern: str) -> Any:
    if len(texts) <= _FEW_TEXTS:
        match = re.compile(pattern, re.ASCII).fullmatch
        return np.array([match(text) is not None for text in texts.tolist()], bool)
    return np.asarray(texts.str.fullmatch(f"(?:{pattern})"), dtype=bool)


def typed_ids(*id_columns: pd.Series) -> list[pd.Series]:
    """Integers if every id is plainly one; otherwise text, so that 007 and NA stay as written."""
    if all(_matches(x[:100], _WHOLE_ID).all() and _matches(x, _WHOLE_ID).all() for x in id_columns):
        return [
            x.str.removesuffix(".0").astype("int64[pyarrow]").astype(np.int64) for x in id_columns
        ]
    for column in id_columns:
        if (rounded := _matches(column, r"\d[.,]\d+E\+\d\d")).any():
            raise InputError(
                f"The id {column[rounded].iloc[0]} in row {column.index[rounded][0]} has been "
                "rounded by a spreadsheet. Format the ids as text and enter them again."
            )
    return [_plain_text(column) for column in id_columns]


def question_lone_marks(ids: pd.Series) -> None:
    """Among ids that are all numbers, NA more likely stands for nobody than for a node."""
    for some in (ids[:100], ids):
        words = some[~_matches(some, _WHOLE_ID)]
        if not (words.str.lower().isin(_NOT_AVAILABLE) | _matches(words, "#[A-Z/0]+[!?]")).all():
            return
    if 0 < len(words) < len(ids):
        warn(
            f"Row {words.index[0]} has the id {words.iloc[0]!r}, kept as a node although all other "
            "ids are numbers. If it means nobody, remove such rows; if not, list it in nodes=."
        )


def _plain_text(column: pd.Series) -> pd.Series:
    """In the type that this release of pandas gives to text."""
    dtype = pd.Series([""]).dtype
    if isinstance(dtype, pd.StringDtype):
        return column.astype(dtype)
    return column.astype(object).where(column.notna(), np.nan)


def _question_text(column: pd.Series, texts: pd.Index) -> None:
    """Warn of cells that may stand for a missing value, or that keep numbers from being numbers."""
    advice = "Pass na=[{0!r}] if it means missing, or na=[] if the column is right as it is."
    if len(marks := texts[texts.isin(["NA", "N/A", "#N/A"])]):
        warn(
            f"Column {column.name!r} holds {marks[0]!r}, kept as a level. "
            + advice.format(marks[0])
        )
        return
    strays = texts[~_matches(texts, f"{_number_pattern('.')}|{_number_pattern(',')}")]
    if 0 < 4 * len(strays) <= len(texts) and plain(column.name) not in ID_NAMES:
        warn(
            f"Column {column.name!r} is read as text, not numbers, because row "
            f"{column.index[column == strays[0]][0]} holds {strays[0]!r}. "
            + advice.format(strays[0])
        )


@dataclass
class Typing:
    """How one file spells its values. `decimal` and `na` are None unless the user gave them."""

    cells: pd.DataFrame
    delimiter: str | None
    decimal: str | None
    na: Sequence[str] | None

    def column(self, column: pd.Series) -> pd.Series:
        """Numbers or truth values if all cells are; only then do words like NA mean missing."""
        codes, distinct = column.factorize()
        blank = np.asarray(distinct.isin(["", *(self.na or ())]))
        lower = distinct.str.lower()
        absent = blank | np.asarray(lower.isin(_NOT_AVAILABLE))
        known = distinct[~absent]
        if len(known) and lower[~absent].isin(["true", "false"]).all():
            truth = pd.Series(np.asarray(lower == "true", bool)[codes], column.index)
            return truth.astype("boolean").mask(absent[codes]) if absent.any() else truth
        numbers = self._numbers(known, column) if len(known) or blank.all() else None
        if numbers is None:
            if self.na is None:
                _question_text(column, distinct[~blank])
            return _plain_text(column.mask(blank[codes]))
        if absent.any():
            numbers, present = np.full(len(distinct), np.nan), numbers
            numbers[~absent] = present
        elif numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all():
            numbers = numbers if (numbers % 1).any() else numbers.astype(np.int64)
        return pd.Series(numbers[codes], column.index)

    def _numbers(self, texts: pd.Index, column: pd.Series) -> Any:
        marks = [m for m in self.decimal or ".," if _matches(texts, _number_pattern(m)).all()]
        if not marks or _matches(texts, r"0\d+|\d{19,}").any():  # codes such as 007 stay text
            return None
        if len(marks) == 2 and (unclear := _matches(texts, r".*[.,].*")).any():
            marks = [self._decimal_mark(texts[unclear][0], column)]
        if not _matches(texts, r"[-\d.]*" if marks[0] == "." else r"[-\d]*").all():
            grouping = "," if marks[0] == "." else "."
            texts = texts.str.replace(f"[{_SPACERS}{grouping}+]", "", regex=True)
            texts = texts.str.replace(",", ".", regex=False).str.replace("−", "-", regex=False)
        kind = "int64" if _matches(texts, r"-?\d{1,18}").all() else "float64"
        return texts.astype(f"{kind}[pyarrow]").to_numpy(kind)

    def _decimal_mark(self, example: str, column: pd.Series) -> str:
        """For numbers such as 1,234: the mark that the file's other numbers use."""
        if "." in example and self.delimiter != ";":
            return "."
        texts = pd.concat([cells[:1000] for _, cells in self.cells.items()])
        point, comma = (_matches(texts, _number_pattern(mark)) for mark in ".,")
        if (point & ~comma).any() != (comma & ~point).any():
            return "." if (point & ~comma).any() else ","
        raise InputError(
            f"The number {example} in row {column.index[column == example][0]}, column "
            f"{column.name!r}, could have a decimal mark or a thousands separator. "
            "Pass decimal='.' or decimal=','."
        )
