//! From read counts, depths or biased log-ratios to log-ratios with weights.
//!
//! On the log2 scale, a bin's signal is taken to be
//!
//! ```text
//! expected level + curves(GC, mappability, size, depth) + shared patterns + its segment's level + noise
//! ```
//!
//! The expected level comes from a [`Reference`] of normal samples, or else from the bin's size and
//! mappability. The curves and patterns are fitted by robust regression *within* segments, so a change in
//! copy number neither bends them nor is removed by them. Targets and off-target bins have curves, patterns
//! and noise of their own, and share the segments.

mod bins;
mod design;
mod fit;
mod reference;
mod regression;
mod rows;
mod segments;
mod training;
mod variance;

pub use bins::{Bins, Inheritance, Signal};
pub use reference::{Normal, Reference, Verdict};

use crate::error::ensure;
use crate::stats::median;
use crate::{Monitor, Profile, Result, noise};
use bins::Kind;
use design::Design;
use fit::{Fit, Observations};

/// Without normals to say what such a bin should hold, one with less mappable sequence is masked. Sequence that
/// the genome holds twice has a mappability just over one half, and none of its reads map well.
const MIN_MAPPABILITY: f64 = 0.6;

/// A bin is masked if it is expected to hold fewer reads than this and under a quarter of the usual number.
const MIN_READS: f64 = 3.0;

/// One sample's bins after normalising. Masked bins have NaN and no weight.
#[derive(Debug, Clone)]
pub struct Normalized {
    pub log2: Vec<f64>,
    /// The inverse of the variance of `log2`.
    pub weights: Vec<f64>,
    /// The log-ratios that scaling by depth and size alone gives.
    pub uncorrected: Vec<f64>,
    /// The level of each bin's segment, from a segmentation that finds only large changes.
    pub levels: Vec<f64>,
    pub noise_before: f64,
    pub noise_after: f64,
    /// The most shared patterns that were fitted to one kind of bin.
    pub patterns: usize,
}

/// The normals that a sample is compared with.
#[derive(Debug, Clone, Copy)]
pub struct Comparison<'a> {
    pub reference: &'a Reference,
    /// The normal that is the sample itself.
    pub left_out: Option<usize>,
}

/// Normalises one sample. `weights` are those that log-ratios came with, and NaN marks a missing value.
pub fn normalize(
    bins: &Bins,
    values: &[f64],
    weights: Option<&[f64]>,
    comparison: Option<Comparison>,
    monitor: &Monitor,
) -> Result<Normalized> {
    ensure!(values.len() == bins.len(), "there must be one value for each bin");
    ensure!(
        weights.is_none_or(|weights| weights.len() == bins.len()),
        "there must be one weight for each bin"
    );
    let signal = bins.log_signal(values);
    let mut observations = Observations::new(bins, &signal);
    observations.given_weights = weights;
    let curves = design::curves(bins);
    let mut design = Design::new(&curves);
    let depth_curve;
    match comparison {
        Some(Comparison { reference, left_out }) => {
            reference.check(bins)?;
            ensure!(left_out.is_none_or(|normal| normal < reference.normals()), "there is no such normal");
            reference.inform(&mut observations, &mut design, left_out);
            depth_curve = reference.depth_curve(&observations);
            design.add_curves(&depth_curve);
        }
        None => expect_from_sequence(&mut observations),
    }
    let fit = Fit::of(&observations, &design)?;
    monitor.check()?;
    Ok(finish(&observations, &fit))
}

/// Expects reads in proportion to a bin's mappable length, and masks the bins that cannot be judged so.
fn expect_from_sequence(observations: &mut Observations) {
    let bins = observations.bins;
    if bins.signal == Signal::LogRatio {
        return;
    }
    let mut expected = bins.log_sizes();
    if let Some(mappability) = &bins.mappability {
        for (bin, &share) in mappability.iter().enumerate().filter(|(_, share)| !share.is_nan()) {
            expected[bin] += if share < MIN_MAPPABILITY { f64::NAN } else { share.log2() };
        }
        let doubt = |share: f64| if share.is_nan() { 0.0 } else { (1.0 - share).powi(2) };
        observations.spread = Some(design::without_lowest(mappability).into_iter().map(doubt).collect());
    }
    if let Some(gc) = &bins.gc {
        for (chromosome, _) in bins.chromosomes() {
            // A bin has no GC content where the assembly has a gap. If it has no reads either, the gap fills it and
            // goes on into its neighbours.
            for gap in chromosome.clone().filter(|&bin| gc[bin].is_nan()) {
                let reach = usize::from(!observations.measured[gap]);
                let first = gap.saturating_sub(reach).max(chromosome.start);
                expected[first..chromosome.end.min(gap + reach + 1)].fill(f64::NAN);
            }
        }
    }
    // A chromosome without any read was left out of the file, unless it is one that a sex lacks.
    for (chromosome, inheritance) in bins.chromosomes() {
        if inheritance != Inheritance::OneSex && !observations.measured[chromosome.clone()].contains(&true) {
            expected[chromosome].fill(f64::NAN);
        }
    }
    observations.expected = expected;
}

fn finish(observations: &Observations, fit: &Fit) -> Normalized {
    let bins = observations.bins;
    let (mut log2, mut uncorrected) = (fit.log_ratios.clone(), observations.signal.to_vec());
    if bins.signal == Signal::LogRatio {
        // Log-ratios keep the level that they came with.
        let removed: Vec<_> = uncorrected.iter().zip(&log2).map(|(before, after)| before - after).collect();
        let level = median(&removed);
        log2.iter_mut().for_each(|value| *value += level);
    } else {
        uncorrected.iter_mut().zip(bins.log_sizes()).for_each(|(value, size)| *value -= size);
        for kind in Kind::BOTH {
            mask_shallow_bins(observations, fit, kind, &mut log2);
        }
    }
    uncorrected
        .iter_mut()
        .zip(&log2)
        .filter(|(_, after)| after.is_nan())
        .for_each(|(value, _)| *value = f64::NAN);
    for kind in Kind::BOTH {
        let level = median(&bins.gather(kind, &uncorrected));
        bins.of_kind(kind).iter().for_each(|&bin| uncorrected[bin] -= level);
    }
    let weight = |(value, variance): (&f64, &f64)| if value.is_nan() { 0.0 } else { 1.0 / variance };
    Normalized {
        weights: log2.iter().zip(&fit.variances).map(weight).collect(),
        noise_before: noise_of(&uncorrected),
        noise_after: noise_of(&log2),
        log2,
        uncorrected,
        levels: fit.levels.clone(),
        patterns: fit.patterns,
    }
}

/// With so few reads expected, a log-ratio shows the pseudocount more than the sample.
fn mask_shallow_bins(observations: &Observations, fit: &Fit, kind: Kind, log2: &mut [f64]) {
    let bins = observations.bins;
    let expected = |bin: usize| observations.signal[bin] - fit.log_ratios[bin];
    let usual = median(&bins.of_kind(kind).iter().map(|&bin| expected(bin)).collect::<Vec<_>>());
    // Between amplicons there are hardly any reads, and those are not worth keeping.
    let least = if kind == Kind::OffTarget { MIN_READS.log2() } else { MIN_READS.log2().min(usual - 2.0) };
    bins.of_kind(kind).iter().filter(|&&bin| expected(bin) < least).for_each(|&bin| log2[bin] = f64::NAN);
}

/// The noise of values in genome order; NaN if there are none.
fn noise_of(values: &[f64]) -> f64 {
    Profile::new(values, None, &[0, values.len()])
        .map_or(f64::NAN, |profile| noise::standard_deviation(&profile))
}
