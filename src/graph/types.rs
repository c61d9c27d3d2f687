//! Nodes sorted into types.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Types are numbered by first appearance.
#[derive(Clone)]
pub struct Types {
    pub of: Vec<u32>,
    pub count: usize,
}

impl Types {
    pub fn single(nodes: usize) -> Self {
        Self { of: vec![0; nodes], count: nodes.min(1) }
    }

    /// Splits each type by `key`.
    pub fn refined<K: Hash + Eq>(&self, mut key: impl FnMut(usize) -> K) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |(node, &old): (usize, &u32)| {
            let next = numbers.len() as u32;
            *numbers.entry((old, key(node))).or_insert(next)
        };
        let of = self.of.iter().enumerate().map(number).collect();
        Self { of, count: numbers.len() }
    }
}
