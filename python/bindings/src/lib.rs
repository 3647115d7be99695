//! `parsicnv._core`: converts between NumPy arrays and the types of the core crate.

use pyo3::prelude::*;

mod bayes;
mod changepoint;
mod hmm;
mod levels;
mod runner;
mod sample;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<runner::Runner>()?;
    sample::register(module)?;
    hmm::register(module)?;
    levels::register(module)?;
    bayes::register(module)?;
    changepoint::register(module)
}
