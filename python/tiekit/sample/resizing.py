"""Carrying a fitted model over to another number of nodes."""

import numpy as np

from tiekit.arrays import Floats
from tiekit.data import Network
from tiekit.errors import InputError, listing, warn
from tiekit.memory import require_memory
from tiekit.model.bounds import degree_bounds, has_even_bounds
from tiekit.model.constraints import Constraints
from tiekit.model.model import Model
from tiekit.terms.kernels import Degrees, Listed, Neighbours, PairPartners, TwoPaths, units_of


def resized(model: Model, constraints: Constraints, n: int, seed: int) -> Network:
    """`n` nodes without ties, with the model's attributes and bounds in the same proportions."""
    net = model.net
    require_memory(200.0 * n, f"A network of {n:,} nodes", "Choose a smaller n.")
    copies, rest = divmod(n, net.n)
    rows = np.append(
        np.tile(np.arange(net.n), copies), np.random.default_rng(seed).permutation(net.n)[:rest]
    )
    nodes = net.nodes.iloc[np.sort(rows)].reset_index(drop=True).rename_axis("id").reset_index()
    other = Network([], nodes, directed=net.directed, bipartite=net.bipartite)
    if not has_even_bounds(model):
        # The new nodes have new ids, so only a bound that is an attribute follows them.
        moved = degree_bounds(Model(other, [], constraints.space(other)))
        for (_, before, _), (_, after, _) in zip(degree_bounds(model), moved, strict=True):
            most = min(n, net.n) - 1
            if (np.minimum(before[np.sort(rows)], most) != np.minimum(after, most)).any():
                raise InputError(
                    "This model bounds the degrees of particular nodes, which other nodes are not. "
                    "Keep the bounds in a node attribute, as in bd(maxout='capacity')."
                )
    return other


def require_resizable(model: Model) -> None:
    kernels = [*model.space.fixed, *(kernel for term in model.terms for kernel in term.dyadic)]
    if model.space.conserved or any(isinstance(kernel, Listed) for kernel in kernels):
        raise InputError(
            "This model uses dyadic covariates, given dyads or fixed degrees, which other nodes do "
            "not have. Build a network that has them, and pass it as net=."
        )


def require_same_statistics(fitted: Model, other: Model) -> None:
    """Terms choose levels by rank, so without one level another can become the reference."""
    if differing := sorted(set(fitted.names) ^ set(other.names)):
        raise InputError(
            f"On these nodes the formula has other statistics than were fitted "
            f"({listing(differing)}), so the coefficients would change their meaning. Use nodes "
            "that have the same attribute levels, or give coefficients to tk.simulate."
        )


def warn_of_size(fitted: Model, other: Model, coef: Floats) -> None:
    """Say what does not carry over from the size at which a model was fitted."""
    if fitted.net.n == other.net.n:
        return
    if fitted.net.values is not None:
        warn(
            f"The model was fitted to {fitted.net.n:,} nodes, so on {other.net.n:,} the counts of "
            "a dyad carry over, as far as dependence allows, and a node's total does not."
        )
        return
    if not fitted.tie_weight:
        warn(
            f"The model was fitted to {fitted.net.n:,} nodes with the counting reference, so on "
            f"{other.net.n:,} its density carries over and its mean degree does not. Fit with "
            "reference='sparse' to keep the mean degree."
        )
        return
    fading = [
        name
        for term, place in fitted.placed()
        for name, value in zip(fitted.names[place], coef[place], strict=True)
        if value
        and any(
            not isinstance(units_of(c), Degrees | Neighbours | TwoPaths | PairPartners)
            for c, _ in (term.curve.counts if term.curve else term.tables)
        )
    ]
    if fading:
        warn(
            f"Closure and reciprocity ({listing(fading)}) do not carry over to another size: under "
            "a sparse reference the number of triangles and of mutual ties stays about the same as "
            "the network grows, so their share of the ties changes, and the mean degree with it."
        )
