//! Bindings of `parsicnv::hmm` and `parsicnv::context`.

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArray1, PyReadwriteArray2,
};
use parsicnv::context::{self, ContextTree, Leaf};
use parsicnv::hmm::{self, Class, EmissionPrior, Emissions, Hmm, Prior, Structure, Training, permutation};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::runner::{Runner, to_python};
use crate::sample::Sample;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyclass(frozen, name = "Hmm", module = "parsicnv._core")]
struct Model(Hmm);

#[pymethods]
impl Model {
    #[new]
    fn new(
        tables: Vec<PyReadonlyArrayDyn<f64>>,
        means: Vec<f64>,
        sds: Vec<f64>,
        df: Option<f64>,
    ) -> PyResult<Self> {
        Emissions::new(means, sds, df)
            .and_then(|emissions| Hmm::new(flat(tables), emissions))
            .map(Self)
            .map_err(to_python)
    }

    #[staticmethod]
    fn sticky(
        order: usize,
        equilibrium: Vec<f64>,
        switch_rate: f64,
        means: Vec<f64>,
        sds: Vec<f64>,
        df: Option<f64>,
    ) -> PyResult<Self> {
        let emissions = Emissions::new(means, sds, df);
        emissions
            .and_then(|emissions| Hmm::sticky(order, &equilibrium, switch_rate, emissions))
            .map(Self)
            .map_err(to_python)
    }

    fn log_likelihood(&self, py: Python<'_>, sample: Sample, runner: &Runner) -> PyResult<f64> {
        let profile = sample.profile()?;
        runner.run(py, |monitor| self.0.log_likelihood(&profile, monitor))
    }

    /// Fills a row of `posterior` for each state, and returns the log-likelihood.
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

    fn viterbi<'py>(&self, py: Python<'py>, sample: Sample, runner: &Runner) -> PyResult<Vector<'py, u8>> {
        let profile = sample.profile()?;
        Ok(runner.run(py, |monitor| self.0.viterbi(&profile, monitor))?.into_pyarray(py))
    }

    fn correct_sides(
        &self,
        py: Python<'_>,
        sample: Sample,
        classes: Vec<usize>,
        mut path: PyReadwriteArray1<u8>,
    ) -> PyResult<()> {
        let (profile, path) = (sample.profile()?, path.as_slice_mut()?);
        py.detach(|| hmm::correct_sides(&self.0, &to_classes(classes), &profile, path)).map_err(to_python)
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        length: usize,
        seed: u64,
        runner: &Runner,
    ) -> PyResult<(Vector<'py, u8>, Vector<'py, f64>)> {
        let (path, values) = runner.run(py, |monitor| self.0.sample(length, seed, monitor))?;
        Ok((path.into_pyarray(py), values.into_pyarray(py)))
    }

    /// Each Viterbi segment's Score-value and q-value, which are NaN for neutral ones.
    fn score_segments<'py>(
        &self,
        py: Python<'py>,
        sample: Sample,
        classes: Vec<usize>,
        permutations: usize,
        seed: u64,
        runner: &Runner,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (profile, classes) = (sample.profile()?, to_classes(classes));
        let segments = runner.run(py, |monitor| {
            permutation::score_segments(&self.0, &classes, &profile, permutations, seed, monitor)
        })?;
        let rows = segments.iter().flat_map(|s| [s.score_value, s.q_value]);
        PyArray1::from_iter(py, rows.map(|cell| cell.unwrap_or(f64::NAN))).reshape([segments.len(), 2])
    }

    /// For each restart, a fit with each structure: "complete", "fused", or the `log_phi` of a search.
    #[allow(clippy::too_many_arguments)]
    fn train<'py>(
        &self,
        py: Python<'py>,
        sample: Sample,
        pseudocounts: Vec<PyReadonlyArrayDyn<f64>>,
        emission_priors: Vec<[f64; 4]>,
        structures: Vec<TreeChoice>,
        training: TrainingOptions,
        runner: &Runner,
    ) -> PyResult<Vec<Vec<Bound<'py, PyDict>>>> {
        let profile = sample.profile()?;
        let to_prior = |[center, center_weight, shape, scale]: [f64; 4]| EmissionPrior {
            center,
            center_weight,
            shape,
            scale,
        };
        let prior = Prior::new(flat(pseudocounts), emission_priors.into_iter().map(to_prior).collect())
            .map_err(to_python)?;
        let structures: Vec<_> = structures.into_iter().map(Structure::from).collect();
        let TrainingOptions { max_iter, tol, restarts, seed } = training;
        let training = Training { max_iter, tol, restarts, seed };
        let fits = runner
            .run(py, |monitor| hmm::train_grid(&profile, &self.0, &prior, &structures, &training, monitor))?;
        fits.iter().map(|fits| fits.iter().map(|fit| describe(py, fit)).collect()).collect()
    }
}

#[derive(FromPyObject)]
struct TrainingOptions {
    max_iter: usize,
    tol: f64,
    restarts: usize,
    seed: u64,
}

#[derive(FromPyObject)]
enum TreeChoice {
    LogPhi(f64),
    Named(String),
}

impl From<TreeChoice> for Structure {
    fn from(choice: TreeChoice) -> Self {
        match choice {
            TreeChoice::LogPhi(log_phi) => Self::Searched { log_phi },
            TreeChoice::Named(name) if name == "fused" => Self::Fused,
            TreeChoice::Named(_) => Self::Complete,
        }
    }
}

/// A fit in the layout of a model file.
fn describe<'py>(py: Python<'py>, fit: &hmm::Fit) -> PyResult<Bound<'py, PyDict>> {
    let sets = |leaf: &Leaf| leaf.iter().map(|set| set.states().collect()).collect::<Vec<Vec<_>>>();
    let leaves = |tree: &ContextTree| tree.leaves().iter().map(sets).collect::<Vec<_>>();
    let content = PyDict::new(py);
    content.set_item("start", &fit.model.tables()[0])?;
    content.set_item("transitions", &fit.model.tables()[1..])?;
    content.set_item("trees", fit.trees[1..].iter().map(leaves).collect::<Vec<_>>())?;
    content.set_item("means", fit.model.emissions().means())?;
    content.set_item("sds", fit.model.emissions().sds())?;
    content.set_item("log_posterior", &fit.log_posterior)?;
    content.set_item("converged", fit.converged)?;
    Ok(content)
}

fn flat(tables: Vec<PyReadonlyArrayDyn<f64>>) -> Vec<Vec<f64>> {
    tables.iter().map(|table| table.as_array().iter().copied().collect()).collect()
}

fn to_classes(codes: Vec<usize>) -> Vec<Class> {
    codes.into_iter().map(|code| Class::THREE[code]).collect()
}

#[pyfunction]
fn check_hmm_size(states: usize, order: usize) -> PyResult<()> {
    context::check_size(states, order).map_err(to_python)
}

/// Each state's default center, center weight, shape and scale.
#[pyfunction]
fn emission_priors(py: Python<'_>, sample: Sample, classes: Vec<usize>) -> PyResult<Vec<[f64; 4]>> {
    let (profile, classes) = (sample.profile()?, to_classes(classes));
    let priors = py.detach(|| EmissionPrior::for_profile(&profile, &classes));
    Ok(priors.iter().map(|prior| [prior.center, prior.center_weight, prior.shape, prior.scale]).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PSEUDOCOUNTS", Prior::PSEUDOCOUNTS)?;
    module.add_class::<Model>()?;
    module.add_function(wrap_pyfunction!(check_hmm_size, module)?)?;
    module.add_function(wrap_pyfunction!(emission_priors, module)?)
}
