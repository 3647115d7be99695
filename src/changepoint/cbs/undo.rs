//! Undoing the splits that local trends cause.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::changepoint::series::{Level, Series};
use crate::stats::median;
use crate::{Monitor, Result};

/// Pruning is exact from so many segments down. Its cost is cubic, so it merges more than that greedily.
const EXACT_SEGMENTS: usize = 200;

#[derive(Debug, Clone, Copy)]
pub enum Undo {
    None,
    /// Merges neighbours, the closest first, while their medians are less than this apart.
    MedianDistance(f64),
    /// Keeps the fewest cuts whose sum of squares is at most this share above that with all of them.
    Prune(f64),
}

impl Undo {
    /// `starts` are those of one sequence's segments, and `end` is its end.
    pub fn apply(self, all: Series, starts: Vec<usize>, end: usize, monitor: &Monitor) -> Result<Vec<usize>> {
        let stops = starts[1..].iter().copied().chain([end]);
        let segments = starts.iter().zip(stops).map(|(&start, stop)| start..stop);
        match self {
            Self::MedianDistance(least) if starts.len() > 1 => merge_close(all, segments, least, monitor),
            Self::Prune(share) if starts.len() > 1 => prune(all, segments, share, monitor),
            _ => Ok(starts),
        }
    }
}

fn merge_close(
    all: Series,
    segments: impl Iterator<Item = Range<usize>>,
    least: f64,
    monitor: &Monitor,
) -> Result<Vec<usize>> {
    let describe = |probes: Range<usize>| (median(&all.values[probes.clone()]), probes);
    let merged = merge_greedily(
        segments.map(describe).collect(),
        |a, b| (a.0 - b.0).abs(),
        |a, b, distance| (distance < least && monitor.check().is_ok()).then(|| describe(a.1.start..b.1.end)),
    );
    monitor.check().map(|()| merged.iter().map(|(_, probes)| probes.start).collect())
}

fn prune(
    all: Series,
    segments: impl Iterator<Item = Range<usize>>,
    share: f64,
    monitor: &Monitor,
) -> Result<Vec<usize>> {
    let mut budget = 0.0;
    let describe = |probes: Range<usize>| {
        let (start, series) = (probes.start, all.part(probes));
        let level = series.level();
        budget += share * series.squares(level.mean);
        (start, level)
    };
    let segments: Vec<(usize, Level)> = segments.map(describe).collect();
    let mut count = segments.len();
    let segments = merge_greedily(
        segments,
        |a, b| a.1.merge(b.1).1,
        |a, b, cost| {
            (count > EXACT_SEGMENTS && cost <= budget).then(|| {
                (count, budget) = (count - 1, budget - cost);
                (a.0, a.1.merge(b.1).0)
            })
        },
    );
    monitor.check()?;
    let kept = if count > EXACT_SEGMENTS { (0..count).collect() } else { fewest(&segments, budget) };
    Ok(kept.into_iter().map(|index| segments[index].0).collect())
}

/// The fewest segments to begin a group with, such that merging the groups costs at most `budget`.
fn fewest(segments: &[(usize, Level)], budget: f64) -> Vec<usize> {
    // In `layers[k][stop]`, the least cost of `k` groups up to `stop`, and where the last begins.
    let count = segments.len();
    let mut layers = vec![vec![(f64::INFINITY, 0); count + 1]];
    layers[0][0].0 = 0.0;
    while let [.., last] = &layers[..]
        && last[count].0 > budget.max(0.0)
    {
        let mut next = vec![(f64::INFINITY, 0); count + 1];
        for first in 0..count {
            let (mut group, mut cost) = (Level { weight: 0.0, ..segments[first].1 }, last[first].0);
            for (best, (_, level)) in next[first + 1..].iter_mut().zip(&segments[first..]) {
                let (merged, rise) = group.merge(*level);
                (group, cost) = (merged, cost + rise);
                if cost < best.0 {
                    *best = (cost, first);
                }
            }
        }
        layers.push(next);
    }
    let mut firsts = vec![count];
    for layer in layers[1..].iter().rev() {
        firsts.push(layer[firsts[firsts.len() - 1]].1);
    }
    firsts[1..].iter().rev().copied().collect()
}

/// Offers `merge` the neighbours of least `distance`, which is never negative, until it declines.
fn merge_greedily<T>(
    items: Vec<T>,
    distance: impl Fn(&T, &T) -> f64,
    mut merge: impl FnMut(&T, &T, f64) -> Option<T>,
) -> Vec<T> {
    let mut items: BTreeMap<usize, T> = items.into_iter().enumerate().collect();
    // The bits of numbers that are not negative sort as the numbers do.
    let pair = |(&left, a): (&usize, &T), (&right, b): (&usize, &T)| (distance(a, b).to_bits(), left, right);
    let mut pairs: BTreeSet<_> = items.iter().zip(items.iter().skip(1)).map(|(a, b)| pair(a, b)).collect();
    while let Some((bits, left, right)) = pairs.pop_first()
        && let Some(merged) = merge(&items[&left], &items[&right], f64::from_bits(bits))
    {
        if let Some(before) = items.range(..left).next_back() {
            pairs.remove(&pair(before, (&left, &items[&left])));
            pairs.insert(pair(before, (&left, &merged)));
        }
        if let Some(after) = items.range(right + 1..).next() {
            pairs.remove(&pair((&right, &items[&right]), after));
            pairs.insert(pair((&left, &merged), after));
        }
        items.remove(&right);
        items.insert(left, merged);
    }
    items.into_values().collect()
}
