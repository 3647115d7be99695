//! The four-state Bayesian hidden Markov model of Guha, Li and Neuberg (2008), sampled by Metropolis-within-Gibbs.
//!
//! Each chromosome, or the pooled genome, is sampled on its own until its chains agree. Paths are tallied as
//! they are drawn, so memory does not grow with the number of sweeps.

pub mod diagnostics;
pub mod truncated;

mod events;
mod parameters;
mod path;
mod sampler;

use std::ops::Range;

use rayon::prelude::*;

use crate::error::ensure;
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

#[derive(Debug, Clone)]
pub struct Options {
    pub prior: Prior,
    /// Log-ratios are cut back to this range, so that a wild one cannot drag a state along.
    pub limits: [f64; 2],
    /// A probe this far above 0 is never lost, and one this far below never gained or amplified.
    /// Without that, a wide state takes the outliers of both sides.
    pub barrier: f64,
    /// The longest run of amplified probes that is a focal aberration.
    pub max_focal_probes: usize,
    pub pooled: bool,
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
    /// Whether it informs pooled parameters.
    pub trains: bool,
}

/// The posterior of one chromosome, or of the pooled genome.
#[derive(Debug, Clone)]
pub struct Posterior {
    /// Of each probe's states.
    pub probabilities: Vec<[f64; STATES]>,
    pub events: Vec<Event>,
    /// By parameter, then chain, then draw.
    pub draws: Vec<f64>,
    /// By parameter.
    pub diagnoses: Vec<Diagnosis>,
    /// Of each chain, burn-in included.
    pub sweeps: usize,
    pub converged: bool,
}

/// One posterior for each chromosome, or one in all if they are pooled.
pub fn sample(
    profile: &Profile,
    chromosomes: &[Chromosome],
    options: &Options,
    monitor: &Monitor,
) -> Result<Vec<Posterior>> {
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
    monitor.expect(profile.values().len() * options.planned_sweeps());
    let diagnoser = Diagnoser::new(options.chains, options.draws);
    chromosomes
        .par_chunks(if options.pooled { chromosomes.len() } else { 1 })
        .with_max_len(1)
        .map(|group| converge(profile, group, options, &diagnoser, monitor))
        .collect()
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
    monitor: &Monitor,
) -> Result<Posterior> {
    let mut sampler = Sampler::new(profile, group, options);
    let probes = sampler.probes();
    let mut tally = Tally::new(profile, group, options.max_focal_probes);
    let kept = options.chains * options.draws;
    let (mut draws, mut diagnoses, mut converged) =
        (vec![0.0; PARAMETERS * kept], Vec::<Diagnosis>::new(), false);
    let run = |sampler: &mut Sampler, sweeps: usize| {
        (0..sweeps).try_for_each(|_| {
            sampler.sweep();
            monitor.advance(probes)
        })
    };
    run(&mut sampler, options.burn_in)?;
    for thinning in options.thinnings() {
        tally.clear();
        for draw in 0..options.draws {
            run(&mut sampler, thinning)?;
            for (number, chain) in sampler.chains.iter().enumerate() {
                tally.add(&chain.runs, &chain.parameters);
                for (parameter, value) in chain.parameters.values().enumerate() {
                    draws[parameter * kept + number * options.draws + draw] = value;
                }
            }
        }
        let diagnose = |draws| monitor.check().map(|()| diagnoser.diagnose(draws));
        diagnoses = draws.par_chunks(kept).map(diagnose).collect::<Result<_>>()?;
        converged = diagnoses.iter().all(|one| one.rhat <= options.max_rhat && one.ess >= options.min_ess);
        if converged {
            break;
        }
    }
    let sweeps = sampler.sweeps;
    monitor.advance(probes * (options.planned_sweeps() - sweeps))?;
    drop(sampler);
    let (probabilities, events) = (tally.probabilities(), tally.events());
    Ok(Posterior { probabilities, events, draws, diagnoses, sweeps, converged })
}
