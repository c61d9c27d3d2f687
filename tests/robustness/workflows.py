"""Right calls on awkward data: tiny, empty, full or partly unobserved networks."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import tiekit as tk

_ANY = ["nodematch('g')", "nodefactor('g')", "nodecov('x')", "absdiff('x')", "nodemix('g')"]
_TERMS = {
    "undirected": [*_ANY, "triangle", "gwesp(0.3, TRUE)", "gwdegree(0.5)", "degree(1)", "isolates"],
    "directed": [*_ANY, "mutual", "gwidegree(0.5, TRUE)", "transitiveties", "odegree(0:1)"],
    "two-mode": ["b1cov('x')", "b2factor('g')", "b1star(2)", "gwb2degree(0.5, TRUE)", "cycle(4)"],
    "valued": [*_ANY, "nonzero", "atleast(2)", "transitiveweights"],
}
_CONSTRAINTS = [None] * 6 + ["edges", "degrees", "bd(maxout=4)", "blockdiag('g')"]
_ON_ANY_FIT = [
    "it.summary(), it.tvalues, it.conf_int(), it.nobs",
    "it.aic, it.bic, it.llf_mcse",
    "it.pseudo_llf",
    "it.simulate(2, **run).statistics",
    "it.gof(draws=10, **run)",
    "it.diagnose(draws=100, **run)",
    "it.effects(**run)",
    "it.effects('odds_ratio', **run)",
    "it.predict(**run)",
    "it.predict(kind='marginal', draws=10, **run)",
    "it.explain(0, n - 1)",
    "it.contrast({it.params.index[-1]: 1}, {it.params.index[-1]: 0}, **run)",
    "tk.table(it, it).to_latex()",
    "tk.table(it, show='effects', **run)",
    "tk.compare(it, it)",
    "it.save('it.tiekit'), tk.load('it.tiekit').summary()",
]


def _network(rng, n, kind):
    nodes = pd.DataFrame({"id": range(n), "g": rng.choice(["a", "b"], n), "x": rng.normal(size=n)})
    nodes["mode"] = np.arange(n) % 2
    dyads = [(i, j) for i in range(n) for j in range(n) if i < j or (i > j and kind == "directed")]
    dyads = [(i, j) for i, j in dyads if kind != "two-mode" or (i + j) % 2]
    tied = rng.random(len(dyads)) < rng.choice([0, 0.1, 0.3, 0.3, 0.5, 0.5, 0.9, 1])
    unseen = rng.random(len(dyads)) < rng.choice([0] * 8 + [0.2, 0.2, 1])
    ties, missing = ([dyads[k] for k in np.flatnonzero(at)] for at in (tied & ~unseen, unseen))
    if kind == "valued":
        ties = [(*tie, 1 + rng.poisson(1)) for tie in ties]
    options = {"value": kind == "valued" or None, "bipartite": kind == "two-mode"}
    return tk.Network(ties, nodes, kind == "directed", missing=missing, **options)


def attempt_workflow(seed, plots=False):
    """Fit and use a random model. The calls are right, so even a TypeError is a fault."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    kind, n = pick(list(_TERMS)), pick([0, 1, 2, 3, 4, 6, 8, 8, 10, 10, 12, 12])
    terms = rng.choice(_TERMS[kind], pick([0, 1, 1, 2]), replace=False)
    formula = " + ".join(["sum" if kind == "valued" else "edges", *terms])
    run = {"seed": 1, "threads": 1, "progress": False}
    options = {"constraints": pick(_CONSTRAINTS), "precision": 0.3, **run}
    method = pick(["mle", "mple"])
    with warnings.catch_warnings(action="ignore"), suppress(tk.TiekitError):
        if kind == "valued":
            reference = pick(["Poisson", "Geometric", "Binomial(5)"])
            fit = tk.ergm(_network(rng, n, kind), formula, reference=reference, **options)
        elif pick([True, False]):
            net = _network(rng, n, kind)
            with suppress(tk.TiekitError):
                repr(tk.null_test(net, pick(["transitivity", "distance", formula]), draws=9, **run))
            fit = tk.ergm(net, formula, method, **options)
        else:
            panel = tk.Panel([_network(rng, n + pick([0, 0, 1]), kind) for _ in range(3)])
            repr(panel.audit())
            formula = pick(["Form(~{}) + Persist(~edges)", "{} + memory"]).format(formula)
            fit = tk.tergm(panel, formula, method, impute=pick([None, "previous"]), **options)
        for use in rng.choice(_ON_ANY_FIT, 4, replace=False):
            with suppress(tk.TiekitError):
                repr(result := eval(use, {"tk": tk, "it": fit, "run": run, "n": n}))
                is_ours = type(result).__module__.startswith("tiekit")
                if plots and is_ours and hasattr(result, "plot"):
                    result.plot()
