//! A Markov chain that picks a dyad and redraws its count from close to its conditional law.

use std::sync::Arc;

use super::envelope::{Envelope, Fineness};
use super::state::{Local, State};
use super::{Coupling, LARGEST, Model, Tie};
use crate::dyads::ceiling::Ceiling;
use crate::error::Result;
use crate::graph::{Node, Pair, Side};
use crate::mcmc::guide::Guide;
use crate::random::{Draw, Rng};
use crate::run::Control;

const PROPOSALS_PER_REPORT: u64 = 1 << 10;
pub const ROUGH: Fineness = Fineness { depth: 1.0, tolerance: 2.0, reach: 0 };

/// The share of proposals that pick a dyad in each way.
#[derive(Clone, Copy, Default)]
struct Shares {
    tie: f64,
    closing: f64,
    reverse: f64,
    guide: f64,
}

#[derive(Clone)]
pub struct Chain {
    pub state: State,
    pub rng: Rng,
    /// These come first among the ties.
    frozen_ties: usize,
    guide: Option<Arc<Guide>>,
    shares: Shares,
    relations: Vec<[Side; 2]>,
    fineness: Fineness,
    /// The longest step of both counts of a pair together; zero if such steps are not made.
    longest_shift: u32,
    has_run_away: bool,
    local: Local,
    slopes: Vec<f64>,
    envelope: Envelope,
}

impl Chain {
    pub fn new(model: &Model, ties: &[Tie], rng: Rng, control: &Control) -> Result<Self> {
        let (free, mut ordered): (Vec<Tie>, Vec<Tie>) =
            ties.iter().partition(|(pair, _)| model.pattern.is_free(*pair));
        let frozen_ties = ordered.len();
        ordered.extend(free);
        let relations = model.relations();
        let is_mutual = model.couplings.iter().any(|(c, _)| matches!(c, Coupling::Mutual(_)));
        let closing = if relations.is_empty() { 0.0 } else { 0.25 };
        let reverse = if is_mutual { 0.12 } else { 0.0 };
        Ok(Self {
            state: State::new(model, &ordered, control)?,
            rng,
            frozen_ties,
            guide: None,
            shares: Shares { tie: 0.45, closing, reverse, guide: 0.55 - closing - reverse },
            relations,
            fineness: ROUGH,
            longest_shift: 0,
            has_run_away: false,
            local: Local::default(),
            slopes: Vec::new(),
            envelope: Envelope::default(),
        })
    }

    pub fn free_ties(&self) -> usize {
        self.state.graph.tie_count() - self.frozen_ties
    }

    /// Whether a count has grown past all that an unbounded reference can hold.
    pub fn has_run_away(&self) -> bool {
        self.has_run_away
    }

    /// Adapts the proposals to the weights and to where the chain stands.
    pub fn tune(&mut self, model: &Model, weights: &[f64]) {
        let (shapes, kernels) = (&model.shapes, &model.pattern.kernels);
        let highest = self.state.counts[self.frozen_ties..].iter().copied().max().unwrap_or(0);
        let reach = if shapes.count() > 2 { highest.max(shapes.last_jump) } else { 0 };
        self.fineness = Fineness { reach, ..ROUGH };
        self.longest_shift = if self.shares.reverse > 0.0 && highest > 8 { highest / 3 } else { 0 };

        let mut log_chance = |pair: Pair| {
            model.slopes(pair, weights, &mut self.slopes);
            let weigh = |count| shapes.weigh(&self.slopes, count);
            self.envelope.outline(&shapes.knots, self.fineness, &weigh);
            self.envelope.normalise(shapes.reference.most);
            (self.envelope.top + libm::log(self.envelope.total)).min(0.0)
        };
        // The binary cells sort dyads well enough, but a tie's odds are not linear in the weights.
        let mut ceiling = Ceiling::new(&model.pattern, weights, None);
        for (pair, level) in ceiling.listed.iter_mut().filter(|(_, level)| level.is_finite()) {
            *level = log_chance(*pair);
        }
        for layer in &mut ceiling.layers {
            let cells = layer.classes.cells().zip(&mut layer.ceilings);
            for ([tails, heads], level) in cells.filter(|(_, level)| level.is_finite()) {
                // The guide needs an undirected cell and its mirror image to be alike.
                let cell = self.state.graph.dyad(tails, heads);
                let members = cell.map(|class| layer.classes.members(class));
                let mut levels = [[0, 5], [2, 4], [3, 1]].map(|sixths| {
                    let [a, b] =
                        [0, 1].map(|end| members[end][members[end].len() * sixths[end] / 6]);
                    log_chance(self.state.graph.dyad(a, b))
                });
                levels.sort_by(f64::total_cmp);
                *level = levels[1];
            }
        }
        let guide = Guide::new(ceiling, kernels.nodes, kernels.directed, self.free_ties());
        self.guide = Some(Arc::new(guide));
    }

    /// Stops early if the chain runs away or has more than `most_ties`.
    pub fn advance(
        &mut self,
        model: &Model,
        weights: &[f64],
        mut proposals: u64,
        most_ties: usize,
        control: &Control,
    ) -> Result<()> {
        if self.guide.is_none() {
            self.tune(model, weights);
        }
        let guide = self.guide.clone().expect("a tuned chain has a guide");
        while proposals > 0 && self.state.graph.tie_count() <= most_ties && !self.has_run_away {
            let slice = proposals.min(PROPOSALS_PER_REPORT);
            for _ in 0..slice {
                control.check()?;
                if self.longest_shift > 0 && self.rng.below(2) == 0 {
                    self.shift_pair(model, weights);
                } else if let Some([a, b]) = self.pick(&guide).filter(|[a, b]| a != b) {
                    let pair = self.state.graph.dyad(a, b);
                    if model.pattern.is_free(pair) {
                        self.redraw(model, weights, &guide, pair);
                    }
                }
            }
            control.advance(slice);
            proposals -= slice;
        }
        Ok(())
    }

    #[inline(always)]
    fn random_tie(&mut self, first: usize) -> Option<Pair> {
        let count = self.state.graph.tie_count() - first;
        (count > 0).then(|| self.state.graph.pair(first + self.rng.below(count)))
    }

    #[inline(always)]
    fn pick(&mut self, guide: &Guide) -> Option<[Node; 2]> {
        let (shares, choice) = (self.shares, self.rng.unit());
        if choice < shares.tie {
            return self.random_tie(self.frozen_ties);
        }
        if choice >= shares.tie + shares.reverse + shares.closing {
            return Some(guide.pick(&mut self.rng));
        }
        let [a, b] = self.random_tie(0)?;
        if choice < shares.tie + shares.reverse {
            return Some([b, a]);
        }
        let (graph, rng) = (&self.state.graph, &mut self.rng);
        let sides = self.relations[rng.below(self.relations.len())];
        let forward = if graph.directed() { sides[0] == Side::Out } else { rng.below(2) == 0 };
        let [tail, middle] = if forward { [a, b] } else { [b, a] };
        let links = graph.links(middle, sides[1].opposite());
        links.get(rng.below(links.len())).map(|link| [tail, link.node])
    }

    /// How many times more often the dyad just looked at is picked when tied than when not.
    #[inline(always)]
    fn preference(&self, guide: &Guide, pair: Pair) -> f64 {
        let shares = self.shares;
        let others = self.state.graph.tie_count() - usize::from(self.local.count > 0);
        let mut near = shares.closing * self.local.closeness / self.relations.len().max(1) as f64;
        if shares.reverse > 0.0 && self.state.graph.has(pair[1], pair[0]) {
            near += shares.reverse;
        }
        let guided = shares.guide * guide.chance(pair);
        let as_tie = shares.tie / (others + 1 - self.frozen_ties) as f64;
        (guided + near / (others + 1) as f64 + as_tie) / (guided + near / others.max(1) as f64)
    }

    /// Two Metropolis-Hastings steps given that this dyad was picked: among the positive counts,
    /// and then to or from zero.
    #[inline(always)]
    fn redraw(&mut self, model: &Model, weights: &[f64], guide: &Guide, pair: Pair) {
        self.state.look(model, pair, &mut self.local);
        model.slopes(pair, weights, &mut self.slopes);
        let (shapes, local, slopes) = (&model.shapes, &self.local, &self.slopes[..]);
        let weigh = |count| shapes.weigh(slopes, count) + local.weigh(weights, count);
        self.envelope.outline(&shapes.knots, self.fineness, &weigh);
        self.envelope.normalise(shapes.reference.most);
        let (envelope, was_tied) = (&self.envelope, local.count > 0);
        let mut count = envelope.draw(&mut self.rng);
        let is_allowed = count <= shapes.reference.most;
        let mut excess =
            if is_allowed { envelope.excess(count, &weigh) } else { f64::NEG_INFINITY };
        if was_tied {
            let present = envelope.excess(local.count, &weigh);
            if !(excess >= present || self.rng.unit() < libm::exp(excess - present)) {
                (count, excess) = (local.count, present);
            }
        }
        let log_odds = envelope.top + excess - local.weigh(weights, 0);
        let odds = libm::exp(log_odds) * envelope.total * self.preference(guide, pair);
        let chance = self.rng.unit();
        let is_tied = match was_tied {
            true => chance * odds >= 1.0 || shapes.reference.least > 0,
            false => chance < odds,
        };
        self.has_run_away |= is_tied && count > LARGEST / 4 * 3;
        self.state.set(model, &self.local, if is_tied { count } else { 0 });
    }

    /// Moves both counts of a pair alike, which strong reciprocity forbids either to do alone.
    fn shift_pair(&mut self, model: &Model, weights: &[f64]) {
        let Some([a, b]) = self.random_tie(self.frozen_ties) else { return };
        let size = libm::pow(self.longest_shift.into(), self.rng.unit()) as i64;
        let shift = if self.rng.below(2) == 0 { size } else { -size };
        let before = [[a, b], [b, a]].map(|pair| self.state.count(pair));
        let after = before.map(|count| i64::from(count) + shift);
        let allowed = i64::from(model.shapes.knots[0])..=model.shapes.reference.most.into();
        if before[1] == 0
            || !model.pattern.is_free([b, a])
            || !after.iter().all(|count| allowed.contains(count))
        {
            return;
        }
        let first = self.gain(model, weights, [a, b], after[0] as u32);
        self.state.set(model, &self.local, after[0] as u32);
        let second = self.gain(model, weights, [b, a], after[1] as u32);
        if self.rng.unit() < libm::exp(first + second) {
            self.state.set(model, &self.local, after[1] as u32);
        } else {
            self.state.look(model, [a, b], &mut self.local);
            self.state.set(model, &self.local, before[0]);
        }
    }

    /// Looks at the dyad, and returns what this count would add to the log-weight.
    fn gain(&mut self, model: &Model, weights: &[f64], pair: Pair, count: u32) -> f64 {
        self.state.look(model, pair, &mut self.local);
        model.slopes(pair, weights, &mut self.slopes);
        let weigh = |y| model.shapes.weigh(&self.slopes, y) + self.local.weigh(weights, y);
        weigh(count) - weigh(self.local.count)
    }
}
