//! The nodes that are below their greatest degree, from which one is drawn in constant time.

use crate::graph::Node;
use crate::random::{Draw, Rng};

/// A permutation of the nodes with the open ones first.
#[derive(Clone)]
pub struct OpenNodes {
    order: Vec<Node>,
    places: Vec<u32>,
    pub count: usize,
}

impl OpenNodes {
    pub fn new(nodes: usize, is_open: impl Fn(Node) -> bool) -> Self {
        let all = 0..nodes as Node;
        let mut open =
            Self { order: all.clone().collect(), places: all.clone().collect(), count: 0 };
        all.for_each(|node| open.set(node, is_open(node)));
        open
    }

    #[inline(always)]
    pub fn contains(&self, node: Node) -> bool {
        (self.places[node as usize] as usize) < self.count
    }

    #[inline(always)]
    pub fn set(&mut self, node: Node, open: bool) {
        let (place, was_open) = (self.places[node as usize] as usize, self.contains(node));
        // Swapping with the node at the boundary keeps the open ones first.
        let boundary = self.count - usize::from(was_open);
        self.order.swap(place, boundary);
        self.places[self.order[place] as usize] = place as u32;
        self.places[node as usize] = boundary as u32;
        self.count = boundary + usize::from(open);
    }

    #[inline(always)]
    pub fn pick(&self, rng: &mut Rng) -> Option<Node> {
        self.order[..self.count].get(rng.below(self.count)).copied()
    }
}
