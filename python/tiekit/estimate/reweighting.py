"""The likelihood near the coefficients at which a sample was drawn, by importance sampling."""

from dataclasses import dataclass

import numpy as np

from tiekit.arrays import Flags, Floats
from tiekit.estimate.algebra import inverse, is_positive
from tiekit.estimate.decays import decay_range
from tiekit.estimate.parts import Parts
from tiekit.estimate.problem import Problem
from tiekit.model.tally import Tally
from tiekit.sample.autocorrelation import autocorrelation_time

# Reweighting is trusted while the weights leave this share of the sample effective.
_LEAST_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Tilt:
    """The sample reweighted to `problem.coef`; arrays are over the free coefficients."""

    problem: Problem
    gain: float  # in log-likelihood
    score: Floats
    information: Floats
    variance: Floats  # of the scores, which exceeds the information if dyads are unobserved
    share: float
    influence: Floats  # each draw's part in the score

    @property
    def covariance(self) -> Floats:
        return inverse(self.information)

    def step(self) -> Floats:
        """Fisher scoring. Noise can make a difference of variances indefinite, hence the blend."""
        step = np.zeros(len(self.score))
        low, high = (bound[self.problem.free] for bound in decay_range(self.problem))
        values = self.problem.coef[self.problem.free]
        moving: Flags = ~((values <= low) & (self.score < 0) | (values >= high) & (self.score > 0))
        metric = self.information + 0.03 * (self.variance - self.information)
        metric = metric if is_positive(metric) else self.variance
        step[moving] = inverse(metric[np.ix_(moving, moving)]) @ self.score[moving]
        return step

    def errors(self, chains: int) -> Floats:
        """The Monte Carlo error of each coefficient."""
        shifts = self.influence @ self.covariance
        times = autocorrelation_time(shifts.reshape(chains, -1, shifts.shape[1]))
        return np.sqrt(shifts.var(axis=0) * times / len(shifts))


class Reweighting:
    def __init__(self, problem: Problem, parts: Parts, tallies: list[Tally]) -> None:
        self._problem, self._parts, self._tallies = problem, parts, tallies
        self._scores = parts.scores(tallies, problem.coef)
        self._known = parts.known(problem.coef)
        self._linear = self._linear_part(problem)

    @staticmethod
    def _linear_part(problem: Problem) -> Floats:
        return np.where(problem.decays, 0.0, problem.model.linear(problem.coef))

    def at(self, values: Floats) -> Tilt:
        free, parts = self._problem.free, self._parts
        low, high = decay_range(self._problem)
        problem = self._problem.at(np.clip(values, low[free], high[free]))
        linear, all_scores, known = self._linear_part(problem), self._scores, self._known
        if problem.decays.any():
            all_scores, known = parts.scores(self._tallies, problem.coef), parts.known(problem.coef)
        gain, score, share = known @ linear - self._known @ self._linear, known[free], 1.0
        information, variance = np.zeros((2, len(values), len(values)))
        influence = np.zeros((len(all_scores[0]), len(values)))
        for sign, scores, original in zip(parts.signs, all_scores, self._scores, strict=True):
            log_ratios = scores @ linear - original @ self._linear
            weights = np.exp(log_ratios - log_ratios.max())
            gain -= sign * (log_ratios.max() + np.log(weights.mean()))
            weights /= weights.mean()
            share = min(share, 1 / np.mean(weights**2))
            # Measuring from one draw keeps a statistic that never moves exactly constant.
            moved = scores[:, free] - scores[0, free]
            mean = weights @ moved / len(weights)
            weighted = (moved - mean) * weights[:, None]
            spread = weighted.T @ (moved - mean) / len(weights)
            score = score - sign * (scores[0, free] + mean)
            information += sign * spread
            variance += spread * (sign > 0)
            influence += sign * weighted
        return Tilt(problem, float(gain), score, information, variance, share, influence)

    def maximise(self, unit: Floats) -> tuple[Tilt, str, Floats]:
        """The best point found, how the search ended, and the last step proposed.

        It ends "inside" the trusted region, at its "edge", or "receding": with no gain left but
        long steps, as when no draw lies beyond the data in some direction.
        """
        free = self._problem.free
        tilt = self.at(self._problem.coef[free])
        for _ in range(60):
            step = tilt.step()
            gain, longest = step @ tilt.score, np.abs(step * unit[free]).max()
            if gain < 1e-7:
                return tilt, "receding" if longest > 0.05 else "inside", step
            values, size, blocked = tilt.problem.coef[free], min(1.0, 2 / longest), False
            for _ in range(12):
                trial = self.at(values + size * step)
                if trial.share >= _LEAST_SHARE and trial.gain >= tilt.gain + 0.1 * size * gain * (
                    not trial.problem.decays.any()
                ):
                    break
                size, blocked = size / 2, blocked or trial.share < _LEAST_SHARE
            else:
                return tilt, "edge" if blocked or gain > 1e-4 else "inside", step
            tilt = trial
            if blocked and tilt.share < 1.3 * _LEAST_SHARE:
                break
        return tilt, "edge" if gain > 1e-4 else "inside", step
