//! `_core.ValuedModel` and `_core.ValuedChains`. A graph is an array of tail, head and count.

use std::sync::Arc;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::kernels;
use super::model::PyModel;
use super::runner::Runner;
use super::tallies::{self, Records, Tallies};
use crate::dyads::ceiling::Ceiling;
use crate::error::{Error, Result, require};
use crate::random::stream;
use crate::run::Control;
use crate::valued::{
    Base, Chain, Closure, Coupling, Direct, Form, LARGEST, Model, Moments, Mutuality, Reference,
    Shapes, State, Tie,
};

const ROWS_PER_TASK: usize = 64;
type Graph<'py> = PyReadonlyArray2<'py, u32>;

/// Reads the dataclasses of `tiekit.terms.counts`.
fn form(form: &Bound<'_, PyAny>) -> PyResult<Form> {
    Ok(match &*form.get_type().name()?.to_cow()? {
        "Power" => Form::Power(form.getattr("exponent")?.extract()?),
        "Within" => Form::Within(form.getattr("low")?.extract()?, form.getattr("high")?.extract()?),
        _ => Form::LogFactorial,
    })
}

fn coupling(coupling: &Bound<'_, PyAny>) -> PyResult<Coupling> {
    let text = |name: &str| coupling.getattr(name)?.extract::<String>();
    let flag = |name: &str| coupling.getattr(name)?.extract::<bool>();
    Ok(match &*coupling.get_type().name()?.to_cow()? {
        "Mutuality" => Coupling::Mutual(match &*text("form")? {
            "min" => Mutuality::Least,
            "nabsdiff" => Mutuality::NegativeDistance,
            "product" => Mutuality::Product,
            "geometric" => Mutuality::GeometricMean,
            _ => Mutuality::BothReach(coupling.getattr("threshold")?.extract()?),
        }),
        "Covariance" => Coupling::Covariance {
            ends: [text("end")? != "head", text("end")? != "tail"],
            centred: flag("centred")?,
            root: flag("root")?,
        },
        _ => Coupling::Closure(Closure {
            cyclic: flag("cyclic")?,
            geometric_paths: text("twopath")? == "geomean",
            summed: text("combine")? == "sum",
            geometric_effect: text("affect")? == "geomean",
        }),
    })
}

fn reference(given: &Bound<'_, PyAny>) -> PyResult<Reference> {
    let base = match &*given.getattr("base")?.extract::<String>()? {
        "poisson" => Base::Poisson,
        "binomial" => Base::Binomial,
        _ => Base::Flat,
    };
    let most = given.getattr("most")?.extract::<Option<u32>>()?.unwrap_or(LARGEST);
    let least: u32 = given.getattr("least")?.extract()?;
    require(least < most && most <= LARGEST, "a reference must allow two counts or more")?;
    Ok(Reference { base, least, most })
}

fn tallies<'py>(py: Python<'py>, totals: &[&[f64]]) -> Tallies<'py> {
    let width = totals.first().map_or(0, |row| row.len().saturating_sub(1));
    let cell = |(row, column): (usize, usize)| totals[row][column];
    (Array2::from_shape_fn((totals.len(), width), cell).into_pyarray(py), Vec::new())
}

#[pyclass(frozen, module = "tiekit._core")]
pub struct ValuedModel(Arc<Model>);

impl ValuedModel {
    fn ties(&self, graph: &Graph<'_>) -> Result<Vec<Tie>> {
        let (graph, nodes) = (graph.as_array(), self.0.pattern.kernels.nodes);
        require(graph.ncols() == 3, "a valued graph needs three columns")?;
        let ties: Vec<Tie> = graph.rows().into_iter().map(|r| ([r[0], r[1]], r[2])).collect();
        let is_tie = |&([a, b], count): &Tie| a != b && (a.max(b) as usize) < nodes && count > 0;
        require(ties.iter().all(is_tie), "ties must join two nodes and have a positive count")?;
        Ok(ties)
    }
}

#[pymethods]
impl ValuedModel {
    /// `pattern` has a last column for the reference. `columns` gives each column's form.
    #[new]
    fn new(
        pattern: &PyModel,
        forms: Vec<Bound<'_, PyAny>>,
        mut columns: Vec<usize>,
        couplings: Vec<(Bound<'_, PyAny>, usize)>,
        counts: Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        columns.resize(pattern.0.kernels.dyadic.width + 1, 0);
        let forms = forms.iter().map(form).collect::<PyResult<_>>()?;
        let placed = couplings.iter().map(|(one, column)| Ok((coupling(one)?, *column)));
        Ok(Self(Arc::new(Model {
            pattern: pattern.0.clone(),
            shapes: Shapes::new(forms, reference(&counts)?),
            forms: columns,
            couplings: placed.collect::<PyResult<_>>()?,
        })))
    }

    /// Every form and then the log of the reference, for each count.
    fn shapes<'py>(&self, py: Python<'py>, counts: Vec<u32>) -> Bound<'py, PyArray2<f64>> {
        let shapes = &self.0.shapes;
        let cell = |(row, form): (usize, usize)| shapes.at(form, counts[row]);
        Array2::from_shape_fn((counts.len(), shapes.count() + 1), cell).into_pyarray(py)
    }

    fn measure<'py>(
        &self,
        py: Python<'py>,
        graphs: Vec<Graph<'py>>,
        runner: Runner<'py>,
    ) -> PyResult<Tallies<'py>> {
        let graphs = graphs.iter().map(|graph| self.ties(graph)).collect::<Result<Vec<_>>>()?;
        let totals: Vec<Vec<f64>> = runner.run(|control| {
            graphs.par_iter().map(|ties| Ok(State::new(&self.0, ties, control)?.totals)).collect()
        })?;
        Ok(tallies(py, &totals.iter().map(Vec::as_slice).collect::<Vec<_>>()))
    }

    /// No free dyad has a greater sum of its covariates times `weights`.
    fn ceiling(&self, weights: PyReadonlyArray1<'_, f64>) -> f64 {
        let ceiling = Ceiling::new(&self.0.pattern, &tallies::dyadic_weights(&weights), None);
        let cells = ceiling.layers.into_iter().flat_map(|layer| layer.ceilings);
        cells.chain(ceiling.listed.iter().map(|dyad| dyad.1)).fold(f64::NEG_INFINITY, f64::max)
    }

    /// As for a binary model.
    fn expected_ties(
        &self,
        weights: PyReadonlyArray1<'_, f64>,
        runner: Runner<'_>,
    ) -> PyResult<f64> {
        let weights = tallies::dyadic_weights(&weights);
        runner.run(|control| Ok(Direct::new(&self.0, &weights, control)?.clock.expected_ties()))
    }

    /// As for a binary model.
    #[allow(clippy::too_many_arguments)]
    fn draw_independent<'py>(
        &self,
        py: Python<'py>,
        graph: Graph<'py>,
        weights: PyReadonlyArray1<'py, f64>,
        draws: u64,
        seed: u64,
        keep_ties: bool,
        monitor: Option<PyRef<'py, ValuedModel>>,
        runner: Runner<'py>,
    ) -> PyResult<Records<'py>> {
        let (model, weights) = (&*self.0, tallies::dyadic_weights(&weights));
        let (monitor, mut frozen) =
            (monitor.as_ref().map(|monitor| &*monitor.0), self.ties(&graph)?);
        let drawn = runner.run(|control| {
            frozen.retain(|&(pair, _)| !model.pattern.is_free(pair));
            let direct = Direct::new(model, &weights, control)?;
            let draw = |draw| {
                let mut ties = frozen.clone();
                direct.draw(&mut ties, &mut stream(seed, &[draw]), control)?;
                control.advance(1);
                Record::of(&State::new(model, &ties, control)?, keep_ties, monitor, 0, control)
            };
            (0..draws).into_par_iter().map(draw).collect::<Result<_>>()
        })?;
        Ok(records(py, drawn, keep_ties))
    }

    /// A row of `Moments::fill` for each row of slopes. With a graph and a pair for each row, the
    /// couplings count too.
    fn moments<'py>(
        &self,
        py: Python<'py>,
        slopes: PyReadonlyArray2<'py, f64>,
        most: u32,
        context: Option<(Graph<'py>, Graph<'py>, PyReadonlyArray1<'py, f64>)>,
        runner: Runner<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (model, forms) = (&*self.0, self.0.shapes.count());
        let slopes: Vec<f64> = slopes.as_array().iter().copied().collect();
        let (mut ties, mut pairs, mut weights, mut width) = (None, Vec::new(), Vec::new(), forms);
        if let Some((graph, chosen, given)) = &context {
            (ties, weights) = (Some(self.ties(graph)?), tallies::dyadic_weights(given));
            pairs = kernels::pairs(chosen, model.pattern.kernels.nodes)?;
            width += model.couplings.len();
        }
        let (rows, length) = (slopes.len() / forms, 2 + width + width * width);
        let mut table = vec![0.0; rows * length];
        runner.run(|control| {
            let state = ties.map(|ties| State::new(model, &ties, control)).transpose()?;
            let tasks = table.par_chunks_mut(ROWS_PER_TASK * length).enumerate();
            tasks.try_for_each(|(task, part)| {
                let mut moments = Moments::new(model, &weights, most);
                for (index, row) in (task * ROWS_PER_TASK..).zip(part.chunks_mut(length)) {
                    control.check()?;
                    if let Some(state) = &state {
                        moments.look(state, state.graph.dyad(pairs[index][0], pairs[index][1]));
                    }
                    moments.fill(&slopes[index * forms..][..forms], width, row);
                }
                Ok(())
            })
        })?;
        let table = Array2::from_shape_vec((rows, length), table);
        Ok(table.map_err(|cause| Error::Input(cause.to_string()))?.into_pyarray(py))
    }
}

struct Record {
    totals: Vec<f64>,
    monitored: Vec<f64>,
    ties: Vec<[u32; 3]>,
    /// Negative if the counts have run away.
    tie_count: i64,
}

impl Record {
    /// The first `skipped` ties are neither kept nor monitored.
    fn of(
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

fn records(py: Python<'_>, records: Vec<Record>, keep_ties: bool) -> Records<'_> {
    let all = || records.iter();
    let own = tallies(py, &all().map(|record| &record.totals[..]).collect::<Vec<_>>());
    let monitored = tallies(py, &all().map(|record| &record.monitored[..]).collect::<Vec<_>>());
    let counts = PyArray1::from_iter(py, all().map(|record| record.tie_count));
    let kept = records.into_iter().filter(|_| keep_ties);
    let graphs = kept.map(|record| Array2::from(record.ties).into_pyarray(py));
    (own, monitored, graphs.collect(), counts)
}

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
        let chains = super::chains::branched(&self.chains, count, seed, &runner, |c| &mut c.rng)?;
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
        let (model, weights) = (&*self.model, tallies::dyadic_weights(&weights.dyadic));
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
                    let record = Record::of(&chain.state, keep_ties, monitor, skipped, control)?;
                    let tie_count = if chain.has_run_away() { -1 } else { record.tie_count };
                    Ok(Record { tie_count, ..record })
                };
                (0..draws).map(draw).collect()
            };
            chains.par_iter_mut().map(sample).collect()
        })?;
        Ok(records(py, drawn.into_iter().flatten().collect(), keep_ties))
    }
}
