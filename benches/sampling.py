"""Effective draws per second of the slowest statistic, beside the peers, on one thread.

Usage: python benches/sampling.py [--repeats K] [CASE ...]
"""

import argparse
import statistics
import time

import numpy as np
import peers
import tiekit as tk
from networks import DIXON, MAGNOLIA, MESA, blank, reference
from tiekit.sample.autocorrelation import autocorrelation_time

DRAWS = 4000
LEAST_SECONDS = 3  # a shorter run measures set-up, and underestimates the autocorrelation
MESA_CLOSURE = "nodematch('Grade') + nodematch('Race') + gwesp(0.5, fixed=TRUE)"
GROUPED = "edges + nodematch('group')"

# name: network, formula, coefficients, constraints
CASES = {
    "mesa": (
        lambda: reference("faux.mesa.high"),
        MESA,
        [-6.185, -0.127, 1.973, 0.267, 1.216],
        None,
    ),
    "magnolia": (
        lambda: reference("faux.magnolia.high"),
        MAGNOLIA,
        [-9.782, 2.748, 0.909, 0.768, 1.798],
        None,
    ),
    "dixon": (
        lambda: reference("faux.dixon.high"),
        DIXON,
        [-5.873, 1.865, 1.170, 0.761, 1.431],
        None,
    ),
    "capped": (lambda: blank(500), "edges + degree(12)", [np.log(0.12 / 0.88), 0], "bd(maxout=12)"),
    "capped, edges only": (lambda: blank(500), "edges", [np.log(0.12 / 0.88)], "bd(maxout=12)"),
    "dense": (
        lambda: blank(120),
        f"{GROUPED} + kstar(2) + triangle",
        [-0.3, 0.8, -0.01, 0.03],
        None,
    ),
    "dense gwesp": (
        lambda: blank(100),
        f"{GROUPED} + gwesp(1, fixed=TRUE)",
        [-2.4, 0.8, 0.3],
        None,
    ),
    "hubs": (
        lambda: blank(1000),
        "edges + nodecov('activity') + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)",
        [-7.8, 1.0, -0.5, 0.4],
        None,
    ),
    "degree terms": (
        lambda: blank(800),
        f"{GROUPED} + gwdegree(1, fixed=TRUE)",
        [-5, 1.5, -1.5],
        None,
    ),
    "mutual": (lambda: blank(400, directed=True), f"{GROUPED} + mutual", [-5.5, 1.2, 3.5], None),
    "gwdsp": (
        lambda: reference("faux.mesa.high"),
        f"edges + {MESA_CLOSURE} + gwdsp(0.5, fixed=TRUE)",
        [-6.0, 1.97, 0.27, 1.2, -0.05],
        None,
    ),
    "fixed edges": (lambda: reference("faux.mesa.high"), MESA_CLOSURE, [1.97, 0.27, 1.2], "edges"),
    "fixed degrees": (
        lambda: reference("faux.mesa.high"),
        MESA_CLOSURE,
        [2.0, 0.3, 1.1],
        "degrees",
    ),
    "fixed out-degrees": (
        lambda: reference("faux.dixon.high"),
        DIXON.removeprefix("edges + "),
        [1.9, 1.3, 0.9, 1.0],
        "odegrees",
    ),
    "bounded": (
        lambda: reference("faux.mesa.high"),
        f"edges + {MESA_CLOSURE}",
        [-6.2, 1.97, 0.27, 1.2],
        "bd(maxout=13)",
    ),
}


def in_tiekit(net, formula, coef, constraints, interval, count, seed):
    start = time.perf_counter()
    draws = tk.simulate(
        net,
        formula,
        coef,
        count,
        constraints,
        burnin=20 * interval,
        interval=interval,
        keep_networks=False,
        seed=seed,
        threads=1,
        progress=False,
    )
    return time.perf_counter() - start, draws.statistics.to_numpy()


def in_peer(peer):
    def simulate(net, formula, coef, constraints, interval, count, seed):
        job = {"formula": formula, "coef": coef, "constraints": constraints, "interval": interval}
        result = peers.run(peer, net, task="simulate", draws=count, seed=seed, **job)
        return result["seconds"], np.array(result["values"], dtype=float)

    return simulate


def effective_per_second(simulate, case, repeats):
    """Thins until draws are a few to an effective one, so recording them costs next to nothing."""
    interval, count, rates = 80, DRAWS, []
    while len(rates) < repeats:
        seconds, draws = simulate(*case, interval, count, len(rates))
        slowest = autocorrelation_time(draws[None]).max()
        if slowest > 16 and not rates:
            interval = int(interval * min(slowest / 8, 12))
        elif seconds < LEAST_SECONDS and not rates:
            count = int(1.5 * count * LEAST_SECONDS / seconds)
        else:
            rates.append(count / slowest / seconds)
    return statistics.median(rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.cases:
        network, formula, coef, constraints = CASES[name]
        start = tk.simulate(network(), formula, coef, 1, constraints, seed=1, progress=False)[0]
        case = (start, formula, coef, constraints)
        ours = effective_per_second(in_tiekit, case, arguments.repeats)
        theirs = {
            p: effective_per_second(in_peer(p), case, arguments.repeats) for p in peers.COMMANDS
        }
        columns = "".join(f"  {peer} {rate:8.1f}" for peer, rate in theirs.items())
        ratio = f"  ratio {ours / max(theirs.values()):5.1f}" if theirs else ""
        print(f"{name:18} {len(start.ties):6} ties  tiekit {ours:9.1f}{columns}{ratio}", flush=True)


if __name__ == "__main__":
    main()
