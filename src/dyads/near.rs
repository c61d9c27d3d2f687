//! The dyads whose change statistics depend on more than their two ends.

use crate::graph::{Node, Side};
use crate::stats::{Kernels, State};

/// How many steps apart their ends can be.
pub fn reach(kernels: &Kernels) -> usize {
    kernels.censuses.iter().map(|census| census.reach()).fold(1, usize::max)
}

/// Fills `near` with `tail` and then the nodes within `reach`, and marks them in `seen`.
pub fn gather(state: &State, reach: usize, tail: Node, near: &mut Vec<Node>, seen: &mut [bool]) {
    let views = state.views.iter().map(|viewed| &viewed.graph);
    near.clear();
    meet(tail, near, seen);
    let mut start = 0;
    for _ in 0..reach {
        for place in std::mem::replace(&mut start, near.len())..near.len() {
            for graph in views.clone().chain([&state.graph]) {
                for &side in &Side::BOTH[..1 + usize::from(graph.directed())] {
                    let links = graph.links(near[place], side);
                    links.iter().for_each(|link| meet(link.node, near, seen));
                }
            }
        }
    }
}

#[inline]
pub fn meet(node: Node, near: &mut Vec<Node>, seen: &mut [bool]) {
    near.extend((!std::mem::replace(&mut seen[node as usize], true)).then_some(node));
}
