//! A cell per dyad, for graphs small enough that this is the faster way to find ties.

use super::{Node, TieId};

/// Rows are numbered as the graph's are; columns are nodes.
#[derive(Clone)]
pub struct Matrix {
    nodes: usize,
    pub words: usize,
    bits: Vec<u64>,
    ties: Vec<TieId>,
}

impl Matrix {
    pub fn new(rows: usize, nodes: usize) -> Self {
        let words = nodes.div_ceil(64);
        Self { nodes, words, bits: vec![0; rows * words], ties: vec![0; rows * nodes] }
    }

    #[inline(always)]
    pub fn has(&self, row: usize, node: Node) -> bool {
        self.bits[row * self.words + node as usize / 64] >> (node % 64) & 1 == 1
    }

    /// Meaningful only where `has` holds.
    #[inline(always)]
    pub fn tie(&self, row: usize, node: Node) -> TieId {
        self.ties[row * self.nodes + node as usize]
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, node: Node, tie: TieId) {
        self.bits[row * self.words + node as usize / 64] |= 1 << (node % 64);
        self.ties[row * self.nodes + node as usize] = tie;
    }

    #[inline(always)]
    pub fn clear(&mut self, row: usize, node: Node) {
        self.bits[row * self.words + node as usize / 64] &= !(1 << (node % 64));
    }

    #[inline(always)]
    pub fn bits(&self, row: usize) -> &[u64] {
        &self.bits[row * self.words..][..self.words]
    }
}
