//! The hidden Markov model whose observations are pieces and whose states are the levels of the grid.
//!
//! Between two pieces the level stays or jumps. A piece may also be *focal*: it has a level of its own,
//! and the chain passes under it unchanged. Where a jump lands does not depend on the level it leaves,
//! except for the baseline, so a step costs one pass over the levels.

use std::ops::Range;

use super::grid::{BASELINE, GRID, LEVELS, PerLevel};
use super::{Counts, Prior};
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// The share of focal pieces that lie at the baseline: spared stretches within a change.
pub const FOCAL_AT_BASELINE: f64 = 0.2;

/// What a piece says: its `level` is Student-t around the hidden level `μ`, with the squared scale
/// `variance + relative_variance μ²`.
#[derive(Debug, Clone, Copy)]
pub struct Evidence {
    pub level: f64,
    pub variance: f64,
    pub relative_variance: f64,
    pub df: f64,
    pub probes: f64,
    /// Times a jump rate, the odds of a jump just before this piece.
    pub jump_places: f64,
    /// Times the focal rate, the odds that this piece is focal.
    pub focal_places: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// Whether a jump into this piece is likelier than not, given all the data and the earlier verdicts.
    pub jumps: bool,
    /// The same for its being focal.
    pub focal: bool,
    /// The posterior probabilities of loss, neutral and gain.
    pub states: [f64; 3],
}

/// The verdicts on the pieces `own`, and the events expected among them. Levels within `band` are neutral.
pub fn decode(pieces: &[Evidence], own: Range<usize>, prior: &Prior, band: f64) -> (Vec<Verdict>, Counts) {
    let mut focal_levels = scaled(&prior.levels, 1.0 - FOCAL_AT_BASELINE);
    focal_levels[BASELINE] = FOCAL_AT_BASELINE;
    let neutral = GRID.partition_point(|&level| level <= -band)..GRID.partition_point(|&level| level < band);
    dispatch(Chain { pieces, own, prior, focal_levels, neutral })
}

struct Chain<'a> {
    pieces: &'a [Evidence],
    own: Range<usize>,
    prior: &'a Prior,
    focal_levels: PerLevel,
    neutral: Range<usize>,
}

/// What the backward pass knows of a piece.
struct Outlook {
    /// Its likelihood at each level.
    fit: PerLevel,
    /// Its likelihood as a focal piece, times the odds of that.
    focal: f64,
    /// The likelihood of all later pieces, by this one's level.
    later: PerLevel,
}

impl Outlook {
    /// The likelihood of this piece and all later ones.
    #[inline(always)]
    fn worth(&self) -> PerLevel {
        each(|k| (self.fit[k] + self.focal) * self.later[k])
    }
}

impl WithSimd for Chain<'_> {
    type Output = (Vec<Verdict>, Counts);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let outlooks = self.look_back(simd);
        let (mut verdicts, mut counts) = (Vec::with_capacity(self.own.len()), Counts::NONE);
        // Both know the earlier pieces, and `decided` also takes the verdicts on them as true.
        let (mut earlier, mut decided) = ([0.0; LEVELS], [0.0; LEVELS]);
        for (at, outlook) in outlooks.iter().rev().take(self.own.end).enumerate() {
            let (Outlook { fit, focal, later }, worth) = (outlook, outlook.worth());

            let decided_jump = self.landing(at, &decided);
            let jumps = dot(&decided_jump, &worth) > dot(&decided, &worth);
            decided = if jumps { decided_jump } else { decided };
            let is_focal = 2.0 * focal * dot(&decided, later) > dot(&decided, &worth);
            decided = normalised(&if is_focal { decided } else { each(|k| decided[k] * fit[k]) });

            let landed = self.landing(at, &earlier);
            let reached = each(|k| earlier[k] + landed[k]);
            if at >= self.own.start {
                let share = dot(&reached, &worth).recip();
                let focal_share = focal * dot(&reached, later) * share;
                let as_focal = scaled(
                    &each(|k| fit[k] * self.focal_levels[k]),
                    focal_share / dot(fit, &self.focal_levels),
                );
                let posterior = each(|k| fit[k] * reached[k] * later[k] * share + as_focal[k]);
                verdicts.push(Verdict { jumps, focal: is_focal, states: self.states(&posterior) });

                let entered = each(|k| landed[k] * worth[k] * share);
                // Bins without reads say nothing of the sample's other changes.
                if self.pieces[at].level >= GRID[0] {
                    counts.levels = each(|k| counts.levels[k] + entered[k] + as_focal[k]);
                    counts.focal += focal_share;
                }
                counts.probes[0] += self.pieces[at].probes * posterior[BASELINE];
                counts.probes[1] += self.pieces[at].probes * changed(&posterior);
                counts.at_baseline[usize::from(at > 0)] += entered[BASELINE];
                if at == 0 {
                    counts.sequences += 1.0;
                } else {
                    let jump_worth = self.jump_worth(at, &worth);
                    counts.jumps[0] += earlier[BASELINE] * jump_worth[0] * share;
                    counts.jumps[1] += changed(&earlier) * jump_worth[1] * share;
                }
            }
            earlier = normalised(&each(|k| reached[k] * (fit[k] + focal)));
        }
        counts.levels[BASELINE] = 0.0;
        (verdicts, counts)
    }
}

impl Chain<'_> {
    /// Last piece first.
    #[inline(always)]
    fn look_back<S: Simd>(&self, simd: S) -> Vec<Outlook> {
        let mut outlooks = Vec::with_capacity(self.pieces.len());
        let mut later = [1.0; LEVELS];
        for (at, piece) in self.pieces.iter().enumerate().rev() {
            let fit = likelihood(simd, piece);
            let focal = self.prior.focal_rate * piece.focal_places * dot(&fit, &self.focal_levels);
            let outlook = Outlook { fit, focal, later };
            let worth = outlook.worth();
            let [from_baseline, from_elsewhere] = self.jump_worth(at, &worth);
            later =
                normalised(&each(|k| worth[k] + if k == BASELINE { from_baseline } else { from_elsewhere }));
            outlooks.push(outlook);
        }
        outlooks
    }

    /// Where the mass `from` lands by jumping into the piece `at`. The first piece is entered from nowhere.
    #[inline(always)]
    fn landing(&self, at: usize, from: &PerLevel) -> PerLevel {
        let (Prior { jump_rates, baseline_shares, levels, .. }, places) =
            (self.prior, self.pieces[at].jump_places);
        let (leaving, moving, back) = match at {
            0 => (0.0, 1.0, baseline_shares[0]),
            _ => (
                from[BASELINE] * jump_rates[0] * places,
                changed(from) * jump_rates[1] * places,
                baseline_shares[1],
            ),
        };
        each(|k| if k == BASELINE { moving * back } else { levels[k] * (leaving + moving * (1.0 - back)) })
    }

    /// The worth of jumping into the piece `at`: from the baseline, and from any other level.
    #[inline(always)]
    fn jump_worth(&self, at: usize, worth: &PerLevel) -> [f64; 2] {
        let (Prior { jump_rates, baseline_shares: [_, back], levels, .. }, places) =
            (self.prior, self.pieces[at].jump_places);
        let away = dot(worth, levels);
        [
            jump_rates[0] * places * away,
            jump_rates[1] * places * ((1.0 - back) * away + back * worth[BASELINE]),
        ]
    }

    #[inline(always)]
    fn states(&self, posterior: &PerLevel) -> [f64; 3] {
        let Range { start, end } = self.neutral;
        [0..start, start..end, end..LEVELS].map(|levels| posterior[levels].iter().sum::<f64>().min(1.0))
    }
}

#[inline(always)]
fn likelihood<S: Simd>(simd: S, piece: &Evidence) -> PerLevel {
    /// Far below any prior, and high enough that products stay normal numbers.
    const LEAST_LOG: f64 = -150.0;
    let grid = &*GRID;
    let mut fit = each(|k| grid[k] - piece.level);
    (fit[0], fit[LEVELS - 1]) = (fit[0].min(0.0), fit[LEVELS - 1].max(0.0));
    for (entries, levels) in fit.as_chunks_mut::<LANES>().0.iter_mut().zip(grid.as_chunks().0) {
        let (distance, level) = (Lanes::new(simd, *entries), Lanes::new(simd, *levels));
        let widening = level * level * (piece.relative_variance / piece.variance) + 1.0;
        let misfit = distance * distance / (widening * (piece.df * piece.variance));
        let log = (misfit + 1.0).ln() * (-0.5 * (piece.df + 1.0)) - widening.ln() * 0.5;
        *entries = log.max(log.like(LEAST_LOG)).exp().values;
    }
    fit
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> PerLevel {
    let mut all = [0.0; LEVELS];
    for (k, entry) in all.iter_mut().enumerate() {
        *entry = value(k);
    }
    all
}

#[inline(always)]
fn scaled(a: &PerLevel, factor: f64) -> PerLevel {
    each(|k| a[k] * factor)
}

#[inline(always)]
fn normalised(a: &PerLevel) -> PerLevel {
    scaled(a, (changed(a) + a[BASELINE]).recip())
}

/// The sum over all levels but the baseline.
#[inline(always)]
fn changed(a: &PerLevel) -> f64 {
    const OTHERS: PerLevel = {
        let mut ones = [1.0; LEVELS];
        ones[BASELINE] = 0.0;
        ones
    };
    dot(a, &OTHERS)
}

#[inline(always)]
fn dot(a: &PerLevel, b: &PerLevel) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}
