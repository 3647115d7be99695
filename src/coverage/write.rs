//! Writes simulated reads as a BAM file.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::Path;

use noodles::bgzf::io::writer::{Builder, CompressionLevel};
use noodles::core::Position;
use noodles::sam::alignment::io::Write;
use noodles::sam::alignment::record::cigar::{Op, op::Kind};
use noodles::sam::alignment::{RecordBuf, record::MappingQuality};
use noodles::sam::header::record::value::{Map, map::ReferenceSequence};
use noodles::{bam, sam};

use super::Contig;
use crate::random;

/// Base qualities are drawn from the few values that current sequencers report, so that the file compresses
/// about as a real one does.
const QUALITIES: [u8; 16] = [37, 37, 37, 37, 37, 37, 37, 37, 37, 37, 37, 37, 37, 37, 25, 11];

/// An unpaired read that is aligned without gaps.
#[derive(Debug, Clone, Copy)]
pub struct SimulatedRead<'a> {
    pub contig: usize,
    pub start: usize,
    pub flags: u16,
    pub mapq: u8,
    pub bases: &'a [u8],
}

/// The reads must come sorted by contig and start.
pub fn write_bam<'a>(
    path: &Path,
    contigs: &[Contig],
    reads: impl IntoIterator<Item = SimulatedRead<'a>>,
) -> io::Result<()> {
    let mut header: sam::Header = "@HD\tVN:1.6\tSO:coordinate\n".parse().map_err(io::Error::other)?;
    for Contig { name, length } in contigs {
        let length = NonZero::try_from(*length as usize).map_err(io::Error::other)?;
        header.reference_sequences_mut().insert(name.as_str().into(), Map::<ReferenceSequence>::new(length));
    }
    let blocks = Builder::default().set_compression_level(CompressionLevel::FAST);
    let mut writer = bam::io::Writer::from(blocks.build_from_writer(File::create(path)?));
    writer.write_header(&header)?;
    let (mut record, mut rng) = (RecordBuf::default(), random::stream(0, &[]));
    for (number, read) in reads.into_iter().enumerate() {
        *record.name_mut() = Some(format!("read{number}").into());
        *record.flags_mut() = read.flags.into();
        *record.reference_sequence_id_mut() = Some(read.contig);
        *record.alignment_start_mut() = Position::new(read.start + 1);
        *record.mapping_quality_mut() = MappingQuality::new(read.mapq);
        *record.cigar_mut() = vec![Op::new(Kind::Match, read.bases.len())].into();
        *record.sequence_mut() = read.bases.into();
        *record.quality_scores_mut() =
            read.bases.iter().map(|_| QUALITIES[random::below(QUALITIES.len(), &mut rng)]).collect();
        writer.write_alignment_record(&header, &record)?;
    }
    writer.try_finish()
}
