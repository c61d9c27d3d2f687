"""Two-mode terms give ergm's names and values, and terms that mean nothing there are refused."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiekit as tk

ERGM = json.loads((Path(__file__).parent / "ergm_statistics.json").read_text())
NODES = pd.DataFrame(ERGM["nodes"]).assign(id=range(1, 17), mode=[0] * 9 + [1] * 7)
TIES = np.argwhere(ERGM["incidence"]) + np.array([1, 10])
NET = tk.Network(TIES, NODES, bipartite="mode")
NETWORKS = {
    "two_mode": NET,
    "undirected": tk.Network(TIES, NODES),
    "directed": tk.Network(np.vstack([TIES, TIES[TIES[:, 1] > 11, ::-1]]), NODES, directed=True),
}
SHUFFLED = tk.Network(TIES, NODES.sample(frac=1, random_state=1), bipartite="mode")


@pytest.mark.parametrize(("kind", "formula", "expected"), ERGM["statistics"])
def test_statistics_equal_ergms(kind, formula, expected):
    found = tk.statistics(NETWORKS[kind], formula)
    assert list(found.index) == list(expected)
    np.testing.assert_allclose(found, list(expected.values()), rtol=1e-12)
    if kind == "two_mode" and "sociality" not in formula:
        pd.testing.assert_series_equal(tk.statistics(SHUFFLED, formula), found)


def test_single_nodes_are_chosen_by_id_or_by_position_in_their_mode():
    assert tk.statistics(SHUFFLED, "b2sociality(I(11))").to_dict() == {"b2sociality.11": 6}
    second = np.flatnonzero(SHUFFLED.modes)[1]
    degree = (SHUFFLED.ids[second] == TIES).sum()
    assert tk.statistics(SHUFFLED, "b2sociality(2)").to_dict() == {
        f"b2sociality{second + 1}": degree
    }


@pytest.mark.parametrize("filler", [None, "not asked"])
@pytest.mark.parametrize("mode", [1, 2])
def test_the_other_modes_attributes_do_not_matter(mode, filler):
    nodes = NODES.astype({"x": object})
    nodes.loc[nodes["mode"] != mode - 1, ["g", "x"]] = filler
    formula = (
        "b#cov('x') + b#factor('g') + b#factor('x') + b#nodematch('g') + b#degree(2, by='g') + "
        f"gwb#degree(1, TRUE, 'g') + b{3 - mode}factordistinct('g')"
    ).replace("#", str(mode))
    found = tk.statistics(tk.Network(TIES, nodes, bipartite="mode"), formula)
    pd.testing.assert_series_equal(found, tk.statistics(NET, formula))


def test_a_value_missing_within_the_mode():
    nodes = NODES.assign(x=NODES.x.mask(NODES.id == 1))
    net = tk.Network(TIES, nodes, bipartite="mode")
    with pytest.raises(tk.InputError, match=r"missing for 1 node \(1\)"):
        tk.statistics(net, "b1cov('x')")
    mean = NODES.x[1:9].mean()
    assert tk.statistics(net, "b1cov('x', missing='mean')").item() == 82 + 3 * (mean - 3)


def test_stars_within_chosen_levels():
    # The "a" nodes 12 and 13 have the "a" neighbours 6, and 1 and 3.
    assert tk.statistics(NET, "b2star(2, 'g', levels='a')").item() == 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        *(
            (term, "no triangles")
            for term in [
                "triangle",
                "esp(1)",
                "gwesp",
                "transitiveties",
                "cyclicalties",
                "cycle(5)",
            ]
        ),
        ("mutual", "needs a directed network"),
        ("nodecov('age')", "missing for all of mode 2.*b1cov"),
        ("b2factor('age')", "missing for all of mode 2.*b1factor"),
        ("nodemix('g', levels=1)", "b1levels and b2levels"),
        ("b1sociality(I(12))", "Node 12 is of the other mode"),
        ("b1nodematch('g', alpha=0.5, beta=0.5)", "not both"),
        ("b1nodematch('g', alpha=2)", "alpha"),
        ("b1nodematch('g', levels=FALSE)", "No level is left"),
        ("b1degree(1, levels=1)", "none is given"),
        ("gwb1degree(attr='g')", "fixed=TRUE"),
        ("b1starmix(2:3, 'g')", "one k"),
    ],
)
def test_refusals_name_the_term_and_the_cause(formula, message):
    nodes = NODES.assign(age=NODES.x.mask(NODES["mode"] == 1))
    with pytest.raises(tk.InputError, match=f"In {formula.split('(')[0]}.*{message}"):
        tk.statistics(tk.Network(TIES, nodes, bipartite="mode"), formula)


def test_one_mode_networks_refuse_two_mode_terms_and_constraints():
    formulas = [
        formula for _, formula, _ in ERGM["statistics"] if formula.startswith(("b1", "gwb"))
    ]
    for formula in formulas:
        with pytest.raises(tk.InputError, match="needs a two-mode network"):
            tk.statistics(NETWORKS["undirected"], formula)
    with pytest.raises(tk.InputError, match=r"b2degrees.*needs a two-mode network"):
        tk.simulate(NETWORKS["undirected"], "edges", [0], constraints="b2degrees")


def test_too_many_levels_are_refused():
    net = tk.Network([], pd.DataFrame({"id": range(200), "k": range(200)}))
    with pytest.raises(tk.InputError, match="200 ways"):
        tk.statistics(net, "degree(1, by='k')")


def test_terms_are_python_functions_too():
    formula = tk.terms.gwb2dsp(0.5, fixed=True) + tk.terms.b1degree([1, 2], by="g")
    assert tk.terms.as_formula(str(formula)) == formula == pickle.loads(pickle.dumps(formula))


def test_an_attribute_of_one_mode_by_hand():
    nodes = pd.DataFrame({"id": list("abcwxyz"), "mode": [0, 0, 0, 1, 1, 1, 1]})
    nodes["age"] = pd.Series([20, 30, 50])
    net = tk.Network([("a", "w"), ("a", "x"), ("b", "x")], nodes, bipartite="mode")
    found = tk.statistics(net, 'b1degree(0:1) + b2degree(0:1) + b1cov("age")')
    assert found.tolist() == [1, 1, 2, 1, 70]
