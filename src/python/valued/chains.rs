//! `_core.ValuedChains`: Markov chains of counts that live on between calls.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use rayon::prelude::*;

use super::model::{Graph, ValuedModel};
use super::records::{Record, records};
use crate::python::chains::branched;
use crate::python::runner::Runner;
use crate::python::tallies::{Records, dyadic_weights};
use crate::random::stream;
use crate::valued::{Chain, Model};

/// The Rust side of `tiekit.model.tally.Weights`.
#[derive(FromPyObject)]
pub struct Weights<'py> {
    dyadic: PyReadonlyArray1<'py, f64>,
}

/// As `Chains`.
#[pyclass(module = "tiekit._core")]
pub struct ValuedChains {
    model: Arc<Model>,
    chains: Vec<Chain>,
}

#[pymethods]
impl ValuedChains {
    #[new]
    fn new(model: &ValuedModel, graph: Graph<'_>, seed: u64, runner: Runner<'_>) -> PyResult<Self> {
        let (ties, model) = (model.ties(&graph)?, model.0.clone());
        let chain = runner.run(|control| Chain::new(&model, &ties, stream(seed, &[]), control))?;
        Ok(Self { model, chains: vec![chain] })
    }

    fn branch(&self, count: usize, seed: u64, runner: Runner<'_>) -> PyResult<Self> {
        let chains = branched(&self.chains, count, seed, &runner, |c| &mut c.rng)?;
        Ok(Self { model: self.model.clone(), chains })
    }

    fn __len__(&self) -> usize {
        self.chains.len()
    }

    #[getter]
    fn free_ties(&self) -> usize {
        self.chains.first().map_or(0, Chain::free_ties)
    }

    #[allow(clippy::too_many_arguments)]
    fn sample<'py>(
        &mut self,
        py: Python<'py>,
        weights: Weights<'py>,
        most_ties: usize,
        tune: bool,
        draws: usize,
        interval: u64,
        keep_ties: bool,
        monitor: Option<PyRef<'py, ValuedModel>>,
        only_free: bool,
        runner: Runner<'py>,
    ) -> PyResult<Records<'py>> {
        let (model, weights) = (&*self.model, dyadic_weights(&weights.dyadic));
        let (monitor, chains) = (monitor.as_ref().map(|monitor| &*monitor.0), &mut self.chains);
        let drawn: Vec<Vec<Record>> = runner.run(|control| {
            let sample = |chain: &mut Chain| {
                if tune {
                    chain.tune(model, &weights);
                }
                let draw = |_| {
                    chain.advance(model, &weights, interval, most_ties, control)?;
                    let frozen = chain.state.counts.len() - chain.free_ties();
                    let skipped = if only_free { frozen } else { 0 };
                    let mut record =
                        Record::of(&chain.state, keep_ties, monitor, skipped, control)?;
                    if chain.has_run_away() {
                        record.tie_count = -1;
                    }
                    Ok(record)
                };
                (0..draws).map(draw).collect()
            };
            chains.par_iter_mut().map(sample).collect()
        })?;
        Ok(records(py, drawn.into_iter().flatten().collect(), keep_ties))
    }
}
