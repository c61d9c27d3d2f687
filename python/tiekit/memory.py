"""Refusing a job that cannot fit in memory before it starts."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from tiekit.errors import InputError

_ALWAYS_FITS = 2**26
_LEAST = 2**22  # what even a process at its cap is let to ask for
_THREADS_RESERVE = 2**27  # addresses that new threads take for their stacks and heaps


@cache
def _machine_memory() -> int:
    import psutil

    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # no container, or one without a cap
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def _address_cap() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap == resource.RLIM_INFINITY else cap


def memory_limit() -> int:
    """The bytes that this process may still take."""
    import psutil

    used = psutil.Process().memory_info()
    left = _machine_memory() - used.rss
    if (cap := _address_cap()) is not None:
        # Past this cap the core cannot fail gently, so leave room for the error of an estimate.
        left = min(left, (cap - used.vms - _THREADS_RESERVE) * 2 // 3)
    return max(int(left), _LEAST)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise an InputError if `needed` bytes are more than this process may still take."""
    if needed <= (_ALWAYS_FITS if _address_cap() is None else _LEAST):
        return
    if not needed <= (limit := memory_limit()):
        raise InputError(
            f"{what} would need about {_amount(needed)} of memory, "
            f"but {_amount(limit)} are available. {remedy}"
        )


def _amount(size: float) -> str:
    return f"{size / 1e6:.0f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"
