//! What is kept of each valued draw, and its arrays for Python.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::error::Result;
use crate::python::tallies::{Records, Tallies};
use crate::run::Control;
use crate::valued::{Model, State, Tie};

pub struct Record {
    totals: Vec<f64>,
    monitored: Vec<f64>,
    ties: Vec<[u32; 3]>,
    /// Negative if the counts have run away.
    pub tie_count: i64,
}

impl Record {
    /// The first `skipped` ties are neither kept nor monitored.
    pub fn of(
        state: &State,
        keep: bool,
        monitor: Option<&Model>,
        skipped: usize,
        control: &Control,
    ) -> Result<Self> {
        let wanted = keep || monitor.is_some();
        let mut ties: Vec<Tie> =
            if wanted { state.ties().skip(skipped).collect() } else { Vec::new() };
        let monitored = monitor.map(|model| State::new(model, &ties, control)).transpose()?;
        ties.truncate(if keep { ties.len() } else { 0 });
        ties.sort_unstable();
        Ok(Self {
            totals: state.totals.clone(),
            monitored: monitored.map_or(Vec::new(), |state| state.totals),
            ties: ties.into_iter().map(|([tail, head], count)| [tail, head, count]).collect(),
            tie_count: state.counts.len() as i64,
        })
    }
}

pub fn records(py: Python<'_>, records: Vec<Record>, keep_ties: bool) -> Records<'_> {
    let all = || records.iter();
    let own = tallies(py, &all().map(|record| &record.totals[..]).collect::<Vec<_>>());
    let monitored = tallies(py, &all().map(|record| &record.monitored[..]).collect::<Vec<_>>());
    let counts = PyArray1::from_iter(py, all().map(|record| record.tie_count));
    let kept = records.into_iter().filter(|_| keep_ties);
    let graphs = kept.map(|record| Array2::from(record.ties).into_pyarray(py));
    (own, monitored, graphs.collect(), counts)
}

pub fn tallies<'py>(py: Python<'py>, totals: &[&[f64]]) -> Tallies<'py> {
    let width = totals.first().map_or(0, |row| row.len().saturating_sub(1));
    let cell = |(row, column): (usize, usize)| totals[row][column];
    (Array2::from_shape_fn((totals.len(), width), cell).into_pyarray(py), Vec::new())
}
