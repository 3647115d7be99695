//! A genome in a FASTA file, plain or bgzipped: its contigs, single bases, and the GC content of intervals.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{Add, Range, Sub};
use std::path::{Path, PathBuf};

use noodles::bgzf::{self as noodles_bgzf, gzi};
use noodles::fasta::{self, fai};
use rayon::prelude::*;

use super::error::{FileError, Result, require};
use super::{Contig, bgzf};
use crate::{Error, Monitor};

/// The bases that one task reads at once.
const BLOCK: u64 = 1 << 19;

/// How many bases are G or C, and how many are any of A, C, G and T.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Composition {
    pub gc: u64,
    pub known: u64,
}

impl Composition {
    fn of(text: &[u8]) -> Self {
        // Sums that fit a byte let the compiler compare and add a whole vector of letters at once.
        text.chunks(224).fold(Self::default(), |total, chunk| {
            let (mut gc, mut at) = (0u8, 0u8);
            for letter in chunk.iter().map(|letter| letter | 0x20) {
                gc += u8::from(letter == b'g') | u8::from(letter == b'c');
                at += u8::from(letter == b'a') | u8::from(letter == b't');
            }
            total + Self { gc: gc.into(), known: (gc + at).into() }
        })
    }
}

impl Add for Composition {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { gc: self.gc + other.gc, known: self.known + other.known }
    }
}

impl Sub for Composition {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { gc: self.gc - other.gc, known: self.known - other.known }
    }
}

#[derive(Debug)]
pub struct Fasta {
    path: PathBuf,
    records: Vec<fai::Record>,
    /// Where the blocks of a bgzipped file start.
    blocks: Option<gzi::Index>,
}

impl Fasta {
    /// Uses the `.fai` index beside the file if it fits, and otherwise reads the file through. Writes nothing.
    pub fn open(path: &Path, monitor: &Monitor) -> Result<Self> {
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        let (blocks, size) = if magic == bgzf::MAGIC {
            bgzf::index(File::open(path)?).map(|(blocks, size)| (Some(blocks), size))?
        } else {
            require(!magic.starts_with(&bgzf::MAGIC[..2]), FileError::PlainGzip)?;
            (None, path.metadata()?.len())
        };
        let mut index_path = path.as_os_str().to_owned();
        index_path.push(".fai");
        let records = fai::fs::read(index_path).map(Vec::from).unwrap_or_default();
        let mut fasta = Self { path: path.to_owned(), records, blocks };
        if !fasta.index_fits(size)? {
            fasta.records = fasta.make_index(monitor)?;
        }
        Ok(fasta)
    }

    pub fn contigs(&self) -> Vec<Contig> {
        let contig =
            |record: &fai::Record| Contig { name: record.name().to_string(), length: record.length() };
        self.records.iter().map(contig).collect()
    }

    /// A whole contig, in capitals.
    pub fn sequence(&self, contig: usize) -> Result<Vec<u8>> {
        let record = self.record(contig)?;
        let text = self.read(offset(record, 0)..end_offset(record))?;
        let mut bases = Vec::with_capacity(record.length() as usize);
        for line in text.chunks(record.line_width().get() as usize) {
            bases.extend(
                line.iter().take(record.line_base_count().get() as usize).map(u8::to_ascii_uppercase),
            );
        }
        Ok(bases)
    }

    /// The base at each `(contig, position)`, in capitals.
    pub fn bases(&self, places: &[(usize, u64)], monitor: &Monitor) -> Result<Vec<u8>> {
        let base = |&(contig, position): &(usize, u64)| {
            monitor.check()?;
            let record = self.record(contig)?;
            if position >= record.length() {
                return Err(Error::Invalid(format!("{} has no base {}", record.name(), position + 1)).into());
            }
            let at = offset(record, position);
            Ok(self.read(at..at + 1)?[0].to_ascii_uppercase())
        };
        places.par_iter().map(base).collect()
    }

    /// The composition of each `(contig, interval)`. Whatever lies past the contig's end is left out.
    ///
    /// Each contig that is named is read once, however many intervals there are and however they overlap.
    pub fn composition(
        &self,
        intervals: &[(usize, Range<u64>)],
        monitor: &Monitor,
    ) -> Result<Vec<Composition>> {
        let mut edges = Vec::with_capacity(2 * intervals.len());
        for (contig, interval) in intervals {
            let length = self.record(*contig)?.length();
            edges.extend(
                [interval.start, interval.end.max(interval.start)].map(|edge| (*contig, edge.min(length))),
            );
        }
        // The intervals' edges and the blocks' cut the contigs into pieces, and running sums give the rest.
        let mut cuts = edges.clone();
        cuts.par_sort();
        let mut block_edges = Vec::new();
        for on_contig in cuts.chunk_by(|a, b| a.0 == b.0) {
            let ((contig, first), (_, last)) = (on_contig[0], on_contig[on_contig.len() - 1]);
            block_edges.extend((first / BLOCK + 1..=last / BLOCK).map(|block| (contig, block * BLOCK)));
        }
        cuts.append(&mut block_edges);
        cuts.par_sort();
        cuts.dedup();
        let pieces: Vec<_> = cuts.windows(2).map(|pair| Piece::between(pair[0], pair[1])).collect();
        let in_blocks: Vec<Vec<Composition>> = pieces
            .par_chunk_by(|a, b| a.contig == b.contig && a.start / BLOCK == b.start / BLOCK)
            .map(|pieces| {
                monitor.check()?;
                self.composition_in_block(pieces)
            })
            .collect::<Result<_>>()?;
        let mut before = vec![Composition::default()];
        for &piece in in_blocks.iter().flatten() {
            before.push(before[before.len() - 1] + piece);
        }
        let up_to = |edge| before[cuts.partition_point(|&cut| cut < edge)];
        Ok(edges.par_chunks(2).map(|edges| up_to(edges[1]) - up_to(edges[0])).collect())
    }

    fn composition_in_block(&self, pieces: &[Piece]) -> Result<Vec<Composition>> {
        let record = self.record(pieces[0].contig)?;
        let place = |position| offset(record, position).min(end_offset(record));
        let first = place(pieces[0].start);
        let text = self.read(first..place(pieces[pieces.len() - 1].end))?;
        let within = |position| (place(position) - first) as usize;
        Ok(pieces
            .iter()
            .map(|piece| Composition::of(&text[within(piece.start)..within(piece.end)]))
            .collect())
    }

    fn record(&self, contig: usize) -> Result<&fai::Record> {
        self.records
            .get(contig)
            .ok_or_else(|| Error::Invalid(format!("there is no contig number {contig}")).into())
    }

    /// A stretch of the file's text.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let size = range.end - range.start;
        let mut text = Vec::with_capacity(size as usize);
        let mut file = File::open(&self.path)?;
        if let Some(blocks) = &self.blocks {
            let mut reader = noodles_bgzf::io::Reader::new(file);
            reader.seek_by_uncompressed_position(blocks, range.start)?;
            reader.take(size).read_to_end(&mut text)?;
        } else {
            file.seek(SeekFrom::Start(range.start))?;
            file.take(size).read_to_end(&mut text)?;
        }
        require(text.len() as u64 == size, FileError::Truncated)?;
        Ok(text)
    }

    /// An index of another version of the file is given away by where it expects the last contig.
    fn index_fits(&self, size: u64) -> Result<bool> {
        let Some(last) = self.records.last().filter(|last| last.position() > 0) else { return Ok(false) };
        let (start, end) = (last.position(), end_offset(last));
        Ok((end..=end + 2).contains(&size)
            && self.read(start - 1..start)? == b"\n"
            && self.read(end..size)?.trim_ascii().is_empty())
    }

    fn make_index(&self, monitor: &Monitor) -> Result<Vec<fai::Record>> {
        let file = File::open(&self.path)?;
        let mut text: Box<dyn BufRead> = match self.blocks {
            Some(_) => Box::new(noodles_bgzf::io::Reader::new(file)),
            None => Box::new(BufReader::with_capacity(1 << 18, file)),
        };
        require(text.fill_buf()?.starts_with(b">"), FileError::NotFasta)?;
        let (mut indexer, mut records) = (fasta::io::Indexer::new(text), Vec::new());
        loop {
            monitor.check()?;
            match indexer.index_record().map_err(io::Error::from) {
                Ok(Some(record)) => records.push(record),
                Ok(None) => return Ok(records),
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                    return Err(FileError::UnevenLines(records.len() + 1));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// A stretch between two neighbouring cuts. It is empty after a contig's last cut.
struct Piece {
    contig: usize,
    start: u64,
    end: u64,
}

impl Piece {
    fn between((contig, start): (usize, u64), (next_contig, end): (usize, u64)) -> Self {
        Self { contig, start, end: if next_contig == contig { end } else { start } }
    }
}

/// Where a base stands in the file's text.
fn offset(record: &fai::Record, position: u64) -> u64 {
    let (bases, width) = (record.line_base_count().get(), record.line_width().get());
    record.position() + position / bases * width + position % bases
}

fn end_offset(record: &fai::Record) -> u64 {
    record.length().checked_sub(1).map_or(record.position(), |last| offset(record, last) + 1)
}
