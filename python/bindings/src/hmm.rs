//! Bindings of `parsicnv::hmm` and `parsicnv::context`. `_core/hmm.pyi` describes each class.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn, PyReadwriteArray2};
use parsicnv::context::{self, ContextTree, Leaf};
use parsicnv::hmm::{self, Class, permutation};
use pyo3::prelude::*;

use crate::runner::{Runner, to_python};
use crate::sample::Sample;

#[pyclass(frozen, eq, from_py_object, module = "parsicnv._core")]
#[derive(Clone, Copy, PartialEq)]
pub enum StateClass {
    Loss,
    Neutral,
    Gain,
}

impl From<StateClass> for Class {
    fn from(class: StateClass) -> Self {
        match class {
            StateClass::Loss => Self::Loss,
            StateClass::Neutral => Self::Neutral,
            StateClass::Gain => Self::Gain,
        }
    }
}

fn to_classes(classes: Vec<StateClass>) -> Vec<Class> {
    classes.into_iter().map(Class::from).collect()
}

/// Reads a `parsicnv.methods.hmm_model.Outliers`.
#[derive(FromPyObject)]
pub struct Outliers {
    scale: f64,
    rate: f64,
    extreme_rate: f64,
}

impl Outliers {
    pub fn for_classes(self, classes: Vec<Class>) -> hmm::Outliers {
        hmm::Outliers { scale: self.scale, rate: self.rate, extreme_rate: self.extreme_rate, classes }
    }
}

#[pyclass(frozen, module = "parsicnv._core")]
struct Emissions(hmm::Emissions);

#[pymethods]
impl Emissions {
    #[new]
    fn new(
        classes: Vec<StateClass>,
        means: Vec<f64>,
        sds: Vec<f64>,
        df: Option<f64>,
        outliers: Option<Outliers>,
    ) -> PyResult<Self> {
        let outliers = outliers.map(|outliers| outliers.for_classes(to_classes(classes)));
        hmm::Emissions::with_outliers(means, sds, df, outliers).map(Self).map_err(to_python)
    }

    fn log_densities(&self, values: PyReadonlyArray1<f64>) -> Vec<Vec<f64>> {
        let of_state =
            |state| values.as_array().iter().map(|&value| self.0.log_density(state, value, 1.0)).collect();
        (0..self.0.means().len()).map(of_state).collect()
    }
}

#[pyclass(frozen, get_all, from_py_object, module = "parsicnv._core")]
#[derive(Clone)]
struct EmissionPrior {
    center: f64,
    center_weight: f64,
    shape: f64,
    scale: f64,
    lowest_mean: f64,
    highest_mean: f64,
}

#[pymethods]
impl EmissionPrior {
    #[new]
    #[pyo3(signature = (*, center, center_weight, shape, scale, lowest_mean, highest_mean))]
    fn new(
        center: f64,
        center_weight: f64,
        shape: f64,
        scale: f64,
        lowest_mean: f64,
        highest_mean: f64,
    ) -> Self {
        Self { center, center_weight, shape, scale, lowest_mean, highest_mean }
    }

    #[staticmethod]
    fn for_sample(
        py: Python<'_>,
        sample: Sample,
        classes: Vec<StateClass>,
        noise: f64,
    ) -> PyResult<Vec<Self>> {
        let profile = sample.profile()?;
        let priors = py.detach(|| hmm::EmissionPrior::for_profile(&profile, &to_classes(classes), noise));
        let convert =
            |hmm::EmissionPrior { center, center_weight, shape, scale, lowest_mean, highest_mean }| Self {
                center,
                center_weight,
                shape,
                scale,
                lowest_mean,
                highest_mean,
            };
        Ok(priors.into_iter().map(convert).collect())
    }
}

impl From<EmissionPrior> for hmm::EmissionPrior {
    fn from(
        EmissionPrior { center, center_weight, shape, scale, lowest_mean, highest_mean }: EmissionPrior,
    ) -> Self {
        Self { center, center_weight, shape, scale, lowest_mean, highest_mean }
    }
}

#[pyclass(frozen, from_py_object, module = "parsicnv._core")]
#[derive(Clone)]
enum TreeStructure {
    Searched { log_phi: f64 },
    Complete {},
    Fused {},
}

impl From<TreeStructure> for hmm::Structure {
    fn from(structure: TreeStructure) -> Self {
        match structure {
            TreeStructure::Searched { log_phi } => Self::Searched { log_phi },
            TreeStructure::Complete {} => Self::Complete,
            TreeStructure::Fused {} => Self::Fused,
        }
    }
}

#[pyclass(frozen, module = "parsicnv._core")]
struct HmmTraining(hmm::Training);

#[pymethods]
impl HmmTraining {
    #[new]
    #[pyo3(signature = (*, max_iter, tol, restarts, seed, accelerate, df_penalty))]
    fn new(
        max_iter: usize,
        tol: f64,
        restarts: usize,
        seed: u64,
        accelerate: bool,
        df_penalty: Option<f64>,
    ) -> Self {
        Self(hmm::Training { max_iter, tol, restarts, seed, accelerate, df_penalty })
    }
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct HmmFit {
    tables: Vec<Vec<f64>>,
    trees: Vec<Vec<Vec<Vec<usize>>>>,
    means: Vec<f64>,
    sds: Vec<f64>,
    df: Option<f64>,
    outlier_rate: Option<f64>,
    log_posterior: Vec<f64>,
    converged: bool,
}

impl From<hmm::Fit> for HmmFit {
    fn from(hmm::Fit { model, trees, log_posterior, converged }: hmm::Fit) -> Self {
        let sets = |leaf: &Leaf| leaf.iter().map(|set| set.states().collect()).collect();
        let leaves = |tree: &ContextTree| tree.leaves().iter().map(sets).collect();
        let emissions = model.emissions();
        Self {
            tables: model.tables().to_vec(),
            trees: trees[1..].iter().map(leaves).collect(),
            means: emissions.means().to_vec(),
            sds: emissions.sds().to_vec(),
            df: emissions.df(),
            outlier_rate: emissions.outliers().map(|outliers| outliers.rate),
            log_posterior,
            converged,
        }
    }
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct HmmDraw {
    path: Py<PyArray1<u8>>,
    values: Py<PyArray1<f64>>,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct Significances {
    score_values: Py<PyArray1<f64>>,
    q_values: Py<PyArray1<f64>>,
}

#[pyclass(frozen, module = "parsicnv._core")]
struct Hmm(hmm::Hmm);

#[pymethods]
impl Hmm {
    #[new]
    fn new(tables: Vec<PyReadonlyArrayDyn<f64>>, emissions: &Emissions) -> PyResult<Self> {
        hmm::Hmm::new(flattened(tables), emissions.0.clone()).map(Self).map_err(to_python)
    }

    #[staticmethod]
    fn sticky(
        order: usize,
        equilibrium: Vec<f64>,
        switch_rate: f64,
        emissions: &Emissions,
    ) -> PyResult<Self> {
        hmm::Hmm::sticky(order, &equilibrium, switch_rate, emissions.0.clone()).map(Self).map_err(to_python)
    }

    fn log_likelihood(&self, py: Python<'_>, sample: Sample, runner: &Runner) -> PyResult<f64> {
        let profile = sample.profile()?;
        runner.run(py, |monitor| self.0.log_likelihood(&profile, monitor))
    }

    fn posterior(
        &self,
        py: Python<'_>,
        sample: Sample,
        mut posterior: PyReadwriteArray2<f64>,
        runner: &Runner,
    ) -> PyResult<f64> {
        let (profile, cells) = (sample.profile()?, posterior.as_slice_mut()?);
        runner.run(py, |monitor| self.0.posterior(&profile, cells, monitor))
    }

    fn viterbi(&self, py: Python<'_>, sample: Sample, runner: &Runner) -> PyResult<Py<PyArray1<u8>>> {
        let profile = sample.profile()?;
        Ok(runner.run(py, |monitor| self.0.viterbi(&profile, monitor))?.into_pyarray(py).unbind())
    }

    fn sample(&self, py: Python<'_>, length: usize, seed: u64, runner: &Runner) -> PyResult<HmmDraw> {
        let (path, values) = runner.run(py, |monitor| self.0.sample(length, seed, monitor))?;
        Ok(HmmDraw { path: path.into_pyarray(py).unbind(), values: values.into_pyarray(py).unbind() })
    }

    #[allow(clippy::too_many_arguments)]
    fn rate_segments(
        &self,
        py: Python<'_>,
        sample: Sample,
        classes: Vec<StateClass>,
        segment_states: PyReadonlyArray1<u8>,
        scores: PyReadonlyArray1<f64>,
        permutations: usize,
        seed: u64,
        runner: &Runner,
    ) -> PyResult<Significances> {
        let (profile, classes) = (sample.profile()?, to_classes(classes));
        let states = segment_states.as_slice()?.iter().map(|&state| Class::THREE[usize::from(state)]);
        let observed: Vec<_> = states.zip(scores.as_slice()?.iter().copied()).collect();
        let rated = runner.run(py, |monitor| {
            permutation::rate_segments(&self.0, &classes, &profile, &observed, permutations, seed, monitor)
        })?;
        let column = |field: fn(permutation::Significance) -> f64| {
            PyArray1::from_iter(py, rated.iter().map(|segment| segment.map_or(f64::NAN, field))).unbind()
        };
        Ok(Significances {
            score_values: column(|rated| rated.score_value),
            q_values: column(|rated| rated.q_value),
        })
    }

    #[allow(clippy::too_many_arguments)]
    fn train(
        &self,
        py: Python<'_>,
        sample: Sample,
        pseudocounts: Vec<PyReadonlyArrayDyn<f64>>,
        stickiness: f64,
        emission_priors: Vec<EmissionPrior>,
        structures: Vec<TreeStructure>,
        training: &HmmTraining,
        runner: &Runner,
    ) -> PyResult<Vec<Vec<HmmFit>>> {
        let profile = sample.profile()?;
        let emission_priors = emission_priors.into_iter().map(Into::into).collect();
        let prior = hmm::Prior::new(flattened(pseudocounts), emission_priors)
            .map_err(to_python)?
            .with_stickiness(stickiness);
        let structures: Vec<_> = structures.into_iter().map(Into::into).collect();
        let fits = runner.run(py, |monitor| {
            hmm::train_grid(&profile, &self.0, &prior, &structures, &training.0, monitor)
        })?;
        Ok(fits.into_iter().map(|fits| fits.into_iter().map(HmmFit::from).collect()).collect())
    }
}

fn flattened(tables: Vec<PyReadonlyArrayDyn<f64>>) -> Vec<Vec<f64>> {
    tables.iter().map(|table| table.as_array().iter().copied().collect()).collect()
}

#[pyfunction]
fn check_hmm_size(states: usize, order: usize) -> PyResult<()> {
    context::check_size(states, order).map_err(to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PSEUDOCOUNTS", hmm::Prior::PSEUDOCOUNTS)?;
    module.add_class::<StateClass>()?;
    module.add_class::<Emissions>()?;
    module.add_class::<EmissionPrior>()?;
    module.add_class::<TreeStructure>()?;
    module.add_class::<HmmTraining>()?;
    module.add_class::<HmmFit>()?;
    module.add_class::<HmmDraw>()?;
    module.add_class::<Significances>()?;
    module.add_class::<Hmm>()?;
    module.add_function(wrap_pyfunction!(check_hmm_size, module)?)
}
