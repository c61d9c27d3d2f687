"""The summary of one fit, for a terminal or a notebook."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tiekit.assess.frames import WIDTH, brief
from tiekit.report.escape import as_html, as_text, without_mathjax
from tiekit.report.layout import Grid

_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """`table` has the columns estimate, se, mcse, z, p, lower and upper."""

    title: str
    facts: dict[str, str]
    table: pd.DataFrame
    notes: list[str]

    def _grid(self) -> Grid:
        table = self.table
        columns = {
            "Estimate": table["estimate"].map(_number),
            "Std. error": table["se"].map(_number),
        }
        if table["mcse"].any():
            columns["MC error"] = table["mcse"].map(lambda error: brief(error, 2) if error else "")
        columns["z"] = table["z"].map(lambda z: "" if np.isnan(z) else f"{z:.2f}")
        columns["p"] = table["p"].map(_p_value)
        rows = [[str(name), *cells] for name, *cells in pd.DataFrame(columns).itertuples()]
        legend = ["* p < 0.05, ** p < 0.01, *** p < 0.001"] * bool((table["p"] < 0.05).any())
        return Grid(["", *columns], [rows], legend + self.notes)

    def __repr__(self) -> str:
        width = max(map(len, self.facts)) + 2
        facts = [
            textwrap.fill(
                as_text(text),
                WIDTH,
                initial_indent=f"{name}:".ljust(width),
                subsequent_indent=" " * width,
                break_on_hyphens=False,
            )
            for name, text in self.facts.items()
        ]
        return "\n".join([self.title, *facts, self._grid().text()])

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<br>{as_html(name)}: {as_html(text)}" for name, text in self.facts.items()
        )
        return (
            without_mathjax(f"<p><strong>{as_html(self.title)}</strong>{facts}</p>")
            + self._grid().html()
        )


def _number(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.4f}" if value == 0 or 0.005 <= abs(value) < 1e6 else f"{value:.3e}"


def _p_value(p: float) -> str:
    stars = next((stars for level, stars in _STARS.items() if p < level), "")
    return "" if np.isnan(p) else ("<0.0001" if p < 1e-4 else f"{p:.4f}") + stars
