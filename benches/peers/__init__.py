"""Runs a job in ergmx or R's ergm, on one thread, and returns its result and CPU-bound time.

Set ERGMX_PYTHON to a Python with ergmx, igraph and pandas, and RSCRIPT to an Rscript with ergm,
tergm and jsonlite. A peer whose variable is unset is left out.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def _commands(*peers):
    return {
        name: [os.environ[variable], str(HERE / script)]
        for name, variable, script in peers
        if variable in os.environ
    }


COMMANDS = _commands(("ergmx", "ERGMX_PYTHON", "in_ergmx.py"), ("ergm", "RSCRIPT", "in_ergm.R"))
PANEL_COMMANDS = _commands(
    ("ergmx", "ERGMX_PYTHON", "in_ergmx_panel.py"), ("tergm", "RSCRIPT", "in_tergm.R")
)


def run(peer, net, **job):
    """The job's `task` is "simulate", "fit" or "gof"; the result has `seconds` and `values`."""
    lines = ["tail,head", *(f"{tail},{head}" for tail, head in net.ties.tolist())]
    return _run(peer, COMMANDS[peer], net, lines, job)


def run_panel(peer, waves, **job):
    """As `run`, for waves on the same nodes; the `task` is "tergm", "btergm" or "dynamic"."""
    rows = (f"{a},{b},{k}" for k, net in enumerate(waves) for a, b in net.ties.tolist())
    return _run(peer, PANEL_COMMANDS[peer], waves[0], ["tail,head,wave", *rows], job)


def _run(peer, command, net, lines, job):
    if net.values is not None:  # R then needs ergm.count, and the job a reference
        job["counts"] = net.values.tolist()
    if net.modes is not None:
        assert (net.modes[:-1] <= net.modes[1:]).all(), "R needs the first mode's nodes first"
        job |= {"bipartite": net.bipartite, "first_mode": int((net.modes == 0).sum())}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        net.nodes.assign(position=range(net.n)).to_csv(folder / "nodes.csv", index=False)
        (folder / "ties.csv").write_text("\n".join(lines) + "\n")
        (folder / "job.json").write_text(json.dumps({"directed": net.directed, **job}))
        done = subprocess.run(
            command, cwd=folder, env=os.environ | ONE_THREAD, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{peer} failed: {done.stderr[-600:]}")
        return json.loads((folder / "result.json").read_text())
