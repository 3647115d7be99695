//! Reads a BAM file on all threads, without an index.
//!
//! Inflating is nearly all of the work. Each thread takes the next batch of blocks, inflates it, and counts its
//! records while they are still in the cache. A record may begin in one batch and end in the next, so each
//! thread hands the unfinished record at the end of its batch to the thread that has the following batch.

use std::fs::File;
use std::io::{BufRead, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use noodles::{bam, bgzf as noodles_bgzf, sam};

use super::bgzf::{self, Blocks};
use super::error::{FileError, Result, damaged, require};
use super::tally::{Counter, Tally, Totals};
use super::{on_every_thread, require_ending};
use crate::Monitor;

/// Stored bytes in a batch. Inflated, they about fill a core's second-level cache.
const BATCH_SIZE: usize = 192 << 10;
/// Each record follows its length, a 32-bit number.
const LENGTH_SIZE: usize = 4;

type Reader = bam::io::Reader<noodles_bgzf::io::Reader<File>>;
/// Bytes of records that an earlier batch could not count.
type Unfinished = Vec<u8>;

pub fn read_header(path: &Path) -> Result<sam::Header> {
    require_ending(path, bgzf::END_OF_FILE)?;
    read_contigs(&mut Reader::new(File::open(path)?))
}

/// The header's text is skipped: nothing here needs it, and many aligners' texts break the specification.
fn read_contigs(reader: &mut Reader) -> Result<sam::Header> {
    let mut header = reader.header_reader();
    require(&header.read_magic_number()? == b"BAM\x01", FileError::NotAlignments)?;
    header.raw_sam_header_reader()?.discard_to_end()?;
    Ok(sam::Header::builder().set_reference_sequences(header.read_reference_sequences()?).build())
}

/// The part of the file that no thread has taken yet.
struct Queue {
    file: File,
    /// Brings the bytes that the batches taken so far leave unfinished.
    unfinished: Receiver<Unfinished>,
}

impl Queue {
    /// Reads the next batch. Returns its links to the batch before it and to the one after it.
    fn take(&mut self, blocks: &mut Blocks) -> Result<(Receiver<Unfinished>, Sender<Unfinished>)> {
        let (to_next, unfinished) = mpsc::channel();
        let from_previous = std::mem::replace(&mut self.unfinished, unfinished);
        blocks.read(&mut self.file, BATCH_SIZE)?;
        Ok((from_previous, to_next))
    }
}

pub fn count(path: &Path, tally: &Tally<'_>, monitor: &Monitor) -> Result<Totals> {
    let mut reader = Reader::new(File::open(path)?);
    read_contigs(&mut reader)?;
    let mut reader = reader.into_inner();
    // The header's last block may hold the first records.
    let mut first_records = vec![0; reader.fill_buf()?.len()];
    reader.read_exact(&mut first_records)?;
    let (to_first, unfinished) = mpsc::channel();
    drop(to_first.send(first_records));
    let queue = Mutex::new(Queue { file: reader.into_inner(), unfinished });

    on_every_thread(|| {
        let (mut counter, mut blocks, mut buffer) = (tally.counter(), Blocks::default(), Vec::new());
        loop {
            let (from_previous, to_next) =
                queue.lock().unwrap_or_else(PoisonError::into_inner).take(&mut blocks)?;
            let inflated = blocks.inflate(&mut buffer)?;
            // Nothing comes if an earlier batch has failed, or was the last. Its thread reports that.
            let Ok(mut head) = from_previous.recv() else { return Ok(counter.totals) };
            let body = finish_records(&mut head, inflated);
            let unfinished = if body.is_empty() {
                head.split_off(whole_records(&head))
            } else {
                body[whole_records(body)..].to_vec()
            };
            let is_last = blocks.stored.is_empty();
            if !is_last {
                drop(to_next.send(unfinished));
            } else if !unfinished.is_empty() {
                return Err(FileError::Truncated);
            }
            count_records(&head, &mut counter)?;
            count_records(body, &mut counter)?;
            monitor.advance(blocks.stored.len())?;
            if is_last {
                return Ok(counter.totals);
            }
        }
    })
}

/// Moves bytes from the front of `next` to `head` until that ends with a whole record. Returns the rest.
fn finish_records<'a>(head: &mut Vec<u8>, mut next: &'a [u8]) -> &'a [u8] {
    let start = whole_records(head);
    while head.len() > start && !next.is_empty() {
        let length = head[start..].first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
        let missing = start + LENGTH_SIZE + length - head.len();
        if missing == 0 {
            break;
        }
        let (taken, rest) = next.split_at(missing.min(next.len()));
        head.extend_from_slice(taken);
        next = rest;
    }
    next
}

/// The whole records at the start of `bytes`, without their lengths.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let (record, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        bytes = rest;
        Some(record)
    })
}

/// How many bytes the whole records at the start of `bytes` take.
fn whole_records(bytes: &[u8]) -> usize {
    records(bytes).map(|record| LENGTH_SIZE + record.len()).sum()
}

fn count_records(bytes: &[u8], counter: &mut Counter<'_>) -> Result<()> {
    records(bytes).try_for_each(|bytes| {
        let record = bam::RecordRef::new(bytes).filter(|_| fields_fit(bytes));
        counter.add(&record.ok_or_else(|| damaged("a read is shorter than its fields"))?)
    })
}

/// Whether the name, CIGAR, bases and qualities lie within the record, which noodles takes for granted.
fn fields_fit(record: &[u8]) -> bool {
    record.split_first_chunk::<32>().is_some_and(|(fixed, rest)| {
        let name = usize::from(fixed[8]);
        let operations = usize::from(u16::from_le_bytes([fixed[12], fixed[13]]));
        let bases = u32::from_le_bytes([fixed[16], fixed[17], fixed[18], fixed[19]]) as usize;
        name + 4 * operations + bases.div_ceil(2) + bases <= rest.len()
    })
}
