//! The shape of the noise: a Student t with outliers, corrected by the sample's own histogram.
//!
//! The histogram follows skew, heaps and the few values that low counts can take. Short changes therefore gain
//! nothing by explaining single values, only by explaining neighbours that stray together.

use std::f64::consts::PI;

use crate::auto::Settings;

/// Bins are even in the floating-point form of `1 + |z|`: this many to each doubling, and nine doublings a side.
const BINS_PER_DOUBLING: usize = 16;
const SIDE: usize = 9 * BINS_PER_DOUBLING;
const BINS: usize = 2 * SIDE;
const DEGREES: [f64; 7] = [2.0, 3.0, 5.0, 7.0, 11.0, 20.0, 50.0];
const EM_STEPS: usize = 3;
/// Small samples lean on this many probes of ordinary noise.
const PRIOR_PROBES: f64 = 100.0;

#[derive(Debug, Clone)]
pub struct Histogram([f64; BINS]);

impl Histogram {
    pub const EMPTY: Self = Self([0.0; BINS]);

    pub fn add(&mut self, z: f32, weight: f32) {
        self.0[bin(z)] += f64::from(weight);
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
        self
    }
}

fn bin(z: f32) -> usize {
    let steps = ((1.0 + z.abs()).to_bits() - 1.0f32.to_bits()) >> (23 - BINS_PER_DOUBLING.ilog2());
    (steps as usize).min(SIDE - 1) + if z < 0.0 { SIDE } else { 0 }
}

/// The absolute value at the middle of a bin, and the bin's width.
fn middle_and_width(bin: usize) -> (f64, f64) {
    let (doublings, step) = (bin % SIDE / BINS_PER_DOUBLING, bin % BINS_PER_DOUBLING);
    let width = f64::from(1 << doublings) / BINS_PER_DOUBLING as f64;
    (((BINS_PER_DOUBLING + step) as f64 + 0.5) * width - 1.0, width)
}

/// The density of a standardised residual.
#[derive(Debug, Clone)]
pub struct Density([f64; BINS]);

/// A Student t, of which a share is replaced by outliers.
#[derive(Debug, Clone, Copy)]
struct Mixture {
    df: f64,
    squared_scale: f64,
    outlier_share: f64,
}

impl Mixture {
    /// The Student t's part of the density, in each bin of one side.
    fn ordinary(&self) -> [f64; SIDE] {
        let Self { df, squared_scale, outlier_share } = *self;
        let height = (libm::lgamma((df + 1.0) / 2.0) - libm::lgamma(df / 2.0)).exp()
            / (df * PI * squared_scale).sqrt();
        std::array::from_fn(|bin| {
            let base = 1.0 + middle_and_width(bin).0.powi(2) / (df * squared_scale);
            (1.0 - outlier_share) * height * base.sqrt().powi(-(df as i32 + 1))
        })
    }
}

impl Density {
    pub fn at(&self, z: f32) -> f64 {
        self.0[bin(z)]
    }

    /// One probe is left out of each count, so that a lone value does not explain itself.
    ///
    /// `sd` is that of a typical probe.
    pub fn fit(histogram: &Histogram, sd: f64, settings: &Settings) -> Self {
        let probes: f64 = histogram.0.iter().sum();
        let unit = sd / settings.outlier_width;
        let outlying: [f64; SIDE] =
            std::array::from_fn(|bin| unit / (PI * (1.0 + (unit * middle_and_width(bin).0).powi(2))));
        let typical = Mixture { df: settings.robust_df, squared_scale: 0.75, outlier_share: 0.0 };
        let assumed = typical.ordinary();
        let counts: [f64; SIDE] = std::array::from_fn(|bin| {
            histogram.0[bin]
                + histogram.0[SIDE + bin]
                + PRIOR_PROBES * 2.0 * assumed[bin] * middle_and_width(bin).1
        });
        let outlier_share = |seen: f64| {
            (seen + settings.prior_outliers * settings.prior_short_changes) / (probes + settings.prior_probes)
        };

        let fit = |df: f64| {
            let mut mixture = Mixture { df, outlier_share: outlier_share(0.0), ..typical };
            let (mut log_likelihood, mut densities) = (0.0, [0.0; SIDE]);
            for _ in 0..EM_STEPS {
                let (mut squares, mut weights, mut outliers) = (0.0, 0.0, 0.0);
                log_likelihood = 0.0;
                for (bin, ordinary) in mixture.ordinary().into_iter().enumerate() {
                    densities[bin] = ordinary + mixture.outlier_share * outlying[bin];
                    let (share, square) = (ordinary / densities[bin], middle_and_width(bin).0.powi(2));
                    let weight = counts[bin] * share / (df + square / mixture.squared_scale);
                    (squares, weights) = (squares + weight * square, weights + weight);
                    outliers += counts[bin] * (1.0 - share);
                    log_likelihood += counts[bin] * densities[bin].ln();
                }
                mixture = Mixture {
                    df,
                    squared_scale: squares / weights,
                    outlier_share: outlier_share((outliers - 1.0).max(0.0)),
                };
            }
            (log_likelihood, densities)
        };
        let (_, smooth) = DEGREES
            .map(fit)
            .into_iter()
            .fold((f64::MIN, assumed), |best, next| if next.0 > best.0 { next } else { best });

        Self(std::array::from_fn(|bin| {
            let (mut seen, mut expected) = (0.0, 0.0);
            let (side, own) = (bin / SIDE * SIDE, bin % SIDE);
            for (near, density) in smooth.iter().enumerate().take(own + 3).skip(own.saturating_sub(2)) {
                seen += histogram.0[side + near];
                expected += probes * density * middle_and_width(near).1;
            }
            let assumed = settings.histogram_prior_probes;
            smooth[own] * (assumed + (seen - 1.0).max(0.0)) / (assumed + (expected - 1.0).max(0.0))
        }))
    }
}
