//! Which reads count, and in which bin.

use std::ops::Add;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use noodles::sam::{self, alignment::Record, alignment::record::Flags};

use super::error::{Result, damaged};
use super::pileup::{AlleleCounts, Pileup, Sites};
use crate::error::ensure;

/// Sorted, disjoint, half-open intervals.
///
/// A read counts in the target that it overlaps most, or in the first of equals. If it overlaps no target, it
/// counts in the bin that holds its leftmost aligned base.
#[derive(Debug, Clone, Copy)]
pub struct Bins<'a> {
    pub start: &'a [i64],
    pub end: &'a [i64],
    pub is_target: &'a [bool],
}

/// Where contigs, bins and sites lie on the number line that they share.
#[derive(Debug, Clone, Copy)]
pub struct Layout<'a> {
    /// The place of each contig's first base, in the order of the file's header.
    pub origins: &'a [i64],
    pub bins: Bins<'a>,
    pub sites: Sites<'a>,
}

/// What became of the file's primary alignments. Each is counted under the first heading that applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub unmapped: u64,
    pub failed: u64,
    pub duplicate: u64,
    pub second_of_pair: u64,
    pub low_mapq: u64,
    pub usable: u64,
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            unmapped: self.unmapped + other.unmapped,
            failed: self.failed + other.failed,
            duplicate: self.duplicate + other.duplicate,
            second_of_pair: self.second_of_pair + other.second_of_pair,
            low_mapq: self.low_mapq + other.low_mapq,
            usable: self.usable + other.usable,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counts {
    /// The usable reads in each bin.
    pub usable: Vec<u32>,
    /// The reads in each bin that would be usable but for their mapping quality.
    pub low_mapq: Vec<u32>,
    pub alleles: AlleleCounts,
    pub totals: Totals,
}

/// Counters that all threads add to. Sums do not depend on the order of their terms, so neither do results.
pub struct SharedCounts(Vec<AtomicU32>);

impl SharedCounts {
    pub fn new(length: usize) -> Self {
        Self((0..length).map(|_| AtomicU32::new(0)).collect())
    }

    pub fn increment(&self, index: usize) {
        self.0[index].fetch_add(1, Relaxed);
    }

    pub fn into_vec(self) -> Vec<u32> {
        self.0.into_iter().map(AtomicU32::into_inner).collect()
    }
}

/// Searches a sorted list. In a sorted file the last answer nearly always holds for the next read too.
#[derive(Default)]
pub struct Cursor(usize);

impl Cursor {
    /// The index of the first value above `limit`.
    #[inline]
    pub fn first_above(&mut self, sorted: &[i64], limit: i64) -> usize {
        let too_early = sorted.get(self.0).is_some_and(|&value| value <= limit);
        if too_early || sorted[..self.0].last().is_some_and(|&value| value > limit) {
            self.0 = sorted.partition_point(|&value| value <= limit);
        }
        self.0
    }
}

/// The counts of one file while it is read.
pub struct Tally<'a> {
    header: &'a sam::Header,
    layout: Layout<'a>,
    min_mapq: u8,
    /// Finding where a read ends takes time, and only targets and sites ask for it.
    needs_ends: bool,
    usable: SharedCounts,
    low_mapq: SharedCounts,
    pileup: Pileup<'a>,
}

impl<'a> Tally<'a> {
    pub fn new(header: &'a sam::Header, layout: Layout<'a>, min_mapq: u8) -> crate::Result<Self> {
        let Bins { start, end, is_target } = layout.bins;
        ensure!(layout.origins.len() == header.reference_sequences().len(), "each contig needs an origin");
        ensure!(
            start.len() == end.len() && start.len() == is_target.len(),
            "the bins' columns differ in length"
        );
        let edges = start.iter().zip(end).flat_map(|(start, end)| [start, end]);
        ensure!(edges.is_sorted(), "bins must be sorted and must not overlap");
        Ok(Self {
            header,
            layout,
            min_mapq,
            needs_ends: is_target.contains(&true) || !layout.sites.position.is_empty(),
            usable: SharedCounts::new(start.len()),
            low_mapq: SharedCounts::new(start.len()),
            pileup: Pileup::new(layout.sites)?,
        })
    }

    pub fn counter(&self) -> Counter<'_> {
        Counter { tally: self, bin: Cursor::default(), site: Cursor::default(), totals: Totals::default() }
    }

    pub fn into_counts(self, totals: Totals) -> Counts {
        let alleles = self.pileup.into_counts();
        Counts { usable: self.usable.into_vec(), low_mapq: self.low_mapq.into_vec(), alleles, totals }
    }
}

/// One thread's way into the [`Tally`].
pub struct Counter<'a> {
    tally: &'a Tally<'a>,
    bin: Cursor,
    site: Cursor,
    pub totals: Totals,
}

impl Counter<'_> {
    #[inline]
    pub fn add(&mut self, record: &impl Record) -> Result<()> {
        let (tally, totals, flags) = (self.tally, &mut self.totals, record.flags()?);
        if flags.intersects(Flags::SECONDARY | Flags::SUPPLEMENTARY) {
            return Ok(());
        }
        let place = record.reference_sequence_id(tally.header).zip(record.alignment_start());
        let Some((contig, position)) = place.filter(|_| !flags.is_unmapped()) else {
            totals.unmapped += 1;
            return Ok(());
        };
        if flags.intersects(Flags::QC_FAIL | Flags::DUPLICATE) {
            *(if flags.is_qc_fail() { &mut totals.failed } else { &mut totals.duplicate }) += 1;
            return Ok(());
        }
        let contig = contig?;
        let origin = tally.layout.origins.get(contig).ok_or_else(|| damaged("a read's contig is unknown"))?;
        let start = origin + position?.get() as i64 - 1;
        let span = if tally.needs_ends { record.alignment_span().transpose()? } else { None };
        let read = start..start + span.unwrap_or(1) as i64;
        // A mapping quality of 255 means "not available", and passes as it does in samtools.
        let maps_well = record.mapping_quality().transpose()?.is_none_or(|mapq| mapq.get() >= tally.min_mapq);
        if maps_well && tally.needs_ends {
            tally.pileup.add(record, tally.header, &read, &mut self.site)?;
        }
        if flags.is_last_segment() {
            totals.second_of_pair += 1;
            return Ok(());
        }
        *(if maps_well { &mut totals.usable } else { &mut totals.low_mapq }) += 1;
        if let Some(bin) = self.bin_of(read.start, read.end) {
            (if maps_well { &tally.usable } else { &tally.low_mapq }).increment(bin);
        }
        Ok(())
    }

    #[inline]
    fn bin_of(&mut self, start: i64, end: i64) -> Option<usize> {
        let bins = self.tally.layout.bins;
        let first = self.bin.first_above(bins.end, start);
        let mut chosen = (*bins.start.get(first)? <= start).then_some(first);
        let mut largest_overlap = 0;
        for bin in (first..bins.start.len()).take_while(|&bin| bins.start[bin] < end) {
            let overlap = bins.end[bin].min(end) - bins.start[bin].max(start);
            if bins.is_target[bin] && overlap > largest_overlap {
                (chosen, largest_overlap) = (Some(bin), overlap);
            }
        }
        chosen
    }
}
