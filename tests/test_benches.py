"""The benchmark command runs a case, keeps it and renders it, and marks what falls short."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("fcntl")

ROOT = Path(__file__).resolve().parents[1]


def benches(results, *words):
    command = [sys.executable, "-m", "benches", *words, "--results", results]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_case_runs_once_and_is_rendered_between_the_markers(tmp_path):
    results, page = tmp_path / "results.json", tmp_path / "page.md"
    words = ["fitting", "--name", "exact", "--size", "small", "--peers"]
    benches(results, *words)
    first = results.read_text()
    (result,) = json.loads(first)["cases"].values()
    ours = result["sides"]["tiekit"]
    assert len(ours["runs"]) >= 3 and ours["gigabytes"] > 0.01
    assert {"wall", "cpu", "estimate", "se"} <= set(ours["runs"][0])
    benches(results, *words)
    assert results.read_text() == first

    page.write_text("Above\n\n<!-- benches: begin -->\nstale\n<!-- benches: end -->\n\nBelow\n")
    benches(results, "--render", page)
    text = page.read_text(encoding="utf-8")
    assert text.startswith("Above\n") and text.endswith("\nBelow\n") and "stale" not in text
    assert "| exact | 18 nodes |" in text and "SE from the truth" in text


@pytest.mark.parametrize(
    ("side", "target", "shown"),
    [
        ({"runs": [{"wall": 12.0}]}, 10, "ergmx 12x (10x)"),
        ({"runs": [{"wall": 8.0}]}, 10, "**ergmx 8.0x (10x)**"),
        ({"runs": [{"wall": 9.99}]}, 10, "**ergmx 9.99x (10x)**"),
        ({"runs": [{"wall": 0.5}]}, 1, "**ergmx 0.50x**"),
        ({"runs": [{"wall": 25.9, "stopped": True}]}, 10, "ergmx more than 25x (10x)"),
        (
            {"runs": [{"wall": 6.0}], "matched": {"runs": [{"wall": 0.25}], "error": 1.1}},
            10,
            "**ergmx 6.0x (10x)**, 24x at its error of 1.1",
        ),
    ],
)
def test_losses_and_missed_targets_are_bold(side, target, shown, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benches.case import Case, Rival
    from benches.table import against

    result = {"sides": {"tiekit": {"runs": [{"wall": 1.0}]}, "ergmx": side}}
    case = Case("fitting", "a fit", "small", None, {})
    assert against(case, Rival("ergmx", target), result, "wall") == shown
