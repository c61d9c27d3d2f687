"""Whether simulated graphs follow an exactly known law."""

import warnings

import numpy as np
import tiekit as tk
from scipy import stats

DRAWS = 12_000
# With some 200 comparisons, a correct sampler fails one about once in 5,000 seeds.
LEVEL = 1e-6


def simulated(graphs, start, formula, coef, draws=DRAWS, **options):
    """Which of `graphs` each draw is. Twice the default interval makes repeats negligible."""
    net = graphs.network(start)
    options = {"seed": 1, "threads": 1, "progress": False} | options
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*will be frozen")
        if "interval" not in options:
            options["interval"] = 2 * tk.simulate(net, formula, coef, 1, **options).interval or None
        result = tk.simulate(net, formula, coef, draws, **options)
    indices = graphs.indices(result._ties)  # building each Network would take most of the time
    if not result.statistics.columns.str.contains("#").any():
        expected = graphs.statistics(formula)[indices]
        np.testing.assert_allclose(result.statistics, expected, atol=1e-8)
    return indices


def p_value(indices, law, features):
    """The lesser of a test of whole graphs and tests of each feature's mean, adjusted."""
    counts, draws = np.bincount(indices, minlength=len(law)), len(indices)
    if counts[law == 0].any():
        return 0.0
    # Graphs too rare to count alone are pooled with those of similar probability.
    order = np.argsort(-law, kind="stable")[: np.count_nonzero(law)]
    after = np.cumsum(law[order][::-1])[::-1] * draws
    pools = np.unique(np.maximum(after // 20, 1), return_inverse=True)[1]
    observed, expected = np.bincount(pools, counts[order]), np.bincount(pools, law[order] * draws)
    whole = stats.chisquare(observed, expected).pvalue if len(observed) > 1 else 1.0
    centred = features - law @ features
    variance = law @ centred**2
    # A feature that seldom varies has no normal mean.
    usable = draws * variance**2 > 100 * (law @ centred**4) + 1e-9
    z = counts @ centred[:, usable] / np.sqrt(draws * variance[usable])
    return min(whole, 2 * stats.norm.sf(np.abs(z).max(initial=0)) * max(len(z), 1))


def features_of(graphs, formula):
    dyads = graphs.a[:, graphs.free[:, 0], graphs.free[:, 1]]
    return np.column_stack([graphs.statistics(formula), dyads.sum(axis=1), dyads])


def assert_law(graphs, formula, coef, start=None, **options):
    """`graphs` is the sample space. Chains start at its least likely graph unless told."""
    law = graphs.law(formula, coef)
    assert np.count_nonzero(law) > 1
    start = int(np.where(law > 0, law, np.inf).argmin()) if start is None else start
    indices = simulated(graphs, start, formula, coef, **options)
    assert p_value(indices, law, features_of(graphs, formula)) > LEVEL
