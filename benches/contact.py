"""The contact model's speed targets, as ratios against a plain Gillespie loop in the same run.

    python benches/contact.py [--quick] [engines] [threads] [memory] [checkpoint] [dask] [scale]

The yardstick is compiled from ../shared/baselines. Exits with 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import tiekit as tk
from tiekit.contact.paper import EXPERIMENTS
from tiekit.contact.studies import cells, parameters

YARDSTICK = Path(__file__).resolve().parents[2] / "shared" / "baselines" / "plain_gillespie.rs"
QUICK = [
    {"n": [50, 400, 1600], "focus_size": [5, 40], "migration": [1, 25, 100]},
    {"n": 500, "focus_size": 5, "migration": 1 / 125},
]
LARGE = """
import resource, sys, time, tiekit as tk
model = tk.ContactModel(n={n}, focus_size=10, migration=10)
started = time.perf_counter()
model.{call}
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(time.perf_counter() - started, peak / 1e9)
"""


def output(*command):
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return [float(word) for word in done.stdout.split()]


def yardstick(binary, model):
    def seconds(replications):
        total = 0.0
        for p in model.mixture:
            count = max(1, round(p.weight * replications))
            rates = model.formation, model.dissolution, model.migration
            total += p.weight * output(binary, p.n, p.foci, *rates, 25, count)[0]
        return total

    return seconds


def ours(call, **arguments):
    def seconds(replications):
        started = time.perf_counter()
        call(replications=replications, seed=1, threads=1, progress=False, **arguments)
        return (time.perf_counter() - started) / replications

    return seconds


def race(timers, budget, rounds):
    """Median seconds per replication. The timers take turns, so that noise hits them alike."""
    counts = dict.fromkeys(timers, 1)
    for name, timer in timers.items():
        for _ in range(2):
            counts[name] = max(1, min(1000, round(budget / timer(counts[name]))))
            if counts[name] == 1:
                break
    laps = [{name: timer(counts[name]) for name, timer in timers.items()} for _ in range(rounds)]
    return {name: statistics.median(lap[name] for lap in laps) for name in timers}


def engines(quick):
    models = cells(QUICK if quick else EXPERIMENTS)
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "plain_gillespie"
        subprocess.run(["rustc", "-C", "opt-level=3", YARDSTICK, "-o", binary], check=True)
        rows = []
        for model in models:
            timers = {
                "yardstick": yardstick(binary, model),
                "simulate": ours(model.simulate, time=25),
                "sample": ours(model.sample),
            }
            rows.append(race(timers, 0.03 if quick else 0.05, 3 if quick else 5))
    seconds = pd.DataFrame(rows)
    ratios = seconds[["simulate", "sample"]].rdiv(seconds["yardstick"], axis="index")
    table = parameters(models)[["n", "focus_size", "migration"]]
    table = table.join((1000 * seconds).add_suffix(" ms")).join(ratios.add_suffix(" ratio"))
    print(table.to_string(index=False, float_format="{:.3g}".format))
    gains = seconds["yardstick"].sum() / seconds.sum()
    yield "simulate against the yardstick, worst cell", ratios["simulate"].min(), 2, "at least"
    yield "simulate against the yardstick, summed", gains["simulate"], 2, "at least"
    yield "sample against the yardstick, summed", gains["sample"], 40, "at least"


def threads(quick):
    for engine, replications in (("exact", 40), ("gillespie", 1)):

        def seconds(count, engine=engine, replications=replications):
            started = time.perf_counter()
            size = replications * (1 if quick else 4)
            tk.sweep(EXPERIMENTS, size, engine, seed=1, threads=count, progress=False)
            return time.perf_counter() - started

        gain = statistics.median(seconds(1) / seconds(2) for _ in range(3 if quick else 5))
        yield f"two threads against one, {engine} engine", gain, 1.8, "at least"


def memory(quick):
    for call in ("sample(1", f"simulate({1 if quick else 25}, 1"):
        seconds, peak = output(
            sys.executable, "-c", LARGE.format(n=10**6, call=f"{call}, progress=False)")
        )
        yield f"GB for {call}) at a million nodes, in {seconds:.1f} s", peak, 1, "at most"


def timed(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, seed=1, progress=False, **options)
    return time.perf_counter() - started


def checkpoint(quick):
    def ratio():
        design = EXPERIMENTS, 200 if quick else 1000
        with tempfile.TemporaryDirectory() as folder:
            return timed(tk.sweep, *design, checkpoint=folder) / timed(tk.sweep, *design)

    with tempfile.TemporaryDirectory() as folder:  # imports pyarrow
        tk.sweep(QUICK, 1, checkpoint=folder)
    added = 100 * (statistics.median(ratio() for _ in range(1 if quick else 5)) - 1)
    yield "per cent that a checkpoint adds to the paper's design", added, 5, "at most"


def dask(quick):
    from distributed import Client, LocalCluster

    seconds_each = timed(tk.sweep, EXPERIMENTS, 40, threads=1) / 40
    design = EXPERIMENTS, round((10 if quick else 75) / seconds_each)
    options = {"host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        shared = timed(tk.sweep, *design, executor=client)
    alone = timed(tk.sweep, *design, threads=1)
    yield f"two Dask workers against one thread's {alone:.0f} s", alone / shared, 1.7, "at least"


def scale(quick):
    """Both sizes have the same events per node, so their costs per node and per event agree."""
    for call in ("sample(1", f"simulate({0.2 if quick else 2}, 1"):
        (small, _), (large, peak) = (
            output(sys.executable, "-c", LARGE.format(n=n, call=f"{call}, progress=False)"))
            for n in (10**6, 10**7)
        )
        yield f"GB for {call}) at ten million nodes, in {large:.1f} s", peak, 4, "at most"
        if call.startswith("simulate"):
            yield "its cost per event, against a million's", large / small / 10, 3, "at most"
        else:
            # Draws follow a few more moves per node as n grows, so this overstates the ratio.
            yield "its cost per node, against a million's", large / small / 10, 3, "at most"


def main():
    parts = {part.__name__: part for part in (engines, threads, memory, checkpoint, dask, scale)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--quick", action="store_true", help="fewer cells and shorter runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    missed = False
    for name in arguments.parts or parts:
        for what, value, target, sense in parts[name](arguments.quick):
            met = value >= target if sense == "at least" else value <= target
            print(f"{what}: {value:.2f} (target {sense} {target}){'' if met else '  MISSED'}")
            missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
