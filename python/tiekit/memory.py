"""Refusing a job that cannot fit in memory before it starts."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from tiekit.errors import InputError

_ALWAYS_FITS = 2**26


@cache
def _machine_memory() -> int:
    import psutil

    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # no container, or one without a cap
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def memory_limit() -> int:
    """The bytes this process may use."""
    limit = _machine_memory()
    if sys.platform != "win32":
        import resource

        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        if cap != resource.RLIM_INFINITY:
            limit = min(limit, cap)
    return limit


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise an InputError if `needed` bytes are more than this process may use."""
    if not needed <= _ALWAYS_FITS and not needed <= memory_limit():
        raise InputError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, "
            f"but {memory_limit() / 1e9:,.1f} GB are available. {remedy}"
        )
