//! Bindings of `parsicnv::bayes`. `_core/bayes.pyi` describes each class.

use numpy::{IntoPyArray, PyArray1};
use parsicnv::bayes::{self, Chromosome, HeavyTails, Options, Prior, STATES};
use parsicnv::hmm::Class;
use pyo3::prelude::*;

use crate::hmm::Outliers;
use crate::runner::Runner;
use crate::sample::Sample;

/// Reads a `BayesianHMM` whose defaults have all been filled in.
#[derive(FromPyObject)]
struct Method {
    df: Option<u32>,
    prior_means: [f64; STATES],
    prior_sds: [f64; STATES],
    epsilon: f64,
    separation: f64,
    min_amplification: f64,
    concentration: f64,
    stickiness: f64,
    stationary_start: bool,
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

/// Reads a `parsicnv.methods.bayes.Calibration`.
#[derive(FromPyObject)]
struct Calibration {
    outliers: Option<Outliers>,
    min_loss: f64,
    min_gain: f64,
    start_means: [f64; STATES],
    start_sd: f64,
}

/// Reads a `parsicnv.methods.bayes.Chromosome`.
#[derive(FromPyObject)]
struct ChromosomePlace {
    first_sequence: usize,
    stop_sequence: usize,
    group: usize,
    trains: bool,
}

fn options(method: Method, calibration: Calibration) -> Options {
    let classes = vec![Class::Loss, Class::Neutral, Class::Gain, Class::Gain];
    let heavy_tails = method.df.zip(calibration.outliers);
    Options {
        prior: Prior {
            means: method.prior_means,
            sds: method.prior_sds,
            epsilon: method.epsilon,
            min_loss: calibration.min_loss,
            min_gain: calibration.min_gain,
            separation: method.separation,
            min_amplification: method.min_amplification,
            concentration: method.concentration,
            stickiness: method.stickiness,
            stationary_start: method.stationary_start,
            precision_shape: method.precision_shape,
            precision_rate: method.precision_rate,
            min_precision: method.min_precision,
        },
        heavy_tails: heavy_tails
            .map(|(df, outliers)| HeavyTails { df, outliers: outliers.for_classes(classes) }),
        start_means: calibration.start_means,
        start_sd: calibration.start_sd,
        min_log2: method.min_log2,
        max_log2: method.max_log2,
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

type Array<T> = Py<PyArray1<T>>;

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct BayesPosterior {
    probabilities: Vec<Array<f64>>,
    draws: Vec<Array<f64>>,
    rhat: Array<f64>,
    ess: Array<f64>,
    sweeps: Array<i64>,
    converged: bool,
    event_kinds: Array<u8>,
    event_starts: Array<i64>,
    event_stops: Array<i64>,
    event_probabilities: Array<f64>,
}

fn array<T: numpy::Element>(py: Python<'_>, items: impl Iterator<Item = T>) -> Array<T> {
    items.collect::<Vec<_>>().into_pyarray(py).unbind()
}

#[pyfunction]
fn sample_posterior(
    py: Python<'_>,
    sample: Sample,
    chromosomes: Vec<ChromosomePlace>,
    method: Method,
    calibration: Calibration,
    runner: &Runner,
) -> PyResult<BayesPosterior> {
    let (profile, options) = (sample.profile()?, options(method, calibration));
    let chromosome = |ChromosomePlace { first_sequence, stop_sequence, group, trains }| Chromosome {
        sequences: first_sequence..stop_sequence,
        group,
        trains,
    };
    let chromosomes: Vec<_> = chromosomes.into_iter().map(chromosome).collect();
    let (groups, draws) =
        runner.run(py, |monitor| bayes::sample(&profile, &chromosomes, &options, monitor))?;

    let probabilities = || groups.iter().flat_map(|group| &group.probabilities);
    let diagnoses = || groups.iter().flat_map(|group| &group.diagnoses);
    let events = || groups.iter().flat_map(|group| &group.events);
    Ok(BayesPosterior {
        probabilities: (0..STATES).map(|state| array(py, probabilities().map(|all| all[state]))).collect(),
        draws: draws.into_iter().map(|column| column.into_pyarray(py).unbind()).collect(),
        rhat: array(py, diagnoses().map(|diagnosis| diagnosis.rhat)),
        ess: array(py, diagnoses().map(|diagnosis| diagnosis.ess)),
        sweeps: array(py, groups.iter().map(|group| group.sweeps as i64)),
        converged: groups.iter().all(|group| group.converged),
        event_kinds: array(py, events().map(|event| event.kind as u8)),
        event_starts: array(py, events().map(|event| event.probes.start as i64)),
        event_stops: array(py, events().map(|event| event.probes.end as i64)),
        event_probabilities: array(py, events().map(|event| event.probability)),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BayesPosterior>()?;
    module.add_function(wrap_pyfunction!(sample_posterior, module)?)
}
