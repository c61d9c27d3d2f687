"""A fitted model of counts."""

from collections.abc import Hashable, Mapping
from typing import Any

from tiekit.assess.effects import Effects
from tiekit.assess.predict import Explanation, Predictions
from tiekit.fit import Fit
from tiekit.model.valued import ValuedModel
from tiekit.running import Runner, Seed, root_seed
from tiekit.valued.effects import contrast, effects
from tiekit.valued.explain import explain
from tiekit.valued.predict import predict


class ValuedFit(Fit):
    """A Fit whose predictions and effects are on the expected count and the chance of any tie."""

    @property
    def _block(self) -> ValuedModel:
        (block,) = self.estimate.blocks
        assert isinstance(block, ValuedModel)
        return block

    def predict(
        self,
        pairs: Any = None,
        kind: str | None = None,
        *,
        nodes: Any = None,
        draws: int | None = None,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Predictions:
        """Each dyad's expected count and probability of any tie. The arguments are as for ties."""
        with Runner(threads, progress) as runner:
            options = (root_seed(seed), runner, kind, nodes, draws)
            return predict(self._block, self.estimate.coef, pairs, *options)

    def effects(
        self,
        kind: str = "auto",
        *,
        level: float = 0.95,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Effects:
        """Each term's average effect on the expected count and on the chance of any tie.

        Args:
            kind: "auto" gives first differences for discrete covariates and derivatives for
                continuous ones; or "difference" or "derivative" for all.
        """
        with Runner(threads, progress) as runner:
            options = (root_seed(seed), runner, kind, level)
            return effects(self._block, self.estimate.coef, self._effect_covariance(), *options)

    def explain(
        self, source: Hashable, target: Hashable, level: float = 0.95, *, count: int | None = None
    ) -> Explanation:
        """For one dyad: what each term adds to the log-odds of a count against zero, and that
        count's probability given the rest of the network.

        Args:
            count: By default the observed one, or 1 if that is zero or unobserved.
        """
        model = (self._block, self.estimate.coef, self._effect_covariance())
        return explain(*model, source, target, count, level)

    def contrast(
        self,
        first: Mapping[str, float],
        second: Mapping[str, float],
        *,
        level: float = 0.95,
        seed: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Effects:
        """The average expected count and chance of any tie in two configurations, and the
        differences. Each sets the covariates of some statistics by name; the others stay as
        observed. A dependent term can only be set to 0, which leaves it out."""
        with Runner(threads, progress) as runner:
            options = (root_seed(seed), runner, (first, second), level)
            return contrast(self._block, self.estimate.coef, self._effect_covariance(), *options)
