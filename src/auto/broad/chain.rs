//! The hidden Markov model whose observations are pieces and whose states are levels.
//!
//! Between two pieces the level stays or jumps. A piece may also be *focal*: it has a level of its own, and the
//! chain passes under it unchanged. Where a jump lands depends only on whether it leaves a neutral level or a
//! changed one, so a step costs one pass over the states.

use std::ops::Range;

use super::grid::{BASELINE, GRID, LEVELS};
use super::prior::{BroadPrior, Counts, normalised};
use crate::auto::Settings;
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// The first [`LEVELS`] states are changed levels. The rest are neutral, and span ±3.75 times the neutral spread.
const NEUTRAL_STATES: usize = 16;
pub const STATES: usize = LEVELS + NEUTRAL_STATES;
pub type PerState = [f64; STATES];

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
pub struct Decoded {
    /// Whether a jump into this piece is likelier than not, given all the data and the earlier decisions.
    pub jumps: bool,
    /// The same for its being focal.
    pub focal: bool,
    /// The posterior probabilities of loss, neutral and gain.
    pub states: [f64; 3],
}

/// The states, and the distributions over them that the prior implies.
#[derive(Debug, Clone)]
pub struct Chain {
    pub levels: PerState,
    pub at_start: PerState,
    /// Where a jump lands: from a neutral level, and from a changed one.
    pub after_jump: [PerState; 2],
    pub focal_levels: PerState,
    pub jump_rates: [f64; 2],
    pub focal_rate: f64,
    /// A level this far from the baseline is as likely to be changed as neutral.
    pub band: f64,
}

impl Chain {
    /// Neutral levels are Gaussian around the baseline, with the standard deviation `spread`.
    pub fn new(prior: &BroadPrior, spread: f64, settings: &Settings) -> Self {
        let prior = prior.with_odds(settings.odds());
        let spread = spread / settings.sensitivity;
        let band = settings.band_spreads * spread;
        let deviations: [f64; NEUTRAL_STATES] = std::array::from_fn(|k| (k as f64 - 7.5) / 2.0);
        let neutral = normalised(deviations.map(|z| (-z * z / 2.0).exp()));
        let changed: [f64; LEVELS] = normalised(std::array::from_fn(|k| {
            if GRID[k].abs() < band.min(GRID[LEVELS - 1]) { 0.0 } else { prior.levels[k].max(f64::EPSILON) }
        }));
        let mixed = |share: f64| {
            each(|k| if k < LEVELS { (1.0 - share) * changed[k] } else { share * neutral[k - LEVELS] })
        };
        Self {
            levels: each(|k| if k < LEVELS { GRID[k] } else { spread * deviations[k - LEVELS] }),
            at_start: mixed(prior.neutral_shares[0]),
            after_jump: [mixed(settings.neutral_step_share), mixed(prior.neutral_shares[1])],
            focal_levels: mixed(settings.neutral_step_share),
            jump_rates: prior.jump_rates,
            focal_rate: prior.focal_rate,
            band,
        }
    }

    /// The decisions on the pieces `own`, and the events expected among them.
    pub fn decode(&self, pieces: &[Evidence], own: Range<usize>) -> (Vec<Decoded>, Counts) {
        dispatch(ForwardBackward { chain: self, pieces, own })
    }
}

struct ForwardBackward<'a> {
    chain: &'a Chain,
    pieces: &'a [Evidence],
    own: Range<usize>,
}

/// What the backward pass knows of a piece.
struct BackwardStep {
    /// Its likelihood in each state.
    emission: PerState,
    /// Its likelihood as a focal piece, times the odds of that.
    focal: f64,
    /// The likelihood of all later pieces, by this one's state.
    backward: PerState,
}

impl BackwardStep {
    /// The likelihood of this piece and all later ones.
    #[inline(always)]
    fn onward(&self) -> PerState {
        each(|k| (self.emission[k] + self.focal) * self.backward[k])
    }
}

impl WithSimd for ForwardBackward<'_> {
    type Output = (Vec<Decoded>, Counts);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (steps, focal_levels) = (self.backward(simd), &self.chain.focal_levels);
        let (mut decoded, mut counts) = (Vec::with_capacity(self.own.len()), Counts::NONE);
        // Both are forward messages, and `decided` also takes the earlier decisions as true.
        let (mut forward, mut decided) = ([0.0; STATES], [0.0; STATES]);
        for (at, step) in steps.iter().rev().take(self.own.end).enumerate() {
            let (BackwardStep { emission, focal, backward }, onward) = (step, step.onward());

            let decided_jump = self.landing(at, &decided);
            let jumps = dot(&decided_jump, &onward) > dot(&decided, &onward);
            decided = if jumps { decided_jump } else { decided };
            let is_focal = 2.0 * focal * dot(&decided, backward) > dot(&decided, &onward);
            decided = rescaled(&if is_focal { decided } else { each(|k| decided[k] * emission[k]) });

            let landed = self.landing(at, &forward);
            let reached = each(|k| forward[k] + landed[k]);
            if at >= self.own.start {
                let normaliser = dot(&reached, &onward).recip();
                let focal_chance = focal * dot(&reached, backward) * normaliser;
                let per_focal_level = focal_chance / dot(emission, focal_levels);
                let as_focal = each(|k| emission[k] * focal_levels[k] * per_focal_level);
                let posterior = each(|k| emission[k] * reached[k] * backward[k] * normaliser + as_focal[k]);
                let states = [0..BASELINE, LEVELS..STATES, BASELINE..LEVELS]
                    .map(|states| sum(&posterior[states]).min(1.0));
                decoded.push(Decoded { jumps, focal: is_focal, states });

                let entered = each(|k| landed[k] * onward[k] * normaliser);
                for k in 0..LEVELS {
                    counts.levels[k] += entered[k] + as_focal[k];
                }
                counts.focal += focal_chance;
                counts.probes[0] += self.pieces[at].probes * states[1];
                counts.probes[1] += self.pieces[at].probes * (states[0] + states[2]);
                if at == 0 {
                    counts.sequences += 1.0;
                    counts.to_neutral[0] += sum(&entered[LEVELS..]);
                } else {
                    let (from, jumping) = (neutral_and_changed(&forward), self.jumping(at, &onward));
                    let from_changed = self.landing(at, &each(|k| if k < LEVELS { forward[k] } else { 0.0 }));
                    counts.to_neutral[1] +=
                        sum(&each(|k| from_changed[k] * onward[k])[LEVELS..]) * normaliser;
                    counts.jumps =
                        [0, 1].map(|kind| counts.jumps[kind] + from[kind] * jumping[kind] * normaliser);
                }
            }
            forward = rescaled(&each(|k| reached[k] * (emission[k] + focal)));
        }
        (decoded, counts)
    }
}

impl ForwardBackward<'_> {
    /// Last piece first.
    #[inline(always)]
    fn backward<S: Simd>(&self, simd: S) -> Vec<BackwardStep> {
        let mut steps = Vec::with_capacity(self.pieces.len());
        let mut backward = [1.0; STATES];
        for (at, piece) in self.pieces.iter().enumerate().rev() {
            let emission = likelihood(simd, piece, &self.chain.levels);
            let focal = self.chain.focal_rate * piece.focal_places * dot(&emission, &self.chain.focal_levels);
            let step = BackwardStep { emission, focal, backward };
            let onward = step.onward();
            let [from_neutral, from_changed] = self.jumping(at, &onward);
            backward = rescaled(&each(|k| onward[k] + if k < LEVELS { from_changed } else { from_neutral }));
            steps.push(step);
        }
        steps
    }

    /// Where the mass `from` lands by jumping into the piece `at`. The first piece is entered from nowhere.
    #[inline(always)]
    fn landing(&self, at: usize, from: &PerState) -> PerState {
        let Chain { at_start, after_jump, jump_rates, .. } = self.chain;
        if at == 0 {
            return *at_start;
        }
        let from = neutral_and_changed(from);
        let leaving = [0, 1].map(|kind| from[kind] * jump_rates[kind] * self.pieces[at].jump_places);
        each(|k| leaving[0] * after_jump[0][k] + leaving[1] * after_jump[1][k])
    }

    /// The likelihood of a jump into the piece `at` and of all that follows: from neutral, and from changed.
    #[inline(always)]
    fn jumping(&self, at: usize, onward: &PerState) -> [f64; 2] {
        let (Chain { after_jump, jump_rates, .. }, places) = (self.chain, self.pieces[at].jump_places);
        [
            jump_rates[0] * places * dot(&after_jump[0], onward),
            jump_rates[1] * places * dot(&after_jump[1], onward),
        ]
    }
}

#[inline(always)]
fn likelihood<S: Simd>(simd: S, piece: &Evidence, levels: &PerState) -> PerState {
    /// Far below any prior, and high enough that products stay normal numbers.
    const LEAST_LOG: f64 = -150.0;
    let observed = piece.level.clamp(GRID[0], GRID[LEVELS - 1]);
    let mut emission = [0.0; STATES];
    for (entries, levels) in emission.as_chunks_mut::<LANES>().0.iter_mut().zip(levels.as_chunks().0) {
        let level = Lanes::new(simd, *levels);
        let widening = level * level * (piece.relative_variance / piece.variance) + 1.0;
        let squared_z = (level - observed) * (level - observed) / (widening * piece.variance);
        let log = (squared_z * piece.df.recip() + 1.0).ln() * (-0.5 * (piece.df + 1.0)) - widening.ln() * 0.5;
        *entries = log.max(log.like(LEAST_LOG)).exp().values;
    }
    emission
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> PerState {
    let mut all = [0.0; STATES];
    for (k, entry) in all.iter_mut().enumerate() {
        *entry = value(k);
    }
    all
}

#[inline(always)]
fn neutral_and_changed(mass: &PerState) -> [f64; 2] {
    [sum(&mass[LEVELS..]), sum(&mass[..LEVELS])]
}

#[inline(always)]
fn rescaled(mass: &PerState) -> PerState {
    let factor = sum(mass).recip();
    each(|k| mass[k] * factor)
}

#[inline(always)]
fn dot(a: &PerState, b: &PerState) -> f64 {
    sum(&each(|k| a[k] * b[k]))
}

/// Of a whole number of vectors.
#[inline(always)]
pub fn sum(terms: &[f64]) -> f64 {
    let mut sums = [0.0; LANES];
    for chunk in terms.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            sums[lane] += chunk[lane];
        }
    }
    ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]))
}
