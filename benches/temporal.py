"""Seconds to fit and to simulate temporal models, beside the peers, on one thread.

Usage: python benches/temporal.py [--repeats K] [CASE ...]

No side computes a log-likelihood. "memory" runs tiekit alone, in a process of its own.
"""

import argparse
import multiprocessing
import resource
import statistics
import time

import numpy as np
import pandas as pd
import peers
import tiekit as tk
from networks import DATA, blank

QUIET = {"threads": 1, "progress": False}
CLOSURE = "edges + mutual + gwesp(0.5, fixed=TRUE)"
GROUPED = "edges + nodematch('group')"
PLAIN = "Form(~edges) + Persist(~edges)"
CLUSTERED = f"Form(~{GROUPED} + gwesp(0.5, fixed=TRUE)) + Persist(~{GROUPED})"
LAGGED = f"{CLOSURE} + nodematch('group') + memory(type='stability') + delrecip"


def clustered_coef(n, persistence):
    """For a mean degree of 3 or 4."""
    return [np.log(2 * (1 - persistence) / n), 1, 0.8, np.log(persistence / (1 - persistence)), 0.3]


def simulated(n, waves, formula, coef, directed=False, warm_up=20):
    start = blank(n, directed=directed)
    start = tk.simulate_dynamic(start, formula, coef, warm_up, seed=n, **QUIET)[0]
    return tk.simulate_dynamic(start, formula, coef, waves - 1, seed=waves, **QUIET).panel()


def s50():
    edges, nodes = (pd.read_csv(DATA / f"s50.{part}.csv") for part in ("edges", "nodes"))
    return tk.Panel(edges, nodes, directed=True)


def conditional_mle(panel, formula):
    def ours(seed):
        return tk.tergm(panel, formula, seed=seed, **QUIET).params

    return panel, ours, ("tergm", "ergmx"), {"task": "tergm", "formula": formula}


def bootstrap():
    panel = simulated(200, 20, LAGGED, [-3.6, 1.5, 0.3, 0.7, 2, 0.5], directed=True)

    def ours(seed):
        fit = tk.tergm(panel, LAGGED, method="mple", bootstrap=1000, seed=seed, **QUIET)
        fit.conf_int()
        return fit.params

    return panel, ours, ("ergmx",), {"task": "btergm", "formula": LAGGED, "draws": 1000}


def forward(formula, coef):
    start, steps = simulated(10_000, 2, formula, coef, warm_up=100)[0], 1000

    def ours(seed):
        run = tk.simulate_dynamic(start, formula, coef, steps, seed=seed, **QUIET)
        return run.statistics["edges"]

    job = {"task": "dynamic", "formula": formula, "coef": coef, "steps": steps}
    return [start], ours, ("tergm",), job


CASES = {
    "s50": lambda: conditional_mle(s50(), f"Form(~{CLOSURE}) + Persist(~{CLOSURE})"),
    "500 nodes": lambda: conditional_mle(
        simulated(500, 3, CLUSTERED, clustered_coef(500, 0.7)), CLUSTERED
    ),
    "bootstrap": bootstrap,
    "forward": lambda: forward(PLAIN, [np.log(0.1 / 10_000), np.log(19)]),
    "forward gwesp": lambda: forward(CLUSTERED, clustered_coef(10_000, 0.95)),
}


def large_panel():
    panel = simulated(100_000, 10, CLUSTERED, clustered_coef(100_000, 0.7), warm_up=8)
    for formula in (f"{GROUPED} + memory + lagtwopath", CLUSTERED):
        start = time.perf_counter()
        fit = tk.tergm(panel, formula, seed=1, **QUIET)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        seconds = time.perf_counter() - start
        print(
            f"memory          {seconds:.1f} s, peak {peak:.2f} GB, {fit.params.round(2).tolist()}"
        )


def compare(name, repeats):
    waves, ours, rivals, job = CASES[name]()

    def timed(seed):
        start = time.perf_counter()
        values = ours(seed)
        return {"seconds": time.perf_counter() - start, "values": values}

    ours(0)
    runs = {"tiekit": [timed(seed) for seed in range(max(repeats, 3))]}
    for peer in (peer for peer in rivals if peer in peers.PANEL_COMMANDS):
        runs[peer] = [peers.run_panel(peer, waves, seed=seed, **job) for seed in range(repeats)]
    seconds = {who: statistics.median(r["seconds"] for r in own) for who, own in runs.items()}
    for who, own in runs.items():
        values = np.mean([run["values"] for run in own], axis=0)
        shown = values.mean() if job["task"] == "dynamic" else values
        print(f"{name:15} {who:7} {seconds[who]:8.3f} s  {np.round(shown, 2)}", flush=True)
    if len(seconds) > 1:
        print(f"{name:15} ratio {min(list(seconds.values())[1:]) / seconds['tiekit']:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "memory"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.cases:
        if name == "memory":
            process = multiprocessing.get_context("spawn").Process(target=large_panel)
            process.start()
            process.join()
        else:
            compare(name, arguments.repeats)


if __name__ == "__main__":
    main()
