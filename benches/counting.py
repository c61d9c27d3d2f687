"""Building a large network and counting on it, beside igraph, and direct draws at that size.

Usage: python benches/counting.py [--repeats K] [--nodes N]
"""

import argparse
import math
import statistics
import time

import igraph
import numpy as np
import pandas as pd
import tiekit as tk

TIES_PER_NODE = 5
FORMULA = "edges + triangle + gwesp(0.5, fixed=TRUE)"


def frames(n, shape):
    """Distinct ties in random order, between nodes whose order says nothing about them."""
    rng, count = np.random.default_rng(0), TIES_PER_NODE * n
    tails = rng.integers(n, size=2 * count)
    heads = {
        "uniform": lambda: rng.integers(n, size=2 * count),
        "clustered": lambda: (tails + rng.integers(1, 20, size=2 * count)) % n,
        "hubs": lambda: (n * rng.random(2 * count) ** 3).astype(int),
    }[shape]()
    keys = pd.unique((np.minimum(tails, heads) * n + np.maximum(tails, heads))[tails != heads])
    ends = rng.permutation(n)[np.column_stack(np.divmod(keys[:count], n))]
    return pd.DataFrame(ends, columns=["source", "target"]), pd.DataFrame({"id": range(n)})


def in_tiekit(edges, nodes):
    return tk.statistics(tk.Network(edges, nodes), FORMULA, progress=False)["triangle"]


def in_igraph(edges, nodes):
    """It is given positions, not ids, and counts the triangles without listing them."""
    graph = igraph.Graph(len(nodes), edges.to_numpy())
    degrees = np.array(graph.degree())
    return round(graph.transitivity_undirected() * (degrees @ (degrees - 1)) / 6)


def timed(repeats, *jobs):
    """Each job's median seconds and result. They take turns, so noise falls on all alike."""
    seconds, results = [[] for _ in jobs], {}
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            results[index] = job()
            seconds[index].append(time.perf_counter() - start)
    return [(statistics.median(times), results[index]) for index, times in enumerate(seconds)]


def count(n, shape, repeats):
    data = frames(n, shape)
    (ours, triangles), (theirs, expected) = timed(
        repeats, lambda: in_tiekit(*data), lambda: in_igraph(*data)
    )
    assert triangles == expected
    print(
        f"{shape:10} {len(data[0]):,} ties, {expected:,} triangles: tiekit {ours:.2f} s, "
        f"igraph {theirs:.2f} s, {theirs / ours:.1f} times as fast"
    )


def draw(n, repeats):
    rng = np.random.default_rng(0)
    nodes = {
        "id": range(n),
        "x": rng.normal(size=n),
        "home": np.arange(n) // 4,
        "school": rng.integers(n // 500, size=n),
    }
    net, base = tk.Network([], nodes), math.log(2 * TIES_PER_NODE / n)
    for formula, coef in {
        "edges": [base],
        "edges + nodecov('x') + absdiff('x')": [base + 0.6, 0.5, -1],
        "edges + nodematch('home') + nodematch('school')": [base - 1, 1 - base, -3.7 - base],
    }.items():
        options = {"draws": 1, "seed": 1, "threads": 1, "progress": False}
        job = lambda f=formula, c=coef, o=options: tk.simulate(net, f, c, **o)[0]  # noqa: E731
        ((seconds, drawn),) = timed(repeats, job)
        print(f"{formula:50} {len(drawn.ties):,} ties in {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    arguments = parser.parse_args()
    for shape in ("uniform", "clustered", "hubs"):
        count(arguments.nodes, shape, arguments.repeats)
    draw(arguments.nodes, arguments.repeats)
