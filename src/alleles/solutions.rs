//! The rival solutions for purity and ploidy, and what they say together.

use statrs::distribution::{ContinuousCDF, Normal};

use super::Settings;
use super::states::Mixture;

/// Less probable solutions are not listed.
const LEAST_LISTED: f64 = 1e-3;

/// A peak of the posterior.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Solution {
    pub mixture: Mixture,
    /// The tumour cells' mean copy number.
    pub ploidy: f64,
    pub purity_error: f64,
    pub ploidy_error: f64,
    /// The most probable of the histories in the settings.
    pub history: usize,
    /// How far the platform departs from the model, as a multiple of the typical.
    pub misfit_scale: f64,
    pub log_likelihood: f64,
    /// The log of the posterior's integral around the peak, up to a constant.
    pub(super) log_mass: f64,
    pub probability: f64,
}

impl Solution {
    pub(super) fn is_same_peak(&self, other: &Self) -> bool {
        (self.mixture.purity - other.mixture.purity).abs() < self.purity_error.max(0.002)
            && (self.ploidy - other.ploidy).abs() < self.ploidy_error.clamp(0.05, 0.25)
    }
}

/// A point of the likelihood over purity and ploidy.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cell {
    pub purity: f64,
    pub ploidy: f64,
    /// 0 at the best cell.
    pub log_likelihood: f64,
}

/// The fit of a tumour's purity and ploidy.
#[derive(Debug, Clone, PartialEq)]
pub struct TumourFit {
    /// The most probable first; never empty.
    pub solutions: Vec<Solution>,
    /// Central 95% intervals over all solutions.
    pub purity_interval: [f64; 2],
    pub ploidy_interval: [f64; 2],
    /// Whether a materially different purity or ploidy may well be the true one.
    pub doubtful: bool,
    pub landscape: Vec<Cell>,
}

impl TumourFit {
    /// Pools the peaks, of which there is at least one, that are the same solution for a user.
    pub(super) fn of(mut peaks: Vec<Solution>, settings: &Settings) -> Self {
        peaks.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        let top = peaks[0].log_mass;
        let total: f64 = peaks.iter().map(|peak| (peak.log_mass - top).exp()).sum();
        peaks.iter_mut().for_each(|peak| peak.probability = (peak.log_mass - top).exp() / total);

        let (same_purity, same_ploidy) = settings.same_solution;
        let mut solutions: Vec<Solution> = Vec::new();
        for peak in &peaks {
            let is_same = |other: &&mut Solution| {
                // In plasma, 2% and 6% are different answers.
                let purities = (other.mixture.purity - peak.mixture.purity).abs();
                purities < same_purity.min(other.mixture.purity / 3.0)
                    && (other.ploidy - peak.ploidy).abs() < same_ploidy
            };
            match solutions.iter_mut().find(is_same) {
                Some(solution) => solution.probability += peak.probability,
                None => solutions.push(*peak),
            }
        }
        solutions.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        solutions.retain(|solution| solution.probability >= LEAST_LISTED);
        let best = solutions[0];
        Self {
            purity_interval: interval(&peaks, 1.0, |peak| (peak.mixture.purity, peak.purity_error)),
            ploidy_interval: interval(&peaks, 100.0, |peak| (peak.ploidy, peak.ploidy_error)),
            doubtful: 1.0 - best.probability > settings.doubt || best.purity_error > same_purity,
            solutions,
            landscape: Vec::new(),
        }
    }

    pub fn best(&self) -> &Solution {
        &self.solutions[0]
    }
}

/// The central 95% of a mixture of Gaussians, each given by its mean and deviation, within 0 and `greatest`.
fn interval(peaks: &[Solution], greatest: f64, gaussian: impl Fn(&Solution) -> (f64, f64)) -> [f64; 2] {
    let share_below = |value: f64| -> f64 {
        let of_peak = |peak: &Solution| {
            let (mean, deviation) = gaussian(peak);
            peak.probability * Normal::standard().cdf((value - mean) / deviation.max(1e-9))
        };
        peaks.iter().map(of_peak).sum()
    };
    [0.025, 0.975].map(|share| {
        let (mut low, mut high) = (0.0, greatest);
        for _ in 0..24 {
            let middle = f64::midpoint(low, high);
            if share_below(middle) < share { low = middle } else { high = middle }
        }
        high
    })
}
