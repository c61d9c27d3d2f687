"""Networks from a fitted model: fresh ones, and the data with its unobserved dyads filled in."""

from collections.abc import Iterator

import numpy as np

from tiekit.arrays import Floats
from tiekit.data import Network
from tiekit.model.model import Model
from tiekit.model.space import Space, listed
from tiekit.running import Runner, child_seed
from tiekit.sample.simulate import draw
from tiekit.terms.kernels import Listed

_TIES_PER_BATCH = 2**22


def simulated(
    model: Model, coef: Floats, draws: int, seed: int, runner: Runner
) -> Iterator[list[Network]]:
    """Independent draws, in batches of bounded size."""
    size = max(_TIES_PER_BATCH // (len(model.net.ties) + 100), 4)
    interval = None
    for start in range(0, draws, size):
        count, own_seed = min(size, draws - start), child_seed(seed, start)
        batch = draw(model, coef, count, own_seed, runner, burnin=interval, interval=interval)
        networks = list(batch)
        yield networks
        # The next batch carries on from this one, which is already at equilibrium.
        interval = batch.interval or None
        model = Model(networks[-1], model.terms, model.space, model.tie_weight, model.walls)


def completed(
    model: Model, coef: Floats, draws: int, seed: int, runner: Runner
) -> Iterator[list[Network]]:
    """Draws of the unobserved dyads given all the others; if there are none, the data once."""
    missing = model.net.missing
    if model.space.frozen(missing).all():
        return iter([[model.net]])
    observed = Space(model.net.directed, [Listed(missing, np.zeros(len(missing)), default=1.0)])
    return simulated(model.within(model.space & observed), coef, draws, seed, runner)


def observed_only(net: Network) -> Space:
    """The space in which unobserved dyads are frozen."""
    return Space(net.directed, [listed(net.missing)] if len(net.missing) else [])
