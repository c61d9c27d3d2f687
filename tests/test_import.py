"""`import tiekit` stays quick by leaving heavy libraries until they are used."""

import subprocess
import sys

ADDED = """
import sys, pandas
before = set(sys.modules)
import tiekit
print(*set(sys.modules) - before)
"""


def test_importing_loads_no_library_beyond_pandas():
    run = subprocess.run([sys.executable, "-c", ADDED], capture_output=True, text=True, check=True)
    packages = {module.partition(".")[0] for module in run.stdout.split()}
    assert packages - sys.stdlib_module_names - {"numpy", "pandas"} == {"tiekit"}
