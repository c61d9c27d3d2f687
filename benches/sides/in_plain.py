"""The contact model's yardstick: a plain Gillespie loop in Rust, whose source is argument 1."""

import subprocess
import sys
from pathlib import Path

from serving import Job, Steps, serve

BINARY = Path("plain_gillespie").resolve()


def cells(job: Job) -> Steps:
    """A cell whose number of foci is no whole number mixes the two nearest, by weight."""
    if not BINARY.exists():
        subprocess.run(["rustc", "-C", "opt-level=3", sys.argv[1], "-o", BINARY], check=True)
    yield
    parts = []
    for cell in job["cells"]:
        parts.append(0.0)
        for weight, *arguments in cell["mixture"]:
            words = [BINARY, *arguments, 25, max(1, round(weight * cell["replications"]))]
            done = subprocess.run(list(map(str, words)), check=True, capture_output=True)
            parts[-1] += weight * float(done.stdout.split()[0])
    yield {"parts": parts}


if __name__ == "__main__":
    serve({"cells": cells})
