"""The networks that the benchmarks share."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import tiekit as tk

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

MESA = "edges + nodefactor('Sex') + nodematch('Grade') + nodematch('Race') + gwesp(0.5, fixed=TRUE)"
MAGNOLIA = (
    "edges + nodematch('Grade') + nodematch('Race') + nodematch('Sex') + gwesp(0.25, fixed=TRUE)"
)
DIXON = "edges + mutual + nodematch('grade') + nodematch('race') + gwesp(0.1, fixed=TRUE)"


@cache
def reference(name):
    """One of statnet's networks, from the reference data beside the checkout."""
    edges, nodes = (pd.read_csv(DATA / f"{name}.{part}.csv") for part in ("edges", "nodes"))
    directed = name in ("faux.dixon.high", "samplike", "samplike_valued")
    return tk.Network(edges, nodes, directed, "value" if "value" in edges else None)


def blank(n, groups=4, directed=False):
    """No ties; a `group`, and a heavy-tailed log-`activity`."""
    rng = np.random.default_rng(n)
    nodes = {
        "id": range(n),
        "group": rng.integers(groups, size=n),
        "activity": rng.exponential(0.8, n),
    }
    return tk.Network([], pd.DataFrame(nodes), directed=directed)
