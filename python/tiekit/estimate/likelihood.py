"""The log-likelihood: exact for independent dyads, else by integrating along a path of models.

The path runs from coefficients whose likelihood is known to the estimate. The likelihood's slope
along it is the data's score minus the model's mean score, and its curvature is their variance.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tiekit.arrays import Floats
from tiekit.errors import EstimationError
from tiekit.estimate.logistic import evaluate, survey
from tiekit.estimate.parts import Parts
from tiekit.estimate.problem import Problem
from tiekit.estimate.pseudo import independence_fit
from tiekit.estimate.result import Estimate
from tiekit.estimate.stability import outweighing_clique
from tiekit.estimate.support import observed_rows
from tiekit.model.bounds import degree_bounds, has_even_bounds, with_bounds_as_statistic
from tiekit.model.limits import limited
from tiekit.model.model import Model
from tiekit.running import Runner, child_seed
from tiekit.sample.autocorrelation import autocorrelation_time
from tiekit.sample.chains import Outgrown
from tiekit.terms.kernels import Columns, Constant

_TINY = 150  # ties
_ERROR_IF_TINY, _ERROR = 0.05, 0.2
_MOST_PROPOSALS = 600_000_000
# In log-odds for a usual tie, this is as good as infinite.
_STEEP = 30.0


@dataclass(frozen=True)
class Likelihood:
    """`is_relative`: the constraints leave a number of networks that nobody can count, so the
    value is measured from that of the model in which all of them are equally likely."""

    value: float
    error: float
    is_relative: bool = False


def log_likelihood(estimate: Estimate, seed: int, runner: Runner) -> Likelihood:
    problem = Problem.of(estimate)
    runner.stage("Log-likelihood", unit="proposal")
    sources = observed_rows(problem, runner)
    if all(block.is_independent(estimate.coef) for block in problem.blocks):
        linear = np.where(problem.dependent, 0.0, problem.model.linear(estimate.coef))
        return Likelihood(evaluate(sources, linear, problem.free).loglik, 0.0)
    if estimate.method != "mcmle":  # which has been checked
        _require_no_hidden_clique(estimate, runner)
    columns = survey(sources, len(estimate.coef))
    relative = any(block.space.conserved or not has_even_bounds(block) for block in problem.blocks)
    # The path must start outside the walls, and a relative one outside every infinite coefficient.
    steep, end = np.isinf(estimate.coef) & (problem.dependent | relative), estimate.coef
    if steep.any():
        least = _least_changes(replace(problem, blocks=estimate.posed), runner)
        unit = np.where(problem.dependent, columns.unit, least)
        end = np.where(steep, np.copysign(_STEEP, end) / unit, end)
        problem = replace(problem, blocks=[limited(block, end) for block in estimate.posed])
    if relative:
        start, known = np.zeros(len(end)), 0.0
    else:
        point = independence_fit(problem, sources, columns)
        start, known = point.coef, point.loglik
    start = np.where(problem.decays | np.isinf(end), end, start)
    if not relative and any(map(degree_bounds, problem.blocks)):
        # Degree bounds too are walls that rise along the way.
        blocks = list(map(with_bounds_as_statistic, problem.blocks))
        start, end = np.append(start, 0), np.append(end, -_STEEP)
        problem = Problem(blocks, end, np.append(problem.free, False))
    problem = replace(problem, coef=end)
    if relative and any(block.tie_weight for block in problem.blocks):
        problem, start = _with_reference_as_term(problem), np.append(start, 0.0)
    try:
        path = _Path(problem, start, seed, runner, unlimited=relative)
        value, error = path.integrate(_ERROR_IF_TINY if columns.ties <= _TINY else _ERROR)
    except Outgrown:
        raise _incomputable("networks simulated on the way to it run away") from None
    return Likelihood(known + value, error, relative)


def _least_changes(problem: Problem, runner: Runner) -> Floats:
    """The smallest non-zero change that a tie makes in each statistic, or 1 if there is none."""
    least = np.full(len(problem.coef), np.inf)
    for source in observed_rows(problem, runner):
        for rows in source.batches:
            sizes = np.abs(rows.x.data)
            np.minimum.at(least, rows.x.indices, np.where(sizes > 0, sizes, np.inf))
    return np.where(np.isfinite(least), least, 1.0)


def _require_no_hidden_clique(estimate: Estimate, runner: Runner) -> None:
    """Chains could stay near the data all along the path, and so miss most of the weight."""
    for block in estimate.blocks:
        ties = len(block.net.ties) + len(block.net.missing)
        if size := outweighing_clique(block, estimate.coef, block.observed, ties, runner):
            raise _incomputable(
                f"one clique of {size:,} nodes outweighs all networks like the data"
            )


def _incomputable(evidence: str) -> EstimationError:
    return EstimationError(
        "The log-likelihood cannot be computed: the model is at or near degeneracy, and "
        f"{evidence}. Fit by method='mle', or use gwesp and gwdegree for triangles and stars."
    )


def _with_reference_as_term(problem: Problem) -> Problem:
    """The same model with one more coefficient, 1, so that a path can switch the reference off."""
    blocks = [
        Model(b.net, [*b.terms, Columns(["reference"], [Constant(b.tie_weight)])], b.space)
        for b in problem.blocks
    ]
    return Problem(blocks, np.append(problem.coef, 1.0), np.append(problem.free, False))


@dataclass(eq=False)
class _Station:
    """Runs at one place on the path. Each holds the slope, then each part's signed share of it."""

    place: float
    memory: float = 4.0  # in sweeps
    sweeps: float = 0.0
    runs: list[tuple[Floats, Floats, float]] = field(default_factory=list)

    def mean(self, series: int) -> float:
        lengths = [run[2] for run in self.runs]
        return float(np.average([np.mean(run[series]) for run in self.runs], weights=lengths))

    def variance(self, slope_weight: float, curvature_weight: float) -> float:
        """Of this station's contribution to the integral, times the sweeps spent on it."""
        total = 0.0
        for slopes, curvatures, sweeps in self.runs:
            parts = (slope_weight * slopes + curvature_weight * curvatures)[:, :, None]
            total += parts.var() * autocorrelation_time(parts)[0] * sweeps**2 / parts.size
        return float(total / self.sweeps)


class _Path:
    def __init__(
        self, problem: Problem, start: Floats, seed: int, runner: Runner, unlimited: bool
    ) -> None:
        self.start, self.end = start, problem.coef
        moving = np.isfinite(start) & ~problem.decays
        self.direction = np.where(moving, self.end, 0.0) - np.where(moving, start, 0.0)
        parts = Parts.start(problem, child_seed(seed, 0), runner)
        for part in parts.parts if unlimited else ():
            part.chains.most_ties = None
        self.parts = parts.branch(2, child_seed(seed, 1))
        self.lagging = self.direction * ~problem.dependent
        self.bend = 0.0 if unlimited else self._best_bend()

    def _best_bend(self) -> float:
        """Dependence mostly takes effect near the end, and the slope varies least if the other
        coefficients make up for it only then. They follow exp(bend * place)."""
        for _ in range(2):
            self.parts.run(self.end, 1, 4, tune=True)
        tallies = self.parts.run(self.end, 16 if self.parts.is_large else 64, 2)
        deviations = self.parts.deviations(tallies, self.end)
        spread = np.cov(deviations @ self.lagging, deviations @ (self.direction - self.lagging))
        pace = -spread[0, 1] / spread[0, 0] if spread[0, 0] > 0 else 0.0
        return float(min(pace - np.exp(1 - pace), 8)) if pace > 1.2 else 0.0

    def _along(self, place: float) -> tuple[Floats, Floats, Floats]:
        """The coefficients at a place, and their first two derivatives."""
        lag, pace = place, 1.0
        if self.bend:
            lag = np.expm1(self.bend * place) / np.expm1(self.bend)
            pace = self.bend * np.exp(self.bend * place) / np.expm1(self.bend)
        leading = self.direction - self.lagging
        coef = self.start + place * leading + lag * self.lagging
        return coef, leading + pace * self.lagging, self.bend * pace * self.lagging

    def visit(self, station: _Station, sweeps: float) -> None:
        """Run each chain for this many sweeps, after moving it to the station."""
        parts, (coef, velocity, acceleration) = self.parts, self._along(station.place)
        for _ in range(2):
            parts.run(coef, 1, station.memory, tune=True)
        draws = int(np.clip(4 * sweeps / station.memory, 16, 2048))
        tallies = parts.run(coef, draws, sweeps / draws)
        shortfalls = -parts.deviations(tallies, coef)
        slopes, curvatures = shortfalls @ velocity, shortfalls @ acceleration
        for sign, scores in zip(parts.signs, parts.scores(tallies, coef), strict=True):
            along = scores @ velocity
            curvatures -= sign * (along - along.mean()) ** 2
        shape = (parts.count, draws)
        station.runs.append(
            (slopes.reshape(shape), curvatures.reshape(shape), sweeps * parts.count)
        )
        station.sweeps += sweeps * parts.count
        time = autocorrelation_time(slopes.reshape(*shape, 1))[0]
        station.memory = max(time * sweeps / draws, 2.0)

    def _scout(self, place: float, memory: float) -> _Station:
        station, times = _Station(place, memory), 4 if self.parts.is_large else 12
        for _ in range(5):
            sweeps = times * station.memory * 1.5
            station.runs, station.sweeps = [], 0.0
            self.visit(station, max(sweeps, 2000 / self.parts.sweep))
            if sweeps >= times * station.memory or self.parts.is_large:
                break
        return station

    def _stations(self, error: float) -> list[_Station]:
        """Evenly at first, then more where the slope bends too sharply for the rule."""
        stations: list[_Station] = []
        for place in np.linspace(1, 0, 7):
            stations.insert(0, self._scout(place, stations[0].memory if stations else 8.0))
        while len(stations) < (13 if self.parts.is_large else 60):
            gaps = [pair for pair in pairwise(stations) if _rule_error(*pair) > error / 8]
            if not gaps:
                break
            for low, high in gaps:
                stations.append(
                    self._scout((low.place + high.place) / 2, max(low.memory, high.memory))
                )
            stations.sort(key=lambda station: station.place)
        return stations

    def integrate(self, error: float) -> tuple[float, float]:
        """The trapezoid rule with end corrections, sampling most where that helps most."""
        stations = self._stations(error)
        widths = np.diff([station.place for station in stations], prepend=0, append=1)
        weights = list(zip((widths[1:] + widths[:-1]) / 2, np.diff(widths**2) / 12, strict=True))
        bias = sum(_rule_error(*pair) ** 2 for pair in pairwise(stations))
        for turn in range(8):
            variances = np.array([s.variance(*w) for s, w in zip(stations, weights, strict=True)])
            spent = np.array([station.sweeps for station in stations])
            variance = (variances / spent).sum() + bias
            budget = _MOST_PROPOSALS / self.parts.sweep - spent.sum()
            if (variance <= error**2 and turn) or budget <= 0.05 * spent.sum() or turn == 7:
                break
            spreads = np.sqrt(variances)
            wanted = spreads * spreads.sum() / max(0.9 * error**2 - bias, 0.3 * error**2)
            # The first turn stops half way, since the scouts' variances are rough.
            extra = np.maximum(wanted * (1 if turn else 0.5) - spent, 0)
            extra *= min(1, budget / max(extra.sum(), 1))
            for station, sweeps in list(zip(stations, extra, strict=True))[
                :: 1 if turn % 2 else -1
            ]:
                if sweeps > 0:
                    self.visit(station, max(sweeps / self.parts.count, 6 * station.memory))
        value = sum(
            s.mean(0) * w[0] + s.mean(1) * w[1] for s, w in zip(stations, weights, strict=True)
        )
        return float(value), float(np.sqrt(variance))


def _rule_error(low: _Station, high: _Station) -> float:
    """About how far the rule is off between two stations, from how ill their slopes and
    curvatures agree."""
    width, ends = high.place - low.place, (low.mean(1), high.mean(1))
    mismatch = high.mean(0) - low.mean(0) - width * sum(ends) / 2
    bend = abs(np.log((abs(ends[0]) + 1e-3) / (abs(ends[1]) + 1e-3)))
    return float(width * abs(mismatch) * np.clip(bend, 0.5, 8) / 60)
