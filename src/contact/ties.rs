//! The current ties: a list to draw from, and a set to look in.

use rustc_hash::FxHashSet;

use super::Pair;

/// A set of pairs. Its changes take a condition, because events are too random to branch on.
pub trait PairSet {
    fn new(n: u32, expected: usize) -> Self;
    /// Returns whether the pair was added, rather than unwanted or already there.
    fn insert_if(&mut self, wanted: bool, pair: Pair) -> bool;
    /// The pair must be in the set if its removal is wanted.
    fn remove_if(&mut self, wanted: bool, pair: Pair);
}

pub struct Hashed(FxHashSet<u64>);

fn key([low, high]: Pair) -> u64 {
    u64::from(low) << 32 | u64::from(high)
}

impl PairSet for Hashed {
    fn new(_: u32, expected: usize) -> Self {
        Hashed(FxHashSet::with_capacity_and_hasher(expected, Default::default()))
    }

    #[inline(always)]
    fn insert_if(&mut self, wanted: bool, pair: Pair) -> bool {
        wanted && self.0.insert(key(pair))
    }

    #[inline(always)]
    fn remove_if(&mut self, wanted: bool, pair: Pair) {
        if wanted {
            self.0.remove(&key(pair));
        }
    }
}

/// A bit per pair, which beats hashing while the bits fit in the processor's cache.
pub struct Bits {
    words: Vec<u64>,
    /// A row has 2 to this power words.
    row_shift: u32,
}

impl Bits {
    pub const MOST_VERTICES: u32 = 4096;

    #[inline(always)]
    fn locate(&mut self, [low, high]: Pair) -> (&mut u64, u32) {
        (&mut self.words[((low << self.row_shift) + high / 64) as usize], high % 64)
    }
}

impl PairSet for Bits {
    fn new(n: u32, _: usize) -> Self {
        let row_shift = n.div_ceil(64).next_power_of_two().ilog2();
        Bits { words: vec![0; (n << row_shift) as usize], row_shift }
    }

    #[inline(always)]
    fn insert_if(&mut self, wanted: bool, pair: Pair) -> bool {
        let (word, bit) = self.locate(pair);
        let absent = *word >> bit & 1 == 0;
        *word |= u64::from(wanted) << bit;
        wanted & absent
    }

    #[inline(always)]
    fn remove_if(&mut self, wanted: bool, pair: Pair) {
        let (word, bit) = self.locate(pair);
        *word ^= u64::from(wanted) << bit;
    }
}

pub struct Ties<S> {
    /// The ties, and then at least one spare cell.
    list: Vec<Pair>,
    count: usize,
    set: S,
}

impl<S: PairSet> Ties<S> {
    pub fn new(n: u32, expected: usize) -> Self {
        let mut list = Vec::with_capacity(expected + expected / 4 + 32);
        list.push([0, 0]);
        Ties { list, count: 0, set: S::new(n, expected) }
    }

    pub fn pairs(&self) -> &[Pair] {
        &self.list[..self.count]
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Makes room for `add_if` and `get` until there are more than `most` ties.
    pub fn reserve(&mut self, most: usize) {
        if self.list.len() < most + 2 {
            self.list.resize(most + 2, [0, 0]);
        }
    }

    pub fn add(&mut self, pair: Pair) -> bool {
        self.reserve(self.count);
        self.add_if(true, pair)
    }

    /// Returns whether a tie formed.
    #[inline(always)]
    pub fn add_if(&mut self, wanted: bool, pair: Pair) -> bool {
        let added = self.set.insert_if(wanted, pair);
        self.list[self.count] = pair;
        self.count += usize::from(added);
        added
    }

    /// The pair in a reserved cell, and whether it is a tie.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (Pair, bool) {
        (self.list[index], index < self.count)
    }

    #[inline(always)]
    pub fn remove_if(&mut self, wanted: bool, index: usize) {
        self.count -= usize::from(wanted);
        let filler = self.list[std::hint::select_unpredictable(wanted, self.count, index)];
        self.set.remove_if(wanted, std::mem::replace(&mut self.list[index], filler));
    }
}
