"""Drawing the outcome of a transition."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tiekit.arrays import Floats, Pairs
from tiekit.data.pairs import frozen
from tiekit.errors import DegeneracyError
from tiekit.model.limits import limited
from tiekit.model.model import Model
from tiekit.running import Runner, child_seed
from tiekit.sample.chains import Chains, Outgrown, draw_independent
from tiekit.sample.mixing import settle
from tiekit.temporal.blocks import outcome
from tiekit.temporal.plan import Stage

# The shares of a measured interval that a step runs for; proposals are retuned before each. Two
# intervals leave under a thousandth of the start's distance from equilibrium.
_SPANS = (0.4, 1.6)


def obeying(block: Model, coef: Floats) -> Model:
    """The block under its infinite coefficients, started without the ties that they forbid."""
    signs = np.where(np.isinf(coef) & ~block.dependent, np.sign(coef), 0.0)
    if signs.any():
        ties = block.net.ties
        forbidden = (block.change_statistics(ties) * signs < 0).any(axis=1)
        kept = frozen(ties[~forbidden | block.space.frozen(ties)])
        block = Model(block.net._replace(ties=kept), block.terms, block.space)
    return limited(block, coef)


@dataclass
class _Pace:
    """The proposals between independent draws of a chain with `sweep` free ties."""

    interval: int
    sweep: int
    uses: int = 1


class Stepper:
    """Draws one outcome after another. Dyad-independent blocks are drawn exactly.

    The others run for as long as their measured mixing asks, however large the network. It is
    measured again whenever the network or the number of steps taken has grown severalfold.
    """

    def __init__(self, coef: Floats, proposals: int | None = None) -> None:
        self.coef, self._proposals = coef, proposals
        self._paces: dict[Hashable, _Pace] = {}
        self._runner = Runner(1)

    def draw(self, stage: Stage, seed: int, kind: Hashable = None) -> Pairs:
        """Steps of one `kind` are taken to mix alike."""
        graphs = []
        for side, whole in enumerate(stage.blocks):
            block, own = obeying(whole, self.coef), child_seed(seed, side)
            if block.is_independent(self.coef):
                graphs += draw_independent(block, self.coef, 1, own, self._runner, True).ties
                continue
            size = len(stage.step.before).bit_length()
            try:
                graphs.append(self._run(Chains.start(block, own, self._runner), (kind, side, size)))
            except Outgrown as limit:
                raise DegeneracyError(
                    f"The simulated network grew past {limit.args[0]:,} ties, which is all that "
                    "fits in memory. Lower the coefficients of terms that reward closure or stars."
                ) from None
        return outcome(stage.step, graphs)

    def _run(self, chain: Chains, key: Hashable) -> Pairs:
        pace = self._paces.get(key)
        if self._proposals is not None:
            lengths = [self._proposals * span / sum(_SPANS) for span in _SPANS]
        elif pace is None or _is_power_of_four(pace.uses):
            interval = settle(chain, self.coef).interval
            self._paces[key] = _Pace(interval, chain.sweep, pace.uses + 1 if pace else 2)
            return chain.ties(self.coef)[0]
        else:
            pace.uses += 1
            lengths = [pace.interval * span for span in _SPANS]
        chain.run(self.coef, 1, round(lengths[0]), tune=True)
        growth = max(chain.sweep / pace.sweep, 1.0) if pace else 1.0
        return chain.run(self.coef, 1, round(lengths[1] * growth), tune=True, keep_ties=True).ties[0]


def _is_power_of_four(count: int) -> bool:
    return count.bit_count() == 1 and count.bit_length() % 2 == 1
