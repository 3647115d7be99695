//! Weighted values, their levels and their running sums.

use std::array::from_fn;
use std::ops::Range;

use crate::Profile;

/// Weights, whose mean is about 1, count as at least this: a smaller one could vanish in a running sum.
const LEAST_WEIGHT: f64 = 1e-6;

/// The values and weights of consecutive probes, none of which is missing.
#[derive(Debug, Clone, Copy)]
pub struct Series<'a> {
    pub values: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl<'a> Series<'a> {
    pub fn of(profile: &Profile<'a>) -> Self {
        Self { values: profile.values(), weights: profile.weights() }
    }

    pub fn part(self, probes: Range<usize>) -> Self {
        Self { values: &self.values[probes.clone()], weights: self.weights.map(|weights| &weights[probes]) }
    }

    pub fn weight(self, probe: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[probe].max(LEAST_WEIGHT))
    }

    /// Each value with its weight.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator {
        self.values.iter().enumerate().map(move |(probe, &value)| (value, self.weight(probe)))
    }

    /// The weighted mean. It is exact for a constant series, whose residuals are thus 0.
    pub fn level(self) -> Level {
        let first = self.values[0];
        let weight = if self.weights.is_some() { self.total(|_| 1.0) } else { self.values.len() as f64 };
        Level { mean: first + self.total(|value| value - first) / weight, weight }
    }

    /// The weighted sum of squares around `mean`.
    pub fn squares(self, mean: f64) -> f64 {
        self.total(|value| (value - mean).powi(2))
    }

    /// The weighted sum of `term`, in several sums at once, which the compiler can vectorise.
    fn total(self, term: impl Fn(f64) -> f64) -> f64 {
        if self.weights.is_some() {
            return self.iter().map(|(value, weight)| weight * term(value)).sum();
        }
        let (chunks, rest) = self.values.as_chunks::<8>();
        let sums = chunks.iter().fold([0.0; 8], |sums, chunk| from_fn(|at| sums[at] + term(chunk[at])));
        rest.iter().map(|&value| term(value)).chain(sums).sum()
    }

    /// The least and the greatest weight of so many neighbours, given the running sums of the weights.
    pub fn weight_range(self, running: &[f64], width: usize) -> (f64, f64) {
        let spans = running[width..].iter().zip(running).map(|(last, first)| last - first);
        let distinct = spans.take(if self.weights.is_some() { usize::MAX } else { 1 });
        distinct.fold((f64::INFINITY, 0.0), |(least, most), span| (span.min(least), span.max(most)))
    }
}

/// The weighted mean of some probes, and their total weight.
#[derive(Debug, Clone, Copy)]
pub struct Level {
    pub mean: f64,
    pub weight: f64,
}

impl Level {
    /// Both as one level, and by how much that raises the sum of squares.
    pub fn merge(self, other: Self) -> (Self, f64) {
        let (weight, step) = (self.weight + other.weight, other.mean - self.mean);
        let share = other.weight / weight;
        (Self { mean: self.mean + share * step, weight }, self.weight * share * step * step)
    }
}

/// The running sums of the weights and of the weighted values before one probe.
#[derive(Debug, Clone, Copy, Default)]
pub struct Point {
    pub weight: f64,
    pub sum: f64,
}

/// One point more than there are probes, with `origin` taken from every value.
pub fn running_sums(probes: impl ExactSizeIterator<Item = (f64, f64)>, origin: f64) -> Vec<Point> {
    let mut last = Point::default();
    let mut points = Vec::with_capacity(probes.len() + 1);
    points.push(last);
    points.extend(probes.map(|(value, weight)| {
        last = Point { weight: last.weight + weight, sum: last.sum + weight * (value - origin) };
        last
    }));
    points
}
