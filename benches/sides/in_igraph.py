"""The tasks in igraph, which is also how ergmx's users read and build networks."""

from typing import Any

import igraph
import numpy as np
from serving import Job, Steps, frames, serve


def built(job: Job, ties: Any, nodes: Any) -> list[igraph.Graph]:
    """A graph for each wave. It is given positions, so it has no ids to match."""
    waves = [own for _, own in ties.groupby("wave")] if "waves" in job else [ties]
    return [
        igraph.Graph(
            len(nodes),
            own[["source", "target"]].to_numpy(),
            directed=job["directed"],
            vertex_attrs=nodes.drop(columns="id").to_dict("list"),
            edge_attrs={"value": own["value"].tolist()} if "value" in job else {},
        )
        for own in waves
    ]


def read(job: Job) -> Steps:
    yield
    yield {"estimate": [built(job, *frames(job))[0].ecount()]}


def build(job: Job) -> Steps:
    tables = frames(job)
    yield
    built(job, *tables)
    yield


def count(job: Job) -> Steps:
    """Counts the triangles without listing them."""
    tables = frames(job, shuffled=True)
    yield
    (graph,) = built(job, *tables)
    degrees = np.array(graph.degree())
    yield {"estimate": [round(graph.transitivity_undirected() * (degrees @ (degrees - 1)) / 6)]}


if __name__ == "__main__":
    serve({task.__name__: task for task in (read, build, count)})
