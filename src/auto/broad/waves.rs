//! The smooth background: how much the noise of neighbouring probes has in common.
//!
//! The difference between two adjacent blocks of `n` probes shows the power of waves of about that length (the Allan
//! variance). Only pairs of blocks within one segment count, so a change, however shallow, is not taken for a wave.

use std::ops::Range;

use rayon::prelude::*;

use crate::auto::stretch::Stretch;
use crate::auto::windows::{thinned, windows};
use crate::auto::{Settings, Study};
use crate::stats::{MAD_TO_SD, median};

/// Blocks have 1, 2, 4 and so on probes, in this many sizes.
const SIZES: usize = 11;
const WINDOW: usize = 4 << SIZES;
/// More pairs of one size would not make its estimate usefully better.
const MOST_PAIRS: usize = 2048;

/// Two adjacent blocks of one size.
#[derive(Debug)]
struct Pair {
    probes: Range<usize>,
    /// The squared difference of their levels, over what independent noise would give.
    power: f64,
    /// Pairs overlap, so each is only this share of an independent one.
    independence: f64,
}

/// The pairs of each size, in genome order.
#[derive(Debug)]
pub struct Contrasts {
    pairs: Vec<Vec<Pair>>,
    typical_sd: f64,
    /// The median distance between neighbouring probes, in bases.
    spacing: f64,
}

impl Contrasts {
    /// `pieces` are those that are not short. Probes outside them have no weight.
    pub fn new(study: &Study, pieces: &[Stretch]) -> Self {
        let parts =
            thinned(windows(study.measured.iter().cloned(), WINDOW, 0), 2 * study.settings.training_probes);
        let sums: Vec<_> =
            parts.par_iter().map(|part| running_sums(study, pieces, part.own.clone())).collect();
        let probes: usize = parts.iter().map(|part| part.own.len()).sum();
        let of_size = |size: usize| {
            let stride = (size / 2).max(probes / MOST_PAIRS).max(1);
            let mut pairs = Vec::new();
            for (part, sums) in parts.iter().zip(&sums) {
                for start in (0..sums.len().saturating_sub(2 * size)).step_by(stride) {
                    let [before, middle, after] = [0, 1, 2].map(|blocks| sums[start + blocks * size]);
                    let (left, right) = (middle.1 - before.1, after.1 - middle.1);
                    if left > 0.0 && right > 0.0 {
                        let difference = (middle.0 - before.0) / left - (after.0 - middle.0) / right;
                        pairs.push(Pair {
                            probes: part.own.start + start..part.own.start + start + 2 * size,
                            power: difference * difference / (left.recip() + right.recip()),
                            independence: (stride as f64 / size as f64).min(1.0),
                        });
                    }
                }
            }
            pairs
        };
        let pairs = (0..SIZES).into_par_iter().map(|power| of_size(1 << power)).collect();
        Self { pairs, typical_sd: study.signal.typical_sd, spacing: study.probes.median_spacing() }
    }

    /// The waves within `segments`, which are in genome order. Blocks beyond `longest_block` are not looked at.
    pub fn waves(&self, segments: &[Range<usize>], longest_block: usize, settings: &Settings) -> Waves {
        let mut powers: Vec<f64> = Vec::with_capacity(SIZES);
        let mut edges: Vec<usize> =
            segments.iter().flat_map(|segment| [segment.start, segment.end]).collect();
        for (doublings, pairs) in self.pairs.iter().enumerate() {
            let is_smooth = |pair: &&Pair| {
                let next = edges.partition_point(|&edge| edge <= pair.probes.start);
                pair.probes.len() / 2 <= longest_block
                    && edges.get(next).is_some_and(|&edge| edge >= pair.probes.end)
            };
            let smooth: Vec<_> = pairs.iter().filter(is_smooth).collect();
            let seen: Vec<_> = smooth.iter().map(|pair| pair.power).collect();
            let count: f64 = smooth.iter().map(|pair| pair.independence).sum();
            let total =
                if seen.is_empty() { 0.0 } else { count * robust_variance(&seen, settings.wave_clip) };
            let guess = powers.last().map_or(1.0, |last| last * settings.wave_growth);
            let power = (total + settings.wave_prior_pairs * guess) / (count + settings.wave_prior_pairs);
            let highest = f64::from(2 << doublings) * (settings.first_wave_height / self.typical_sd).powi(2);
            let power = if longest_block < usize::MAX { power.min(2.0 + highest) } else { power };
            // On sparse probes, missed steps would pass for ever larger waves, which then hide further steps.
            let is_beyond_waves = f64::from(2 << doublings) * self.spacing > settings.longest_wave;
            let power = match powers.last() {
                Some(shorter) if is_beyond_waves => {
                    let excess = (power - shorter * settings.slow_wave_growth()).max(0.0);
                    power - excess * settings.fading_prior_pairs / (count + settings.fading_prior_pairs)
                }
                _ => power,
            };
            powers.push(power);
            // An edge shows in short blocks before it can pass for a wave in longer ones.
            let sharp = smooth
                .iter()
                .filter(|pair| pair.probes.len() >= 16 && pair.power > settings.sharp_edge.powi(2) * power);
            edges.extend(sharp.map(|pair| pair.probes.start.midpoint(pair.probes.end)));
            edges.sort_unstable();
        }
        // A block's level holds the waves of its own length and of all greater ones.
        let mut inflations = [0.0; SIZES];
        let mut longer = powers[SIZES - 1] * settings.wave_growth / (2.0 - settings.wave_growth);
        for (inflation, power) in inflations.iter_mut().zip(&powers).rev() {
            longer = power.midpoint(longer);
            *inflation = longer;
        }
        let correlation = (1.0 - powers[0] / powers[1]).max(0.0);
        Waves { inflations, correlation, growth: settings.wave_growth }
    }
}

/// The running sums of weighted values and of weights. Each value is replaced by its piece's level plus its
/// influence on that level, so that a block's mean varies as a robust level does.
fn running_sums(study: &Study, pieces: &[Stretch], probes: Range<usize>) -> Vec<(f64, f64)> {
    let df = study.settings.robust_df;
    let mut sums = Vec::with_capacity(probes.len() + 1);
    let mut sum = (0.0, 0.0);
    let first = pieces.partition_point(|piece| piece.stop <= probes.start);
    for piece in pieces[first..].iter().take_while(|piece| piece.start < probes.end) {
        sums.resize(piece.start.max(probes.start) - probes.start + 1, sum);
        for probe in piece.start.max(probes.start)..piece.stop.min(probes.end) {
            let residual = study.signal.values[probe] - piece.level;
            let influence = residual * (df + 3.0) / (df + piece.squared_z(&study.signal, probe));
            let precision = study.signal.precision(probe);
            sum = (sum.0 + precision * (piece.level + influence), sum.1 + precision);
            sums.push(sum);
        }
    }
    sums
}

/// The mean of `squares`, each cut back to `clip` standard deviations, so that changes not yet found count little.
fn robust_variance(squares: &[f64], clip: f64) -> f64 {
    (0..2).fold(median(squares) * MAD_TO_SD.powi(2), |variance, _| {
        squares.iter().map(|square| square.min(clip * clip * variance)).sum::<f64>() / squares.len() as f64
    })
}

#[derive(Debug, Clone)]
pub struct Waves {
    /// Entry `i` is [`Self::inflation`] for `2^i` probes.
    inflations: [f64; SIZES],
    /// Between the noise of neighbours, apart from the longer waves.
    pub correlation: f64,
    growth: f64,
}

impl Waves {
    /// The variance of the level of so many neighbouring probes, over what independent noise would give.
    pub fn inflation(&self, probes: usize) -> f64 {
        let below = (probes.ilog2() as usize).min(SIZES - 1);
        let growth =
            self.inflations.get(below + 1).map_or(self.growth, |above| above / self.inflations[below]);
        self.inflations[below] * growth.powf((probes as f64).log2() - below as f64)
    }

    /// How many of so many neighbouring probes say as much as one independent probe.
    pub fn redundancy(&self, probes: usize) -> f64 {
        (self.inflation(probes) / self.inflation(1)).max(1.0)
    }
}
