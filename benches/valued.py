"""Seconds to fit dependent models of counts, beside the peers, on one thread.

Usage: python benches/valued.py [--repeats K] [--peers NAME ...] [CASE ...]
"""

import argparse
import statistics
import time

import numpy as np
import pandas as pd
import peers
import tiekit as tk
from networks import reference

KARATE = (
    "sum + nonzero + nodefactor('role', levels=-2) + absdiff('faction.id') + "
    "transitiveweights('min', 'max', 'min')"
)
GROUPED = "sum + nonzero + nodematch('group')"


def drawn(n, directed, formula, coef):
    """A case whose network comes from its own Poisson model."""

    def network():
        nodes = pd.DataFrame({"id": range(n), "group": [f"g{k % 4}" for k in range(n)]})
        empty = tk.Network([], nodes, directed=directed)
        return tk.simulate(empty, formula, coef, 1, reference="Poisson", seed=1)[0]

    return network, formula, "Poisson"


# name: network, formula, reference
CASES = {
    "karate": (lambda: reference("zach"), KARATE, "Poisson"),
    "monks": (
        lambda: reference("samplike_valued"),
        f"{GROUPED} + mutual(form='min')",
        "Binomial(3)",
    ),
    "sparse": drawn(
        150, False, f"{GROUPED} + transitiveweights('min', 'max', 'min')", [0.5, -5.3, 0.4, 0.3]
    ),
    "large counts": drawn(
        20, True, "sum + nodematch('group') + mutual(form='min')", [3.5, 0.3, 0.4]
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", nargs="*", default=list(peers.COMMANDS))
    options = parser.parse_args()
    for name in options.cases:
        network, formula, measure = CASES[name]
        net, seconds = network(), []
        for seed in range(max(options.repeats, 3)):
            start = time.perf_counter()
            fit = tk.ergm(net, formula, reference=measure, seed=seed, threads=1, progress=False)
            seconds.append(time.perf_counter() - start)
        ours = statistics.median(seconds)
        print(f"{name}: tiekit {ours:.3f} s", flush=True)
        job = {"task": "fit", "formula": formula, "method": "mle", "loglik": False}
        for peer in options.peers:
            try:
                runs = [
                    peers.run(peer, net, reference=measure, seed=seed + 1, **job)
                    for seed in range(options.repeats)
                ]
            except RuntimeError as error:
                print(f"  {error}")
                continue
            theirs = statistics.median(run["seconds"] for run in runs)
            gap = max(np.abs((run["values"] - fit.params) / fit.bse).max() for run in runs)
            print(
                f"  {peer} {theirs:.2f} s, {theirs / ours:.1f}x; within {gap:.2f} standard errors",
                flush=True,
            )


if __name__ == "__main__":
    main()
