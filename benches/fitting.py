"""Seconds to fit a model beside the peers, on one thread, and fits of very large networks.

Usage: python benches/fitting.py [--repeats K] [--loglik] [CASE ...]
       python benches/fitting.py --large NODES
"""

import argparse
import math
import resource
import statistics
import time

import peers
import tiekit as tk
from networks import DIXON, MAGNOLIA, MESA, blank, reference

SPARSE = "edges + nodematch('group') + gwesp(0.25, fixed=TRUE)"
HUBS = "edges + nodecov('activity') + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)"


def sparse_coef(n):
    """Mean degree 5, and a tenth of the ties in a triangle, at any size."""
    return [math.log(2.95 / n), 1.0, (math.log(n) - 4.4) / 3]


def simulated(start, formula, coef):
    sweep = 3 * start.n
    return tk.simulate(start, formula, coef, 1, burnin=60 * sweep, interval=sweep, seed=1)[0]


def sparse(n):
    return simulated(blank(n), SPARSE, sparse_coef(n))


def mesa():
    return reference("faux.mesa.high")


# name: network, formula, and options of the fit
CASES = {
    "mesa": (mesa, MESA, {}),
    "magnolia": (lambda: reference("faux.magnolia.high"), MAGNOLIA, {}),
    "dixon": (lambda: reference("faux.dixon.high"), DIXON, {}),
    "curved": (mesa, "edges + nodematch('Grade') + gwesp(0.25, fixed=FALSE)", {}),
    "fixed degrees": (
        mesa,
        "nodematch('Grade') + gwesp(0.5, fixed=TRUE)",
        {"constraints": "degrees"},
    ),
    "monks": (
        lambda: reference("samplike"),
        "edges + mutual + nodematch('group') + gwesp(0.25, fixed=TRUE)",
        {},
    ),
    "hubs": (lambda: simulated(blank(500), HUBS, [-7.2, 1, -0.5, 0.4]), HUBS, {}),
    "2,000 nodes": (lambda: sparse(2000), SPARSE, {}),
    "MPLE, 20,000 nodes": (lambda: sparse(20_000), SPARSE, {"method": "mple"}),
}


def in_tiekit(net, formula, options, loglik, seed):
    start = time.perf_counter()
    fit = tk.ergm(net, formula, **options, seed=seed, threads=1, progress=False)
    if loglik:
        _ = fit.llf
    return time.perf_counter() - start


def compare(name, repeats, loglik):
    network, formula, options = CASES[name]
    net, job = network(), {"method": "mle", "formula": formula, "loglik": loglik} | options
    ours = statistics.median(
        in_tiekit(net, formula, options, loglik, s) for s in range(max(repeats, 5))
    )
    line = f"{name:20} tiekit {ours:7.3f} s"
    for peer in peers.COMMANDS:
        runs = (peers.run(peer, net, task="fit", seed=seed, **job) for seed in range(repeats))
        theirs = statistics.median(run["seconds"] for run in runs)
        line += f"   {peer} {theirs:7.2f} s ({theirs / ours:.1f}x)"
    print(line, flush=True)


def large(n):
    net = sparse(n)
    print(tk.statistics(net, SPARSE).to_dict(), flush=True)
    for options in ({"method": "mple", "threads": 1}, {"precision": 0.25, "threads": 2}):
        start, cpu = time.perf_counter(), time.process_time()
        fit = tk.ergm(net, SPARSE, **options, seed=1, progress=False)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        errors = ((fit.params - sparse_coef(n)) / fit.naive_bse).round(2).tolist()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{options}: {seconds:.1f} s ({cpu:.1f} s of CPU), {peak:.2f} GB, off by {errors} SE",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--loglik", action="store_true")
    parser.add_argument("--large", type=int, metavar="NODES")
    arguments = parser.parse_args()
    if arguments.large:
        large(arguments.large)
        return
    for name in arguments.cases:
        compare(name, arguments.repeats, arguments.loglik)


if __name__ == "__main__":
    main()
