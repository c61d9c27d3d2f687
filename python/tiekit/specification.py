"""What a user asked to fit, in a form that can be shown, stored and compiled again."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pandas as pd

from tiekit.data import Network, storage
from tiekit.errors import InputError
from tiekit.model.constraints import Constraints, as_constraints
from tiekit.model.model import Model
from tiekit.model.references import Reference, as_reference
from tiekit.sample.simulate import build_model
from tiekit.terms.formula import Formula, as_formula


@dataclass(frozen=True, eq=False)
class Specification:
    """A model of one network. `targets` are statistics fitted in place of the network's own."""

    kind: ClassVar[str] = "static"
    title: ClassVar[str] = "ERGM"

    net: Network
    formula: Formula
    constraints: Constraints
    reference: Reference
    targets: dict[str, float] | None = None

    def blocks(self) -> list[Model]:
        return [build_model(self.net, self.formula, self.constraints, self.reference)]

    def facts(self) -> dict[str, str]:
        """The lines above the coefficients in a summary."""
        facts = {
            "Formula": str(self.formula),
            "Network": repr(self.net).strip("<>").removeprefix("Network: "),
        }
        if self.constraints:
            facts["Constraints"] = str(self.constraints)
        if str(self.reference) != str(as_reference(None)):
            facts["Reference"] = str(self.reference)
        if self.targets:
            facts["Targets"] = ", ".join(f"{name} = {x:g}" for name, x in self.targets.items())
        return facts

    def stored(self) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """A header for JSON, and tables by name."""
        texts = {
            "formula": self.formula,
            "constraints": self.constraints,
            "reference": self.reference,
        }
        for name, part in texts.items():
            if not part.is_portable:
                raise InputError(
                    f"This fit cannot be saved, because its {name} holds Python functions or "
                    "tables, and a saved fit keeps only text. Put dyadic values in the network's "
                    "covariates and refer to them by name."
                )
        header, tables = storage.to_tables(self.net)
        return {"network": header, "targets": self.targets} | {
            k: str(v) for k, v in texts.items()
        }, tables

    @classmethod
    def restored(cls, header: dict[str, Any], tables: dict[str, pd.DataFrame]) -> Self:
        targets = header["targets"] and {str(k): float(v) for k, v in header["targets"].items()}
        return cls(
            storage.from_tables(header["network"], tables),
            as_formula(header["formula"]),
            as_constraints(header["constraints"]),
            as_reference(header["reference"]),
            targets,
        )
