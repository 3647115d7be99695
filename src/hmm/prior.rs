//! The priors of a model, their defaults, and the starting values that follow from them.

use rand_distr::{Distribution, Gamma};
use statrs::function::gamma::ln_gamma;

use super::{Anchors, Class, Emissions, Hmm, Moments};
use crate::context::{ContextTree, TreePrior};
use crate::error::ensure;
use crate::random::Stream;
use crate::{Profile, Result, noise};

/// The Beta prior on the outliers' rate is worth one outlier among this many probes.
const PROBES_PER_PRIOR_OUTLIER: f64 = 500.0;

/// `mean ~ N(center, sd² / center_weight)`, and `p(sd)` is proportional to `sd^-(2 shape + 1) exp(-scale / sd²)`.
///
/// The papers call these eta, epsilon, r and alpha.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct EmissionPrior {
    pub center: f64,
    pub center_weight: f64,
    pub shape: f64,
    pub scale: f64,
    /// The mean is confined to this range, which may be infinite.
    pub lowest_mean: f64,
    pub highest_mean: f64,
}

impl EmissionPrior {
    /// Priors that scale with a centred profile's size and noise, and that anchor each state to its class.
    pub fn for_profile(profile: &Profile, classes: &[Class], noise: f64) -> Vec<Self> {
        let probes = profile.values().iter().filter(|value| !value.is_nan()).count().max(1) as f64;
        let [losses, neutrals, gains] =
            Class::THREE.map(|class| classes.iter().filter(|&&other| other == class).count());
        let [below, above] = Anchors::of(profile, noise);
        let centers = (below.levels(losses).into_iter().rev().map(|distance| -distance))
            .chain((0..neutrals).map(|rank| noise * (2 * rank + 1) as f64 / neutrals as f64 - noise))
            .chain(above.levels(gains));
        // Changed states hold few probes. Without firm priors they drift to the neutral noise, or widen to cover it.
        let prior = |(center, &class)| {
            let (share, shape, lowest_mean, highest_mean) = match class {
                Class::Loss => (0.02, 20.0 + 0.02 * probes, f64::NEG_INFINITY, -below.min_change(losses)),
                Class::Neutral => (0.003, 1.0, f64::NEG_INFINITY, f64::INFINITY),
                Class::Gain => (0.02, 20.0 + 0.02 * probes, above.min_change(gains), f64::INFINITY),
            };
            Self {
                center,
                center_weight: share * probes,
                shape,
                scale: shape * noise * noise,
                lowest_mean,
                highest_mean,
            }
        };
        centers.zip(classes).map(prior).collect()
    }

    /// The most probable mean, given moments that were taken about `origin`.
    pub(super) fn best_mean(&self, moments: &Moments, origin: f64) -> f64 {
        let prior_sum = self.center_weight * (self.center - origin);
        self.confined(origin + (prior_sum + moments.first) / (self.center_weight + moments.weight))
    }

    pub(super) fn confined(&self, mean: f64) -> f64 {
        mean.max(self.lowest_mean).min(self.highest_mean)
    }

    /// The most probable standard deviation at a given mean.
    pub(super) fn best_sd(&self, moments: &Moments, origin: f64, mean: f64) -> f64 {
        let moved = mean - origin;
        let squares =
            (moments.second - 2.0 * moved * moments.first + moved * moved * moments.weight).max(0.0);
        let variance = (self.prior_squares(mean) + squares) / (2.0 * self.shape + 2.0 + moments.mass);
        variance.sqrt().max(Emissions::MIN_SD)
    }

    fn log_density(&self, mean: f64, sd: f64) -> f64 {
        let normaliser = (2.0 * self.center_weight / std::f64::consts::PI).ln() / 2.0
            + self.shape * self.scale.ln()
            - ln_gamma(self.shape);
        normaliser - (2.0 * self.shape + 2.0) * sd.ln() - self.prior_squares(mean) / (2.0 * sd * sd)
    }

    /// The derivative of the log-density by the logarithm of the standard deviation.
    pub(super) fn log_sd_score(&self, mean: f64, sd: f64) -> f64 {
        self.prior_squares(mean) / (sd * sd) - (2.0 * self.shape + 2.0)
    }

    /// What the prior adds to the sum of squared residuals.
    fn prior_squares(&self, mean: f64) -> f64 {
        self.center_weight * (mean - self.center).powi(2) + 2.0 * self.scale
    }
}

/// The most probable rate of outliers, given how many of the probes are expected to be one.
pub(super) fn best_outlier_rate(outliers: f64, probes: usize) -> f64 {
    ((outliers + 1.0) / (probes as f64 + PROBES_PER_PRIOR_OUTLIER)).min(0.5)
}

#[derive(Debug, Clone)]
pub struct Prior {
    pub(super) tables: Vec<TreePrior>,
    pub(super) emissions: Vec<EmissionPrior>,
    stickiness: f64,
}

impl Prior {
    /// What each table's pseudocounts add up to by default.
    pub const PSEUDOCOUNTS: f64 = 3.0;

    /// `pseudocounts` has the shape of [`Hmm::tables`].
    pub fn new(pseudocounts: Vec<Vec<f64>>, emissions: Vec<EmissionPrior>) -> Result<Self> {
        ensure!(
            emissions.is_sorted_by(|a, b| a.center < b.center),
            "the prior means must rise from the first state to the last"
        );
        let usable = |prior: &EmissionPrior| {
            prior.center.abs() <= 1e3 * Profile::MAX_VALUE
                && [prior.center_weight, prior.shape, prior.scale]
                    .iter()
                    .all(|value| (1e-100..=1e30).contains(value))
        };
        ensure!(
            emissions.iter().all(usable),
            "the priors' weights, shapes and scales must be positive and finite"
        );
        let tables = pseudocounts.into_iter().enumerate();
        let tables = tables.map(|(height, table)| TreePrior::new(emissions.len(), height, table));
        Ok(Self { tables: tables.collect::<Result<_>>()?, emissions, stickiness: 0.0 })
    }

    /// Even pseudocounts and the default emission priors, for one state for each entry of `classes`.
    pub fn for_profile(profile: &Profile, classes: &[Class], order: usize) -> Result<Self> {
        let tables = (0..=order).map(|height| TreePrior::even(classes.len(), height, Self::PSEUDOCOUNTS));
        Ok(Self {
            tables: tables.collect::<Result<_>>()?,
            emissions: EmissionPrior::for_profile(profile, classes, noise::standard_deviation(profile)),
            stickiness: 0.0,
        })
    }

    /// Adds, for every state and transition matrix, so many imagined steps that stay in the state.
    ///
    /// They count as data and not as pseudocounts, so that they also weigh against fusing different states.
    pub fn with_stickiness(self, stickiness: f64) -> Self {
        Self { stickiness, ..self }
    }

    /// The imagined steps in each cell of the table of one height, spread evenly over the older states.
    pub(super) fn imagined_counts(&self, height: usize) -> impl Iterator<Item = f64> {
        let states = self.emissions.len();
        let count = if height == 0 { 0.0 } else { self.stickiness / states.pow(height as u32 - 1) as f64 };
        (0..).map(move |cell: usize| if cell / states % states == cell % states { count } else { 0.0 })
    }

    pub(super) fn log_density(&self, model: &Hmm, trees: &[ContextTree], log_phi: f64) -> f64 {
        let tables = self.tables.iter().zip(trees).zip(model.tables()).enumerate();
        let tables = tables.map(|(height, ((prior, tree), table))| {
            let imagined =
                table.iter().zip(self.imagined_counts(height)).map(|(cell, count)| count * cell.ln());
            prior.log_density(tree, table, if height == 0 { 0.0 } else { log_phi }) + imagined.sum::<f64>()
        });
        let emissions = self.emissions.iter().zip(model.emissions().means()).zip(model.emissions().sds());
        let outliers = model
            .emissions()
            .outliers()
            .map(|outliers| outliers.rate.ln() + (PROBES_PER_PRIOR_OUTLIER - 1.0) * (-outliers.rate).ln_1p());
        tables.chain(emissions.map(|((prior, &mean), &sd)| prior.log_density(mean, sd))).chain(outliers).sum()
    }

    /// `start` with each row drawn from the Dirichlet whose mode is the pseudocounts' proportions.
    ///
    /// Parameters as small as the pseudocounts themselves would give rows with near-zeros that EM never leaves.
    pub(super) fn random_start(&self, start: &Hmm, stream: &mut Stream) -> Result<Hmm> {
        let mut draw =
            |&count: &f64| Gamma::new(count + 1.0, 1.0).expect("positive").sample(stream).max(1e-9);
        let tables = self.tables.iter().enumerate().map(|(height, prior)| {
            let weights: Vec<_> = prior.pseudocounts().iter().map(&mut draw).collect();
            ContextTree::complete(start.states(), height).probabilities(&weights)
        });
        Hmm::new(tables.collect(), start.emissions().clone())
    }
}
