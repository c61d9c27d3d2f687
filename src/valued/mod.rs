//! ERGMs whose dyads hold counts. The graph holds the non-zero dyads, and nothing has a cell for
//! the others.

mod chain;
mod coupling;
mod envelope;
mod moments;
mod shapes;
mod state;

use std::sync::Arc;

pub use chain::Chain;
pub use coupling::{Closure, Coupling, Mutuality};
pub use moments::Moments;
pub use shapes::{Base, Form, LARGEST, Reference, Shapes};
pub use state::State;

use crate::graph::{Pair, Side};

/// A non-zero dyad and its count.
pub type Tie = (Pair, u32);

pub struct Model {
    /// The free dyads, and what each dyad multiplies a function of its count by in each column.
    pub pattern: Arc<crate::model::Model>,
    pub shapes: Shapes,
    /// Which of the shapes' forms each column sums, and any one for the column "none".
    pub forms: Vec<usize>,
    /// The statistics that make dyads dependent, each with its column.
    pub couplings: Vec<(Coupling, usize)>,
}

impl Model {
    fn directed(&self) -> bool {
        self.pattern.kernels.directed
    }

    /// What the dyad multiplies each form by in its log-weight. `weights` has one for each column.
    #[inline(always)]
    fn slopes(&self, pair: Pair, weights: &[f64], slopes: &mut Vec<f64>) {
        slopes.clear();
        slopes.resize(self.shapes.count(), 0.0);
        self.pattern.kernels.dyadic.emit(pair, |entry| {
            let column = entry.column as usize;
            slopes[self.forms[column]] += weights[column] * entry.value;
        });
    }

    /// The kinds of shared neighbour through which dyads affect each other.
    fn relations(&self) -> Vec<[Side; 2]> {
        let closures = self.couplings.iter().filter_map(|(coupling, _)| match coupling {
            Coupling::Closure(closure) => Some(closure.scans(self.directed())),
            _ => None,
        });
        closures.flatten().map(|scan| scan.sides).collect()
    }
}
