import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from robustness import surface


@pytest.fixture(scope="module", autouse=True)
def _in_a_temporary_folder(tmp_path_factory):
    """Generated text may be taken for the name of a file to write."""
    import matplotlib.pyplot as plt

    with chdir(tmp_path_factory.mktemp("robustness")):
        surface.write_files()
        yield
    plt.close("all")


@pytest.fixture(scope="module")
def start_python():
    """Start a script that has the names of `surface`, and talks through its standard streams."""
    started = []

    def start(script):
        prelude = "from robustness.surface import world\nimport sys, tiekit as tk\n"
        path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        command = [sys.executable, "-u", "-c", prelude + script]
        started.append(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
