"""Each tie's log-odds given the rest of the network, and averages of it over dyads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiekit.arrays import Flags, Floats, Pairs
from tiekit.assess.intervals import logistic
from tiekit.assess.networks import completed
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.estimate.problem import observed_part
from tiekit.model.model import Model
from tiekit.running import Runner, child_seed
from tiekit.terms.kernels import Columns, Dyadic, NodeValue

# Averages over all dyads vary little from one filling of the unobserved ones to the next.
_FILLINGS = 32


def require_toggles(blocks: Sequence[Model], remedy: str) -> None:
    if any(block.space.conserved for block in blocks):
        raise InputError(
            "This model holds the number of ties or the degrees fixed, so given the rest of the "
            f"network each tie is certain or impossible. {remedy}"
        )


def contexts(
    block: Model, coef: Floats, draws: int, seed: int, runner: Runner
) -> Iterator[Network]:
    """What "the rest of the network" is: the data, with unobserved dyads drawn if they matter."""
    if block.has_free_toggles and not block.dependent.any():
        return iter([block.net])
    return (net for batch in completed(block, coef, draws, seed, runner) for net in batch)


@dataclass(frozen=True, eq=False)
class Dyads:
    """Rows of change statistics, each standing for some untied and some tied dyads.

    Attributes:
        can_form, can_end: Whether bounds and infinite coefficients let such a dyad change.
    """

    x: Any  # a scipy.sparse.csr_array
    log_odds: Floats
    untied: Floats
    tied: Floats
    can_form: Flags
    can_end: Flags

    @property
    def held(self) -> Flags:
        """For rows of one dyad each, whether the rest of the network decides it."""
        return np.where(self.tied > 0, ~self.can_end, ~self.can_form)

    @property
    def probability(self) -> Floats:
        """For rows of one dyad each."""
        return np.where(self.held, self.tied, logistic(self.log_odds))


class Conditionals:
    """The dyads of one block, given one state of its network."""

    def __init__(self, block: Model, coef: Floats, state: Network, runner: Runner) -> None:
        from tiekit.model.design import Design

        self._block, self._linear = block, block.linear(coef)
        model = observed_part(
            Model(block.net, [*block.terms, _at_bounds(block, state)], block.space)
        )
        finite = np.append(np.where(np.isfinite(coef), coef, 0.0), [0.0, 0.0])
        self._design = Design(model, finite, runner, state.ties)

    def __iter__(self) -> Iterator[Dyads]:
        """All the free, observed dyads, in batches."""
        return map(self._dyads, self._design)

    def of(self, pairs: Pairs) -> Dyads:
        return self._dyads(self._design.rows_of(pairs))

    def _dyads(self, rows: Any) -> Dyads:
        block = self._block
        probes = np.zeros((block.size + 2, 4))
        probes[:-2, 0], probes[:-2, 1], probes[-2:, 2:] = self._linear, block.walls, np.eye(2)
        log_odds, push, full, needed = (rows.x @ probes).T
        x = rows.x[:, : block.size] if full.any() or needed.any() else _narrowed(rows.x, block.size)
        can_form, can_end = (full == 0) & (push > -1e-9), (needed == 0) & (push < 1e-9)
        return Dyads(x, log_odds + block.tie_weight, rows.untied, rows.tied, can_form, can_end)


def _narrowed(x: Any, width: int) -> Any:
    """Drops columns that are known to be empty, without copying."""
    return type(x)((x.data, x.indices, x.indptr), shape=(x.shape[0], width))


def _at_bounds(block: Model, state: Network) -> Columns:
    """Two statistics that count a dyad's ends at their greatest and their least allowed degree."""
    space, n = block.space, state.n
    sides: list[tuple[Any, ...]] = [("both", state.ties.ravel(), space.max_out, space.min_out)]
    if state.directed:
        sides = [
            ("tail", state.ties[:, 0], space.max_out, space.min_out),
            ("head", state.ties[:, 1], space.max_in, space.min_in),
        ]
    kernels: list[Dyadic] = [
        NodeValue(end, np.where(np.bincount(ends, minlength=n) == bound, column, -1), np.ones(n))
        for end, ends, *bounds in sides
        for column, bound in enumerate(bounds)
        if bound is not None
    ]
    return Columns(["full", "needed"], kernels)


@dataclass(frozen=True)
class Configuration:
    """Change statistics that are set, or raised by one, for every dyad; the rest stay as they are.

    With `slope`, what is averaged is not the probability but its derivative in that statistic.
    """

    values: Mapping[int, float]
    raised: int | None = None
    slope: int | None = None


@dataclass(frozen=True, eq=False)
class Averages:
    """For each configuration, a mean over dyads and its gradient in the coefficients."""

    means: Floats
    gradients: Floats
    dyads: float
    density: float


class Population:
    """The dyads that effects are averaged over: all blocks' observed, changeable ones."""

    def __init__(self, blocks: Sequence[Model], coef: Floats, seed: int, runner: Runner) -> None:
        self._blocks, self._coef, self._seed, self._runner = blocks, coef, seed, runner

    def __iter__(self) -> Iterator[tuple[Dyads, Floats, Floats]]:
        """Batches of rows, with how many dyads and how many ties each counts for."""
        coef, runner = self._coef, self._runner
        for index, block in enumerate(self._blocks):
            states = list(contexts(block, coef, _FILLINGS, child_seed(self._seed, index), runner))
            runner.stage("Averaging over dyads")
            for state in states:
                for dyads in Conditionals(self.counted(block), coef, state, runner):
                    tied = dyads.tied * dyads.can_end / len(states)
                    yield dyads, dyads.untied * dyads.can_form / len(states) + tied, tied

    def counted(self, block: Model) -> Model:
        """The block with only those dyads free that belong to the population."""
        return block

    def indicators(self, candidates: Flags) -> Flags:
        """Which of these change statistics take no values but 0 and 1."""
        result, batches = candidates.copy(), iter(self)
        while result.any() and (batch := next(batches, None)):
            x = batch[0].x
            result[x.indices[(x.data != 0) & (x.data != 1)]] = False
        return result

    def average(self, configurations: Sequence[Configuration]) -> Averages:
        linear = self._blocks[0].linear(self._coef)
        sums = np.zeros((len(configurations), 1 + len(linear)))
        count = ties = 0.0
        for dyads, weights, tied in self:
            count, ties = count + weights.sum(), ties + tied.sum()
            for total, configuration in zip(sums, configurations, strict=True):
                total += self._sums(dyads, weights, linear, configuration)
                self._runner.advance(1)
        if not count:
            raise InputError("No dyad is free to change, so there is nothing to average over.")
        return Averages(sums[:, 0] / count, sums[:, 1:] / count, count, ties / count)

    def _sums(
        self, dyads: Dyads, weights: Floats, linear: Floats, setting: Configuration
    ) -> Floats:
        """The weighted sum over these rows, then its gradient."""
        columns, values = list(setting.values), np.array(list(setting.values.values()))
        log_odds, added = dyads.log_odds, np.zeros(len(linear))
        if columns:
            replaced = np.zeros(len(linear))
            replaced[columns], added[columns] = linear[columns], values
            log_odds = log_odds - dyads.x @ replaced
        if setting.raised is not None:
            added[setting.raised] += 1
        used = added != 0
        slopes = np.where(self._blocks[0].decays, 0.0, self._coef)  # an infinite one decides
        with np.errstate(invalid="ignore"):
            p = logistic(log_odds + added[used] @ slopes[used])
        spread = weights * p * (1 - p)
        if setting.slope is None:
            total, pull = weights @ p, spread
        else:
            total, pull = linear[setting.slope] * spread.sum(), spread * (1 - 2 * p)
            pull *= linear[setting.slope]
        gradient = pull @ dyads.x
        gradient[columns] = 0
        gradient += pull.sum() * added
        if setting.slope is not None:
            gradient[setting.slope] += spread.sum()
        return np.append(total, gradient)
