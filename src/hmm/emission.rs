//! What each state emits.

use std::f64::consts::PI;

use crate::error::ensure;
use crate::{Profile, Result};

/// A Gaussian for each state or, given degrees of freedom, a Student t with that location and scale.
#[derive(Debug, Clone, PartialEq)]
pub struct Emissions {
    pub(super) means: Vec<f64>,
    pub(super) sds: Vec<f64>,
    pub(super) df: Option<f64>,
    pub(super) densities: Vec<Density>,
}

/// One state's parameters in the form that its log-density needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Density {
    pub mean: f64,
    pub precision: f64,
    /// The log-density at the mean.
    pub log_peak: f64,
}

impl Emissions {
    pub const MIN_SD: f64 = 1e-12;

    pub fn new(means: Vec<f64>, sds: Vec<f64>, df: Option<f64>) -> Result<Self> {
        ensure!(means.len() == sds.len(), "each state needs one mean and one standard deviation");
        ensure!(means.iter().all(|mean| mean.abs() <= 1e3 * Profile::MAX_VALUE), "means must be finite");
        ensure!(
            sds.iter().all(|sd| (Self::MIN_SD..=1e100).contains(sd)),
            "standard deviations must be positive and finite"
        );
        ensure!(df.is_none_or(|df| (0.5..=1e4).contains(&df)), "df must lie between 0.5 and 10,000");
        let standard_peak = match df {
            None => -(2.0 * PI).ln() / 2.0,
            Some(df) => libm::lgamma((df + 1.0) / 2.0) - libm::lgamma(df / 2.0) - (df * PI).ln() / 2.0,
        };
        let density = |(&mean, sd): (&f64, &f64)| Density {
            mean,
            precision: sd.powi(-2),
            log_peak: standard_peak - sd.ln(),
        };
        Ok(Self { densities: means.iter().zip(&sds).map(density).collect(), means, sds, df })
    }

    pub fn means(&self) -> &[f64] {
        &self.means
    }

    pub fn sds(&self) -> &[f64] {
        &self.sds
    }

    pub fn df(&self) -> Option<f64> {
        self.df
    }

    /// 0 for a missing value, which so carries no evidence. `weight` scales the precision.
    pub fn log_density(&self, state: usize, value: f64, weight: f64) -> f64 {
        if value.is_nan() {
            return 0.0;
        }
        let squared = self.squared_distance(state, value, weight);
        let fall = self.df.map_or(squared, |df| (df + 1.0) * (squared / df).ln_1p());
        self.densities[state].log_peak + (weight.ln() - fall) / 2.0
    }

    /// A value's say in its state's mean and spread: heavy tails take it away from outliers.
    pub(super) fn influence(&self, state: usize, value: f64, weight: f64) -> f64 {
        weight * self.df.map_or(1.0, |df| (df + 1.0) / (df + self.squared_distance(state, value, weight)))
    }

    fn squared_distance(&self, state: usize, value: f64, weight: f64) -> f64 {
        weight * self.densities[state].precision * (value - self.means[state]).powi(2)
    }
}
