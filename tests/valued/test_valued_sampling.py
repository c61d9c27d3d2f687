"""Statistics against their definitions, and draws against exact laws."""

import counts_oracle as oracle
import laws
import numpy as np
import pytest
import tiekit as tk
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats


def matrices(draws, n, directed):
    y = np.zeros((len(draws), n, n), dtype=int)
    for matrix, graph in zip(y, draws._ties, strict=True):
        matrix[graph[:, 0], graph[:, 1]] = graph[:, 2]
    return y if directed else y + y.swapaxes(1, 2)


@settings(max_examples=12)
@given(st.booleans(), st.integers(3, 8), st.sampled_from([0.2, 1, 4, 3000]), st.integers(0, 99))
def test_every_term_against_its_definition(directed, n, mean, seed):
    y = np.random.default_rng(seed).poisson(mean, (n, n)) * oracle.dyads(n, directed)
    y = y if directed else y + y.T
    for term in oracle.definitions(n, directed):
        expected = oracle.statistics(y[None], directed, term)[0]
        found = tk.statistics(oracle.network(y, directed), term)
        assert_allclose(found, expected, rtol=1e-9, atol=1e-7, err_msg=term)


@pytest.mark.parametrize("directed", [False, True])
def test_a_chain_keeps_every_statistic_right(directed):
    terms = list(oracle.definitions(7, directed))
    formula = " + ".join(f"Label(~{term}, 'n{k}')" for k, term in enumerate(terms))
    coef = [-1.2, *[0.002] * (len(terms) - 1)]
    net = oracle.network(np.zeros((7, 7)), directed)
    draws = tk.simulate(net, formula, coef, 50, None, "Binomial(4)", 100, 100, seed=1)
    expected = oracle.statistics(matrices(draws, 7, directed), directed, " + ".join(terms))
    assert_allclose(draws.statistics, expected, atol=1e-8)


TRANSITIVE = "transitiveweights('min', 'max', 'min')"
SOFT = "('geomean', 'sum', 'geomean')"
FEW = [(0, 1), (1, 0), (1, 2), (0, 2), (3, 1)]
LAWS = [
    (3, False, "Poisson", range(22), f"sum + nonzero + {TRANSITIVE}", [0.7, -2.5, 0.4], None),
    (3, False, "Geometric", range(40), "sum + nodecov('x') + equalto(2)", [-0.3, -0.2, 1], None),
    (3, False, "Poisson", range(40), "sum + sum(pow=0.5) + CMP", [2.2, -4.2, 0.1], None),
    (4, False, "Binomial(3)", range(4), f"sum + nodecov('x') + transitiveweights{SOFT}",
     [-2.5, 0.6, 0.3], None),
    (4, False, "DiscUnif(1, 4)", range(1, 5), "sum + nodecovar(TRUE, 'sqrt')", [-0.3, 2], None),
    (3, True, "Binomial(3)", range(4), f"sum + mutual + {TRANSITIVE} + nodematch('g')",
     [-2, 1, 0.7, 0.8], None),
    (3, True, "DiscUnif(0, 3)", range(4),
     f"nonzero + cyclicalweights{SOFT} + nodeocovar(TRUE, 'identity')", [-1.5, 0.3, 0.2], None),
    (4, True, "Binomial(4)", range(5), f"sum + {TRANSITIVE} + mutual('product')",
     [-2, 0.8, 0.3], FEW),
    (3, True, "Poisson", range(140), "sum + nonzero + mutual('nabsdiff')", [4, -53, 0.03], FEW[:2]),
    (3, True, "Poisson", range(140), "sum + mutual", [3, 2], FEW[:2]),
]  # fmt: skip


@pytest.mark.parametrize(("n", "directed", "reference", "counts", "formula", "coef", "free"), LAWS)
def test_draws_follow_the_exact_law(n, directed, reference, counts, formula, coef, free):
    base = np.zeros((n, n), dtype=int)
    if free:
        base[n - 1, 0] = base[2, 1] = 2
    everything = oracle.everything(base, directed, counts, free)
    law = oracle.law(everything, directed, formula, coef, reference)
    constraints = free and tk.constraints.fixallbut(free)
    model = (oracle.network(base, directed), formula, coef)
    interval = 2 * tk.simulate(*model, 1, constraints, reference, seed=1).interval
    draws = tk.simulate(*model, 10_000, constraints, reference, interval=interval, seed=1)
    place = {y.tobytes(): index for index, y in enumerate(everything)}
    indices = np.array([place[y.tobytes()] for y in matrices(draws, n, directed)])
    features = [oracle.statistics(everything, directed, formula), everything.reshape(len(law), -1)]
    assert laws.p_value(indices, law, np.hstack(features)) > laws.LEVEL


@pytest.mark.parametrize(("n", "mean"), [(3000, 2e-4), (12, 40), (5, 3e6)])
def test_poisson_counts_of_any_size_from_an_empty_start(n, mean):
    net, total = tk.Network([], n), mean * n * (n - 1) / 2
    sums = tk.simulate(net, "sum", [np.log(mean)], 200, reference="Poisson", seed=1).statistics
    assert stats.kstest((sums["sum"] - total) / np.sqrt(total), "norm").pvalue > 1e-3
    assert abs(sums["sum"].autocorr()) < 0.25


def test_one_seed_gives_one_result_on_any_threads():
    model = (tk.Network([], 12, directed=True), "sum + mutual", [-1, 0.5], 20, None, "Poisson")
    one, other = (
        tk.simulate(*model, monitor="CMP", chains=4, seed=3, threads=threads) for threads in (1, 3)
    )
    assert list(one) == list(other)
    assert_allclose(one.statistics.iloc[5], tk.statistics(one[5], "sum + mutual + CMP"))
