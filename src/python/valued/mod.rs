//! The classes of `_core` for networks of counts.

mod chains;
mod model;
mod records;
mod terms;

pub use chains::ValuedChains;
pub use model::ValuedModel;
