//! Many steps of a separable temporal model whose terms do not change and whose ties dissolve
//! independently. The graph carries over between steps, so a step costs little but its changes.

use rand::RngExt;
use rand_distr::Exp1;
use rustc_hash::FxHashSet;

use super::{Chain, Target};
use crate::dyads::independent::{Independent, hazard};
use crate::error::Result;
use crate::graph::Pair;
use crate::model::Model;
use crate::random::Rng;
use crate::run::Control;

/// A tie's tail and head, its first step, and the first step without it.
pub type Spell = [u32; 4];

/// Neither model freezes dyads by their earlier state.
pub struct Evolution<'a> {
    pub formation: Formation<'a>,
    pub persistence: &'a Model,
    pub persistence_weights: &'a [f64],
    pub most_ties: usize,
}

pub enum Formation<'a> {
    Direct(Independent<'a>),
    /// The proposals of each span are for about `sweep` new ties a step, and grow with them.
    Chained {
        target: Target<'a>,
        spans: Vec<u64>,
        sweep: usize,
    },
}

enum Ties<'a> {
    Set(&'a Independent<'a>, FxHashSet<Pair>, Rng),
    Chain(Box<Chain>, &'a Target<'a>, &'a [u64], usize),
}

impl Ties<'_> {
    /// Replaces the last step's new ties with this step's.
    fn form(&mut self, new: &mut Vec<Pair>, tune: bool, control: &Control) -> Result<()> {
        let lately = new.len();
        new.clear();
        match self {
            Ties::Set(independent, tied, rng) => {
                independent.draw(new, rng, control)?;
                new.retain(|&pair| tied.insert(pair));
            }
            Ties::Chain(chain, target, spans, sweep) => {
                let earlier = chain.state.graph.tie_count();
                chain.picker.frozen_ties = earlier;
                for &span in spans.iter() {
                    if tune {
                        chain.tune(target);
                    }
                    let growth = (lately as f64 / *sweep as f64).max(1.0);
                    chain.run(target, (span as f64 * growth) as u64, control)?;
                }
                let graph = &chain.state.graph;
                new.extend((earlier..graph.tie_count()).map(|tie| graph.pair(tie)));
            }
        }
        Ok(())
    }

    fn remove(&mut self, pair: Pair) {
        match self {
            Ties::Set(_, tied, _) => drop(tied.remove(&pair)),
            Ties::Chain(chain, target, ..) => chain.toggle(pair, target),
        }
    }
}

impl Evolution<'_> {
    fn dissolution_hazard(&self, pair: Pair) -> f64 {
        let log_odds = self.persistence.kernels.dyadic.weigh(pair, self.persistence_weights);
        if self.persistence.is_free(pair) { hazard(-log_odds) } else { 0.0 }
    }

    /// The spells that end during `steps`, and the sorted ones that outlast them. It stops early
    /// with more than `most_ties` of those.
    pub fn run(
        &self,
        start: &[Spell],
        steps: std::ops::Range<u32>,
        [own, mut rng]: [Rng; 2],
        control: &Control,
    ) -> Result<[Vec<Spell>; 2]> {
        let pair = |spell: &Spell| [spell[0], spell[1]];
        let pairs: Vec<Pair> = start.iter().map(pair).collect();
        let mut ties = match &self.formation {
            Formation::Direct(direct) => Ties::Set(direct, pairs.iter().copied().collect(), own),
            Formation::Chained { target, spans, sweep } => {
                let chain = Chain::new(target.model, &pairs, own, control)?;
                Ties::Chain(Box::new(chain), target, spans, *sweep)
            }
        };
        let mut hazards: Vec<f64> = pairs.iter().map(|&x| self.dissolution_hazard(x)).collect();
        let (mut live, mut ended, mut new) = (start.to_vec(), Vec::new(), Vec::new());
        for step in steps.clone() {
            control.check()?;
            ties.form(&mut new, step == steps.start, control)?;
            let mut wait: f64 = rng.sample(Exp1);
            for place in (0..live.len()).rev() {
                wait -= hazards[place];
                if wait < 0.0 {
                    let [tail, head, onset, _] = live.swap_remove(place);
                    hazards.swap_remove(place);
                    ties.remove([tail, head]);
                    ended.push([tail, head, onset, step]);
                    wait = rng.sample(Exp1);
                }
            }
            live.extend(new.iter().map(|&[tail, head]| [tail, head, step, 0]));
            hazards.extend(new.iter().map(|&pair| self.dissolution_hazard(pair)));
            control.advance(1);
            if live.len() > self.most_ties {
                break;
            }
        }
        live.iter_mut().for_each(|spell| spell[3] = steps.end);
        live.sort_unstable_by_key(|spell| u64::from(spell[0]) << 32 | u64::from(spell[1]));
        Ok([ended, live])
    }
}
