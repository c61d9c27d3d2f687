"""`tk.simulate_dynamic`: a network's future under a temporal model."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arrays import Floats, Pairs
from tiekit.data import Network, Panel
from tiekit.data.panel_imputation import imputed
from tiekit.data.panel_transitions import Past, Pool, Transition
from tiekit.errors import InputError, warn
from tiekit.formula.calls import Call
from tiekit.memory import require_memory
from tiekit.model.coefficients import Values, aligned
from tiekit.model.constraints import Constraints, as_constraints
from tiekit.model.model import Model
from tiekit.running import Runner, Seed, child_seed, root_seed
from tiekit.temporal.blocks import responses
from tiekit.temporal.forecast import Forecast, Spells
from tiekit.temporal.formula import TemporalFormula
from tiekit.temporal.plan import Rules, Stage, as_panel, as_rules
from tiekit.temporal.statistics import statistics_of
from tiekit.temporal.stepping import Stepper
from tiekit.terms import Formula
from tiekit.terms.kernels import Columns

_COUNTS = ["edges", "formed", "persisting", "dissolved", "mean_age"]


def simulate_dynamic(
    start: Network | Panel,
    formula: Formula | str,
    coef: Values,
    steps: int = 1,
    draws: int = 1,
    constraints: Constraints | str | None = None,
    *,
    monitor: Formula | str | None = None,
    keep_networks: bool = True,
    impute: Rules = None,
    proposals: int | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Forecast:
    """Run a temporal ERGM forward. Each step is drawn given the ones before it.

    Args:
        start: A network, or a panel whose last waves are the past. Its nodes, attributes and
            covariates stay as they are.
        coef: A value for each coefficient, offsets included, in order or by name.
        draws: How many independent histories to simulate.
        monitor: Further statistics to record at each step; they may be temporal.
        impute: The rules that fill in the start's unobserved dyads, as in `tk.tergm`.
        proposals: How long each step's chain runs. By default that follows the measured mixing.
            Dyad-independent formation or persistence is drawn exactly.
    """
    process = Process(start, TemporalFormula(formula), as_constraints(constraints), monitor, impute)
    values = aligned("coef", coef, process.model.names)
    with Runner(threads, progress) as runner:
        return process.run(values, steps, draws, keep_networks, proposals, root_seed(seed), runner)


class Process:
    """A temporal formula on fixed nodes, and the waves that it starts from."""

    def __init__(
        self,
        start: Network | Panel,
        formula: TemporalFormula,
        constraints: Constraints,
        monitor: Formula | str | None,
        impute: Rules,
        pool: Pool | None = None,
    ) -> None:
        self._formula = formula
        self._monitor = None if monitor is None else TemporalFormula(monitor)
        self._lags = sorted({*formula.all_lags, *(self._monitor or formula).all_lags})
        self._waves, clock = _starting_waves(start, self._lags[-1], as_rules("impute", impute))
        self._time, self._gap = clock[-1], np.median(np.diff(clock)) if len(clock) > 1 else 1.0
        net = self._waves[-1]
        self._pool = pool or Pool(net.ids, [net])
        self._kept: dict[Call, Columns] = {}
        step = self._step(self._waves, 1)
        self.first = Stage(step, formula.terms(step, self._kept), constraints.space(step))
        self.model = Model(step, [term.columns for term in self.first.terms])

    def _step(self, waves: list[Network], number: int) -> Transition:
        past, time = {lag: Past(waves[-lag]) for lag in self._lags}, self._time + number * self._gap
        return Transition.of(waves[-1], past, label=number, time=float(time), pool=self._pool)

    def _stage(self, step: Transition) -> Stage:
        """Diss is Persist with the other sign, and that needs no list of the ties' values."""
        terms = self._formula.terms(step, self._kept)
        upright = [replace(t, operator="Persist") if t.operator == "Diss" else t for t in terms]
        return Stage(step, upright, self.first.space)

    def run(
        self,
        coef: Floats,
        steps: int,
        draws: int,
        keep_networks: bool,
        proposals: int | None,
        seed: int,
        runner: Runner,
    ) -> Forecast:
        steps, draws = checks.whole("steps", steps, 1), checks.whole("draws", draws, 1)
        keep = checks.choice("keep_networks", keep_networks, (False, True))
        proposals = None if proposals is None else checks.whole("proposals", proposals, 1)
        start = self._waves[-1]
        needed = draws * (600 * steps + 24 * len(start.ties) * keep)
        require_memory(needed, f"{draws:,} draws of {steps:,} steps", "Ask for fewer.")
        opening = self._stage(self.first.step)
        flipped = responses(self.first.terms, 1) != responses(opening.terms, 1)
        stepper = Stepper(np.where(flipped & ~self.model.decays, -coef, coef), proposals)
        counts, monitored, histories = [], [], []
        runner.stage("Simulating", draws * steps, "step")
        for draw in range(draws):
            waves, spells = list(self._waves), Spells(start.ties, keep)
            for number in range(1, steps + 1):
                stage = opening if number == 1 else self._stage(self._step(waves, number))
                ties = stepper.draw(stage, child_seed(seed, draw, number))
                counts.append(spells.advance(ties))
                monitored += self._watch(stage.step, ties)
                waves = [*waves[1:], start._replace(ties=ties)]
                runner.advance(1)
            histories += [spells] * keep
        index = pd.MultiIndex.from_product([range(draws), range(1, steps + 1)], names=["draw", "step"])
        table = pd.DataFrame(counts, index, _COUNTS)
        if monitored:
            extra = pd.concat(monitored).fillna(0.0).set_axis(index)
            table = table.join(extra.drop(columns=_COUNTS, errors="ignore"))
        return Forecast(start, self._time + self._gap * np.arange(steps + 1), table, histories)

    def _watch(self, step: Transition, ties: Pairs) -> list[pd.DataFrame]:
        if self._monitor is None:
            return []
        return [statistics_of(step, self._monitor.terms(step, self._kept), [ties], Runner(1))]


def _starting_waves(
    start: Network | Panel, count: int, rules: tuple[str, ...]
) -> tuple[list[Network], Floats]:
    """The last waves, fully observed and on the same nodes; and the times of all."""
    panel = as_panel([start] if isinstance(start, Network) else start)
    if len(panel) < count:
        raise InputError(
            f"The formula looks {count:,} waves back, but the start has {len(panel):,}. Start from "
            "a Panel with that many."
        )
    panel, last = imputed(panel, rules), range(len(panel) - count, len(panel))
    if unseen := sum(len(panel[place].missing) for place in last):
        warn(
            f"The start has {unseen:,} unobserved dyads. Each begins in its last observed state, "
            "or untied if it has none. Choose another rule with impute=."
        )
        panel = imputed(panel, ("previous", "zero"))
    members = reduce(np.intersect1d, (panel.members[place] for place in last))
    if len(members) < panel[-1].n:
        warn(f"Only the {len(members):,} nodes present in all of the last {count} waves go on.")
    if len(members) < 2:
        raise InputError("The start has fewer than two nodes, so there is no dyad to simulate.")
    return [panel.among(place, members) for place in last], panel.clock
