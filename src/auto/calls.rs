//! The description of final segments and their probes.

use rayon::prelude::*;

use super::breakpoint::Breakpoint;
use super::stretch::Stretch;
use super::{Probes, Segmentation, State};
use crate::profile::split_mut;
use crate::{Monitor, Result};

/// Gaussian noise takes one probe in about 60,000 this many scales from its segment.
const OUTLIER_SCALES: f64 = 5.0;
/// A breakpoint's interval leaves out this much of its posterior at each end.
const INTERVAL_TAIL: f64 = 0.025;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    /// Its first probe.
    pub start: usize,
    pub state: State,
    /// Robust, and relative to the baseline.
    pub level: f64,
    /// The mean over its probes of the probability of `state`.
    pub confidence: f64,
    /// The 95% interval of `start`, both ends included.
    pub earliest: usize,
    pub latest: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Calls {
    pub segments: Vec<Segment>,
    pub outliers: Vec<bool>,
}

impl Calls {
    /// Segment `i` is the probes `cuts[i]..cuts[i + 1]`.
    pub(super) fn new(
        probes: &Probes,
        sample: &Segmentation,
        cuts: &[usize],
        states: &[State],
        probabilities: &[f64],
        monitor: &Monitor,
    ) -> Result<Self> {
        let profile = &probes.profile;
        let stretches: Vec<_> =
            cuts.par_windows(2).map(|ends| Stretch::fit(profile, ends[0]..ends[1], sample.scale())).collect();
        let mut outliers = vec![false; probes.len()];
        let flags: Vec<_> = split_mut(&mut outliers, stretches.iter().map(Stretch::len)).collect();
        let describe = |(at, flags): (usize, &mut [bool])| {
            monitor.check()?;
            let (stretch, state) = (&stretches[at], states[at]);
            for (flag, probe) in flags.iter_mut().zip(stretch.probes()) {
                *flag = stretch.misfit(profile, probe) > OUTLIER_SCALES.powi(2);
            }
            let (start, mut interval) = (stretch.start, (stretch.start, stretch.start));
            if profile.offsets().binary_search(&start).is_err() {
                let breakpoint = Breakpoint::between(probes, &stretches[at - 1], stretch, sample.noise.df);
                interval = (
                    breakpoint.quantile(INTERVAL_TAIL).min(start),
                    breakpoint.quantile(1.0 - INTERVAL_TAIL).max(start),
                );
            }
            let chances = &probabilities[state as usize * probes.len()..][stretch.probes()];
            let confidence = chances.iter().sum::<f64>() / chances.len() as f64;
            Ok(Segment {
                start,
                state,
                level: stretch.level - sample.baseline,
                confidence,
                earliest: interval.0,
                latest: interval.1,
            })
        };
        let segments = flags.into_par_iter().enumerate().map(describe).collect::<Result<_>>()?;
        Ok(Self { segments, outliers })
    }
}
