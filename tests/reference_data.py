"""Networks from the reference data and from its list of hard cases."""

import json

import pandas as pd
import tiekit as tk


def read_json(shared, file):
    return json.loads((shared / file).read_text(encoding="utf-8"))


def hard_case(shared, name):
    return next(case for case in read_json(shared, "cases.json") if case["id"] == name)


def read_table(shared, file, **options):
    return pd.read_csv(shared / "data" / file, keep_default_na=False, na_values=[""], **options)


def load(shared, name, valued=True):
    """A single network with its attributes, missing dyads, covariates and (if asked) values."""
    entry = read_json(shared, "data/index.json")[name]
    return tk.Network(
        read_table(shared, f"{name}.edges.csv"),
        read_table(shared, f"{name}.nodes.csv"),
        directed=entry["directed"],
        value="value" if entry["valued"] and valued else None,
        missing=read_table(shared, f"{name}.missing.csv") if entry["missing_dyads"] else None,
        covariates={
            covariate: read_table(shared, f"{name}.{covariate}.csv", index_col=0)
            for covariate in entry["covariates"]
        },
    )


def load_panel(shared, name):
    entry = read_json(shared, "data/index.json")[name]
    optional = {
        part: read_table(shared, f"{name}.{part}.csv")
        for part in ("missing", "present")
        if (shared / "data" / f"{name}.{part}.csv").exists()
    }
    return tk.Panel(
        read_table(shared, f"{name}.edges.csv"),
        read_table(shared, f"{name}.nodes.csv"),
        directed=entry["directed"],
        covariates={
            x: read_table(shared, f"{name}.{x}.csv", index_col=0) for x in entry["covariates"]
        },
        **optional,
    )


def case_network(case):
    """The network of a case that has one wave."""
    value = case.get("response")
    return tk.Network(
        pd.DataFrame(case["edges"], columns=["source", "target", *([value] if value else [])]),
        case.get("node_count") or pd.DataFrame(case["nodes"]),
        directed=case["directed"],
        value=value,
        missing=case.get("missing"),
        covariates={
            name: pd.DataFrame(given["matrix"], given["labels"], given["labels"])
            for name, given in case.get("covariates", {}).items()
        },
        bipartite=case.get("bipartite"),
    )
