//! What changes to expect: how often they come, and to which levels.

use super::grid::{self, BASELINE, GRID, LEVELS, PerLevel, RELATIVE_STEP};
use crate::Result;
use crate::error::ensure;

/// Every sample is taken to have shown one jump and half a focal change in this many further probes.
const PRIOR_PROBES: f64 = 500.0;
/// What the vague distribution of levels, and the overall rate of jumps, are worth in changes seen.
const PRIOR_CHANGES: f64 = 5.0;
/// The vague distribution is a Cauchy law as wide as the loss of one copy in two,
const VAGUE_WIDTH: f64 = 1.0;
/// less the changes smaller than this, which waves mimic.
const VAGUE_GAP: f64 = 0.2;

#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    /// The odds of a jump at a probe: from the baseline, and from any other level.
    pub jump_rates: [f64; 2],
    /// The odds that a focal change begins at a probe.
    pub focal_rate: f64,
    /// The chance of the baseline: at the start of a sequence, and after a jump from another level.
    pub baseline_shares: [f64; 2],
    /// The distribution of the other levels.
    pub levels: PerLevel,
}

/// Expected numbers of events, which follow the fields of [`Prior`].
#[derive(Debug, Clone)]
pub struct Counts {
    pub probes: [f64; 2],
    pub jumps: [f64; 2],
    pub focal: f64,
    pub sequences: f64,
    pub at_baseline: [f64; 2],
    pub levels: PerLevel,
}

impl Counts {
    pub const NONE: Self = Self {
        probes: [0.0; 2],
        jumps: [0.0; 2],
        focal: 0.0,
        sequences: 0.0,
        at_baseline: [0.0; 2],
        levels: [0.0; LEVELS],
    };

    pub(super) fn plus(mut self, other: &Self) -> Self {
        let add =
            |sums: &mut [f64], terms: &[f64]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        add(&mut self.probes, &other.probes);
        add(&mut self.jumps, &other.jumps);
        add(&mut self.at_baseline, &other.at_baseline);
        add(&mut self.levels, &other.levels);
        Self { focal: self.focal + other.focal, sequences: self.sequences + other.sequences, ..self }
    }
}

impl Prior {
    /// For a prior that was read from a file. Within these limits no product in the chain underflows.
    pub fn check(&self) -> Result<()> {
        let mut rates = self.jump_rates.iter().chain([&self.focal_rate]);
        ensure!(rates.all(|rate| (1e-20..=1e3).contains(rate)), "the rates of changes must be positive odds");
        let mut shares = self.baseline_shares.iter();
        ensure!(
            shares.all(|share| (1e-12..1.0).contains(share)),
            "the baseline's shares must lie between 0 and 1"
        );
        let usable = |(k, &share): (usize, &f64)| if k == BASELINE { share == 0.0 } else { share >= 1e-20 };
        ensure!(
            self.levels.iter().enumerate().all(usable)
                && (self.levels.iter().sum::<f64>() - 1.0).abs() < 1e-6,
            "the levels' shares must be positive, but 0 at the baseline, and sum to 1"
        );
        Ok(())
    }

    /// What is assumed before anything is known: a jump in every other sequence.
    pub(super) fn assumed(probes: usize, sequences: usize) -> Self {
        let jumps = sequences as f64 / 2.0;
        Self::learn(&Counts {
            probes: [probes as f64, 0.0],
            jumps: [jumps, 0.0],
            focal: jumps / 2.0,
            ..Counts::NONE
        })
    }

    pub(super) fn learn(counts: &Counts) -> Self {
        let probes = counts.probes[0] + counts.probes[1] + PRIOR_PROBES;
        let probes_per_jump = probes / (counts.jumps[0] + counts.jumps[1] + 1.0);
        let jump_rate = |from: usize| {
            (counts.jumps[from] + PRIOR_CHANGES) / (counts.probes[from] + PRIOR_CHANGES * probes_per_jump)
        };
        // A level that was seen makes its neighbours likelier too.
        let seen = |k: usize| counts.levels.get(k).copied().unwrap_or(0.0);
        let mut levels = vague_levels();
        for (k, level) in levels.iter_mut().enumerate().filter(|&(k, _)| k != BASELINE) {
            *level = PRIOR_CHANGES * *level + (seen(k.wrapping_sub(1)) + 2.0 * seen(k) + seen(k + 1)) / 4.0;
        }
        let two_in_three = |hits: f64, tries: f64| (hits + 2.0) / (tries + 3.0);
        Self {
            jump_rates: [jump_rate(0), jump_rate(1)],
            focal_rate: (counts.focal + 0.5) / probes,
            baseline_shares: [
                two_in_three(counts.at_baseline[0], counts.sequences),
                two_in_three(counts.at_baseline[1], counts.jumps[1]),
            ],
            levels: normalised(levels),
        }
    }

    /// With the odds of a changed stretch multiplied by `factor`. Within a sequence, one takes two jumps.
    pub(super) fn with_odds(&self, factor: f64) -> Self {
        let [start, back] = self.baseline_shares;
        Self {
            jump_rates: self.jump_rates.map(|rate| rate * factor.sqrt()),
            focal_rate: self.focal_rate * factor,
            baseline_shares: [start / (start + (1.0 - start) * factor.sqrt()), back],
            levels: self.levels,
        }
    }
}

fn vague_levels() -> PerLevel {
    let mut levels = GRID.map(|level| {
        let density = -(-(level / VAGUE_GAP).powi(2)).exp_m1() / (1.0 + (level / VAGUE_WIDTH).powi(2));
        density * grid::squared_step(level).sqrt()
    });
    // The ends hold the whole tails.
    levels[0] /= RELATIVE_STEP;
    levels[LEVELS - 1] /= RELATIVE_STEP;
    normalised(levels)
}

fn normalised(weights: PerLevel) -> PerLevel {
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}
