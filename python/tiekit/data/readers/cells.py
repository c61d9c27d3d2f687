"""Cells of text, held by Arrow: pandas would take longer over each step than a small file needs."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiekit.arrays import Flags, Ints

Texts: TypeAlias = Any  # an Arrow array of large strings

_FEW_TEXTS = 300  # Arrow compiles a pattern at every call, which costs as much as this many


def as_texts(words: Iterable[str]) -> Texts:
    return pa.array(words, pa.large_string())


def _flags(truths: Any) -> Flags:
    return truths.to_numpy(zero_copy_only=False)


def filled(texts: Texts) -> Flags:
    return pc.binary_length(texts).to_numpy() > 0


def among(texts: Texts, words: Collection[object]) -> Flags:
    return _flags(pc.is_in(texts, as_texts(list(map(str, words)))))


def starts_with(texts: Texts, prefix: str) -> Flags:
    return _flags(pc.starts_with(texts, prefix))


def matches(texts: Texts, pattern: str) -> Flags:
    if len(texts) <= _FEW_TEXTS:
        match = re.compile(pattern, re.ASCII).fullmatch
        return np.array([match(text) is not None for text in texts.to_pylist()], bool)
    return _flags(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


class Column(NamedTuple):
    """Texts with their heading and their row numbers in the file, for messages."""

    name: str
    texts: Texts
    rows: Ints

    @classmethod
    def of(cls, words: Iterable[Any]) -> Self:
        texts = as_texts(words)
        return cls("", texts, np.arange(1, len(texts) + 1))

    def first(self, found: Flags) -> tuple[int, str]:
        """The row and the text of the first cell that was found."""
        at = int(found.argmax())
        return int(self.rows[at]), self.texts[at].as_py()

    def row_of(self, text: str) -> int:
        return self.first(among(self.texts, [text]))[0]


@dataclass(frozen=True)
class Cells:
    """Columns of text, with "" for an empty cell. Indexing chooses rows.

    Attributes:
        rows: Each row's number in the file.
        names: The columns' headings, once they are known.
    """

    columns: list[Texts]
    rows: Ints
    names: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Flags) -> "Cells":
        if isinstance(chosen, slice):
            return Cells([texts[chosen] for texts in self.columns], self.rows[chosen], self.names)
        kept = pa.array(chosen)
        return Cells([texts.filter(kept) for texts in self.columns], self.rows[chosen], self.names)

    @property
    def width(self) -> int:
        return len(self.columns)

    def row(self, at: int) -> list[str]:
        return [texts[at].as_py() for texts in self.columns]

    def column(self, name: object) -> Column:
        return Column(str(name), self.columns[self.names.index(name)], self.rows)

    def filled(self) -> Flags:
        """Which cells are not empty, by row and column."""
        return np.array(list(map(filled, self.columns))).T

    def joined(self, places: slice = slice(None)) -> Column:
        """Some columns, one below the other."""
        columns = self.columns[places]
        return Column("any", pa.concat_arrays(columns), np.tile(self.rows, len(columns)))
