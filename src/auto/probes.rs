//! A profile with the places of its probes, and the sequences that may be learnt from.

use std::ops::Range;

use crate::error::ensure;
use crate::{Profile, Result};

#[derive(Debug, Clone, Copy)]
pub struct Probes<'a> {
    pub(super) profile: Profile<'a>,
    pub(super) trains: &'a [bool],
    positions: &'a [i64],
    mean_spacing: f64,
}

impl<'a> Probes<'a> {
    /// `trains` says of each sequence whether estimates may rest on it.
    pub fn new(profile: Profile<'a>, positions: &'a [i64], trains: &'a [bool]) -> Result<Self> {
        profile.require_complete()?;
        ensure!(positions.len() == profile.values().len(), "there must be one position for each probe");
        ensure!(
            trains.len() == profile.sequences().len() && trains.contains(&true),
            "each sequence must be marked for training or not, and one at least for it"
        );
        let probes = Self { profile, trains, positions, mean_spacing: 1.0 };
        let spans =
            probes.trained().map(|probes| positions[probes.end - 1].abs_diff(positions[probes.start]) as f64);
        let steps = probes.trained_len() - probes.trained().count();
        Ok(Self { mean_spacing: (spans.sum::<f64>() / steps.max(1) as f64).max(1.0), ..probes })
    }

    pub(super) fn trained(&self) -> impl Iterator<Item = Range<usize>> {
        self.profile.sequences().zip(self.trains).filter(|(_, trains)| **trains).map(|(probes, _)| probes)
    }

    pub(super) fn trained_len(&self) -> usize {
        self.trained().map(|probes| probes.len()).sum()
    }

    pub(super) fn trains_on(&self, probe: usize) -> bool {
        self.trains[self.profile.offsets().partition_point(|&offset| offset <= probe) - 1]
    }

    pub(super) fn len(&self) -> usize {
        self.positions.len()
    }

    /// How many times likelier a breakpoint is just before `probe` than before an average one.
    ///
    /// Half of all breakpoints are taken to fall evenly on the bases, and half evenly between the probes:
    /// arrays and panels put their probes where changes are expected.
    pub(super) fn room_before(&self, probe: usize) -> f64 {
        0.5 + 0.5 * self.positions[probe].abs_diff(self.positions[probe - 1]) as f64 / self.mean_spacing
    }
}
