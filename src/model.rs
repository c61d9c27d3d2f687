//! An ERGM without its coefficients: its statistics and the graphs it allows.

use crate::graph::{Node, Pair, Side};
use crate::stats::Kernels;
use crate::stats::dyadic::DyadicSum;

pub struct Model {
    pub kernels: Kernels,
    /// A dyad that adds anything to this sum keeps its starting state.
    pub frozen: DyadicSum,
    pub conserved: Conserved,
    pub bounds: Bounds,
}

/// What every graph shares with the starting one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conserved {
    Nothing,
    Edges,
    DegreesOn(Side),
    Degrees,
}

/// Each node's least and greatest degree on each side. An undirected graph has both sides alike.
#[derive(Default)]
pub struct Bounds {
    pub least: [Option<Vec<u32>>; 2],
    pub most: [Option<Vec<u32>>; 2],
}

impl Bounds {
    pub fn has_least(&self) -> bool {
        self.least.iter().any(Option::is_some)
    }

    pub fn has_most(&self) -> bool {
        self.most.iter().any(Option::is_some)
    }

    /// Whether a node of this degree may gain a tie.
    #[inline(always)]
    pub fn has_room(&self, node: Node, side: Side, degree: usize) -> bool {
        self.most[side as usize].as_ref().is_none_or(|most| degree < most[node as usize] as usize)
    }

    #[inline(always)]
    pub fn allows(&self, node: Node, side: Side, degree: usize) -> bool {
        let (node, side) = (node as usize, side as usize);
        self.least[side].as_ref().is_none_or(|least| least[node] as usize <= degree)
            & self.most[side].as_ref().is_none_or(|most| degree <= most[node] as usize)
    }
}

impl Model {
    #[inline(always)]
    pub fn is_free(&self, pair: Pair) -> bool {
        !self.frozen.touches(pair)
    }
}
