//! The caller's input: a profile, where its probes lie, and which of them may be learnt from.

use std::ops::Range;

use crate::error::ensure;
use crate::{Profile, Result};

/// So many pairs of neighbours show their usual distance.
const SPACING_PAIRS: usize = 1001;

/// This many equal values in a row were filled in or clipped, and say nothing of the noise.
const FILLED_RUN: usize = 8;
/// Panels mix targets of a few hundred bases with bins between them of at least this many.
const WIDE_BIN: u64 = 5000;
pub(super) const KINDS: usize = 2;

#[derive(Debug, Clone, Copy)]
pub struct Probes<'a> {
    pub(super) profile: Profile<'a>,
    pub(super) depths: Option<&'a [f64]>,
    pub(super) autosomal: &'a [bool],
    positions: &'a [i64],
    ends: Option<&'a [i64]>,
    skipped: &'a [usize],
    mean_spacing: f64,
}

impl<'a> Probes<'a> {
    /// `autosomal` says of each sequence whether estimates may rest on it. The baseline is at 0.
    pub fn new(profile: Profile<'a>, positions: &'a [i64], autosomal: &'a [bool]) -> Result<Self> {
        Self::skipping(profile, positions, &[], autosomal)
    }

    /// For positions and ends that also list probes which the profile leaves out, so that they need no copy.
    /// `skipped` holds, for each of those, the number of the profile's probes before it.
    pub fn skipping(
        profile: Profile<'a>,
        positions: &'a [i64],
        skipped: &'a [usize],
        autosomal: &'a [bool],
    ) -> Result<Self> {
        profile.require_complete()?;
        ensure!(
            positions.len() == profile.values().len() + skipped.len() && skipped.is_sorted(),
            "there must be one position for each probe"
        );
        ensure!(
            autosomal.len() == profile.sequences().len() && autosomal.contains(&true),
            "each sequence must be marked as autosomal or not, and one at least as autosomal"
        );
        let probes =
            Self { profile, depths: None, ends: None, autosomal, positions, skipped, mean_spacing: 1.0 };
        let span = |range: Range<usize>| probes.distance(range.start, range.end - 1);
        let steps: usize = probes.autosomes().map(|probes| probes.len() - 1).sum();
        let mean_spacing = probes.autosomes().map(span).sum::<f64>() / steps.max(1) as f64;
        Ok(Self { mean_spacing: mean_spacing.max(1.0), ..probes })
    }

    /// With each bin's read depth, which may be NaN. The noise may then follow it.
    pub fn with_depths(self, depths: &'a [f64]) -> Result<Self> {
        ensure!(depths.len() == self.len(), "there must be one depth for each probe");
        Ok(Self { depths: Some(depths), ..self })
    }

    /// With the position at which each bin ends. Targets and wide bins may then have noise of different shapes.
    pub fn with_ends(self, ends: &'a [i64]) -> Result<Self> {
        ensure!(ends.len() == self.positions.len(), "there must be one end for each probe");
        Ok(Self { ends: Some(ends), ..self })
    }

    /// 0 for a probe or target, and 1 for a wide bin.
    pub(super) fn kind(&self, probe: usize) -> usize {
        let row = self.row(probe);
        self.ends.map_or(0, |ends| usize::from(ends[row].abs_diff(self.positions[row]) >= WIDE_BIN))
    }

    /// The probe's index into the positions and ends.
    fn row(&self, probe: usize) -> usize {
        probe + self.skipped.partition_point(|&before| before <= probe)
    }

    fn distance(&self, probe: usize, other: usize) -> f64 {
        self.positions[self.row(probe)].abs_diff(self.positions[self.row(other)]) as f64
    }

    pub(super) fn len(&self) -> usize {
        self.profile.values().len()
    }

    pub(super) fn autosomes(&self) -> impl Iterator<Item = Range<usize>> {
        let sequences = self.profile.sequences().zip(self.autosomal);
        sequences.filter(|(_, autosomal)| **autosomal).map(|(probes, _)| probes)
    }

    /// The parts of the autosomes that lie between runs of one value.
    pub(super) fn measured(&self) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        for sequence in self.autosomes() {
            let (mut start, mut at) = (sequence.start, sequence.start);
            for run in self.profile.values()[sequence.clone()].chunk_by(|a, b| a == b) {
                if run.len() >= FILLED_RUN {
                    parts.push(start..at);
                    start = at + run.len();
                }
                at += run.len();
            }
            parts.push(start..sequence.end);
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// The sequence that holds `probe`.
    pub(super) fn sequence_around(&self, probe: usize) -> Range<usize> {
        let offsets = self.profile.offsets();
        let next = offsets.partition_point(|&offset| offset <= probe);
        offsets[next - 1]..offsets[next]
    }

    /// How many times likelier a breakpoint is just before `probe` than before an average one.
    ///
    /// Half of all breakpoints are taken to fall evenly on the bases, and half evenly between the probes:
    /// arrays and panels put their probes where changes are expected.
    pub(super) fn room_before(&self, probe: usize) -> f64 {
        0.5 + 0.5 * self.distance(probe - 1, probe) / self.mean_spacing
    }

    /// The usual distance between neighbours. Unlike the mean, it is that within genes on a panel.
    pub(super) fn median_spacing(&self) -> f64 {
        let probes = (1..self.len()).step_by(self.len().div_ceil(SPACING_PAIRS));
        let distances: Vec<_> = probes.map(|probe| self.distance(probe - 1, probe)).collect();
        if distances.is_empty() { 0.0 } else { crate::stats::median(&distances) }
    }
}
