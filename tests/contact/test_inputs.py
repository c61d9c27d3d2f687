import math

import pandas as pd
import pytest
import tiekit as tk

MODEL = tk.ContactModel(4, foci=2)


@pytest.mark.parametrize("rate", ["formation", "dissolution", "migration"])
@pytest.mark.parametrize("value", [-1, math.nan, math.inf, "1", None, 1e200])
def test_bad_rates(rate, value):
    with pytest.raises(tk.InputError, match=rate):
        tk.ContactModel(10, 5, **{rate: value})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 10}, "neither"),
        ({"n": 10, "foci": 2, "focus_size": 5}, "both"),
        ({"n": 10, "foci": 0}, "foci must be at least 1"),
        ({"n": 10, "foci": 2.5}, "whole"),
        ({"n": 10, "focus_size": 0}, "focus_size"),
        ({"n": 10, "focus_size": 11}, "at most n=10"),
        ({"n": 0, "foci": 1}, "n must be at least 1"),
        ({"n": 10, "foci": 2, "destination": "others"}, "Did you mean 'other'"),
    ],
)
def test_bad_models(arguments, message):
    with pytest.raises(tk.InputError, match=message):
        tk.ContactModel(**arguments)


def with_foci(foci):
    return tk.Network([], nodes=pd.DataFrame({"id": list("abcd"), "focus": foci}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.simulate(-1), "time must be at least 0"),
        (lambda: MODEL.simulate([]), "time is empty"),
        (lambda: MODEL.simulate([2, 1]), "increasing"),
        (lambda: MODEL.simulate(1e30), "events"),
        (lambda: MODEL.simulate(start="emtpy"), "Did you mean 'empty'"),
        (lambda: MODEL.simulate(start=[(0, 1)]), "must be a Network"),
        (lambda: MODEL.simulate(start=tk.Network([(0, 1)])), "has 2 nodes"),
        (lambda: MODEL.simulate(start=tk.Network([], 4, directed=True)), "directed"),
        (lambda: MODEL.simulate(start=tk.Network([], 4, missing=[(0, 1)])), "missing"),
        (lambda: MODEL.simulate(start=with_foci([1, 1, 2, 2])), "node c has 2"),
        (lambda: MODEL.simulate(start=with_foci([0, None, 1, 1])), "node b"),
        (lambda: MODEL.simulate(start=with_foci(list("xxyy"))), "node a has x"),
        (lambda: MODEL.sample(0), "replications"),
        (lambda: MODEL.sample(10**13), "memory"),
        (lambda: MODEL.trajectory(1e11), "events=False"),
        (lambda: MODEL.persistence(-1), "lag"),
        (lambda: tk.ContactModel(10**12, 10).sample(1), "memory"),
        (lambda: tk.ContactModel(10**7, foci=1).simulate(1, 1), "memory"),
        (lambda: tk.ContactModel(10, foci=10**10).sample(1), "foci"),
        (lambda: tk.ContactModel(10, 5, dissolution=0).sample(), "no equilibrium"),
        (lambda: tk.ContactModel(10, 5, 0, 0, 0).expected(), "no equilibrium"),
        (lambda: tk.contact.saturation(100, 1, 12), "density"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(tk.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        ({"n": 10, "focus_sise": 5}, {}, "Did you mean 'focus_size'"),
        ({"focus_size": 5}, {}, "must give n"),
        ({"n": [], "foci": 2}, {}, "no levels for n"),
        ({"n": [10, 10.0], "foci": 2}, {}, "more than once"),
        ([{"n": 10, "foci": 2}, {"n": 10, "focus_size": 5}], {}, "more than once"),
        ({"n": 10, "foci": 2, "side": 4}, {}, "voxels are the foci"),
        ({"n": 10, "foci": 2}, {"executor": "dask"}, "must be a dask.distributed.Client"),
        ({"n": 10, "foci": 2}, {"checkpoint": True}, "path of a folder"),
        ({"n": 10, "foci": 2}, {"formula": "mutual"}, "directed"),
        ({"n": 10, "foci": 2, "time": 3}, {}, "to sweep itself"),
        ({"n": range(1, 10**4), "foci": range(1, 10**4)}, {}, "cells"),
        ("n=10", {}, "must be a dict"),
        ({"n": 10, "foci": 2}, {"engine": "gilespie"}, "Did you mean"),
        ({"n": 10, "foci": 2}, {"time": 3}, "engine='gillespie'"),
    ],
)
def test_bad_sweeps(design, options, message):
    with pytest.raises(tk.InputError, match=message):
        tk.sweep(design, **options)


def test_a_crowded_start_counts_towards_memory():
    start = tk.Network.from_positions(pd.DataFrame({"focus": [0] * 10**6}), [])
    with pytest.raises(tk.InputError, match="memory"):
        tk.ContactModel(10**6, 1).simulate(1, 1, start)
