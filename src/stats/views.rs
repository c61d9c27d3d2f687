//! Censuses of a graph combined with an earlier one, as temporal models need.

use super::census::Tracker;
use super::probe::{Probe, Sides};
use crate::graph::{DyadMap, Graph, Pair};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combination {
    Union,
    Intersection,
    /// The dyads that are tied in exactly one of the two.
    Difference,
}

pub struct View {
    combination: Combination,
    pub earlier: Vec<Pair>,
    was_tied: DyadMap<bool>,
    /// The places in the model of the censuses that are taken of this view.
    pub censuses: Vec<usize>,
}

impl View {
    pub fn new(combination: Combination, earlier: Vec<Pair>, nodes: usize) -> Self {
        // A design asks about two nodes beyond the model's.
        let mut was_tied = DyadMap::new(nodes + 2, earlier.len(), false);
        earlier.iter().for_each(|&pair| was_tied.set(pair, true));
        Self { combination, earlier, was_tied, censuses: Vec::new() }
    }

    /// The view's ties while the graph has none.
    pub fn when_empty(&self) -> &[Pair] {
        if self.combination == Combination::Intersection { &[] } else { &self.earlier }
    }

    /// Whether tying a dyad that was untied earlier ties it in the view.
    pub fn sees_new_ties(&self) -> bool {
        self.combination != Combination::Intersection
    }

    /// 1 if tying the dyad ties it in the view, -1 if that unties it, and nothing if neither.
    #[inline]
    pub fn response(&self, pair: Pair) -> Option<f64> {
        match (self.combination, self.was_tied.get(pair)) {
            (Combination::Union, true) | (Combination::Intersection, false) => None,
            (Combination::Difference, true) => Some(-1.0),
            _ => Some(1.0),
        }
    }
}

/// A view of one graph.
#[derive(Clone)]
pub struct Viewed {
    pub graph: Graph,
    pub trackers: Vec<Tracker>,
    pub sides: Vec<Sides>,
}

impl Probe {
    /// The probe of the same dyad in one of the views.
    #[inline]
    pub fn in_view(&mut self, index: usize, views: &[Viewed]) -> &Probe {
        if self.views.is_empty() {
            self.views = views.iter().map(|viewed| Probe::new(viewed.sides.clone())).collect();
        }
        self.views[index].look_up(&views[index].graph, self.pair);
        &self.views[index]
    }
}
