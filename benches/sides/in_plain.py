"""The contact model's yardstick: a plain Gillespie loop in Rust, whose source is argument 1."""

import resource
import subprocess
import sys
from pathlib import Path

from serving import Job, Steps, serve

BINARY = Path("plain_gillespie").resolve()


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cells(job: Job) -> Steps:
    """A cell whose number of foci is no whole number mixes the two nearest, by weight."""
    if not BINARY.exists():
        subprocess.run(["rustc", "-C", "opt-level=3", sys.argv[1], "-o", BINARY], check=True)
    yield
    parts = []
    for cell in job["cells"]:
        part = {"wall": 0.0, "cpu": 0.0}
        for weight, *arguments in cell["mixture"]:
            replications = max(1, round(weight * cell["replications"]))
            words, before = [BINARY, *arguments, 25, replications], children_cpu()
            part["wall"] += weight * float(subprocess.check_output(map(str, words)).split()[0])
            part["cpu"] += weight * (children_cpu() - before) / replications
        parts.append(part)
    yield {"parts": parts}


if __name__ == "__main__":
    serve({"cells": cells})
