//! A prepared sample's arrays, and the summaries that the stages before and after segmenting need.

use std::ops::Range;

use numpy::{PyArray1, PyReadonlyArray1};
use parsicnv::stats::SegmentSummary;
use parsicnv::{Profile, baseline, stats};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runner::to_python;

/// Borrows the arrays of a `parsicnv.data.sample.Sample`.
#[derive(FromPyObject)]
pub struct Sample<'py> {
    values: PyReadonlyArray1<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Vec<usize>,
}

impl Sample<'_> {
    pub fn profile(&self) -> PyResult<Profile<'_>> {
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        Profile::new(self.values.as_slice()?, weights, &self.offsets).map_err(to_python)
    }
}

/// The probes of the sequences for which `chosen` holds.
fn chosen_sequences(profile: &Profile, chosen: &PyReadonlyArray1<bool>) -> Vec<Range<usize>> {
    profile
        .sequences()
        .zip(chosen.as_array())
        .filter_map(|(probes, chosen)| chosen.then_some(probes))
        .collect()
}

#[pyfunction]
fn median(py: Python<'_>, values: PyReadonlyArray1<f64>) -> PyResult<f64> {
    let values = values.as_slice()?;
    Ok(py.detach(|| stats::median(values)))
}

/// `values - shift` in memory that is reused, where NumPy would fault in new pages for every sample.
#[pyfunction]
fn shifted<'py>(
    py: Python<'py>,
    values: PyReadonlyArray1<f64>,
    shift: f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(PyArray1::from_iter(py, values.as_slice()?.iter().map(|value| value - shift)))
}

#[pyfunction]
#[pyo3(signature = (sample, sequences=None, lag=1))]
fn noise(
    py: Python<'_>,
    sample: Sample,
    sequences: Option<PyReadonlyArray1<bool>>,
    lag: usize,
) -> PyResult<f64> {
    let profile = sample.profile()?;
    let sequences =
        sequences.map_or_else(|| profile.sequences().collect(), |chosen| chosen_sequences(&profile, &chosen));
    Ok(py.detach(|| parsicnv::noise::within(&profile, &sequences, lag)))
}

/// A log-ratio at which a share of the genome lies.
#[pyclass(frozen, get_all, from_py_object, module = "parsicnv._core")]
#[derive(Clone, Copy)]
struct GenomeLevel {
    log2: f64,
    share: f64,
}

#[pyfunction]
fn genome_levels(
    py: Python<'_>,
    sample: Sample,
    sequences: PyReadonlyArray1<bool>,
    lowest: f64,
) -> PyResult<Vec<GenomeLevel>> {
    let profile = sample.profile()?;
    let sequences = chosen_sequences(&profile, &sequences);
    let levels = py.detach(|| baseline::levels(&profile, &sequences, lowest)).map_err(to_python)?;
    Ok(levels.into_iter().map(|baseline::Level { log2, share }| GenomeLevel { log2, share }).collect())
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct Baseline {
    log2: f64,
    rival_log2: Option<f64>,
    rival_probability: f64,
}

#[pyfunction]
fn baseline_among(levels: Vec<GenomeLevel>) -> PyResult<Baseline> {
    let levels: Vec<_> =
        levels.into_iter().map(|GenomeLevel { log2, share }| baseline::Level { log2, share }).collect();
    let found =
        baseline::Baseline::among(&levels).ok_or_else(|| PyValueError::new_err("there is no level"))?;
    Ok(Baseline {
        log2: found.log2,
        rival_log2: found.rival.map(|rival| rival.log2),
        rival_probability: found.rival.map_or(0.0, |rival| rival.probability),
    })
}

/// The fields of [`SegmentSummary`], with an entry for each segment.
#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct SegmentSummaries {
    medians: Py<PyArray1<f64>>,
    robust_means: Py<PyArray1<f64>>,
    standard_errors: Py<PyArray1<f64>>,
    z_scores: Py<PyArray1<f64>>,
}

#[pyfunction]
fn summarize_segments(
    py: Python<'_>,
    sample: Sample,
    starts: PyReadonlyArray1<i64>,
    stops: PyReadonlyArray1<i64>,
    baseline: f64,
    noise: f64,
) -> PyResult<SegmentSummaries> {
    let (profile, starts, stops) = (sample.profile()?, starts.as_array(), stops.as_array());
    let summary =
        |(&start, &stop)| SegmentSummary::of(&profile, start as usize..stop as usize, baseline, noise);
    let summaries: Vec<_> = py.detach(|| starts.iter().zip(stops).map(summary).collect());
    let column =
        |field: fn(&SegmentSummary) -> f64| PyArray1::from_iter(py, summaries.iter().map(field)).unbind();
    Ok(SegmentSummaries {
        medians: column(|summary| summary.level.median),
        robust_means: column(|summary| summary.level.mean),
        standard_errors: column(|summary| summary.standard_error),
        z_scores: column(|summary| summary.z_score),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MIN_NOISE", parsicnv::noise::MIN_NOISE)?;
    module.add_class::<GenomeLevel>()?;
    module.add_class::<Baseline>()?;
    module.add_class::<SegmentSummaries>()?;
    module.add_function(wrap_pyfunction!(median, module)?)?;
    module.add_function(wrap_pyfunction!(shifted, module)?)?;
    module.add_function(wrap_pyfunction!(noise, module)?)?;
    module.add_function(wrap_pyfunction!(genome_levels, module)?)?;
    module.add_function(wrap_pyfunction!(baseline_among, module)?)?;
    module.add_function(wrap_pyfunction!(summarize_segments, module)?)
}
