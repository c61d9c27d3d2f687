"""Giving columns of text their types: ids, numbers, truth values or text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiekit.data.columns import ID_NAMES, plain
from tiekit.data.readers.cells import Column, Texts, among, matches
from tiekit.errors import InputError, warn

_WHOLE_ID = r"(?:0|-?[1-9]\d{0,17})(?:\.0)?"
_NOT_AVAILABLE = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "–", "—", "?")
_SHEET_ERROR = "#[A-Z/0]+[!?]"
_SPACERS = " '’"


def _number_pattern(mark: str) -> str:
    group = f"[{_SPACERS}{',' if mark == '.' else '.'}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[-+−]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[iI]nf)"


def typed_ids(*id_columns: Column) -> list[pd.Index]:
    """Integers if every id is plainly one; otherwise text, so that 007 and NA stay as written."""
    every = [column.texts for column in id_columns]
    if all(matches(x[:100], _WHOLE_ID).all() and matches(x, _WHOLE_ID).all() for x in every):
        return [pd.Index(_integers(texts), copy=False) for texts in every]
    for column in id_columns:
        if (rounded := matches(column.texts, r"\d[.,]\d+E\+\d\d")).any():
            row, text = column.first(rounded)
            raise InputError(
                f"The id {text} in row {row} has been rounded by a spreadsheet. Format the ids as "
                "text and enter them again."
            )
    return [pd.Index(plain_text(texts)) for texts in every]


def _integers(texts: Texts) -> Any:
    has_points = pc.ends_with(texts, ".0").true_count
    return _cast(pc.replace_substring(texts, ".0", "") if has_points else texts, "int64")


def question_lone_marks(ids: Column) -> None:
    """Among ids that are all numbers, NA more likely stands for nobody than for a node."""
    for some in (ids.texts[:100], ids.texts):
        is_word = ~matches(some, _WHOLE_ID)
        words = some.filter(pa.array(is_word))
        if not (among(pc.utf8_lower(words), _NOT_AVAILABLE) | matches(words, _SHEET_ERROR)).all():
            return
    if 0 < len(words) < len(ids.texts):
        row, word = ids.first(is_word)
        warn(
            f"Row {row} has the id {word!r}, kept as a node although all other "
            "ids are numbers. If it means nobody, remove such rows; if not, list it in nodes=."
        )


def plain_text(texts: Texts) -> Any:
    """In the type that this release of pandas gives to text."""
    dtype = pd.Index([""]).dtype
    if isinstance(dtype, pd.StringDtype):
        return pd.array(texts, dtype)
    cells = texts.to_numpy(zero_copy_only=False)
    return np.where(pd.isna(cells), np.nan, cells)


def _cast(texts: Texts, kind: str) -> Any:
    return texts.cast(kind).to_numpy(zero_copy_only=False, writable=True)


def _question_text(column: Column, texts: Texts) -> None:
    """Warn of cells that may stand for a missing value, or that keep numbers from being numbers."""
    advice = "Pass na=[{0!r}] if it means missing, or na=[] if the column is right as it is."
    if (is_mark := among(texts, ["NA", "N/A", "#N/A"])).any():
        mark = texts[is_mark.argmax()].as_py()
        warn(f"Column {column.name!r} holds {mark!r}, kept as a level. " + advice.format(mark))
        return
    is_stray = ~matches(texts, f"{_number_pattern('.')}|{_number_pattern(',')}")
    if 0 < 4 * is_stray.sum() <= len(texts) and plain(column.name) not in ID_NAMES:
        stray = texts[is_stray.argmax()].as_py()
        warn(
            f"Column {column.name!r} is read as text, not numbers, because row "
            f"{column.row_of(stray)} holds {stray!r}. " + advice.format(stray)
        )


@dataclass
class Typing:
    """How one file spells its values. `decimal` and `na` are None unless the user gave them."""

    columns: list[Texts]
    delimiter: str | None
    decimal: str | None
    na: Sequence[str] | None

    def column(self, column: Column) -> Any:
        """An array of numbers or truth values if all cells are; only then does NA mean missing."""
        encoded = column.texts.dictionary_encode()
        codes, distinct = encoded.indices.to_numpy(), encoded.dictionary
        blank, lower = among(distinct, ["", *(self.na or ())]), pc.utf8_lower(distinct)
        absent = blank | among(lower, _NOT_AVAILABLE)
        known = distinct.filter(pa.array(~absent))
        if len(known) and (absent | among(lower, ["true", "false"])).all():
            truth = among(lower, ["true"])[codes]
            return pd.arrays.BooleanArray(truth, absent[codes]) if absent.any() else truth
        numbers = self._numbers(known, column) if len(known) or blank.all() else None
        if numbers is None:
            if self.na is None:
                _question_text(column, distinct.filter(pa.array(~blank)))
            return plain_text(distinct.take(pa.array(codes, mask=blank[codes])))
        if absent.any():
            numbers, present = np.full(len(distinct), np.nan), numbers
            numbers[~absent] = present
        elif numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all():
            numbers = numbers if (numbers % 1).any() else numbers.astype(np.int64)
        return numbers[codes]

    def _numbers(self, texts: Texts, column: Column) -> Any:
        marks = [m for m in self.decimal or ".," if matches(texts, _number_pattern(m)).all()]
        if not marks or matches(texts, r"0\d+|\d{19,}").any():  # codes such as 007 stay text
            return None
        if len(marks) == 2 and (unclear := matches(texts, r".*[.,].*")).any():
            marks = [self._decimal_mark(texts[unclear.argmax()].as_py(), column)]
        if not matches(texts, r"[-\d.]*" if marks[0] == "." else r"[-\d]*").all():
            grouping = "," if marks[0] == "." else "."
            texts = pc.replace_substring_regex(texts, f"[{_SPACERS}{grouping}+]", "")
            texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "−", "-")
        return _cast(texts, "int64" if matches(texts, r"-?\d{1,18}").all() else "float64")

    def _decimal_mark(self, example: str, column: Column) -> str:
        """For numbers such as 1,234: the mark that the file's other numbers use."""
        if "." in example and self.delimiter != ";":
            return "."
        texts = pa.concat_arrays([texts[:1000] for texts in self.columns])
        point, comma = (matches(texts, _number_pattern(mark)) for mark in ".,")
        if (point & ~comma).any() != (comma & ~point).any():
            return "." if (point & ~comma).any() else ","
        raise InputError(
            f"The number {example} in row {column.row_of(example)}, column "
            f"{column.name!r}, could have a decimal mark or a thousands separator. "
            "Pass decimal='.' or decimal=','."
        )
