//! A graph and its statistics, kept up to date tie by tie.

use super::among::Among;
use super::census::{Census, Tracker};
use super::probe::Probe;
use super::sinks::{Counted, Counts, Weighed};
use super::views::{View, Viewed};
use super::{Kernels, Tally};
use crate::error::Result;
use crate::graph::{Graph, Pair, TieId};
use crate::run::Control;

/// The log-weight that a model gives to each dyadic column and each level of each census.
#[derive(Clone)]
pub struct Weights {
    pub dyadic: Vec<f64>,
    pub censuses: Vec<Vec<f64>>,
    patterns: Vec<f64>,
}

impl Weights {
    /// `dyadic` has a zero at the end, for the column "none".
    pub fn new(kernels: &Kernels, dyadic: Vec<f64>, censuses: Vec<Vec<f64>>) -> Self {
        Self { patterns: kernels.patterns.weigh(&dyadic), dyadic, censuses }
    }
}

#[derive(Clone)]
pub struct State {
    pub graph: Graph,
    /// For the censuses of the graph itself.
    pub trackers: Vec<Tracker>,
    pub views: Vec<Viewed>,
    /// Without what the ties add through their patterns.
    dyadic: Vec<f64>,
    censuses: Vec<Counts>,
    ties_by_pattern: Vec<i64>,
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
        let tracker = |place: usize| Tracker::new(censuses[place].clone(), nodes, capacity);
        let viewed = |view: &View| Viewed {
            graph: Graph::new(capacity, directed),
            trackers: view.censuses.iter().copied().map(tracker).collect(),
            sides: kernels.sides_of(view.censuses.iter().copied()),
        };
        let in_views: usize = kernels.views.iter().map(|view| view.censuses.len()).sum();
        let graph = Graph::under(control, capacity, directed)?;
        let is_local = censuses.iter().all(|census| census.reach() < 2);
        let mut state = Self {
            graph: if is_local { graph.with_slow_wedges() } else { graph },
            trackers: (0..censuses.len() - in_views).map(tracker).collect(),
            views: kernels.views.iter().map(viewed).collect(),
            ties_by_pattern: vec![0; kernels.patterns.count()],
            dyadic: vec![0.0; kernels.dyadic.width + 1],
            censuses: (censuses.iter())
                .map(|census| Counts::at_level_zero(census.when_empty(nodes, directed)))
                .collect(),
        };
        let mut probe = Probe::new(kernels.sides());
        for (index, view) in kernels.views.iter().enumerate() {
            for &pair in view.when_empty() {
                control.check()?;
                probe.pair = pair;
                state.toggle_in_view(index, view, &mut probe);
            }
        }
        for &pair in ties {
            control.check()?;
            probe.look(&state.graph, pair, None);
            state.toggle(kernels, &mut probe);
        }
        Ok(state)
    }

    pub fn tally(&self, kernels: &Kernels) -> Tally {
        let mut tally = Tally { dyadic: self.dyadic.clone(), censuses: self.censuses() };
        kernels.patterns.add_to(&mut tally.dyadic, &self.ties_by_pattern);
        tally
    }

    pub fn censuses(&self) -> Vec<Vec<f64>> {
        self.censuses.iter().map(Counts::by_level).collect()
    }

    /// The censuses with centres that an altogether new tie affects, with their places and graphs.
    pub fn centred<'a>(
        &'a self,
        kernels: &'a Kernels,
    ) -> impl Iterator<Item = (usize, &'a Among, &'a Graph)> {
        let own = (0..self.trackers.len()).map(|place| (place, &self.graph));
        let views = kernels.views.iter().zip(&self.views).filter(|(view, _)| view.sees_new_ties());
        let viewed = views
            .flat_map(|(view, viewed)| view.censuses.iter().map(|&place| (place, &viewed.graph)));
        own.chain(viewed).filter_map(|(place, graph)| match &kernels.censuses[place] {
            Census::Among(among) if among.has_centres() => Some((place, &**among, graph)),
            _ => None,
        })
    }

    /// The log-odds of the probed tie, given the rest of the graph: the dyadic part and the rest.
    #[inline(always)]
    pub fn log_odds(&self, kernels: &Kernels, weights: &Weights, probe: &mut Probe) -> [f64; 2] {
        let mut dyadic = weights.patterns[kernels.patterns.of(probe.pair)];
        for &place in &kernels.patterns.others {
            kernels.dyadic.kernels[place].emit(probe.pair, |entry| {
                dyadic += weights.dyadic[entry.column as usize] * entry.value;
            });
        }
        let mut sum =
            if self.views.is_empty() { 0.0 } else { self.in_views(kernels, weights, probe) };
        for (tracker, weights) in self.trackers.iter().zip(&weights.censuses) {
            let mut weighed = Weighed { weights, sum: 0.0 };
            tracker.change(&self.graph, probe, &mut weighed);
            sum += weighed.sum;
        }
        [dyadic, sum]
    }

    #[inline(never)]
    fn in_views(&self, kernels: &Kernels, weights: &Weights, probe: &mut Probe) -> f64 {
        let mut sum = 0.0;
        self.each_viewed(kernels, probe, |place, tracker, graph, probe, sign| {
            let mut weighed = Weighed { weights: &weights.censuses[place], sum: 0.0 };
            tracker.change(graph, probe, &mut weighed);
            sum += sign * weighed.sum;
        });
        sum
    }

    /// Visits each census of a view that the probed dyad affects: its place and tracker, the
    /// view's graph and probe, and the view's response.
    #[inline(always)]
    pub fn each_viewed(
        &self,
        kernels: &Kernels,
        probe: &mut Probe,
        mut visit: impl FnMut(usize, &Tracker, &Graph, &Probe, f64),
    ) {
        for (index, (view, viewed)) in kernels.views.iter().zip(&self.views).enumerate() {
            let Some(sign) = view.response(probe.pair) else { continue };
            let probe = probe.in_view(index, &self.views);
            for (&place, tracker) in view.censuses.iter().zip(&viewed.trackers) {
                visit(place, tracker, &viewed.graph, probe, sign);
            }
        }
    }

    #[inline(always)]
    pub fn toggle(&mut self, kernels: &Kernels, probe: &mut Probe) {
        for (index, view) in kernels.views.iter().enumerate() {
            if view.response(probe.pair).is_some() {
                self.toggle_in_view(index, view, probe);
            }
        }
        let sign = 1 - 2 * probe.present() as i64;
        self.ties_by_pattern[kernels.patterns.of(probe.pair)] += sign;
        for &place in &kernels.patterns.others {
            kernels.dyadic.kernels[place].emit(probe.pair, |entry| {
                self.dyadic[entry.column as usize] += sign as f64 * entry.value;
            });
        }
        for (tracker, counts) in self.trackers.iter_mut().zip(&mut self.censuses) {
            tracker.toggle(&self.graph, probe, &mut Counted { counts, sign });
        }
        match probe.tie {
            Some(tie) => self.graph.remove(tie),
            None => self.graph.insert(probe.pair),
        }
    }

    /// Reorders the list of ties, which changes no statistic.
    #[inline(always)]
    pub fn swap_with_last(&mut self, tie: TieId) {
        self.trackers.iter_mut().for_each(|tracker| tracker.swap_with_last(tie));
        self.graph.swap_with_last(tie);
    }

    #[inline(never)]
    fn toggle_in_view(&mut self, index: usize, view: &View, probe: &mut Probe) {
        let probe = probe.in_view(index, &self.views);
        let Viewed { graph, trackers, .. } = &mut self.views[index];
        let sign = 1 - 2 * probe.present() as i64;
        for (&place, tracker) in view.censuses.iter().zip(trackers) {
            tracker.toggle(graph, probe, &mut Counted { counts: &mut self.censuses[place], sign });
        }
        match probe.tie {
            Some(tie) => graph.remove(tie),
            None => graph.insert(probe.pair),
        }
    }
}
