//! The level of any range of probes, with an error that allows for waves, in constant time.

use std::ops::{Range, Sub};

use super::Settings;
use super::curve::Estimate;
use crate::Profile;
use crate::stats::{MAD_TO_SD, median};

/// Waves are measured on windows of 4, 16, 64 and so on probes.
const SCALE_RATIO: usize = 4;
/// Fewer pairs of windows than this give too rough a variance.
const LEAST_PAIRS: usize = 24;
/// The probes that the sample's noise counts for in a segment's own.
const PRIOR_PROBES: f64 = 8.0;

/// Sums over some probes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    probes: f64,
    precision: f64,
    weighted_values: f64,
}

impl Sub for Sums {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            probes: self.probes - other.probes,
            precision: self.precision - other.precision,
            weighted_values: self.weighted_values - other.weighted_values,
        }
    }
}

pub(super) struct LevelTrack {
    /// The sums over all the probes before each one.
    running: Vec<Sums>,
    /// By what factor waves raise the variance of a mean of 1, 4, 16 and so on probes.
    inflation: Vec<f64>,
}

impl LevelTrack {
    /// Outliers are clipped, and noise is measured, within the caller's `segments`.
    pub fn new(profile: &Profile, segments: &[Range<usize>], settings: &Settings) -> Self {
        let (values, noise) = (profile.values(), crate::noise::standard_deviation(profile));
        let (mut sums, mut running) = (Sums::default(), Vec::with_capacity(values.len() + 1));
        running.push(sums);
        for segment in segments {
            let level = median(&values[segment.clone()]);
            let step = |probe: usize| {
                let variance = profile.weight(probe).recip() + profile.weight(probe - 1).recip();
                (values[probe] - values[probe - 1]).abs() / variance.sqrt()
            };
            let steps: Vec<f64> =
                (segment.start + 1..segment.end).step_by(segment.len() / 1024 + 1).map(step).collect();
            // Deep losses are noisier than the rest. A segment that seems quieter is more likely lucky.
            let own = (MAD_TO_SD * median(&steps)).max(noise);
            let deviation = noise + (own - noise) * steps.len() as f64 / (steps.len() as f64 + PRIOR_PROBES);
            for probe in segment.clone() {
                let precision = profile.weight(probe) / (deviation * deviation);
                let reach = settings.clip / precision.sqrt();
                sums.probes += 1.0;
                sums.precision += precision;
                sums.weighted_values += precision * values[probe].clamp(level - reach, level + reach);
                running.push(sums);
            }
        }
        let mut track = Self { running, inflation: Vec::new() };
        track.measure_waves(segments);
        track
    }

    /// Compares windows that lie a little apart in one segment. A change that was missed spoils few such
    /// pairs.
    pub fn measure_waves(&mut self, segments: &[Range<usize>]) {
        let mut inflation = vec![1.0_f64];
        for length in (1..).map(|power| SCALE_RATIO.pow(power)) {
            let stride = (length / 2).max(self.running.len() / 4096);
            let firsts = segments.iter().flat_map(|segment| {
                (segment.start..(segment.end + 1).saturating_sub(4 * length)).step_by(stride)
            });
            let z = |first: usize| {
                let [one, other] = [first, first + 3 * length].map(|start| self.sums(start..start + length));
                let difference =
                    one.weighted_values / one.precision - other.weighted_values / other.precision;
                difference.abs() / (one.precision.recip() + other.precision.recip()).sqrt()
            };
            let distances: Vec<f64> = firsts.map(z).collect();
            if distances.len() < LEAST_PAIRS {
                break;
            }
            inflation.push((MAD_TO_SD * median(&distances)).powi(2).max(inflation[inflation.len() - 1]));
        }
        self.inflation = inflation;
    }

    pub fn sums(&self, probes: Range<usize>) -> Sums {
        self.running[probes.end] - self.running[probes.start]
    }

    pub fn inflation(&self, probes: f64) -> f64 {
        let below = ((probes as usize).max(1).ilog(SCALE_RATIO)) as usize;
        let Some(above) = self.inflation.get(below + 1) else {
            return self.inflation[self.inflation.len() - 1];
        };
        let past = (probes / SCALE_RATIO.pow(below as u32) as f64 - 1.0) / (SCALE_RATIO - 1) as f64;
        self.inflation[below] + past * (above - self.inflation[below])
    }

    pub fn level(&self, sums: Sums) -> Estimate {
        Estimate {
            value: sums.weighted_values / sums.precision,
            variance: self.inflation(sums.probes) / sums.precision,
        }
    }

    /// The log-odds of one level against another from one probe, as if there were no waves.
    pub fn log_odds(&self, probe: usize, one: f64, other: f64) -> f64 {
        let sums = self.sums(probe..probe + 1);
        (one - other) * (sums.weighted_values - sums.precision * (one + other) / 2.0)
    }
}
