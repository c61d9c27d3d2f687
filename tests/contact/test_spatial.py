import itertools
import math

import numpy as np
import pytest
import tiekit as tk
from contact.enumeration import Chain
from tiekit.contact.spatial import FORMS

Space = tk.SpatialContactModel


def neighbours(side, dimensions, boundary):
    voxels = list(itertools.product(range(side), repeat=dimensions))

    def moved(voxel, axis, step):
        to = voxel[axis] + step
        to = to % side if boundary == "periodic" else min(max(to, 0), side - 1)
        return voxels.index((*voxel[:axis], to, *voxel[axis + 1 :]))

    return [[moved(v, axis, s) for axis in range(dimensions) for s in (-1, 1)] for v in voxels]


@pytest.mark.parametrize("boundary", ["periodic", "reflecting"])
@pytest.mark.parametrize(("side", "dimensions"), [(5, 1), (3, 2)])
def test_the_walk_matches_enumeration(side, dimensions, boundary):
    rates = {"formation": 30, "dissolution": 2, "migration": 6}
    chain = Chain(3, side**dimensions, **rates, steps=neighbours(side, dimensions, boundary))
    model = Space(
        n=3,
        side=side,
        voxel_side=1,
        dimensions=dimensions,
        movement="walk",
        boundary=boundary,
        **rates,
    )
    chain.assert_follows(chain.stationary, model.sample(100_000, seed=1))
    chain.assert_follows(
        chain.after(0.4, chain.empty), model.simulate(0.4, 100_000, "empty", seed=2)
    )
    if boundary == "periodic":
        due = 2 / 3 * chain.stationary @ chain.counts["edges"]
        assert model.mean_degree() == pytest.approx(due, rel=1e-9)


@pytest.mark.parametrize("boundary", ["periodic", "reflecting"])
def test_logged_moves_are_steps_to_neighbours(boundary):
    model = Space(n=5, side=4, voxel_side=1, dimensions=3, movement="walk", boundary=boundary)
    moves = model.trajectory(20, seed=3).events.query("event == 'migration'")
    steps = enumerate(neighbours(4, 3, boundary))
    due = {(voxel, to) for voxel, targets in steps for to in targets if to != voxel}
    assert set(zip(moves["previous_focus"], moves["focus"], strict=True)) == due


def test_the_walk_approaches_equation_14():
    shape = {"density": 1, "side": 12, "voxel_side": 2, "movement": "walk", "formation": 5}
    odds = 5 * 4 / (5 * 144)
    limit, gaps = 143 * odds / (1 + odds), []
    for migration in (1, 30, 1000, 1e30):
        model = Space(**shape, migration=migration)
        degrees = model.sample(500, seed=4)["mean_degree"]
        assert abs(degrees.mean() - model.mean_degree()) < 4 * degrees.sem()
        gaps.append(1 - model.mean_degree() / limit)
    assert gaps[0] > 0.4 > gaps[1] > 0.05 > gaps[2] > 1e-12 > abs(gaps[3])
    walled = Space(**shape, migration=1e5, boundary="reflecting").sample(500, seed=5)["mean_degree"]
    assert abs(walled.mean() - limit) < 4 * walled.sem()


@pytest.mark.parametrize("movement", ["jump", "walk"])
def test_degree_follows_density_and_not_volume(movement):
    design = {"density": [1, 2, 4], "side": [16, 32], "voxel_side": 2, "movement": movement}
    rows = tk.sweep(design, 60, seed=6)
    # Each node has n - 1 others to meet.
    scaled = rows["mean_degree"] / ((rows["n"] - 1) / rows["volume"])
    cells = scaled.groupby([rows["density"], rows["volume"]])
    due = Space(density=1, side=32, voxel_side=2, movement=movement).mean_degree() * 1024 / 1023
    assert len(cells) == 6
    assert (abs(cells.mean() - due) < 4 * cells.sem() + 0.003 * due).all()
    assert due == pytest.approx(4 / 5, rel=0.02)


def test_jumps_among_voxels_are_the_abstract_process():
    by_length = Space(density=0.5, side=6, voxel_side=2, dimensions=3)
    by_volume = Space(n=108, volume=216, voxel_volume=8, dimensions=3)
    assert by_volume.parameters == pytest.approx(by_length.parameters)
    due = tk.ContactModel(108, foci=27).sample(20, seed=7)
    assert by_length.sample(20, seed=7).equals(due)
    assert by_volume.sample(20, seed=7).equals(due)
    uneven = Space(n=50, volume=5, voxel_volume=2).expected()
    assert uneven.tolist() == pytest.approx(tk.ContactModel(50, 20).expected().tolist())


def test_every_parameterization_is_the_same_model():
    model = Space(n=150, side=10, voxel_side=2, formation=3, dissolution=7, migration=1e9)
    odds = [3 * 4 / 7 / 100, 3 * 6 / 7, 3 * 4 / 7, 3 / 7, 3 / (100 * 7)]
    table = model.parameterizations()
    assert table["theta"].tolist() == pytest.approx(np.log(odds))
    (net,) = model.sample_networks(seed=8)
    observed = math.log(len(net.ties) / (net.dyad_count - len(net.ties)))
    for form in FORMS:
        reference, theta = model.reference(form), model.theta(form)
        assert reference.log_weight(net) + theta == pytest.approx(model.psi)
        edges = tk.simulate(net, "edges", [theta], 300, reference=reference, seed=9).statistics[
            "edges"
        ]
        assert abs(edges.mean() - model.expected()["edges"]) < 4 * edges.sem()
        fit = tk.ergm(net, "edges", reference=table.loc[form, "reference"])
        assert fit.params["edges"] == pytest.approx(theta + observed - model.psi, abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"side": None}, "Give side or volume"),
        ({"volume": 99}, "only one"),
        ({"voxel_side": 11}, "from 1 to"),
        ({"voxel_side": 0}, "voxel_side must be at least"),
        ({"side": 1e200}, "side must be at most"),
        ({"n": None}, "Give n"),
        ({"density": 2}, "only one of n and density"),
        ({"n": None, "density": 0.001}, "makes 0.1 nodes"),
        ({"dimensions": 0}, "dimensions"),
        ({"migration": -1}, "migration"),
        ({"movement": "walking"}, "Did you mean 'walk'"),
        ({"movement": "walk", "voxel_side": 3}, "Try side=9"),
        ({"movement": "walk", "side": 1e7, "dimensions": 1}, "along a side"),
    ],
)
def test_bad_spaces(changes, message):
    with pytest.raises(tk.InputError, match=message):
        Space(**{"n": 50, "side": 10, "voxel_side": 2} | changes)


def test_results_for_jumps_are_refused_for_a_walk():
    model = Space(n=50, side=10, voxel_side=2, movement="walk", boundary="reflecting")
    plain = [model.expected, model.mean_degree, model.reference_error, model.migration_needed]
    for call in (*plain, lambda: model.persistence(1), lambda: model.coresidence(1)):
        with pytest.raises(tk.InputError, match="does not hold for a walk"):
            call()
