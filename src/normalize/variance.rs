//! How noisy each bin is in one sample.

use crate::noise::MIN_NOISE;
use crate::stats::median;

/// Fits take the noise to follow Student's t with these degrees of freedom, which disarms outliers.
const DEGREES: f64 = 5.0;

/// On Gaussian noise, the square of the scale of that t is this share of the variance.
const SCALE_SHARE: f64 = 0.7358;

/// The median of the square of a standard Gaussian.
const MEDIAN_SQUARE: f64 = 0.4549;

/// So many residuals fix the variance to a few percent.
const MOST_RESIDUALS: usize = 8192;

const ROUNDS: usize = 20;

/// What a bin's variance grows with: a constant, the sampling noise of its reads, and its spread among the
/// normals.
pub(super) type Sources = [f64; 3];

/// The weight of a residual in iteratively reweighted least squares.
pub(super) fn robust_weight(residual: f64, variance: f64) -> f64 {
    (DEGREES + 1.0) / (DEGREES * SCALE_SHARE * variance + residual * residual)
}

/// The variance as a sum of its sources, none of which counts negatively.
#[derive(Debug, Clone, Copy)]
pub(super) struct VarianceModel {
    factors: Sources,
}

impl VarianceModel {
    pub fn constant(variance: f64) -> Self {
        Self { factors: [variance, 0.0, 0.0] }
    }

    /// Climbs the likelihood of the squared residuals by multiplicative updates.
    pub fn refit(&self, squares: &[f64], sources: &[Sources]) -> Self {
        let typical = median(squares) / MEDIAN_SQUARE;
        if typical.is_nan() {
            return *self;
        }
        // A factor of nothing could never grow, so each source starts with at least a tenth of the variance.
        let start = |source: usize| {
            let mean = sources.iter().map(|bin| bin[source]).sum::<f64>() / sources.len() as f64;
            if mean > 0.0 { self.factors[source].clamp(0.1 * typical / mean, typical / mean) } else { 0.0 }
        };
        let mut model = Self { factors: std::array::from_fn(start) };
        for _ in 0..ROUNDS {
            let (mut seen, mut predicted) = ([0.0; 3], [f64::MIN_POSITIVE; 3]);
            for (square, bin) in squares.iter().zip(sources).step_by(squares.len().div_ceil(MOST_RESIDUALS)) {
                let variance = model.variance(bin);
                let misfit = (DEGREES + 1.0) * square / (DEGREES * SCALE_SHARE * variance + square);
                let precision = 1.0 / variance;
                for source in 0..3 {
                    seen[source] += bin[source] * precision * misfit;
                    predicted[source] += bin[source] * precision;
                }
            }
            // The plain ratio would never overshoot, but it takes twice the rounds.
            model.factors = std::array::from_fn(|source| {
                model.factors[source] * (seen[source] / predicted[source]).powi(2)
            });
        }
        model
    }

    pub fn variance(&self, sources: &Sources) -> f64 {
        MIN_NOISE * MIN_NOISE
            + self.factors.iter().zip(sources).map(|(factor, source)| factor * source).sum::<f64>()
    }
}
