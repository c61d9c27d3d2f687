"""Two-mode fits against ergmx and R's ergm, on one thread.

    python benches/two_mode.py [--runs 3] [--loglik] [case ...]

`gap` is the largest difference from tiekit's mean estimate, in standard errors. See peers/ for how
to name the peers.
"""

import argparse
import time
from functools import cache
from statistics import median

import numpy as np
import pandas as pd
import peers
import tiekit as tk

DEGREES = "gwb1degree(0.5, fixed=TRUE) + gwb2degree(1, fixed=TRUE)"
COVARIATES = "edges + b1factor('group') + b2cov('size')"

# The sizes of the modes, and the formula, coefficients and constraints that the data come from.
CASES = {
    "degrees": ((150, 40), f"{COVARIATES} + {DEGREES}", [-3, 0.3, -0.3, 0.5, 0.8, -1], None),
    "homophily": (
        (400, 100),
        f"{COVARIATES} + b1nodematch('group', beta=0.5) + b1degree(1)",
        [-4.6, 0.3, -0.3, 0.5, 0.3, 0.6],
        None,
    ),
    "closure": ((200, 40), "b2cov('size') + b2star(2) + cycle(4)", [0.4, -0.1, 0.15], "b1degrees"),
    "partners": (
        (1500, 300),
        f"{COVARIATES} + gwb1degree(0.5, fixed=TRUE) + gwb2dsp(0.5, fixed=TRUE)",
        [-4.6, 0.3, -0.3, 0.5, 0.5, -0.1],
        None,
    ),
    "fixed": (
        (300, 60),
        "b2cov('size') + b1nodematch('group', beta=0.5) + gwb2degree(1, fixed=TRUE)",
        [0.5, 0.4, -1],
        "b1degrees",
    ),
}


@cache
def data(case):
    (first, second), formula, coef, constraints = CASES[case]
    rng, n = np.random.default_rng(first), first + second
    nodes = {
        "id": range(n),
        "mode": np.repeat([0, 1], [first, second]),
        "group": rng.choice(list("abc"), n),
        "size": rng.normal(size=n).round(1),
    }
    ties = np.argwhere(rng.random((first, second)) < 2 / second) + np.array([0, first])
    start = tk.Network(ties, pd.DataFrame(nodes), bipartite="mode")
    return tk.simulate(start, formula, coef, 1, constraints, seed=1, progress=False)[0]


def in_tiekit(case, seed, loglik=False):
    _, formula, _, constraints = CASES[case]
    net, start = data(case), time.perf_counter()
    fit = tk.ergm(net, formula, constraints=constraints, seed=seed, threads=1, progress=False)
    if loglik:
        _ = fit.llf
    return time.perf_counter() - start, fit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--loglik", action="store_true")
    options = parser.parse_args()
    in_tiekit(options.cases[0], 0)  # imports
    for case in options.cases:
        net, (_, formula, _, constraints) = data(case), CASES[case]
        times, fits = zip(
            *(in_tiekit(case, seed, options.loglik) for seed in range(options.runs)), strict=True
        )
        centre = np.mean([fit.params for fit in fits], axis=0)
        line = f"{case:10} {len(net.ties):5} ties  tiekit {median(times):6.2f} s"
        for peer in peers.COMMANDS:
            job = {"formula": formula, "constraints": constraints, "method": "mle"}
            job["loglik"] = options.loglik
            runs = [peers.run(peer, net, task="fit", seed=k, **job) for k in range(options.runs)]
            seconds = median(run["seconds"] for run in runs)
            gap = abs((np.mean([run["values"] for run in runs], axis=0) - centre) / fits[0].bse)
            line += f" | {peer} {seconds:6.2f} s, {seconds / median(times):5.1f}x"
            line += f", gap {gap.max():.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
