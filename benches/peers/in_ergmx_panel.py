"""Does the panel job in the current folder with ergmx."""

import json
import time
from pathlib import Path

import ergmx
import igraph
import pandas as pd

job = json.loads(Path("job.json").read_text())
nodes = pd.read_csv("nodes.csv", keep_default_na=False)
waves = [
    igraph.Graph(
        len(nodes),
        ties[["tail", "head"]].to_numpy().tolist(),
        directed=job["directed"],
        vertex_attrs=nodes.to_dict("list"),
    )
    for _, ties in pd.read_csv("ties.csv").groupby("wave")
]
start = time.perf_counter()
if job["task"] == "tergm":
    fit = ergmx.tergm(waves, job["formula"], eval_loglik=False, seed=job["seed"])
else:
    fit = ergmx.btergm(waves, job["formula"], R=job["draws"], seed=job["seed"])
result = {"seconds": time.perf_counter() - start, "values": list(dict(fit.coef).values())}
Path("result.json").write_text(json.dumps(result))
