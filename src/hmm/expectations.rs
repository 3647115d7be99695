//! The expected sufficient statistics that an E-step gives the trainer.

use super::{Emissions, Hmm};

#[derive(Debug, Clone, PartialEq)]
pub struct Expectations {
    pub log_likelihood: f64,
    /// The expected uses of each cell of [`Hmm::tables`], for every full context, fused or not.
    pub counts: Vec<Vec<f64>>,
    pub moments: Vec<Moments>,
}

/// Sums over the observed probes for one state.
///
/// With `p` the probability that a probe belongs to the state's core, `d` its distance from the present mean, and
/// `u` its weight in iteratively reweighted least squares, which heavy tails lower for distant probes:
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    /// The sum of `p`.
    pub mass: f64,
    /// The sum of `p u`.
    pub weight: f64,
    /// The sum of `p u d`.
    pub first: f64,
    /// The sum of `p u d²`.
    pub second: f64,
    /// The sum of `p ln(1 + z² / df)`, which informs the degrees of freedom. It is 0 for a Gaussian.
    pub log_spread: f64,
    /// The expected number of the state's probes that are outliers.
    pub outliers: f64,
}

impl Expectations {
    pub(super) fn zero(model: &Hmm) -> Self {
        Self {
            log_likelihood: 0.0,
            counts: model.tables().iter().map(|table| vec![0.0; table.len()]).collect(),
            moments: vec![Moments::default(); model.states()],
        }
    }

    pub(super) fn plus(mut self, other: Self) -> Self {
        self.log_likelihood += other.log_likelihood;
        for (sum, count) in self.counts.iter_mut().flatten().zip(other.counts.iter().flatten()) {
            *sum += count;
        }
        self.moments.iter_mut().zip(other.moments).for_each(|(sum, moments)| *sum += moments);
        self
    }
}

impl Moments {
    /// The terms of one observed probe, which is in `state` with probability `posterior`.
    pub(super) fn of_probe(
        emissions: &Emissions,
        state: usize,
        value: f64,
        weight: f64,
        posterior: f64,
    ) -> Self {
        let log_density = emissions.log_density(state, value, weight) - weight.ln() / 2.0;
        let mass = posterior * (emissions.log_core(state, value, weight) - log_density).exp();
        let (squared_z, distance) =
            (emissions.squared_z(state, value, weight), value - emissions.means[state]);
        let irls_weight = weight * emissions.df.map_or(1.0, |df| (df + 1.0) / (df + squared_z));
        Self {
            mass,
            weight: mass * irls_weight,
            first: mass * irls_weight * distance,
            second: mass * irls_weight * distance * distance,
            log_spread: emissions.df.map_or(0.0, |df| mass * (squared_z / df).ln_1p()),
            outliers: emissions.outliers().map_or(0.0, |outliers| {
                posterior * outliers.shared_peak() * outliers.decay(value, weight) / log_density.exp()
            }),
        }
    }
}

impl std::ops::AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.mass += other.mass;
        self.weight += other.weight;
        self.first += other.first;
        self.second += other.second;
        self.log_spread += other.log_spread;
        self.outliers += other.outliers;
    }
}
