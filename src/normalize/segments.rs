//! A quick segmentation that finds the changes that are large enough to bend a curve.
//!
//! All the functions take the measured bins only, in genome order.

use std::ops::Range;

use super::variance::robust_weight;
use crate::changepoint::least_squares;
use crate::stats::{MAD_TO_SD, median};
use crate::{Monitor, Profile, Result};

/// Bins are averaged in blocks of at least this many, and in larger ones where there would be too many blocks.
const MIN_BLOCK: usize = 5;
const MAX_BLOCKS: usize = 2000;

/// Blocks that lie so far apart differ by the waves as well as by their own noise.
const WAVE_LAG: usize = 6;

/// The cost of a breakpoint, in units of the blocks' variance times the log of their number. It is high, so
/// that waves are left for the curves and patterns to explain.
const PENALTY: f64 = 10.0;

/// Cuts each of `parts` into pieces of about `length`.
pub(super) fn windows(parts: &[Range<usize>], length: usize) -> Vec<Range<usize>> {
    let pieces = |part: &Range<usize>| {
        let (start, size, count) = (part.start, part.len(), (part.len() / length).max(1));
        (0..count).map(move |piece| start + piece * size / count..start + (piece + 1) * size / count)
    };
    parts.iter().flat_map(pieces).collect()
}

/// Segments each chromosome by penalised least squares on the levels of its blocks.
pub(super) fn segment(
    values: &[f64],
    variances: &[f64],
    chromosomes: &[Range<usize>],
) -> Result<Vec<Range<usize>>> {
    let blocks = windows(chromosomes, MIN_BLOCK.max(values.len() / MAX_BLOCKS));
    let means: Vec<_> =
        blocks.iter().map(|bins| level(&values[bins.clone()], &variances[bins.clone()])).collect();
    let precision =
        |bins: &Range<usize>| variances[bins.clone()].iter().map(|variance| 1.0 / variance).sum::<f64>();
    let mut weights: Vec<_> = blocks.iter().map(precision).collect();
    // Waves count as noise here.
    let step = |i: usize| {
        (means[i] - means[i - WAVE_LAG]).abs() / (1.0 / weights[i] + 1.0 / weights[i - WAVE_LAG]).sqrt()
    };
    let inflation =
        (MAD_TO_SD * median(&(WAVE_LAG..blocks.len()).map(step).collect::<Vec<_>>())).powi(2).max(1.0);
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    weights.iter_mut().for_each(|weight| *weight /= heaviest);
    let penalty = PENALTY * inflation * (blocks.len().max(3) as f64).ln() / heaviest;

    let first_block = |bins: &Range<usize>| blocks.partition_point(|block| block.start < bins.start);
    let offsets: Vec<_> = chromosomes.iter().map(first_block).chain([blocks.len()]).collect();
    let starts = least_squares::segment(
        &Profile::new(&means, Some(&weights), &offsets)?,
        penalty,
        &Monitor::default(),
    )?;
    let edges: Vec<_> = starts.iter().map(|&block| blocks[block].start).chain([values.len()]).collect();
    Ok(edges.windows(2).map(|ends| ends[0]..ends[1]).collect())
}

/// The level of each bin's segment.
pub(super) fn levels(values: &[f64], variances: &[f64], segments: &[Range<usize>]) -> Vec<f64> {
    let mut levels = vec![0.0; values.len()];
    for bins in segments {
        levels[bins.clone()].fill(level(&values[bins.clone()], &variances[bins.clone()]));
    }
    levels
}

/// A robust mean: the median of some of the values, moved by two steps of Student's t.
fn level(values: &[f64], variances: &[f64]) -> f64 {
    let (mut some, mut count) = ([0.0; 31], 0);
    for value in values.iter().step_by(values.len().div_ceil(some.len())) {
        some[count] = *value;
        count += 1;
    }
    let mut level = *some[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1;
    for _ in 0..2 {
        let (mut total, mut sum) = (0.0, 0.0);
        for (value, &variance) in values.iter().zip(variances) {
            let weight = robust_weight(value - level, variance);
            total += weight;
            sum += weight * value;
        }
        level = sum / total;
    }
    level
}
