//! A prepared sample's arrays, and the summaries that preparing it needs.

use numpy::{PyArray1, PyReadonlyArray1};
use parsicnv::{Profile, stats};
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
fn noise(py: Python<'_>, sample: Sample) -> PyResult<f64> {
    let profile = sample.profile()?;
    Ok(py.detach(|| stats::noise(&profile)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MIN_NOISE", stats::MIN_NOISE)?;
    module.add_function(wrap_pyfunction!(median, module)?)?;
    module.add_function(wrap_pyfunction!(shifted, module)?)?;
    module.add_function(wrap_pyfunction!(noise, module)?)
}
