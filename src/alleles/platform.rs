//! How a platform measures an allele fraction.
//!
//! The *imbalance* of a segment is (major - minor) / (major + minor) over all its cells. A heterozygous site
//! there has the true fraction (1 ± imbalance) / 2, with either sign equally likely. Fitting both signs,
//! instead of folding fractions at one half, keeps noise from passing for imbalance.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use statrs::function::beta::ln_beta;
use statrs::function::erf::erfc;

use super::sites::{FRACTION_STEPS, Reading};

/// Error-prone sites have one wrong read in about this many.
const ERROR_PRONE_SHAPE: u32 = 10;
/// The imbalances that likelihoods are tabulated at.
pub const GRID: usize = 32;
/// A log-likelihood at each imbalance of the grid.
pub(super) type Row = [f32; GRID];

/// What is learnt of the platform from one sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Platform {
    /// Where the two kinds of homozygous site lie: near 0 and 1, or further in if fractions are compressed.
    pub homozygous: [f64; 2],
    /// The Student-t scale of an array's homozygous sites.
    pub homozygous_scale: [f64; 2],
    /// Where balanced sites lie. Mapping and dye bias move it from one half.
    pub centre: f64,
    /// The standard deviation of a balanced site, beyond that of counting reads.
    pub noise: f64,
    /// The typical depth, if the fractions come from reads.
    pub depth: Option<f64>,
    /// The shares of sites with no, one and two B alleles in the germline.
    pub genotypes: [f64; 3],
    /// The share of sites whose fraction is uniform.
    pub failed: f64,
    /// The share of homozygous sites where reads are often wrong or misplaced.
    pub error_prone: f64,
}

/// Where the sites of one true fraction are measured.
#[derive(Debug, Clone, Copy)]
pub(super) struct Band {
    pub mean: f64,
    log_mean: f64,
    log_complement: f64,
    /// How far the noise has taken the shape of the homozygous sites', from 0 to 1.
    likeness_to_homozygous: f64,
    homozygous_scale: f64,
}

/// A reading with the parts of its likelihood that no band changes.
#[derive(Debug, Clone, Copy)]
pub(super) enum Evidence {
    Fraction {
        fraction: f64,
        drift: f64,
    },
    /// Counts shrunk to the number of independent reads that they are worth.
    Counts {
        alternative: f64,
        reference: f64,
        log_normaliser: f64,
        /// The likelihood of each kind of homozygous site, if it is error-prone.
        if_error_prone: [f64; 2],
    },
}

impl Band {
    /// A homozygous band moved inward. It widens in proportion, as probes differ in their background.
    fn drifted(self, drift: f64) -> Self {
        let background = self.mean.min(1.0 - self.mean).max(0.02);
        Self {
            mean: self.mean + if self.mean < 0.5 { drift } else { -drift },
            homozygous_scale: self.homozygous_scale * (1.0 + drift / background).max(0.5),
            ..self
        }
    }
}

impl Platform {
    /// The share of the range from 0 to 1 that the fractions span.
    pub fn span(&self) -> f64 {
        self.homozygous[1] - self.homozygous[0]
    }

    /// The variance of a site's fraction f, as a multiple of f (1 - f).
    pub(super) fn dispersion(&self, depth: f64) -> f64 {
        (1.0 + (depth - 1.0) * 4.0 * self.noise.powi(2)) / depth
    }

    /// The standard deviation of a balanced site that is read as deeply as this one.
    pub(super) fn noise_of(&self, reading: Reading) -> f64 {
        reading.depth.map_or(self.noise, |depth| self.dispersion(depth).sqrt() / 2.0)
    }

    pub fn scale(&self) -> ImbalanceScale {
        let noise = 2.0 * self.noise_of(Reading { fraction: 0.5, depth: self.depth, drift: 0.0 });
        ImbalanceScale { span: self.span(), noise, counted: self.depth.is_some() }
    }

    pub(super) fn band(&self, fraction: f64) -> Band {
        let [low, high] = self.homozygous;
        let odds = (self.centre - low) / (high - self.centre);
        let mean = low + (high - low) * odds * fraction / (odds * fraction + 1.0 - fraction);
        Band {
            mean,
            log_mean: mean.ln(),
            log_complement: (1.0 - mean).ln(),
            // It reaches one half where the minor allele has 2% of the signal.
            likeness_to_homozygous: (2.0 * fraction - 1.0).powi(16),
            homozygous_scale: self.homozygous_scale[usize::from(fraction > 0.5)],
        }
    }

    pub(super) fn bands(&self, imbalance: f64) -> [Band; 2] {
        [self.band(0.5 - imbalance / 2.0), self.band(0.5 + imbalance / 2.0)]
    }

    pub(super) fn evidence(&self, reading: Reading) -> Evidence {
        let Some(depth) = reading.depth else {
            return Evidence::Fraction { fraction: reading.fraction, drift: reading.drift };
        };
        let reads = self.dispersion(depth).recip();
        let (alternative, reference) = (reads * reading.fraction, reads * (1.0 - reading.fraction));
        let log_normaliser = ln_beta(alternative + 1.0, reference + 1.0);
        // Integrated over an error rate with the density k (1 - rate)^(k - 1), for a whole k.
        let if_error_prone = [reference, alternative].map(|right| {
            (1..ERROR_PRONE_SHAPE).map(f64::from).fold(f64::from(ERROR_PRONE_SHAPE), |product, step| {
                product * (right + step) / (reads + 1.0 + step)
            })
        });
        Evidence::Counts { alternative, reference, log_normaliser, if_error_prone }
    }

    /// The likelihood of a band, relative to that of a failed site.
    pub(super) fn density(&self, evidence: Evidence, band: &Band) -> f64 {
        match evidence {
            Evidence::Counts { alternative, reference, log_normaliser, .. } => {
                short_exp(alternative * band.log_mean + reference * band.log_complement - log_normaliser)
            }
            Evidence::Fraction { fraction, .. } => {
                let (gaussian, student) = if 0.0 < fraction && fraction < 1.0 {
                    let (distance, scale) = (fraction - band.mean, band.homozygous_scale);
                    let gaussian =
                        short_exp(-0.5 * (distance / self.noise).powi(2)) / (TAU.sqrt() * self.noise);
                    (gaussian, student_density(distance / scale) / scale)
                } else {
                    // Arrays clip their fractions, so the last step holds the whole tail.
                    let distance = (fraction - band.mean).abs() - 0.5 / FRACTION_STEPS;
                    let gaussian = 0.5 * erfc(distance / self.noise * FRAC_1_SQRT_2);
                    (
                        gaussian * FRACTION_STEPS,
                        student_tail(distance / band.homozygous_scale) * FRACTION_STEPS,
                    )
                };
                gaussian + band.likeness_to_homozygous * (student - gaussian)
            }
        }
    }

    /// The joint probabilities of a reading and each kind of homozygous site.
    pub(super) fn homozygous_terms(&self, evidence: Evidence, pure: &[Band; 2]) -> [f64; 2] {
        let error_prone = self.error_prone_terms(evidence);
        let drift = if let Evidence::Fraction { drift, .. } = evidence { drift } else { 0.0 };
        [0, 1].map(|side| {
            let band = pure[side].drifted(drift);
            self.genotypes[2 * side] * (1.0 - self.error_prone) * self.density(evidence, &band)
                + error_prone[side]
        })
    }

    /// The part of `homozygous_terms` that is due to error-prone sites.
    pub(super) fn error_prone_terms(&self, evidence: Evidence) -> [f64; 2] {
        let Evidence::Counts { if_error_prone, .. } = evidence else { return [0.0; 2] };
        [0, 1].map(|side| self.genotypes[2 * side] * self.error_prone * if_error_prone[side])
    }

    /// The joint probabilities of a reading and a heterozygous site in each of two bands.
    pub(super) fn heterozygous_terms(&self, evidence: Evidence, bands: &[Band; 2]) -> [f64; 2] {
        [0, 1].map(|side| 0.5 * self.genotypes[1] * self.density(evidence, &bands[side]))
    }

    /// Each reading's log-likelihood at the imbalances of the grid, up to a constant.
    pub fn rows(&self, readings: &[Reading]) -> Vec<[f32; GRID]> {
        let (scale, pure) = (self.scale(), self.bands(1.0));
        let grid: [_; GRID] = std::array::from_fn(|at| self.bands(scale.imbalance(scale.at_grid(at as f64))));
        let row = |&reading: &Reading| {
            let evidence = self.evidence(reading);
            let otherwise = self.failed + self.homozygous_terms(evidence, &pure).iter().sum::<f64>();
            std::array::from_fn(|at| {
                let [below, above] = self.heterozygous_terms(evidence, &grid[at]);
                (1.0 + ((below + above) / otherwise) as f32).ln()
            })
        };
        readings.iter().map(row).collect()
    }
}

/// Turns an imbalance into a *spread*, on which a segment's estimate has the same Gaussian error everywhere.
///
/// Near balance the two bands overlap and only widen, so the data measure the square of the imbalance. The
/// spread is `sqrt(u² + noise² / 2)`, where u is the measured imbalance, or its arcsine for counts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ImbalanceScale {
    pub span: f64,
    /// The standard deviation of one site's u.
    pub noise: f64,
    pub counted: bool,
}

impl ImbalanceScale {
    /// The share of the signal that is background, which keeps an array's homozygous sites from 0 and 1.
    pub(super) fn background(&self) -> f64 {
        1.0 - self.span
    }

    pub fn spread(&self, imbalance: f64) -> f64 {
        let measured = imbalance * self.span;
        let stabilised = if self.counted { measured.asin() } else { measured };
        (stabilised * stabilised + 0.5 * self.noise * self.noise).sqrt()
    }

    pub fn imbalance(&self, spread: f64) -> f64 {
        let stabilised = (spread * spread - 0.5 * self.noise * self.noise).max(0.0).sqrt();
        ((if self.counted { stabilised.sin() } else { stabilised }) / self.span).min(1.0)
    }

    pub(super) fn grid_step(&self) -> f64 {
        (self.spread(1.0) - self.spread(0.0)) / (GRID - 1) as f64
    }

    /// The spread at a place on the grid, which runs evenly from balance to the loss of an allele.
    pub fn at_grid(&self, place: f64) -> f64 {
        self.spread(0.0) + place * self.grid_step()
    }
}

/// The exponential in single precision, and 0 where it is lost beside the failed sites' density.
fn short_exp(exponent: f64) -> f64 {
    if exponent < -18.0 { 0.0 } else { f64::from((exponent as f32).exp()) }
}

/// Student's t with four degrees of freedom has closed forms, which are many times faster than the general
/// ones.
fn student_density(z: f64) -> f64 {
    let base = 1.0 + z * z / 4.0;
    0.375 / (base * base * base.sqrt())
}

fn student_tail(z: f64) -> f64 {
    let sine = z / (4.0 + z * z).sqrt();
    0.5 - 0.75 * sine * (1.0 - sine * sine / 3.0)
}
