import math

import numpy as np
import pytest
import tiekit as tk
from contact.enumeration import Chain
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from tiekit.contact import saturation

TINY = [
    (4, 2, 1, 5, 2, "any"),
    (4, 2, 3, 1, 0, "any"),
    (4, 1, 2, 1, 2, "other"),
    (3, 4, 7, 2, 0.5, "any"),
    (3, 3, 2, 3, 1, "other"),
]


def build(n, foci, formation, dissolution, migration, destination):
    return tk.ContactModel(n, None, formation, dissolution, migration, foci, destination)


@pytest.mark.parametrize("setting", TINY)
def test_moments_and_persistence_match_enumeration(setting):
    chain, model = Chain(*setting), build(*setting)
    law, edges = chain.stationary, chain.counts["edges"]
    due = (law @ chain.counts.to_numpy()).tolist()
    expected = model.expected()
    assert expected[["edges", "two_stars", "triangles"]].tolist() == pytest.approx(due, rel=1e-9)
    assert expected["edges_variance"] == pytest.approx(law @ edges**2 - due[0] ** 2, rel=1e-9)
    tied = np.array([ties[0] for _, ties in chain.states])
    lags = [0, 0.05, 0.4, 3]
    still = [tied @ chain.after(lag, law * tied) / (law @ tied) for lag in lags]
    assert model.persistence(lags).tolist() == pytest.approx(still, rel=1e-9)
    assert model.persistence(0.4) == pytest.approx(still[2], rel=1e-9)


@pytest.mark.parametrize(
    ("n", "foci", "migration", "due"),
    [
        (1600, 160, 100, [1.986636364, 1587.335634, 3155.405206, 1.546005256]),
        (200, 10, 1, [3.465174129, 341.6216619, 1195.278357, 42.92590066]),
        (500, 100, 0.04, [0.8338333202, 208.1298176, 173.4810774, 9.418771899]),
        (50, 2, 25, [4.418032787, 100.4969693, 478.0190772, 14.56518049]),
    ],
)
def test_values_from_the_forty_state_chain(n, foci, migration, due):
    expected = build(n, foci, 1, 5, migration, "any").expected()
    assert expected.drop("edges").tolist() == pytest.approx(due, rel=1e-8)


def test_limits_are_the_papers_equations():
    limits = tk.ContactModel(500, 10, 1, 5, 3).limits()
    fast = 499 / 500 / (5 / 10 + 1 / 500)
    assert limits.to_dict() == pytest.approx(
        {
            "slow_mean_degree": 499 / 50 / 6,
            "fast_mean_degree": fast,
            "slow_mean_degree_large_n": 10 / 6,
            "fast_mean_degree_large_n": 2,
            "slow_to_fast_ratio": 5 / 6,
            "slow_density_within_focus": 1 / 6,
            "psi": math.log(2 / 500),
            "theta": math.log(2),
            "bernoulli_triangles": math.comb(500, 3) * (fast / 499) ** 3,
            "bernoulli_triangles_large_n": 8 / 6,
        }
    )


rates = st.floats(-8, 8).map(lambda power: 10**power)


@given(st.integers(3, 10**9), st.floats(0, 1), rates, rates, rates)
def test_exact_values_run_from_one_limit_to_the_other(n, spread, f, d, m):
    slow, model, fast = (tk.ContactModel(n, n**spread, f, d, rate) for rate in (0, m, 1e40))
    limits = model.limits()
    low, middle, high = (each.expected()["mean_degree"] for each in (slow, model, fast))
    assert low == pytest.approx(limits["slow_mean_degree"], rel=1e-9, abs=0)
    assert high == pytest.approx(limits["fast_mean_degree"], rel=1e-9, abs=0)
    assert low * (1 - 1e-12) <= middle <= high * (1 + 1e-12)
    triangles = fast.expected()["triangles"]
    assert triangles == pytest.approx(limits["bernoulli_triangles"], rel=1e-9, abs=0)
    assert model.expected()["edges_variance"] >= 0
    assert model.persistence(0) == pytest.approx(1)
    assert model.persistence(1 / d) >= math.exp(-1) - 1e-9


def test_an_uneven_focus_size_is_the_papers_mixture():
    two, three = (tk.ContactModel(50, foci=foci).expected() for foci in (2, 3))
    due = 0.4 * two + 0.6 * three
    due["edges_variance"] += 0.24 * (two["edges"] - three["edges"]) ** 2
    assert tk.ContactModel(50, 20).expected().to_dict() == pytest.approx(due.to_dict())
    assert [process.foci for process in tk.ContactModel(21, 0.7).mixture] == [30]


@pytest.mark.parametrize("migration", [0, 1e-7, 1e-4, 0.3, 40])
def test_coresidence_integrates_the_autocovariance(migration):
    moments = tk.ContactModel(10, foci=4, migration=migration).coresidence(2)
    due, _ = integrate.quad(lambda s: 2 * (2 - s) * 3 / 16 * math.exp(-2 * migration * s), 0, 2)
    assert moments[["mean", "variance"]].tolist() == pytest.approx([0.5, due], rel=1e-9)


def test_equation_11_holds_for_many_foci_and_fast_migration():
    moments = tk.ContactModel(10, foci=10**4, migration=1e4).coresidence([1, 2])
    assert moments["variance_fast"].tolist() == pytest.approx([1e-8, 2e-8], abs=0, rel=1e-9)
    assert np.allclose(moments["variance"] / moments["variance_fast"], 1, rtol=1e-3)


def test_no_formation_means_no_ties():
    model = tk.ContactModel(10, 5, formation=0)
    assert not model.expected().any()
    assert model.limits()["theta"] == -math.inf
    assert model.persistence(0.2) == pytest.approx(math.exp(-1))


def test_persistence_falls_to_the_density():
    model = tk.ContactModel(100, 10)
    assert model.persistence(1e308) == pytest.approx(model.expected()["mean_degree"] / 99)


def test_saturation_solves_its_equation():
    law = saturation(500, 0.12, 12)
    assert law.round(2).tolist() == [11.36, 0.59]
    rate = math.sqrt(499 * 0.12 / 0.88 * law["mean_degree"])
    assert law["saturated"] == pytest.approx(
        stats.poisson.pmf(12, rate) / stats.poisson.cdf(12, rate)
    )
    assert saturation(10**6, 1e-6, 500).tolist() == pytest.approx([1, 0])
    assert saturation(10**15, 1 - 1e-12, 1).tolist() == pytest.approx([1, 1])
