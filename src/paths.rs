//! Geodesic distances, by breadth-first searches that advance 256 sources at a time as bits.

use rayon::prelude::*;

use crate::error::Result;
use crate::graph::{Node, Pair};
use crate::run::Control;

const WORDS: usize = 4;
const SOURCES_PER_SEARCH: usize = 64 * WORDS;
const NODES_PER_CHECK: usize = 1 << 12;

/// A set of one search's sources.
type Sources = [u64; WORDS];
const NONE: Sources = [0; WORDS];

/// Each node's out-neighbours, in one array.
struct Neighbours {
    starts: Vec<usize>,
    heads: Vec<Node>,
}

impl Neighbours {
    fn new(nodes: usize, directed: bool, ties: &[Pair]) -> Self {
        let arcs = || {
            let backward = ties.iter().filter(|_| !directed).map(|&[tail, head]| [head, tail]);
            ties.iter().copied().chain(backward)
        };
        let mut starts = vec![0; nodes + 1];
        arcs().for_each(|[tail, _]| starts[tail as usize] += 1);
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut heads = vec![0; starts[nodes]];
        for [tail, head] in arcs() {
            starts[tail as usize] -= 1;
            heads[starts[tail as usize]] = head;
        }
        Self { starts, heads }
    }

    fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    fn of(&self, node: Node) -> &[Node] {
        &self.heads[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The nodes that have a neighbour, near ones together: their searches then share most steps.
    fn senders(&self) -> Vec<Node> {
        let (mut order, mut met) = (Vec::new(), vec![false; self.nodes()]);
        let mut meet = |order: &mut Vec<Node>, node: Node| {
            if !self.of(node).is_empty() && !std::mem::replace(&mut met[node as usize], true) {
                order.push(node);
            }
        };
        let mut done = 0;
        for root in 0..self.nodes() as Node {
            meet(&mut order, root);
            while let Some(&node) = order.get(done) {
                self.of(node).iter().for_each(|&head| meet(&mut order, head));
                done += 1;
            }
        }
        order
    }
}

/// The sources that have reached a node, and those arriving in this step. One cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Visits {
    earlier: Sources,
    arriving: Sources,
}

/// Counts by distance from at most `SOURCES_PER_SEARCH` sources.
fn search(graph: &Neighbours, sources: &[Node], control: &Control) -> Result<Vec<u64>> {
    let mut visits = vec![Visits::default(); graph.nodes()];
    let (mut frontier, mut counts) = (Vec::new(), Vec::new());
    for (bit, &source) in sources.iter().enumerate() {
        visits[source as usize].arriving[bit / 64] |= 1 << (bit % 64);
    }
    // One spare place lets a node be written before it is known to be new, which saves a branch.
    let mut reached = vec![0; graph.nodes().max(sources.len()) + 1];
    reached[..sources.len()].copy_from_slice(sources);
    let mut length = sources.len();
    loop {
        frontier.clear();
        let mut count = 0;
        for &node in &reached[..length] {
            let Visits { earlier, arriving } = visits[node as usize];
            let new: Sources = std::array::from_fn(|word| arriving[word] & !earlier[word]);
            let earlier = std::array::from_fn(|word| arriving[word] | earlier[word]);
            visits[node as usize] = Visits { earlier, arriving: NONE };
            if new != NONE {
                count += new.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
                frontier.push((node, new));
            }
        }
        if count == 0 {
            return Ok(counts);
        }
        counts.push(count);
        length = 0;
        for part in frontier.chunks(NODES_PER_CHECK) {
            control.check()?;
            for (node, new) in part {
                for &head in graph.of(*node) {
                    let arriving = &mut visits[head as usize].arriving;
                    reached[length] = head;
                    length += usize::from(arriving.iter().fold(0, |any, word| any | word) == 0);
                    *arriving = std::array::from_fn(|word| arriving[word] | new[word]);
                }
            }
        }
    }
}

/// How many ordered pairs lie 1, 2, ... steps apart, among those that start at one of `sources`
/// (by default, at any node).
pub fn distance_counts(
    nodes: usize,
    directed: bool,
    ties: &[Pair],
    sources: Option<&[Node]>,
    control: &Control,
) -> Result<Vec<u64>> {
    let graph = Neighbours::new(nodes, directed, ties);
    let sources = sources.map_or_else(|| graph.senders(), <[Node]>::to_vec);
    let add = |a: Vec<u64>, b: Vec<u64>| {
        let (mut long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
        long.iter_mut().zip(short).for_each(|(sum, count)| *sum += count);
        Ok(long)
    };
    let counts = sources
        .par_chunks(SOURCES_PER_SEARCH)
        .map(|sources| search(&graph, sources, control))
        .try_reduce(Vec::new, add)?;
    Ok(counts.into_iter().skip(1).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Relaxes every tie until nothing changes, from one source at a time.
    fn slowly(nodes: usize, directed: bool, ties: &[Pair], sources: &[Node]) -> Vec<u64> {
        let mut counts = vec![0; nodes];
        for &source in sources {
            let mut distance = vec![nodes; nodes];
            distance[source as usize] = 0;
            loop {
                let before = distance.clone();
                for [tail, head] in ties.iter().map(|pair| pair.map(|node| node as usize)) {
                    distance[head] = distance[head].min(distance[tail] + 1);
                    if !directed {
                        distance[tail] = distance[tail].min(distance[head] + 1);
                    }
                }
                if before == distance {
                    break;
                }
            }
            distance.into_iter().filter(|&d| d < nodes).for_each(|d| counts[d] += 1);
        }
        counts.into_iter().skip(1).take_while(|&count| count > 0).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]
        #[test]
        fn agrees_with_relaxation(
            nodes in 2..600u32,
            directed: bool,
            ends in prop::collection::vec(any::<Pair>(), 0..700),
            chosen in prop::option::of(prop::collection::vec(any::<Node>(), 0..300)),
        ) {
            let ties: Vec<Pair> = ends.iter().map(|pair| pair.map(|end| end % nodes)).collect();
            let chosen: Option<Vec<Node>> = chosen.map(|c| c.iter().map(|s| s % nodes).collect());
            let sources = chosen.clone().unwrap_or((0..nodes).collect());
            let (nodes, control) = (nodes as usize, Control::default());
            let counts = distance_counts(nodes, directed, &ties, chosen.as_deref(), &control);
            prop_assert_eq!(counts, Ok(slowly(nodes, directed, &ties, &sources)));
        }
    }
}
