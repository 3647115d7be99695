//! Reads a CRAM file on all threads, a container each. Its reference comes from a local FASTA file or nowhere.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Mutex, Once, PoisonError};

use noodles::cram::io::reader::Container;
use noodles::{cram, fasta, sam};

use super::error::{FileError, Result, damaged, require};
use super::tally::{Counter, Tally, Totals};
use super::{Fasta, on_every_thread, require_ending};
use crate::Monitor;

/// The empty container that ends every file of CRAM 3.
const END_OF_FILE: &[u8] = b"\x0f\0\0\0\xff\xff\xff\xff\x0f\xe0EOF\0\0\0\0\x01\0\x05\xbd\xd9\x4f\
    \0\x01\0\x06\x06\x01\0\x01\0\x01\0\xee\x63\x01\x4b";

type Reader = cram::io::Reader<BufReader<File>>;

/// The genome against which a CRAM file was compressed.
#[derive(Debug, Clone)]
pub struct CramReference {
    pub fasta: Arc<Fasta>,
    /// For each contig's name in the CRAM file, its number in the FASTA file.
    pub contigs: HashMap<String, usize>,
}

pub fn read_header(path: &Path) -> Result<sam::Header> {
    let header = open(path)?.1;
    require_ending(path, END_OF_FILE)?;
    Ok(header)
}

fn open(path: &Path) -> Result<(Reader, sam::Header)> {
    let mut reader = Reader::new(BufReader::new(File::open(path)?));
    let version = reader.read_file_definition()?.version().major();
    require(version == 3, FileError::CramVersion(version))?;
    let mut header_reader = reader.header_reader();
    let mut container = header_reader.container_reader()?;
    // Only the contigs' lines are parsed: many aligners' other lines break the specification.
    let mut parser = sam::header::Parser::default();
    for line in BufReader::new(container.raw_sam_header_reader()?).split(b'\n') {
        let line = line?;
        if line.starts_with(b"@SQ") {
            parser.parse_partial(line.trim_ascii_end()).map_err(damaged)?;
        }
    }
    container.discard_to_end()?;
    Ok((reader, parser.finish()))
}

/// The part of the file that no thread has taken yet.
struct Queue {
    /// `None` after the last container, or after an error.
    reader: Option<Reader>,
    reference: Option<CramReference>,
    /// Keeps every contig that it has loaded.
    bases: fasta::Repository,
}

impl Queue {
    /// Reads the next container. Returns its size and the bases that it refers to.
    fn take(&mut self, container: &mut Container) -> Result<Option<(usize, fasta::Repository)>> {
        let Some(mut reader) = self.reader.take() else { return Ok(None) };
        let size = reader.read_container(container)?;
        if size == 0 {
            return Ok(None);
        }
        self.reader = Some(reader);
        // A sorted file never returns to a contig, so the genome need not gather in memory.
        if self.bases.len() > 1 && !container.header().reference_sequence_context().is_many() {
            self.bases = fasta::Repository::new(Loader(self.reference.clone()));
        }
        Ok(Some((size, self.bases.clone())))
    }
}

pub fn count(
    path: &Path,
    header: &sam::Header,
    reference: Option<CramReference>,
    tally: &Tally<'_>,
    monitor: &Monitor,
) -> Result<Totals> {
    let bases = fasta::Repository::new(Loader(reference.clone()));
    let queue = Mutex::new(Queue { reader: Some(open(path)?.0), reference, bases });
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    on_every_thread(|| {
        let (mut counter, mut container) = (tally.counter(), Container::default());
        loop {
            let Some((size, bases)) = queue().take(&mut container)? else { return Ok(counter.totals) };
            without_panic(|| count_container(&container, header, &bases, &mut counter))
                .inspect_err(|_| queue().reader = None)?;
            monitor.advance(size)?;
        }
    })
}

fn count_container(
    container: &Container,
    header: &sam::Header,
    bases: &fasta::Repository,
    counter: &mut Counter<'_>,
) -> Result<()> {
    let compression = container.compression_header()?;
    for slice in container.slices() {
        let slice = slice?;
        let (core, external) = slice.decode_blocks()?;
        let records = slice.records(bases.clone(), header, &compression, &core, &external);
        records.map_err(explain_mismatch)?.iter().try_for_each(|record| counter.add(&record))?;
    }
    Ok(())
}

/// noodles panics where the parts of a file contradict each other, as when reads lie on a contig that the header
/// lacks. That is the file's fault, so it becomes an error, and the panic's own report is not printed.
fn without_panic(decode: impl FnOnce() -> Result<()>) -> Result<()> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                report(panic);
            }
        }));
    });
    DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    outcome.unwrap_or_else(|_| Err(damaged("its reads do not fit its header or its reference")))
}

/// Each slice holds a checksum of its stretch of the reference.
fn explain_mismatch(error: io::Error) -> FileError {
    if error.to_string().starts_with("reference sequence checksum mismatch") {
        FileError::ReferenceDiffers
    } else {
        error.into()
    }
}

/// Gives noodles a contig's bases when it first needs them. Some CRAM files hold all that they need.
struct Loader(Option<CramReference>);

impl Loader {
    fn bases(&self, name: &str) -> Result<Vec<u8>> {
        let reference = self.0.as_ref().ok_or(FileError::ReferenceMissing)?;
        let contig = reference.contigs.get(name).ok_or_else(|| FileError::ReferenceLacks(name.into()))?;
        reference.fasta.sequence(*contig)
    }
}

impl fasta::repository::Adapter for Loader {
    fn get(&mut self, name: &[u8]) -> Option<io::Result<fasta::Record>> {
        let bases = self.bases(&String::from_utf8_lossy(name)).map_err(io::Error::other);
        Some(bases.map(|bases| fasta::Record::new(fasta::record::Definition::new(name, None), bases.into())))
    }
}
