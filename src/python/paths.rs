//! `_core.distance_counts`: geodesic distances of many graphs.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::kernels::pairs;
use super::runner::Runner;
use super::tallies::Vector;
use crate::error::require;
use crate::graph::Node;
use crate::paths;

/// For each graph, the ordered pairs 1, 2, ... steps apart that start at one of `sources`.
#[pyfunction]
pub fn distance_counts<'py>(
    py: Python<'py>,
    nodes: usize,
    directed: bool,
    graphs: Vec<PyReadonlyArray2<'py, u32>>,
    sources: Option<Vec<Node>>,
    runner: Runner<'py>,
) -> PyResult<Vec<Vector<'py, u64>>> {
    let known = sources.iter().flatten().all(|&source| (source as usize) < nodes);
    require(known, "sources must be nodes of the network")?;
    let graphs = graphs.iter().map(|ties| pairs(ties, nodes)).collect::<PyResult<Vec<_>>>()?;
    let counts: Vec<Vec<u64>> = runner.run(|control| {
        graphs
            .par_iter()
            .map(|ties| paths::distance_counts(nodes, directed, ties, sources.as_deref(), control))
            .collect()
    })?;
    Ok(counts.into_iter().map(|counts| counts.into_pyarray(py)).collect())
}
