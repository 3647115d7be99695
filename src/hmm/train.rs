//! Bayesian Baum-Welch: EM on the log-posterior, with the tree search in every M-step.

use rayon::prelude::*;

use super::acceleration::{Squarem, score_df};
use super::kernel::WarmUp;
use super::prior::best_outlier_rate;
use super::{Emissions, Expectations, Hmm, Outliers, Prior};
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
    /// Whether to extrapolate along the path of EM, which reaches an optimum in fewer passes.
    pub accelerate: bool,
    /// If given, the degrees of freedom are learnt, with a log-prior of minus this over `df`.
    /// Otherwise they stay those of the starting model.
    pub df_penalty: Option<f64>,
}

impl Default for Training {
    fn default() -> Self {
        Self { max_iter: 200, tol: 1e-3, restarts: 1, seed: 0, accelerate: true, df_penalty: None }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    pub model: Hmm,
    /// There is one tree for each of the model's tables.
    pub trees: Vec<ContextTree>,
    /// The log-posterior of the best model up to each pass. Where `max_iter` ended training, `model` is one
    /// M-step further.
    pub log_posterior: Vec<f64>,
    pub converged: bool,
}

impl Fit {
    fn last_log_posterior(&self) -> f64 {
        self.log_posterior.last().copied().unwrap_or(f64::NEG_INFINITY)
    }
}

/// Trains every restart, and returns the one with the highest log-posterior.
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
    monitor.expect(training.restarts * structures.len() * training.max_iter);
    let observed = profile.values().iter().filter(|value| !value.is_nan()).count();
    let run = |restart: usize| {
        let mut model = match restart {
            0 => start.clone(),
            _ => prior.random_start(start, &mut random::stream(training.seed, &[restart]))?,
        };
        let step = |&structure| {
            let fit = Trainer { profile, observed, prior, structure }.fit(&model, training, monitor)?;
            model = fit.model.clone();
            Ok(fit)
        };
        structures.iter().map(step).collect()
    };
    (0..training.restarts).into_par_iter().map(run).collect()
}

struct Trainer<'a> {
    profile: &'a Profile<'a>,
    /// The number of probes that have a value.
    observed: usize,
    prior: &'a Prior,
    structure: Structure,
}

/// How the model that enters a pass was found. Only a plain EM step is sure not to lower the log-posterior.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Plain,
    DfScored,
    Extrapolated,
}

impl Trainer<'_> {
    fn fit(&self, start: &Hmm, training: &Training, monitor: &Monitor) -> Result<Fit> {
        let (first_tree, log_phi): (fn(usize, usize) -> ContextTree, f64) = match self.structure {
            Structure::Searched { log_phi } => (ContextTree::complete, log_phi),
            Structure::Complete => (ContextTree::complete, 0.0),
            Structure::Fused => (ContextTree::fused, 0.0),
        };
        let trees: Vec<_> = (0..=start.order()).map(|height| first_tree(start.states(), height)).collect();
        // `fit.model` is always the plain EM step, to fall back on when a bolder candidate fails.
        let mut fit = Fit {
            model: self.constrained(start, &trees)?,
            trees,
            log_posterior: Vec::new(),
            converged: false,
        };
        let (mut candidate, mut step) = (fit.model.clone(), Step::Plain);
        let (mut warm_up, mut squarem, mut df_damping) = (WarmUp::default(), Squarem::new(), 1.0);
        while fit.log_posterior.len() < training.max_iter {
            let expected = candidate.next_expectations(self.profile, &mut warm_up, monitor)?;
            monitor.advance(1)?;
            let df_penalty =
                training.df_penalty.zip(candidate.emissions().df).map_or(0.0, |(penalty, df)| penalty / df);
            let log_posterior = expected.log_likelihood - df_penalty
                + self.prior.log_density(&candidate, &fit.trees, log_phi);
            let gain = log_posterior - fit.last_log_posterior();
            if step != Step::Plain && (gain < 0.0 || gain.is_nan()) {
                fit.log_posterior.push(fit.last_log_posterior());
                df_damping *= if step == Step::DfScored { 0.5 } else { 1.0 };
                squarem.reject();
                (candidate, step) = (fit.model.clone(), Step::Plain);
                continue;
            }
            fit.log_posterior.push(log_posterior);
            // An extrapolation that gains little may have jumped across the optimum.
            if training.tol > 0.0 && gain < training.tol && step != Step::Extrapolated {
                (fit.model, fit.converged) = (candidate, true);
                break;
            }
            fit.model = self.maximise(candidate.emissions(), &expected, &mut fit.trees)?;
            (candidate, step) = if let Some(penalty) = training.df_penalty {
                let emissions = score_df(
                    candidate.emissions(),
                    &expected,
                    fit.model.emissions(),
                    &self.prior.emissions,
                    penalty,
                    df_damping,
                )?;
                (Hmm::new(fit.model.tables().to_vec(), emissions)?, Step::DfScored)
            } else {
                (fit.model.clone(), Step::Plain)
            };
            if training.accelerate
                && let Some(further) = squarem.extrapolate(&candidate, &expected)
                && let Ok(further) = self.constrained(&further, &fit.trees)
            {
                (candidate, step) = (further, Step::Extrapolated);
            }
        }
        monitor.advance(training.max_iter - fit.log_posterior.len())?;
        Ok(fit)
    }

    /// The model with the rows of each leaf averaged, and with its means in the ranges of their priors.
    fn constrained(&self, model: &Hmm, trees: &[ContextTree]) -> Result<Hmm> {
        let Emissions { means, sds, df, outliers, .. } = model.emissions().clone();
        let means: Vec<_> =
            self.prior.emissions.iter().zip(means).map(|(prior, mean)| prior.confined(mean)).collect();
        ensure!(
            means.is_sorted_by(|a, b| a < b),
            "the starting means must rise from the first state to the last"
        );
        let tables =
            trees.iter().zip(model.tables()).map(|(tree, table)| tree.probabilities(table)).collect();
        Hmm::new(tables, Emissions::with_outliers(means, sds, df, outliers)?)
    }

    /// The M-step. Where the trees are searched, it replaces them.
    fn maximise(&self, old: &Emissions, expected: &Expectations, trees: &mut [ContextTree]) -> Result<Hmm> {
        let mut tables = Vec::new();
        for (height, (prior, tree)) in self.prior.tables.iter().zip(trees).enumerate() {
            let counts = expected.counts[height].iter().zip(self.prior.imagined_counts(height));
            let counts = &counts.map(|(expected, imagined)| expected + imagined).collect::<Vec<_>>();
            if let Structure::Searched { log_phi } = self.structure {
                *tree = prior.search(counts, log_phi);
            }
            tables.push(prior.estimate(tree, counts));
        }
        Hmm::new(tables, self.best_emissions(old, expected)?)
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
        let rate =
            best_outlier_rate(expected.moments.iter().map(|moments| moments.outliers).sum(), self.observed);
        let outliers = old.outliers.clone().map(|outliers| Outliers { rate, ..outliers });
        Emissions::with_outliers(means, sds, old.df, outliers)
    }
}
