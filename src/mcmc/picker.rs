//! Ways to pick a dyad to tie, and the chance that they pick a given one.
//!
//! Ties to remove are picked uniformly, so the best chance for a new tie is in proportion to its
//! odds. Each way imitates one source of high odds.

use std::sync::Arc;

use super::guide::Guide;
use super::knob;
use super::mixture::Mixture;
use super::open::OpenNodes;
use crate::graph::{Graph, Node, Pair, Side, TieId};
use crate::model::{Conserved, Model};
use crate::random::{Draw, Rng};
use crate::stats::census::Census;
use crate::stats::probe::{Probe, Sides};

const TIES_TO_ADAPT_ON: usize = 600;
/// Every way keeps this weight, in case the graph moves on to need it.
const LEAST_WEIGHT: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// A dyad that the covariates make likely.
    Guided,
    /// The ends of a two-path of this shape.
    Closing(Sides),
    /// The reverse of a tie.
    Returning,
    /// The tail of one tie and the head of another, which follows degrees as they grow.
    Popular,
    /// Two nodes below their greatest degree.
    Open,
}

#[derive(Clone)]
pub struct Picker {
    pub mixture: Mixture<Way>,
    pub guide: Arc<Guide>,
    /// The graph's first ties are the frozen ones, and stay so because none is ever removed.
    pub frozen_ties: usize,
    /// Possible tails and, if directed, heads; empty without greatest degrees.
    open: Vec<OpenNodes>,
}

/// A tie's ends, from the node that has it on `side`; either way round if undirected.
#[inline(always)]
pub fn oriented(graph: &Graph, first: usize, side: Side, rng: &mut Rng) -> Option<[Node; 2]> {
    let ties = graph.tie_count() - first;
    if ties == 0 {
        return None;
    }
    let draw = rng.below(2 * ties);
    let pair = graph.pair(first + draw / 2);
    let end = if graph.directed() { side as usize } else { draw % 2 };
    Some([pair[end], pair[1 - end]])
}

/// Whether the middle of such a two-path lists the tail among the candidates for the head.
#[inline(always)]
fn tail_is_candidate(sides: Sides) -> usize {
    usize::from(sides[0] == sides[1])
}

/// Counts convert faster as signed numbers.
#[inline(always)]
fn real(count: usize) -> f64 {
    count as i64 as f64
}

impl Picker {
    pub fn new(model: &Model, graph: &Graph, guide: Arc<Guide>, frozen_ties: usize) -> Self {
        let kernels = &model.kernels;
        let uses = |test: fn(&Census) -> bool| kernels.censuses.iter().any(test);
        let mut ways = vec![Way::Guided];
        ways.extend(kernels.sides().into_iter().map(Way::Closing));
        if kernels.directed && uses(|c| matches!(c, Census::Reciprocity | Census::Triads)) {
            ways.push(Way::Returning);
        }
        if knob("POP", 1.0) > 0.0
            && model.conserved != Conserved::Degrees
            && uses(|c| matches!(c, Census::Degrees(_)))
        {
            ways.push(Way::Popular);
        }
        let mut open = Vec::new();
        if model.bounds.has_most() {
            ways.push(Way::Open);
            open.resize(1 + usize::from(kernels.directed), OpenNodes::new(kernels.nodes));
        }
        let weights = vec![1.0; ways.len()];
        let mut picker = Self { mixture: Mixture::new(ways, &weights), guide, frozen_ties, open };
        (0..kernels.nodes as Node).for_each(|node| picker.follow(model, graph, [node; 2]));
        picker
    }

    /// Takes note that this dyad was toggled.
    #[inline(always)]
    pub fn follow(&mut self, model: &Model, graph: &Graph, pair: Pair) {
        let Some(last) = self.open.len().checked_sub(1) else { return };
        for (end, side) in Side::BOTH.into_iter().enumerate() {
            let has_room = model.bounds.has_room(pair[end], side, graph.degree(pair[end], side));
            self.open[end.min(last)].set(pair[end], has_room);
        }
    }

    #[inline(always)]
    pub fn free_tie(&self, graph: &Graph, rng: &mut Rng) -> Option<TieId> {
        let tie = self.frozen_ties + rng.below(graph.tie_count() - self.frozen_ties);
        (tie < graph.tie_count()).then_some(tie as TieId)
    }

    /// A free dyad without a tie, or nothing if the chosen way led to none.
    #[inline(always)]
    pub fn birth(&self, model: &Model, graph: &Graph, rng: &mut Rng) -> Option<Pair> {
        let [a, b] = match self.mixture.kinds[self.mixture.pick(rng)] {
            Way::Guided => self.guide.pick(rng),
            Way::Closing(sides) => {
                let [tail, middle] = oriented(graph, 0, sides[0], rng)?;
                let links = graph.links(middle, sides[1].opposite());
                let last = links.last()?.node;
                let head = links[rng.below(links.len() - tail_is_candidate(sides))].node;
                [tail, if (head == tail) & (sides[0] == sides[1]) { last } else { head }]
            }
            Way::Returning => oriented(graph, 0, Side::In, rng)?,
            Way::Popular => {
                [oriented(graph, 0, Side::Out, rng)?[0], oriented(graph, 0, Side::In, rng)?[0]]
            }
            Way::Open => [self.open[0].pick(rng)?, self.open[self.open.len() - 1].pick(rng)?],
        };
        let pair = graph.dyad(a, b);
        ((a != b) & !graph.has(a, b) && model.is_free(pair)).then_some(pair)
    }

    /// The chance that one way picks the probed dyad, in the graph without that tie.
    #[inline(always)]
    fn chance_by(&self, way: Way, model: &Model, graph: &Graph, probe: &Probe) -> f64 {
        let ([tail, head], present) = (probe.pair, probe.present());
        let ties = real((graph.tie_count() - present).max(1));
        let orders = if graph.directed() { 1.0 } else { 2.0 };
        match way {
            Way::Guided => self.guide.chance(probe.pair),
            Way::Closing(sides) => {
                let heads =
                    |node| graph.degree(node, sides[1].opposite()) - tail_is_candidate(sides);
                probe.wedges(sides).iter().map(|wedge| 1.0 / (ties * real(heads(wedge.node)))).sum()
            }
            Way::Returning => f64::from(graph.has(head, tail)) / ties,
            Way::Popular => {
                let degrees = [graph.degree(tail, Side::Out), graph.degree(head, Side::In)];
                real((degrees[0] - present) * (degrees[1] - present)) / (orders * ties * ties)
            }
            Way::Open => {
                let lists = [&self.open[0], &self.open[self.open.len() - 1]];
                let [(tail_open, tail_opens), (head_open, head_opens)] = [0, 1].map(|end| {
                    let (node, side) = (probe.pair[end], Side::BOTH[end]);
                    let open =
                        model.bounds.has_room(node, side, graph.degree(node, side) - present);
                    (open, usize::from(open & !lists[end].contains(node)))
                });
                let shared = usize::from(!graph.directed());
                let tails = lists[0].count + tail_opens + shared * head_opens;
                let heads = lists[1].count + head_opens + shared * tail_opens;
                f64::from(tail_open & head_open) * orders / real((tails * heads).max(1))
            }
        }
    }

    /// The chance that `birth` picks the probed dyad, in the graph without that tie.
    #[inline(always)]
    pub fn chance(&self, model: &Model, graph: &Graph, probe: &Probe) -> f64 {
        let mut sum = 0.0;
        for (&way, share) in self.mixture.kinds.iter().zip(&self.mixture.chances) {
            sum += share * self.chance_by(way, model, graph, probe);
        }
        sum
    }

    /// The chance of proposing to add the probed tie over that of proposing to remove it.
    #[inline(always)]
    pub fn balance(&self, model: &Model, graph: &Graph, probe: &Probe) -> f64 {
        self.chance(model, graph, probe)
            * real(graph.tie_count() + 1 - probe.present() - self.frozen_ties)
    }

    /// Weighs the ways by how well they explain the ties that the graph has, which in equilibrium
    /// are a sample in proportion to the odds. These are steps of the EM algorithm.
    pub fn adapt(&mut self, model: &Model, graph: &Graph, probe: &mut Probe) {
        let stride = (graph.tie_count() - self.frozen_ties) / TIES_TO_ADAPT_ON + 1;
        let mut chances = Vec::new();
        for tie in (self.frozen_ties..graph.tie_count()).step_by(stride) {
            probe.look(graph, graph.pair(tie), Some(tie as TieId));
            chances.extend(
                self.mixture.kinds.iter().map(|&way| self.chance_by(way, model, graph, probe)),
            );
        }
        for _ in 0..knob("EM", 8.0) as usize {
            let shares = &self.mixture.chances;
            let floor = 1.0 + LEAST_WEIGHT * real(chances.len() / shares.len());
            let mut weights = vec![floor; shares.len()];
            for tie in chances.chunks(shares.len()) {
                let parts = || tie.iter().zip(shares).map(|(chance, share)| chance * share);
                let total = parts().sum::<f64>().max(f64::MIN_POSITIVE);
                weights.iter_mut().zip(parts()).for_each(|(weight, part)| *weight += part / total);
            }
            for (w, k) in weights.iter_mut().zip(&self.mixture.kinds) {
                if matches!(k, Way::Closing(_)) {
                    *w *= knob("CLOSE", 1.0)
                }
            }
            self.mixture.set_weights(&weights);
        }
    }
}
