//! The bins that a sample and its reference share.

use std::ops::Range;

use crate::Result;
use crate::error::ensure;
use crate::stats::median;

/// Turns depths into rough numbers of reads. The noise is fitted, so the true length need not be known.
const READ_LENGTH: f64 = 100.0;

/// What is measured in each bin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Count,
    /// The mean number of reads over a base.
    Depth,
    LogRatio,
}

/// How many copies of a chromosome a normal sample has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    Autosomal,
    /// X or Z: one or two.
    BothSexes,
    /// Y or W: one or none.
    OneSex,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Targets, or all bins where nothing was captured.
    Main,
    OffTarget,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Main, Self::OffTarget];
}

/// Bins in genome order.
#[derive(Debug, Clone)]
pub struct Bins {
    pub(super) signal: Signal,
    offsets: Vec<usize>,
    inheritance: Vec<Inheritance>,
    sizes: Vec<f64>,
    pub(super) kinds: Vec<Kind>,
    of_kind: [Vec<usize>; 2],
    pub(super) gc: Option<Vec<f64>>,
    pub(super) mappability: Option<Vec<f64>>,
}

impl Bins {
    /// Chromosome `i` is `offsets[i]..offsets[i + 1]`. GC and mappability are shares, and NaN where unknown.
    pub fn new(
        signal: Signal,
        offsets: Vec<usize>,
        inheritance: Vec<Inheritance>,
        sizes: Vec<f64>,
        off_target: &[bool],
        gc: Option<Vec<f64>>,
        mappability: Option<Vec<f64>>,
    ) -> Result<Self> {
        let count = sizes.len();
        ensure!(
            offsets.len() == inheritance.len() + 1
                && (offsets[0], offsets[inheritance.len()]) == (0, count)
                && offsets.is_sorted_by(|a, b| a < b),
            "the offsets of the chromosomes must rise from 0 to the number of bins"
        );
        ensure!(
            off_target.len() == count && gc.iter().chain(&mappability).all(|column| column.len() == count),
            "every column must have one entry for each bin"
        );
        let mixed = off_target.contains(&false);
        let kinds: Vec<_> =
            off_target.iter().map(|&off| if off && mixed { Kind::OffTarget } else { Kind::Main }).collect();
        let of_kind = Kind::BOTH.map(|kind| (0..count).filter(|&bin| kinds[bin] == kind).collect());
        let sizes = sizes.into_iter().map(|size| size.max(1.0)).collect();
        Ok(Self { signal, offsets, inheritance, sizes, kinds, of_kind, gc, mappability })
    }

    pub(super) fn len(&self) -> usize {
        self.sizes.len()
    }

    pub(super) fn of_kind(&self, kind: Kind) -> &[usize] {
        &self.of_kind[kind as usize]
    }

    pub(super) fn gather(&self, kind: Kind, values: &[f64]) -> Vec<f64> {
        self.of_kind(kind).iter().map(|&bin| values[bin]).collect()
    }

    pub(super) fn chromosomes(&self) -> impl Iterator<Item = (Range<usize>, Inheritance)> {
        self.offsets.windows(2).zip(&self.inheritance).map(|(ends, &how)| (ends[0]..ends[1], how))
    }

    /// The bins on the chromosomes that are inherited in this way.
    pub(super) fn inherited(&self, wanted: Inheritance) -> impl Iterator<Item = usize> {
        self.chromosomes().filter(move |(_, how)| *how == wanted).flat_map(|(bins, _)| bins)
    }

    /// The log2 of the length from which a bin draws its reads.
    pub(super) fn log_sizes(&self) -> Vec<f64> {
        let margin = if self.signal == Signal::Depth { READ_LENGTH } else { 0.0 };
        self.sizes.iter().map(|size| (size + margin).log2()).collect()
    }

    /// Log-ratios as they are, and otherwise the log2 of the reads and a pseudocount.
    pub(super) fn log_signal(&self, values: &[f64]) -> LogSignal {
        if self.signal == Signal::LogRatio {
            let usable = |value: &f64| value.abs() <= LogSignal::MAX_LOG_RATIO;
            return LogSignal {
                values: values.iter().map(|value| if usable(value) { *value } else { f64::NAN }).collect(),
                measured: values.iter().map(usable).collect(),
            };
        }
        let mut reads = values.to_vec();
        if self.signal == Signal::Depth {
            reads.iter_mut().zip(&self.sizes).for_each(|(reads, size)| *reads *= 1.0 + size / READ_LENGTH);
        }
        // Half a read makes the mean of the log of a Poisson count the log of its mean. Scaled values may be
        // in other units than reads, so there it must stay small beside the usual value.
        if self.signal == Signal::Depth || reads.iter().any(|&reads| reads > (reads as u64) as f64) {
            let positive: Vec<_> = reads.iter().copied().filter(|&reads| reads > 0.0).collect();
            let scale = (50.0 / median(&positive)).max(1.0);
            reads.iter_mut().for_each(|reads| *reads *= scale);
        }
        LogSignal {
            measured: reads.iter().map(|&reads| reads > 0.0).collect(),
            values: reads.iter().map(|reads| (reads + 0.5).log2()).collect(),
        }
    }
}

/// One sample's signal on the log2 scale.
pub(super) struct LogSignal {
    /// NaN where missing.
    pub values: Vec<f64>,
    /// Whether the bin has a value and, if reads were counted, any read. Only such bins are fitted.
    pub measured: Vec<bool>,
}

impl LogSignal {
    /// Beyond this, a number is no log-ratio. Tools write down to -1074 for a bin without reads.
    const MAX_LOG_RATIO: f64 = 1e4;
}
