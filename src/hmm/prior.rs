//! The priors of a model, their defaults, and the starting values that follow from them.

use rand_distr::{Distribution, Gamma};

use super::{Class, Emissions, Hmm, Moments};
use crate::context::{ContextTree, TreePrior};
use crate::error::ensure;
use crate::random::Stream;
use crate::stats::{self, MAD_TO_SD, MIN_NOISE, median};
use crate::{Profile, Result};

/// How much wider than neighbours' differences show it the noise is taken to be at most: waves widen it.
const MAX_SPREAD: f64 = 1.5;

/// `mean ~ N(center, sd² / center_weight)`, and `p(sd)` is proportional to `sd^-(2 shape + 1) exp(-scale / sd²)`.
///
/// The papers call these eta, epsilon, r and alpha.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct EmissionPrior {
    pub center: f64,
    pub center_weight: f64,
    pub shape: f64,
    pub scale: f64,
}

impl EmissionPrior {
    /// Priors that scale with a centred profile's size and noise, and that anchor each state to its class.
    pub fn for_profile(profile: &Profile, classes: &[Class]) -> Vec<Self> {
        let sizes: Vec<_> = profile.values().iter().map(|value| value.abs()).collect();
        let filled = 4 * sizes.iter().filter(|&&size| size == 0.0).count() > sizes.len();
        // Bins filled with zeros pull the median size down, and changes in most probes push it up.
        let (local, spread) = (stats::noise(profile), (median(&sizes) * MAD_TO_SD).max(MIN_NOISE));
        let noise = if filled { local } else { spread.min(MAX_SPREAD * local) };
        let probes = sizes.iter().filter(|size| !size.is_nan()).count().max(1) as f64;
        let in_class = |class| classes.iter().filter(|&&other| other == class).count();
        let (losses, gains) = tails(profile, 3.0 * noise);
        let neutrals = in_class(Class::Neutral);
        let centers = (anchors(losses, in_class(Class::Loss), noise).into_iter().rev().map(|size| -size))
            .chain((0..neutrals).map(|rank| noise * (2 * rank + 1) as f64 / neutrals as f64 - noise))
            .chain(anchors(gains, in_class(Class::Gain), noise));
        // Changed states hold few probes, and would drift to the neutral noise without a firm anchor.
        let prior = |(center, &class)| {
            let (share, shape) = if class == Class::Neutral { (0.003, 1.0) } else { (0.02, 20.0) };
            Self { center, center_weight: share * probes, shape, scale: shape * noise * noise }
        };
        centers.zip(classes).map(prior).collect()
    }

    /// The most probable mean, given moments that were taken about `origin`.
    pub(super) fn best_mean(&self, moments: &Moments, origin: f64) -> f64 {
        origin
            + (self.center_weight * (self.center - origin) + moments.first)
                / (self.center_weight + moments.weight)
    }

    /// The most probable standard deviation at a given mean.
    pub(super) fn best_sd(&self, moments: &Moments, origin: f64, mean: f64) -> f64 {
        let moved = mean - origin;
        let squares =
            (moments.second - 2.0 * moved * moments.first + moved * moved * moments.weight).max(0.0);
        let variance = (self.squares(mean) + squares) / (2.0 * self.shape + 2.0 + moments.mass);
        variance.sqrt().max(Emissions::MIN_SD)
    }

    fn log_density(&self, mean: f64, sd: f64) -> f64 {
        let normaliser = (2.0 * self.center_weight / std::f64::consts::PI).ln() / 2.0
            + self.shape * self.scale.ln()
            - libm::lgamma(self.shape);
        normaliser - (2.0 * self.shape + 2.0) * sd.ln() - self.squares(mean) / (2.0 * sd * sd)
    }

    fn squares(&self, mean: f64) -> f64 {
        self.center_weight * (mean - self.center).powi(2) + 2.0 * self.scale
    }
}

/// The sizes of the running medians of three that lie below `-limit`, and of those above `limit`.
fn tails(profile: &Profile, limit: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut losses, mut gains) = (Vec::new(), Vec::new());
    for sequence in profile.sequences() {
        let (mut older, mut old) = (0.0, 0.0);
        for &value in profile.values()[sequence].iter().filter(|value| !value.is_nan()) {
            let (low, high) = if older < old { (older, old) } else { (old, older) };
            if high > limit || low < -limit {
                match value.clamp(low, high) {
                    middle if middle > limit => gains.push(middle),
                    middle if middle < -limit => losses.push(-middle),
                    _ => {}
                }
            }
            (older, old) = (old, value);
        }
    }
    (losses, gains)
}

/// Rising sizes for `count` states of one class: even quantiles of its tail, at least the noise apart.
fn anchors(mut tail: Vec<f64>, count: usize, noise: f64) -> Vec<f64> {
    let mut previous = 0.0;
    let anchor = |rank: usize| {
        let index = tail.len() * (2 * rank + 1) / (2 * count);
        let size =
            if tail.len() < 3 { 5.0 * noise } else { *tail.select_nth_unstable_by(index, f64::total_cmp).1 };
        previous = size.max(previous + noise);
        previous
    };
    (0..count).map(anchor).collect()
}

#[derive(Debug, Clone)]
pub struct Prior {
    pub(super) tables: Vec<TreePrior>,
    pub(super) emissions: Vec<EmissionPrior>,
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
        Ok(Self { tables: tables.collect::<Result<_>>()?, emissions })
    }

    /// The default priors of a model with one state for each entry of `classes`.
    pub fn for_profile(profile: &Profile, classes: &[Class], order: usize) -> Result<Self> {
        let tables = (0..=order).map(|height| TreePrior::even(classes.len(), height, Self::PSEUDOCOUNTS));
        Ok(Self {
            tables: tables.collect::<Result<_>>()?,
            emissions: EmissionPrior::for_profile(profile, classes),
        })
    }

    pub(super) fn log_density(&self, model: &Hmm, trees: &[ContextTree], log_phi: f64) -> f64 {
        let tables = self.tables.iter().zip(trees).zip(model.tables()).enumerate();
        let tables = tables.map(|(height, ((prior, tree), table))| {
            prior.log_density(tree, table, if height == 0 { 0.0 } else { log_phi })
        });
        let emissions = self.emissions.iter().zip(model.emissions().means()).zip(model.emissions().sds());
        tables.chain(emissions.map(|((prior, &mean), &sd)| prior.log_density(mean, sd))).sum()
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
