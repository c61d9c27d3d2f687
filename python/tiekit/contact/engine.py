"""The way into the core's two engines: what to run, whether it can be run, and its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from tiekit import _core, checks
from tiekit.arrays import Codes, Floats, Ints, Pairs
from tiekit.contact.process import Process
from tiekit.data import Network
from tiekit.errors import InputError, listing
from tiekit.memory import memory_limit, require_memory
from tiekit.running import Runner, Seed, root_seed

STARTS = ("bernoulli", "empty", "equilibrium")
# Weeks of work, and about where a clock in floating point would stop advancing.
_MOST_EVENTS = 1e15
_MOST_NODES = 10**8
_MOST_FOCI = 2**32 - 1
_BYTES_PER_ROW = 200
_BYTES_PER_EVENT = 200


class Kept(NamedTuple):
    """What one replication kept besides its counts."""

    snapshots: list[tuple[Pairs, Codes]]
    event_times: Floats
    events: Ints


class Cell(NamedTuple):
    """Some replications of one model."""

    mixture: Sequence[Process]
    replications: range


@dataclass(frozen=True)
class Plan:
    """How every replication starts, when it is observed and what is kept.

    By default, an exact draw from the equilibrium.
    """

    start: str = "equilibrium"
    times: tuple[float, ...] = (0.0,)
    has_time_column: bool = False
    ties: Pairs | None = None
    assignment: Codes | None = None
    keep_networks: bool = False
    keep_events: bool = False

    @classmethod
    def forward(
        cls, time: Any, start: str | Network, mixtures: Sequence[Sequence[Process]]
    ) -> Self:
        """A forward simulation, from a user's `time` and `start`."""
        times = durations("time", time)
        if (np.diff(times) <= 0).any():
            raise InputError(f"The times must be in increasing order, not {listing(times)}.")
        observed = tuple(times.tolist()), np.iterable(time)
        if isinstance(start, str):
            return cls(checks.choice("start", start, STARTS), *observed)
        if not isinstance(start, Network):
            raise InputError(
                f"start must be a Network or one of {listing(map(repr, STARTS))}, "
                f"not a {type(start).__name__}."
            )
        processes = [process for mixture in mixtures for process in mixture]
        _check_start(start, processes)
        assignment = _starting_foci(start, min(process.foci for process in processes))
        return cls("given", *observed, start.ties, assignment)


def durations(name: str, value: Any) -> Floats:
    """One length of time or several, as an array."""
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"{name} is empty; give at least one.")
    return np.array([checks.number(name, each, 0) for each in values])


def require_simple(net: Network, what: str) -> None:
    faults = {
        "is directed": net.directed,
        "is two-mode": net.bipartite is not None,
        "is valued (use its .binary())": net.values is not None,
        "has missing dyads": len(net.missing),
        "has impossible dyads": len(net.impossible),
    }
    for fault, found in faults.items():
        if found:
            raise InputError(
                f"{what} {fault}, but the contact model needs a fully observed, "
                "undirected, binary network in which any pair can be tied."
            )


def _check_start(start: Network, processes: Sequence[Process]) -> None:
    require_simple(start, "The starting network")
    for process in processes:
        if process.n != start.n:
            raise InputError(
                f"The starting network has {start.n:,} nodes but the model has n={process.n}. "
                "Make them equal; a Network includes isolates only if nodes= lists them."
            )


def _starting_foci(start: Network, foci: int) -> Codes | None:
    if "focus" not in (nodes := start.nodes):
        return None
    codes = pd.to_numeric(nodes["focus"].astype(object), errors="coerce").astype(float)
    wrong = nodes["focus"][~(codes.between(0, foci - 1) & (codes == codes.round()))]
    if len(wrong):
        raise InputError(
            f"The starting network's attribute 'focus' must be a whole number from 0 to "
            f"{foci - 1}, but node {wrong.index[0]} has {wrong.iloc[0]}. Renumber the foci, set "
            "foci= to their number, or drop the attribute to start in random foci."
        )
    return codes.to_numpy(np.uint32)


def require_equilibrium(process: Process) -> None:
    """Refuse a process in which ties never end, or so slowly that floats cannot tell."""
    if max(process.formation, process.migration) >= process.dissolution * 1e100:
        raise InputError(
            f"With dissolution={process.dissolution:g} ties never end, so there is no equilibrium. "
            "Raise dissolution, or simulate from start='empty' or from a Network."
        )


def run(
    mixtures: Sequence[Sequence[Process]],
    replications: range,
    plan: Plan,
    seed: Seed,
    threads: int | None,
    progress: bool | None,
) -> tuple[pd.DataFrame, list[Kept]]:
    """Rows by mixture, then replication, then time, and what each replication kept."""
    root = root_seed(seed)
    cells = [Cell(mixture, replications) for mixture in mixtures]
    with Runner(threads, progress) as runner:
        require_runnable(cells, plan)
        total = sum(cost(mixture, plan) for mixture in mixtures) * len(replications)
        return run_cells(cells, plan, root, runner.stage("Simulating", total, " events"))


def run_cells(
    cells: Sequence[Cell], plan: Plan, seed: int, runner: Runner
) -> tuple[pd.DataFrame, list[Kept]]:
    """`run`, as one part of a longer job."""
    fitting = SimpleNamespace(
        threads=min(runner.threads, require_runnable(cells, plan)), advance=runner.advance
    )
    described = [(mixture, cost(mixture, plan), (r.start, r.stop)) for mixture, r in cells]
    counts, kept = _core.run_contact(described, plan, seed, cast(Runner, fitting))
    foci, edges, two_stars, triangles = counts.T
    numbers = np.concatenate([np.arange(r.start, r.stop) for _, r in cells])
    columns: dict[str, Any] = {"replication": numbers.repeat(len(plan.times))}
    if plan.has_time_column:
        columns["time"] = np.tile(plan.times, len(numbers))
    n = np.repeat([m[0].n for m, _ in cells], [len(r) * len(plan.times) for _, r in cells])
    columns.update(
        foci=foci, edges=edges, mean_degree=2 * edges / n, two_stars=two_stars, triangles=triangles
    )
    return pd.DataFrame(columns), [Kept(*each) for each in kept]


def _crowd(process: Process, plan: Plan) -> float:
    """Roughly the size of the largest focus."""
    given = 0 if plan.assignment is None else pd.Series(plan.assignment).value_counts().max()
    size = process.n / min(process.foci, process.n)
    spread = math.log(min(process.foci, process.n))
    return max(given, size + math.sqrt(2 * size * spread) + spread / 2)


def _most_ties(process: Process, plan: Plan) -> float:
    """A bound on the expected number of ties at any time."""
    given = 0 if plan.ties is None else len(plan.ties)
    # Ties take contacts, so a short run from a sparse start stays sparse.
    contacts = process.formation / process.foci * plan.times[-1]
    sparse = plan.start in ("empty", "given")
    return given + process.pairs * min(process.fast_density, contacts if sparse else 1)


def _events(process: Process, plan: Plan) -> float:
    """Roughly how many events one replication proposes."""
    moves = process.n * process.migration
    contacts = process.formation * process.n * (_crowd(process, plan) - 1) / 2
    ties = _most_ties(process, plan)
    total = (process.n + ties) * len(plan.times)
    if plan.times[-1]:
        total += plan.times[-1] * (moves + contacts + process.dissolution * ties)
    if plan.start == "equilibrium":
        candidates = process.formation * process.pairs
        if moves and candidates:
            # Following every move gives way to asking about every candidate, at this price each.
            price = 25 if process.walk else 4
            moves = min(moves * (1 + math.log1p(candidates / moves)), price * candidates)
        total += (moves * bool(candidates) + contacts) / process.dissolution
    return total


def cost(mixture: Sequence[Process], plan: Plan) -> int:
    events = sum(process.weight * _events(process, plan) for process in mixture)
    if not events <= _MOST_EVENTS:
        _, n, _, formation, dissolution, migration, _ = mixture[0]
        raise InputError(
            f"One replication with {n=}, {formation=:g}, {dissolution=:g} and {migration=:g} "
            f"would take about {events:.0e} events, and the limit is {_MOST_EVENTS:.0e}. Lower "
            "the highest rate, the time or n; expected() needs no simulation."
        )
    return math.ceil(events)


def snapshot_bytes(process: Process, plan: Plan) -> float:
    """The memory that one replication's networks take."""
    return len(plan.times) * (4000 + 24 * process.n + 24 * _most_ties(process, plan))


def require_runnable(cells: Sequence[Cell], plan: Plan, here: bool = True) -> int:
    """Refuse a job that is too big, and return how many threads it can use.

    If it does not run `here`, only its results must fit in this machine's memory.
    """
    working, results = 1.0, 0.0
    for mixture, numbers in cells:
        process, replications = mixture[0], numbers.stop - numbers.start
        if plan.start in ("bernoulli", "equilibrium"):
            require_equilibrium(process)
        ties = _most_ties(process, plan)
        rooms = min(process.foci + 1, 2 * process.n)
        needed = (90 * process.n + 10 * rooms * (_crowd(process, plan) + 4) + 60 * ties) * here
        require_memory(
            needed,
            f"A network with n={process.n:,} and about {ties:,.0f} ties",
            "Lower n, the focus size or the formation rate.",
        )
        if process.n > _MOST_NODES or mixture[-1].foci > _MOST_FOCI:
            raise InputError(
                f"The engines take up to {_MOST_NODES:,} nodes and {_MOST_FOCI:,} foci, not "
                f"{process.n:,} and {mixture[-1].foci:,}. expected() has no such limit."
            )
        working = max(working, needed)
        snapshots = snapshot_bytes(process, plan) * plan.keep_networks
        results += replications * (len(plan.times) * _BYTES_PER_ROW + snapshots)
        if plan.keep_events:
            # Each dissolution ends a tie that formed, or that was there at the start.
            formations = process.formation * process.pairs / process.foci
            if process.dissolution:
                formations = min(formations, process.dissolution * ties)
            changes = plan.times[-1] * (process.n * process.migration + 2 * formations) + 2 * ties
            results += replications * changes * _BYTES_PER_EVENT
    remedy = "Shorten the time or pass events=False." if plan.keep_events else "Ask for fewer."
    require_memory(working + results, "The results", remedy)
    threads = sum(len(numbers) for _, numbers in cells)
    if threads * working < 2**26:
        return threads
    return max(1, min(threads, int((memory_limit() - results) / working)))
