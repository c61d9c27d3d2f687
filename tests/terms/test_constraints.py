import itertools
import math

import numpy as np
import pandas as pd
import pytest
import tiekit as tk
from tiekit import constraints, references
from tiekit.model.constraints import as_constraints
from tiekit.model.references import as_reference

IDS = list("abcde")
NODES = pd.DataFrame({"id": IDS, "camp": list("uvuvu"), "cap": [3, 1, None, 2, 0]})


def network(ties=(("a", "c"), ("b", "d")), directed=False, **options):
    return tk.Network(list(ties), NODES, directed, **options)


def frozen(net, given):
    """The frozen dyads, by id."""
    pairs = np.array(list(itertools.permutations(range(net.n), 2)))
    flags = as_constraints(given).space(net).frozen(pairs)
    found = {IDS[i] + IDS[j] for i, j in pairs[flags]}
    if net.directed:
        return found
    assert found == {dyad[::-1] for dyad in found}
    return {dyad for dyad in found if dyad[0] < dyad[1]}


ACROSS = {"ab", "ad", "bc", "be", "cd", "de"}


@pytest.mark.parametrize(
    ("given", "dyads"),
    [
        (None, set()),
        ("~.", set()),
        ("blockdiag('camp')", ACROSS),
        ("blocks('camp', levels2=2)", ACROSS),
        ("blocks('camp', levels2='v.u')", ACROSS),
        ("Dyads(fix=~nodemix('camp', levels2=2))", ACROSS),
        ("Dyads(fix=~sociality(nodes='e'))", {"ae", "be", "ce", "de"}),
        ("fixedas(rbind(c(2, 1), c(3, 5)))", {"ab", "ce"}),
        ("fixedas(present=cbind('c', 'a'), absent=list(c('a', 'b')))", {"ac", "ab"}),
        (constraints.fixedas([("e", "a")]) + "blockdiag('camp')", ACROSS | {"ae"}),
        (constraints.fixedas(pd.DataFrame({"source": ["b"], "target": ["a"]})), {"ab"}),
        (constraints.fixallbut([tuple(dyad) for dyad in ACROSS]), {"ac", "ae", "ce", "bd"}),
        ("fixedas('kin')", {"de"}),
    ],
)
def test_frozen_dyads(given, dyads):
    assert frozen(network(covariates={"kin": [("e", "d")]}), given) == dyads


def test_directed_blocks_freeze_one_direction():
    expected = {tail + head for tail in "bd" for head in "ace"}
    assert frozen(network(directed=True), "blocks('camp', levels2=2)") == expected


def test_the_network_rules_out_dyads_by_itself():
    assert frozen(network(impossible=[("e", "a")]), None) == {"ae"}
    assert frozen(network([("a", "b")], bipartite="camp"), None) == {"ac", "ae", "ce", "bd"}


@pytest.mark.parametrize("given", ["blocks('camp', levels2=2)", "blockdiag('camp')"])
def test_ties_in_blocked_pairs_are_counted_in_a_warning(given):
    net = network([("a", "b"), ("a", "c"), ("d", "e")])
    with pytest.warns(tk.TiekitWarning, match=r"2 starting ties.*frozen.*\(a, b\), \(d, e\)"):
        as_constraints(given).space(net)


def test_conserved_quantities():
    net = network(directed=True)
    assert as_constraints("~edges + odegrees").space(net).conserved == {"edges", "odegrees"}
    assert constraints.idegrees().space(net).conserved == {"idegrees"}
    assert constraints.degrees().space(network()).conserved == {"odegrees", "idegrees"}


@pytest.mark.parametrize(
    "bound",
    [
        "cap",
        [3, 1, math.nan, 2, 0],
        {"e": 0, "d": 2, "b": 1, "a": 3},
        NODES.set_index("id").cap[::-1],
    ],
)
def test_a_bound_for_each_node(bound):
    space = constraints.bd(maxout=bound).space(network())
    assert space.max_out.tolist() == [3, 1, 4, 2, 0]
    assert space.max_out.dtype == np.uint32
    assert space.min_out is space.max_in is space.min_in is None


def test_the_tighter_of_two_bounds_holds():
    given = as_constraints("bd(maxout=2, minin=c(0, 0, 1, NA, 0)) + bd(maxout='cap', maxin=1)")
    space = given.space(network(directed=True))
    assert space.max_out.tolist() == [2, 1, 2, 2, 0]
    assert space.min_in.tolist() == [0, 0, 1, 0, 0]
    assert space.max_in.tolist() == [1] * 5
    space = given.space(network())
    assert (space.max_out.tolist(), space.max_in) == ([1, 1, 1, 1, 0], None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("bd(maxout=2)", "Node a has out-degree 3, which breaks the bound maxout=2"),
        ("bd(minin=1)", "Node a has in-degree 0, which breaks the bound minin=1.*fails for e"),
        ("bd(3)", "maxout"),
        ("bd(maxout=3.5)", "whole number"),
        ("bd(maxout=c(3, 4))", "one for each node"),
        ("bd(maxout='camp')", "must hold numbers"),
        ("fixedas(absent=cbind(1, 2))", r"must be absent but are not: \(a, b\)"),
        ("fixedas(present=cbind(2, 1))", r"must be present but are not: \(b, a\)"),
        ("fixedas(cbind(0, 1))", "positions from 1 to 5"),
        ("blocks('camp')", "Give levels2"),
        ("blockdiag('cap')", "missing for 1 node"),
        ("Dyads(~triangle)", "dyad alone"),
        ("degree", "Did you mean 'degrees'"),
    ],
)
def test_refusals(given, message):
    star = network([("a", "b"), ("a", "c"), ("a", "d")], directed=True)
    with pytest.raises(tk.InputError, match=message):
        as_constraints(given).space(star)


def test_constraints_read_back_from_their_text():
    typed = constraints.bd(maxout=6) + constraints.blockdiag("g") + constraints.fixedas([(0, 1)])
    assert str(typed) == 'bd(maxout=6) + blockdiag("g") + fixedas(list(c(0, 1)))'
    assert as_constraints(str(typed)) == typed
    assert as_constraints(None).is_portable
    assert constraints.Dyads(tk.terms.nodematch("g")).is_portable
    assert not constraints.fixedas(np.eye(3)).is_portable


@pytest.mark.parametrize(
    ("given", "weight"),
    [
        (None, 1),
        ("~Bernoulli", 1),
        ("sparse", 1 / 5),
        ("power_law(0)", 1 / 5),
        (references.power_law(0.3), 5**-0.7),
        (references.volume(40), 1 / 40),
        (references.volume(40, 2), 2 / 40),
        ("volume(interaction=2)", 2),
        ("hypercube(10, 2, dimensions=3)", 8 / 1000),
    ],
)
def test_reference_measures(given, weight):
    reference = as_reference(given)
    assert reference.log_weight(network()) == pytest.approx(math.log(weight))
    assert as_reference(str(reference)) == reference


@pytest.mark.parametrize("given", ["spars", "volume", "volume(0)", "volume(1, 2)", "power_law"])
def test_bad_reference_measures(given):
    with pytest.raises(tk.InputError):
        as_reference(given).log_weight(network())
