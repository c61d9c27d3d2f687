//! A random choice among ways to propose, which learns to favour those that get accepted.

use rand::Rng as _;

use super::alias::Alias;
use crate::random::Rng;

/// Before any evidence, each way counts as this many proposals of which half were accepted.
const PRIOR_PROPOSALS: f64 = 20.0;

#[derive(Clone)]
pub struct Way<T> {
    pub kind: T,
    pub chance: f64,
    prior: f64,
    tried: u64,
    accepted: u64,
}

#[derive(Clone)]
pub struct Mixture<T> {
    pub ways: Vec<Way<T>>,
    alias: Alias,
}

impl<T: Copy> Mixture<T> {
    pub fn new(priors: Vec<(T, f64)>) -> Self {
        let way = |(kind, prior)| Way { kind, chance: 0.0, prior, tried: 0, accepted: 0 };
        let mut mixture =
            Self { ways: priors.into_iter().map(way).collect(), alias: Alias::new(&[]) };
        mixture.adapt();
        mixture
    }

    #[inline(always)]
    pub fn pick(&mut self, rng: &mut Rng) -> (usize, T) {
        let index = self.alias.pick(rng.next_u64());
        self.ways[index].tried += 1;
        (index, self.ways[index].kind)
    }

    #[inline(always)]
    pub fn credit(&mut self, index: usize) {
        self.ways[index].accepted += 1;
    }

    /// Sets the chances from recent acceptance. This changes the chain, so it belongs to warm-up.
    pub fn adapt(&mut self) {
        let weight = |way: &Way<T>| {
            let accepted = way.accepted as f64 + PRIOR_PROPOSALS / 2.0;
            way.prior
                * (accepted / (way.tried as f64 + PRIOR_PROPOSALS))
                    .max(1e-3)
                    .powf(super::knob("POW", 0.5))
        };
        let weights: Vec<f64> = self.ways.iter().map(weight).collect();
        let total: f64 = weights.iter().sum();
        for (way, weight) in self.ways.iter_mut().zip(&weights) {
            (way.chance, way.tried, way.accepted) =
                (weight / total, way.tried / 2, way.accepted / 2);
        }
        self.alias = Alias::new(&weights);
    }
}
