"""The file of results, which several processes may fill at once."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

VERSION = 1

Results = dict[str, dict[str, Any]]


def read(path: Path) -> Results:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if stored.get("version") != VERSION:
        raise SystemExit(f"{path} is not a file of results in version {VERSION}; name another")
    return stored["cases"]


@contextmanager
def claim(path: Path, name: str, wait: bool = False) -> Iterator[bool]:
    """Whether this process now has the name to itself. A claim ends with its process."""
    folder = path.with_suffix(".locks")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / quote(name, safe="")).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours


def add(path: Path, results: Results) -> None:
    """Of two results for a case, the later is kept."""
    with claim(path, "writing", wait=True):
        kept = read(path)
        for key, result in results.items():
            if key not in kept or kept[key]["finished"] <= result["finished"]:
                kept[key] = result
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({"version": VERSION, "cases": kept}))
        draft.replace(path)
