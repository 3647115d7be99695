//! What broad changes to expect: how often they come, and to which levels.

use super::grid::{self, GRID, LEVELS, PerLevel, RELATIVE_STEP};
use crate::Result;
use crate::auto::Settings;
use crate::error::ensure;

#[derive(Debug, Clone, PartialEq)]
pub struct BroadPrior {
    /// The odds of a jump at a probe: from a neutral level, and from a changed one.
    pub jump_rates: [f64; 2],
    /// The odds that a focal change begins at a probe.
    pub focal_rate: f64,
    /// The chance of a neutral level: at the start of a sequence, and after a jump from a changed level.
    pub neutral_shares: [f64; 2],
    /// The distribution of changed levels over the grid.
    pub levels: PerLevel,
}

/// Expected numbers of events, which follow the fields of [`BroadPrior`].
#[derive(Debug, Clone)]
pub struct Counts {
    pub probes: [f64; 2],
    pub jumps: [f64; 2],
    pub focal: f64,
    pub sequences: f64,
    pub to_neutral: [f64; 2],
    pub levels: PerLevel,
}

impl Counts {
    pub const NONE: Self = Self {
        probes: [0.0; 2],
        jumps: [0.0; 2],
        focal: 0.0,
        sequences: 0.0,
        to_neutral: [0.0; 2],
        levels: [0.0; LEVELS],
    };

    pub fn plus(mut self, other: &Self) -> Self {
        let add =
            |sums: &mut [f64], terms: &[f64]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        add(&mut self.probes, &other.probes);
        add(&mut self.jumps, &other.jumps);
        add(&mut self.to_neutral, &other.to_neutral);
        add(&mut self.levels, &other.levels);
        Self { focal: self.focal + other.focal, sequences: self.sequences + other.sequences, ..self }
    }
}

impl BroadPrior {
    /// For a prior that was read from a file. Within these limits no product in the chain underflows.
    pub(in crate::auto) fn check(&self) -> Result<()> {
        let mut rates = self.jump_rates.iter().chain([&self.focal_rate]);
        ensure!(rates.all(|rate| (1e-20..=1e3).contains(rate)), "the rates of changes must be positive odds");
        let mut shares = self.neutral_shares.iter();
        ensure!(
            shares.all(|share| (1e-12..1.0).contains(share)),
            "the neutral shares must lie between 0 and 1"
        );
        ensure!(
            self.levels.iter().all(|&share| share >= 0.0)
                && (self.levels.iter().sum::<f64>() - 1.0).abs() < 1e-6,
            "the levels' shares must not be negative, and must sum to 1"
        );
        Ok(())
    }

    /// What is assumed before anything is known: a jump in every other sequence, and at each of the `plain_steps`.
    pub(super) fn assumed(probes: usize, sequences: usize, plain_steps: usize, settings: &Settings) -> Self {
        let jumps = sequences as f64 / 2.0 + plain_steps as f64;
        let counts =
            Counts { probes: [probes as f64, 0.0], jumps: [jumps, 0.0], focal: jumps / 2.0, ..Counts::NONE };
        Self::learn(&counts, settings)
    }

    pub(super) fn learn(counts: &Counts, settings: &Settings) -> Self {
        let assumed = settings.prior_changes;
        let probes = counts.probes[0] + counts.probes[1] + settings.prior_probes;
        let probes_per_jump = probes / (counts.jumps[0] + counts.jumps[1] + 1.0);
        let jump_rate =
            |from: usize| (counts.jumps[from] + assumed) / (counts.probes[from] + assumed * probes_per_jump);
        // A level that was seen makes its neighbours likelier too.
        let seen = |k: usize| counts.levels.get(k).copied().unwrap_or(0.0);
        let mut levels = assumed_levels();
        for (k, level) in levels.iter_mut().enumerate() {
            *level = assumed * *level + (seen(k.wrapping_sub(1)) + 2.0 * seen(k) + seen(k + 1)) / 4.0;
        }
        let two_in_three = |hits: f64, tries: f64| (hits + 2.0) / (tries + 3.0);
        Self {
            jump_rates: [jump_rate(0), jump_rate(1)],
            focal_rate: (counts.focal + 0.5) / probes,
            neutral_shares: [
                two_in_three(counts.to_neutral[0], counts.sequences),
                two_in_three(counts.to_neutral[1], counts.jumps[1]),
            ],
            levels: normalised(levels),
        }
    }

    /// With the odds of a changed stretch multiplied by `factor`. Within a sequence, one takes two jumps.
    pub(super) fn with_odds(&self, factor: f64) -> Self {
        let [start, back] = self.neutral_shares;
        Self {
            jump_rates: self.jump_rates.map(|rate| rate * factor.sqrt()),
            focal_rate: self.focal_rate * factor,
            neutral_shares: [start / (start + (1.0 - start) * factor.sqrt()), back],
            levels: self.levels,
        }
    }
}

/// Before any is seen, levels follow a Cauchy law as wide as the loss of one copy in two.
pub fn assumed_density(level: f64) -> f64 {
    (1.0 + level * level).recip()
}

fn assumed_levels() -> PerLevel {
    let mut levels = GRID.map(|level| assumed_density(level) * grid::squared_step(level).sqrt());
    // The ends hold the whole tails.
    levels[0] /= RELATIVE_STEP;
    levels[LEVELS - 1] /= RELATIVE_STEP;
    normalised(levels)
}

pub fn normalised<const N: usize>(weights: [f64; N]) -> [f64; N] {
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}
