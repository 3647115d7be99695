//! The distribution of a log-ratio in each state.

use std::f64::consts::PI;

use statrs::distribution::{Continuous, Normal, StudentsT};

use super::Class;
use crate::error::ensure;
use crate::{Profile, Result};

/// A Gaussian for each state or, given degrees of freedom, a Student t with that location and scale.
/// This is the state's *core*, which may be mixed with [`Outliers`].
#[derive(Debug, Clone, PartialEq)]
pub struct Emissions {
    pub(super) means: Vec<f64>,
    pub(super) sds: Vec<f64>,
    pub(super) df: Option<f64>,
    pub(super) outliers: Option<Outliers>,
    pub(super) densities: Vec<Density>,
}

/// Probes far from their state's mean, which follow a wide Cauchy distribution around 0.
///
/// In any state a probe is an outlier with probability `rate`. Failing that, a lost or gained probe is *extreme*
/// with probability `extreme_rate`: it follows the half of the Cauchy on its state's side. So a lone wild value
/// is no change, while a run of them is a deep deletion or an amplification, however far out it lies.
#[derive(Debug, Clone, PartialEq)]
pub struct Outliers {
    pub scale: f64,
    pub rate: f64,
    pub extreme_rate: f64,
    /// The class of each state, which gives the side of its extreme probes.
    pub classes: Vec<Class>,
}

impl Outliers {
    /// The Cauchy density relative to its peak.
    #[inline(always)]
    pub fn decay(&self, value: f64, weight: f64) -> f64 {
        let squared_scale = self.scale * self.scale;
        squared_scale / (squared_scale + weight * value * value)
    }

    /// The density at 0 of the outliers that all states share, times their rate.
    #[inline(always)]
    pub fn shared_peak(&self) -> f64 {
        self.rate / (PI * self.scale)
    }

    /// The same with a state's extreme probes included: just below 0, and just above.
    pub fn peaks(&self, state: usize) -> [f64; 2] {
        let extreme = 2.0 * (1.0 - self.rate) * self.extreme_rate / (PI * self.scale);
        [Class::Loss, Class::Gain]
            .map(|side| self.shared_peak() + f64::from(self.classes[state] == side) * extreme)
    }

    /// The share of a state's probes that follow its core.
    pub fn core_share(&self, state: usize) -> f64 {
        (1.0 - self.rate) * (1.0 - f64::from(self.classes[state] != Class::Neutral) * self.extreme_rate)
    }

    pub(crate) fn check(&self, states: usize) -> Result<()> {
        ensure!(self.classes.len() == states, "each state needs a class");
        ensure!((1e-6..=1e12).contains(&self.scale), "the outliers' scale must lie between 1e-6 and 1e12");
        ensure!(
            (1e-12..=0.5).contains(&self.rate) && (0.0..=0.5).contains(&self.extreme_rate),
            "the outliers' rates must be positive and at most 0.5"
        );
        Ok(())
    }
}

/// One state's parameters in the form that its density needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Density {
    pub mean: f64,
    pub precision: f64,
    /// The logarithm of the core's density at the mean, times the core's share.
    pub log_peak: f64,
    /// See [`Outliers::peaks`].
    pub outlier_peaks: [f64; 2],
}

impl Emissions {
    pub const MIN_SD: f64 = 1e-12;

    /// Emissions without outliers.
    pub fn new(means: Vec<f64>, sds: Vec<f64>, df: Option<f64>) -> Result<Self> {
        Self::with_outliers(means, sds, df, None)
    }

    pub fn with_outliers(
        means: Vec<f64>,
        sds: Vec<f64>,
        df: Option<f64>,
        outliers: Option<Outliers>,
    ) -> Result<Self> {
        ensure!(means.len() == sds.len(), "each state needs one mean and one standard deviation");
        ensure!(means.iter().all(|mean| mean.abs() <= 1e3 * Profile::MAX_VALUE), "means must be finite");
        ensure!(
            sds.iter().all(|sd| (Self::MIN_SD..=1e100).contains(sd)),
            "standard deviations must be positive and finite"
        );
        ensure!(df.is_none_or(|df| (0.5..=1e4).contains(&df)), "df must lie between 0.5 and 10,000");
        outliers.iter().try_for_each(|outliers| outliers.check(means.len()))?;
        let density = |state: usize| Density {
            mean: means[state],
            precision: sds[state].powi(-2),
            log_peak: standard_log_peak(df) - sds[state].ln()
                + outliers.as_ref().map_or(0.0, |outliers| outliers.core_share(state).ln()),
            outlier_peaks: outliers.as_ref().map_or([0.0; 2], |outliers| outliers.peaks(state)),
        };
        Ok(Self { densities: (0..means.len()).map(density).collect(), means, sds, df, outliers })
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

    pub fn outliers(&self) -> Option<&Outliers> {
        self.outliers.as_ref()
    }

    /// A missing value gives 0, and so carries no evidence. `weight` scales the precision.
    pub fn log_density(&self, state: usize, value: f64, weight: f64) -> f64 {
        if value.is_nan() {
            return 0.0;
        }
        let mut log = self.log_core(state, value, weight);
        if let Some(outliers) = &self.outliers {
            let peak = self.densities[state].outlier_peaks[usize::from(value > 0.0)];
            log = (log.exp() + peak * outliers.decay(value, weight)).ln();
        }
        log + weight.ln() / 2.0
    }

    /// The core's part of the log-density, less the weight's factor, which all parts share.
    pub(super) fn log_core(&self, state: usize, value: f64, weight: f64) -> f64 {
        let squared_z = self.squared_z(state, value, weight);
        let deviance = self.df.map_or(squared_z, |df| (df + 1.0) * (squared_z / df).ln_1p());
        self.densities[state].log_peak - deviance / 2.0
    }

    pub(super) fn squared_z(&self, state: usize, value: f64, weight: f64) -> f64 {
        weight * self.densities[state].precision * (value - self.means[state]).powi(2)
    }
}

/// The log-density at 0 of the standard Student t or, without degrees of freedom, of the standard normal.
pub(crate) fn standard_log_peak(df: Option<f64>) -> f64 {
    match df {
        None => Normal::standard().ln_pdf(0.0),
        Some(df) => StudentsT::new(0.0, 1.0, df).expect("df is positive").ln_pdf(0.0),
    }
}
