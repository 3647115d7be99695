//! The log-likelihood of a run of sites over the grid of imbalances.

use std::f64::consts::TAU;
use std::ops::{Add, Sub};

use super::platform::{GRID, ImbalanceScale, Row};

/// The nats below the peak down to which the shape of a curve matters.
const PLAUSIBLE_FALL: f64 = 8.0;
/// The standard deviations by which a spread may lie below balance. Beyond that, the sites are just less
/// noisy than most.
const MOST_BELOW_BALANCE: f64 = 2.0;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Curve([f64; GRID]);

/// The top of a curve, found between the grid's points by a parabola.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peak {
    pub place: f64,
    pub height: f64,
    curvature: f64,
}

/// A measurement with a Gaussian error.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub variance: f64,
}

impl Estimate {
    /// The density of the difference between two estimates of one value.
    pub(super) fn density_at(self, other: Self) -> f64 {
        let variance = self.variance + other.variance;
        (-0.5 * (self.value - other.value).powi(2) / variance).exp() / (TAU * variance).sqrt()
    }
}

impl Curve {
    pub fn of(rows: &[Row], codes: &[u32]) -> Self {
        let mut curve = Self::default();
        for &code in codes {
            curve.0.iter_mut().zip(&rows[code as usize]).for_each(|(sum, &term)| *sum += f64::from(term));
        }
        curve
    }

    pub fn at_balance(&self) -> f64 {
        self.0[0]
    }

    pub fn peak(&self) -> Peak {
        let values = &self.0;
        let (mut best, mut top) = (0, values[0]);
        for (at, &value) in values.iter().enumerate() {
            if value > top {
                (best, top) = (at, value);
            }
        }
        let middle = best.clamp(1, GRID - 2);
        let slope = (values[middle + 1] - values[middle - 1]) / 2.0;
        let curvature = 2.0 * values[middle] - values[middle + 1] - values[middle - 1];
        if curvature <= 0.0 {
            return Peak { place: best as f64, height: top, curvature: 0.0 };
        }
        let shift = (slope / curvature).clamp(-1.0, 1.0);
        let height = values[middle] + shift * (slope - 0.5 * curvature * shift);
        Peak { place: middle as f64 + shift, height, curvature }
    }

    /// The most likely spread, with the narrowest Gaussian that is nowhere below the plausible part of the
    /// curve. With few sites the curve is far from a parabola.
    ///
    /// A curve that falls from balance has its top below it. Cut off at balance, the estimates of many
    /// balanced segments would pool to an imbalance.
    pub fn spread(&self, scale: &ImbalanceScale, sites: usize) -> Estimate {
        let mut peak = self.peak();
        if peak.place == 0.0 && peak.curvature > 0.0 {
            let slope = self.0[1] - self.0[0] + peak.curvature / 2.0;
            peak.place = (slope / peak.curvature).clamp(-MOST_BELOW_BALANCE / peak.curvature.sqrt(), 0.0);
            peak.height += 0.5 * peak.curvature * peak.place * peak.place;
        }
        let needed = self.0.iter().enumerate().filter_map(|(at, value)| {
            let (distance, fall) = (at as f64 - peak.place, peak.height - value);
            (distance.abs() > 1.0 && fall < PLAUSIBLE_FALL)
                .then(|| distance * distance / (2.0 * fall).max(1.0))
        });
        let variance = scale.grid_step().powi(2) * needed.fold(peak.curvature.max(1.0).recip(), f64::max);
        Estimate {
            value: scale.at_grid(peak.place),
            variance: variance.max(scale.noise.powi(2) / sites as f64),
        }
    }
}

impl Peak {
    /// One site's log-likelihood at this peak's imbalance.
    pub fn of_site(&self, row: &Row) -> f64 {
        let below = (self.place as usize).min(GRID - 2);
        f64::from(row[below]) + (self.place - below as f64) * f64::from(row[below + 1] - row[below])
    }
}

impl Add for Curve {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl Sub for Curve {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }
}
