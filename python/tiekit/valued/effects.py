"""Coefficients as changes in a dyad's expected count and in its chance of any tie."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arrays import Floats, Pairs
from tiekit.assess.conditionals import contexts
from tiekit.assess.effects import (
    Effects,
    category_words,
    configuration,
    contrast_words,
    reported_columns,
)
from tiekit.assess.intervals import critical_value, standard_errors
from tiekit.assess.predict import chosen_pairs
from tiekit.data.pairs import NO_PAIRS, among, keys_of
from tiekit.errors import InputError
from tiekit.estimate.problem import observed_part
from tiekit.model.limits import free_dyads
from tiekit.model.valued import ValuedModel
from tiekit.running import Runner, child_seed
from tiekit.valued.predict import covariates

_MOST_DYADS = 50_000
_FILLINGS = 16
_TIE = ["any_tie", "any_tie_se", "any_tie_lower", "any_tie_upper"]


class CountEffects(Effects):
    """A row for each term: its effect on the expected count with se, lower and upper, and the same
    for the probability of any tie in the columns that begin with any_tie."""

    def estimates(self) -> pd.DataFrame:
        return pd.DataFrame(self)[[self.columns[0], "se", "lower", "upper"]]

    @property
    def scale(self) -> str:
        return "Expected count" if "expected" in self else "Change in the expected count"

    def shown(self) -> pd.DataFrame:
        points = (100 * self[_TIE[:2]]).set_axis(["any tie (points)", "its se"], axis=1)
        return self.estimates().join(points).assign(estimand=self["estimand"])


@dataclass(frozen=True)
class _Setting:
    """Every dyad with the `dropped` statistics left out, and then these amounts added."""

    dropped: tuple[int, ...] = ()
    added: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True, eq=False)
class _Dyads:
    """Rows of covariates, the dyads that each stands for, and for couplings a graph and pairs."""

    x: Any
    sizes: Floats
    context: tuple[Pairs, Pairs] | None = None


@dataclass(eq=False)
class _Population:
    """The observed free dyads. Where they are dependent and many, the zeros are sampled."""

    block: ValuedModel
    weights: Floats
    parts: list[_Dyads]
    runner: Runner
    known: dict[_Setting, Floats] = field(default_factory=dict)

    def average(self, setting: _Setting) -> Floats:
        """A row for the count and one for any tie: the mean, then its slope in each coefficient."""
        if setting not in self.known:
            total = np.sum([self._total(part, setting) for part in self.parts], axis=0)
            self.known[setting] = total / sum(part.sizes.sum() for part in self.parts)
        return self.known[setting]

    def _total(self, part: _Dyads, setting: _Setting) -> Floats:
        block, kept, added = self.block, np.ones(self.block.size), np.zeros(self.block.size)
        kept[list(setting.dropped)] = 0
        for column, amount in setting.added:
            added[column] = amount
        weights = self.weights * np.append(kept, 1)
        slopes = part.x @ block.by_form(weights) + added @ block.by_form(self.weights)
        law = block.moments(slopes, self.runner, context=part.context and (*part.context, weights))
        # A setting can leave a dyad's counts without a finite total.
        sizes = np.where((law.near_end > 1e-9) & (block.counts.most is None), np.nan, part.sizes)
        rows, columns = [], np.arange(block.size)
        for outcome in (0, 1):
            moves = sizes[:, None] * law.covariance[:, outcome]
            slope = (part.x.T @ moves)[columns, block.features] * kept
            slope += moves.sum(axis=0)[block.features] * (added + block.dependent * kept)
            rows.append([sizes @ law.mean[:, outcome], *slope])
        return np.array(rows)


def _some_dyads(block: ValuedModel, seed: int) -> tuple[Pairs, Floats]:
    net, rng = block.net, np.random.default_rng(seed)
    if net.dyad_count <= _MOST_DYADS:
        pairs = chosen_pairs(net, "all", None)[0]
        pairs = pairs[~block.space.frozen(pairs)]
        return pairs, np.ones(len(pairs))
    ties, zeros = net.ties[~block.space.frozen(net.ties)], NO_PAIRS
    untied = free_dyads(block) - len(ties)
    for _ in range(200):
        if len(zeros) >= min(_MOST_DYADS, 20 * untied):
            break
        pairs = rng.integers(net.n, size=(_MOST_DYADS, 2), dtype=np.uint32)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        is_tied = among(keys_of(pairs, net.directed), keys_of(net.ties))
        zeros = np.vstack([zeros, pairs[~is_tied & ~block.space.frozen(pairs)]])
    sizes = np.repeat([1, untied / max(len(zeros), 1)], [len(ties), len(zeros)])
    return np.vstack([ties, zeros]), sizes


def _population(block: ValuedModel, coef: Floats, seed: int, runner: Runner) -> _Population:
    observed = observed_part(block)
    assert isinstance(observed, ValuedModel)
    if not block.couplings:
        parts = [_Dyads(rows.x, rows.tied + rows.untied) for rows in observed.design]
    else:
        pairs, sizes = _some_dyads(observed, child_seed(seed, 0))
        x = covariates(block, pairs, runner)
        states = contexts(block, coef, _FILLINGS, child_seed(seed, 1), runner)
        parts = [_Dyads(x, sizes, (block.graph(state), pairs)) for state in states]
    return _Population(block, block.weights(coef).dyadic, parts, runner)


def _estimand(population: _Population, k: int, kind: str) -> tuple[str, _Setting, _Setting, float]:
    """Words, two settings, and what the difference between their means is divided by."""
    block, observed = population.block, _Setting()
    term, place = next((term, place) for term, place in block.placed() if k < place.stop)
    if block.dependent[k]:
        return "with the term against without it", observed, _Setting((k,)), 1
    values = np.concatenate([part.x[:, [k]].data for part in population.parts])
    is_discrete = term.whole or bool((values == 1).all())
    if kind == "derivative" or (kind == "auto" and not is_discrete):
        step = 1e-5 / max(abs(population.weights[k]), 1 / np.abs(values).max(initial=1e-300))
        above, below = _Setting((), ((k, step),)), _Setting((), ((k, -step),))
        return "derivative: per unit", above, below, 2 * step
    if not is_discrete:
        return "first difference: one more than observed", _Setting((), ((k, 1),)), observed, 1
    # A dyad is in one category at a time, so each is compared with the reference category.
    none = _Setting(tuple(range(place.start, place.stop)) if term.whole else (k,))
    return category_words(term, len(none.dropped)), replace(none, added=((k, 1),)), none, 1


def _with_intervals(values: Floats, se: Floats, z: float) -> Floats:
    return np.column_stack([values, se, values - z * se, values + z * se]).ravel()


def effects(
    block: ValuedModel,
    coef: Floats,
    covariance: Floats,
    seed: int,
    runner: Runner,
    kind: str,
    level: float,
) -> CountEffects:
    kind, z = (
        checks.choice("kind", kind, ("auto", "difference", "derivative")),
        critical_value(level),
    )
    population = _population(block, coef, seed, runner)
    # Terms on the shape of all dyads' counts are intercepts.
    shapes = [place for term, place in block.placed() if isinstance(term.form, tuple)]
    columns = [k for k in reported_columns(block) if not any(p.start <= k < p.stop for p in shapes)]
    rows, estimands = [], []
    for k in columns:
        words, first, second, width = _estimand(population, k, kind)
        change = (population.average(first) - population.average(second)) / width
        effect, se = change[:, 0], standard_errors(change[:, 1:], covariance)
        if np.isinf(coef[k]):
            effect, se = effect * (1 if width == 1 else np.nan), se * np.nan
        rows.append(_with_intervals(effect, se, z))
        estimands.append(words)
    names = pd.Index([block.names[k] for k in columns], name="term")
    table = pd.DataFrame(rows, names, ["effect", "se", "lower", "upper", *_TIE], dtype=float)
    title = "Average effects on the expected count, and on the probability of any tie"
    return _report(population, table, estimands, title, level)


def contrast(
    block: ValuedModel,
    coef: Floats,
    covariance: Floats,
    seed: int,
    runner: Runner,
    stated: tuple[Mapping[str, float], Mapping[str, float]],
    level: float,
) -> CountEffects:
    z, values = critical_value(level), [configuration(block, given).values for given in stated]
    for k in (k for own in values for k in own if own[k] and block.dependent[k]):
        raise InputError(
            f"What {block.names[k]} adds depends on the count, so it has no value to set. Give 0 "
            "to leave the term out, or do not name it to keep it as observed."
        )
    population = _population(block, coef, seed, runner)
    first, second = (population.average(_Setting(tuple(v), tuple(v.items()))) for v in values)
    is_limit = [any(amount and np.isinf(coef[k]) for k, amount in v.items()) for v in values]
    rows = []
    for means, no_se in zip(
        [first, second, first - second], [*is_limit, any(is_limit)], strict=True
    ):
        se = standard_errors(means[:, 1:], covariance) * (np.nan if no_se else 1)
        rows.append(_with_intervals(means[:, 0], se, z))
    names = pd.Index(["first", "second", "difference"], name="configuration")
    table = pd.DataFrame(rows, names, ["expected", "se", "lower", "upper", *_TIE])
    table.iloc[:2] = table.iloc[:2].clip(0, [np.inf] * 7 + [1], axis=1)
    title = "Average expected count and probability of any tie in two configurations"
    return _report(population, table, contrast_words(*stated), title, level)


def _report(
    population: _Population, table: pd.DataFrame, estimands: list[str], title: str, level: float
) -> CountEffects:
    block, (mean, density) = population.block, population.average(_Setting())[:, 0]
    notes = [
        f"Baseline: a mean count of {mean:.3g}, and a tie in {100 * density:.3g}% of dyads. "
        "Averages are over the observed dyads that are free to change, with all else as observed. "
        f"Intervals cover {100 * level:g}%."
    ]
    if block.couplings:
        notes.append(
            "Counts are conditional on the rest of the network, so they leave out what a change "
            "would set off in other dyads."
        )
        if block.net.dyad_count > _MOST_DYADS:
            notes.append("The dyads without a tie are represented by a random sample.")
    if table.iloc[:, 0].isna().any():
        notes.append("An effect is missing where it would leave a count without a finite mean.")
    table = table.assign(baseline=density, baseline_count=mean, estimand=estimands)
    return CountEffects.of(table, title, notes, level=level)
