//! Bindings of `parsicnv::changepoint`.

use numpy::{IntoPyArray, PyArray1};
use parsicnv::Profile;
use parsicnv::changepoint::cbs::{self, Options, Smoothing, Undo};
use parsicnv::changepoint::least_squares;
use pyo3::prelude::*;

use crate::runner::Runner;
use crate::sample::Sample;

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Indices<'py> = Bound<'py, PyArray1<i64>>;

/// Reads a `CBS`.
#[derive(FromPyObject)]
struct Method {
    alpha: f64,
    nperm: usize,
    p_method: String,
    min_width: usize,
    kmax: usize,
    nmin: usize,
    eta: f64,
    trim: f64,
    undo_splits: String,
    undo_prune: f64,
    undo_sd: f64,
    smooth: bool,
    smooth_region: usize,
    outlier_sd_scale: f64,
    wild_sd_scale: f64,
    smooth_sd_scale: f64,
    seed: u64,
}

impl Method {
    fn smoothing(&self, sd: f64) -> Smoothing {
        let scale = if self.smooth { self.outlier_sd_scale } else { self.wild_sd_scale };
        Smoothing { region: self.smooth_region, gap: scale * sd, offset: self.smooth_sd_scale * sd }
    }

    fn options(&self, sd: impl FnOnce() -> f64) -> Options {
        let Self { alpha, nperm, min_width, kmax, nmin, eta, seed, .. } = *self;
        let undo = match self.undo_splits.as_str() {
            "sdundo" => Undo::Closer(self.undo_sd * sd()),
            "prune" => Undo::Prune(self.undo_prune),
            _ => Undo::None,
        };
        Options { alpha, nperm, hybrid: self.p_method == "hybrid", min_width, kmax, nmin, eta, undo, seed }
    }
}

fn indices(py: Python<'_>, starts: Vec<usize>) -> Indices<'_> {
    PyArray1::from_iter(py, starts.into_iter().map(|start| start as i64))
}

/// The segments' starts, the p-values of their ends, and the values after smoothing.
#[pyfunction]
fn segment_circular<'py>(
    py: Python<'py>,
    sample: Sample,
    method: Method,
    runner: &Runner,
) -> PyResult<(Indices<'py>, Floats<'py>, Floats<'py>)> {
    let raw = sample.profile()?;
    let (starts, p_values, values) = runner.run(py, |monitor| {
        let values = cbs::smooth(&raw, &method.smoothing(cbs::trimmed_sd(&raw, method.trim)));
        let profile = Profile::new(&values, raw.weights(), raw.offsets())?;
        let starts =
            cbs::segment(&profile, &method.options(|| cbs::trimmed_sd(&profile, method.trim)), monitor)?;
        let p_values = cbs::p_values(&profile, &starts);
        Ok((starts, p_values, values))
    })?;
    Ok((indices(py, starts), p_values.into_pyarray(py), values.into_pyarray(py)))
}

/// The segments' starts.
#[pyfunction]
fn segment_least_squares<'py>(
    py: Python<'py>,
    sample: Sample,
    penalty: f64,
    runner: &Runner,
) -> PyResult<Indices<'py>> {
    let profile = sample.profile()?;
    Ok(indices(py, runner.run(py, |monitor| least_squares::segment(&profile, penalty, monitor))?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(segment_circular, module)?)?;
    module.add_function(wrap_pyfunction!(segment_least_squares, module)?)
}
