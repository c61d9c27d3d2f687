//! The Metropolis-Hastings engine behind every simulation and fit.

mod alias;
mod chain;
mod closing;
pub mod evolution;
pub(crate) mod guide;
mod luck;
mod menu;
mod mixture;
mod moves;
mod open;
mod picker;
mod record;
mod squaring;
mod toggles;
mod walk;

pub use chain::Chain;
pub use luck::Luck;
pub use record::{Barrier, Plan, Record, Recording};

use crate::model::Model;
use crate::stats::Weights;

/// The distribution that a chain samples.
#[derive(Clone)]
pub struct Target<'a> {
    pub model: &'a Model,
    pub weights: Weights,
    /// A chain stops once it has more ties than this, rather than fill the memory.
    pub most_ties: usize,
}
