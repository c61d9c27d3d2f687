"""The Monte Carlo maximum-likelihood estimate.

Steering gives a start. Then one sample at fixed coefficients is extended until reweighting it
gives the MLE to the precision asked for. The coefficients move only if it lies too far off.
"""

from dataclasses import replace
from itertools import count

import numpy as np

from tiekit.arrays import Flags, Floats
from tiekit.estimate.algebra import flat_columns, inverse, is_positive
from tiekit.estimate.decays import decay_range, held_at_least, unidentified
from tiekit.estimate.evidence import Evidence, trap
from tiekit.estimate.pool import Pool
from tiekit.estimate.problem import Problem
from tiekit.estimate.result import Estimate
from tiekit.estimate.reweighting import Reweighting, Tilt
from tiekit.estimate.stability import require_stable
from tiekit.estimate.start import start
from tiekit.running import Runner, child_seed
from tiekit.sample.chains import Outgrown

_MOST_MOVES = 50
# The work allowed at the default precision: proposals, and sweeps on top.
_BUDGET = (100_000_000, 50_000)
# The error is itself estimated, so aim a little under what was asked.
_MARGIN = 0.92
# The effective draws needed before saying that nothing lies beyond the data.
_THOROUGH = 400


class _Escaped(Exception):
    """A chain left the data far behind, in the way that the message says."""


class _Overshot(Exception):
    """A step led much further from the data than the sample before it was."""


class Search:
    """One estimation.

    Attributes:
        safe: Coefficients at which the model is known to behave, at first those without dependence.
        unit: The size of a usual change in each statistic.
        memory: The latest autocorrelation time, in sweeps.
        distance: How far the mean at `safe` lay from the data, in standard deviations.
        radius: The longest step to take, likewise.
        effort: The effective draws that the next sample starts with.
    """

    def __init__(
        self,
        problem: Problem,
        safe: Floats,
        unit: Floats,
        precision: float,
        seed: int,
        runner: Runner,
    ) -> None:
        self.problem, self.safe, self.unit, self.precision = problem, safe, unit, precision
        self.runner, self.evidence = runner, Evidence(unit[problem.free])
        self._seeds = (child_seed(seed, number) for number in count())
        self.memory, self.distance, self.radius, self.effort = 8.0, np.inf, 1.5, 0.0

    def run(self, expected_ties: float) -> Estimate:
        self.problem, anchor = start(
            self.problem, self.safe, self.unit, expected_ties, next(self._seeds), self.runner
        )
        chains = 2 if anchor.is_large else 4
        parts = anchor.branch(chains, next(self._seeds))
        self.radius = max(self.radius, 0.05 * np.sqrt(parts.sweep))
        scale = max(1.0, (0.05 / self.precision) ** 2)
        budget = self.runner.work + scale * (_BUDGET[0] + _BUDGET[1] * parts.sweep)
        self.runner.stage("Sampling", unit="proposal")
        for _ in range(_MOST_MOVES):
            pool = Pool(self.problem, parts, max(1.0, self.memory / 24))
            try:
                if tilt := self._sample(pool, budget):
                    return self._finish(pool, tilt)
                continue
            except Outgrown as limit:
                self._retreat(f"grow past {limit}")
            except _Overshot:
                self._retreat(None)
            except _Escaped as escape:
                self._retreat(str(escape))
            parts = anchor.branch(chains, next(self._seeds))
        raise self.evidence.failure(self.problem, f"after {_MOST_MOVES} moves of the coefficients")

    def _sample(self, pool: Pool, budget: float) -> Tilt | None:
        """Extend the pool until it gives the estimate, or shows where to sample instead."""
        parts, free = pool.parts, self.problem.free
        burn_in = (0.5 if parts.is_large else 1.5) * self.memory
        pool.warm_up(burn_in)
        wanted = max(self.effort, 8 if parts.is_large else 24)
        least = 12 if parts.is_large else max(32, 2 * free.sum())
        pool.grow(1, max(least, int(wanted * self.memory / pool.sweeps / parts.count)))
        while True:
            if how := trap(pool, self.unit[free]):
                self.evidence.note_trapped(pool)
                raise _Escaped(how)
            if self.runner.work > budget:
                self.evidence.note(pool)
                raise self.evidence.failure(self.problem, f"after {self.runner.work:,} proposals")
            slowest = pool.effective.min()
            if (factor := wanted / slowest) <= 1:
                self.memory = pool.memory
                if burn_in < 0.5 * pool.memory:
                    pool.drop_start(pool.memory - burn_in)
                    burn_in = np.inf
                if (tilt := self._solve(pool)) is None:
                    return None
                if (factor := self._shortfall(pool, tilt)) <= 1:
                    if (factor := self._shortfall_if_unobserved(pool, tilt)) <= 1:
                        return tilt
                # Start afresh at the estimate if uneven weights would waste more than that costs.
                elif factor * (1 - tilt.share**1.5) > 1.3 and not self._is_noise(pool, tilt):
                    self.evidence.note(pool)
                    self._move(tilt.problem.coef[free], 1.5 * slowest)
                    return None
            pool.grow(float(np.clip(1.05 * factor, 1.15, 2 if parts.is_large else 3.5)))

    def _retreat(self, escape: str | None) -> None:
        free = self.problem.free
        escapes = self.evidence.note_escape(self.problem, escape) if escape else 0
        # Until some sample has behaved, the safe coefficients are the far ones without dependence.
        share = 0.5 if np.isfinite(self.distance) else 0.015 * 2**escapes
        self._move((1 - share) * self.problem.coef[free] + share * self.safe[free], self.effort)
        self.radius /= 1.5

    def _shortfall(self, pool: Pool, tilt: Tilt) -> float:
        """How many times as long the pool must be: for the estimate, for trusting the measure of
        its error, and for inverting the information."""
        if not is_positive(tilt.information):
            return 3.0
        shares = tilt.errors(pool.parts.count) ** 2 / np.diag(tilt.covariance)
        return max(
            shares.max() / (_MARGIN * self.precision) ** 2,
            np.clip(0.15 / self.precision**2, 12, 200) / pool.effective.min(),
            (4 if pool.parts.is_large else 12) * len(shares) / np.median(pool.effective),
        )

    def _shortfall_if_unobserved(self, pool: Pool, tilt: Tilt) -> float:
        """The same for the standard errors, where the information is a small difference between
        variances that are `larger` times its size."""
        covariance = tilt.covariance
        larger = (((covariance @ tilt.variance) * covariance).sum(1) / np.diag(covariance)).max()
        return float(larger * (larger - 1) / (2 * self.precision**2 * np.median(pool.effective)))

    @staticmethod
    def _is_noise(pool: Pool, tilt: Tilt) -> bool:
        """Whether Monte Carlo error alone could put the estimate this far from the pool."""
        return bool(-np.log(tilt.share) < 1.5 * len(tilt.score) / np.median(pool.effective))

    def _solve(self, pool: Pool) -> Tilt | None:
        """The MLE if the pool is near enough to it; otherwise the coefficients move."""
        problem, unit = self.problem, self.unit[self.problem.free]
        reweighting = Reweighting(problem, pool.parts, pool.tallies)
        values = problem.coef[problem.free]
        here = reweighting.at(values)
        if (flat := flat_columns(here.variance)).any():
            self._loosen(pool, flat)
            return None
        # Decays are left out, since their scores mean nothing until the other terms fit.
        linear = ~problem.decays[problem.free]
        score = here.score[linear]
        distance = float(np.sqrt(score @ inverse(here.variance[np.ix_(linear, linear)]) @ score))
        if distance > max(2 * self.distance, 4):
            raise _Overshot
        self.safe, self.distance = problem.coef, distance
        tilt, ending, step = reweighting.maximise(self.unit)
        self.evidence.note_drift(problem, step * unit * (ending == "receding"))
        if ending == "inside":
            return tilt
        self.evidence.note(pool)
        if ending == "receding":
            lengths = np.abs(step * unit)
            self._check_face(lengths > 0.02 * lengths.max())
            self._move(values + 0.5 * step / lengths.max(), _THOROUGH)
        elif distance > 2:
            step = here.step(*reweighting.bounds)
            self._move(
                values + step * min(1, self.radius / distance, 1.5 / np.abs(step * unit).max()), 0
            )
            self.radius *= 1.3
        else:
            self._move(tilt.problem.coef[problem.free], 1.3 * pool.effective.min())
        return None

    def _move(self, values: Floats, effort: float) -> None:
        """Sample next at these values, and first for this many effective draws."""
        self.problem = self.problem.at(values)
        self.effort = min(effort, max(0.3 / self.precision**2, _THOROUGH * (effort >= _THOROUGH)))

    def _loosen(self, pool: Pool, flat: Flags) -> None:
        """Some statistics froze: at the data on a face of what is possible, or somewhere else."""
        self.evidence.note(pool)
        free, unit = self.problem.free, self.unit[self.problem.free]
        values, safe = self.problem.coef[free], self.safe[free]
        deviations = pool.deviations.reshape(-1, len(unit)) / unit
        # The data lie in the sample's plane if it stays flat when measured from them.
        if (flat_columns(deviations.T @ deviations) >= flat).all():
            self._check_face(flat)
            share = 0.25 * (self.effort >= _THOROUGH)
            self._move((1 - share) * values + share * safe, _THOROUGH)
        elif (values != safe).any() and (np.isfinite(self.distance) or flat.all()):
            self._move((values + safe) / 2, self.effort)
        else:
            self._move(values - 0.5 * flat * np.sign(deviations.mean(axis=0)) / unit, 100)

    def _check_face(self, involved: Flags) -> None:
        if self.effort < _THOROUGH:
            return
        if (involved & self.problem.decays[self.problem.free]).any():
            raise unidentified(self.problem, "the likelihood is flat or keeps rising as it changes")
        self.evidence.note_face(self.problem)

    def _finish(self, pool: Pool, tilt: Tilt) -> Estimate:
        problem, notes = tilt.problem, list[str]()
        if (problem.free & (problem.coef >= decay_range(problem)[1])).any():
            raise unidentified(problem, "the likelihood keeps rising as it grows")
        held = held_at_least(problem, problem.decays, notes)
        kept = held.free[problem.free]
        tilt = replace(
            tilt,
            information=tilt.information[np.ix_(kept, kept)],
            influence=tilt.influence[:, kept],
        )
        require_stable(problem, pool, next(self._seeds))
        mcse = np.zeros(len(problem.coef))
        mcse[held.free] = tilt.errors(pool.parts.count)
        covariance = held.spread(tilt.covariance)
        return Estimate(
            problem.blocks, "mcmle", problem.coef, covariance, mcse, pool.trace(), notes
        )
