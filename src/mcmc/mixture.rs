//! A random choice among a few kinds of proposal.

use rand::Rng as _;

use super::alias::Alias;
use crate::random::Rng;

#[derive(Clone)]
pub struct Mixture<T> {
    pub kinds: Vec<T>,
    pub chances: Vec<f64>,
    alias: Alias,
}

impl<T> Mixture<T> {
    pub fn new(kinds: Vec<T>, weights: &[f64]) -> Self {
        let mut mixture = Self { kinds, chances: Vec::new(), alias: Alias::new(&[]) };
        mixture.set_weights(weights);
        mixture
    }

    pub fn set_weights(&mut self, weights: &[f64]) {
        let total: f64 = weights.iter().sum();
        self.chances = weights.iter().map(|weight| weight / total).collect();
        self.alias = Alias::new(weights);
    }

    #[inline(always)]
    pub fn pick(&self, rng: &mut Rng) -> usize {
        self.alias.pick(rng.next_u64())
    }
}
