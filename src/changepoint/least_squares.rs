//! Exact penalised least squares, by functional pruning (Maidstone et al. 2017).
//!
//! The least cost of the probes so far is kept as a function of the last segment's mean. It is made of
//! pieces of parabolas, one for each cut that may still turn out to be the last. On noise there are about
//! twice the logarithm of the segment's length of them. On a smooth slope there are far more, but then most
//! can be shown to play no part in the next probes, and are set aside for that long.

use std::ops::Range;

use rayon::prelude::*;

use super::series::{Point, Series, running_sums};
use crate::error::ensure;
use crate::{Monitor, Profile, Result};

/// Up to so many pieces, or for so few probes, setting pieces aside does not pay.
const FEW_PIECES: usize = 40;
const FEW_PROBES: usize = 8;

/// Progress is reported after so many probes.
const BLOCK: usize = 4096;

/// A longer series is worked on from both ends at once.
const SHORT_SERIES: usize = 4096;

/// The first probe of each segment, such that the weighted sum of squares plus `penalty` for each cut is least.
pub fn segment(profile: &Profile, penalty: f64, monitor: &Monitor) -> Result<Vec<usize>> {
    profile.require_complete()?;
    ensure!(penalty > 0.0 && penalty.is_finite(), "the penalty must be positive");
    monitor.expect(profile.values().len());
    let all = Series::of(profile);
    let sequences: Vec<_> = profile.sequences().collect();
    let parts: Vec<_> = sequences
        .into_par_iter()
        .flat_map_iter(|probes| split_at_certain_breakpoints(all, probes, penalty))
        .collect();
    let starts = parts.into_par_iter().map(|probes| solve_part(all, probes, penalty, monitor));
    Ok(starts.collect::<Result<Vec<_>>>()?.concat())
}

/// As [`segment`], but on the calling thread alone, for sequences of at most [`SHORT_SERIES`] probes.
pub(crate) fn segment_short(profile: &Profile, penalty: f64) -> Result<Vec<usize>> {
    let (all, monitor) = (Series::of(profile), Monitor::default());
    let parts = profile.sequences().flat_map(|probes| split_at_certain_breakpoints(all, probes, penalty));
    Ok(parts.map(|probes| solve_part(all, probes, penalty, &monitor)).collect::<Result<Vec<_>>>()?.concat())
}

fn solve_part(all: Series, probes: Range<usize>, penalty: f64, monitor: &Monitor) -> Result<Vec<usize>> {
    let starts = solve(all.part(probes.clone()), penalty, monitor)?;
    Ok(starts.into_iter().map(|start| probes.start + start).collect())
}

/// Cuts at steps so large that giving both probes a segment of their own would beat leaving them together.
/// A wild value then costs the others no precision.
fn split_at_certain_breakpoints(
    all: Series,
    probes: Range<usize>,
    penalty: f64,
) -> impl Iterator<Item = Range<usize>> {
    let certain = move |probe: usize| {
        let (before, after) = (all.weight(probe - 1), all.weight(probe));
        (all.values[probe] - all.values[probe - 1]).powi(2) * before * after
            > 3.0 * penalty * (before + after)
    };
    let mut start = probes.start;
    let stops = (start + 1..probes.end).filter(move |&probe| certain(probe)).chain([probes.end]);
    stops.map(move |stop| std::mem::replace(&mut start, stop)..stop)
}

/// The first probe of each segment of one series.
fn solve(series: Series, penalty: f64, monitor: &Monitor) -> Result<Vec<usize>> {
    let (length, origin) = (series.values.len(), series.values[0]);
    let extremes = |(low, high): (f64, f64), value: &f64| (low.min(value - origin), high.max(value - origin));
    let (low, high) = series.values.iter().fold((0.0, 0.0), extremes);
    if low == high {
        return monitor.advance(length).map(|()| vec![0]);
    }
    let pass = |points| Pass::run(points, low, high, penalty, monitor);
    if length <= SHORT_SERIES {
        let whole = pass(running_sums(series.iter(), origin))?;
        return Ok(whole.starts(whole.last_starts[length]));
    }
    let (left, right) = rayon::join(
        || pass(running_sums(series.part(0..length / 2).iter(), origin)),
        || pass(running_sums(series.part(length / 2..length).iter().rev(), origin)),
    );
    let (left, right) = (left?, right?);
    let (from_left, from_right) = join_in_middle(&left, &right);
    let mut starts = left.starts(from_left);
    starts.extend(right.starts(from_right)[1..].iter().rev().map(|start| length - start));
    starts.dedup();
    Ok(starts)
}

/// Where the best segment over the middle begins and ends, each counted from its own end of the series.
fn join_in_middle(left: &Pass, right: &Pass) -> (usize, usize) {
    let (left_end, right_end) = (left.points[left.points.len() - 1], right.points[right.points.len() - 1]);
    // A cut in the very middle is an empty segment on one side.
    let last = |pass: &Pass| pass.last_starts[pass.points.len() - 1];
    let mut best = (left.least + right.least + left.penalty, last(left), right.points.len() - 1);
    let (mut lefts, mut rights) = (&left.pieces[..], &right.pieces[..]);
    while let ([a, ..], [b, ..]) = (lefts, rights) {
        let (on_left, on_right) = (a.sums_until(left_end), b.sums_until(right_end));
        let (weight, sum) = (on_left.weight + on_right.weight, on_left.sum + on_right.sum);
        let cost = a.cost + b.cost - sum * sum / weight;
        if cost < best.0 {
            best = (cost, a.start, b.start);
        }
        if a.high < b.high { lefts = &lefts[1..] } else { rights = &rights[1..] }
    }
    (best.1, best.2)
}

/// The means for which the last segment best begins at `start`.
///
/// Costs leave out the sum of the squared values, which is the same for every segmentation.
#[derive(Debug, Clone, Copy)]
struct Piece {
    low: f64,
    high: f64,
    start: usize,
    /// The running sums at `start`.
    before: Point,
    /// The least cost of the probes before `start`, with the penalty for the cut there.
    cost: f64,
}

impl Piece {
    fn sums_until(&self, now: Point) -> Point {
        Point { weight: now.weight - self.before.weight, sum: now.sum - self.before.sum }
    }

    /// The cost of all probes up to `now`, if the last segment has this mean.
    fn at(&self, now: Point, mean: f64) -> f64 {
        let Point { weight, sum } = self.sums_until(now);
        self.cost + mean * (mean * weight - 2.0 * sum)
    }

    /// The best mean within the piece.
    fn best_mean(&self, now: Point) -> f64 {
        let Point { weight, sum } = self.sums_until(now);
        (sum / weight).max(self.low).min(self.high)
    }
}

/// The dynamic programme over one series.
struct Pass {
    points: Vec<Point>,
    penalty: f64,
    /// The cost as a function of the last mean, in the order of the means.
    pieces: Vec<Piece>,
    next_pieces: Vec<Piece>,
    /// The cost of the best segmentation so far, and the mean of its last segment.
    least: f64,
    mean: f64,
    /// For each number of probes, where the last segment of their best segmentation begins.
    last_starts: Vec<usize>,
}

impl Pass {
    fn run(points: Vec<Point>, low: f64, high: f64, penalty: f64, monitor: &Monitor) -> Result<Self> {
        let length = points.len() - 1;
        let pieces = vec![Piece { low, high, start: 0, before: points[0], cost: 0.0 }];
        let last_starts = vec![0; length + 1];
        let mut pass =
            Self { points, penalty, pieces, next_pieces: Vec::new(), least: 0.0, mean: 0.0, last_starts };
        pass.advance(0..length, monitor)?;
        monitor.advance(length % BLOCK)?;
        Ok(pass)
    }

    /// The starts of the best segments before `start`, and `start` itself.
    fn starts(&self, start: usize) -> Vec<usize> {
        let earlier = |&start: &usize| (start > 0).then(|| self.last_starts[start]);
        let mut starts: Vec<_> = std::iter::successors(Some(start), earlier).collect();
        starts.reverse();
        starts
    }

    /// Takes in the probes, halving the range while there are many pieces so as to set the idle ones aside.
    fn advance(&mut self, mut probes: Range<usize>, monitor: &Monitor) -> Result<()> {
        while !probes.is_empty() && (self.pieces.len() <= FEW_PIECES || probes.len() <= FEW_PROBES) {
            probes.start += 1;
            self.step(probes.start);
            if probes.start.is_multiple_of(BLOCK) {
                monitor.advance(BLOCK)?;
            }
        }
        if probes.is_empty() {
            return Ok(());
        }
        let idle = self.take_idle(probes.clone());
        let middle = probes.start.midpoint(probes.end);
        self.advance(probes.start..middle, monitor)?;
        self.advance(middle..probes.end, monitor)?;
        // Two sorted runs, which the stable sort only merges.
        self.pieces.extend(idle);
        self.pieces.sort_by(|a, b| a.low.total_cmp(&b.low));
        Ok(())
    }

    /// Takes in probe `stop - 1`, and gives a cut after it the means for which that is best.
    fn step(&mut self, stop: usize) {
        let now = self.points[stop];
        let (mut least, mut best) = (f64::INFINITY, 0);
        for (index, piece) in self.pieces.iter().enumerate() {
            let Point { weight, sum } = piece.sums_until(now);
            let cost = piece.cost - sum * sum / weight;
            if cost < least {
                (least, best) = (cost, index);
            }
        }
        let best = &self.pieces[best];
        (self.least, self.mean, self.last_starts[stop]) = (least, best.best_mean(now), best.start);

        let cost_with_cut = least + self.penalty;
        let push_new_cut = |pieces: &mut Vec<Piece>, low: f64, high: f64| match pieces.last_mut() {
            Some(last) if last.start == stop && last.high == low => last.high = high,
            _ if low < high => {
                pieces.push(Piece { low, high, start: stop, before: now, cost: cost_with_cut })
            }
            _ => {}
        };
        self.next_pieces.clear();
        for piece in &self.pieces {
            if piece.at(now, piece.low).max(piece.at(now, piece.high)) <= cost_with_cut {
                self.next_pieces.push(*piece);
                continue;
            }
            let Point { weight, sum } = piece.sums_until(now);
            let reach = (sum * sum + weight * (cost_with_cut - piece.cost)).max(0.0).sqrt();
            let (low, high) =
                (((sum - reach) / weight).max(piece.low), ((sum + reach) / weight).min(piece.high));
            if low < high {
                push_new_cut(&mut self.next_pieces, piece.low, low);
                self.next_pieces.push(Piece { low, high, ..*piece });
                push_new_cut(&mut self.next_pieces, high, piece.high);
            } else {
                push_new_cut(&mut self.next_pieces, piece.low, piece.high);
            }
        }
        std::mem::swap(&mut self.pieces, &mut self.next_pieces);
    }

    /// Removes the pieces that through all of `probes` can neither hold the least cost nor lose to a new cut.
    fn take_idle(&mut self, probes: Range<usize>) -> Vec<Piece> {
        let (first, last, mean) = (self.points[probes.start], self.points[probes.end], self.mean);
        // The extremes of the new probes' running sum around the present best mean, and their sum of squares.
        let (mut down, mut up, mut squares) = (0.0f64, 0.0f64, 0.0);
        for pair in self.points[probes.start..=probes.end].windows(2) {
            let residual_sum = (pair[1].sum - first.sum) - mean * (pair[1].weight - first.weight);
            (down, up) = (down.min(residual_sum), up.max(residual_sum));
            squares += (pair[1].sum - pair[0].sum).powi(2) / (pair[1].weight - pair[0].weight);
        }
        // No cut can do better than to fit every new probe exactly.
        let least_cost_with_cut = self.least - squares + self.penalty;
        let is_idle = |piece: &mut Piece| {
            let most_gained = 2.0 * ((piece.high - mean) * up).max((piece.low - mean) * down).max(0.0);
            piece.start < probes.start
                && piece.at(last, piece.low).max(piece.at(last, piece.high)) < least_cost_with_cut
                && piece.at(first, piece.best_mean(first)) - most_gained > self.least + 1e-6 * self.penalty
        };
        self.pieces.extract_if(.., is_idle).collect()
    }
}
