"""The examples of each page run, in order, in an empty folder.

A fenced block's language says how:
    python  runs with the names of the blocks before it
    text    straight after a python block, is what that prints; `...` stands for anything
    sh      holds tiekit commands, which must succeed
    toml    is the file study.toml
    py      is a script of its own
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from tiekit.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(\S*)[^\n]*\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL
)
NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def is_shown(printed, shown):
    """The same words, and numbers that differ by no more than another sampler's would."""
    numbers = [float(number.replace(",", "")) for number in re.findall(NUMBER, shown)]
    pieces = re.split(rf"({NUMBER}|\.\.\.|-{{3,}}|\s+)", shown.strip())
    pattern = "".join(
        _pattern(piece) if k % 2 else re.escape(piece) for k, piece in enumerate(pieces)
    )
    found = re.fullmatch(pattern, printed.strip(), re.DOTALL)
    return bool(found) and all(
        abs(float(text.replace(",", "")) - number) <= 0.03 + min(0.15 * abs(number), 2)
        for text, number in zip(found.groups(), numbers, strict=True)
    )


def _pattern(piece):
    if piece.isspace():
        return r"\s+"
    return ".*?" if piece == "..." else "-+" if piece.startswith("---") else f"({NUMBER})"


def run_commands(text):
    for line in text.replace("\\\n", "").splitlines():
        # The commands that install and test tiekit cannot run inside its tests.
        if "pip install" not in line and not line.startswith(".ci/"):
            program, *arguments = shlex.split(line, comments=True)
            assert program == "tiekit"
            assert main(arguments) == 0, line


def run_script(text, page):
    compile(text, page, "exec")
    if "SLURMCluster" not in text:  # which needs a cluster
        Path("script.py").write_text(text, encoding="utf-8")
        subprocess.run([sys.executable, "script.py"], check=True, timeout=300)


def run_page(page, capsys):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    languages = [block[1] for block in blocks]
    assert languages.count("python") == text.count("```python"), "a block is indented or not closed"
    if "toml" in languages:
        Path("study.toml").write_text(blocks[languages.index("toml")][2], encoding="utf-8")
    for block in blocks:
        language, source, shown = block.groups()
        if language == "python":
            capsys.readouterr()
            # Blank lines in front make a traceback give the line in the page.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + source, page, "exec"), names)
            printed = capsys.readouterr().out
            assert not shown or is_shown(printed, shown), f"{source}now prints\n{printed}"
        elif language == "sh":
            run_commands(source)
        elif language == "py":
            run_script(source, page)
        else:
            assert language in ("text", "toml") or language.startswith("{"), "it would never run"
    return names


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, capsys):
    run_page(page, capsys)


def test_the_tiekit_column_for_r_users_runs(capsys):
    page = ROOT / "docs" / "from-r.md"
    names, text = run_page(page, capsys), page.read_text(encoding="utf-8")
    rows = re.findall(r"^\| `.* \| (.*) \|$", text, re.MULTILINE)
    assert len(rows) == text.count("\n| `") > 0
    for row in rows:
        calls = re.findall("`(.*?)`", row)
        assert calls, row
        for call in calls:
            exec(call, names)


def test_the_sample_term_is_the_real_one():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    (sample,) = (block[2] for block in BLOCK.finditer(text) if "@Formula.define" in block[2])
    assert sample in (ROOT / "python/tiekit/terms/degrees.py").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("edges -6.2 (0.15)\n-----\nAIC 2,555.9 PASS, as chance allows.", True),
        ("edges 6.2 (0.15)\n-----\nAIC 2,555.9 PASS, as chance allows.", False),
        ("edges -6.2 (0.15)\n-----\nAIC 2,565.2 PASS, as chance allows.", False),
        ("edges -6.2 (0.15)\n-----\nAIC 2,555.9 FAIL, as chance allows.", False),
    ],
)
def test_shown_output_is_compared(printed, agrees):
    assert is_shown(printed, "edges  -6.215  (0.144)\n---\nAIC 2,555.2 PASS...") == agrees
