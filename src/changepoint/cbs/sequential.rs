//! A permutation test that stops as soon as its decision is settled.

use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::permutation::MAX_ROTATIONS;
use super::{Null, Options, Scratch};
use crate::random::Stream;
use crate::simd::LANES;
use crate::{Monitor, Result};

/// From so many probes on, the threads share a test's permutations.
const PARALLEL_PROBES: usize = 8192;

/// Missing a change by stopping early is made this much rarer than declaring one: it costs few permutations.
const MISS_FACTOR: f64 = 0.1;

/// Whether the permutation p-value is at most `level`.
pub(super) fn is_significant(
    null: &impl Null,
    level: f64,
    options: &Options,
    random: &mut Stream,
    monitor: &Monitor,
) -> Result<bool> {
    let mut test = SequentialTest::new(level, options.nperm, options.eta);
    // Rounds are seeded and counted in order, so it does not matter how many run at once.
    let mut seeds = Stream::seed_from_u64(random.next_u64());
    let at_once = if null.probes() < PARALLEL_PROBES { 1 } else { rayon::current_num_threads() };
    let (mut rounds, mut begun) = (vec![(0, 0, Scratch::default()); at_once], 0);
    loop {
        monitor.check()?;
        for (seed, rotations, _) in &mut rounds {
            // Most tests end within a few permutations, and a small circle has few different rotations.
            (*seed, *rotations) =
                (seeds.next_u64(), (begun / 2).min(null.probes() / (2 * LANES)).clamp(1, MAX_ROTATIONS));
            begun += 1;
        }
        let run = |(seed, rotations, scratch): &mut (u64, usize, Scratch)| {
            null.round(*rotations, &mut Stream::seed_from_u64(*seed), scratch);
        };
        if let [only] = &mut rounds[..] {
            run(only)
        } else {
            rounds.par_iter_mut().for_each(run)
        }
        if let Some(decision) = rounds.iter().find_map(|(_, _, scratch)| test.add(&scratch.outcomes)) {
            return Ok(decision);
        }
    }
}

/// Wald's sequential likelihood ratio test of a p-value equal to the level, against several below and above.
/// By Ville's inequality a ratio passes 1 / eta, at any time, with a chance of at most eta.
struct SequentialTest {
    /// The log likelihood ratios of one permutation that reaches the statistic, and of one that does not.
    /// `lower` has them for alternative p-values below the level, and `higher` for those above it.
    lower: [[f64; 2]; 2],
    higher: [[f64; 2]; 3],
    eta: f64,
    /// The permutations of a test that does not stop early.
    planned: usize,
    /// How many of those may reach the statistic of a significant change.
    allowed: usize,
    done: usize,
    reached: usize,
}

impl SequentialTest {
    fn new(level: f64, planned: usize, eta: f64) -> Self {
        let against = |other: f64| [(other / level).ln(), ((1.0 - other) / (1.0 - level)).ln()];
        Self {
            lower: [0.03, 0.5].map(|factor| against(factor * level)),
            higher: [2.0, 8.0, 64.0].map(|odds| against(odds * level / (1.0 - level + odds * level))),
            eta,
            planned,
            allowed: (level * planned as f64 + 1e-9) as usize,
            done: 0,
            reached: 0,
        }
    }

    /// Takes in whether each of some permutations reached the statistic. Gives the decision once it is settled.
    fn add(&mut self, outcomes: &[bool]) -> Option<bool> {
        let outcomes = &outcomes[..outcomes.len().min(self.planned - self.done)];
        self.done += outcomes.len();
        self.reached += outcomes.iter().filter(|&&reached| reached).count();
        if self.reached > self.allowed || self.favours(&self.higher, MISS_FACTOR * self.eta) {
            Some(false)
        } else if self.reached + (self.planned - self.done) <= self.allowed
            || self.favours(&self.lower, self.eta)
        {
            Some(true)
        } else {
            None
        }
    }

    fn favours(&self, alternatives: &[[f64; 2]], error: f64) -> bool {
        let (reached, missed) = (self.reached as f64, (self.done - self.reached) as f64);
        let best = alternatives.iter().map(|[yes, no]| reached * yes + missed * no).fold(0.0, f64::max);
        best > 1.0 && best >= (alternatives.len() as f64 / error).ln()
    }
}
