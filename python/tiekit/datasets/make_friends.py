"""Writes the files of the friends data set: `python -m tiekit.datasets.make_friends`."""

from pathlib import Path

import numpy as np
import pandas as pd

import tiekit as tk

PUPILS = 60
WAVES = 6
SEED = 2018
FORMULA = (
    "Form(~edges + mutual + nodematch('sex') + nodematch('club') + gwesp(0.25, fixed=TRUE))"
    " + Persist(~edges + mutual)"
)
COEF = [-5.4, 1.8, 0.7, 0.8, 0.5, 0.0, 1.2]
_WARM_UP = 20
_CHANGING_CLUB = 0.2


def friends() -> tk.Panel:
    rng, clubs = np.random.default_rng(SEED), ["drama", "music", "sport"]
    pupils = {"sex": rng.choice(["F", "M"], PUPILS), "club": rng.choice(clubs, PUPILS)}
    net = tk.Network([], pd.DataFrame({"id": np.arange(1, PUPILS + 1), **pupils}), directed=True)
    waves = []
    for _ in range(_WARM_UP + WAVES):
        net = tk.simulate_dynamic(net, FORMULA, COEF, seed=rng)[0]
        moves = rng.random(PUPILS) < _CHANGING_CLUB
        net = net.with_attributes(net.nodes["club"].mask(moves, rng.choice(clubs, PUPILS)))
        waves.append(net)
    return tk.Panel(waves[-WAVES:])


if __name__ == "__main__":
    panel, folder = friends(), Path(__file__).parent
    nodes = [net.nodes.assign(wave=k) for k, net in zip(panel.labels, panel, strict=True)]
    pd.concat(nodes).to_csv(folder / "friends.nodes.csv", lineterminator="\n")
    panel.edges.to_csv(folder / "friends.edges.csv", index=False, lineterminator="\n")
