//! Finds the neutral level.

use super::stretch::Stretch;

/// Levels this near to one another count as one: wider than most waves, narrower than most changes.
const REACH: f64 = 0.1;
/// The share of the probes that must lie at a suggested baseline.
const FAIR_SHARE: f64 = 0.2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Baseline {
    /// The level around which most probes lie.
    Commonest,
    /// The same, unless a fair share of them lies at this one. Most of a single chromosome may be changed.
    Suggested(f64),
    Fixed(f64),
}

impl Baseline {
    pub(super) fn find<'a>(self, pieces: impl Iterator<Item = &'a Stretch>) -> f64 {
        let mut levels: Vec<_> = pieces.map(|piece| (piece.level, piece.len())).collect();
        levels.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut probes_below = vec![0];
        for (_, probes) in &levels {
            probes_below.push(probes_below[probes_below.len() - 1] + probes);
        }
        let rank = |level: f64| probes_below[levels.partition_point(|other| other.0 < level)];
        let near = |centre: f64, reach: f64| rank(centre - reach)..rank(centre + reach);
        // The inner half counts twice, so that a peak beats the valley between two.
        let crowd = |&centre: &f64| near(centre, REACH).len() + near(centre, REACH / 2.0).len();
        let fair = FAIR_SHARE * rank(f64::INFINITY) as f64;
        let start = match self {
            Self::Fixed(level) => return level,
            Self::Suggested(level) if near(level, REACH).len() as f64 > fair => level,
            _ => levels.iter().map(|level| level.0).max_by_key(crowd).expect("a piece at least"),
        };
        (0..5).fold(start, |centre, _| {
            let ranks = near(centre, REACH);
            levels[probes_below.partition_point(|&below| below <= ranks.start.midpoint(ranks.end)) - 1].0
        })
    }
}
