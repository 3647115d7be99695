//! The arc that differs most from the rest, by branch and bound on blocks of running sums.

use std::ops::Range;

use crate::changepoint::series::{Point, Series, running_sums};

/// The number of running sums in a block of the lowest level.
const LEAF: usize = 8;

/// Arcs this close are tied, and the more central wins: a periodic profile is then halved, not peeled.
const TIE: f64 = 1e-10;

#[derive(Debug, Clone, PartialEq)]
pub struct Arc {
    pub probes: Range<usize>,
    /// The weighted sum of squares between the arc and the rest. The t statistic rises with it.
    pub between: f64,
    /// The weighted sum of squares of all the probes.
    pub total: f64,
}

/// Both the arc and the rest have at least `min_width` probes. A series too short for that, or constant, has none.
pub fn best_arc(series: Series, min_width: usize) -> Option<Arc> {
    let length = series.values.len();
    if length < (2 * min_width).max(3) {
        return None;
    }
    let mean = series.level().mean;
    let total = series.squares(mean);
    if total < f64::MIN_POSITIVE.sqrt() {
        return None;
    }
    let points = running_sums(series.iter(), mean);
    let mut levels = vec![points.chunks(LEAF).map(Block::of_points).collect::<Vec<_>>()];
    while let [.., last] = &levels[..]
        && last.len() > 1
    {
        levels.push(last.chunks(2).map(|pair| pair[0].join(pair[pair.len() - 1])).collect());
    }
    let mut search = Search {
        points: &points,
        levels: &levels,
        widths: min_width..length - min_width + 1,
        weight: points[length].weight,
        least_weight: series.iter().fold(f64::INFINITY, |least, (_, weight)| weight.min(least))
            * min_width as f64,
        best: 0.0,
        probes: 0..0,
    };
    search.visit(levels.len() - 1, 0, 0);
    (search.best > 0.0).then_some(Arc { between: search.best * search.weight, probes: search.probes, total })
}

/// The bounding box of some consecutive running sums.
#[derive(Clone, Copy)]
struct Block {
    first_weight: f64,
    last_weight: f64,
    low: f64,
    high: f64,
}

impl Block {
    fn of_point(&Point { weight, sum }: &Point) -> Self {
        Self { first_weight: weight, last_weight: weight, low: sum, high: sum }
    }

    fn of_points(points: &[Point]) -> Self {
        points.iter().map(Self::of_point).reduce(Self::join).expect("a block has points")
    }

    fn join(self, next: Self) -> Self {
        Self {
            last_weight: next.last_weight,
            low: min(self.low, next.low),
            high: max(self.high, next.high),
            ..self
        }
    }
}

// Unlike `f64::min` and `f64::max` these are one instruction, and there is no NaN here.
fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// An arc scores its squared sum over the product of its weight and that of the rest.
struct Search<'a> {
    points: &'a [Point],
    /// A binary tree of blocks: each level has blocks twice as long as the one before.
    levels: &'a [Vec<Block>],
    widths: Range<usize>,
    weight: f64,
    /// The least weight that an arc, or the rest, can have.
    least_weight: f64,
    best: f64,
    probes: Range<usize>,
}

impl Search<'_> {
    /// An upper bound on the score of the arcs that begin in one block and end in the other.
    fn bound(&self, from: &Block, to: &Block) -> f64 {
        let sum = max(to.high - from.low, from.high - to.low);
        let lighter =
            min(to.first_weight - from.last_weight, self.weight - (to.last_weight - from.first_weight));
        let weight = max(lighter, self.least_weight);
        sum * sum / (weight * (self.weight - weight))
    }

    fn could_win(&self, score: f64) -> bool {
        score > self.best * (1.0 - TIE)
    }

    /// Searches the arcs from one block of a level to another, the most promising halves first.
    fn visit(&mut self, level: usize, from: usize, to: usize) {
        let Some(level) = level.checked_sub(1) else { return self.search_leaves(from, to) };
        let blocks = &self.levels[level];
        let mut pairs = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(first, second)| {
            let (from, to) = (2 * from + first, 2 * to + second);
            let exists = from <= to && to < blocks.len();
            (if exists { self.bound(&blocks[from], &blocks[to]) } else { 0.0 }, from, to)
        });
        loop {
            let top = (1..4).fold(0, |top, pair| if pairs[pair].0 > pairs[top].0 { pair } else { top });
            if !self.could_win(std::mem::take(&mut pairs[top].0)) {
                return;
            }
            self.visit(level, pairs[top].1, pairs[top].2);
        }
    }

    fn search_leaves(&mut self, from: usize, to: usize) {
        let (points, block) = (self.points, &self.levels[0][to]);
        for (start, first) in points.iter().enumerate().skip(from * LEAF).take(LEAF) {
            if !self.could_win(self.bound(&Block::of_point(first), block)) {
                continue;
            }
            let stops = (to * LEAF).max(start + self.widths.start)
                ..((to + 1) * LEAF).min(start + self.widths.end).min(points.len());
            for stop in stops {
                let (sum, weight) = (points[stop].sum - first.sum, points[stop].weight - first.weight);
                let score = sum * sum / (weight * (self.weight - weight));
                if self.could_win(score) {
                    self.offer(start..stop, score);
                }
            }
        }
    }

    /// Keeps the arc if it beats the best so far, or ties with it and is more central.
    fn offer(&mut self, probes: Range<usize>, score: f64) {
        let off_centre = |probes: &Range<usize>| (probes.start + probes.end).abs_diff(self.points.len());
        if score > self.best * (1.0 + TIE) || off_centre(&probes) < off_centre(&self.probes) {
            (self.best, self.probes) = (max(self.best, score), probes);
        }
    }
}
