//! How much each bin varies among the normals.

use rayon::prelude::*;

use super::encode;
use crate::noise::MIN_NOISE;
use crate::normalize::design::moving_average;
use crate::normalize::fit::Fit;
use crate::stats::median;

/// A normal's change over more bins than this says nothing of the noise of each.
const LONG_SEGMENT: usize = 50;

/// Errors that so many neighbouring bins share are counted against each of them.
const RUN: usize = 15;

/// Only what a run's squared z-score has beyond this counts, as chance often gives so much.
const CHANCE_RUN: f64 = 3.0;

/// This share of the normals, and at least one, may carry a change in a bin without making it look noisy.
const CARRIERS: f64 = 0.05;

/// Squared z-scores up to this are ordinary noise, and always count in full.
const ORDINARY: f32 = 12.0;

/// Most bins vary as their depth predicts, and a few far more. So within this many standard errors of the trend a
/// bin's mean misfit is mostly chance and only this share of it is believed, while the rest counts in full.
const CHANCE_ERRORS: f32 = 1.5;
const BELIEVED: f32 = 0.3;

/// A normal's squared z-score in each bin, or that of the run around the bin if it is greater. NaN where masked.
///
/// Regions whose copy number differs among healthy people move as a whole, so their bins tell less than each
/// one's variance suggests.
pub(super) fn misfits(fit: &Fit) -> Vec<f32> {
    let mut scores = vec![0.0; fit.log_ratios.len()];
    for bins in &fit.segments {
        let level = if bins.len() > LONG_SEGMENT { fit.levels[bins.start] } else { 0.0 };
        bins.clone().for_each(|bin| scores[bin] = (fit.log_ratios[bin] - level) / fit.variances[bin].sqrt());
    }
    let known: Vec<_> = scores.iter().map(|&score| if score.is_nan() { 0.0 } else { score }).collect();
    let runs = moving_average(&known, RUN);
    let typical = |values: &[f64]| {
        let some =
            values.iter().zip(&scores).step_by(scores.len() / 4096 + 1).filter(|(_, score)| !score.is_nan());
        median(&some.map(|(value, _)| value * value).collect::<Vec<_>>())
    };
    let scale = typical(&scores) / typical(&runs).max(f64::MIN_POSITIVE);
    let misfit = |(score, run): (&f64, &f64)| {
        let of_run = scale * run * run - CHANCE_RUN;
        if of_run > score * score { of_run } else { score * score }
    };
    scores.iter().zip(&runs).map(|pair| misfit(pair) as f32).collect()
}

/// The variance of a typical normal in each bin: its `trend` over depth, times the normals' mean misfit.
pub(super) fn spread(misfits: &[&[f32]], trend: &[f32]) -> Vec<f32> {
    let of_bin =
        |column: &mut Vec<f32>, bin: usize| scaled(Winsorised::of(misfits, bin, column).mean(), trend[bin]);
    (0..trend.len()).into_par_iter().with_min_len(1024).map_init(Vec::new, of_bin).collect()
}

/// Normals by bins: the encoded log2 of the spread among the others.
pub(super) fn spreads_without(misfits: &[&[f32]], trend: &[f32]) -> Vec<i16> {
    let of_bin = |column: &mut Vec<f32>, bin: usize| Winsorised::of(misfits, bin, column);
    let summaries: Vec<_> =
        (0..trend.len()).into_par_iter().with_min_len(1024).map_init(Vec::new, of_bin).collect();
    let mut table = vec![0; misfits.len() * trend.len()];
    table.par_chunks_mut(trend.len()).zip(misfits).for_each(|(row, own)| {
        for (bin, code) in row.iter_mut().enumerate() {
            *code = encode(scaled(summaries[bin].mean_without(own[bin]), trend[bin]).log2());
        }
    });
    table
}

fn scaled(misfit: f32, trend: f32) -> f32 {
    (misfit * trend).max((MIN_NOISE * MIN_NOISE) as f32)
}

/// The mean of `count` misfits, drawn toward 1. The trend counts as one more normal.
fn credible_mean(sum: f32, count: f32) -> f32 {
    let (mean, standard_error) = ((sum + 1.0) / (count + 1.0), (2.0 / (count + 1.0)).sqrt());
    mean - (1.0 - BELIEVED) * (mean - 1.0).min(CHANCE_ERRORS * standard_error)
}

/// One bin's misfits, with those of the carriers cut down to the greatest of the rest.
struct Winsorised {
    count: f32,
    /// The cut and the sum under it; then the same once one of the greatest is left out.
    cuts: [f32; 2],
    sums: [f32; 2],
}

impl Winsorised {
    fn of(misfits: &[&[f32]], bin: usize, column: &mut Vec<f32>) -> Self {
        column.clear();
        column.extend(misfits.iter().map(|normal| normal[bin]).filter(|misfit| !misfit.is_nan()));
        let count = column.len();
        let ordinary: f32 = column.iter().filter(|&&misfit| misfit <= ORDINARY).sum();
        column.retain(|&misfit| misfit > ORDINARY);
        column.sort_unstable_by(|a, b| b.total_cmp(a));
        let carriers = (CARRIERS * count as f64).ceil() as usize;
        let cuts = [carriers, carriers + 1].map(|rank| column.get(rank).copied().unwrap_or(ORDINARY));
        let sums = cuts.map(|cut| ordinary + column.iter().map(|misfit| misfit.min(cut)).sum::<f32>());
        Self { count: count as f32, cuts, sums }
    }

    fn mean(&self) -> f32 {
        credible_mean(self.sums[0], self.count)
    }

    fn mean_without(&self, own: f32) -> f32 {
        if own.is_nan() {
            return self.mean();
        }
        let case = usize::from(own >= self.cuts[0]);
        credible_mean(self.sums[case] - own.min(self.cuts[case]), self.count - 1.0)
    }
}
