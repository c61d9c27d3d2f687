"""The Monte Carlo maximum-likelihood estimate.

Steering gives a start. Then one sample at fixed coefficients is extended until reweighting it
gives the MLE to the precision asked for. The coefficients move only if it lies too far off.
"""

from dataclasses import replace

import numpy as np

from tiekit.arrays import Floats
from tiekit.errors import EstimationError, FitError, listing
from tiekit.estimate.algebra import flat_columns, inverse, is_positive
from tiekit.estimate.decays import decay_range, held_at_least, unidentified
from tiekit.estimate.parts import Parts
from tiekit.estimate.pool import Pool
from tiekit.estimate.problem import Problem
from tiekit.estimate.result import Estimate
from tiekit.estimate.reweighting import Reweighting, Tilt
from tiekit.estimate.stability import degenerate, require_stable
from tiekit.estimate.steering import steer
from tiekit.estimate.support import collinear, unbounded
from tiekit.running import Runner, child_seed
from tiekit.sample.chains import Outgrown

_MOST_MOVES = 40
_MOST_ESCAPES = 5
# The work allowed at the default precision: proposals, and sweeps on top.
_BUDGET = (150_000_000, 30_000)
# The error is itself estimated, so aim a little under what was asked.
_MARGIN = 0.92
# The effective draws needed before saying that nothing lies beyond the data.
_THOROUGH = 400
_DECAY_STEP = 0.5


class Search:
    """One estimation. `safe` holds coefficients at which the model is known not to run away."""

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
        self.runner, self._seed, self._seeds = runner, seed, 0
        self.spent = self.escapes = self.recessions = 0
        self.memory, self.radius, self.distance = 8.0, 1.5, np.inf
        self.effort = 0.0  # the effective draws that the next sample starts with
        self.last: Pool | None = None

    def seed(self) -> int:
        self._seeds += 1
        return child_seed(self._seed, self._seeds)

    def run(self, expected_ties: float) -> Estimate:
        anchor = self._steered(expected_ties)
        count = 2 if anchor.is_large else 4
        parts = anchor.branch(count, self.seed())
        self.radius = max(self.radius, 0.05 * np.sqrt(parts.sweep))
        for _ in range(_MOST_MOVES):
            self.runner.stage("Sampling", unit="proposal")
            pool = Pool(self.problem, parts, max(1.0, self.memory / 24))
            try:
                estimate = self._sample(pool)
            except Outgrown as limit:
                self._retreat(f"grow past {limit.args[0]:,} ties")
                estimate, pool.length = None, 0
            if estimate:
                return estimate
            self.spent += pool.proposals
            if not pool.length:
                parts = anchor.branch(count, self.seed())
        raise self._failure(f"after {_MOST_MOVES} changes of the coefficients")

    def _steered(self, expected_ties: float) -> Parts:
        """Chains at the data's statistics, to which a runaway can return."""
        self.runner.stage("Finding a start", unit="proposal")
        for start in (self.problem, replace(self.problem, coef=self.safe)):
            parts = Parts.start(start, self.seed(), self.runner, expected_ties)
            try:
                self.problem, motion = steer(start, parts, self.unit)
            except Outgrown:
                continue
            motion[np.diag(motion) < 1e-20 * self.unit[start.free] ** 2] = 0
            flat = flat_columns(motion * (np.diag(motion) > 0))
            if not flat.any():
                return parts
            if start.coef is self.safe:
                if (flat & start.decays[start.free]).any():
                    raise unidentified(start, "it makes no difference to these networks")
                raise collinear(start.names(flat), each=not np.diag(motion)[flat].any())
        raise degenerate(self.problem, "no coefficients hold a chain near the data's statistics.")

    def _sample(self, pool: Pool) -> Estimate | None:
        """Extend the pool until it gives the estimate, or shows where to sample instead."""
        parts, size = pool.parts, self.problem.free.sum()
        burn_in = (0.5 if parts.is_large else 1.5) * self.memory
        pool.warm_up(burn_in)
        wanted = max(self.effort, 8 if parts.is_large else 24)
        least = 12 if parts.is_large else max(32, 2 * size)
        pool.grow(1, max(least, int(wanted * self.memory / pool.sweeps / parts.count)))
        while True:
            self.last, slowest = pool, pool.effective.min()
            if self._is_trapped(pool):
                pool.length = 0
                return None
            factor = wanted / slowest
            if factor <= 1:
                self.memory = pool.memory
                if burn_in < 0.5 * pool.memory:
                    pool.drop_start(pool.memory - burn_in)
                    burn_in = np.inf
                tilt = self._solve(pool)
                if tilt is None:
                    return None
                factor = self._shortfall(pool, tilt)
                if factor <= 1:
                    return self._finish(pool, tilt)
                # Start afresh at the estimate if uneven weights would waste more than that costs.
                if factor * (1 - tilt.share**1.5) > 1.3 and not self._is_noise(pool, tilt):
                    self._move(tilt.problem.coef[self.problem.free], 1.5 * slowest)
                    return None
            scale = max(1.0, (0.05 / self.precision) ** 2)
            if self.spent + pool.proposals > scale * (_BUDGET[0] + _BUDGET[1] * parts.sweep):
                raise self._failure(f"after {self.spent + pool.proposals:,} proposals")
            pool.grow(float(np.clip(1.05 * factor, 1.15, 2 if parts.is_large else 3.5)))

    def _is_trapped(self, pool: Pool) -> bool:
        """Whether a chain has fallen into a state far from the data, such as the complete graph."""
        late = pool.deviations[:, pool.length // 2 :]
        spread = np.maximum(late.std(axis=1), self.unit[self.problem.free])
        targets = np.abs(pool.trace().targets)
        gaps = np.abs(late.mean(axis=1))
        is_far = (gaps > 12 * spread) & (late.mean(axis=1) > 1.5 * targets + 10 * spread)
        if is_far.any():
            chain, index = np.unravel_index(np.argmax(is_far * gaps / spread), gaps.shape)
            name, target = self.problem.names()[index], pool.trace().targets[index]
            value = target + late[chain, :, index].mean()
            self._retreat(f"jump to {name} = {value:,.5g}, against {target:,.5g} in the data")
        return bool(is_far.any())

    def _retreat(self, evidence: str) -> None:
        self.escapes += 1
        if self.escapes > _MOST_ESCAPES:
            raise degenerate(
                self.problem,
                f"{self.escapes} times, as the coefficients came near to reproducing the data, the "
                f"simulated networks went on to {evidence}.",
                self.last.trace() if self.last and self.last.length else None,
            )
        free = self.problem.free
        share = 0.5 if np.isfinite(self.distance) else 0.03 * 2**self.escapes / 2
        self.problem = self.problem.at(
            (1 - share) * self.problem.coef[free] + share * self.safe[free]
        )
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
        self.safe, before = problem.coef, self.distance
        self.distance = float(np.sqrt(here.score @ inverse(here.variance) @ here.score))
        tilt, ending, step = reweighting.maximise(self.unit)
        if ending == "inside":
            self.recessions = 0
            return tilt
        if ending == "receding":
            self.recessions += 1
            lengths = np.abs(step * unit)
            if self.recessions > 2:
                raise self._receding(np.sign(step) * (lengths > 0.02 * lengths.max()))
            self._move(values + step / lengths.max(), _THOROUGH)
        elif self.distance > 2:
            self.radius *= 1.5 if self.distance < before else 0.4
            step = here.step()
            size = min(1, self.radius / self.distance, 1.5 / np.abs(step * unit).max())
            self._move(values + size * step, 0)
        else:
            self._move(tilt.problem.coef[problem.free], 1.3 * pool.effective.min())
        return None

    def _move(self, values: Floats, effort: float) -> None:
        """Sample next at these values, and first for this many effective draws."""
        problem, free = self.problem, self.problem.free
        reach, present = np.where(problem.decays[free], _DECAY_STEP, np.inf), problem.coef[free]
        low, high = (bound[free] for bound in decay_range(problem))
        self.problem = problem.at(values.clip(present - reach, present + reach).clip(low, high))
        self.effort = min(effort, max(0.3 / self.precision**2, _THOROUGH * (effort >= _THOROUGH)))

    def _loosen(self, pool: Pool, flat: np.ndarray) -> None:
        """Some statistics froze: on a face of what is possible, or for want of a longer run."""
        problem, free = self.problem, self.problem.free
        mean = pool.deviations.mean(axis=(0, 1))
        self.recessions += 1
        if self.recessions > 4:
            raise self._receding(
                np.sign(problem.coef[free] - self.safe[free] - mean / self.unit[free] ** 2) * flat
            )
        pushes = (
            -np.sign(mean)
            * flat
            * (np.abs(mean) > 1e-9 * self.unit[free])
            * (np.ptp(pool.deviations, axis=(0, 1)) == 0)
        )
        if pushes.any():
            self.problem = problem.at(problem.coef[free] + pushes / self.unit[free])
        elif self.effort >= _THOROUGH:
            self.problem = problem.at((problem.coef[free] + self.safe[free]) / 2)
        self.effort = _THOROUGH

    def _receding(self, direction: Floats) -> FitError:
        problem = self.problem
        if (direction != 0)[problem.decays[problem.free]].any():
            return unidentified(problem, "the likelihood keeps rising or is flat as it changes")
        return unbounded(problem, direction)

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
        require_stable(problem, pool, self.seed())
        mcse = np.zeros(len(problem.coef))
        mcse[held.free] = tilt.errors(pool.parts.count)
        covariance = held.spread(tilt.covariance)
        return Estimate(
            problem.blocks, "mcmle", problem.coef, covariance, mcse, pool.trace(), notes
        )

    def _failure(self, when: str) -> FitError:
        problem, pool = self.problem, self.last
        trace = pool.trace() if pool and pool.length else None
        if self.escapes:
            evidence = "near the coefficients that reproduce the data, simulated networks run away."
            return degenerate(problem, evidence, trace)
        if pool is None or trace is None:
            return EstimationError(f"Estimation had not converged {when}.")
        if (problem.free & problem.decays).any() and pool.effective.min() > 20:
            return unidentified(problem, f"its estimate was still wandering {when}")
        slowest = trace.names[pool.times.argmax()]
        gaps = np.abs(trace.deviations.mean(axis=(0, 1))) / np.maximum(
            trace.deviations.std(axis=(0, 1)), 1e-300
        )
        return EstimationError(
            f"Estimation had not converged {when}. The last sample had "
            f"{pool.effective.min():,.0f} effective draws of {slowest}, and its mean "
            f"{trace.names[gaps.argmax()]} lay {min(gaps.max(), 1e6):,.1f} standard deviations from "
            "the data's. A model that mixes this slowly is usually close to degenerate or to having "
            f"no MLE. Simplify the terms for {listing([slowest])}, or ask for a looser precision.",
            [slowest],
            trace,
        )
