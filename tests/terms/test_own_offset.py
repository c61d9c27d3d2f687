"""A term beside its own offset: the estimate is the plain one less the offset."""

import numpy as np
import pytest
import tiekit as tk
from scipy.special import expit, logit

SCHOOL = tk.datasets.load("school")
FORMULA = "offset(edges) + edges"


def test_the_fit_has_its_closed_form(tmp_path):
    fit = tk.ergm(SCHOOL, FORMULA, offset_coef={"edges": -np.log(SCHOOL.n)})
    dyads, density = SCHOOL.dyad_count, len(SCHOOL.ties) / SCHOOL.dyad_count
    assert list(fit.params.index) == ["offset(edges)", "edges"]
    assert fit.params["edges"] == pytest.approx(logit(density) + np.log(SCHOOL.n))
    variance = fit.cov_params().loc["edges", "edges"]
    assert variance == pytest.approx(1 / (dyads * density * (1 - density)))
    fit.save(tmp_path / "fit.tiekit")
    assert tk.load(tmp_path / "fit.tiekit").params.equals(fit.params)


def test_simulation_adds_the_two():
    coef = {"edges": 1.0, "offset(edges)": -5.0}
    drawn = tk.simulate(SCHOOL, FORMULA, coef, 400, seed=1).statistics
    expected = SCHOOL.dyad_count * expit(-4)
    assert drawn["edges"].equals(drawn["offset(edges)"])
    assert abs(drawn["edges"].mean() - expected) < 4 * np.sqrt(expected / 400)


def test_a_dependent_term():
    net = tk.datasets.load("friends")[0]
    a = np.asarray(net.to_matrix())
    both, one = (a * a.T).sum() / 2, (a * (1 - a.T)).sum()
    none = net.dyad_count / 2 - both - one
    fit = tk.ergm(net, FORMULA + " + mutual + offset(mutual)", offset_coef=[-2, 1], seed=1)
    exact = [np.log(one / 2 / none) + 2, np.log(4 * both * none / one**2) - 1]
    np.testing.assert_allclose(fit.params[["edges", "mutual"]], exact, atol=0.05)


def test_a_temporal_model():
    panel = tk.datasets.load("friends")
    plain = tk.tergm(panel, "Form(~edges) + Persist(~edges)")
    fit = tk.tergm(panel, f"Form(~{FORMULA}) + Persist(~edges)", offset_coef=[-3])
    np.testing.assert_allclose(fit.params[plain.params.index], plain.params + np.array([3, 0]))


def test_the_offset_does_not_hide_nesting():
    full = tk.ergm(SCHOOL, "edges + offset(edges) + nodematch('sex')", offset_coef=[-3])
    ranking = tk.compare({"null": tk.ergm(SCHOOL, "edges"), "full": full})
    assert ranking.loc["full", "against"] == "null"


def test_two_offsets_are_a_repeat():
    with pytest.raises(tk.InputError, match=r"offset\(edges\) more than once"):
        tk.statistics(SCHOOL, "offset(edges) + offset(edges)")
