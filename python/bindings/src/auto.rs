//! Bindings of `parsicnv::auto`.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use parsicnv::auto::grid::PerLevel;
use parsicnv::auto::{
    Background, Baseline, Prior, Probes, Segment, Segmentation, ShortChanges, State, Survey,
};
use parsicnv::hmm::{Emissions, Hmm};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::runner::{Runner, to_python};
use crate::sample::Sample;

/// Borrows more of a `parsicnv.data.sample.Sample`.
struct PlacedSample<'py> {
    sample: Sample<'py>,
    starts: PyReadonlyArray1<'py, i64>,
    autosomal: PyReadonlyArray1<'py, bool>,
}

impl<'py> PlacedSample<'py> {
    fn new(sample: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (starts, autosomal) =
            (sample.getattr("starts")?.extract()?, sample.getattr("autosomal")?.extract()?);
        Ok(Self { sample: sample.extract()?, starts, autosomal })
    }

    fn probes(&self) -> PyResult<Probes<'_>> {
        Probes::new(self.sample.profile()?, self.starts.as_slice()?, self.autosomal.as_slice()?)
            .map_err(to_python)
    }
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
struct PriorFields {
    jump_rates: [f64; 2],
    focal_rate: f64,
    baseline_shares: [f64; 2],
    levels: PerLevel,
}

impl From<PriorFields> for Prior {
    fn from(PriorFields { jump_rates, focal_rate, baseline_shares, levels }: PriorFields) -> Self {
        Self { jump_rates, focal_rate, baseline_shares, levels }
    }
}

#[pyfunction]
fn check_level_prior(prior: PriorFields) -> PyResult<()> {
    Prior::from(prior).check().map_err(to_python)
}

/// The tables, means, scales and degrees of freedom of a hidden Markov model, its states' classes, and its noise.
#[derive(FromPyObject)]
struct ShortFields(Vec<Vec<f64>>, Vec<f64>, Vec<f64>, Option<f64>, Vec<usize>, f64);

/// A sample's segmentation, and the prior that it was made with.
#[pyclass(frozen, module = "parsicnv._core")]
struct Levels {
    sample: Py<PyAny>,
    segmentation: Segmentation,
    prior: Prior,
}

#[pymethods]
impl Levels {
    #[new]
    fn new(
        sample: Bound<'_, PyAny>,
        baseline: Option<f64>,
        fixed: bool,
        prior: Option<PriorFields>,
        sensitivity: f64,
        runner: &Runner,
    ) -> PyResult<Self> {
        let placed = PlacedSample::new(&sample)?;
        let probes = placed.probes()?;
        let baseline =
            baseline.map_or(Baseline::Commonest, if fixed { Baseline::Fixed } else { Baseline::Suggested });
        let (segmentation, prior) = runner.run(sample.py(), |monitor| {
            let survey = Survey::new(&probes, baseline, monitor)?;
            let prior = prior.map_or_else(|| survey.prior().clone(), Prior::from);
            Ok((survey.segment(&prior, sensitivity, monitor)?, prior))
        })?;
        Ok(Self { sample: sample.unbind(), segmentation, prior })
    }

    #[getter]
    fn prior(&self) -> PriorFields {
        let Prior { jump_rates, focal_rate, baseline_shares, levels } = self.prior;
        PriorFields { jump_rates, focal_rate, baseline_shares, levels }
    }

    #[getter]
    fn baseline(&self) -> f64 {
        self.segmentation.baseline
    }

    #[getter]
    fn band(&self) -> f64 {
        self.segmentation.band
    }

    #[getter]
    fn scale(&self) -> f64 {
        self.segmentation.scale()
    }

    fn is_dense(&self, py: Python<'_>, runner: &Runner) -> PyResult<bool> {
        let placed = PlacedSample::new(self.sample.bind(py))?;
        let probes = placed.probes()?;
        runner.run(py, |_| Ok(self.segmentation.is_dense(&probes)))
    }

    fn residuals<'py>(&self, py: Python<'py>, runner: &Runner) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let placed = PlacedSample::new(self.sample.bind(py))?;
        let probes = placed.probes()?;
        let residuals =
            runner.run(py, |_| Ok(Background::new(&probes, &self.segmentation).residuals(self.scale())))?;
        Ok(residuals.into_pyarray(py))
    }

    fn calls<'py>(
        &self,
        py: Python<'py>,
        short: Option<ShortFields>,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyDict>> {
        let placed = PlacedSample::new(self.sample.bind(py))?;
        let probes = placed.probes()?;
        // NumPy asks for huge pages, which spares most of the page faults.
        let probabilities = PyArray2::zeros(py, [3, placed.starts.len()?], false);
        let mut writable = probabilities.readwrite();
        let cells = writable.as_slice_mut()?;
        let calls = runner.run(py, |monitor| match short {
            None => self.segmentation.calls(&probes, cells, monitor),
            Some(ShortFields(tables, means, sds, df, classes, scale)) => {
                let sides = classes.into_iter().map(|code| State::THREE[code]).collect();
                let model =
                    ShortChanges::new(Hmm::new(tables, Emissions::new(means, sds, df)?)?, sides, scale)?;
                Background::new(&probes, &self.segmentation).calls(&model, cells, monitor)
            }
        })?;

        let found = PyDict::new(py);
        let indices = |field: fn(&Segment) -> usize| {
            PyArray1::from_iter(py, calls.segments.iter().map(|s| field(s) as i64))
        };
        let numbers = |field: fn(&Segment) -> f64| PyArray1::from_iter(py, calls.segments.iter().map(field));
        found.set_item("starts", indices(|segment| segment.start))?;
        found.set_item("earliest", indices(|segment| segment.earliest))?;
        found.set_item("latest", indices(|segment| segment.latest))?;
        found.set_item("levels", numbers(|segment| segment.level))?;
        found.set_item("confidences", numbers(|segment| segment.confidence))?;
        found.set_item(
            "states",
            PyArray1::from_iter(py, calls.segments.iter().map(|segment| segment.state as u8)),
        )?;
        found.set_item("probabilities", &probabilities)?;
        found.set_item("outliers", calls.outliers.into_pyarray(py))?;
        Ok(found)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Levels>()?;
    module.add_function(wrap_pyfunction!(check_level_prior, module)?)
}
