//! Shared partners: who has them, and who gains one from a new tie.

use super::probe::{IN_IN, IN_OUT, OUT_IN, OUT_OUT, Probe, Sides};
use crate::graph::{Graph, Node, Pair, Side, TieId, dyad};

/// How `k` must be tied to be a partner of the ordered pair `(i, j)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Undirected,
    /// i -> k -> j
    OutgoingPath,
    /// j -> k -> i
    IncomingPath,
    /// i <-> k <-> j
    ReciprocatedPath,
    /// i -> k <- j
    SharedHead,
    /// i <- k -> j
    SharedTail,
}

impl Relation {
    /// Where the dyad's own partners lie, and the wedges whose tie at the tail (0) or at the head
    /// (1) gains a partner from it.
    #[inline(always)]
    fn layout(self) -> (Sides, [(Sides, usize); 2]) {
        match self {
            Self::Undirected | Self::ReciprocatedPath => (OUT_OUT, [(OUT_OUT, 0), (OUT_OUT, 1)]),
            Self::OutgoingPath => (OUT_IN, [(OUT_OUT, 0), (IN_IN, 1)]),
            Self::IncomingPath => (IN_OUT, [(IN_OUT, 0), (IN_OUT, 1)]),
            Self::SharedHead => (OUT_OUT, [(OUT_IN, 0), (IN_IN, 0)]),
            Self::SharedTail => (IN_IN, [(OUT_OUT, 1), (OUT_IN, 1)]),
        }
    }

    /// The wedges that `partners` and `gaining_ties` read.
    pub fn sides(self) -> [Sides; 3] {
        let (own, [first, second]) = self.layout();
        [own, first.0, second.0]
    }

    #[inline(always)]
    pub fn partners(self, graph: &Graph, probe: &Probe) -> usize {
        let wedges = probe.wedges(self.layout().0);
        if self != Self::ReciprocatedPath {
            return wedges.len();
        }
        let returns_both = |node| probe.pair.iter().all(|&end| graph.has(node, end));
        wedges.iter().filter(|wedge| returns_both(wedge.node)).count()
    }

    /// Visits the ties that have one partner more when the probed dyad is tied.
    #[inline(always)]
    pub fn gaining_ties(self, graph: &Graph, probe: &Probe, mut visit: impl FnMut(TieId)) {
        if self == Self::Undirected {
            for wedge in probe.wedges(OUT_OUT) {
                visit(wedge.ties[0]);
                visit(wedge.ties[1]);
            }
            return;
        }
        if self == Self::ReciprocatedPath {
            return self.gaining_pairs(graph, probe.pair, |[a, b]| {
                Side::BOTH.iter().filter_map(|&side| graph.find(a, side, b)).for_each(&mut visit);
            });
        }
        for (sides, end) in self.layout().1 {
            for wedge in probe.wedges(sides) {
                visit(wedge.ties[end]);
            }
        }
    }

    /// How many of a directed graph's dyads each pair from `gaining_pairs` stands for.
    pub fn dyads_per_pair(self) -> u8 {
        match self {
            Self::Undirected | Self::OutgoingPath | Self::IncomingPath => 1,
            Self::ReciprocatedPath | Self::SharedHead | Self::SharedTail => 2,
        }
    }

    /// Visits the pairs, tied or not, that have one partner more when `pair` is tied. Incoming
    /// paths give each pair reversed, which leaves their census the same.
    #[inline(always)]
    pub fn gaining_pairs(self, graph: &Graph, [tail, head]: Pair, mut visit: impl FnMut(Pair)) {
        let others = |via: Node, side: Side, end: Node| {
            graph.links(via, side).iter().map(|link| link.node).filter(move |&node| node != end)
        };
        match self {
            Self::OutgoingPath | Self::IncomingPath => {
                others(head, Side::Out, tail).for_each(|node| visit([tail, node]));
                others(tail, Side::In, head).for_each(|node| visit([node, head]));
            }
            Self::ReciprocatedPath if !graph.has(head, tail) => {}
            Self::ReciprocatedPath => {
                for (via, end) in [(head, tail), (tail, head)] {
                    others(via, Side::Out, end)
                        .filter(|&node| graph.has(node, via))
                        .for_each(|node| visit(dyad(false, end, node)));
                }
            }
            Self::Undirected | Self::SharedHead | Self::SharedTail => {
                if self != Self::SharedTail {
                    others(head, Side::In, tail).for_each(|node| visit(dyad(false, tail, node)));
                }
                if self != Self::SharedHead {
                    others(tail, Side::Out, head).for_each(|node| visit(dyad(false, head, node)));
                }
            }
        }
    }
}
