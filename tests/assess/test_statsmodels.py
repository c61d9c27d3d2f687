"""With independent dyads an ERGM is a logistic regression, so effects must equal statsmodels'."""

import numpy as np
import pytest
import statsmodels.api as sm
import tiekit as tk


@pytest.mark.parametrize("unobserved", [0, 300])
def test_effects_and_predictions(unobserved):
    school = tk.datasets.load("school").subnetwork(range(1, 91))
    nodes, (tails, heads) = school.nodes, np.triu_indices(90, 1)
    tied = school.to_matrix().to_numpy()[tails, heads]
    seen = np.random.default_rng(1).permutation(len(tied)) >= unobserved
    pairs = school.pair_table(np.column_stack([tails, heads]))
    net = tk.Network(pairs[seen & (tied > 0)], nodes.reset_index(), missing=pairs[~seen])
    grade, score, sex = (nodes[name].to_numpy() for name in ("grade", "score", "sex"))
    x = np.column_stack(
        [np.ones(len(tied)), grade[tails] == grade[heads], abs(score[tails] - score[heads])]
    )
    offset = 0.7 * (sex[tails] == sex[heads])

    fit = tk.ergm(net, "edges + nodematch('grade') + absdiff('score')")
    logit = sm.Logit(tied[seen], x[seen]).fit(disp=False)
    for kind, dummy in [("auto", True), ("derivative", False)]:
        ours, theirs = fit.effects(kind), logit.get_margeff(dummy=dummy)
        assert ours["effect"].to_numpy() == pytest.approx(theirs.margeff, rel=1e-5)
        assert ours["se"].to_numpy() == pytest.approx(theirs.margeff_se, rel=1e-5)
        assert ours[["lower", "upper"]].to_numpy() == pytest.approx(theirs.conf_int(), rel=1e-4)

    formula = "edges + nodematch('grade') + absdiff('score') + offset(nodematch('sex'))"
    fit = tk.ergm(net, formula, offset_coef=[0.7])
    logit = sm.Logit(tied[seen], x[seen], offset=offset[seen]).fit(disp=False)
    p = logit.predict(x, offset=offset)
    assert fit.predict(pairs)["probability"].to_numpy() == pytest.approx(p, rel=1e-5)
    slope = logit.params[2] * (p * (1 - p))[seen].mean()
    assert fit.effects().loc["absdiff.score", "effect"] == pytest.approx(slope, rel=1e-5)
    assert fit.tvalues.index.equals(fit.params.index)
    assert fit.tvalues[:3].to_numpy() == pytest.approx(logit.tvalues, rel=1e-5)
    assert fit.pvalues[:3].to_numpy() == pytest.approx(logit.pvalues, rel=1e-3)
    assert np.isnan(fit.tvalues.iloc[3])  # an offset is given, not tested
