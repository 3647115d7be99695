//! Bindings of `parsicnv::changepoint`.

use numpy::{IntoPyArray, PyArray1};
use parsicnv::Profile;
use parsicnv::changepoint::cbs::{self, Options, Smoothing, Undo};
use parsicnv::changepoint::{Series, least_squares};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runner::Runner;
use crate::sample::Sample;

type Indices<'py> = Bound<'py, PyArray1<i64>>;

#[derive(Clone, Copy, PartialEq)]
enum PValueMethod {
    Hybrid,
    Permutations,
}

#[derive(Clone, Copy)]
enum UndoSplits {
    None,
    Prune,
    StandardDeviations,
}

fn p_value_method(name: &Bound<'_, PyAny>) -> PyResult<PValueMethod> {
    match name.extract()? {
        "hybrid" => Ok(PValueMethod::Hybrid),
        "perm" => Ok(PValueMethod::Permutations),
        other => Err(PyValueError::new_err(format!("there is no p_method {other:?}"))),
    }
}

fn undo_splits(name: &Bound<'_, PyAny>) -> PyResult<UndoSplits> {
    match name.extract()? {
        "none" => Ok(UndoSplits::None),
        "prune" => Ok(UndoSplits::Prune),
        "sdundo" => Ok(UndoSplits::StandardDeviations),
        other => Err(PyValueError::new_err(format!("there is no undo_splits {other:?}"))),
    }
}

/// The fields of a `parsicnv.CBS`, which have DNAcopy's names.
#[derive(FromPyObject)]
struct CbsSettings {
    alpha: f64,
    nperm: usize,
    #[pyo3(from_py_with = p_value_method)]
    p_method: PValueMethod,
    min_width: usize,
    kmax: usize,
    nmin: usize,
    eta: f64,
    trim: f64,
    #[pyo3(from_py_with = undo_splits)]
    undo_splits: UndoSplits,
    undo_prune: f64,
    undo_sd: f64,
    smooth: bool,
    smooth_region: usize,
    outlier_sd_scale: f64,
    wild_sd_scale: f64,
    smooth_sd_scale: f64,
    seed: u64,
}

impl CbsSettings {
    fn smoothing(&self, sd: f64) -> Smoothing {
        let scale = if self.smooth { self.outlier_sd_scale } else { self.wild_sd_scale };
        Smoothing { region: self.smooth_region, gap: scale * sd, offset: self.smooth_sd_scale * sd }
    }

    fn options(&self, sd: impl FnOnce() -> f64) -> Options {
        let Self { alpha, nperm, min_width, kmax, nmin, eta, seed, .. } = *self;
        let undo = match self.undo_splits {
            UndoSplits::StandardDeviations => Undo::MedianDistance(self.undo_sd * sd()),
            UndoSplits::Prune => Undo::Prune(self.undo_prune),
            UndoSplits::None => Undo::None,
        };
        Options {
            alpha,
            nperm,
            hybrid: self.p_method == PValueMethod::Hybrid,
            min_width,
            kmax,
            nmin,
            eta,
            undo,
            seed,
        }
    }
}

fn indices(py: Python<'_>, starts: Vec<usize>) -> Indices<'_> {
    PyArray1::from_iter(py, starts.into_iter().map(|start| start as i64))
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct CircularSegments {
    /// Each segment's first probe.
    starts: Py<PyArray1<i64>>,
    /// Each segment's weighted mean, after outliers were smoothed.
    means: Py<PyArray1<f64>>,
    /// The p-value of the breakpoint at each segment's end; NaN at the end of a sequence.
    p_values: Py<PyArray1<f64>>,
}

#[pyfunction]
fn segment_circular(
    py: Python<'_>,
    sample: Sample,
    method: CbsSettings,
    runner: &Runner,
) -> PyResult<CircularSegments> {
    let raw = sample.profile()?;
    let (starts, means, p_values) = runner.run(py, |monitor| {
        let values = cbs::smooth(&raw, &method.smoothing(cbs::trimmed_sd(&raw, method.trim)));
        let profile = Profile::new(&values, raw.weights(), raw.offsets())?;
        let starts =
            cbs::segment(&profile, &method.options(|| cbs::trimmed_sd(&profile, method.trim)), monitor)?;
        let p_values = cbs::p_values(&profile, &starts);
        let stops = starts[1..].iter().copied().chain([values.len()]);
        let mean = |(&start, stop)| Series::of(&profile).part(start..stop).level().mean;
        let means: Vec<_> = starts.iter().zip(stops).map(mean).collect();
        Ok((starts, means, p_values))
    })?;
    Ok(CircularSegments {
        starts: indices(py, starts).unbind(),
        means: means.into_pyarray(py).unbind(),
        p_values: p_values.into_pyarray(py).unbind(),
    })
}

/// Each segment's first probe.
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
    module.add_class::<CircularSegments>()?;
    module.add_function(wrap_pyfunction!(segment_circular, module)?)?;
    module.add_function(wrap_pyfunction!(segment_least_squares, module)?)
}
