"""Default goodness of fit with 100 effectively independent draws, beside the peers, on one thread.

A peer's draws are one of its own autocorrelation times apart. That is in its favour: they then hold
about 76 effective draws. The number in tiekit's is measured and printed.

Usage: python benches/gof.py [--repeats K] [--large] [CASE ...]
"""

import argparse
import resource
import statistics
import time

import numpy as np
import peers
import tiekit as tk
from networks import DIXON, MAGNOLIA, MESA, blank, reference
from tiekit.sample.autocorrelation import autocorrelation_time

DRAWS = 100
QUIET = {"threads": 1, "progress": False}
CASES = {
    "mesa": ("faux.mesa.high", MESA),
    "magnolia": ("faux.magnolia.high", MAGNOLIA),
    "dixon": ("faux.dixon.high", DIXON),
}


def in_tiekit(fit, repeats):
    """The median time, and the effective draws of the slowest statistic in one call."""
    seconds, draws = [], []
    for seed in range(repeats):
        start = time.perf_counter()
        result = fit.gof(draws=DRAWS, seed=seed, **QUIET)
        seconds.append(time.perf_counter() - start)
        draws.append(result.simulated["model"].to_numpy())
    return statistics.median(seconds), DRAWS / autocorrelation_time(np.array(draws)).max()


def in_peer(peer, net, job, repeats):
    """The median time, and the proposals between draws."""
    step = 20 * len(net.ties)
    while True:
        pilot = peers.run(peer, net, task="simulate", draws=1500, interval=step, seed=0, **job)
        slowest = autocorrelation_time(np.array(pilot["values"], dtype=float)[None]).max()
        if slowest < 30:
            break
        step *= 4
    job = {"task": "gof", "draws": DRAWS, "interval": int(step * slowest), **job}
    seconds = [peers.run(peer, net, seed=seed, **job)["seconds"] for seed in range(repeats)]
    return statistics.median(seconds), job["interval"]


def large():
    formula = "edges + nodematch('group') + gwesp(0.25, fixed=TRUE)"
    net = tk.simulate(blank(100_000, 1000), formula, [-10.8, 6.5, 0.5], 1, seed=1, **QUIET)[0]
    fit = tk.ergm(net, formula, method="mple", seed=1, **QUIET)
    seconds, _ = in_tiekit(fit, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"100,000 nodes, {len(net.ties):,} ties: {seconds:.0f} s, peak memory {peak:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["mesa", "magnolia"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--large", action="store_true", help="only tiekit, on 100,000 nodes")
    arguments = parser.parse_args()
    if arguments.large:
        return large()
    for name in arguments.cases:
        data, formula = CASES[name]
        net = reference(data)
        fit = tk.ergm(net, formula, seed=1, **QUIET)
        ours, effective = in_tiekit(fit, max(arguments.repeats, 9))
        print(f"{name:9} tiekit {ours:7.2f} s  {effective:.0f} effective draws", flush=True)
        for peer in peers.COMMANDS:
            job = {"formula": formula, "coef": fit.params.tolist()}
            theirs, interval = in_peer(peer, net, job, arguments.repeats)
            ratio = f"ratio {theirs / ours:.1f}"
            print(f"{name:9} {peer:6} {theirs:7.2f} s  interval {interval:,}  {ratio}", flush=True)
    return None


if __name__ == "__main__":
    main()
