//! Tallies and draws as NumPy arrays.

use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::mcmc::Record;
use crate::stats::Tally;

type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// The dyadic columns, and each census by level; a row for each graph.
pub type Tallies<'py> = (Matrix<'py, f64>, Vec<Matrix<'py, f64>>);
/// The model's tallies, the monitor's, the ties and their number.
pub type Records<'py> = (Tallies<'py>, Tallies<'py>, Vec<Matrix<'py, u32>>, Vector<'py, i64>);

pub fn vector(array: &PyReadonlyArray1<'_, f64>) -> Vec<f64> {
    array.as_array().to_vec()
}

/// Adds the zero weight of the column "none".
pub fn dyadic_weights(array: &PyReadonlyArray1<'_, f64>) -> Vec<f64> {
    array.as_array().iter().copied().chain([0.0]).collect()
}

pub fn two_columns<T: Element + Copy>(py: Python<'_>, rows: Vec<[T; 2]>) -> Matrix<'_, T> {
    Array2::from(rows).into_pyarray(py)
}

fn padded<'py, 'a>(py: Python<'py>, rows: impl Iterator<Item = &'a [f64]>) -> Matrix<'py, f64> {
    let rows: Vec<&[f64]> = rows.collect();
    let width = rows.iter().map(|row| row.len()).max().unwrap_or(0);
    let cell = |(row, column): (usize, usize)| rows[row].get(column).copied().unwrap_or(0.0);
    Array2::from_shape_fn((rows.len(), width), cell).into_pyarray(py)
}

pub fn tallies<'py>(py: Python<'py>, tallies: &[&Tally]) -> Tallies<'py> {
    let dyadic =
        tallies.iter().map(|tally| tally.dyadic.split_last().map_or(&[][..], |(_, rest)| rest));
    let census = |index: usize| padded(py, tallies.iter().map(|tally| &tally.censuses[index][..]));
    (
        padded(py, dyadic),
        (0..tallies.first().map_or(0, |tally| tally.censuses.len())).map(census).collect(),
    )
}

pub fn records(py: Python<'_>, records: Vec<Record>, with_ties: bool) -> Records<'_> {
    let own = tallies(py, &records.iter().map(|record| &record.tally).collect::<Vec<_>>());
    let monitored =
        tallies(py, &records.iter().map(|record| &record.monitored).collect::<Vec<_>>());
    let counts = PyArray1::from_iter(py, records.iter().map(|record| record.tie_count as i64));
    let ties = records.into_iter().filter(|_| with_ties).map(|record| two_columns(py, record.ties));
    (own, monitored, ties.collect(), counts)
}
