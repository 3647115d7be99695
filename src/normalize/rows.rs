//! The selections of bins that a sample is fitted on.

use std::ops::Range;

use super::bins::{Bins, Inheritance, Kind};
use crate::stats::median;

/// The bias is learnt from at most about so many bins of each kind, which fix it to under a tenth of the noise.
const TRAINING_BINS: usize = 10_000;

/// They are taken in runs of neighbours, since the bias is learnt from how neighbours differ.
const RUN: usize = 16;

/// Some of the bins, in genome order.
pub(super) struct Rows {
    pub bins: Vec<usize>,
    /// The rows of each chromosome that has any.
    pub chromosomes: Vec<Range<usize>>,
    inheritance: Vec<Inheritance>,
}

impl Rows {
    pub fn new(all: &Bins, bins: Vec<usize>) -> Self {
        let row = |first: usize| bins.partition_point(|&bin| bin < first);
        let (chromosomes, inheritance) = all
            .chromosomes()
            .map(|(bins, how)| (row(bins.start)..row(bins.end), how))
            .filter(|(rows, _)| !rows.is_empty())
            .unzip();
        Self { bins, chromosomes, inheritance }
    }

    /// Evenly spaced runs of each kind of bin. Y is left out if it can be, as it may hold stray reads only.
    pub fn for_training(&self, all: &Bins) -> Self {
        let only_y = self.inheritance.iter().all(|&how| how == Inheritance::OneSex);
        let kept = self
            .chromosomes
            .iter()
            .zip(&self.inheritance)
            .filter(|(_, how)| only_y || **how != Inheritance::OneSex);
        let strides = Kind::BOTH.map(|kind| {
            self.bins.iter().filter(|&&bin| all.kinds[bin] == kind).count().div_ceil(TRAINING_BINS)
        });
        let (mut seen, mut bins) = ([0; 2], Vec::new());
        for &bin in kept.flat_map(|(rows, _)| &self.bins[rows.clone()]) {
            let kind = all.kinds[bin] as usize;
            if (seen[kind] / RUN).is_multiple_of(strides[kind]) {
                bins.push(bin);
            }
            seen[kind] += 1;
        }
        Self::new(all, bins)
    }

    /// The median over the autosomes, or over all rows if there are no others.
    pub fn baseline(&self, values: &[f64]) -> f64 {
        let autosomes =
            self.chromosomes.iter().zip(&self.inheritance).filter(|(_, how)| **how == Inheritance::Autosomal);
        let autosomal: Vec<_> = autosomes.flat_map(|(rows, _)| &values[rows.clone()]).copied().collect();
        median(if autosomal.is_empty() { values } else { &autosomal })
    }

    /// Segments of these rows as segments of all the bins.
    pub fn spread(&self, all: &Bins, segments: &[Range<usize>]) -> Vec<Range<usize>> {
        let inner = segments[1..].iter().map(|rows| self.bins[rows.start]);
        let edges: Vec<_> = [0].into_iter().chain(inner).chain([all.len()]).collect();
        edges.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }
}
