"""Every graph on a few nodes, with statistics and exact answers that owe nothing to the core.

    graphs = Graphs.all(5, directed=False)
    law = graphs.law("edges + triangle", [-1, 0.5])     # a probability for each graph
    exact = graphs.fit("edges + triangle", net)         # .params, .bse, .cov, .llf
    graphs.where(graphs.out_degrees.max(axis=1) <= 2)   # a constrained space

Nodes have a group `g` and numbers `x` and `k`, and dyads a number `w`, as in brute.py.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import brute
import numpy as np
from scipy.special import comb, logsumexp, softmax


@dataclass(frozen=True)
class ExactFit:
    params: np.ndarray
    cov: np.ndarray
    llf: float

    @property
    def bse(self):
        return np.sqrt(np.diag(self.cov))


@dataclass(frozen=True, eq=False)
class Graphs:
    """Graphs that differ from `base` only in the `free` dyads. Bit k of a code is free dyad k."""

    base: brute.Graph
    free: np.ndarray
    codes: np.ndarray

    @classmethod
    def all(cls, n, directed, seed=0):
        """Quick up to 6 nodes undirected and 4 directed; 5 directed takes a second or two."""
        return cls.around(brute.Graph.random(n, 0, directed, seed))

    @classmethod
    def around(cls, base, free=None):
        free = np.argwhere(base.is_dyad) if free is None else np.reshape(free, (-1, 2))
        return cls(base, free, np.arange(2 ** len(free)))

    def __len__(self):
        return len(self.codes)

    def where(self, kept):
        return replace(self, codes=self.codes[kept])

    @cached_property
    def a(self):
        """The adjacency matrices, as (graph, tail, head)."""
        a = np.repeat(self.base.a[None], len(self), axis=0)
        for bit, (i, j) in enumerate(self.free):
            a[:, i, j] = self.codes >> bit & 1
            if not self.base.directed:
                a[:, j, i] = a[:, i, j]
        return a

    @cached_property
    def out_degrees(self):
        return self.a.sum(axis=2, dtype=np.int16)

    @cached_property
    def in_degrees(self):
        return self.a.sum(axis=1, dtype=np.int16)

    def graph(self, index):
        return brute.Graph(self.a[index], self.base.directed, self.base.nodes, self.base.w)

    def network(self, index):
        return self.graph(index).network()

    def indices(self, tie_lists):
        """The graph that each array of pairs is; it fails if one is not among these graphs."""
        base, pairs = self.base, np.concatenate(tie_lists).astype(int).reshape(-1, 2)
        owners = np.repeat(np.arange(len(tie_lists)), [len(ties) for ties in tie_lists])
        bits = np.zeros((base.n, base.n))
        bits[tuple(self.free.T)] = 2 ** np.arange(len(self.free))
        bits = bits if base.directed else bits + bits.T
        codes = np.bincount(owners, bits[tuple(pairs.T)], len(tie_lists)).astype(int)
        assert np.isin(codes, self.codes).all(), "a graph lies outside the space"
        fixed, frozen = base.a & base.is_dyad & (bits == 0), bits[tuple(pairs.T)] == 0
        assert fixed[tuple(pairs[frozen].T)].all(), "a frozen dyad gained a tie"
        assert frozen.sum() == fixed.sum() * len(tie_lists), "a frozen tie was lost"
        return self.codes.searchsorted(codes)

    def index(self, net):
        return int(self.indices([net.ties])[0])

    def statistics(self, formula):
        """A row for each graph. A term that `_terms` lacks comes, slowly, from brute.py."""
        known, columns = _terms(self), []
        for term in formula.split(" + "):
            term = re.sub(r"^offset\((.*)\)$", r"\1", term)
            if term.split("(")[0] in known:
                call = re.sub(r"(\d+):(\d+)", r"range(\1, \2 + 1)", term)
                call += "" if "(" in call else "()"
                columns.append(eval(call, known | {"TRUE": True, "c": lambda *items: items}))
            else:
                definition = brute.definitions(self.base.directed)[term]
                columns.append(np.array([definition(self.graph(k)) for k in range(len(self))]))
        return np.column_stack(columns).astype(float)

    def law(self, formula, coef):
        """Each graph's probability. An infinite coefficient holds its statistic at its extreme."""
        statistics, coef = self.statistics(formula), np.asarray(coef, dtype=float)
        infinite = np.isinf(coef)
        pull = statistics[:, infinite] @ np.sign(coef[infinite])
        log_weights = statistics[:, ~infinite] @ coef[~infinite]
        return softmax(np.where(pull > pull.max() - 1e-9, log_weights, -np.inf))

    def fit(self, formula, net):
        statistics = self.statistics(formula)
        return exact_fit(statistics, statistics[self.index(net)])


def exact_fit(statistics, observed, offset=0.0):
    """The MLE, given each graph's statistics and any fixed log-weight. It must be finite."""
    centred = statistics - observed
    coef = np.zeros(centred.shape[1])

    def loss(coef):
        return logsumexp(centred @ coef + offset)

    for _ in range(100):
        law = softmax(centred @ coef + offset)
        mean = law @ centred
        cov = np.linalg.inv((centred - mean).T * law @ (centred - mean))
        step = -cov @ mean
        if np.abs(step).max() < 1e-7:
            return ExactFit(coef + step, cov, -loss(coef))
        while loss(coef + step) > loss(coef) + 1e-12:
            step /= 2
        coef = coef + step
    raise AssertionError("the MLE does not exist")


def _terms(graphs):
    """Terms by their names in formulas, each computed for all graphs at once."""
    a, base = graphs.a, graphs.base
    back, ties = a.transpose(0, 2, 1), a & base.is_dyad

    def total(cells):
        return cells.sum(axis=(1, 2))

    def over_ties(value):
        return np.einsum("gij,ij->g", ties, np.broadcast_to(value, a.shape[1:]).astype(float))

    def by_ends(value):
        def term(attribute):
            x = base.nodes[attribute].to_numpy()
            return over_ties(value(x[:, None], x[None, :]))

        return term

    def partners(kind="OTP"):
        steps = {"OTP": (a, a), "ITP": (back, back), "OSP": (a, back), "ISP": (back, a)}
        first, second = (a & back, a & back) if kind == "RTP" else steps[kind]
        return first.astype(np.int8 if base.n < 16 else np.float32) @ second

    def each(cases, value):
        return np.column_stack([value(case) for case in np.atleast_1d(cases)])

    def weighted(decay, levels):
        return math.exp(decay) * (1 - (1 - math.exp(-decay)) ** np.arange(base.n))[levels]

    def of_degrees(side):
        d = graphs.in_degrees if side == "i" else graphs.out_degrees
        return {
            f"{side}degree": lambda ks: each(ks, lambda k: (d == k).sum(axis=1)),
            f"{side}degrange": lambda low, to=np.inf: ((low <= d) & (d < to)).sum(axis=1),
            f"{side or 'k'}star": lambda ks: each(ks, lambda k: comb(range(base.n), k)[d].sum(1)),
            f"gw{side}degree": lambda decay, fixed: weighted(decay, d).sum(axis=1),
        }

    def of_partners(name, units):
        def counts(ks, type="OTP"):
            return each(ks, lambda k: total(units & (partners(type) == k)))

        def geometric(decay, fixed, type="OTP"):
            return total(units * weighted(decay, partners(type).astype(np.int16)))

        return {name: counts, f"gw{name}": geometric}

    terms = {
        "edges": lambda: total(ties),
        "edgecov": lambda _: over_ties(base.w),
        "nodematch": by_ends(np.equal),
        "nodecov": by_ends(np.add),
        "nodeocov": by_ends(lambda p, q: p),
        "nodeicov": by_ends(lambda p, q: q),
        "absdiff": by_ends(lambda p, q: abs(p - q)),
        "isolates": lambda: (graphs.in_degrees + graphs.out_degrees == 0).sum(axis=1),
        "concurrent": lambda: (graphs.out_degrees > 1).sum(axis=1),
        "twopath": lambda: total(partners() * base.is_dyad),
        "mutual": lambda: total(a & back) / 2,
        "asymmetric": lambda: total(a & ~back),
        "ttriple": lambda: total(partners() * a),
        "ctriple": lambda: total(partners() * back) / 3,
        "transitiveties": lambda: total(ties & (partners() > 0)),
    }
    terms["triangle"] = lambda: (
        terms["ttriple"]() + terms["ctriple"]() if base.directed else terms["ttriple"]() / 6
    )
    for side in ("i", "o") if base.directed else ("",):
        terms |= of_degrees(side)
    for name, units in {"esp": ties, "dsp": base.is_dyad, "nsp": ~a & base.is_dyad}.items():
        terms |= of_partners(name, units)
    return terms
