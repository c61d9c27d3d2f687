import itertools

import numpy as np
import pandas as pd
import pytest
import tiekit as tk
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

IDS = list("abcde")
DISTANCE = pd.DataFrame(abs(np.subtract.outer(*[2.0 ** np.arange(5)] * 2)), IDS, IDS)


def as_matrix(net, data):
    covariate = net.align_covariate(data, "x")
    matrix = np.full((net.n, net.n), covariate.default)
    matrix[tuple(covariate.pairs.T)] = covariate.values
    if not net.directed:
        matrix[tuple(covariate.pairs.T[::-1])] = covariate.values
    np.fill_diagonal(matrix, 0)
    return matrix


@given(
    st.permutations(IDS),
    st.permutations(IDS),
    st.lists(st.sampled_from([0, 1, -2.5, np.nan]), min_size=10, max_size=10),
    st.sampled_from(["both", "upper", "lower", "upper, blank", "lower, blank"]),
)
def test_any_order_and_either_triangle_give_the_same_covariate(nodes, labels, values, form):
    assume(not np.isnan(values).all())
    truth = np.zeros((5, 5))
    truth[np.triu_indices(5, 1)] = values
    truth = pd.DataFrame(truth + truth.T, IDS, IDS)
    given = truth.loc[labels, labels]
    if form != "both":
        kept = np.tri(5, k=-1, dtype=bool)
        given = given.where(kept.T if "upper" in form else kept, np.nan if "blank" in form else 0)
    np.testing.assert_array_equal(as_matrix(tk.Network([], nodes), given), truth.loc[nodes, nodes])


def test_every_layout_gives_the_same_covariate():
    net = tk.Network([], IDS)
    long = [(i, j, DISTANCE.loc[i, j]) for i, j in itertools.permutations(IDS, 2)]
    triangle = DISTANCE.where(np.tri(5, dtype=bool), 0)
    for form in (
        DISTANCE.to_numpy(),
        DISTANCE.to_numpy().tolist(),
        DISTANCE.loc[list("cadeb"), list("edcba")],
        DISTANCE.reindex(index=[*IDS, "z"], columns=["z", *IDS], fill_value=9),
        DISTANCE.reset_index(),
        DISTANCE.stack(),
        DISTANCE + np.tri(5) * DISTANCE * 1e-15,
        triangle.loc[list("cadeb"), list("cadeb")],
        sparse.csr_array(triangle.to_numpy()),
        pd.DataFrame(long, columns=["from", "to", "km"]),
        {(i, j): value for i, j, value in long if i > j},
        tk.Network(long, IDS[::-1]),
    ):
        np.testing.assert_allclose(as_matrix(net, form), DISTANCE, rtol=1e-14)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_rows_are_senders(size):
    matrix = np.arange(1.0, size**2 + 1).reshape(size, size)
    ids = range(1, size + 1)
    net = tk.Network([], ids, directed=True)
    for form in (matrix, matrix.tolist(), pd.DataFrame(matrix, ids, map(str, ids)).iloc[::-1]):
        np.testing.assert_array_equal(as_matrix(net, form), matrix * (1 - np.eye(size)))


def test_one_triangle_for_a_directed_network_is_questioned():
    with pytest.warns(tk.TiekitWarning, match="one direction only"):
        tk.Network([], IDS, directed=True, covariates={"km": np.triu(DISTANCE)})


def test_sparse_input_stays_sparse():
    matrix = sparse.coo_array(([2.0, np.nan], ([99_999, 5], [70_000, 4])), (100_000, 100_000))
    covariate = tk.Network([], 100_000, covariates={"x": matrix}).covariates["x"]
    assert covariate.pairs.tolist() == [[4, 5], [70_000, 99_999]]
    np.testing.assert_array_equal(covariate.values, [np.nan, 2])


def test_unlisted_dyads_take_the_default():
    net = tk.Network([], IDS).with_covariate("km", [("b", "a", 0), ("a", "c", 3)], default=np.nan)
    values = net.covariates["km"].at(np.array([[0, 1], [0, 2], [3, 4]]))
    np.testing.assert_array_equal(values, [0, 3, np.nan])


def test_a_two_mode_covariate_may_be_rectangular():
    nodes = pd.DataFrame({"id": list("xayb"), "mode": [1, 0, 1, 0]})
    net = tk.Network([], nodes, bipartite="mode")
    for form in (
        pd.DataFrame([[1, 2], [3, 4]], list("ba"), list("xy")),
        np.array([[3, 4], [1, 2]]),
    ):
        assert as_matrix(net, form)[np.ix_([1, 3], [0, 2])].tolist() == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DISTANCE.iloc[:4, :4], "Nodes missing.*'e'"),
        (DISTANCE + np.tri(5), r"not symmetric: \('a', 'b'\) is 1 and \('b', 'a'\) is 2"),
        (DISTANCE.replace(1, np.inf), "infinite"),
        (np.ones((4, 4)), "needs 5 by 5"),
        ([("a", "b", 1), ("b", "a", 2)], "conflict"),
        ([("y", "z", 1)], "Unknown ids"),
        (pd.DataFrame({"i": ["a"], "j": ["b"], "p": [1], "q": [2]}), "which column"),
    ],
)
def test_unusable_covariates_are_refused(data, message):
    with pytest.raises(tk.InputError, match=message):
        tk.Network([], IDS, covariates={"km": data})


def test_a_bare_matrix_needs_a_node_order():
    with pytest.raises(tk.InputError, match="no labels"):
        tk.Network([("b", "a"), ("c", "d")], covariates={"km": np.ones((4, 4))})


def test_pairs_by_id():
    net = tk.Network([], IDS, directed=True)
    assert net.align_pairs([("e", "a"), ("b", "c"), ("e", "a")]).tolist() == [[1, 2], [4, 0]]
    assert net.align_pairs(tk.Network([("d", "b")])).tolist() == [[1, 3], [3, 1]]
    assert net.positions(["e", "a"]).tolist() == [4, 0]
    with pytest.raises(tk.InputError, match="'z'"):
        net.positions(["a", "z"])


@pytest.mark.parametrize("n", [2, 5])
@pytest.mark.parametrize(
    "cells", [[[0, 1, 2], [1, 0, 2], [2, 2, 0]], [[1, 0, 7], [0, 1, 9], [7, 9, 1]]]
)
def test_three_unlabelled_rows_that_may_be_a_matrix_are_refused(cells, n):
    with pytest.raises(tk.InputError, match="rows of pairs or a matrix"):
        tk.Network([(0, 1)], n, covariates={"w": pd.DataFrame(cells)})


@pytest.mark.parametrize("second", [[5, 6], [5, 6, 7], [5, 6, 7, 8, 9], ["a", "b"]])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_matrix_labelled_by_two_modes_is_no_edge_list(second, transposed):
    nodes = pd.DataFrame({"id": [*range(5), *second], "mode": [1] * 5 + [2] * len(second)})
    cells = pd.DataFrame(np.eye(2, dtype=int)[np.arange(5) % 2][:, np.arange(len(second)) % 2])
    cells.columns = second
    given = cells.T if transposed else cells
    ties = [(0, second[0]), (1, second[1]), (2, second[1])]
    net = tk.Network(ties, nodes, bipartite="mode", covariates={"w": given})
    assert tk.statistics(net, "edgecov('w')").item() == 2
    expected = {pair for pair, cell in cells.stack().items() if cell}
    edges = tk.Network(given, nodes, bipartite="mode").edges
    assert set(zip(edges["source"], edges["target"], strict=True)) == expected
    if len(second) > 3:
        assert len(tk.Network(given, bipartite="mode").ties) == len(expected)
    with pytest.raises(tk.InputError, match="missing from the row or column labels"):
        net.with_covariate("short", cells[1:])


def test_a_filtered_two_mode_edge_list_without_a_header_is_no_matrix():
    nodes = pd.DataFrame({"id": range(6), "mode": [1, 1, 1, 2, 2, 2]})
    ties = pd.DataFrame([(0, 3), (0, 4), (1, 3), (1, 5), (2, 4), (2, 5)])[3:]
    net = tk.Network(ties, nodes, bipartite="mode")
    assert net.ties.tolist() == [[1, 5], [2, 4], [2, 5]]


def test_a_heading_that_is_also_an_id_makes_no_matrix():
    nodes = pd.DataFrame({"id": [0, 1, "source", "river"], "mode": [1, 1, 2, 2]})
    ties = pd.DataFrame({"source": [0, 1], "target": ["river", "source"]})
    assert tk.Network(ties, nodes, bipartite="mode").ties.tolist() == [[0, 3], [1, 2]]
