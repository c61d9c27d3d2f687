//! How a new tie changes the triad census.

use super::census::Sink;
use super::probe::{OUT_OUT, Probe};
use crate::graph::{Graph, Side};

/// The arcs among nodes 0, 1 and 2 that the bits of a triad's code stand for.
const ARCS: [(usize, usize); 6] = [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)];

/// The place of a triad among 003, 012, 102, 021D, 021U, 021C, 111D, 111U, 030T, 030C, 201, 120D,
/// 120U, 120C, 210 and 300.
const fn classify(code: usize) -> u8 {
    let (mut mutual, mut asymmetric) = (0, 0);
    // Unreturned arcs that each node sends and receives, and whether it has a mutual tie.
    let (mut sends, mut receives, mut paired) = ([0; 3], [0; 3], [false; 3]);
    let mut bit = 0;
    while bit < 6 {
        let (tail, head) = ARCS[bit];
        match (code >> bit & 1, code >> (bit ^ 1) & 1) {
            (1, 1) => (paired[tail], mutual) = (true, mutual + bit % 2),
            (1, 0) => {
                sends[tail] += 1;
                receives[head] += 1;
                asymmetric += 1;
            }
            _ => {}
        }
        bit += 1;
    }
    let down = sends[0] == 2 || sends[1] == 2 || sends[2] == 2;
    let up = receives[0] == 2 || receives[1] == 2 || receives[2] == 2;
    let outsider = if !paired[0] { 0 } else { 1 + paired[1] as usize };
    let fan = if down { 0 } else { 2 - up as u8 };
    match (mutual, asymmetric) {
        (0, 0) => 0,
        (0, 1) => 1,
        (1, 0) => 2,
        (0, 2) => 3 + fan,
        (1, 1) => 7 - sends[outsider],
        (0, 3) => 9 - down as u8,
        (2, 0) => 10,
        (1, 2) => 11 + fan,
        (2, 1) => 14,
        _ => 15,
    }
}

const TYPES: [u8; 64] = {
    let (mut types, mut code) = ([0; 64], 0);
    while code < 64 {
        types[code] = classify(code);
        code += 1;
    }
    types
};

pub fn change(nodes: usize, graph: &Graph, probe: &Probe, sink: &mut impl Sink) {
    let [tail, head] = probe.pair;
    let mut apart = nodes as f64 - 2.0;
    if !graph.directed() {
        let both = probe.wedges(OUT_OUT).len();
        let degrees = graph.degree(tail, Side::Out) + graph.degree(head, Side::Out);
        let one = (degrees - 2 * probe.present() - 2 * both) as f64;
        sink.shift(0, 1, apart - one - both as f64);
        sink.shift(1, 2, one);
        return sink.shift(2, 3, both as f64);
    }
    let returned = usize::from(graph.has(head, tail)) << 1;
    let mut shift = |code: usize, count: f64| {
        sink.shift(TYPES[code | returned].into(), TYPES[code | returned | 1].into(), count);
    };
    let rows = [(tail, Side::Out), (tail, Side::In), (head, Side::Out), (head, Side::In)];
    for (index, &(end, side)) in rows.iter().enumerate() {
        for link in graph.links(end, side).iter().filter(|link| !probe.pair.contains(&link.node)) {
            let arcs = rows.iter().rev().fold(0, |arcs, &(end, side)| {
                arcs << 1 | usize::from(graph.find(end, side, link.node).is_some())
            });
            // A node in several rows counts in the first.
            if arcs.trailing_zeros() as usize == index {
                shift(arcs << 2, 1.0);
                apart -= 1.0;
            }
        }
    }
    shift(0, apart);
}
