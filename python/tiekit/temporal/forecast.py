"""Simulated futures of a network, kept as the spells of their ties."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arrays import Floats, Pairs
from tiekit.data import Network, Panel
from tiekit.data.pairs import Keys, keys_of, unpack
from tiekit.errors import InputError
from tiekit.memory import require_memory

_BYTES_PER_SPELL = 48


class Spells:
    """When each tie of one simulated history began and ended. Those at the start begin at 0."""

    def __init__(self, ties: Pairs, keep: bool) -> None:
        self.step, self._keep = 0, keep
        self._keys, self._onsets = keys_of(ties), np.zeros(len(ties), np.int32)
        self._ended: list[tuple[Keys, np.ndarray, np.ndarray]] = []
        self._count, self._checked = 0, 2**20

    def advance(self, ties: Pairs) -> tuple[int, int, int, int, float]:
        """Take the next step's ties. Returns how many there are, how many formed, persisted and
        dissolved, and their mean age."""
        self.step += 1
        keys = keys_of(ties)
        places = keys.searchsorted(self._keys)
        lasting = keys.take(places, mode="clip") == self._keys if len(keys) else places < 0
        kept, before = int(np.count_nonzero(lasting)), len(self._keys)
        if self._keep:
            ended = np.flatnonzero(~lasting)
            self._ended.append((self._keys[ended], self._onsets[ended], np.full(len(ended), self.step, np.int32)))
            self._count += len(ended)
            if self._count > self._checked:
                self._checked *= 2
                require_memory(_BYTES_PER_SPELL * self._count, "Keeping every tie's spell", "Pass keep_networks=False.")
        onsets = np.full(len(keys), self.step, np.int32)
        onsets[places[lasting]] = self._onsets[lasting]
        self._keys, self._onsets = keys, onsets
        age = self.step + 1 - float(onsets.mean()) if len(keys) else np.nan
        return len(keys), len(keys) - kept, kept, before - kept, age

    @property
    def ties(self) -> Pairs:
        return unpack(self._keys)

    def all(self) -> list[np.ndarray]:
        """Each spell's dyad, its first step, and the first step without it."""
        unfinished = (self._keys, self._onsets, np.full(len(self._keys), self.step + 1, np.int32))
        return [np.concatenate(parts) for parts in zip(*self._ended, unfinished, strict=True)]


class Forecast(Sequence[Network]):
    """Simulated histories. `forecast[k]` is the last network of draw k.

    Attributes:
        statistics: A row for each draw and step: the ties (edges); how many formed, persisted and
            dissolved in that step; their mean_age in steps, from 1; and any monitored statistics.
        times: The time of the start and of each step.
    """

    def __init__(
        self, start: Network, times: Floats, statistics: pd.DataFrame, spells: list[Spells]
    ) -> None:
        self.start, self.times, self.statistics, self._spells = start, times, statistics, spells

    def __len__(self) -> int:
        return len(self.statistics) // (len(self.times) - 1)

    def _kept(self) -> list[Spells]:
        if not self._spells:
            raise InputError("The networks were not kept. Simulate with keep_networks=True.")
        return self._spells

    def _draw(self, draw: int) -> list[np.ndarray]:
        return self._kept()[checks.whole("draw", draw, -len(self), len(self) - 1)].all()

    @overload
    def __getitem__(self, index: int) -> Network: ...
    @overload
    def __getitem__(self, index: slice) -> list[Network]: ...
    def __getitem__(self, index: int | slice) -> Network | list[Network]:
        if isinstance(index, slice):
            return [self.start.with_ties(spells.ties) for spells in self._kept()[index]]
        return self.start.with_ties(self._kept()[index].ties)

    def __iter__(self) -> Iterator[Network]:
        return map(self.__getitem__, range(len(self)))

    def panel(self, draw: int = 0) -> Panel:
        """The start and every step of one draw, as waves."""
        keys, onsets, ends = self._draw(draw)
        lengths = ends - onsets
        require_memory(40 * int(lengths.sum()), "This panel", "Use spells(), or fewer steps.")
        steps = np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        order = np.argsort(steps, kind="stable")
        cuts = steps[order].searchsorted(np.arange(1, len(self.times)))
        waves = np.split(np.repeat(keys, lengths)[order], cuts)
        return Panel([self.start.with_ties(unpack(wave)) for wave in waves], times=self.times)

    def spells(self, draw: int = 0) -> pd.DataFrame:
        """A row for each unbroken run of a tie: source, target, its first step (onset), the first
        step without it (terminus) and its duration. A spell is left_censored if it was there at
        the start, step 0, and right_censored if it is there at the last step."""
        keys, onsets, ends = self._draw(draw)
        order = np.lexsort((keys, onsets))
        onsets, ends = onsets[order].astype(np.int64), ends[order].astype(np.int64)
        return self.start.pair_table(unpack(keys[order])).assign(
            onset=onsets,
            terminus=ends,
            duration=ends - onsets,
            left_censored=onsets == 0,
            right_censored=ends == len(self.times),
        )

    @property
    def mean_duration(self) -> float:
        """Steps at risk per dissolution, which unlike the mean spell is not cut short by the ends
        of the run."""
        kept, ended = self.statistics[["persisting", "dissolved"]].sum()
        return float((kept + ended) / ended) if ended else np.inf

    def __repr__(self) -> str:
        steps = len(self.times) - 1
        last = self.statistics.xs(steps, level="step").agg(["mean", "std"]).T.to_string(max_rows=30)
        return (
            f"{len(self):,} simulated histories of {self.start.n:,} nodes, after {steps:,} "
            f"step{'s' * (steps > 1)}\n{last}"
        )
