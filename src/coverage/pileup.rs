//! Counts the bases that reads show at known single-nucleotide sites.

use std::ops::Range;

use noodles::sam::{self, alignment::Record};

use super::error::Result;
use super::tally::{Cursor, SharedCounts};
use crate::error::ensure;

/// The default of `samtools mpileup`: one error in twenty.
const MIN_BASE_QUALITY: u8 = 13;

/// Sorted, distinct positions, each with its two alleles as capital letters.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sites<'a> {
    pub position: &'a [i64],
    pub reference: &'a [u8],
    pub alternative: &'a [u8],
}

/// For each site, the fragments that show its reference allele, its alternative allele, or another base.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AlleleCounts {
    pub reference: Vec<u32>,
    pub alternative: Vec<u32>,
    pub other: Vec<u32>,
}

pub struct Pileup<'a> {
    sites: Sites<'a>,
    reference: SharedCounts,
    alternative: SharedCounts,
    other: SharedCounts,
}

impl<'a> Pileup<'a> {
    pub fn new(sites: Sites<'a>) -> crate::Result<Self> {
        let length = sites.position.len();
        ensure!(
            sites.reference.len() == length && sites.alternative.len() == length,
            "a site lacks an allele"
        );
        ensure!(sites.position.is_sorted_by(|a, b| a < b), "sites must be sorted and distinct");
        let [reference, alternative, other] = [length; 3].map(SharedCounts::new);
        Ok(Self { sites, reference, alternative, other })
    }

    /// Adds a read that is aligned to `span`.
    #[inline]
    pub fn add(
        &self,
        record: &impl Record,
        header: &sam::Header,
        span: &Range<i64>,
        cursor: &mut Cursor,
    ) -> Result<()> {
        let first = cursor.first_above(self.sites.position, span.start - 1);
        if self.sites.position.get(first).is_none_or(|&position| position >= span.end) {
            return Ok(());
        }
        let left_to_mate = overlap_with_mate(record, header, span.start)?;
        let (bases, qualities) = (record.sequence(), record.quality_scores());
        let (mut qualities, mut qualities_read) = (qualities.iter(), 0);
        let mut sites = self.sites.position.iter().copied().enumerate().skip(first).peekable();
        let (mut on_reference, mut on_read) = (span.start, 0);
        for operation in record.cigar().iter() {
            let (kind, length) = operation.map(|operation| (operation.kind(), operation.len()))?;
            let end = on_reference + if kind.consumes_reference() { length as i64 } else { 0 };
            while let Some((site, position)) = sites.next_if(|&(_, position)| position < end) {
                if !kind.consumes_read() || left_to_mate.contains(&position) {
                    continue;
                }
                let offset = on_read + (position - on_reference) as usize;
                let quality = qualities.nth(offset - qualities_read).transpose()?;
                qualities_read = offset + 1;
                if let Some(base) =
                    bases.get(offset).filter(|_| quality.is_none_or(|q| q >= MIN_BASE_QUALITY))
                {
                    self.count(site, base.to_ascii_uppercase());
                }
            }
            on_reference = end;
            on_read += if kind.consumes_read() { length } else { 0 };
        }
        Ok(())
    }

    fn count(&self, site: usize, base: u8) {
        // SAM lets an equals sign stand for the reference's base.
        if base == self.sites.reference[site] || base == b'=' {
            self.reference.increment(site);
        } else if base == self.sites.alternative[site] {
            self.alternative.increment(site);
        } else if base != b'N' {
            self.other.increment(site);
        }
    }

    pub fn into_counts(self) -> AlleleCounts {
        AlleleCounts {
            reference: self.reference.into_vec(),
            alternative: self.alternative.into_vec(),
            other: self.other.into_vec(),
        }
    }
}

/// Where two mates overlap they show one molecule, which must count once. The mate that starts later counts it,
/// so the earlier one leaves out the stretch from its mate's start to the end of the fragment.
fn overlap_with_mate(record: &impl Record, header: &sam::Header, start: i64) -> Result<Range<i64>> {
    let flags = record.flags()?;
    let same_contig = record.mate_reference_sequence_id(header).transpose()?
        == record.reference_sequence_id(header).transpose()?;
    let starts = record.alignment_start().transpose()?.zip(record.mate_alignment_start().transpose()?);
    Ok(match starts {
        Some((own, mate))
            if flags.is_segmented()
                && !flags.is_mate_unmapped()
                && same_contig
                && (own < mate || (own == mate && flags.is_last_segment())) =>
        {
            start + (mate.get() - own.get()) as i64..start + i64::from(record.template_length()?).abs()
        }
        _ => 0..0,
    })
}
