"""Observed features beside simulated ones: envelopes and Monte Carlo p-values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.arguments import screened
from tiekit.arrays import Floats
from tiekit.assess import plots
from tiekit.assess.features import Feature, on_same_levels
from tiekit.assess.frames import Report
from tiekit.data import Network
from tiekit.model.model import Model
from tiekit.running import Runner

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Batches = Iterable[list[Network]]


@dataclass(frozen=True, eq=False)
class Measured:
    """A feature, with a row for each network. The data have several if dyads were filled in."""

    feature: Feature
    observed: pd.DataFrame
    simulated: pd.DataFrame


def measure(
    features: Sequence[Feature], blocks: Iterable[tuple[Model, Batches, Batches]], runner: Runner
) -> list[Measured]:
    """Each feature over all blocks, given each block with its observed and simulated networks."""
    observed, simulated = [], []
    for block, data, draws in blocks:
        observed.append(_of_block(features, block, data, runner))
        simulated.append(_of_block(features, block, draws, runner))
    return [
        Measured(f, *on_same_levels(_pooled(f, [b[k] for b in s]) for s in (observed, simulated)))
        for k, f in enumerate(features)
    ]


def _of_block(
    features: Sequence[Feature], block: Model, batches: Batches, runner: Runner
) -> list[pd.DataFrame]:
    parts = [
        [f.measure(block, networks, runner.stage(f"Measuring {f.name}")) for f in features]
        for networks in batches
    ]
    return [pd.concat(on_same_levels(p), ignore_index=True) for p in zip(*parts, strict=True)]


def _pooled(feature: Feature, blocks: list[pd.DataFrame]) -> pd.DataFrame:
    blocks = on_same_levels(blocks)
    # A fully observed block has one row, which is added to each of another's fillings.
    total = sum(block.to_numpy() for block in blocks)
    return pd.DataFrame(total / (1 if feature.additive else len(blocks)), columns=blocks[0].columns)


def _upper_tail(observed: Floats, simulated: Floats) -> float:
    """The share of networks at least as high as the data, which count as one of them."""
    observed, simulated = observed[~np.isnan(observed)], np.sort(simulated[~np.isnan(simulated)])
    if not len(observed) or not len(simulated):
        return np.nan
    # Equal statistics may differ by rounding, as they are sums in different orders.
    below = simulated.searchsorted(observed * (1 - 1e-10 * np.sign(observed))).mean()
    return float((1 + len(simulated) - below) / (1 + len(simulated)))


def _envelope(measured: Measured, level: float) -> pd.DataFrame:
    observed, simulated = measured.observed, measured.simulated
    columns = zip(observed.to_numpy().T, simulated.to_numpy().T, strict=True)
    tails = np.array([min(_upper_tail(o, s), _upper_tail(-o, -s)) for o, s in columns])
    return pd.DataFrame(
        {
            "observed": observed.mean(),
            "mean": simulated.mean(),
            "sd": simulated.std(),
            "lower": simulated.quantile((1 - level) / 2, interpolation="lower"),
            "upper": simulated.quantile((1 + level) / 2, interpolation="higher"),
            "p_value": np.minimum(2 * tails, 1),
        }
    )


def overall_p_value(measured: Measured) -> float:
    """One test for all of a feature's levels: how far out the data lie among the draws.

    Data and draws are scaled together, so under the model the data's rank is uniform however the
    levels are correlated. Square roots, and a floor under the variance, keep one network's stray
    count in an otherwise empty level from deciding the test.
    """
    observed, simulated = measured.observed, measured.simulated
    floor = 0.0
    if measured.feature.axes:
        observed, simulated, floor = observed**0.5, simulated**0.5, 0.25
    together = pd.concat([observed.mean().to_frame().T, simulated])
    centre, variance = together.mean(), together.var() + floor
    variance = variance.where(variance > (1e-10 * centre) ** 2)
    if centre.isna().all() or observed.isna().all(axis=None):
        return np.nan
    distances = (((side - centre) ** 2 / variance).sum(axis=1) for side in (observed, simulated))
    return _upper_tail(*(distance.to_numpy() for distance in distances))


def _joined(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One frame by statistic and level, in which whole-number levels stay whole numbers."""
    statistics = [name for name, part in parts.items() for _ in part.index]
    levels = [level for part in parts.values() for level in part.index]
    index = pd.MultiIndex.from_arrays(
        [statistics, pd.Index(levels, dtype=object, tupleize_cols=False)],
        names=["statistic", "level"],
    )
    return pd.concat(parts.values(), ignore_index=True).set_axis(index)


@screened
class Comparison(Report):
    """A row for each statistic and level: observed; the simulated mean, sd and envelope (lower,
    upper); and a two-sided Monte Carlo p_value.

    Attributes:
        overall: For each statistic, one p-value over all of its levels.
        simulated: A row for each draw, and a column for each row of this table.
    """

    _metadata: ClassVar[list[str]] = [*Report._metadata, "overall", "simulated", "_axes", "_level"]
    overall: "pd.Series[float]"
    simulated: pd.DataFrame
    _axes: dict[str, tuple[str, str] | None]
    _level: float

    @classmethod
    def between(
        cls, measured: Sequence[Measured], level: float, title: str, notes: Sequence[str]
    ) -> Self:
        by_name = {m.feature.name: m for m in measured}
        undefined = [
            f"{name} is undefined in {count:,} of the draws, which are left out."
            for name, m in by_name.items()
            if (count := m.simulated.isna().any(axis=1).sum())
        ]
        simulated = _joined({name: m.simulated.T for name, m in by_name.items()}).T
        return cls.of(
            _joined({name: _envelope(m, level) for name, m in by_name.items()}),
            title,
            [
                f"lower and upper enclose {100 * level:g}% of the draws; p_value is two-sided.",
                *notes,
                *(m.feature.note for m in measured if m.feature.note),
                *undefined,
            ],
            overall=pd.Series({n: overall_p_value(m) for n, m in by_name.items()}, name="p_value"),
            simulated=simulated.rename_axis("draw"),
            _axes={name: m.feature.axes for name, m in by_name.items()},
            _level=level,
        )

    def shown(self) -> pd.DataFrame:
        """Leaves out the levels of a distribution that hardly any network reaches."""
        table = pd.DataFrame(self)
        counted = np.array([self._axes[name] is not None for name, _ in table.index], dtype=bool)
        return table[~counted | (table["observed"] > 0) | (table["upper"] > 0)]

    def plot(self, statistic: str | None = None, ax: "Axes | Sequence[Axes] | None" = None) -> Any:
        """A panel for each statistic, or for one. Returns the axes: an array if several."""
        names = list(self._axes)
        names = names if statistic is None else [checks.choice("statistic", statistic, names)]
        panels = plots.panels(ax, len(names))
        for name, panel in zip(names, panels, strict=True):
            table, axes = self.loc[name], self._axes[name]
            if axes is not None:
                plots.distribution(panel, table, axes, self._level)
            elif len(table) == 1:
                plots.histogram(panel, table.iloc[0], self.simulated[name].iloc[:, 0], name)
            else:
                plots.standardized(panel, table, name, self._level)
        panels[0].legend(frameon=False, fontsize="small")
        return panels[0] if len(panels) == 1 else panels
