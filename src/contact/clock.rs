//! A Poisson process whose event times are drawn only when something asks for them.

use rand_distr::{Distribution, Exp1, Gamma, Poisson};

use crate::random::Rng;

/// `events` events, numbered from 1, spread uniformly over a stretch of time.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The time of event number `known`, or at first the beginning.
    start: f64,
    known: u64,
    pub end: f64,
    pub events: u64,
}

impl Stretch {
    pub fn new(start: f64, end: f64, events: u64) -> Self {
        Stretch { start, known: 0, end, events }
    }

    pub fn poisson(start: f64, end: f64, rate: f64, rng: &mut Rng) -> Self {
        // Only a mean of zero is refused.
        let events = Poisson::new(rate * (end - start)).map_or(0.0, |law| law.sample(rng));
        Stretch::new(start, end, events as u64)
    }

    /// The time of an event, given those drawn so far. Ask in order.
    #[inline(never)]
    pub fn time_of(&mut self, event: u64, rng: &mut Rng) -> f64 {
        if event > self.known {
            let (before, after) =
                (gaps(event - self.known, rng), gaps(self.events + 1 - event, rng));
            let time = self.start + (self.end - self.start) * before / (before + after);
            (self.start, self.known) = (time.min(self.end), event);
        }
        self.start
    }
}

/// The sum of `count` standard exponential waits.
fn gaps(count: u64, rng: &mut Rng) -> f64 {
    Gamma::new(count as f64, 1.0).map_or(0.0, |law| law.sample(rng))
}

/// A standard exponential wait.
#[inline(always)]
pub fn wait(rng: &mut Rng) -> f64 {
    Exp1.sample(rng)
}
