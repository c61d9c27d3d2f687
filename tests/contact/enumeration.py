"""The contact process of a few nodes as one explicit Markov chain, straight from its definition."""

import itertools
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.linalg import expm_multiply

COUNTS = ["edges", "two_stars", "triangles"]


class Chain:
    def __init__(self, n, foci, formation, dissolution, migration, destination="any", steps=None):
        """`steps` lists, for each focus, the equally likely places that a move from it leads to."""
        self.dissolution = dissolution
        pairs = list(itertools.combinations(range(n), 2))
        graphs = list(itertools.product([0, 1], repeat=len(pairs)))
        self.states = list(itertools.product(itertools.product(range(foci), repeat=n), graphs))
        index = {state: i for i, state in enumerate(self.states)}
        each = migration / (foci if destination == "any" else max(foci - 1, 1))
        jumps = []
        for (where, ties), i in index.items():
            for k, (a, b) in enumerate(pairs):
                rate = dissolution if ties[k] else formation * (where[a] == where[b])
                jumps.append((rate, i, index[where, (*ties[:k], 1 - ties[k], *ties[k + 1 :])]))
            for node, here in enumerate(where):
                for to in steps[here] if steps else range(foci):
                    rate = migration / len(steps[here]) if steps else each
                    jumps.append((rate, i, index[(*where[:node], to, *where[node + 1 :]), ties]))
        rates, sources, targets = zip(*jumps, strict=True)
        flows = sparse.csr_array((np.array(rates, float), (targets, sources)))
        self.flows = flows - sparse.diags_array(flows.sum(axis=0))
        rows = [counts(n, list(itertools.compress(pairs, ties))) for ties in graphs]
        self.counts = pd.DataFrame(rows * foci**n, columns=COUNTS)
        self.empty = (self.counts["edges"] == 0).to_numpy() / foci**n

    def after(self, time, law):
        return expm_multiply(self.flows * time, law)

    @cached_property
    def stationary(self):
        # Foci start in equilibrium, and ties forget their start at the dissolution rate.
        return self.after(36 / self.dissolution, self.empty)

    def assert_follows(self, law, rows):
        due = self.counts.assign(share=law).groupby(COUNTS)["share"].sum() * len(rows)
        seen = rows.groupby(COUNTS).size().reindex(due.index, fill_value=0)
        assert seen.sum() == len(rows)
        assert not seen[due < 1e-6].any()
        due, seen = due[due >= 1e-6], seen[due >= 1e-6]
        bins = np.where(due < 10, due.argmax(), np.arange(len(due)))
        assert stats.chisquare(seen.groupby(bins).sum(), due.groupby(bins).sum()).pvalue > 1e-4


def counts(n, ties):
    matrix = np.zeros((n, n), int)
    for a, b in ties:
        matrix[a, b] = matrix[b, a] = 1
    degrees = matrix.sum(axis=0)
    return len(ties), (degrees * (degrees - 1)).sum() // 2, np.trace(matrix @ matrix @ matrix) // 6
