//! Handling all dyads at once without visiting each.

pub mod ceiling;
pub mod classes;
pub mod design;
pub mod independent;
pub mod rows;

use crate::graph::Pair;
use crate::model::Model;
use crate::stats::dyadic::Dyadic;

/// With more levels than this, an attribute that is only matched on is cheaper as groups than as
/// node types.
const MOST_LEVELS_AS_TYPES: usize = 24;

#[derive(Clone, Copy)]
struct Grouping<'a> {
    kernel: &'a Dyadic,
    codes: &'a [u32],
    count: usize,
}

/// The matched attribute with the most levels, if it has many.
fn grouping<'a>(kernels: impl Iterator<Item = &'a Dyadic>) -> Option<Grouping<'a>> {
    let matches = kernels.filter_map(|kernel| match kernel {
        Dyadic::Match { codes, columns, .. } => {
            Some(Grouping { kernel, codes, count: columns.len() })
        }
        _ => None,
    });
    matches.max_by_key(|group| group.count).filter(|group| group.count > MOST_LEVELS_AS_TYPES)
}

fn all_kernels(model: &Model) -> impl Iterator<Item = &Dyadic> {
    model.frozen.kernels.iter().chain(&model.kernels.dyadic.kernels)
}

/// The dyads that some kernel names one by one, sorted.
fn listed_pairs(model: &Model) -> Vec<Pair> {
    let mut all = Vec::new();
    for kernel in all_kernels(model) {
        if let Dyadic::Listed { pairs, .. } = kernel {
            all.extend(pairs);
        }
    }
    all.sort();
    all.dedup();
    all
}
