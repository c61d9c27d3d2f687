"""The contact process observed in waves."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tiekit import checks
from tiekit.data import Network, Panel

if TYPE_CHECKING:
    from tiekit.contact.model import ContactProcess


def observe(
    model: "ContactProcess", waves: int, interval: float, start: str | Network, **options: Any
) -> Panel:
    waves, interval = (
        checks.whole("waves", waves, 2, 10**6),
        checks.number("interval", interval, 1e-300),
    )
    times = interval * np.arange(waves)
    history = model.trajectory(times[1:].tolist(), start, events=False, **options)
    return Panel([history.start, *history.networks.values()], times=times)
