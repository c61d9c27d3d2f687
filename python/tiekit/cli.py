"""The `tiekit` command. A subcommand is a function that declares its options, in `_COMMANDS`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tiekit import __version__
from tiekit.errors import TiekitError

_Action = Callable[[argparse.Namespace], None]


def _add_running_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--threads", type=int, help="how many threads (default: every core)")
    parser.add_argument(
        "--quiet", dest="progress", action="store_false", help="show no progress bar"
    )


def _reproduce(parser: argparse.ArgumentParser) -> _Action:
    """Rerun the experiments of Butts (2018) and draw its four figures."""
    from tiekit.contact.reproduction import THINNINGS, reproduce
    from tiekit.contact.studies import ENGINES

    parser.add_argument(
        "--out", type=Path, default=Path("paper"), metavar="DIR", help="(default: paper)"
    )
    parser.add_argument(
        "--engine",
        choices=ENGINES,
        default="exact",
        help="exact draws from the equilibrium (default), or the paper's 25 time units",
    )
    parser.add_argument(
        "--replications", type=int, default=1000, help="runs in each cell (default: 1000)"
    )
    parser.add_argument(
        "--thinning",
        choices=THINNINGS,
        default="auto",
        help="figure 1's burn-in and thinning: just enough (default), or the paper's (hours)",
    )
    _add_running_options(parser)

    def action(options: argparse.Namespace) -> None:
        summary = reproduce(**vars(options))
        z = summary["mean_degree_z"]
        print(
            f"{summary['replications'].sum():,} runs in {len(summary)} cells. Against the exact "
            f"mean degrees, z-scores have mean {z.mean():.2f} and standard deviation {z.std():.2f}."
        )
        print(f"Wrote the runs, their summary and four figures to {options.out}")

    return action


_COMMANDS = {"reproduce": _reproduce}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    parser = argparse.ArgumentParser(prog="tiekit", description="Statistical network models.")
    parser.add_argument("--version", action="version", version=f"tiekit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    actions = {
        name: declare(commands.add_parser(name, help=declare.__doc__, description=declare.__doc__))
        for name, declare in _COMMANDS.items()
    }
    options = parser.parse_args(arguments)
    try:
        actions[vars(options).pop("command")](options)
    except TiekitError as error:
        print(f"tiekit: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("tiekit: interrupted", file=sys.stderr)
        return 130
    return 0
