"""Users' text in each format, so that it stays text."""

import html
import re

from tiekit.assess.frames import without_mathjax

__all__ = ["as_html", "as_latex", "as_markdown", "as_text", "without_mathjax"]

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's \\, LaTeX would read a leading [ or * as an option.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": "{}`", '"': r"\texttt{\char34}"}
    | {
        character: f"\\text{name}{{}}"
        for character, name in {
            "\\": "backslash",
            "~": "asciitilde",
            "^": "asciicircum",
            "<": "less",
            ">": "greater",
            "|": "bar",
        }.items()
    }
)


def as_text(text: object) -> str:
    """On one line, and with no control characters for a terminal to obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(text))


def as_html(text: object) -> str:
    return html.escape(as_text(text))


def as_markdown(text: object) -> str:
    marked = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", as_text(text))
    return html.escape(marked, quote=False)


def as_latex(text: object) -> str:
    return as_text(text).translate(_LATEX).replace("--", "-{}-")
