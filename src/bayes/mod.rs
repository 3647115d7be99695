//! The four-state Bayesian hidden Markov model of Guha, Li and Neuberg (2008), sampled by Metropolis-within-Gibbs.
//!
//! Each group of chromosomes that share parameters is sampled on its own until its chains agree. Paths are
//! tallied as they are drawn, so memory does not grow with the number of sweeps.

pub mod diagnostics;
pub mod truncated;

mod events;
mod parameters;
mod path;
mod sampler;
mod uniforms;

use std::ops::Range;

use rayon::prelude::*;

use crate::error::ensure;
use crate::hmm::{Outliers, standard_log_peak};
use crate::{Monitor, Profile, Result};
use diagnostics::{Diagnoser, Diagnosis};
use events::Tally;
pub use events::{Event, EventKind};
pub use parameters::{PARAMETERS, Parameters, Prior};
pub use sampler::Sampler;

/// Loss, neutral, one-copy gain and amplification.
pub const STATES: usize = 4;
const LOSS: usize = 0;
const NEUTRAL: usize = 1;
const GAIN: usize = 2;
const AMPLIFICATION: usize = 3;

/// Student-t states with outliers, in place of the published Gaussian ones. These parameters are not sampled.
#[derive(Debug, Clone)]
pub struct HeavyTails {
    /// Odd degrees of freedom make the density a whole power, which is far cheaper than an exponential.
    pub df: u32,
    pub outliers: Outliers,
}

impl HeavyTails {
    pub const MAX_DF: u32 = 31;

    /// The density is proportional to `1 + z² / df` to minus this power.
    #[inline(always)]
    fn power(&self) -> u32 {
        self.df.div_ceil(2)
    }

    /// The density of a state's core at its mean if its sigma is 1, times the core's share.
    fn standard_peak(&self, state: usize) -> f64 {
        standard_log_peak(Some(self.df.into())).exp() * self.outliers.core_share(state)
    }
}

#[derive(Debug, Clone)]
pub struct Options {
    pub prior: Prior,
    pub heavy_tails: Option<HeavyTails>,
    /// The chains start scattered around these means and this standard deviation.
    pub start_means: [f64; STATES],
    pub start_sd: f64,
    /// Log-ratios are cut back to this range, so that a wild one cannot drag a state along.
    pub min_log2: f64,
    pub max_log2: f64,
    /// A probe this far above 0 is never lost, and one this far below never gained or amplified.
    /// Without that, a wide state takes the outliers of both sides.
    pub barrier: f64,
    /// The longest run of amplified probes that is a focal aberration.
    pub max_focal_probes: usize,
    pub chains: usize,
    pub burn_in: usize,
    /// How many sweeps of each chain are kept.
    pub draws: usize,
    pub max_sweeps: usize,
    pub max_rhat: f64,
    pub min_ess: f64,
    pub seed: u64,
}

#[derive(Debug, Clone)]
pub struct Chromosome {
    /// Which of the profile's sequences it has.
    pub sequences: Range<usize>,
    /// Consecutive chromosomes of one group share their parameters.
    pub group: usize,
    /// Whether it informs the group's parameters.
    pub trains: bool,
}

/// The posterior of one group of chromosomes.
#[derive(Debug, Clone)]
pub struct Posterior {
    /// For each probe, the probability of each state.
    pub probabilities: Vec<[f64; STATES]>,
    pub events: Vec<Event>,
    /// One diagnosis for each parameter.
    pub diagnoses: Vec<Diagnosis>,
    /// The sweeps that each chain made, burn-in included.
    pub sweeps: usize,
    pub converged: bool,
}

/// One posterior for each group of chromosomes, and each parameter's draws by group, then chain, then sweep.
pub fn sample(
    profile: &Profile,
    chromosomes: &[Chromosome],
    options: &Options,
    monitor: &Monitor,
) -> Result<(Vec<Posterior>, Vec<Vec<f64>>)> {
    profile.require_complete()?;
    let covered = chromosomes.iter().try_fold(0, |next, Chromosome { sequences, .. }| {
        (sequences.start == next && !sequences.is_empty()).then_some(sequences.end)
    });
    ensure!(covered == Some(profile.sequences().len()), "the chromosomes must cover the sequences in order");
    ensure!(options.chains > 0 && options.draws >= 4, "there must be a chain and at least 4 draws");
    ensure!(
        options.burn_in + options.draws <= options.max_sweeps,
        "max_sweeps must be at least burn_in + draws, which is {}",
        options.burn_in + options.draws
    );
    if let Some(HeavyTails { df, outliers }) = &options.heavy_tails {
        ensure!(
            df % 2 == 1 && *df <= HeavyTails::MAX_DF,
            "df must be odd and at most {}",
            HeavyTails::MAX_DF
        );
        outliers.check(STATES)?;
    }
    monitor.expect(profile.values().len() * options.planned_sweeps());
    let diagnoser = Diagnoser::new(options.chains, options.draws);
    let groups: Vec<_> = chromosomes.chunk_by(|a, b| a.group == b.group).collect();
    let kept = options.chains * options.draws;
    let mut draws: Vec<_> = (0..PARAMETERS).map(|_| vec![0.0; groups.len() * kept]).collect();
    let mut columns: Vec<_> = draws.iter_mut().map(|column| column.chunks_mut(kept)).collect();
    let with_draws = |group| (group, columns.iter_mut().filter_map(Iterator::next).collect());
    let tasks: Vec<_> = groups.into_iter().map(with_draws).collect();
    let run = |(group, draws)| converge(profile, group, options, &diagnoser, draws, monitor);
    let posteriors = tasks.into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    Ok((posteriors, draws))
}

impl Options {
    /// The sweeps from one kept draw to the next in each round that `max_sweeps` leaves room for.
    fn thinnings(&self) -> impl Iterator<Item = usize> {
        let rounds = ((self.max_sweeps - self.burn_in) / self.draws + 1).ilog2();
        (0..rounds).map(|round| 1 << round)
    }

    fn planned_sweeps(&self) -> usize {
        self.burn_in + self.draws * self.thinnings().sum::<usize>()
    }
}

/// Samples in rounds. While the chains disagree, all so far becomes burn-in and a round twice as long follows.
fn converge(
    profile: &Profile,
    group: &[Chromosome],
    options: &Options,
    diagnoser: &Diagnoser,
    mut draws: Vec<&mut [f64]>,
    monitor: &Monitor,
) -> Result<Posterior> {
    let mut sampler = Sampler::new(profile, group, options);
    let probes = sampler.probes();
    let mut tally = Tally::new(profile, group, options.max_focal_probes);
    let (mut diagnoses, mut converged) = (Vec::<Diagnosis>::new(), false);
    let run = |sampler: &mut Sampler, sweeps: usize| {
        (0..sweeps).try_for_each(|_| {
            sampler.sweep();
            monitor.advance(probes)
        })
    };
    // The chains get a third of the burn-in to find their modes, and a third to part again after any restart.
    for third in 0..3 {
        sampler.restart_stuck_chains();
        run(&mut sampler, (options.burn_in + third) / 3)?;
    }
    for thinning in options.thinnings() {
        if thinning > 1 {
            sampler.restart_stuck_chains();
        }
        tally.clear();
        for draw in 0..options.draws {
            run(&mut sampler, thinning)?;
            for (number, (runs, parameters)) in sampler.runs().iter().zip(&sampler.parameters).enumerate() {
                tally.add(runs, parameters);
                for (draws, value) in draws.iter_mut().zip(parameters.values()) {
                    draws[number * options.draws + draw] = value;
                }
            }
        }
        let diagnose = |draws: &&mut [f64]| monitor.check().map(|()| diagnoser.diagnose(draws));
        diagnoses = draws.par_iter().map(diagnose).collect::<Result<_>>()?;
        converged = diagnoses.iter().all(|one| one.rhat <= options.max_rhat && one.ess >= options.min_ess);
        if converged {
            break;
        }
    }
    let sweeps = sampler.sweeps;
    monitor.advance(probes * (options.planned_sweeps() - sweeps))?;
    let last_draws = std::mem::take(&mut sampler.parameters);
    drop(sampler);
    let probabilities = tally.probabilities();
    if let Some(tails) = &options.heavy_tails {
        tally.add_outliers(tails, &last_draws, &probabilities);
    }
    let events = tally.events();
    Ok(Posterior { probabilities, events, diagnoses, sweeps, converged })
}
