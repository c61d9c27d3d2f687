"""The ContactModel class."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.contact import engine, theory
from tiekit.contact.engine import Plan
from tiekit.contact.process import Process, focus_counts
from tiekit.contact.trajectory import Trajectory, as_network, event_table
from tiekit.contact.waves import observe
from tiekit.data import Network, Panel
from tiekit.errors import InputError
from tiekit.running import Seed

Times: TypeAlias = float | Iterable[float]

_MOST = 10**15
_HIGHEST_RATE = 1e100


@dataclass(frozen=True, repr=False)
class ContactModel:
    """The contact formation process of Butts (2018).

    Each of `n` nodes is in one focus at a time. Untied pairs in the same focus form a tie, ties
    dissolve wherever their ends are, and nodes migrate, each at a constant rate.

    Args:
        n: The number of nodes.
        focus_size: The mean number of nodes per focus. If n / focus_size is not whole, each
            replication rounds it up or down at random so that the mean size is right.
        foci: The number of foci. Give this or `focus_size`.
        formation: The rate per untied pair in a focus.
        dissolution: The rate per tie.
        migration: The rate per node.
        destination: "any" if a mover may land in its own focus, as the paper's derivations
            assume, or "other" if it always changes focus.
    """

    n: int
    focus_size: float | None = None
    formation: float = 1.0
    dissolution: float = 5.0
    migration: float = 100.0
    foci: int | None = None
    destination: str = "any"

    def __post_init__(self) -> None:
        n = checks.whole("n", self.n, 1, _MOST)
        clean: dict[str, Any] = {"n": n}
        if (self.foci is None) == (self.focus_size is None):
            found = "neither was" if self.foci is None else "both were"
            raise InputError(f"Give either foci or focus_size (which is n / foci); {found} given.")
        if self.foci is not None:
            clean["foci"] = checks.whole("foci", self.foci, 1, _MOST)
        else:
            size = clean["focus_size"] = checks.number("focus_size", self.focus_size)
            if not n / _MOST <= size <= n:
                raise InputError(
                    f"focus_size must be above 0 and at most n={n}, so that there are from 1 to "
                    f"{_MOST:,} foci, but it is {size:g}."
                )
        for rate in ("formation", "dissolution", "migration"):
            # Adding zero turns -0.0, which would name another random stream, into 0.0.
            clean[rate] = checks.number(rate, getattr(self, rate), 0, _HIGHEST_RATE) + 0.0
        checks.choice("destination", self.destination, ("any", "other"))
        self.__dict__.update(clean)

    @property
    def mixture(self) -> list[Process]:
        """The one or two processes that a replication may run, with their probabilities."""
        counts = (
            focus_counts(self.n, self.focus_size) if self.focus_size else [(1.0, self.foci or 1)]
        )
        return [
            Process(weight, self.n, foci, self.formation, self.dissolution, self._moves(foci))
            for weight, foci in counts
        ]

    def _moves(self, foci: int) -> float:
        if foci == 1:
            return 0.0
        return self.migration * (foci / (foci - 1) if self.destination == "other" else 1)

    def _in_equilibrium(self) -> list[Process]:
        mixture = self.mixture
        engine.require_equilibrium(mixture[0])
        return mixture

    def expected(self) -> pd.Series:
        """Exact equilibrium values: mean_degree, edges, edges_variance, two_stars, triangles."""
        return pd.Series(theory.expected(self._in_equilibrium()), name="expected")

    def limits(self) -> pd.Series:
        """The paper's limits of slow and fast migration, at this n and for large n.

        `psi` is the edges coefficient of the fast limit, and `theta` = psi + log(n) is the same
        under the sparse reference measure.
        """
        return pd.Series(theory.limits(self._in_equilibrium()), name="limit")

    def persistence(self, lag: Times) -> float | pd.Series:
        """The chance that a pair tied in equilibrium is also tied `lag` later.

        The tie may have dissolved and formed again meanwhile. Several lags give a Series.
        """
        lags = engine.durations("lag", lag)
        chances = theory.persistence(self._in_equilibrium(), lags)
        if not np.iterable(lag):
            return float(chances[0])
        return pd.Series(chances, pd.Index(lags, name="lag"), name="persistence")

    def coresidence(self, time: Times) -> pd.Series | pd.DataFrame:
        """The exact mean and variance of how long a pair shares a focus during `time`.

        `variance_fast` is the paper's equation 11. Several times give a row each.
        """
        times = engine.durations("time", time)
        table = pd.DataFrame(theory.coresidence(self.mixture, times), pd.Index(times, name="time"))
        return table if np.iterable(time) else table.iloc[0]

    def sample(
        self,
        replications: int = 1000,
        *,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Exact, independent draws from the equilibrium, a row each."""
        rows, _ = engine.run(
            [self.mixture], numbered(replications), Plan(), seed, threads, progress
        )
        return rows

    def sample_networks(
        self,
        replications: int = 1,
        *,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> list[Network]:
        """The networks behind `sample`'s rows for the same seed, with the attribute `focus`."""
        plan = Plan(keep_networks=True)
        _, kept = engine.run([self.mixture], numbered(replications), plan, seed, threads, progress)
        return [as_network(each.snapshots[0]) for each in kept]

    def simulate(
        self,
        time: Times = 25,
        replications: int = 1000,
        start: str | Network = "bernoulli",
        *,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Run the process forward, event by event, and return a row per replication.

        Args:
            time: When to stop. A list of times gives a row for each, and a `time` column.
            start: "bernoulli" for the paper's random graph at the fast limit's density, "empty",
                "equilibrium", or a Network. Nodes start in random foci, unless that Network has
                the attribute `focus`.
        """
        mixtures = [self.mixture]
        plan = Plan.forward(time, start, mixtures)
        return engine.run(mixtures, numbered(replications), plan, seed, threads, progress)[0]

    def trajectory(
        self,
        time: Times = 25,
        start: str | Network = "bernoulli",
        *,
        replication: int = 0,
        events: bool = True,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Trajectory:
        """One replication of `simulate` for the same seed, with its networks and event log."""
        mixtures = [self.mixture]
        plan = Plan.forward(time, start, mixtures)
        plan = replace(
            plan,
            times=(0.0, *plan.times),
            has_time_column=True,
            keep_networks=True,
            keep_events=bool(events),
        )
        number = checks.whole("replication", replication)
        rows, (kept,) = engine.run(
            mixtures, range(number, number + 1), plan, seed, threads, progress
        )
        first, *later = (as_network(snapshot, start) for snapshot in kept.snapshots)
        return Trajectory(
            start=first,
            networks=dict(zip(plan.times[1:], later, strict=True)),
            statistics=rows.iloc[1:].reset_index(drop=True),
            events=event_table(kept, first.ids) if events else None,
        )

    def panel(
        self,
        waves: int = 5,
        interval: float = 1.0,
        start: str | Network = "equilibrium",
        *,
        replication: int = 0,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Panel:
        """One run of the process, observed at time 0 and then every `interval`."""
        running = {"seed": seed, "threads": threads, "progress": progress}
        return observe(self, waves, interval, start, replication=replication, **running)

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        shown = (
            f"{name}={value!r}" for name, value in values.items() if value not in (None, "any")
        )
        return f"ContactModel({', '.join(shown)})"


def numbered(replications: int) -> range:
    return range(checks.whole("replications", replications, 1))
