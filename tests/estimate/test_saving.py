"""Fits whose formulas or constraints hold Python objects."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import tiekit as tk
from scipy import sparse
from tiekit import constraints, terms

RNG = np.random.default_rng(0)
IDS = [datetime.date(2020, 1, day) for day in range(12, 0, -1)]
W = np.triu(RNG.normal(size=(12, 12)), 1)
W += W.T
PAIRS = np.argwhere(np.triu(np.ones((12, 12)), 1))
NET = tk.Network.from_positions(pd.DataFrame(index=IDS), PAIRS[RNG.random(66) < 0.4])
LABELLED = pd.DataFrame(W, IDS, IDS)
LONG = pd.DataFrame(
    {"source": [IDS[k] for k in PAIRS[:, 0]], "target": [IDS[k] for k in PAIRS[:, 1]]}
).assign(value=W[tuple(PAIRS.T)])


def reloaded(fit, tmp_path):
    fit.save(tmp_path / "fit.tiekit")
    return tk.load(tmp_path / "fit.tiekit")


@pytest.mark.parametrize(
    "x",
    [W, LABELLED.iloc[::-1], LONG, sparse.csr_array(W), tk.Network(LONG, IDS, value="value")],
    ids=lambda x: type(x).__name__,
)
def test_an_inline_covariate_is_saved(x, tmp_path):
    nested = terms.offset(terms.Label(terms.edgecov(x, "w"), "again"))
    fit = tk.ergm(NET, "edges" + terms.edgecov(x, "w") + nested, offset_coef=[0.1])
    for loaded in (reloaded(fit, tmp_path), pickle.loads(pickle.dumps(fit))):
        assert str(loaded.summary()) == str(fit.summary())
        observed = tk.statistics(loaded.net, loaded.formula)
        assert observed.iloc[1:].tolist() == pytest.approx([W[tuple(NET.ties.T)].sum()] * 2)


@pytest.mark.parametrize(
    "given",
    [
        constraints.bd(maxout={IDS[0]: 8, IDS[3]: 9}),
        constraints.bd(maxout=pd.Series([8, 9], IDS[:2])),
        constraints.fixedas([(IDS[0], IDS[1]), (IDS[2], IDS[5])]),
        constraints.fixedas(LONG.iloc[:9, :2]),
        constraints.Dyads(terms.edgecov(1.0 * (W > 1))),
    ],
)
@pytest.mark.filterwarnings("ignore:.*will be frozen")
def test_inline_constraints_are_saved(given, tmp_path):
    fit = tk.ergm(NET, "edges", "mple", constraints=given)
    loaded = reloaded(fit, tmp_path)
    assert loaded.nobs == fit.nobs
    assert list(loaded.simulate(5, seed=1)) == list(fit.simulate(5, seed=1))


def test_a_temporal_fit_keeps_its_inline_covariate(tmp_path):
    later = NET.with_ties(PAIRS[RNG.random(66) < 0.4])
    fit = tk.tergm([NET, later], terms.Form("edges" + terms.edgecov(LABELLED)) + "Persist(~edges)")
    assert reloaded(fit, tmp_path).llf == fit.llf


def test_a_python_function_is_refused_by_name_and_leaves_no_file(tmp_path):
    fit = tk.ergm(NET, "edges" + terms.degree_term("roots", np.sqrt), "mple")
    with pytest.raises(tk.InputError, match=r"term roots is a Python function.*to_csv"):
        fit.save(tmp_path / "fit.tiekit")
    assert not list(tmp_path.iterdir())
