//! A stretch of probes, and its robust level.

use std::ops::Range;

use super::Settings;
use super::scale::Signal;
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// A Student t of about five degrees that is fitted to noise has a scale of this many standard deviations.
pub const SCALE_PER_SD: f64 = 0.87;
const REWEIGHTINGS: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    pub start: usize,
    pub stop: usize,
    pub level: f64,
    /// How many times their expected noise its probes lie from the level.
    pub dispersion: f64,
    /// The sum of its probes' precisions.
    pub precision: f64,
}

impl Stretch {
    pub fn fit(signal: &Signal, probes: Range<usize>, settings: &Settings) -> Self {
        dispatch(Fit { signal, probes, settings })
    }

    /// From the first of `parts` to the last, with their mean level. There must be one at least.
    pub fn joined(parts: &[Self]) -> Self {
        let precision = parts.iter().map(|part| part.precision).sum::<f64>();
        let mean = |of: fn(&Self) -> f64| {
            parts.iter().map(|part| of(part) * part.precision).sum::<f64>() / precision
        };
        Self {
            start: parts[0].start,
            stop: parts[parts.len() - 1].stop,
            level: mean(|part| part.level),
            dispersion: mean(|part| part.dispersion),
            precision,
        }
    }

    pub fn probes(&self) -> Range<usize> {
        self.start..self.stop
    }

    pub fn len(&self) -> usize {
        self.stop - self.start
    }

    /// The variance of a typical probe in it.
    pub fn probe_variance(&self) -> f64 {
        self.dispersion.powi(2) * self.len() as f64 / self.precision
    }

    /// A probe's squared distance from the level, in Student-t scales.
    pub fn squared_z(&self, signal: &Signal, probe: usize) -> f64 {
        signal.precision(probe)
            * ((signal.values[probe] - self.level) / (SCALE_PER_SD * self.dispersion)).powi(2)
    }
}

/// Iteratively reweighted least squares for the location and scale of a Student t.
struct Fit<'a> {
    signal: &'a Signal<'a>,
    probes: Range<usize>,
    settings: &'a Settings,
}

impl WithSimd for Fit<'_> {
    type Output = Stretch;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Stretch {
        let Self { signal, probes, settings } = self;
        let (df, prior_probes) = (settings.robust_df, signal.noise_df);
        let (values, last_values) = signal.values[probes.clone()].as_chunks::<LANES>();
        let (inverse_sds, last_inverse_sds) = signal.inverse_sds[probes.clone()].as_chunks::<LANES>();
        // Lanes past the end have no weight.
        let mut last = ([0.0; LANES], [0.0; LANES]);
        last.0[..last_values.len()].copy_from_slice(last_values);
        last.1[..last_values.len()].copy_from_slice(last_inverse_sds);

        let expected = SCALE_PER_SD.powi(2);
        let (mut level, mut squared_scale) = (rough_median(&signal.values[probes.clone()]), expected);
        let mut precision = 0.0;
        for _ in 0..REWEIGHTINGS {
            let mut sums = [Lanes::splat(simd, 0.0); 4];
            for (values, inverse_sds) in values.iter().zip(inverse_sds).chain([(&last.0, &last.1)]) {
                let inverse_sd = Lanes::new(simd, inverse_sds.map(f64::from));
                let (residual, precision) = (Lanes::new(simd, *values) - level, inverse_sd * inverse_sd);
                let square = residual * residual;
                let weight = precision * (df + 1.0) / (precision * square * squared_scale.recip() + df);
                sums = [
                    sums[0] + precision,
                    sums[1] + weight,
                    sums[2] + weight * residual,
                    sums[3] + weight * square,
                ];
            }
            let [total, weight, first, second] = sums.map(|sum| sum.values.iter().sum::<f64>());
            let step = if weight > 0.0 { first / weight } else { 0.0 };
            let squares = second - first * step + prior_probes * expected;
            // Runs of equal values must not make a stretch look free of noise.
            squared_scale = (squares / (probes.len() as f64 - 1.0 + prior_probes)).max(expected / 4.0);
            (level, precision) = (level + step, total.max(f64::MIN_POSITIVE));
        }
        let dispersion = (squared_scale / expected).sqrt();
        Stretch { start: probes.start, stop: probes.end, level, dispersion, precision }
    }
}

/// Of a few evenly spread values: a start from which reweighting finds the main level.
fn rough_median(values: &[f64]) -> f64 {
    let mut some = [0.0; 31];
    let count = values.len().min(some.len());
    for (i, value) in some[..count].iter_mut().enumerate() {
        *value = values[(2 * i + 1) * values.len() / (2 * count)];
    }
    some[..count].sort_unstable_by(f64::total_cmp);
    some[count / 2].midpoint(some[(count - 1) / 2])
}
