//! Network statistics, kept up to date tie by tie.

pub mod census;
pub mod dyadic;
pub mod partners;
pub mod probe;
mod triads;

use census::{Census, Tracker};
use dyadic::DyadicSum;
use probe::{Probe, Sides};

use crate::error::Result;
use crate::graph::{Graph, Pair};
use crate::run::Control;

/// The sums that a model's statistics are made of.
pub struct Kernels {
    pub nodes: usize,
    pub directed: bool,
    pub dyadic: DyadicSum,
    pub censuses: Vec<Census>,
}

/// A number for each dyadic column and each level of each census: their counts in some graph, or
/// the log-weight that a model gives to each. Counts may stop at the highest level seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub dyadic: Vec<f64>,
    pub censuses: Vec<Vec<f64>>,
}

impl Kernels {
    /// The kinds of wedge that any census reads.
    pub fn sides(&self) -> Vec<Sides> {
        let mut all = Vec::new();
        for sides in self.censuses.iter().flat_map(|census| census.sides(self.directed)) {
            if !all.contains(&sides) {
                all.push(sides);
            }
        }
        all
    }

    pub fn measure(&self, ties: &[Pair], control: &Control) -> Result<Tally> {
        if !self.censuses.is_empty() {
            return Ok(State::new(self, self.nodes, ties, control)?.tally);
        }
        let mut dyadic = vec![0.0; self.dyadic.width + 1];
        for &pair in ties {
            self.dyadic.emit(pair, |entry| dyadic[entry.column as usize] += entry.value);
        }
        Ok(Tally { dyadic, censuses: Vec::new() })
    }
}

/// A graph and its statistics.
#[derive(Clone)]
pub struct State {
    pub graph: Graph,
    pub trackers: Vec<Tracker>,
    pub tally: Tally,
}

impl State {
    /// Builds the graph tie by tie, so each statistic is defined once: by its change. Nodes beyond
    /// the kernels' own, up to `capacity`, are isolates that no statistic counts.
    pub fn new(
        kernels: &Kernels,
        capacity: usize,
        ties: &[Pair],
        control: &Control,
    ) -> Result<Self> {
        let Kernels { nodes, directed, ref censuses, .. } = *kernels;
        let mut state = Self {
            graph: Graph::new(capacity, directed),
            trackers: censuses
                .iter()
                .map(|&census| Tracker::new(census, nodes, capacity))
                .collect(),
            tally: Tally {
                dyadic: vec![0.0; kernels.dyadic.width + 1],
                censuses: censuses.iter().map(|c| vec![c.when_empty(nodes, directed)]).collect(),
            },
        };
        let mut probe = Probe::new(kernels.sides());
        for &pair in ties {
            control.check()?;
            probe.look(&state.graph, pair, None);
            state.toggle(kernels, &probe);
        }
        Ok(state)
    }

    /// The log-odds of the probed tie, given the rest of the graph.
    #[inline(always)]
    pub fn log_odds(&self, kernels: &Kernels, weights: &Tally, probe: &Probe) -> f64 {
        let mut sum = kernels.dyadic.weigh(probe.pair, &weights.dyadic);
        for (tracker, weights) in self.trackers.iter().zip(&weights.censuses) {
            tracker.change(&self.graph, probe, &mut |level: usize, count| {
                sum += weights[level] * count;
            });
        }
        sum
    }

    #[inline(always)]
    pub fn toggle(&mut self, kernels: &Kernels, probe: &Probe) {
        let sign = 1.0 - 2.0 * probe.present() as f64;
        let totals = &mut self.tally.dyadic;
        kernels
            .dyadic
            .emit(probe.pair, |entry| totals[entry.column as usize] += sign * entry.value);
        for (tracker, counts) in self.trackers.iter_mut().zip(&mut self.tally.censuses) {
            tracker.change(&self.graph, probe, &mut |level: usize, count: f64| {
                if level >= counts.len() {
                    extend_to(counts, level);
                }
                counts[level] += sign * count;
            });
            tracker.toggle(&self.graph, probe);
        }
        match probe.tie {
            Some(tie) => self.graph.remove(tie),
            None => self.graph.insert(probe.pair),
        }
    }
}

#[cold]
fn extend_to(counts: &mut Vec<f64>, level: usize) {
    counts.resize(level + 1, 0.0);
}
