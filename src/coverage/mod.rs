//! From aligned reads to counts: reads in bins, and alleles at known sites, in one pass over a BAM or CRAM file.
//!
//! The file is read from start to end on every thread of the pool, so it needs no index and no sorting, and
//! memory depends on the bins alone. Bins and sites lie on one number line, on which the caller gives each
//! contig an origin. [`Fasta`] supplies GC content, and the bases that a CRAM file leaves out.

mod bam;
mod bgzf;
mod cram;
mod error;
mod fasta;
mod pileup;
mod tally;
mod write;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use noodles::sam;
use rayon::prelude::*;

pub use self::cram::CramReference;
pub use self::error::FileError;
use self::error::{Result, require};
pub use self::fasta::{Composition, Fasta};
pub use self::pileup::{AlleleCounts, Sites};
use self::tally::Tally;
pub use self::tally::{Bins, Counts, Layout, Totals};
pub use self::write::{SimulatedRead, write_bam};
use crate::Monitor;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contig {
    pub name: String,
    pub length: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Bam,
    Cram,
}

/// A BAM or CRAM file, of which only the header has been read.
#[derive(Debug)]
pub struct Alignments {
    path: PathBuf,
    format: Format,
    header: sam::Header,
}

impl Alignments {
    /// Reads the header, and refuses a file that lacks its end-of-file marker.
    pub fn open(path: &Path) -> Result<Self> {
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        let (format, header) = if magic == b"CRAM" {
            (Format::Cram, cram::read_header(path)?)
        } else {
            require(magic == bgzf::MAGIC, FileError::NotAlignments)?;
            (Format::Bam, bam::read_header(path)?)
        };
        Ok(Self { path: path.to_owned(), format, header })
    }

    pub fn contigs(&self) -> Vec<Contig> {
        let sequences = self.header.reference_sequences().iter();
        sequences
            .map(|(name, details)| Contig { name: name.to_string(), length: details.length().get() as u64 })
            .collect()
    }

    /// Counts the reads of at least `min_mapq`. Only a CRAM file uses the `reference`.
    pub fn count(
        &self,
        layout: Layout<'_>,
        min_mapq: u8,
        reference: Option<CramReference>,
        monitor: &Monitor,
    ) -> Result<Counts> {
        let tally = Tally::new(&self.header, layout, min_mapq)?;
        monitor.expect(self.path.metadata()?.len() as usize);
        let totals = match self.format {
            Format::Bam => bam::count(&self.path, &tally, monitor)?,
            Format::Cram => cram::count(&self.path, &self.header, reference, &tally, monitor)?,
        };
        Ok(tally.into_counts(totals))
    }
}

/// Runs `worker` once for each thread of the pool, and adds up what they have seen.
fn on_every_thread(worker: impl Fn() -> Result<Totals> + Sync) -> Result<Totals> {
    let workers = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    workers.map(|_| worker()).try_reduce(Totals::default, |a, b| Ok(a + b))
}

/// Refuses a file that does not end with the marker that its format prescribes.
fn require_ending(path: &Path, marker: &[u8]) -> Result<()> {
    let (mut file, mut ending) = (File::open(path)?, Vec::new());
    let size = file.metadata()?.len();
    file.seek(SeekFrom::Start(size.saturating_sub(marker.len() as u64)))?;
    file.read_to_end(&mut ending)?;
    require(ending == marker, FileError::Truncated)
}
