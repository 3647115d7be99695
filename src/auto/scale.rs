//! The size of the noise at each probe, as far as it shows before anything is segmented.
//!
//! It is the product of the sample's noise, the probe's weight, and factors for its sequence and for its place.
//! All rest on the differences of near probes, which changes in level hardly affect.

use std::ops::Range;

use rayon::prelude::*;

use super::{Probes, Settings};
use crate::noise;
use crate::profile::split_mut;

/// The mean absolute value of a standard Gaussian.
pub const MEAN_DEVIATION: f64 = 0.797_884_560_802_865_4;
/// Probes this far apart share less of their noise than neighbours do.
const LAG: usize = 2;
/// The factor for a place is that of a block of this many probes,
const BLOCK: usize = 16;
/// measured over this many blocks on either side.
const BLOCKS_AROUND: usize = 4;
/// Each round lets a sequence's factor grow about threefold.
const SEQUENCE_ROUNDS: usize = 3;
const SAMPLED_DIFFERENCES: usize = 4096;

/// Log-ratios, with the reciprocal of the standard deviation of each one's noise.
#[derive(Debug)]
pub struct Signal<'a> {
    pub values: &'a [f64],
    pub inverse_sds: Vec<f32>,
    /// The standard deviation of a probe of weight 1 in an ordinary place.
    pub typical_sd: f64,
    /// A probe's stated noise is as certain as a measurement on this many probes: less where it varies within blocks.
    pub noise_df: f64,
}

/// The sum of some standardised absolute differences, and their number.
#[derive(Debug, Clone, Copy, Default)]
struct Deviations {
    sum: f64,
    count: f64,
}

impl Deviations {
    /// Equal values were filled in or rounded, and are left out.
    fn of<'a>(differences: impl Iterator<Item = &'a f32>, most: f32) -> Self {
        let add = |(sum, count), &size: &f32| (sum + size.min(most), count + u32::from(size > 0.0));
        let (sum, count) = differences.fold((0.0f32, 0), add);
        Self { sum: f64::from(sum) / MEAN_DEVIATION, count: f64::from(count) }
    }

    /// How many times the expected size they have, drawn towards 1 if they are few.
    fn factor(self, prior_probes: f64) -> f64 {
        (self.sum + prior_probes) / (self.count + prior_probes)
    }

    fn around(blocks: &[Self], at: usize) -> Self {
        let near = &blocks[at.saturating_sub(BLOCKS_AROUND)..blocks.len().min(at + BLOCKS_AROUND + 1)];
        Self { sum: near.iter().map(|b| b.sum).sum(), count: near.iter().map(|b| b.count).sum() }
    }
}

impl<'a> Signal<'a> {
    pub fn measure(probes: &Probes<'a>, measured: &[Range<usize>], settings: &Settings) -> Self {
        let profile = &probes.profile;
        let values = profile.values();
        let difference = |i: usize| {
            let variance =
                profile.weights().map_or(2.0, |weights| weights[i].recip() + weights[i - LAG].recip());
            (values[i] - values[i - LAG]).abs() as f32 / (variance as f32).sqrt()
        };
        // Where every sequence is a probe or two, only differences between sequences show the noise.
        let has_differences = probes.autosomes().any(|sequence| sequence.len() > LAG);
        let whole = 0..values.len();
        let parts = if has_differences { measured } else { std::slice::from_ref(&whole) };
        let typical_sd = noise::within(profile, parts, LAG).max(settings.least_noise);

        let mut inverse_sds = vec![0.0f32; values.len()];
        let sequences: Vec<_> = profile.sequences().collect();
        let mut parts: Vec<_> = split_mut(&mut inverse_sds, sequences.iter().map(Range::len)).collect();
        let measure_sequence = |(sizes, sequence): (&mut &mut [f32], &Range<usize>)| {
            // The differences borrow the memory of the result. Without noise they are all steps, and stay 0.
            if typical_sd > settings.least_noise {
                for (size, probe) in sizes.iter_mut().zip(sequence.clone()).skip(LAG) {
                    *size = difference(probe) * typical_sd.recip() as f32;
                }
            }
            sequence_factor(sizes, settings)
        };
        let factors: Vec<_> = parts.par_iter_mut().zip(&sequences).map(measure_sequence).collect();
        let trained = factors.iter().zip(probes.autosomal).filter(|(_, autosomal)| **autosomal);
        let trained: Vec<_> = trained.map(|((_, blocks), _)| &blocks[..]).collect();
        let persistence = persistence(trained.iter().copied(), settings);
        let noise_df = noise_df(&trained, persistence, settings);

        parts.into_par_iter().zip(sequences).zip(factors).for_each(|((part, sequence), (factor, blocks))| {
            for (at, block) in part.chunks_mut(BLOCK).enumerate() {
                let place = Deviations::around(&blocks, at).factor(settings.noise_prior_probes);
                let sd = typical_sd * factor * (1.0 + persistence * (place - 1.0));
                block.fill(sd.max(settings.least_noise).recip() as f32);
            }
            if let Some(weights) = profile.weights() {
                part.iter_mut()
                    .zip(&weights[sequence])
                    .for_each(|(entry, &weight)| *entry *= (weight as f32).sqrt());
            }
        });
        Self { values, inverse_sds, typical_sd, noise_df }
    }

    pub fn precision(&self, probe: usize) -> f64 {
        f64::from(self.inverse_sds[probe]).powi(2)
    }
}

/// A sequence's factor, and its blocks' deviations relative to that.
fn sequence_factor(differences: &[f32], settings: &Settings) -> (f64, Vec<Deviations>) {
    let stride = differences.len() / SAMPLED_DIFFERENCES + 1;
    let factor = (0..SEQUENCE_ROUNDS).fold(1.0, |factor, _| {
        let most = (settings.clip * factor) as f32;
        Deviations::of(differences.iter().step_by(stride), most).factor(settings.noise_prior_probes)
    });
    let blocks = differences.chunks(BLOCK).map(|block| {
        let Deviations { sum, count } = Deviations::of(block.iter(), (settings.clip * factor) as f32);
        Deviations { sum: sum / factor, count }
    });
    (factor, blocks.collect())
}

/// How far the noise around a block predicts the block's own: the slope of that regression, from 0 to 1.
fn persistence<'a>(sequences: impl Iterator<Item = &'a [Deviations]>, settings: &Settings) -> f64 {
    let (mut products, mut squares) = (0.0, f64::MIN_POSITIVE);
    for blocks in sequences {
        for (at, own) in blocks.iter().enumerate() {
            let all = Deviations::around(blocks, at);
            let others = Deviations { sum: all.sum - own.sum, count: all.count - own.count };
            let excess = others.factor(settings.noise_prior_probes) - 1.0;
            products += excess * (own.sum - own.count);
            squares += excess * excess * own.count;
        }
    }
    (products / squares).clamp(0.0, 1.0)
}

/// The degrees of freedom of a scaled chi-square that varies as the blocks' noise does around what was predicted.
fn noise_df(sequences: &[&[Deviations]], persistence: f64, settings: &Settings) -> f64 {
    /// The relative variance of the size of one Gaussian difference, and of its overlap with two others.
    const SAMPLING_VARIANCE: f64 = 0.83;
    let (mut excess, mut probes) = (0.0, f64::MIN_POSITIVE);
    for blocks in sequences {
        for (at, own) in blocks.iter().enumerate().filter(|(_, own)| own.count > 0.0) {
            let place = 1.0
                + persistence * (Deviations::around(blocks, at).factor(settings.noise_prior_probes) - 1.0);
            excess += own.count * (own.sum / own.count / place - 1.0).powi(2) - SAMPLING_VARIANCE;
            probes += own.count;
        }
    }
    // A scale with the relative variance v has 1 / 2v degrees of freedom, and blocks show about half of v.
    (4.0 * (excess / probes).max(0.0) + settings.most_noise_df.recip()).recip()
}
