//! Ways to pick a dyad to toggle, and the chance that they pick a given one.

use std::sync::Arc;

use super::guide::Guide;
use super::knob;
use super::mixture::Mixture;
use crate::graph::{Graph, Node, Pair, Side, TieId};
use crate::model::{Conserved, Model};
use crate::random::{Draw, Rng};
use crate::stats::census::Census;
use crate::stats::probe::{Probe, Sides};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    /// A dyad that the covariates make likely.
    Guided,
    /// A free tie.
    Tie,
    /// The ends of a two-path of this shape.
    Closing(Sides),
    /// The reverse of a tie.
    Returning,
    /// An end of a tie and any node, which follows degrees as they grow.
    Popular,
}

#[derive(Clone)]
pub struct Picker {
    pub mixture: Mixture<Pick>,
    pub guide: Arc<Guide>,
    /// The graph's first ties are the frozen ones, and stay so because none is ever removed.
    pub frozen_ties: usize,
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

impl Picker {
    pub fn new(model: &Model, guide: Arc<Guide>, frozen_ties: usize) -> Self {
        let kernels = &model.kernels;
        let uses = |test: fn(&Census) -> bool| kernels.censuses.iter().any(test);
        let mut ways = vec![(Pick::Guided, 1.0)];
        if model.conserved == Conserved::Nothing {
            ways.push((Pick::Tie, knob("TIE", 1.0)));
        }
        let shapes = kernels.sides();
        ways.extend(
            shapes
                .iter()
                .map(|&sides| (Pick::Closing(sides), knob("CLOSE", 2.0) / shapes.len() as f64)),
        );
        if kernels.directed && uses(|c| matches!(c, Census::Reciprocity | Census::Triads)) {
            ways.push((Pick::Returning, knob("RET", 1.0)));
        }
        if knob("POP", 0.0) > 0.0
            && model.conserved != Conserved::Degrees
            && uses(|c| matches!(c, Census::Degrees(_)))
        {
            ways.push((Pick::Popular, knob("POP", 0.0)));
        }
        Self { mixture: Mixture::new(ways), guide, frozen_ties }
    }

    /// A free dyad and its tie, or nothing if this way led to no such dyad.
    #[inline(always)]
    pub fn pick(
        &self,
        way: Pick,
        model: &Model,
        graph: &Graph,
        rng: &mut Rng,
    ) -> Option<(Pair, Option<TieId>)> {
        let [a, b] = match way {
            Pick::Guided => self.guide.pick(rng),
            Pick::Tie => {
                let tie = self.frozen_ties + rng.below(graph.tie_count() - self.frozen_ties);
                return (tie < graph.tie_count()).then(|| (graph.pair(tie), Some(tie as TieId)));
            }
            Pick::Closing(sides) => {
                let [tail, middle] = oriented(graph, 0, sides[0], rng)?;
                let links = graph.links(middle, sides[1].opposite());
                let last = links.last()?.node;
                let head = links[rng.below(links.len() - tail_is_candidate(sides))].node;
                [tail, if head == tail && sides[0] == sides[1] { last } else { head }]
            }
            Pick::Returning => oriented(graph, 0, Side::In, rng)?,
            Pick::Popular => {
                let side = rng.below(2);
                let mut ends = [rng.below(graph.nodes()) as Node; 2];
                ends[side] = oriented(graph, 0, Side::BOTH[side], rng)?[0];
                ends
            }
        };
        let pair = graph.dyad(a, b);
        (a != b && model.is_free(pair)).then(|| (pair, graph.find(a, Side::Out, b)))
    }

    /// The chance that the mixture picks the probed dyad when it is not tied, and when it is.
    #[inline(always)]
    pub fn chances(&self, graph: &Graph, probe: &Probe) -> [f64; 2] {
        let [tail, head] = probe.pair;
        let others = graph.tie_count() - probe.present();
        // Parts that hold in both states, that are shared among the ties, and that need the tie.
        let (mut fixed, mut per_tie, mut if_tied) = (0.0, 0.0, 0.0);
        for way in &self.mixture.ways {
            match way.kind {
                Pick::Guided => fixed += way.chance * self.guide.chance(probe.pair),
                Pick::Tie => if_tied += way.chance / (others + 1 - self.frozen_ties) as f64,
                Pick::Closing(sides) => {
                    for wedge in probe.wedges(sides) {
                        let heads = graph.degree(wedge.node, sides[1].opposite());
                        per_tie += way.chance / (heads - tail_is_candidate(sides)) as f64;
                    }
                }
                Pick::Returning => per_tie += way.chance * f64::from(graph.has(head, tail)),
                Pick::Popular => {
                    let per_end = way.chance / (2 * graph.nodes()) as f64;
                    let ends = graph.degree(tail, Side::Out) + graph.degree(head, Side::In);
                    per_tie += per_end * (ends - 2 * probe.present()) as f64;
                    if_tied += per_end * 2.0 / (others + 1) as f64;
                }
            }
        }
        [fixed + per_tie / others.max(1) as f64, fixed + per_tie / (others + 1) as f64 + if_tied]
    }
}
