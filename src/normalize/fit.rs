//! One sample's log-ratios, large segments and variances, once its bias is taken out.

use std::ops::Range;

use super::bins::{Bins, LogSignal, Signal};
use super::design::{Design, Role};
use super::rows::Rows;
use super::segments::{levels, segment};
use super::training::{KindModel, Training};
use super::variance::Sources;
use crate::Result;
use crate::error::ensure;
use crate::stats::median;

/// The sampling noise follows a segment's level within these bounds.
const LEVEL_BOUNDS: (f64, f64) = (-2.0, 1.0);

/// Chance seldom makes a bin's spread so many times what is usual at its depth.
const WIDE_SPREAD: f64 = 6.0;

/// One sample, and what is known of its bins beforehand.
pub(super) struct Observations<'a> {
    pub bins: &'a Bins,
    pub signal: &'a [f64],
    pub measured: &'a [bool],
    /// The signal of a normal sample, up to a constant for each kind of bin. NaN masks a bin.
    pub expected: Vec<f64>,
    /// Each bin's variance among the normals, or without them the doubt that its mappability leaves.
    pub spread: Option<Vec<f64>>,
    pub given_weights: Option<&'a [f64]>,
}

impl<'a> Observations<'a> {
    pub fn new(bins: &'a Bins, signal: &'a LogSignal) -> Self {
        let LogSignal { values, measured } = signal;
        Self {
            bins,
            signal: values,
            measured,
            expected: vec![0.0; bins.len()],
            spread: None,
            given_weights: None,
        }
    }

    /// The signal less what was expected, with the bias still in it.
    pub fn excess(&self, bin: usize) -> f64 {
        let weighs = self.given_weights.is_none_or(|weights| weights[bin] > 0.0);
        if weighs { self.signal[bin] - self.expected[bin] } else { f64::NAN }
    }

    fn is_usable(&self, bin: usize) -> bool {
        self.measured[bin] && !self.excess(bin).is_nan()
    }

    /// The sources of a bin's variance, if its signal should lie `shift` above what was expected.
    pub fn sources(&self, bin: usize, shift: f64) -> Sources {
        let sampling = match (self.bins.signal, self.given_weights) {
            (Signal::LogRatio, weights) => weights.map_or(0.0, |weights| 1.0 / weights[bin]),
            _ => 1.0 / (f64::from(((self.expected[bin] + shift) as f32).exp2()) + 1.0),
        };
        [1.0, sampling, self.spread.as_ref().map_or(0.0, |spread| spread[bin])]
    }
}

/// What the model says of each bin of a sample. Log-ratios and levels have the autosomes' median at 0.
pub(super) struct Fit {
    /// The signal less what was expected and less the bias. NaN where masked.
    pub log_ratios: Vec<f64>,
    pub levels: Vec<f64>,
    pub variances: Vec<f64>,
    /// The part of the bias that the shared patterns explain.
    pub shared: Vec<f64>,
    /// They cover all the bins.
    pub segments: Vec<Range<usize>>,
    pub patterns: usize,
}

impl Fit {
    pub fn of(observations: &Observations, design: &Design) -> Result<Self> {
        let bins = observations.bins;
        let usable = Rows::new(bins, (0..bins.len()).filter(|&bin| observations.is_usable(bin)).collect());
        ensure!(
            !usable.bins.is_empty(),
            "no bin that can be used has {}",
            match bins.signal {
                Signal::LogRatio => "a log-ratio",
                _ => "any read",
            }
        );
        let models = Training::new(observations, design, usable.for_training(bins)).learn()?;

        let (mut bias, mut shared) = (vec![f64::NAN; bins.len()], vec![0.0; bins.len()]);
        for model in &models {
            let is_pattern = |term: &(usize, f64)| design.regressors[term.0].role == Role::Pattern;
            let patterns = design.combine(model.kind, model.terms().filter(is_pattern), bins.len());
            let curves =
                design.combine(model.kind, model.terms().filter(|term| !is_pattern(term)), bins.len());
            for &bin in bins.of_kind(model.kind) {
                shared[bin] = f64::from(patterns[bin]);
                bias[bin] = model.intercept + f64::from(curves[bin]) + shared[bin];
            }
        }
        let variance =
            |bin: usize, shift: f64| match models.iter().find(|model| model.kind == bins.kinds[bin]) {
                Some(model) => model.noise.variance(&observations.sources(bin, bias[bin] + bounded(shift))),
                None => f64::NAN,
            };
        let mut log_ratios: Vec<_> =
            (0..bins.len()).map(|bin| observations.excess(bin) - bias[bin]).collect();
        let values: Vec<_> = usable.bins.iter().map(|&bin| log_ratios[bin]).collect();
        let variances: Vec<_> = usable.bins.iter().map(|&bin| variance(bin, 0.0)).collect();
        let found = segment(&values, &variances, &usable.chromosomes)?;
        let found_levels = levels(&values, &variances, &found);
        let segments = usable.spread(bins, &found);
        let mut levels = vec![0.0; bins.len()];
        segments
            .iter()
            .zip(&found)
            .for_each(|(bins, rows)| levels[bins.clone()].fill(found_levels[rows.start]));

        let final_variance = |bin: usize| {
            let at_level = variance(bin, levels[bin]);
            // The log of a count has a long lower tail. A bin far down in it gets the variance of the fewer reads
            // that it holds, which makes its z-score about the signed root of the Poisson deviance.
            let shortfall = log_ratios[bin] - levels[bin] + 1.5 * at_level.sqrt();
            if shortfall < 0.0 { variance(bin, levels[bin] + 0.8 * shortfall) } else { at_level }
        };
        let mut variances: Vec<_> = (0..bins.len()).map(final_variance).collect();
        if let Some(spread) = &observations.spread {
            respect_wide_spreads(&mut variances, spread);
        }
        let centre = usable.baseline(&found_levels);
        log_ratios.iter_mut().chain(&mut levels).for_each(|value| *value -= centre);
        let patterns = |model: &KindModel| {
            model
                .regressors
                .iter()
                .filter(|&&regressor| design.regressors[regressor].role == Role::Pattern)
                .count()
        };
        Ok(Self {
            log_ratios,
            levels,
            variances,
            shared,
            segments,
            patterns: models.iter().map(patterns).max().unwrap_or(0),
        })
    }
}

/// A few bins vary far more among the normals than their depth explains. They are too few to sway the fit of the
/// variances, and the sample may happen to be ordinary there, so their excess is counted in full.
fn respect_wide_spreads(variances: &mut [f64], spread: &[f64]) {
    let some = spread.iter().zip(&*variances).step_by(spread.len() / 4096 + 1);
    let usual_ratio = median(&some.map(|(spread, variance)| spread / variance).collect::<Vec<_>>());
    for (variance, spread) in variances.iter_mut().zip(spread) {
        *variance += (spread - WIDE_SPREAD * usual_ratio * *variance).max(0.0);
    }
}

pub(super) fn bounded(level: f64) -> f64 {
    level.clamp(LEVEL_BOUNDS.0, LEVEL_BOUNDS.1)
}
