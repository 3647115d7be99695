//! Binds `parsicnv::coverage`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use parsicnv::coverage::{self, Bins, CramReference, FileError, Layout, SimulatedRead, Sites};
use pyo3::prelude::*;

use crate::runner::{Runner, to_python};

type Integers<'py> = PyReadonlyArray1<'py, i64>;

fn names_and_lengths(contigs: Vec<coverage::Contig>) -> Vec<(String, u64)> {
    contigs.into_iter().map(|contig| (contig.name, contig.length)).collect()
}

#[pyclass(frozen, module = "parsicnv._core")]
struct FastaFile(Arc<coverage::Fasta>);

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct BaseComposition {
    gc: Py<PyArray1<u64>>,
    known: Py<PyArray1<u64>>,
}

#[pymethods]
impl FastaFile {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, runner: &Runner) -> PyResult<Self> {
        Ok(Self(Arc::new(
            runner.run(py, |monitor| coverage::Fasta::open(&path, monitor).map_err(FileError::into_error))?,
        )))
    }

    fn contigs(&self) -> Vec<(String, u64)> {
        names_and_lengths(self.0.contigs())
    }

    fn bases(
        &self,
        py: Python<'_>,
        contig: Integers,
        position: Integers,
        runner: &Runner,
    ) -> PyResult<Vec<u8>> {
        let places = contig.as_slice()?.iter().zip(position.as_slice()?);
        let places: Vec<_> = places.map(|(&contig, &position)| (contig as usize, position as u64)).collect();
        runner.run(py, |monitor| self.0.bases(&places, monitor).map_err(FileError::into_error))
    }

    fn composition(
        &self,
        py: Python<'_>,
        contig: Integers,
        start: Integers,
        end: Integers,
        runner: &Runner,
    ) -> PyResult<BaseComposition> {
        let ranges =
            start.as_slice()?.iter().zip(end.as_slice()?).map(|(&start, &end)| start as u64..end as u64);
        let intervals: Vec<_> =
            contig.as_slice()?.iter().map(|&contig| contig as usize).zip(ranges).collect();
        let found = runner
            .run(py, |monitor| self.0.composition(&intervals, monitor).map_err(FileError::into_error))?;
        Ok(BaseComposition {
            gc: PyArray1::from_iter(py, found.iter().map(|bases| bases.gc)).unbind(),
            known: PyArray1::from_iter(py, found.iter().map(|bases| bases.known)).unbind(),
        })
    }
}

/// Reads a `counts.coverage_bins.Bins`.
#[derive(FromPyObject)]
struct BinColumns<'py> {
    start: Integers<'py>,
    end: Integers<'py>,
    is_target: PyReadonlyArray1<'py, bool>,
}

/// Reads a `counts.coverage_sites.Sites`.
#[derive(FromPyObject)]
struct SiteColumns<'py> {
    position: Integers<'py>,
    reference: PyReadonlyArray1<'py, u8>,
    alternative: PyReadonlyArray1<'py, u8>,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
#[derive(Clone)]
struct ReadTotals {
    unmapped: u64,
    failed: u64,
    duplicate: u64,
    second_of_pair: u64,
    low_mapq: u64,
    usable: u64,
}

#[pyclass(frozen, get_all, module = "parsicnv._core")]
struct ReadCounts {
    usable: Py<PyArray1<u32>>,
    low_mapq: Py<PyArray1<u32>>,
    reference: Py<PyArray1<u32>>,
    alternative: Py<PyArray1<u32>>,
    other: Py<PyArray1<u32>>,
    totals: ReadTotals,
}

impl ReadCounts {
    fn new(py: Python<'_>, counts: coverage::Counts) -> Self {
        let array = |values: Vec<u32>| values.into_pyarray(py).unbind();
        let coverage::Totals { unmapped, failed, duplicate, second_of_pair, low_mapq, usable } =
            counts.totals;
        Self {
            usable: array(counts.usable),
            low_mapq: array(counts.low_mapq),
            reference: array(counts.alleles.reference),
            alternative: array(counts.alleles.alternative),
            other: array(counts.alleles.other),
            totals: ReadTotals { unmapped, failed, duplicate, second_of_pair, low_mapq, usable },
        }
    }
}

#[pyclass(module = "parsicnv._core")]
struct AlignmentFile {
    alignments: coverage::Alignments,
    reference: Option<CramReference>,
}

#[pymethods]
impl AlignmentFile {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        Ok(Self {
            alignments: coverage::Alignments::open(&path).map_err(|error| to_python(error.into_error()))?,
            reference: None,
        })
    }

    fn contigs(&self) -> Vec<(String, u64)> {
        names_and_lengths(self.alignments.contigs())
    }

    fn set_reference(&mut self, fasta: &FastaFile, contigs: HashMap<String, usize>) {
        self.reference = Some(CramReference { fasta: fasta.0.clone(), contigs });
    }

    fn count(
        &self,
        py: Python<'_>,
        origins: Integers,
        bins: BinColumns,
        sites: SiteColumns,
        min_mapq: u8,
        runner: &Runner,
    ) -> PyResult<ReadCounts> {
        let layout = Layout {
            origins: origins.as_slice()?,
            bins: Bins {
                start: bins.start.as_slice()?,
                end: bins.end.as_slice()?,
                is_target: bins.is_target.as_slice()?,
            },
            sites: Sites {
                position: sites.position.as_slice()?,
                reference: sites.reference.as_slice()?,
                alternative: sites.alternative.as_slice()?,
            },
        };
        let reference = self.reference.clone();
        let counts = runner.run(py, |monitor| {
            self.alignments.count(layout, min_mapq, reference, monitor).map_err(FileError::into_error)
        })?;
        Ok(ReadCounts::new(py, counts))
    }
}

/// Reads a `simulation.reads.Reads`.
#[derive(FromPyObject)]
struct ReadColumns<'py> {
    contig: Integers<'py>,
    start: Integers<'py>,
    flags: Integers<'py>,
    mapq: Integers<'py>,
    bases: PyReadonlyArray2<'py, u8>,
}

#[pyfunction]
fn write_bam(py: Python<'_>, path: PathBuf, contigs: Vec<(String, u64)>, reads: ReadColumns) -> PyResult<()> {
    let contigs: Vec<_> =
        contigs.into_iter().map(|(name, length)| coverage::Contig { name, length }).collect();
    let (contig, start) = (reads.contig.as_slice()?, reads.start.as_slice()?);
    let (flags, mapq) = (reads.flags.as_slice()?, reads.mapq.as_slice()?);
    let rows = reads.bases.as_slice()?.chunks(reads.bases.as_array().ncols()).enumerate();
    let reads = rows.map(|(row, bases)| SimulatedRead {
        contig: contig[row] as usize,
        start: start[row] as usize,
        flags: flags[row] as u16,
        mapq: mapq[row] as u8,
        bases,
    });
    Ok(py.detach(|| coverage::write_bam(&path, &contigs, reads))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_bam, module)?)?;
    module.add_class::<FastaFile>()?;
    module.add_class::<BaseComposition>()?;
    module.add_class::<AlignmentFile>()?;
    module.add_class::<ReadCounts>()?;
    module.add_class::<ReadTotals>()
}
