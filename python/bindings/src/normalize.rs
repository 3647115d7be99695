//! Binds `parsicnv::normalize`.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use parsicnv::normalize::{self, Comparison};
use pyo3::prelude::*;

use crate::runner::{Runner, to_python};

/// Declares an enum for Python with the variants of one of the core's, and the conversion in one direction.
macro_rules! mirrored {
    ($name:ident { $($variant:ident),+ }, $from:ty => $to:ty) => {
        #[pyclass(eq, hash, frozen, from_py_object, module = "parsicnv._core")]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        enum $name { $($variant),+ }

        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type Source = $from;
                match value { $(Source::$variant => Self::$variant),+ }
            }
        }
    };
}

mirrored!(BinSignal { Count, Depth, LogRatio }, BinSignal => normalize::Signal);
mirrored!(Inheritance { Autosomal, BothSexes, OneSex }, Inheritance => normalize::Inheritance);
mirrored!(NormalVerdict { Used, Empty, Noisy, Aberrant }, normalize::Verdict => NormalVerdict);

/// Borrows the arrays of a `parsicnv.counts.bins.Layout`.
#[derive(FromPyObject)]
struct Layout<'py> {
    signal: BinSignal,
    offsets: Vec<usize>,
    inheritance: Vec<Inheritance>,
    sizes: PyReadonlyArray1<'py, f64>,
    off_target: PyReadonlyArray1<'py, bool>,
    gc: Option<PyReadonlyArray1<'py, f64>>,
    mappability: Option<PyReadonlyArray1<'py, f64>>,
}

impl Layout<'_> {
    fn bins(self) -> PyResult<normalize::Bins> {
        normalize::Bins::new(
            self.signal.into(),
            self.offsets,
            self.inheritance.into_iter().map(Into::into).collect(),
            self.sizes.to_vec()?,
            self.off_target.as_slice()?,
            self.gc.map(|gc| gc.to_vec()).transpose()?,
            self.mappability.map(|mappability| mappability.to_vec()).transpose()?,
        )
        .map_err(to_python)
    }
}

/// The numbers of a reference. Each getter makes a copy.
#[pyclass(frozen, module = "parsicnv._core")]
struct ReferenceTables(normalize::Reference);

macro_rules! tables {
    ($($table:ident: $element:ty),+) => {
        #[pymethods]
        impl ReferenceTables {
            #[new]
            fn new($($table: PyReadonlyArray1<$element>),+) -> PyResult<Self> {
                Ok(Self(normalize::Reference { $($table: $table.to_vec()?),+ }))
            }

            fn check(&self, layout: Layout) -> PyResult<()> {
                self.0.check(&layout.bins()?).map_err(to_python)
            }

            $(
                #[getter]
                fn $table<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<$element>> {
                    PyArray1::from_slice(py, &self.0.$table)
                }
            )+
        }
    };
}

tables!(level: f32, spread: f32, patterns: f32, shares: f64, loadings: f64, deviations: i16, spreads_without: i16);

#[pyclass(frozen, get_all, module = "parsicnv._core")]
#[derive(Clone)]
struct NormalReport {
    verdict: NormalVerdict,
    noise: f64,
    changed: f64,
    x_copies: Option<u8>,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct FittedReference {
    tables: Py<ReferenceTables>,
    normals: Vec<NormalReport>,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct NormalizedBins {
    log2: Py<PyArray1<f64>>,
    weights: Py<PyArray1<f64>>,
    uncorrected: Py<PyArray1<f64>>,
    levels: Py<PyArray1<f64>>,
    noise_before: f64,
    noise_after: f64,
    patterns: usize,
}

#[pyfunction]
fn fit_reference(
    py: Python<'_>,
    layout: Layout,
    normals: Vec<PyReadonlyArray1<f32>>,
    stated_x: Vec<Option<u8>>,
    runner: &Runner,
) -> PyResult<FittedReference> {
    let bins = layout.bins()?;
    let normals = normals.iter().map(|values| values.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let (reference, reports) =
        runner.run(py, |monitor| normalize::Reference::fit(&bins, &normals, &stated_x, monitor))?;
    let report = |normalize::Normal { verdict, noise, changed, x_copies }| NormalReport {
        verdict: verdict.into(),
        noise,
        changed,
        x_copies,
    };
    Ok(FittedReference {
        tables: Py::new(py, ReferenceTables(reference))?,
        normals: reports.into_iter().map(report).collect(),
    })
}

#[pyfunction]
fn normalize_bins(
    py: Python<'_>,
    layout: Layout,
    values: PyReadonlyArray1<f64>,
    weights: Option<PyReadonlyArray1<f64>>,
    reference: Option<&ReferenceTables>,
    left_out: Option<usize>,
    runner: &Runner,
) -> PyResult<NormalizedBins> {
    let (bins, values) = (layout.bins()?, values.as_slice()?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let comparison = reference.map(|tables| Comparison { reference: &tables.0, left_out });
    let result =
        runner.run(py, |monitor| normalize::normalize(&bins, values, weights, comparison, monitor))?;
    let array = |values: Vec<f64>| PyArray1::from_vec(py, values).unbind();
    Ok(NormalizedBins {
        log2: array(result.log2),
        weights: array(result.weights),
        uncorrected: array(result.uncorrected),
        levels: array(result.levels),
        noise_before: result.noise_before,
        noise_after: result.noise_after,
        patterns: result.patterns,
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BinSignal>()?;
    module.add_class::<Inheritance>()?;
    module.add_class::<NormalVerdict>()?;
    module.add_class::<ReferenceTables>()?;
    module.add_class::<NormalReport>()?;
    module.add_class::<FittedReference>()?;
    module.add_class::<NormalizedBins>()?;
    module.add_function(wrap_pyfunction!(fit_reference, module)?)?;
    module.add_function(wrap_pyfunction!(normalize_bins, module)?)
}
