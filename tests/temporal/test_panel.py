import numpy as np
import pandas as pd
import pytest
import reference_data
import tiekit as tk
from hypothesis import given
from hypothesis import strategies as st
from tiekit.data.panel_imputation import imputed


def table(text, columns="source target wave"):
    rows = [[int(x) if x.isdigit() else x for x in row.split()] for row in text.split(",")]
    return pd.DataFrame(rows, columns=columns.split())


EDGES = table("a b 1, b c 1, a b 2, c d 2")


def test_long_tables_equal_networks():
    nodes = table("b 1 5, a 1 4, c 1 6, d 2 9, a 2 7, b 2 5, c 2 6", "id Wave x")
    close = table("a b 1 3, a c 2 8", "source target wave value")
    panel = tk.Panel(EDGES, nodes, missing=table("a d 2"), covariates={"w": close})
    first = tk.Network(
        [("a", "b"), ("b", "c")],
        {"id": list("cab"), "x": [6, 4, 5]},
        covariates={"w": {("a", "b"): 3}},
    )
    second = tk.Network(
        [("b", "a"), ("d", "c")],
        {"id": list("dcba"), "x": [9, 6, 5, 7]},
        missing=[("d", "a")],
        covariates={"w": {("c", "a"): 8}},
    )
    assert panel == tk.Panel([first, second])
    assert panel.ids.tolist() == list("abcd")
    assert panel.present.loc["d"].tolist() == [False, True]
    pd.testing.assert_frame_equal(panel.edges, EDGES)


def test_wide_attributes_vary_by_wave():
    nodes = table("a 1 2, b 3 4, c 5 6, d 7 8", "id x_1 x_2")
    present = table("a 1 1, b 1 1, c 1 1, d 1 0, a 2 1, b 2 1, c 2 1, d 2 1", "id wave present")
    panel = tk.Panel(EDGES, nodes, present=present)
    assert [net.nodes["x"].tolist() for net in panel] == [[1, 3, 5], [2, 4, 6, 8]]


def test_dyads_marked_for_all_waves_may_name_absent_nodes():
    present = table("a 1, b 1, c 1, a 2, b 2, c 2, d 2", "id wave")
    panel = tk.Panel(EDGES, present=present, impossible=[("a", "d"), ("a", "c")])
    assert [len(net.impossible) for net in panel] == [1, 2]


@pytest.mark.parametrize(
    ("labels", "times", "clock"),
    [
        (["w2", "w10"], None, [1, 2]),
        ([2001, 2004], None, [2001, 2004]),
        (["2020-12-30", "2021-01-02"], None, [0, 3]),
        (["spring", "autumn"], {"autumn": 9, "spring": 3}, [3, 9]),
    ],
)
def test_waves_are_put_in_time_order(labels, times, clock):
    edges = EDGES.assign(wave=np.repeat(labels, 2)).iloc[::-1]
    panel = tk.Panel(edges, times=times)
    assert (panel.labels.tolist(), panel.clock.tolist()) == (labels, clock)
    assert panel[0].edges.to_numpy().tolist() == [["a", "b"], ["b", "c"]]


def test_an_edge_list_alone_does_not_make_isolates_absent():
    with pytest.warns(tk.TiekitWarning, match="present isolates"):
        panel = tk.Panel([tk.Network([("a", "b"), ("c", "d")]), tk.Network([("a", "b")])])
    assert panel.audit().transitions.loc[2, "dissolved"] == 1


def test_a_number_and_its_text_are_one_id():
    panel = tk.Panel([tk.Network([(1, 2)], [1, 2, 3]), tk.Network([("2", "1")], ["3", "2", "1"])])
    assert panel[0] == panel[1]


@pytest.mark.parametrize(
    ("labels", "clock"),
    [
        (["-2", "-1"], [-2, -1]),
        (["2019", "2024"], [2019, 2024]),
        (["1", 2], [1, 2]),
        (list(pd.to_timedelta([0, 6], unit="h")), [0, 0.25]),
    ],
)
def test_labels_that_spell_times_are_the_times(labels, clock):
    panel = tk.Panel(EDGES.assign(wave=[x for x in labels for _ in range(2)]).iloc[::-1])
    assert (panel.labels.tolist(), panel.clock.tolist()) == (labels, clock)


def test_a_table_with_waves_as_text_keeps_their_order():
    edges = table("a b 1, b c 2, c d 3")
    panel = tk.Panel(edges, missing=table("a d 1").astype(str))
    assert [net.edges["source"].tolist() for net in panel] == [["a"], ["b"], ["c"]]
    assert panel.audit().waves["missing"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("labels", [["baseline", 1], ["t-2", "t-1"], ["w1", "w01"]])
def test_the_order_of_waves_is_not_guessed(labels):
    with pytest.raises(tk.InputError, match="order of the waves"):
        tk.Panel(EDGES.assign(wave=[x for x in labels for _ in range(2)]))


def test_a_dict_in_alphabetical_order_is_refused():
    waves = dict.fromkeys(["w1", "w10", "w2"], tk.Network([], 2))
    with pytest.raises(tk.InputError, match="time order"):
        tk.Panel(waves)
    assert tk.Panel(waves, times=[1, 2, 3]).labels.tolist() == list(waves)


def test_a_copy_keeps_the_times():
    assert tk.Panel(tk.Panel(EDGES, times=[3, 8])).clock.tolist() == [3, 8]


def test_a_wave_that_only_another_table_names_is_pointed_out():
    with pytest.warns(tk.TiekitWarning, match="no rows for the waves 22"):
        tk.Panel(EDGES, missing=table("a d 22"))


@pytest.mark.parametrize("name", ["missing", "impossible"])
def test_a_misnamed_wave_column_does_not_mark_all_waves(name):
    with pytest.raises(tk.InputError, match="the wave column is 'year'"):
        tk.Panel(EDGES.rename(columns={"wave": "year"}), wave="year", **{name: table("a d 2")})


def test_a_reordered_wave_refuses_a_matrix_without_labels():
    panel = tk.Panel([tk.Network([("a", "b")], list("dcba"))] * 2)
    with pytest.raises(tk.InputError, match="label"):
        tk.transition_statistics(panel, tk.terms.edgecov(np.add.outer(range(4), range(4))))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tk.Panel([]), "at least one"),
        (lambda: tk.Panel([EDGES, EDGES]), "Wave 1 is a DataFrame"),
        (lambda: tk.Panel([tk.Network([], 2), tk.Network([], 2, True)]), "wave 2 is directed"),
        (lambda: tk.Panel([tk.Network([], 2)] * 2, times=[2, 1]), "must increase"),
        (lambda: tk.Panel([tk.Network([], 2)] * 2, times=[1]), "for each of the waves"),
        (lambda: tk.Panel([tk.Network([], 2)] * 2, [1, 2]), "times="),
        (lambda: tk.Panel(EDGES.drop(columns="wave")), "no column 'wave'"),
        (lambda: tk.Panel(EDGES.assign(wave=[1, 1, 2, None])), "Row 4"),
        (lambda: tk.Panel(EDGES.assign(wave=["pre", "pre", "post", "post"])), "order of the waves"),
        (lambda: tk.Panel(EDGES, list("abc")), "In wave 2.*'d'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(tk.InputError, match=message):
        make()


PAIRS = [(i, j) for i in range(4) for j in range(4) if i != j]
WAVE = st.tuples(
    st.permutations(range(4)).flatmap(lambda order: st.sampled_from([order, order[:3]])),
    st.lists(st.sampled_from("0001111?x"), min_size=12, max_size=12),
)


def states_and_panel(waves):
    states = [
        {pair: s for pair, s in zip(PAIRS, cells, strict=True) if set(pair) <= set(nodes)}
        for nodes, cells in waves
    ]

    def marked(own, state):
        return [pair for pair, s in own.items() if s == state]

    networks = [
        tk.Network(
            marked(own, "1"),
            list(nodes),
            True,
            missing=marked(own, "?"),
            impossible=marked(own, "x"),
        )
        for own, (nodes, _) in zip(states, waves, strict=True)
    ]
    return states, tk.Panel(networks)


@given(st.lists(WAVE, min_size=2, max_size=3))
def test_the_audit_counts_each_dyad_once(waves):
    states, panel = states_and_panel(waves)
    kinds = {
        "formed": ("0x", "1"),
        "persisting": ("1", "1"),
        "dissolved": ("1", "0"),
        "still_untied": ("0x", "0"),
        "missing": ("01x", "?"),
        "unknown_before": ("?", "01?"),
        "impossible": ("01?x", "x"),
    }
    for (_, row), old, new in zip(
        panel.audit().transitions.iterrows(), states, states[1:], strict=False
    ):
        for name, (before, after) in kinds.items():
            assert row[name] == sum(old[p] in before and new[p] in after for p in old.keys() & new)


@given(st.lists(WAVE, min_size=2, max_size=4), st.sampled_from(["previous", "next"]))
def test_imputation_takes_the_nearest_observed_state(waves, rule):
    states, panel = states_and_panel(waves)
    for place, net in enumerate(imputed(panel, [rule])):
        others = states[place::-1] if rule == "previous" else states[place:]
        filled = {
            pair: next((o[pair] for o in others if o.get(pair) in ("0", "1")), "?")
            if s == "?"
            else s
            for pair, s in states[place].items()
        }
        for state, pairs in (("1", net.ties), ("?", net.missing)):
            assert set(net.pair_table(pairs).itertuples(index=False)) == {
                p for p in filled if filled[p] == state
            }


def test_the_audit_finds_swapped_columns_relabelled_nodes_and_uneven_intervals():
    first = tk.simulate(tk.Network([], 60, True), "edges", [-3], 1, seed=1)[0]
    swapped = first.with_ties(first.ties[:, ::-1])
    relabelled = first.with_ties((first.ties + 7) % 60)
    answers = tk.Panel([first, swapped, relabelled], times=[0, 1, 5]).audit().answers["answer"]
    assert "Wave 2 reverses" in answers["alignment"]
    assert "Wave 3 keeps" in answers["alignment"]
    assert answers["intervals"].startswith("No")
    clean = tk.datasets.load("friends").audit()
    assert "check" not in clean.answers.loc["alignment", "answer"]
    assert "vary between waves: club." in str(clean)


@pytest.mark.parametrize("name", ["samplk", "s50", "knecht"])
def test_originals_equal_the_reference_tables(shared, name):
    panel = tk.datasets.load(name, cache=shared / "data" / "original", quiet=True)
    for net, expected in zip(panel, reference_data.load_panel(shared, name), strict=True):
        np.testing.assert_array_equal(net.ties, expected.ties)
        np.testing.assert_array_equal(net.missing, expected.missing)
        assert dict(net.covariates) == dict(expected.covariates)
        pd.testing.assert_frame_equal(net.nodes, expected.nodes, check_like=True, check_dtype=False)
