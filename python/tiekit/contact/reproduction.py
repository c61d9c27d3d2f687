"""Rerunning the experiments of Butts (2018)."""

import math
from collections.abc import Sequence

import pandas as pd

from tiekit import checks
from tiekit.contact import paper
from tiekit.contact.saturation import saturation
from tiekit.contact.studies import ENGINES, sweep
from tiekit.data import Network
from tiekit.files import PathLike, atomic_folder
from tiekit.running import Runner, Seed, child_seed, root_seed
from tiekit.sample import simulate
from tiekit.waiting import preload

THINNINGS = ("auto", "paper")


def reproduce(
    out: PathLike,
    engine: str = "exact",
    replications: int = 1000,
    thinning: str = "auto",
    *,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Write the paper's runs, their summary and its four figures to a folder.

    Returns the summary. Figure 1 takes `replications` draws at each size, up to the paper's 500.
    """
    checks.choice("engine", engine, ENGINES)
    checks.choice("thinning", thinning, THINNINGS)
    draws = min(checks.whole("replications", replications, 2), paper.CAPPED_DRAWS)
    with atomic_folder(out) as folder:
        runs = sweep(
            paper.EXPERIMENTS, replications, engine, seed=seed, threads=threads, progress=progress
        )
        capped = capped_degrees(
            paper.CAPPED_SIZES, draws, thinning, seed=seed, threads=threads, progress=progress
        )
        summary = paper.summarize(runs)
        runs.to_parquet(folder / "runs.parquet", index=False)
        summary.to_csv(folder / "summary.csv", index=False)
        capped.to_csv(folder / "saturation.csv", index=False)
        preload("tiekit.contact.figures")
        from tiekit.contact.figures import all_figures

        for number, figure in enumerate(all_figures(capped, summary), 1):
            figure.savefig(folder / f"figure{number}.png", dpi=300)
    return summary


def capped_degrees(
    sizes: Sequence[int],
    draws: int,
    thinning: str = "auto",
    *,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Figure 1's data: a row per size, with means, 95% intervals and the large-n law."""
    root = root_seed(seed)
    log_odds = math.log(paper.CAPPED_DENSITY / (1 - paper.CAPPED_DENSITY))
    literal = checks.choice("thinning", thinning, THINNINGS) == "paper"
    rows = []
    # With the paper's thinning one size takes minutes, so each shows its own bar instead.
    with Runner(threads, False if literal else progress) as runner:
        runner.stage("Figure 1", sum(sizes) * draws, " nodes").advance(0)
        for n in sizes:
            statistics = simulate(
                Network([], nodes=n),
                "edges",
                [log_odds],
                draws=draws,
                constraints=f"bd(maxout={paper.CAP})",
                monitor=f"degree({paper.CAP})",
                burnin=500 * math.comb(n, 2) if literal else None,
                interval=250 * math.comb(n, 2) if literal else None,
                keep_networks=False,
                seed=child_seed(root, n),
                threads=threads,
                progress=progress if literal else False,
            ).statistics
            rows.append(
                {"n": n, "draws": draws}
                | paper.interval((2 * statistics["edges"] / n).rename("mean_degree"))
                | paper.interval((statistics[f"degree{paper.CAP}"] / n).rename("saturated"))
                | saturation(n, paper.CAPPED_DENSITY, paper.CAP).add_suffix("_large_n").to_dict()
            )
            runner.advance(n * draws)
    return pd.DataFrame(rows)
