"""The ContactModel class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arguments import screened
from tiekit.contact import adequacy, engine, theory
from tiekit.contact.engine import Plan
from tiekit.contact.process import Process, focus_counts
from tiekit.contact.trajectory import Trajectory, as_network, event_table
from tiekit.contact.waves import observe
from tiekit.data import Network, Panel
from tiekit.errors import InputError
from tiekit.running import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tiekit.contact.fitted import ContactFit
    from tiekit.data import Panel

Times: TypeAlias = float | Iterable[float]

MOST = 10**15
_HIGHEST_RATE = 1e100


@screened
class ContactProcess(ABC):
    """What the contact models share: their theory and their engines."""

    n: int
    formation: float
    dissolution: float
    migration: float

    @property
    @abstractmethod
    def mixture(self) -> list[Process]:
        """The one or two processes that a replication may run, with their probabilities."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The values that label this model's rows in a sweep."""

    def _clean_rates(self) -> None:
        for rate in ("formation", "dissolution", "migration"):
            # Adding zero turns -0.0, which would name another random stream, into 0.0.
            vars(self)[rate] = checks.number(rate, getattr(self, rate), 0, _HIGHEST_RATE) + 0.0

    def _in_equilibrium(self) -> list[Process]:
        mixture = self.mixture
        engine.require_equilibrium(mixture[0])
        return mixture

    def expected(self) -> pd.Series:
        """Exact equilibrium values: mean_degree, edges, edges_variance, two_stars, triangles."""
        return pd.Series(theory.expected(_jumping(self._in_equilibrium())), name="expected")

    def mean_degree(self) -> float:
        """The exact mean degree in equilibrium, which a periodic walk also has."""
        mixture = self._in_equilibrium()
        if (walk := mixture[0].walk) and not walk.periodic:
            _jumping(mixture)
        return (self.n - 1) * sum(process.weight * theory.density(process) for process in mixture)

    def reference_error(self) -> pd.DataFrame:
        """Is the sparse reference model good enough here? Rows: mean_degree and triangles.

        `exact` is the process's value, `reference` that of the ERGM with the paper's theta and
        the sparse reference measure, and `relative_error` is (reference - exact) / exact.
        """
        return adequacy.errors(_jumping(self._in_equilibrium()))

    def migration_needed(self, tolerance: float = 0.05) -> pd.Series:
        """The migration rates from which on `reference_error` stays within the tolerance.

        One for mean_degree, one for triangles and one for both; inf if no rate is enough.
        """
        return adequacy.migration_needed(self._per_unit_of_migration(), tolerance)

    def plot_adequacy(self, tolerance: float = 0.05, ax: "Axes | None" = None) -> "Axes":
        """Shade the sizes and migration rates at which the sparse reference is good enough."""
        return adequacy.plot(self._per_unit_of_migration(), self.migration, tolerance, ax)

    def _per_unit_of_migration(self) -> list[Process]:
        return _jumping(replace(self, migration=1.0)._in_equilibrium())  # type: ignore[type-var]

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
        chances = theory.persistence(_jumping(self._in_equilibrium()), lags)
        if not np.iterable(lag):
            return float(chances[0])
        return pd.Series(chances, pd.Index(lags, name="lag"), name="persistence")

    def coresidence(self, time: Times) -> pd.Series | pd.DataFrame:
        """The exact mean and variance of how long a pair shares a focus during `time`.

        `variance_fast` is the paper's equation 11. Several times give a row each.
        """
        times = engine.durations("time", time)
        moments = theory.coresidence(_jumping(self.mixture), times)
        table = pd.DataFrame(moments, pd.Index(times, name="time"))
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


@screened
@dataclass(frozen=True, repr=False)
class ContactModel(ContactProcess):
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
        n = checks.whole("n", self.n, 1, MOST)
        clean: dict[str, Any] = {"n": n}
        if (self.foci is None) == (self.focus_size is None):
            found = "neither was" if self.foci is None else "both were"
            raise InputError(f"Give either foci or focus_size (which is n / foci); {found} given.")
        if self.foci is not None:
            clean["foci"] = checks.whole("foci", self.foci, 1, MOST)
        else:
            size = clean["focus_size"] = checks.number("focus_size", self.focus_size)
            if not n / MOST <= size <= n:
                raise InputError(
                    f"focus_size must be above 0 and at most n={n}, so that there are from 1 to "
                    f"{MOST:,} foci, but it is {size:g}."
                )
        self._clean_rates()
        checks.choice("destination", self.destination, ("any", "other"))
        self.__dict__.update(clean)

    @property
    def mixture(self) -> list[Process]:
        counts = (
            focus_counts(self.n / self.focus_size) if self.focus_size else [(1.0, self.foci or 1)]
        )
        return [
            Process(weight, self.n, foci, self.formation, self.dissolution, self._moves(foci))
            for weight, foci in counts
        ]

    def _moves(self, foci: int) -> float:
        if foci == 1:
            return 0.0
        return self.migration * (foci / (foci - 1) if self.destination == "other" else 1)

    @property
    def parameters(self) -> dict[str, Any]:
        return vars(self) | {"focus_size": self.focus_size or self.n / (self.foci or 1)}

    @classmethod
    def fit(
        cls,
        data: "Network | Panel",
        focus_size: float | None = None,
        *,
        foci: int | None = None,
        destination: str = "any",
        bootstrap: int = 500,
        executor: Any = None,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "ContactFit":
        """Estimate the process, taken to be in equilibrium, by matching exact moments.

        One network's ties and triangles give formation and migration relative to dissolution. A
        panel's turnover also gives dissolution, and so the rates themselves.

        Args:
            focus_size, foci: Give one. The data are not used to estimate it.
            bootstrap: How many exact draws from the fitted process the intervals rest on.
            executor: Where to make those draws, as in `tk.sweep`.
        """
        from tiekit.contact.fitting import fit

        running = {"threads": threads, "progress": progress, "executor": executor}
        return fit(data, focus_size, foci, destination, bootstrap, seed, running)

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        shown = (
            f"{name}={value!r}" for name, value in values.items() if value not in (None, "any")
        )
        return f"ContactModel({', '.join(shown)})"


def _jumping(mixture: list[Process]) -> list[Process]:
    if mixture[0].walk:
        raise InputError(
            "This exact result assumes jumps to a uniform voxel, and does not hold for a walk. "
            "Use sample(), whose draws are exact, or limits(); a periodic walk has mean_degree()."
        )
    return mixture


def numbered(replications: int) -> range:
    return range(checks.whole("replications", replications, 1))
