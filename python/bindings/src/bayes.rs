//! Bindings of `parsicnv::bayes`.

use numpy::{IntoPyArray, PyArray1};
use parsicnv::bayes::{self, Chromosome, Options, Prior, STATES};
use pyo3::prelude::*;

use crate::runner::Runner;
use crate::sample::Sample;

/// Reads a `BayesianHMM` with all its defaults settled.
#[derive(FromPyObject)]
struct Method {
    prior_means: [f64; STATES],
    prior_sds: [f64; STATES],
    epsilon: f64,
    min_change: f64,
    concentration: f64,
    precision_shape: f64,
    precision_rate: f64,
    min_precision: f64,
    min_log2: f64,
    max_log2: f64,
    barrier: f64,
    max_focal_probes: usize,
    chains: usize,
    burn_in: usize,
    draws: usize,
    max_sweeps: usize,
    max_rhat: f64,
    min_ess: f64,
    seed: u64,
}

impl From<Method> for Options {
    fn from(method: Method) -> Self {
        Self {
            prior: Prior {
                means: method.prior_means,
                sds: method.prior_sds,
                epsilon: method.epsilon,
                min_change: method.min_change,
                concentration: method.concentration,
                precision_shape: method.precision_shape,
                precision_rate: method.precision_rate,
                min_precision: method.min_precision,
            },
            limits: [method.min_log2, method.max_log2],
            barrier: method.barrier,
            max_focal_probes: method.max_focal_probes,
            chains: method.chains,
            burn_in: method.burn_in,
            draws: method.draws,
            max_sweeps: method.max_sweeps,
            max_rhat: method.max_rhat,
            min_ess: method.min_ess,
            seed: method.seed,
        }
    }
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Becomes a dict. Each array runs over all the posteriors.
#[derive(IntoPyObject)]
struct Arrays<'py> {
    probabilities: Vec<Array<'py, f64>>,
    draws: Vec<Array<'py, f64>>,
    rhat: Array<'py, f64>,
    ess: Array<'py, f64>,
    sweeps: Array<'py, i64>,
    converged: Array<'py, bool>,
    event_kinds: Array<'py, u8>,
    event_starts: Array<'py, i64>,
    event_stops: Array<'py, i64>,
    event_probabilities: Array<'py, f64>,
}

fn array<T: numpy::Element>(py: Python<'_>, items: impl Iterator<Item = T>) -> Array<'_, T> {
    items.collect::<Vec<_>>().into_pyarray(py)
}

/// A chromosome is its first sequence and the one after its last, its group, and whether it trains.
#[pyfunction]
fn sample_posterior<'py>(
    py: Python<'py>,
    sample: Sample,
    chromosomes: Vec<(usize, usize, usize, bool)>,
    method: Method,
    runner: &Runner,
) -> PyResult<Arrays<'py>> {
    let (profile, options) = (sample.profile()?, Options::from(method));
    let chromosome = |(first, stop, group, trains)| Chromosome { sequences: first..stop, group, trains };
    let chromosomes: Vec<_> = chromosomes.into_iter().map(chromosome).collect();
    let (parts, draws) =
        runner.run(py, |monitor| bayes::sample(&profile, &chromosomes, &options, monitor))?;

    let probabilities = || parts.iter().flat_map(|part| &part.probabilities);
    let diagnoses = || parts.iter().flat_map(|part| &part.diagnoses);
    let events = || parts.iter().flat_map(|part| &part.events);
    Ok(Arrays {
        probabilities: (0..STATES).map(|state| array(py, probabilities().map(|all| all[state]))).collect(),
        draws: draws.into_iter().map(|column| column.into_pyarray(py)).collect(),
        rhat: array(py, diagnoses().map(|diagnosis| diagnosis.rhat)),
        ess: array(py, diagnoses().map(|diagnosis| diagnosis.ess)),
        sweeps: array(py, parts.iter().map(|part| part.sweeps as i64)),
        converged: array(py, parts.iter().map(|part| part.converged)),
        event_kinds: array(py, events().map(|event| event.kind as u8)),
        event_starts: array(py, events().map(|event| event.probes.start as i64)),
        event_stops: array(py, events().map(|event| event.probes.end as i64)),
        event_probabilities: array(py, events().map(|event| event.probability)),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sample_posterior, module)?)
}
