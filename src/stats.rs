//! Robust summaries of a profile. All of them pass over missing values.

use std::ops::Range;

use crate::Profile;
use crate::simd::{Simd, WithSimd, dispatch};

/// Turns a median absolute deviation into a Gaussian standard deviation.
pub const MAD_TO_SD: f64 = 1.482_602_218_505_602;

/// The median of the values that are not NaN, or NaN if there are none.
pub fn median(values: &[f64]) -> f64 {
    const SAMPLE: usize = 4096;
    if values.len() > 4 * SAMPLE {
        // A sample brackets the median, which leaves a twentieth of the values to select from.
        let mut sample = observed(values.iter().step_by(values.len() / SAMPLE));
        let (middle, margin) = (sample.len() / 2, sample.len() / 36);
        if margin > 0 {
            let low = *sample.select_nth_unstable_by(middle - margin, f64::total_cmp).1;
            let high = *sample.select_nth_unstable_by(middle + margin, f64::total_cmp).1;
            if let Some(median) = median_between(values, low, high) {
                return median;
            }
        }
    }
    let mut all = observed(values.iter());
    let count = all.len();
    middle_of(&mut all, 0, count).unwrap_or(f64::NAN)
}

/// Two estimates of where values lie that outliers do not move.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RobustMean {
    pub median: f64,
    /// The weighted mean of the values near the median. Unlike that, it does not jump on discrete data.
    pub mean: f64,
}

/// Of values with their weights, given the standard deviation of a value of weight 1.
pub fn robust_mean(probes: impl Iterator<Item = (f64, f64)>, noise: f64) -> RobustMean {
    const NEAR_DEVIATIONS: f64 = 3.0;
    let mut probes: Vec<_> = probes.filter(|(value, _)| !value.is_nan()).collect();
    let median = median(&probes.iter().map(|&(value, _)| value).collect::<Vec<_>>());
    probes.retain(|(value, weight)| weight * (value - median).powi(2) <= (NEAR_DEVIATIONS * noise).powi(2));
    let weights: f64 = probes.iter().map(|(_, weight)| weight).sum();
    let sum: f64 = probes.iter().map(|(value, weight)| weight * (value - median)).sum();
    RobustMean { median, mean: if probes.is_empty() { median } else { median + sum / weights } }
}

/// What the probes of a segment say of its level, without trusting any one of them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SegmentSummary {
    pub level: RobustMean,
    /// The standard error of the level, if the noise were independent.
    pub standard_error: f64,
    /// The mean's distance from the baseline in standard errors. No probe counts as further out than four.
    pub z_score: f64,
}

impl SegmentSummary {
    /// Of a segment with at least one value. Levels are given as distances from `baseline`.
    pub fn of(profile: &Profile, probes: Range<usize>, baseline: f64, noise: f64) -> Self {
        const MOST_PROBES: usize = 512;
        const FURTHEST_DEVIATIONS: f64 = 4.0;
        let values = profile.values();
        let measured = values[probes.clone()].iter().filter(|value| !value.is_nan()).count();
        let chosen: Vec<_> = evenly_spread(probes, measured.div_ceil(MOST_PROBES))
            .map(|probe| (values[probe] - baseline, profile.weight(probe)))
            .filter(|(value, _)| !value.is_nan())
            .collect();
        let (mut weights, mut sum) = (0.0, 0.0);
        for &(value, weight) in &chosen {
            let limit = FURTHEST_DEVIATIONS * noise / weight.sqrt();
            (weights, sum) = (weights + weight, sum + weight * value.clamp(-limit, limit));
        }
        let standard_error = noise / weights.sqrt();
        let level = robust_mean(chosen.into_iter(), noise);
        Self { level, standard_error, z_score: sum / weights / standard_error }
    }
}

/// One probe out of every `stride`. Its place among them varies, so that no periodic pattern is picked out.
pub(crate) fn evenly_spread(probes: Range<usize>, stride: usize) -> impl Iterator<Item = usize> {
    const GOLDEN_RATIO: u32 = 0x9E37_79B9;
    let (end, stride) = (probes.end, stride.max(1));
    probes.step_by(stride).enumerate().map(move |(rank, first)| {
        let fraction = u64::from((rank as u32).wrapping_mul(GOLDEN_RATIO));
        first + ((fraction * stride.min(end - first) as u64) >> 32) as usize
    })
}

fn observed<'a>(values: impl Iterator<Item = &'a f64>) -> Vec<f64> {
    values.copied().filter(|value| !value.is_nan()).collect()
}

fn median_between(values: &[f64], low: f64, high: f64) -> Option<f64> {
    let (below, count, mut between) = dispatch(Bracket { values, low, high });
    middle_of(&mut between, below, count)
}

/// Counts the values below `low` and all that are not NaN, and collects those from `low` to `high`.
struct Bracket<'a> {
    values: &'a [f64],
    low: f64,
    high: f64,
}

impl WithSimd for Bracket<'_> {
    type Output = (usize, usize, Vec<f64>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let Self { values, low, high } = self;
        let (mut below, mut count, mut between) = (0, 0, Vec::new());
        for chunk in values.chunks(64) {
            let mut inside = 0;
            for (at, &value) in chunk.iter().enumerate() {
                below += usize::from(value < low);
                count += usize::from(!value.is_nan());
                inside |= u64::from((low <= value) & (value <= high)) << at;
            }
            while inside != 0 {
                between.push(chunk[inside.trailing_zeros() as usize]);
                inside &= inside - 1;
            }
        }
        (below, count, between)
    }
}

/// The median of `count` values, of which `below` rank before `part`; `None` if it is not in `part`.
fn middle_of(part: &mut [f64], below: usize, count: usize) -> Option<f64> {
    let mut ranked = |rank: usize| {
        let index = rank.checked_sub(below).filter(|&index| index < part.len())?;
        Some(*part.select_nth_unstable_by(index, f64::total_cmp).1)
    };
    Some(f64::midpoint(ranked(count / 2)?, ranked(count.checked_sub(1)? / 2)?))
}
