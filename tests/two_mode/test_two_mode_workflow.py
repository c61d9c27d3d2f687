"""Everything that follows a fit keeps to the dyads between the modes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import tiekit as tk
from incidence import TwoModeGraphs
from scipy.special import expit

FORMULA = "edges + b1cov('age') + b2factor('kind')"


def members(seed=0):
    """30 people and 12 clubs in no order, each with an attribute that the other lacks."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": [f"p{k}" for k in range(30)], "age": rng.normal(size=30)})
    clubs = pd.DataFrame({"id": [f"c{k}" for k in range(12)], "kind": list("ab" * 6)})
    dyads = people.merge(clubs, how="cross", suffixes=("", "2"))
    chance = expit(-1.8 + 0.5 * dyads.age + 0.6 * (dyads.kind == "b"))
    dyads["tie"] = np.random.default_rng(seed + 1).random(360) < chance
    nodes = pd.concat([people.assign(mode=1), clubs.assign(mode=2)]).sample(frac=1, random_state=0)
    ties = dyads.loc[dyads.tie, ["id", "id2"]].to_numpy()
    return tk.Network(ties, nodes, bipartite="mode"), dyads


NET, DYADS = members()


@pytest.fixture(scope="module")
def dependent():
    return tk.ergm(NET, f"{FORMULA} + gwb1degree(0.5, fixed=TRUE) + b2dsp(2)", seed=1)


def test_independent_fits_predictions_and_effects_are_logistic_regressions():
    x = np.column_stack([np.ones(360), DYADS.age, DYADS.kind == "b"])
    logit, fit = sm.Logit(DYADS.tie * 1.0, x).fit(disp=0), tk.ergm(NET, FORMULA)
    np.testing.assert_allclose([fit.params, fit.bse], [logit.params, logit.bse], rtol=1e-6)
    assert (fit.nobs, fit.llf, fit.bic) == pytest.approx((360, logit.llf, logit.bic))
    predicted = fit.predict().set_index(["source", "target"]).probability
    np.testing.assert_allclose(
        predicted[pd.MultiIndex.from_frame(DYADS[["id", "id2"]])], logit.predict()
    )
    slope = logit.get_margeff().margeff[0]
    assert fit.effects().loc["b1cov.age", "effect"] == pytest.approx(slope)


def test_sources_are_of_the_first_mode():
    again = tk.Network(NET.edges, bipartite=True)
    assert {name[0] for name in again.ids[again.modes == 0]} == {"p"}


def test_a_plot_tells_the_modes_by_shape():
    from matplotlib.figure import Figure

    nodes = NET.nodes.assign(age=np.arange(42.0)).reset_index()
    ax = tk.Network(NET.edges, nodes, bipartite="mode").plot("age", ax=Figure().subplots())
    assert [len(path) == 5 for path in ax.collections[-1].get_paths()] == list(NET.modes == 1)


def test_reports_and_saving(dependent, tmp_path):
    table = dependent.gof(draws=30, seed=1)
    totals = table.groupby(level=0)[["observed", "mean"]].sum()
    expected = {"b1degree": 30, "b2degree": 12, "b1dsp": 435, "b2dsp": 66}
    for name, units in expected.items():
        assert totals.loc[name].tolist() == pytest.approx([units, units])
    assert len(dependent.predict()) == 360
    dependent.save(tmp_path / "fit")
    loaded = tk.load(tmp_path / "fit")
    assert loaded.net == NET and loaded.params.equals(dependent.params)
    assert loaded.simulate(2, seed=1)[1] == dependent.simulate(2, seed=1)[1]


def test_null_tests_against_enumeration():
    graphs = TwoModeGraphs.between("01010101")
    ties = [(0, 1), (0, 3), (1, 2), (2, 3), (2, 5), (4, 5), (4, 7), (1, 6)]
    start, degrees = graphs.indices([ties])[0], graphs.out_degrees
    net, cycles = graphs.network(start), graphs.statistics("cycle(4)")
    for null, kept in [
        ("degree", degrees),
        ("b1degree", degrees[:, ::2]),
        ("b2degree", degrees[:, 1::2]),
        ("density", degrees.sum(axis=1, keepdims=True)),
    ]:
        exact = cycles[(kept == kept[start]).all(axis=1)]
        found = tk.null_test(net, "cycle(4)", null, draws=2000, seed=1)
        assert found["mean"].item() == pytest.approx(exact.mean(), abs=4 * exact.std() / 2000**0.5)
    observed = tk.null_test(net, ["clustering", "centralization"], draws=2, seed=1)["observed"]
    # One four-cycle and 12 three-paths; both modes have the degrees 1, 2, 2 and 3.
    assert observed.tolist() == pytest.approx([4 / 12, 4 / 12, 4 / 12])


def test_a_panel_whose_members_change():
    waves = [members(seed)[0] for seed in range(3)]
    waves[0] = waves[0].subnetwork(waves[0].ids.drop(["p3", "c5"]))
    panel = tk.Panel(waves)
    formula = "Form(~edges + b1cov('age') + b2sociality('c5') + b1degree(2)) + Persist(~edges)"
    found = tk.transition_statistics(panel, formula)
    ever = [set(a.edges.query("target == 'c5'").source) for a in waves[1:]]
    assert found.iloc[:, 2].tolist() == [0, len(ever[0] | ever[1])]
    fit = tk.tergm(panel, formula, seed=1)
    assert fit.nobs == 29 * 11 + 360
    assert "b2dsp" in fit.gof(draws=10, seed=1).overall.index
    assert fit.simulate(seed=1)[0].modes is not None


# Estimates and standard errors from ergm and tergm, with an effective sample size of 400.
@pytest.mark.parametrize(
    ("formula", "constraints", "params", "errors"),
    [
        (
            f"{FORMULA} + gwb1degree(0.5, fixed=TRUE) + b2dsp(2)",
            None,
            [-1.5707, 0.5858, 0.5144, -0.7425, 0.0823],
            [0.3059, 0.2247, 0.2789, 0.7034, 0.2808],
        ),
        (
            "b2factor('kind') + b2nodematch('kind', beta=0.5) + gwb1dsp(0.5, fixed=TRUE)",
            "b1degrees",
            [0.4088, -0.0933, 0.0489],
            [0.3158, 0.6257, 0.1033],
        ),
        (
            "Form(~edges + b1cov('age') + b1star(2)) + Persist(~edges + b2concurrent)",
            None,
            [-2.0775, 0.4694, 0.1435, -0.9093, -0.3213],
            [0.4121, 0.2613, 0.0918, 0.3989, 1.0202],
        ),
    ],
)
def test_fits_agree_with_r(formula, constraints, params, errors):
    if "Form" in formula:
        fit = tk.tergm(tk.Panel([NET, members(1)[0]]), formula, precision=0.025, seed=1)
    else:
        fit = tk.ergm(NET, formula, constraints=constraints, precision=0.025, seed=1)
    assert (abs(fit.params - params) < 0.2 * np.array(errors)).all()
    np.testing.assert_allclose(fit.bse, errors, rtol=0.15)
