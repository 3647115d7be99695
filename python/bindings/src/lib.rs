//! `parsicnv._core`: converts between NumPy arrays and the types of the core crate.

use pyo3::prelude::*;

mod alleles;
mod auto;
mod bayes;
mod changepoint;
mod coverage;
mod hmm;
mod normalize;
mod runner;
mod sample;

// The system's allocator returns large buffers at once, and faulting them in again costs more than a pass.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<runner::Runner>()?;
    sample::register(module)?;
    hmm::register(module)?;
    auto::register(module)?;
    alleles::register(module)?;
    coverage::register(module)?;
    normalize::register(module)?;
    bayes::register(module)?;
    changepoint::register(module)
}
