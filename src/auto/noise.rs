//! What a sample's noise is like: its size, its tails and its waves.

use std::ops::Range;

use rayon::prelude::*;

use super::Probes;
use super::stretch::{ROBUST_DF, Stretch};
use super::windows::{thinned, windows};
use crate::Profile;
use crate::stats::{MAD_TO_SD, median};

/// The least noise assumed, so that a noise-free profile has a scale.
const MIN_NOISE: f64 = 0.01;
/// The scale of a Student t with [`ROBUST_DF`] that is fitted to noise, over that noise's robust deviation.
pub const SCALE_PER_SD: f64 = 0.9;

/// More probes, or more blocks of one size, would not make the estimates usefully better.
const MEASURED_PROBES: usize = 1 << 18;
const MEASURED_BLOCKS: usize = 1 << 12;
const LONGEST_BLOCK: usize = 1 << 12;
const FILLED_RUN: usize = 8;
const FEWEST_BLOCKS: usize = 8;
/// Doubling a block's length typically multiplies its inflation by this. It counts as ten blocks.
const USUAL_GROWTH: f64 = 1.3;
const PRIOR_BLOCKS: f64 = 10.0;

/// The standard deviation of a probe of weight 1, from the differences of probes `lag` apart.
fn deviation(probes: &Probes, lag: usize) -> f64 {
    let profile = &probes.profile;
    let (values, stride) = (profile.values(), probes.trained_len().div_ceil(MEASURED_PROBES));
    let step = |i: usize| {
        (values[i] - values[i - lag]).abs()
            / (profile.weight(i).recip() + profile.weight(i - lag).recip()).sqrt()
    };
    let mut places: Vec<usize> =
        probes.trained().flat_map(|probes| probes.skip(lag).step_by(stride)).collect();
    if places.len() < FEWEST_BLOCKS {
        // Nearly every probe is a sequence of its own.
        places = (lag..values.len()).step_by(stride).collect();
    }
    // Long runs of one value, such as bins filled with zeros, say nothing of the noise.
    let filled =
        |&i: &usize| i >= FILLED_RUN && values[i - FILLED_RUN..i].iter().all(|&other| other == values[i]);
    let measured: Vec<f64> = places.iter().copied().filter(|i| !filled(i)).map(step).collect();
    let mut noise = median(&measured) * MAD_TO_SD;
    if noise == 0.0 {
        let mut steps: Vec<f64> = places.into_iter().map(step).collect();
        // Coarsely rounded values: most neighbours are equal. The largest steps may be real ones.
        let kept = steps.len() * 19 / 20;
        let smaller = steps.select_nth_unstable_by(kept, f64::total_cmp).0;
        noise = mean(smaller.iter().map(|step| step * step)).sqrt();
    }
    noise.max(MIN_NOISE)
}

#[derive(Debug, Clone)]
pub struct Noise {
    /// The Student-t scale of a probe of weight 1.
    pub scale: f64,
    /// The degrees of freedom of the Student t that has as many far values as the sample.
    pub df: f64,
    /// Pieces follow correlated noise, and so hide some of it: their variances are too small by this factor.
    pub piece_correction: f64,
    /// The autoregression of the first guess. Unlike later estimates, it owes nothing to changes not yet found.
    rho: f64,
    /// Entry `i` is [`Self::inflation`] for `2^i` probes.
    inflations: Vec<f64>,
}

impl Noise {
    /// A first guess that needs no segments: noise that is autoregressive, as the differences of
    /// near probes show it, under waves a tenth of its size.
    pub fn guess(probes: &Probes) -> Self {
        let near = deviation(probes, 1);
        let rho = ((deviation(probes, 2) / near).powi(2) - 1.0).clamp(0.0, 0.95);
        let inflation = |n: i32| {
            let ends = 2.0 * rho * (1.0 - rho.powi(n)) / (f64::from(n) * (1.0 - rho));
            (1.0 + rho - ends) / (SCALE_PER_SD * (1.0 - rho)).powi(2) + 0.1 * 0.1 * f64::from(n)
        };
        let inflations = (0..8).map(|power| inflation(1 << power)).collect();
        Self { scale: SCALE_PER_SD * near, df: ROBUST_DF, piece_correction: 1.0, rho, inflations }
    }

    /// From the probes' distances to the levels of their `segments`, which `pieces` make up.
    pub fn measure(&self, profile: &Profile, segments: &[Stretch], pieces: &[Stretch]) -> Self {
        let parts = thinned(windows(segments.iter().map(Stretch::probes), LONGEST_BLOCK, 0), MEASURED_PROBES);
        let parts: Vec<_> = parts
            .into_par_iter()
            .map(|part| Residuals::new(profile, &segments[part.sequence], part.own))
            .collect();
        // Small samples lean on ten probes of typical noise, and on a hundred for the tails.
        let average = |total: fn(&Residuals) -> f64, typical: f64, probes: f64| {
            let counted = parts.iter().map(|part| part.len() as f64).sum::<f64>();
            (parts.iter().map(total).sum::<f64>() + typical * probes) / (counted + probes)
        };
        let slope = average(|part| part.slopes, TYPICAL_SLOPE, 10.0).max(TYPICAL_SLOPE / 2.0);
        let single = average(|part| part.squares, TYPICAL_SLOPE, 10.0) / (slope * slope);
        let far = average(|part| part.far, TYPICAL_FAR_SHARE, 100.0);

        let mut inflations = vec![single.max(1.0)];
        for size in (1..=LONGEST_BLOCK.ilog2()).map(|power| 1 << power) {
            let blocks = parts.iter().map(|part| part.places(size).len().div_ceil(size)).sum::<usize>();
            if blocks < FEWEST_BLOCKS {
                break;
            }
            // Blocks overlap, so that the estimate does not hang on where the segments begin.
            let stride = (size / 4).max(size * blocks / MEASURED_BLOCKS).max(1);
            let mut squares = Vec::new();
            for part in &parts {
                squares
                    .extend(part.places(size).step_by(stride).map(|start| part.square(start..start + size)));
            }
            let (blocks, last) = (blocks as f64, inflations[inflations.len() - 1]);
            let measured = robust_variance(&squares) / (slope * slope);
            let blended = (blocks * measured + PRIOR_BLOCKS * USUAL_GROWTH * last) / (blocks + PRIOR_BLOCKS);
            // Between halves that are independent and halves that are the same.
            inflations.push(blended.clamp(last, 2.0 * last));
        }
        // The power follows the Student t's tail share from 2 to 15 degrees of freedom.
        let df = (ROBUST_DF * (TYPICAL_FAR_SHARE / far).powf(0.45)).clamp(2.0, 15.0);
        let squares =
            |all: &[Stretch]| all.iter().map(|part| part.len() as f64 * part.scale.powi(2)).sum::<f64>();
        let piece_correction = (squares(segments) / squares(pieces)).clamp(1.0, (1.0 - self.rho).recip());
        Self { df, piece_correction, inflations, ..*self }
    }

    /// The variance of the level of so many neighbouring probes, over `scale² / probes`. Waves make it grow.
    pub fn inflation(&self, probes: usize) -> f64 {
        let below = (probes.ilog2() as usize).min(self.inflations.len() - 1);
        let growth =
            self.inflations.get(below + 1).map_or(USUAL_GROWTH, |above| above / self.inflations[below]);
        self.inflations[below] * growth.powf((probes as f64).log2() - below as f64)
    }

    /// Between the noise of neighbours; never negative.
    pub fn correlation(&self) -> f64 {
        self.inflation(2) / self.inflation(1) - 1.0
    }

    /// The variance that waves add to the level of so many probes.
    pub fn wave_variance(&self, probes: usize) -> f64 {
        self.scale.powi(2) * (self.inflation(probes) - self.inflation(1)) / probes as f64
    }
}

/// Under a Student t with [`ROBUST_DF`]: the mean slope of a probe's pull, which is also its mean square,
const TYPICAL_SLOPE: f64 = (ROBUST_DF + 1.0) / (ROBUST_DF + 3.0);
/// and the share of probes that lie beyond [`FAR`] scales.
const TYPICAL_FAR_SHARE: f64 = 0.0103;
const FAR: f64 = 4.0;

/// How hard the probes in a part of a segment pull on its level.
struct Residuals {
    /// Running sums of the pulls and of the weights.
    sums: Vec<(f64, f64)>,
    segment_probes: usize,
    slopes: f64,
    squares: f64,
    far: f64,
}

impl Residuals {
    fn new(profile: &Profile, segment: &Stretch, probes: Range<usize>) -> Self {
        let mut sums = Vec::with_capacity(probes.len() + 1);
        let (mut sum, mut slopes, mut squares, mut far) = ((0.0, 0.0), 0.0, 0.0, 0.0);
        sums.push(sum);
        for probe in probes {
            let (weight, residual) =
                (profile.weight(probe), (profile.values()[probe] - segment.level) / segment.scale);
            let misfit = weight * residual * residual;
            let say = (ROBUST_DF + 1.0) / (ROBUST_DF + misfit);
            slopes += say * say * (ROBUST_DF - misfit) * (ROBUST_DF + 1.0).recip();
            squares += say * say * misfit;
            far += f64::from(misfit > FAR * FAR);
            sum = (sum.0 + weight * say * residual, sum.1 + weight);
            sums.push(sum);
        }
        Self { sums, segment_probes: segment.len(), slopes, squares, far }
    }

    fn len(&self) -> usize {
        self.sums.len() - 1
    }

    /// Where a block can begin. It tells nothing unless it is at most half of its segment.
    fn places(&self, size: usize) -> Range<usize> {
        if 2 * size <= self.segment_probes { 0..(self.len() + 1).saturating_sub(size) } else { 0..0 }
    }

    /// A block's squared pull, corrected for its own say in the segment's level.
    fn square(&self, block: Range<usize>) -> f64 {
        let (before, after) = (self.sums[block.start], self.sums[block.end]);
        let weight = (after.1 - before.1).max(f64::MIN_POSITIVE);
        (after.0 - before.0).powi(2) / weight / (1.0 - block.len() as f64 / self.segment_probes as f64)
    }
}

/// The mean of `squares`, each cut back to 2.5 standard deviations: changes not yet found count little.
pub fn robust_variance(squares: &[f64]) -> f64 {
    const GAUSSIAN_SHARE_KEPT: f64 = 0.977;
    (0..3).fold(median(squares) * MAD_TO_SD.powi(2), |variance, _| {
        mean(squares.iter().map(|square| square.min(2.5 * 2.5 * variance))) / GAUSSIAN_SHARE_KEPT
    })
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}
