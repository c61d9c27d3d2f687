"""Coefficients as changes in the probability of a tie."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arrays import Floats
from tiekit.assess import plots
from tiekit.assess.conditionals import Averages, Configuration, Population, require_toggles
from tiekit.assess.features import counts
from tiekit.assess.frames import Report
from tiekit.assess.intervals import around_probability, critical_value, standard_errors
from tiekit.errors import InputError, suggestion
from tiekit.estimate.result import Estimate
from tiekit.model.model import Model
from tiekit.running import Runner
from tiekit.terms.kernels import Columns, Constant, NodeValue

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KINDS = ("auto", "difference", "derivative", "odds_ratio")


class Effects(Report):
    """A row for each effect, with its standard error, interval (lower, upper) and estimand.

    Probabilities are stored as shares and printed as percentage points.
    """

    _metadata: ClassVar[list[str]] = [*Report._metadata, "level"]
    level: float

    def estimates(self) -> pd.DataFrame:
        """Each estimate, its standard error and its interval, on the scale that is printed."""
        scale = 1 if self.columns[0] == "odds_ratio" else 100
        return scale * self[[self.columns[0], "se", "lower", "upper"]]

    @property
    def scale(self) -> str:
        """What the numbers of `estimates()` measure."""
        return {
            "effect": "Change in the probability of a tie (percentage points)",
            "probability": "Probability of a tie (percent)",
            "odds_ratio": "Odds ratio",
        }[self.columns[0]]

    def shown(self) -> pd.DataFrame:
        return self.estimates().assign(estimand=self["estimand"])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        null = float(self.columns[0] == "odds_ratio")
        return plots.intervals(ax, {"": self.estimates().drop(columns="se")}, self.scale, null)


@dataclass(frozen=True)
class _Estimand:
    """The mean under one configuration, less that under another if it is a difference."""

    words: str
    first: Configuration
    second: Configuration | None = None


def reported_columns(model: Model) -> list[int]:
    """Every coefficient but intercepts, decays and offsets."""
    shown = ~model.decays & ~model.offsets
    for term, place in model.placed():
        if term.dyadic and not term.tables and all(isinstance(k, Constant) for k in term.dyadic):
            shown[place] = False
    return np.flatnonzero(shown).tolist()


def category_words(term: Columns, categories: int) -> str:
    """The estimand of one of a term's categories."""
    ends = any(isinstance(kernel, NodeValue) and kernel.end == "both" for kernel in term.dyadic)
    if categories > 1:
        return f"first difference: {'one end ' * ends}against the reference"
    return f"first difference: {'one end against neither' if ends else 'yes against no'}"


def contrast_words(*stated: Mapping[str, float]) -> list[str]:
    """The estimands of two configurations and their difference."""
    words = (", ".join(f"{name} = {amount:g}" for name, amount in x.items()) for x in stated)
    return [*(text or "as observed" for text in words), "first minus second"]


def _estimands(model: Model, kind: str, population: Population) -> dict[str, _Estimand]:
    found, reported = {}, set(reported_columns(model))
    undecided = np.isin(range(model.size), list(reported)) & (model.dependent | ~counts(model))
    indicators = population.indicators(undecided & (kind != "derivative"))
    for term, place in model.placed():
        columns = range(place.start, place.stop)
        # A dyad is in one category at a time, so each is compared with the reference category.
        categories = term.whole and not model.dependent[place].any()
        nothing = dict.fromkeys(columns, 0.0)
        for k in sorted(reported.intersection(columns)):
            discrete = term.curve is None and (term.whole or indicators[k])
            if term.contrast and kind != "derivative":
                first, second = (Configuration(nothing | {k: change}) for change in term.contrast)
                words = "a change of {:g} against {:g}".format(*term.contrast)
                estimand = _Estimand(f"first difference: {words}", first, second)
            elif kind == "derivative" or (kind == "auto" and not discrete):
                estimand = _Estimand("derivative: per unit", Configuration({}, slope=k))
            elif categories:
                first, second = Configuration(nothing | {k: 1.0}), Configuration(nothing)
                estimand = _Estimand(category_words(term, len(columns)), first, second)
            elif discrete and indicators[k]:
                first, second = Configuration({k: 1.0}), Configuration({k: 0.0})
                estimand = _Estimand("first difference: yes against no", first, second)
            else:
                first, second = Configuration({}, raised=k), Configuration({})
                estimand = _Estimand("first difference: one more than observed", first, second)
            found[model.names[k]] = estimand
    return found


def effects(
    estimate: Estimate,
    covariance: Floats,
    seed: int,
    runner: Runner,
    kind: str = "auto",
    level: float = 0.95,
    population: Population | None = None,
) -> Effects:
    blocks, kind, z = estimate.blocks, checks.choice("kind", kind, _KINDS), critical_value(level)
    if kind == "odds_ratio" or (kind == "auto" and any(b.space.conserved for b in blocks)):
        return _odds_ratios(estimate, covariance, level)
    require_toggles(blocks, "Use kind='odds_ratio', or predict(kind='marginal').")
    population, model = population or Population(blocks, estimate.coef, seed, runner), blocks[0]
    estimands = _estimands(model, kind, population)
    # Rows of `signs` turn the configurations' means into effects.
    settings: list[Configuration] = []
    signs = np.zeros((len(estimands), 2 * len(estimands)))
    for row, estimand in zip(signs, estimands.values(), strict=True):
        for sign, setting in ((-1, estimand.second), (1, estimand.first)):
            if setting is not None:
                settings += [setting] * (setting not in settings)
                row[settings.index(setting)] = sign
    averages, signs = population.average(settings), signs[:, : len(settings)]
    effect, se = signs @ averages.means, standard_errors(signs @ averages.gradients, covariance)
    infinite = np.isinf(estimate.coef[reported_columns(model)])
    effect[infinite & np.array([e.second is None for e in estimands.values()], bool)] = np.nan
    se[infinite] = np.nan
    columns = {"effect": effect, "se": se, "lower": effect - z * se, "upper": effect + z * se}
    words = [e.words for e in estimands.values()]
    table = _table("term", list(estimands), columns, averages.density, words)
    title = "Average effects on the probability of a tie, in percentage points"
    return Effects.of(table, title, _notes(estimate, averages, se, level), level=level)


def _odds_ratios(estimate: Estimate, covariance: Floats, level: float) -> Effects:
    model = estimate.blocks[0]
    chosen = reported_columns(model)
    changes, words = np.ones(model.size), np.full(model.size, "odds ratio: per unit", dtype=object)
    for term, place in model.placed():
        if term.contrast:
            changes[place] = term.contrast[0] - term.contrast[1]
            words[place] = "odds ratio: a change of {:g} against {:g}".format(*term.contrast)
    coef, se = (
        (changes * estimate.coef)[chosen],
        (np.abs(changes) * np.sqrt(np.diag(covariance)))[chosen],
    )
    margin = critical_value(level) * se
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([coef, coef - margin, coef + margin])
    dyads = sum(b.net.dyad_count - len(b.net.missing) for b in estimate.blocks)
    density = sum(len(b.net.ties) for b in estimate.blocks) / (dyads or np.nan)
    columns = {"odds_ratio": ratio, "se": ratio * se, "lower": lower, "upper": upper}
    table = _table("term", [model.names[k] for k in chosen], columns, density, words[chosen])
    notes = [
        "Each is how many times more probable an allowed network is than one with a unit less of "
        f"that statistic and the same other statistics. Intervals cover {100 * level:g}%."
    ]
    if any(block.space.conserved for block in estimate.blocks):
        notes.append(
            "The constraints let no tie change alone, so effects on a tie's conditional "
            "probability do not exist. predict() gives marginal probabilities."
        )
    return Effects.of(table, "Odds ratios", notes, level=level)


def contrast(
    estimate: Estimate,
    covariance: Floats,
    first: Mapping[str, float],
    second: Mapping[str, float],
    seed: int,
    runner: Runner,
    level: float = 0.95,
    population: Population | None = None,
) -> Effects:
    blocks, z = estimate.blocks, critical_value(level)
    require_toggles(blocks, "Use effects() for odds ratios, or predict(kind='marginal').")
    settings = [configuration(blocks[0], stated) for stated in (first, second)]
    averages = (population or Population(blocks, estimate.coef, seed, runner)).average(settings)
    signs = np.array([[1, 0], [0, 1], [1, -1]])
    value, se = signs @ averages.means, standard_errors(signs @ averages.gradients, covariance)
    rests_on_infinity = [
        any(amount and np.isinf(estimate.coef[k]) for k, amount in setting.values.items())
        for setting in settings
    ]
    se[np.abs(signs) @ rests_on_infinity > 0] = np.nan
    lower, upper = value - z * se, value + z * se
    lower[:2], upper[:2] = around_probability(value[:2], se[:2], level)
    columns = {"probability": value, "se": se, "lower": lower, "upper": upper}
    rows, words = ["first", "second", "difference"], contrast_words(first, second)
    table = _table("configuration", rows, columns, averages.density, words)
    title = "Average probability of a tie in two configurations, in percent"
    return Effects.of(table, title, _notes(estimate, averages, se, level), level=level)


def _table(
    kind: str, rows: list[str], columns: dict[str, Floats], baseline: float, estimands: Any
) -> pd.DataFrame:
    about = {"baseline": np.full(len(rows), baseline), "estimand": estimands}
    return pd.DataFrame(columns | about, pd.Index(rows, name=kind))


def configuration(model: Model, stated: Any) -> Configuration:
    if not isinstance(stated, Mapping | pd.Series):
        raise InputError(
            "A configuration is a dict from statistics to the change that the tie makes in each, "
            f"such as {{{model.names[-1]!r}: 1}}, not {stated!r}."
        )
    names = [name for name, decay in zip(model.names, model.decays, strict=True) if not decay]
    values = {}
    for name, amount in stated.items():
        if name not in names:
            raise InputError(f"The model has no statistic {name!r}. {suggestion(name, names)}")
        k = model.names.index(name)
        values[k] = checks.number(name, amount)
        if k + 1 < model.size and model.decays[k + 1]:
            values[k + 1] = 0.0  # a stated change no longer depends on the decay
    return Configuration(values)


def _notes(estimate: Estimate, averages: Averages, se: Floats, level: float) -> list[str]:
    blocks = estimate.blocks
    notes = [
        f"Baseline density: {100 * averages.density:.3g}%. Averages are over the "
        f"{averages.dyads:,.0f} observed dyads that are free to change, with the other change "
        f"statistics as observed. Intervals cover {100 * level:g}%."
    ]
    if not all(block.is_independent() for block in blocks):
        notes.append(
            "Probabilities are conditional on the rest of the network, so they leave out what a "
            "change would set off in other ties."
        )
        if any(len(block.net.missing) for block in blocks):
            notes.append("Unobserved dyads were drawn from the model, given the observed ones.")
    if np.isnan(se).any():
        notes.append("An interval is missing where a coefficient has no standard error.")
    return notes
