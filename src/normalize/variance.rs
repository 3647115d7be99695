//! How noisy each bin is in one sample.

use crate::noise::MIN_NOISE;
use crate::stats::median;

/// Fits take the noise to follow Student's t with these degrees of freedom, which disarms outliers.
const DEGREES: f64 = 5.0;

/// On Gaussian noise, the square of the scale of that t is this share of the variance.
const SCALE_SHARE: f64 = 0.7358;

/// The median of the square of a standard Gaussian.
const MEDIAN_SQUARE: f64 = 0.4549;

const ROUNDS: usize = 12;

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

    /// Climbs the likelihood of the squared residuals by multiplicative updates. None without any residual.
    pub fn fit(squares: &[f64], sources: &[Sources]) -> Option<Self> {
        let typical = median(squares) / MEDIAN_SQUARE;
        if typical.is_nan() {
            return None;
        }
        let share = |source: usize| {
            let mean = sources.iter().map(|bin| bin[source]).sum::<f64>() / sources.len() as f64;
            if mean > 0.0 { typical / mean / 3.0 } else { 0.0 }
        };
        let mut model = Self { factors: std::array::from_fn(share) };
        for _ in 0..ROUNDS {
            let (mut seen, mut predicted) = ([0.0; 3], [f64::MIN_POSITIVE; 3]);
            for (square, bin) in squares.iter().zip(sources) {
                let variance = model.variance(bin);
                let misfit = (DEGREES + 1.0) * square / (DEGREES * SCALE_SHARE * variance + square);
                let precision = 1.0 / variance;
                for source in 0..3 {
                    seen[source] += bin[source] * precision * misfit;
                    predicted[source] += bin[source] * precision;
                }
            }
            model.factors =
                std::array::from_fn(|source| model.factors[source] * seen[source] / predicted[source]);
        }
        Some(model)
    }

    pub fn variance(&self, sources: &Sources) -> f64 {
        MIN_NOISE * MIN_NOISE
            + self.factors.iter().zip(sources).map(|(factor, source)| factor * source).sum::<f64>()
    }
}
