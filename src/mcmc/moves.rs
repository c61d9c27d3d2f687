//! Moves of several ties at once, which keep the edge count or degrees as they are.

use smallvec::SmallVec;

use super::chain::Chain;
use super::mixture::Mixture;
use super::picker::oriented;
use super::{Target, knob};
use crate::graph::{Node, Pair, Side};
use crate::model::{Conserved, Model};
use crate::random::Draw;

/// The chance that a rotation or a compound move is one step longer still.
const LONGER: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Toggle,
    /// Adds a tie and removes any other.
    Shift,
    /// Adds a tie and removes another that its tail sends (`Out`) or that its head receives (`In`).
    Rewire(Side),
    /// Adds a likely tie and changes three more to restore every degree.
    Swap,
    /// Passes the heads of two or more random ties round. Any two graphs with the same degrees
    /// differ by such alternating cycles, whichever dyads are frozen.
    Rotate,
    /// Reverses a directed triangle: a rotation that random ties would seldom hit.
    Reverse,
    /// Several basic moves with degree bounds checked only at the end, so that the bounds cannot
    /// cut off graphs that the basic move reaches.
    Compound,
}

/// The move that reaches every graph when there are no degree bounds.
fn basic(conserved: Conserved) -> Move {
    match conserved {
        Conserved::Nothing => Move::Toggle,
        Conserved::Edges => Move::Shift,
        Conserved::DegreesOn(side) => Move::Rewire(side),
        Conserved::Degrees => Move::Rotate,
    }
}

pub fn menu(model: &Model) -> Mixture<Move> {
    let (bounds, directed) = (&model.bounds, model.kernels.directed);
    let mut moves = vec![(basic(model.conserved), 1.0)];
    let bounded = bounds.has_least() || bounds.has_most();
    if model.conserved == Conserved::Degrees {
        moves.push((Move::Swap, knob("SWAP", 2.0)));
    } else if bounded {
        // Toggles under one kind of bound reach everything through the empty or the complete graph.
        let toggles_suffice =
            model.conserved == Conserved::Nothing && bounds.has_least() != bounds.has_most();
        let share = if toggles_suffice { knob("AID", 0.01) } else { 0.2 };
        moves.push((Move::Swap, share));
        if matches!(model.conserved, Conserved::Nothing | Conserved::Edges) {
            moves.extend(Side::BOTH.map(|side| (Move::Rewire(side), share)));
        }
        if toggles_suffice {
            return Mixture::new(moves);
        }
        moves.extend([(Move::Rotate, share), (Move::Compound, share)]);
    }
    if directed && moves.len() > 1 {
        moves.push((Move::Reverse, 0.1));
    }
    Mixture::new(moves)
}

/// A move under way. Its latest toggle is only probed, so that rejecting it is free.
#[derive(Default)]
struct Draft {
    toggled: SmallVec<[Pair; 8]>,
    pending: bool,
    log_odds: f64,
    /// The chance of proposing the way back over that of proposing this move.
    hastings: f64,
    picks: SmallVec<[usize; 4]>,
}

impl Chain {
    /// Proposes a move, and says whether it was accepted.
    pub(super) fn try_move(&mut self, kind: Move, target: &Target) -> bool {
        let mut draft = Draft { hastings: 1.0, ..Default::default() };
        let mut accepted = self.propose(kind, target, &mut draft).is_some()
            && self.rng.unit() < libm::exp(draft.log_odds) * draft.hastings;
        if accepted {
            self.settle(target, &mut draft);
            let (graph, bounds) = (&self.state.graph, &target.model.bounds);
            let mut ends = draft.toggled.iter().flat_map(|pair| pair.iter().zip(Side::BOTH));
            accepted =
                ends.all(|(&node, side)| bounds.allows(node, side, graph.degree(node, side)));
        }
        if accepted {
            draft.picks.iter().for_each(|&way| self.picker.mixture.credit(way));
        } else {
            for &pair in draft.toggled.iter().rev() {
                self.probe.look_up(&self.state.graph, pair);
                self.apply(target);
            }
        }
        accepted
    }

    fn propose(&mut self, kind: Move, target: &Target, draft: &mut Draft) -> Option<()> {
        self.settle(target, draft);
        match kind {
            Move::Toggle => {
                let (pair, tied) = self.pick(target, draft)?;
                self.stage(pair, tied, target, draft)?;
                let chances = self.picker.chances(&self.state.graph, &self.probe);
                draft.hastings *= chances[usize::from(!tied)] / chances[usize::from(tied)];
            }
            Move::Shift => {
                let (new, _) = self.pick(target, draft)?;
                let old = self.free_tie()?;
                self.exchange(new, &[], old, target, draft)?;
            }
            Move::Rewire(side) => {
                let (new, _) = self.pick(target, draft)?;
                let end =
                    if self.state.graph.directed() { side as usize } else { self.rng.below(2) };
                let mut old = new;
                old[1 - end] = self.neighbour(new[end], side)?;
                self.exchange(new, &[], old, target, draft)?;
            }
            Move::Swap => {
                let (mut new, tied) = self.pick(target, draft)?;
                if !self.state.graph.directed() && self.rng.below(2) == 1 {
                    new.reverse();
                }
                let [a, d] = new;
                let (b, c) = (self.neighbour(a, Side::Out)?, self.neighbour(d, Side::In)?);
                let graph = &self.state.graph;
                if tied || b == c || graph.has(c, b) {
                    return None;
                }
                draft.hastings *=
                    graph.degree(d, Side::In) as f64 / graph.degree(b, Side::In) as f64;
                self.exchange(new, &[([c, d], true), ([c, b], false)], [a, b], target, draft)?;
            }
            Move::Rotate => {
                let mut ties: SmallVec<[Pair; 4]> = SmallVec::new();
                while ties.len() < 2 || self.rng.unit() < LONGER * LONGER {
                    ties.push(self.free_tie()?);
                }
                self.rotate(&ties, target, draft)?;
            }
            Move::Reverse => {
                let [a, b] = self.free_tie()?;
                let c = self.neighbour(b, Side::Out)?;
                self.state.graph.find(c, Side::Out, a)?;
                self.rotate(&[[a, b], [b, c], [c, a]], target, draft)?;
            }
            Move::Compound => {
                let mut steps = 0;
                while steps < 2 || self.rng.unit() < LONGER {
                    self.propose(basic(target.model.conserved), target, draft)?;
                    steps += 1;
                }
            }
        }
        Some(())
    }

    /// Adds the picked dyad `new` and removes `old`, which the way back would pick.
    fn exchange(
        &mut self,
        new: Pair,
        between: &[(Pair, bool)],
        old: Pair,
        target: &Target,
        draft: &mut Draft,
    ) -> Option<()> {
        self.stage(new, false, target, draft)?;
        draft.hastings /= self.picker.chances(&self.state.graph, &self.probe)[0];
        for &(pair, tied) in between {
            self.stage(pair, tied, target, draft)?;
        }
        self.stage(old, true, target, draft)?;
        draft.hastings *= self.picker.chances(&self.state.graph, &self.probe)[0];
        Some(())
    }

    fn rotate(&mut self, ties: &[Pair], target: &Target, draft: &mut Draft) -> Option<()> {
        let rotated = || (0..ties.len()).map(|k| [ties[k][0], ties[(k + 1) % ties.len()][1]]);
        if rotated().any(|[tail, head]| tail == head || self.state.graph.has(tail, head)) {
            return None;
        }
        ties.iter().zip(rotated()).try_for_each(|(&old, new)| {
            self.stage(old, true, target, draft)?;
            self.stage(new, false, target, draft)
        })
    }

    fn pick(&mut self, target: &Target, draft: &mut Draft) -> Option<(Pair, bool)> {
        let (index, way) = self.picker.mixture.pick(&mut self.rng);
        draft.picks.push(index);
        let (pair, tie) = self.picker.pick(way, target.model, &self.state.graph, &mut self.rng)?;
        Some((pair, tie.is_some()))
    }

    fn free_tie(&mut self) -> Option<Pair> {
        oriented(&self.state.graph, self.picker.frozen_ties, Side::Out, &mut self.rng)
    }

    fn neighbour(&mut self, node: Node, side: Side) -> Option<Node> {
        let links = self.state.graph.links(node, side);
        links.get(self.rng.below(links.len())).map(|link| link.node)
    }

    /// Adds a toggle to the draft, unless the dyad is frozen or not in the expected state.
    fn stage(
        &mut self,
        [a, b]: Pair,
        tied: bool,
        target: &Target,
        draft: &mut Draft,
    ) -> Option<()> {
        self.settle(target, draft);
        let graph = &self.state.graph;
        let (pair, tie) = (graph.dyad(a, b), graph.find(a, Side::Out, b));
        if tie.is_some() != tied || !target.model.is_free(pair) {
            return None;
        }
        self.probe.look(graph, pair, tie);
        let log_odds = self.state.log_odds(&target.model.kernels, &target.weights, &self.probe);
        draft.log_odds += if tied { -log_odds } else { log_odds };
        draft.pending = true;
        Some(())
    }

    fn settle(&mut self, target: &Target, draft: &mut Draft) {
        if std::mem::take(&mut draft.pending) {
            draft.toggled.push(self.probe.pair);
            self.apply(target);
        }
    }

    #[inline(never)]
    fn apply(&mut self, target: &Target) {
        self.state.toggle(&target.model.kernels, &self.probe);
    }
}
