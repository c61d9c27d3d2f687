//! Ways to pick a dyad to tie, and the chance that they pick a given one.
//!
//! Ties to remove are picked uniformly, so the best chance for a new tie is in proportion to its
//! odds. Each way imitates one source of high odds.

use std::mem::replace;
use std::sync::Arc;

use super::Target;
use super::closing::Closing;
use super::guide::Guide;
use super::mixture::Mixture;
use super::open::OpenNodes;
use super::squaring::Squaring;
use crate::graph::{Graph, Node, Pair, Side, TieId};
use crate::model::{Conserved, Model};
use crate::random::{Draw, Rng};
use crate::stats::State;
use crate::stats::among::Units;
use crate::stats::census::Census;
use crate::stats::probe::Probe;

const TIES_TO_ADAPT_ON: usize = 600;
const EM_STEPS: usize = 6;
/// Slow mixing comes from clusters, so closing them deserves more than its share of the ties.
const CLOSING_BONUS: f64 = 1.2;
/// Every way keeps this weight, in case the graph moves on to need it.
const LEAST_WEIGHT: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// A dyad that the covariates make likely.
    Guided,
    /// The ends of a two-path of one of the shapes in `closings`.
    Closing(u8),
    /// The reverse of a tie.
    Returning,
    /// The tail of one tie and the head of another, which follows degrees as they grow.
    Popular,
    /// Two nodes below their greatest degree.
    Open,
    /// The ends of a three-path in a two-mode graph.
    Squaring,
}

#[derive(Clone)]
pub struct Picker {
    pub mixture: Mixture<Way>,
    pub guide: Arc<Guide>,
    /// The graph's first ties are the frozen ones, and stay so because none is ever removed.
    pub frozen_ties: usize,
    /// Possible tails and, if directed, heads; empty without greatest degrees.
    open: Vec<OpenNodes>,
    closings: Vec<Closing>,
    squaring: Option<Squaring>,
    returning: bool,
    popular: bool,
    /// The next way and guided dyad. Drawn one step early, they are ready when needed.
    next_way: Way,
    next_guided: [Node; 2],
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

/// Counts convert faster as signed numbers.
#[inline(always)]
pub fn real(count: usize) -> f64 {
    count as i64 as f64
}

impl Picker {
    pub fn new(model: &Model, state: &State, guide: Arc<Guide>, frozen_ties: usize) -> Self {
        let (kernels, graph) = (&model.kernels, &state.graph);
        let uses = |test: fn(&Census) -> bool| kernels.censuses.iter().any(test);
        let mut ways = vec![Way::Guided];
        let closings: Vec<_> =
            kernels.sides().into_iter().map(|sides| Closing::new(sides, graph)).collect();
        ways.extend((0..closings.len() as u8).map(Way::Closing));
        let returning = kernels.directed
            && uses(|c| {
                matches!(c, Census::Reciprocity | Census::Triads)
                    || c.units() == Some(Units::Mutual)
            });
        let popular = model.conserved != Conserved::Degrees
            && !model.bounds.has_most()
            && uses(|c| {
                matches!(c, Census::Degrees(_))
                    || c.units().is_some_and(|units| units != Units::Mutual)
            });
        ways.extend(returning.then_some(Way::Returning));
        ways.extend(popular.then_some(Way::Popular));
        let mut open = Vec::new();
        if model.bounds.has_most() {
            ways.push(Way::Open);
            for side in Side::BOTH.into_iter().take(1 + usize::from(kernels.directed)) {
                let has_room = |node| model.bounds.has_room(node, side, graph.degree(node, side));
                open.push(OpenNodes::new(kernels.nodes, has_room));
            }
        }
        let squaring = Squaring::new(&kernels.censuses, state);
        ways.extend(squaring.is_some().then_some(Way::Squaring));
        let weights = vec![1.0; ways.len()];
        let (mixture, next_way, next_guided) = (Mixture::new(ways, &weights), Way::Guided, [0; 2]);
        Self {
            mixture,
            guide,
            frozen_ties,
            open,
            closings,
            squaring,
            returning,
            popular,
            next_way,
            next_guided,
        }
    }

    /// Must precede `birth` after any change of weights, guide or random stream.
    pub fn prepare(&mut self, rng: &mut Rng) {
        self.next_way = self.mixture.kinds[self.mixture.pick(rng)];
        self.next_guided = self.guide.pick(rng);
    }

    /// Follows the toggle of the probed dyad, just before the graph does.
    #[inline(always)]
    pub fn follow(&mut self, model: &Model, graph: &Graph, probe: &Probe) {
        for closing in &mut self.closings {
            closing.follow(graph, probe);
        }
        if let Some(squaring) = &mut self.squaring {
            squaring.follow(probe);
        }
        let Some(last) = self.open.len().checked_sub(1) else { return };
        for (end, side) in Side::BOTH.into_iter().enumerate() {
            let node = probe.pair[end];
            let degree = probe.degrees[end] + 1 - probe.present();
            self.open[end.min(last)].set(node, model.bounds.has_room(node, side, degree));
        }
    }

    /// Whether the next birth is a guided one, less the chance of that.
    #[inline(always)]
    pub fn surprise(&self) -> f64 {
        f64::from(self.next_way == Way::Guided) - self.mixture.chances[0]
    }

    /// A free dyad without a tie, or nothing if the chosen way led to none.
    #[inline(always)]
    pub fn birth(&mut self, model: &Model, graph: &Graph, rng: &mut Rng) -> Option<Pair> {
        let [a, b] = match replace(&mut self.next_way, self.mixture.kinds[self.mixture.pick(rng)]) {
            Way::Guided => replace(&mut self.next_guided, self.guide.pick(rng)),
            Way::Closing(shape) => self.closings[usize::from(shape)].pick(graph, rng)?,
            Way::Returning => oriented(graph, 0, Side::In, rng)?,
            Way::Popular => {
                let mut end = |side| {
                    let pair = oriented(graph, 0, side, rng)?;
                    Some(pair[model.modes.as_ref().and(model.end_on(side, pair)).unwrap_or(0)])
                };
                [end(Side::Out)?, end(Side::In)?]
            }
            Way::Squaring => self.squaring.as_ref()?.pick(graph, rng)?,
            Way::Open => [self.open[0].pick(rng)?, self.open[self.open.len() - 1].pick(rng)?],
        };
        let pair = graph.dyad(a, b);
        ((a != b) & !graph.has(a, b) && model.is_free(pair)).then_some(pair)
    }

    /// Reports, in the mixture's order, the chance that each way picks the probed dyad in the graph
    /// without that tie.
    #[inline(always)]
    fn chances(&self, model: &Model, state: &State, probe: &Probe, mut report: impl FnMut(f64)) {
        let graph = &state.graph;
        let orders = if graph.directed() { 1.0 } else { 2.0 };
        report(self.guide.chance(probe.pair));
        for closing in &self.closings {
            report(orders * closing.chance(graph, probe));
        }
        let ties = || real((graph.tie_count() - probe.present()).max(1));
        if self.returning {
            report(f64::from(graph.has(probe.pair[1], probe.pair[0])) / ties());
        }
        if self.popular {
            let orders = if model.modes.is_some() { 1.0 } else { orders };
            report(real(probe.degrees[0] * probe.degrees[1]) / (orders * ties() * ties()));
        }
        if !self.open.is_empty() {
            report(orders * self.open_chance(model, graph, probe));
        }
        if let Some(squaring) = &self.squaring {
            report(squaring.chance(state, probe));
        }
    }

    #[inline(always)]
    fn open_chance(&self, model: &Model, graph: &Graph, probe: &Probe) -> f64 {
        let lists = [&self.open[0], &self.open[self.open.len() - 1]];
        if probe.tie.is_none() {
            let is_open = lists[0].contains(probe.pair[0]) & lists[1].contains(probe.pair[1]);
            return f64::from(is_open) / real((lists[0].count * lists[1].count).max(1));
        }
        let is_open = |end: usize| {
            model.bounds.has_room(probe.pair[end], Side::BOTH[end], probe.degrees[end])
        };
        let opens = |end: usize| usize::from(!lists[end].contains(probe.pair[end]));
        let shared = usize::from(!graph.directed());
        let tails = lists[0].count + opens(0) + shared * opens(1);
        let heads = lists[1].count + opens(1) + shared * opens(0);
        f64::from(is_open(0) & is_open(1)) / real(tails * heads)
    }

    /// The chance that `birth` picks the probed dyad, in the graph without that tie.
    #[inline(always)]
    pub fn chance(&self, model: &Model, state: &State, probe: &Probe) -> f64 {
        let (mut sum, mut way) = (0.0, 0);
        self.chances(
            model,
            state,
            probe,
            #[inline(always)]
            |chance| {
                sum += self.mixture.chances[way] * chance;
                way += 1;
            },
        );
        sum
    }

    /// Weighs the ways by how well they explain the ties that the graph has, which in equilibrium
    /// are a sample in proportion to the odds. These are steps of the EM algorithm.
    pub fn adapt(&mut self, target: &Target, state: &State, probe: &mut Probe) {
        let (model, graph) = (target.model, &state.graph);
        if self.squaring.is_some() {
            self.squaring = Squaring::new(&model.kernels.censuses, state);
            self.squaring.iter_mut().for_each(|squaring| squaring.suit(&target.weights));
        }
        for closing in &mut self.closings {
            *closing = Closing::new(closing.sides(), graph);
        }
        let stride = (graph.tie_count() - self.frozen_ties) / TIES_TO_ADAPT_ON + 1;
        let mut chances = Vec::new();
        for tie in (self.frozen_ties..graph.tie_count()).step_by(stride) {
            probe.look(graph, graph.pair(tie), Some(tie as TieId));
            self.chances(model, state, probe, |chance| chances.push(chance));
        }
        for _ in 0..EM_STEPS {
            let shares = &self.mixture.chances;
            let floor = 1.0 + LEAST_WEIGHT * real(chances.len() / shares.len());
            let mut weights = vec![floor; shares.len()];
            for tie in chances.chunks(shares.len()) {
                let parts = || tie.iter().zip(shares).map(|(chance, share)| chance * share);
                let total = parts().sum::<f64>().max(f64::MIN_POSITIVE);
                weights.iter_mut().zip(parts()).for_each(|(weight, part)| *weight += part / total);
            }
            weights[1..=self.closings.len()].iter_mut().for_each(|weight| *weight *= CLOSING_BONUS);
            self.mixture.set_weights(&weights);
        }
    }
}
