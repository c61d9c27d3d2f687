"""A covariate far from zero gives the same model as the centred one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import tiekit as tk

SCHOOL = tk.datasets.load("school")
DAYS = np.random.default_rng(0).integers(-3, 4, SCHOOL.n).astype(float)
CLOSURE = "nodematch('grade') + gwesp(0.25, fixed=TRUE)"


def dated(level, net=SCHOOL):
    nodes = net.nodes.reset_index().assign(
        day=DAYS[: net.n] + level, later=DAYS[: net.n] + level + 1
    )
    value = None if net.values is None else net.edges.columns[2]
    return tk.Network(net.edges, nodes, net.directed, value)


@pytest.mark.parametrize("level", [2_000, 2e7, -1.7e9])
def test_an_exact_fit_is_the_centred_logistic_regression(level, tmp_path):
    tail, head = np.triu_indices(SCHOOL.n, 1)
    tied = np.zeros((SCHOOL.n,) * 2)
    tied[tuple(SCHOOL.ties.T)] = 1
    truth = sm.Logit(tied[tail, head], sm.add_constant(DAYS[tail] + DAYS[head])).fit(disp=False)
    tk.ergm(dated(level), "edges + nodecov('day')").save(tmp_path / "fit.tiekit")
    fit, back = tk.load(tmp_path / "fit.tiekit"), np.array([[1, -2 * level], [0, 1]])
    assert fit.params.to_numpy() == pytest.approx(back @ truth.params, rel=1e-6)
    assert fit.cov_params().to_numpy() == pytest.approx(back @ truth.cov_params() @ back.T, 1e-6)
    assert fit.llf == pytest.approx(truth.llf, abs=1e-4)
    plain = tk.ergm(dated(0), "edges + nodecov('day')")
    pair = SCHOOL.ids[:2]
    assert str(fit.explain(*pair)).count("nan") == 0
    assert fit.effects()["se"].to_numpy() == pytest.approx(plain.effects()["se"], rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("nodecov('day') + nodemix('sex', levels2=TRUE)", {}),
        ("nodecov('day') + nodefactor('grade', levels=TRUE)", {}),
        (f"nodecov('day') + edges + {CLOSURE}", {"method": "mple"}),
        (f"nodecov('day') + edges + {CLOSURE}", {}),
        (f"nodecov('day') + {CLOSURE}", {"constraints": "edges"}),
    ],
)
def test_the_slope_is_that_of_the_centred_covariate(formula, options):
    plain, fit = (tk.ergm(dated(x), formula, seed=1, **options) for x in (0, 2e7))
    assert fit.params.iloc[0] == pytest.approx(
        plain.params.iloc[0], abs=1e-7 + 5 * plain.mcse.iloc[0]
    )
    assert fit.bse.iloc[0] == pytest.approx(plain.bse.iloc[0], rel=0.2)
    if not options:
        assert fit.llf == pytest.approx(plain.llf, abs=1e-4 + 5 * plain.llf_mcse)
        drawn = fit.simulate(30, seed=1).statistics[
            "nodematch.grade" if "gwesp" in formula else "nodecov.day"
        ]
        assert abs(drawn.mean() - tk.statistics(fit.net, formula)[drawn.name]) < drawn.std()


def test_covariates_that_are_collinear_once_centred_are_still_refused():
    with pytest.raises(tk.DataSupportError, match="collinear"):
        tk.ergm(dated(2e7), "edges + nodecov('day') + nodecov('later')")
    with pytest.raises(tk.DataSupportError, match="collinear"):
        tk.ergm(SCHOOL, tk.terms.edges() + tk.terms.edgecov(np.full((SCHOOL.n,) * 2, 2e7 + 0.1)))
    with pytest.raises(tk.DataSupportError, match="same in every network"):
        level = tk.terms.edgecov(np.full((SCHOOL.n,) * 2, 2e7 + 0.1))
        tk.ergm(SCHOOL, level + CLOSURE, constraints="edges", seed=1)


def test_counts_and_panels():
    rng = np.random.default_rng(1)
    ties = SCHOOL.edges.assign(count=rng.integers(1, 4, len(SCHOOL.ties)))
    counts = tk.Network(ties, SCHOOL.nodes.reset_index(), value="count")
    waves = [SCHOOL.with_ties(SCHOOL.ties[rng.random(len(SCHOOL.ties)) < 0.7]) for _ in range(3)]
    operators = "Form(~edges + nodecov('day')) + Persist(~edges + nodecov('day'))"
    for fitted in (
        lambda x: tk.ergm(dated(x, counts), "sum + nodecov('day') + nonzero", reference="Poisson"),
        lambda x: tk.tergm([dated(x, wave) for wave in waves], operators),
    ):
        plain, fit = fitted(0), fitted(2e7)
        assert fit.params.iloc[1::2].to_numpy() == pytest.approx(plain.params.iloc[1::2], abs=1e-6)
        assert fit.bse.iloc[1::2].to_numpy() == pytest.approx(plain.bse.iloc[1::2], rel=1e-5)


@pytest.mark.parametrize("level", [20_000, -2e7, 1.7e9])
@pytest.mark.parametrize(
    ("terms", "method"),
    [
        ("edges", "mle"),
        ("nodemix('sex', levels2=TRUE)", "mle"),
        (f"edges + {CLOSURE}", "mple"),
        (f"edges + {CLOSURE}", "mle"),
    ],
)
def test_an_offsets_level_moves_only_the_intercepts(level, terms, method):
    formula, options = f"{terms} + offset(nodecov('day'))", {"precision": 0.1, "seed": 1}
    plain, fit = (
        tk.ergm(dated(x), formula, method, offset_coef=[0.1], **options) for x in (0, level)
    )
    is_intercept = fit.params.index.str.match("edges|mix")
    errors = (fit.params + 0.2 * level * is_intercept - plain.params).abs()
    assert (errors <= 1e-5 + 4 * (fit.mcse + plain.mcse)).all()


@pytest.mark.parametrize(
    ("degree", "terms"), [(2, "edges"), (3, "edges"), (2, f"edges + {CLOSURE}")]
)
def test_a_polynomial_in_years_is_the_one_in_ages(degree, terms):
    def fitted(level):
        powers = {f"x{k}": (SCHOOL.nodes.grade + level) ** k for k in range(1, degree + 1)}
        formula = " + ".join([terms, *(f"nodecov('{name}')" for name in powers)])
        return tk.ergm(SCHOOL.with_attributes(pd.DataFrame(powers)), formula, seed=1)

    plain, fit = fitted(-9.0), fitted(2000.0)
    error = 4 * np.hypot(plain.mcse.iloc[-1], fit.mcse.iloc[-1])
    assert fit.params.iloc[-1] == pytest.approx(plain.params.iloc[-1], rel=1e-4, abs=error)
    assert fit.bse.iloc[-1] == pytest.approx(plain.bse.iloc[-1], rel=0.15 if error else 1e-4)
    if not error:
        assert fit.llf == pytest.approx(plain.llf, abs=1e-3)
