"""Writes the files of the school data set: `python -m tiekit.datasets.make_school`."""

from pathlib import Path

import numpy as np
import pandas as pd

import tiekit as tk

PUPILS = 200
SEED = 2018
MODEL = {
    "edges": -6.1,
    'nodematch("grade")': 2.2,
    'nodematch("sex")': 0.6,
    'nodematch("club")': 0.4,
    "gwesp(0.25, fixed=TRUE)": 1.0,
}


def school() -> tk.Network:
    rng = np.random.default_rng(SEED)
    pupils = pd.DataFrame(
        {
            "id": np.arange(1, PUPILS + 1),
            "grade": np.sort(rng.integers(7, 13, PUPILS)),
            "sex": rng.choice(["F", "M"], PUPILS),
            "club": rng.choice(["drama", "music", "sport"], PUPILS),
            "score": rng.normal(50, 10, PUPILS).round(1),
        }
    )
    empty = tk.Network([], pupils)
    return tk.simulate(empty, " + ".join(MODEL), list(MODEL.values()), draws=1, seed=SEED)[0]


if __name__ == "__main__":
    net, folder = school(), Path(__file__).parent
    net.nodes.to_csv(folder / "school.nodes.csv", lineterminator="\n")
    net.edges.to_csv(folder / "school.edges.csv", index=False, lineterminator="\n")
