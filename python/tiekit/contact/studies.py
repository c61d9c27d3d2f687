"""Factorial studies of the contact formation process."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from tiekit import checks
from tiekit.contact.engine import Plan, run
from tiekit.contact.model import ContactModel, Times, numbered
from tiekit.data import Network
from tiekit.errors import InputError, suggestion
from tiekit.running import Seed

ENGINES = ("exact", "gillespie")
PARAMETERS = ["n", "focus_size", "formation", "dissolution", "migration"]
_MOST_CELLS = 1_000_000

Design = Mapping[str, Any]


def sweep(
    design: Design | Sequence[Design],
    replications: int = 1000,
    engine: str = "exact",
    *,
    time: Times | None = None,
    start: str | Network | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run a ContactModel at every combination of parameters, and return one tidy frame.

    A cell's rows are those of its own `sample` or `simulate` with the same seed, whatever else
    the design holds.

    Args:
        design: ContactModel's arguments, each a value or a list of levels. A list of such
            designs runs them all.
        engine: "exact" draws from the equilibrium, and "gillespie" simulates forward.
        time, start: As in `ContactModel.simulate`, for the "gillespie" engine.
    """
    models = cells(design)
    mixtures = [model.mixture for model in models]
    if checks.choice("engine", engine, ENGINES) == "gillespie":
        plan = Plan.forward(
            25 if time is None else time, "bernoulli" if start is None else start, mixtures
        )
    elif time is None and start is None:
        plan = Plan()
    else:
        raise InputError(
            "The exact engine draws from the equilibrium, so it has no time or start. "
            "Leave them out, or pass engine='gillespie'."
        )
    rows, _ = run(mixtures, numbered(replications), plan, seed, threads, progress)
    table = parameters(models)
    repeated = table.take(np.arange(len(table)).repeat(len(rows) // len(table)))
    return pd.concat([repeated.reset_index(drop=True), rows], axis="columns")


def parameters(models: Sequence[ContactModel]) -> pd.DataFrame:
    """A row for each model. `destination` appears if any model departs from the default."""
    table = pd.DataFrame([vars(model) for model in models])
    table["focus_size"] = [model.focus_size or model.n / (model.foci or 1) for model in models]
    return table[PARAMETERS + ["destination"] * bool((table["destination"] != "any").any())]


def cells(design: Design | Sequence[Design]) -> list[ContactModel]:
    """The models of a design, with the last parameter varying fastest."""
    parts = list(design) if isinstance(design, list | tuple) else [design]
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise InputError(
            "The design must be a dict such as {'n': [100, 200], 'foci': 5}, or a list of them."
        )
    factors = [_factors(part) for part in parts]
    count = sum(math.prod(map(len, levels.values())) for levels in factors)
    if count > _MOST_CELLS:
        raise InputError(f"The design has {count:,} cells; split it into parts of {_MOST_CELLS:,}.")
    models = [
        ContactModel(**dict(zip(levels, values, strict=True)))
        for levels in factors
        for values in itertools.product(*levels.values())
    ]
    model, repeats = Counter(models).most_common(1)[0]
    if repeats > 1:
        raise InputError(
            f"The design lists {model} more than once, which would repeat the same draws. "
            "List each level once, and raise replications for more."
        )
    return models


def _factors(design: Any) -> dict[str, list[Any]]:
    known = [field.name for field in fields(ContactModel)]
    factors = {}
    for name, levels in design.items():
        if name in ("time", "start", "replications", "engine", "seed"):
            raise InputError(f"Pass {name}= to sweep itself, not inside the design.")
        if name not in known:
            raise InputError(f"The design has no parameter {name!r}. {suggestion(name, known)}")
        if isinstance(levels, str) or not np.iterable(levels):
            levels = [levels]
        elif isinstance(levels, Set):
            levels = sorted(levels, key=lambda level: (isinstance(level, str), level))
        factors[name] = list(itertools.islice(levels, _MOST_CELLS + 1))
        if not factors[name]:
            raise InputError(f"The design gives no levels for {name}; give at least one.")
    if "n" not in factors:
        raise InputError("The design must give n, the number of nodes.")
    return factors
