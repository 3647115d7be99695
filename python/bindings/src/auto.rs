//! Bindings of `parsicnv::auto`.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use parsicnv::auto::broad::grid::PerLevel;
use parsicnv::auto::short::prior::{Kind, PerHeight};
use parsicnv::auto::{self, Prior, Probes, Segment, Settings};
use pyo3::prelude::*;

use crate::runner::{Runner, to_python};
use crate::sample::Sample;

/// Borrows what a `parsicnv.data.sample.Sample` has beyond its profile.
#[derive(FromPyObject)]
struct Layout<'py> {
    positions: Positions<'py>,
    autosomal: PyReadonlyArray1<'py, bool>,
    is_sequencing: bool,
}

/// Borrows a `parsicnv.data.sample.Positions`.
#[derive(FromPyObject)]
struct Positions<'py> {
    all_starts: PyReadonlyArray1<'py, i64>,
    all_ends: PyReadonlyArray1<'py, i64>,
    skipped: PyReadonlyArray1<'py, usize>,
}

/// Mirrors a prior of the core crate. Python gets it as a class, and gives any object with the same attributes.
macro_rules! mirror {
    ($name:ident { $($field:ident: $kind:ty),+ }) => {
        #[derive(Clone, FromPyObject)]
        #[pyclass(frozen, get_all, module = "parsicnv._core")]
        struct $name {
            $($field: $kind),+
        }

        impl From<$name> for auto::$name {
            fn from($name { $($field),+ }: $name) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<auto::$name> for $name {
            fn from(auto::$name { $($field),+ }: auto::$name) -> Self {
                Self { $($field),+ }
            }
        }
    };
}

mirror!(BroadPrior { jump_rates: [f64; 2], focal_rate: f64, neutral_shares: [f64; 2], levels: PerLevel });
mirror!(ShortPrior { rates: [f64; 2], end_rates: [f64; 2], sequels: [f64; 3], heights: PerHeight });

/// Borrows the priors of a `parsicnv.methods.auto.AutoModel`.
#[derive(FromPyObject)]
struct Model {
    broad: BroadPrior,
    short: ShortPrior,
}

impl From<Model> for Prior {
    fn from(model: Model) -> Self {
        Self { broad: model.broad.into(), short: model.short.into() }
    }
}

/// `parsicnv::auto::Calls`, with one array for each field of the segments.
#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct AutoCalls {
    starts: Py<PyArray1<i64>>,
    earliest: Py<PyArray1<i64>>,
    latest: Py<PyArray1<i64>>,
    states: Py<PyArray1<u8>>,
    levels: Py<PyArray1<f64>>,
    confidences: Py<PyArray1<f64>>,
    probabilities: [Py<PyArray1<f64>>; 3],
    outliers: Py<PyArray1<bool>>,
    broad: BroadPrior,
    short: ShortPrior,
    neutral_band: f64,
    short_changes: usize,
}

#[pyfunction]
#[pyo3(signature = (sample, runner, *, depths, model, sensitivity))]
fn call_auto(
    sample: Bound<'_, PyAny>,
    runner: &Runner,
    depths: Option<PyReadonlyArray1<f64>>,
    model: Option<Model>,
    sensitivity: f64,
) -> PyResult<AutoCalls> {
    let py = sample.py();
    let (arrays, layout): (Sample, Layout) = (sample.extract()?, sample.extract()?);
    let Positions { all_starts, all_ends, skipped } = &layout.positions;
    let (profile, starts, ends) = (arrays.profile()?, all_starts.as_slice()?, all_ends.as_slice()?);
    let depths = depths.as_ref().map(|depths| depths.as_slice()).transpose()?;
    let probes = Probes::skipping(profile, starts, skipped.as_slice()?, layout.autosomal.as_slice()?)
        .and_then(|probes| probes.with_ends(ends))
        .and_then(|probes| depths.map_or(Ok(probes), |depths| probes.with_depths(depths)))
        .map_err(to_python)?;
    let platform = if layout.is_sequencing { Settings::for_sequencing() } else { Settings::default() };
    let (settings, prior) = (Settings { sensitivity, ..platform }, model.map(Prior::from));

    // NumPy asks for huge pages, which spares most of the page faults.
    let probabilities = [(); 3].map(|()| PyArray1::zeros(py, profile.values().len(), false));
    let [loss, neutral, gain] = &mut probabilities.each_ref().map(|of_state| of_state.readwrite());
    let cells = [loss.as_slice_mut()?, neutral.as_slice_mut()?, gain.as_slice_mut()?];
    let calls = runner.run(py, |monitor| auto::call(&probes, prior.as_ref(), &settings, cells, monitor))?;

    let segments = || calls.segments.iter();
    let indices = |field: fn(&Segment) -> usize| PyArray1::from_iter(py, segments().map(|s| field(s) as i64));
    let numbers = |field: fn(&Segment) -> f64| PyArray1::from_iter(py, segments().map(field));
    Ok(AutoCalls {
        starts: indices(|segment| segment.start).unbind(),
        earliest: indices(|segment| segment.earliest).unbind(),
        latest: indices(|segment| segment.latest).unbind(),
        states: PyArray1::from_iter(py, segments().map(|segment| segment.state as u8)).unbind(),
        levels: numbers(|segment| segment.level).unbind(),
        confidences: numbers(|segment| segment.confidence).unbind(),
        probabilities: probabilities.clone().map(Bound::unbind),
        outliers: calls.outliers.into_pyarray(py).unbind(),
        broad: calls.prior.broad.into(),
        short: calls.prior.short.into(),
        neutral_band: calls.neutral_band,
        short_changes: calls.short_changes,
    })
}

#[pyfunction]
fn check_auto_model(model: Model) -> PyResult<()> {
    Prior::from(model).check().map_err(to_python)
}

#[pyfunction]
fn short_prior_of_kinds(rates: Vec<f64>, heights: Vec<f64>, lengths: Vec<f64>) -> ShortPrior {
    let kinds = rates.into_iter().zip(heights).zip(lengths).map(|((rate, height), length)| Kind {
        rate,
        height,
        length,
    });
    auto::ShortPrior::of_kinds(kinds, &Settings::default()).into()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<AutoCalls>()?;
    module.add_class::<BroadPrior>()?;
    module.add_class::<ShortPrior>()?;
    module.add_function(wrap_pyfunction!(call_auto, module)?)?;
    module.add_function(wrap_pyfunction!(check_auto_model, module)?)?;
    module.add_function(wrap_pyfunction!(short_prior_of_kinds, module)?)
}
