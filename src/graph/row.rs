//! One node's neighbours.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Node, TieId};

/// Beyond this many neighbours, hashing beats scanning.
const LONGEST_SCAN: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub node: Node,
    pub tie: TieId,
}

/// Fills one cache line, so a node of low degree costs one memory access.
#[derive(Clone, Default)]
#[repr(align(64))]
pub struct Row {
    pub links: SmallVec<[Link; 5]>,
    /// The number of links, which is quicker to read here.
    pub degree: u32,
    index: Option<Box<FxHashMap<Node, TieId>>>,
}

impl Row {
    #[inline(always)]
    pub fn find(&self, node: Node) -> Option<TieId> {
        match &self.index {
            Some(index) => index.get(&node).copied(),
            None => self.links.iter().find(|link| link.node == node).map(|link| link.tie),
        }
    }

    /// Returns the link's place.
    #[inline(always)]
    pub fn push(&mut self, link: Link) -> u32 {
        self.links.push(link);
        self.degree += 1;
        self.degree - 1
    }

    /// Returns the last link, which moves into the place.
    #[inline(always)]
    pub fn swap_remove(&mut self, place: u32) -> Link {
        self.degree -= 1;
        let links = &mut self.links[..];
        let last = links[self.degree as usize];
        links[place as usize] = last;
        self.links.pop();
        last
    }

    /// Keeps `find` quick after a link was added or renumbered.
    #[inline(always)]
    pub fn note(&mut self, link: Link) {
        if self.index.is_some() || self.links.len() > LONGEST_SCAN {
            self.index_link(link);
        }
    }

    #[inline(always)]
    pub fn forget(&mut self, node: Node) {
        if let Some(index) = &mut self.index {
            index.remove(&node);
        }
    }

    #[cold]
    fn index_link(&mut self, link: Link) {
        let all = || Box::new(self.links.iter().map(|link| (link.node, link.tie)).collect());
        self.index.get_or_insert_with(all).insert(link.node, link.tie);
    }
}
