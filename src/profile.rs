//! The input of every method.

use std::ops::Range;

use crate::Result;
use crate::error::ensure;

/// Log-ratios in genome order, cut into independent sequences: chromosomes, or their parts between gaps.
///
/// NaN marks a missing value. A weight scales its probe's precision.
#[derive(Debug, Clone, Copy)]
pub struct Profile<'a> {
    values: &'a [f64],
    weights: Option<&'a [f64]>,
    offsets: &'a [usize],
}

impl<'a> Profile<'a> {
    /// The largest size of a value or weight, far above real ones and far below overflow.
    pub const MAX_VALUE: f64 = 1e9;

    /// Sequence `i` is `values[offsets[i]..offsets[i + 1]]`, and none is empty.
    pub fn new(values: &'a [f64], weights: Option<&'a [f64]>, offsets: &'a [usize]) -> Result<Self> {
        ensure!(!values.is_empty(), "the profile has no probes");
        ensure!(
            offsets.first() == Some(&0)
                && offsets.last() == Some(&values.len())
                && offsets.is_sorted_by(|a, b| a < b),
            "the offsets of the sequences must rise from 0 to the number of probes"
        );
        // A fold vectorises; `any` stops early and does not.
        let too_large = values.iter().fold(false, |found, value| found | (value.abs() > Self::MAX_VALUE));
        ensure!(!too_large, "a log-ratio lies beyond ±{:e}", Self::MAX_VALUE);
        if let Some(weights) = weights {
            ensure!(weights.len() == values.len(), "there must be one weight for each probe");
            ensure!(
                weights.iter().all(|&weight| weight > 0.0 && weight <= Self::MAX_VALUE),
                "weights must be positive and at most {:e}",
                Self::MAX_VALUE
            );
        }
        Ok(Self { values, weights, offsets })
    }

    /// For the methods that take observed probes only.
    pub fn require_complete(&self) -> Result<()> {
        ensure!(!self.values.iter().any(|value| value.is_nan()), "this method takes no missing values");
        Ok(())
    }

    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    pub fn weight(&self, probe: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[probe])
    }

    pub fn offsets(&self) -> &'a [usize] {
        self.offsets
    }

    pub fn sequences(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<'a> {
        self.offsets.windows(2).map(|ends| ends[0]..ends[1])
    }
}

/// Splits `items` into consecutive parts of the given lengths, so that tasks can fill them in parallel.
pub(crate) fn split_mut<T>(
    mut items: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |length| items.split_off_mut(..length).expect("the lengths fit the items"))
}

/// For each of the consecutive `parts` of a profile, its share of every column. `table` is one column after another.
pub(crate) fn split_columns<'a, T>(table: &'a mut [T], parts: &[Range<usize>]) -> Vec<Vec<&'a mut [T]>> {
    let mut shares: Vec<_> = parts.iter().map(|_| Vec::new()).collect();
    for column in table.chunks_mut(parts.last().map_or(1, |last| last.end)) {
        let pieces = split_mut(column, parts.iter().map(Range::len));
        shares.iter_mut().zip(pieces).for_each(|(share, piece)| share.push(piece));
    }
    shares
}
