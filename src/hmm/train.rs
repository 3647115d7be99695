//! Bayesian Baum-Welch: EM on the log-posterior, with the tree search in every M-step.

use rayon::prelude::*;

use super::kernel::WarmUp;
use super::{Emissions, Expectations, Hmm, Prior};
use crate::context::ContextTree;
use crate::error::ensure;
use crate::{Monitor, Profile, Result, random};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Structure {
    /// The best trees when each leaf costs `log_phi`.
    Searched {
        log_phi: f64,
    },
    Complete,
    Fused,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Training {
    /// The most passes over the data.
    pub max_iter: usize,
    /// Training has converged when a pass gains less than this in log-posterior. 0 makes every pass.
    pub tol: f64,
    /// The first run begins at the given model, the others at random transitions.
    pub restarts: usize,
    pub seed: u64,
}

impl Default for Training {
    fn default() -> Self {
        Self { max_iter: 200, tol: 1e-3, restarts: 1, seed: 0 }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    pub model: Hmm,
    /// One for each of the model's tables.
    pub trees: Vec<ContextTree>,
    /// Of the model that entered each pass. Where `max_iter` ended training, `model` is one M-step further.
    pub log_posterior: Vec<f64>,
    pub converged: bool,
}

impl Fit {
    fn last_log_posterior(&self) -> f64 {
        self.log_posterior.last().copied().unwrap_or(f64::NEG_INFINITY)
    }
}

/// The best of the restarts.
pub fn train(
    profile: &Profile,
    start: &Hmm,
    prior: &Prior,
    structure: Structure,
    training: &Training,
    monitor: &Monitor,
) -> Result<Fit> {
    let fits = train_grid(profile, start, prior, &[structure], training, monitor)?.into_iter().flatten();
    Ok(fits
        .reduce(|best, fit| if fit.last_log_posterior() > best.last_log_posterior() { fit } else { best })
        .expect("one run at least"))
}

/// For each restart, in parallel, a fit with each of the `structures`. Each fit begins where the one before ended.
pub fn train_grid(
    profile: &Profile,
    start: &Hmm,
    prior: &Prior,
    structures: &[Structure],
    training: &Training,
    monitor: &Monitor,
) -> Result<Vec<Vec<Fit>>> {
    ensure!(training.max_iter > 0 && training.restarts > 0, "max_iter and restarts must be at least 1");
    ensure!(
        (start.states(), start.tables().len()) == (prior.emissions.len(), prior.tables.len()),
        "the starting model and the prior must have the same states and order"
    );
    ensure!(
        start.tables().iter().flatten().all(|&cell| cell > 0.0),
        "starting probabilities must be positive"
    );
    ensure!(
        start.emissions().means.is_sorted_by(|a, b| a < b),
        "the starting means must rise from the first state to the last"
    );
    monitor.expect(training.restarts * structures.len() * training.max_iter);
    let run = |restart: usize| {
        let mut model = match restart {
            0 => start.clone(),
            _ => prior.random_start(start, &mut random::stream(training.seed, &[restart]))?,
        };
        let step = |&structure| {
            let fit = Trainer { profile, prior, structure }.climb(&model, training, monitor)?;
            model = fit.model.clone();
            Ok(fit)
        };
        structures.iter().map(step).collect()
    };
    (0..training.restarts).into_par_iter().map(run).collect()
}

struct Trainer<'a> {
    profile: &'a Profile<'a>,
    prior: &'a Prior,
    structure: Structure,
}

impl Trainer<'_> {
    fn climb(&self, start: &Hmm, training: &Training, monitor: &Monitor) -> Result<Fit> {
        let (first_tree, log_phi): (fn(usize, usize) -> ContextTree, f64) = match self.structure {
            Structure::Searched { log_phi } => (ContextTree::complete, log_phi),
            Structure::Complete => (ContextTree::complete, 0.0),
            Structure::Fused => (ContextTree::fused, 0.0),
        };
        let trees: Vec<_> = (0..=start.order()).map(|height| first_tree(start.states(), height)).collect();
        let tables =
            trees.iter().zip(start.tables()).map(|(tree, table)| tree.probabilities(table)).collect();
        let model = Hmm::new(tables, start.emissions().clone())?;
        let mut fit = Fit { model, trees, log_posterior: Vec::new(), converged: false };
        let mut warm_up = WarmUp::default();
        while fit.log_posterior.len() < training.max_iter && !fit.converged {
            let expected = fit.model.next_expectations(self.profile, &mut warm_up, monitor)?;
            let log_posterior =
                expected.log_likelihood + self.prior.log_density(&fit.model, &fit.trees, log_phi);
            fit.converged = training.tol > 0.0 && log_posterior - fit.last_log_posterior() < training.tol;
            fit.log_posterior.push(log_posterior);
            if !fit.converged {
                self.maximise(&mut fit, &expected)?;
            }
            monitor.advance(1)?;
        }
        monitor.advance(training.max_iter - fit.log_posterior.len())?;
        Ok(fit)
    }

    fn maximise(&self, fit: &mut Fit, expected: &Expectations) -> Result<()> {
        let mut tables = Vec::new();
        for ((prior, counts), tree) in self.prior.tables.iter().zip(&expected.counts).zip(&mut fit.trees) {
            if let Structure::Searched { log_phi } = self.structure {
                *tree = prior.search(counts, log_phi);
            }
            tables.push(prior.estimate(tree, counts));
        }
        fit.model = Hmm::new(tables, self.best_emissions(fit.model.emissions(), expected)?)?;
        Ok(())
    }

    fn best_emissions(&self, old: &Emissions, expected: &Expectations) -> Result<Emissions> {
        let states = || self.prior.emissions.iter().zip(&expected.moments).zip(&old.means);
        let mut means: Vec<_> =
            states().map(|((prior, moments), &origin)| prior.best_mean(moments, origin)).collect();
        // States keep their meaning. Staying put cannot lower the log-posterior either.
        while let Some(crossed) = means.windows(2).position(|pair| pair[0] >= pair[1]) {
            means[crossed..crossed + 2].copy_from_slice(&old.means[crossed..crossed + 2]);
        }
        let sds = states()
            .zip(&means)
            .map(|(((prior, moments), &origin), &mean)| prior.best_sd(moments, origin, mean));
        let sds = sds.collect();
        Emissions::new(means, sds, old.df)
    }
}
