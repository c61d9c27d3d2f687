"""The network that a fit to target statistics starts from."""

import math

import numpy as np

from tiekit.arrays import Floats
from tiekit.data import Network
from tiekit.errors import InputError
from tiekit.model.limits import at_dependent_bound
from tiekit.model.model import Model
from tiekit.running import Runner
from tiekit.sample.chains import Chains

_PULL = 40.0
_MOST_SWEEPS = 200


def starting_network(model: Model, given: Floats, seed: int, runner: Runner) -> Network:
    """As few ties as the constraints allow, with each statistic at the bound that it must keep.

    `given` holds the offsets' coefficients and the other terms' targets.
    """
    net, space = model.net, model.space
    if net.values is not None:
        raise InputError("A model of counts cannot be fitted to target_stats. Fit it to a network.")
    rests_on_ties = space.conserved or space.min_out is not None or space.min_in is not None
    net = net.with_ties(net.ties if rests_on_ties else net.ties[space.frozen(net.ties)])
    infinite = np.where(np.isinf(given), np.sign(given), 0.0)
    signs = np.where(model.offsets, infinite, at_dependent_bound(model, given))
    # A sparse reference keeps the network thin while the pull takes it to the bounds.
    thin = Model(net, model.terms, space, tie_weight=-math.log(max(net.n, 1)))
    held = (signs != 0) & model.dependent

    def is_there(scores: Floats) -> bool:
        return bool((at_dependent_bound(thin, scores) == signs)[held].all())

    if not held.any() or is_there(thin.scores(thin.observed)[0]):
        return net
    chain, coef = Chains.start(thin, seed, runner), thin.starting_decays() + _PULL * signs
    for _ in range(_MOST_SWEEPS):
        sample = chain.run(coef, 1, chain.sweep + net.n, tune=True, keep_ties=True)
        if is_there(thin.scores(sample.tally)[0]):
            return net.with_ties(sample.ties[0])
    return net  # the checks of support say which bound is out of reach
