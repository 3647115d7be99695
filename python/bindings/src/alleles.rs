//! Binds `parsicnv::alleles`.

use numpy::{PyArray1, PyReadonlyArray1};
use parsicnv::alleles::{
    self, Direction, Input, Pairing, Purity, Sequence, Settings, Signal, Stated, Verdict,
};
use pyo3::prelude::*;

use crate::runner::Runner;
use crate::sample::Sample;

type Floats<'py> = PyReadonlyArray1<'py, f64>;

/// Borrows a `parsicnv.alleles.sites.Fractions` or `Counts`.
#[derive(FromPyObject)]
enum Measurements<'py> {
    Fractions { fractions: Floats<'py> },
    Counts { reference: Floats<'py>, alternative: Floats<'py> },
}

impl Measurements<'_> {
    fn signal(&self) -> PyResult<Signal<'_>> {
        Ok(match self {
            Self::Fractions { fractions } => Signal::Fractions(fractions.as_slice()?),
            Self::Counts { reference, alternative } => {
                Signal::Counts { reference: reference.as_slice()?, alternative: alternative.as_slice()? }
            }
        })
    }
}

/// Borrows a `parsicnv.alleles.sites.Sites`.
#[derive(FromPyObject)]
struct Sites<'py> {
    probes: PyReadonlyArray1<'py, u32>,
    sample: Measurements<'py>,
    normal: Option<Measurements<'py>>,
}

impl Sites<'_> {
    fn borrowed(&self) -> PyResult<alleles::Sites<'_>> {
        let normal = self.normal.as_ref().map(Measurements::signal).transpose()?;
        Ok(alleles::Sites { probes: self.probes.as_slice()?, sample: self.sample.signal()?, normal })
    }
}

/// Reads a `parsicnv.alleles.stage.Request`.
#[derive(FromPyObject)]
struct Request {
    starts: Vec<usize>,
    states: Option<Vec<usize>>,
    confidences: Vec<Option<f64>>,
    resegment: bool,
    autosomal: Vec<bool>,
    normal_copies: Vec<u32>,
    estimate_purity: bool,
    purity: Option<f64>,
    ploidy: Option<f64>,
    compression: Option<f64>,
    sequencing: bool,
}

impl Request {
    fn sequences(&self) -> Vec<Sequence> {
        let kind = |(&autosomal, &copies): (&bool, &u32)| match (autosomal, copies) {
            (true, _) => Sequence::Autosome,
            (false, 2) => Sequence::OtherDiploid,
            (false, _) => Sequence::Haploid,
        };
        self.autosomal.iter().zip(&self.normal_copies).map(kind).collect()
    }

    /// The codes index `STATES`.
    fn verdicts(&self) -> Option<Vec<Verdict>> {
        let verdict = |(&code, &confidence): (&usize, _)| {
            Some(Verdict { direction: *Direction::ALL.get(code)?, confidence })
        };
        self.states.as_ref()?.iter().zip(&self.confidences).map(verdict).collect()
    }

    fn stated(&self) -> Stated {
        let unknown = if self.estimate_purity { Purity::Estimate } else { Purity::Unstated };
        let Self { ploidy, compression, sequencing, .. } = *self;
        Stated { purity: self.purity.map_or(unknown, Purity::Known), ploidy, compression, sequencing }
    }
}

/// One entry for each segment.
#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct AlleleSegments {
    starts: Vec<usize>,
    earliest: Vec<usize>,
    latest: Vec<usize>,
    states: Vec<u32>,
    probabilities: Vec<[f64; 3]>,
    minor_fractions: Vec<Option<f64>>,
    totals: Vec<u32>,
    minors: Vec<Option<u32>>,
    loh: Vec<Option<bool>>,
    cell_fractions: Vec<f64>,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
#[derive(Clone)]
struct PuritySolution {
    purity: f64,
    ploidy: f64,
    compression: f64,
    log_likelihood: f64,
    probability: f64,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct PurityFit {
    solutions: Vec<PuritySolution>,
    purity_interval: [f64; 2],
    ploidy_interval: [f64; 2],
    doubtful: bool,
    grid_purities: Vec<f64>,
    grid_ploidies: Vec<f64>,
    grid_log_likelihoods: Vec<f64>,
}

impl From<alleles::TumourFit> for PurityFit {
    fn from(fit: alleles::TumourFit) -> Self {
        let solution = |solution: &alleles::Solution| PuritySolution {
            purity: solution.mixture.purity,
            ploidy: solution.ploidy,
            compression: solution.mixture.compression,
            log_likelihood: solution.log_likelihood,
            probability: solution.probability,
        };
        Self {
            solutions: fit.solutions.iter().map(solution).collect(),
            purity_interval: fit.purity_interval,
            ploidy_interval: fit.ploidy_interval,
            doubtful: fit.doubtful,
            grid_purities: fit.landscape.iter().map(|cell| cell.purity).collect(),
            grid_ploidies: fit.landscape.iter().map(|cell| cell.ploidy).collect(),
            grid_log_likelihoods: fit.landscape.iter().map(|cell| cell.log_likelihood).collect(),
        }
    }
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct SiteFit {
    used: Py<PyArray1<u32>>,
    heterozygous: Py<PyArray1<bool>>,
    noise: f64,
    mismatched_normal: bool,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct AlleleAnalysis {
    segments: Py<AlleleSegments>,
    tumour: Option<Py<PurityFit>>,
    sites: Option<Py<SiteFit>>,
    baseline: u32,
    /// Where the fit of a tumour puts the baseline.
    baseline_level: f64,
}

#[pyfunction]
fn analyse_alleles(
    py: Python<'_>,
    sample: Sample,
    sites: Option<Sites>,
    request: Request,
    runner: &Runner,
) -> PyResult<AlleleAnalysis> {
    let verdicts = request.verdicts();
    let input = Input {
        profile: sample.profile()?,
        sequences: &request.sequences(),
        sites: sites.as_ref().map(Sites::borrowed).transpose()?,
        starts: &request.starts,
        verdicts: verdicts.as_deref(),
        resegment: request.resegment,
        stated: request.stated(),
    };
    let found = runner.run(py, |monitor| alleles::analyse(&input, &Settings::default(), monitor))?;

    let each = || found.segments.iter();
    let segments = AlleleSegments {
        starts: each().map(|segment| segment.start).collect(),
        earliest: each().map(|segment| segment.earliest).collect(),
        latest: each().map(|segment| segment.latest).collect(),
        states: each().map(|segment| segment.call.direction as u32).collect(),
        probabilities: each().map(|segment| segment.call.probabilities).collect(),
        minor_fractions: each().map(|segment| segment.minor_fraction).collect(),
        totals: each().map(|segment| segment.call.total).collect(),
        minors: each().map(|segment| segment.call.minor).collect(),
        loh: each().map(|segment| segment.call.loh).collect(),
        cell_fractions: each().map(|segment| segment.call.cell_fraction).collect(),
    };
    let site_fit = |fit: alleles::AlleleFit| SiteFit {
        used: PyArray1::from_vec(py, fit.sites).unbind(),
        heterozygous: PyArray1::from_vec(py, fit.heterozygous).unbind(),
        noise: fit.platform.scale().noise / 2.0,
        mismatched_normal: fit.pairing == Pairing::Mismatched,
    };
    Ok(AlleleAnalysis {
        segments: Py::new(py, segments)?,
        tumour: found.tumour.map(|fit| Py::new(py, PurityFit::from(fit))).transpose()?,
        sites: found.alleles.map(|fit| Py::new(py, site_fit(fit))).transpose()?,
        baseline: found.baseline,
        baseline_level: found.mixture.level(found.baseline.into()),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<AlleleAnalysis>()?;
    module.add_class::<AlleleSegments>()?;
    module.add_class::<PurityFit>()?;
    module.add_class::<PuritySolution>()?;
    module.add_class::<SiteFit>()?;
    module.add_function(wrap_pyfunction!(analyse_alleles, module)?)
}
