"""Does the job in the current folder with ergmx."""

import json
import time
from pathlib import Path

import ergmx
import igraph
import numpy as np
import pandas as pd

job = json.loads(Path("job.json").read_text())
nodes = pd.read_csv("nodes.csv", keep_default_na=False)
graph = igraph.Graph(
    len(nodes),
    pd.read_csv("ties.csv").to_numpy().tolist(),
    directed=job["directed"],
    vertex_attrs=nodes.to_dict("list"),
)
common = {"constraints": job.get("constraints"), "seed": job["seed"]}
if "bipartite" in job:
    common["bipartite"] = job["bipartite"]
if "counts" in job:
    graph.es["count"] = job["counts"]
    common |= {"response": "count", "reference": job["reference"]}
start = time.perf_counter()
if job["task"] == "simulate":
    spacing = {"burnin": 0, "interval": job["interval"], "output": "stats"}
    values = ergmx.simulate(graph, job["formula"], job["coef"], job["draws"], **spacing, **common)
elif job["task"] == "fit":
    settings = {"estimate": job["method"].upper(), "eval_loglik": job["loglik"]}
    fit = ergmx.ergm(graph, job["formula"], **settings, **common)
    values = list(dict(fit.coef).values())
else:
    spacing = {"interval": job["interval"], "burnin": job["interval"]}
    ergmx.gof(graph, job["formula"], job["coef"], nsim=job["draws"], **spacing, **common)
    values = []
result = {"seconds": time.perf_counter() - start, "values": np.asarray(values).tolist()}
Path("result.json").write_text(json.dumps(result))
