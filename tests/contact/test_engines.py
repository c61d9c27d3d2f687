import math
import signal
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tiekit as tk
from contact.enumeration import COUNTS, Chain, counts
from scipy import stats


@pytest.mark.parametrize(
    ("migration", "destination"), [(0, "any"), (0.2, "any"), (1, "other"), (12, "any")]
)
def test_both_engines_match_enumeration(migration, destination):
    chain = Chain(4, 2, 3, 2, migration, destination)
    model = tk.ContactModel(4, None, 3, 2, migration, 2, destination)
    chain.assert_follows(chain.stationary, model.sample(60_000, seed=1))
    rows = model.simulate([0.1, 0.5, 8], 40_000, "empty", seed=2)
    for moment, part in rows.groupby("time"):
        chain.assert_follows(chain.after(moment, chain.empty), part)


@pytest.mark.parametrize(
    "setting",
    [
        {"n": 60, "foci": 6, "migration": 0},
        {"n": 60, "foci": 6, "migration": 0.05},
        {"n": 60, "foci": 6, "migration": 3},
        {"n": 60, "foci": 6, "migration": 150},
        {"n": 25, "foci": 1},
        {"n": 20, "foci": 70, "formation": 60, "migration": 2},
        {"n": 20, "foci": 4, "formation": 40, "migration": 2},
        {"n": 50, "focus_size": 20, "migration": 2, "destination": "other"},
    ],
    ids=str,
)
@pytest.mark.parametrize("engine", ["exact", "gillespie"])
def test_means_and_variance_are_exact(setting, engine):
    model = tk.ContactModel(**setting)
    rows = model.sample(20_000, seed=3) if engine == "exact" else model.simulate(2.5, 5000, seed=3)
    expected = model.expected()
    rows["edges_variance"] = (rows["edges"] - expected["edges"]) ** 2
    z = (rows[expected.index].mean() - expected) / rows[expected.index].sem()
    assert z.abs().max() < 4


@pytest.mark.parametrize(
    "model",
    [
        tk.ContactModel(20_000, 10, migration=2),
        tk.ContactModel(400_000, 2, migration=1),
        tk.ContactModel(100, 10, migration=1e90),
        tk.ContactModel(3000, foci=4 * 10**9, formation=5000, dissolution=5, migration=0.5),
        tk.ContactModel(100, 10, formation=1e-60, dissolution=5e-60, migration=1e-60),
    ],
    ids=repr,
)
def test_sampling_at_extreme_sizes_and_rates(model):
    draws = 2 if model.n > 10**5 else 8 if model.n > 1000 else 2000
    expected = model.expected()
    error = model.sample(draws, seed=4)["edges"].mean() - expected["edges"]
    assert abs(error) < 4 * math.sqrt(expected["edges_variance"] / draws)


def test_a_model_in_which_little_can_happen():
    assert not tk.ContactModel(1, foci=1).sample(3)["edges"].any()
    assert not tk.ContactModel(1, foci=3).simulate(2, 3)["edges"].any()
    assert not tk.ContactModel(9, 3, formation=0).sample(3)["edges"].any()
    assert not tk.ContactModel(9, 3, 0, 0, 0).simulate(2, 3, "empty")["edges"].any()
    assert (tk.ContactModel(9, 3, dissolution=0).simulate(99, 3, "empty")["edges"] == 36).all()


def test_an_uneven_focus_size_rounds_at_random():
    foci = tk.ContactModel(50, 20).simulate(0, 20_000, "empty", seed=5)["foci"]
    assert set(foci) == {2, 3}
    assert stats.binomtest(int((foci == 2).sum()), len(foci), 0.4).pvalue > 1e-3


def test_the_bernoulli_start_has_the_fast_limits_density():
    model = tk.ContactModel(40, 20, formation=30, dissolution=1)
    edges = model.simulate(0, 2000, seed=6)["edges"]
    assert stats.binomtest(int(edges.sum()), 780 * 2000, 30 / 32).pvalue > 1e-3


def test_a_seed_gives_one_result_on_any_threads_and_for_any_count():
    model = tk.ContactModel(50, 20, migration=3)
    for run in (model.sample, lambda count, **rest: model.simulate(1, count, **rest)):
        rows = run(200, seed=7, threads=1)
        assert list(rows) == ["replication", "foci", "edges", "mean_degree", *COUNTS[1:]]
        pd.testing.assert_frame_equal(run(200, seed=7, threads=3), rows)
        pd.testing.assert_frame_equal(run(20, seed=7), rows[:20])
        assert not run(200, seed=8).equals(rows)


def test_networks_are_those_behind_the_rows():
    model = tk.ContactModel(70, 14, formation=4, migration=0)
    rows, networks = model.sample(5, seed=8), model.sample_networks(5, seed=8)
    assert [counts(70, net.ties) for net in networks] == list(rows[COUNTS].itertuples(index=False))
    for net in networks:
        foci = net.nodes["focus"].to_numpy()
        assert (foci[net.ties[:, 0]] == foci[net.ties[:, 1]]).all()


def state(net):
    return set(map(frozenset, net.edges.to_numpy())), net.nodes["focus"].to_dict()


@pytest.mark.parametrize("ids", [[f"p{i}" for i in range(30)], [2**60 - i for i in range(30)]])
def test_replaying_the_event_log_gives_the_networks(ids):
    nodes = pd.DataFrame({"id": ids, "age": range(30), "focus": np.arange(30) % 3})
    start = tk.Network([(ids[0], ids[7]), (ids[9], ids[2])], nodes=nodes)
    model = tk.ContactModel(30, foci=3, formation=2, migration=4)
    run = model.trajectory([0.5, 3], start, replication=2, seed=9)
    assert state(run.start) == state(start)
    assert run.final.nodes["age"].equals(start.nodes["age"])
    assert run.events["time"].is_monotonic_increasing
    for moment, network in run.networks.items():
        ties, where = state(start)
        for event in run.events[run.events["time"] <= moment].itertuples():
            pair = frozenset([event.node, event.partner])
            if event.event == "migration":
                assert where[event.node] == event.previous_focus != event.focus
                where[event.node] = event.focus
            elif event.event == "formation":
                assert pair not in ties
                assert where[event.node] == where[event.partner] == event.focus
                ties.add(pair)
            else:
                ties.remove(pair)
        assert (ties, where) == state(network)
    rows = model.simulate([0.5, 3], 3, start, seed=9)
    pd.testing.assert_frame_equal(run.statistics, rows[4:].reset_index(drop=True))
    quiet = model.trajectory([0.5, 3], start, replication=2, events=False, seed=9)
    assert quiet.events is None
    assert state(quiet.final) == state(run.final)


def test_logged_times_are_those_of_the_process():
    model = tk.ContactModel(20, foci=4, formation=3, migration=2)
    events = model.trajectory(400, "empty", seed=10).events
    moves = events.loc[events["event"] == "migration", "time"]
    assert stats.kstest(np.diff(moves) * 20 * 2 * 3 / 4, "expon").pvalue > 1e-3
    ties = events[events["event"] != "migration"]
    lives = ties.groupby(["node", "partner"])["time"].diff()[ties["event"] == "dissolution"]
    assert len(lives) > 30_000
    assert stats.kstest(lives * 5, "expon").pvalue > 1e-3


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("engine", ["exact", "gillespie"])
def test_an_interrupt_stops_one_long_replication(engine):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    started = time.monotonic()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            tk.sweep({"n": 200_000, "focus_size": 5, "migration": 1e7}, 1, engine)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 10  # left alone, it would take many minutes
