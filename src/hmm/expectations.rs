//! What one pass over the data gives the trainer.

use super::Hmm;

#[derive(Debug, Clone, PartialEq)]
pub struct Expectations {
    pub log_likelihood: f64,
    /// The expected uses of each cell of [`Hmm::tables`], for every full context, fused or not.
    pub counts: Vec<Vec<f64>>,
    pub moments: Vec<Moments>,
}

/// Sums over the observed probes for one state. Distances are from its present mean, which keeps their digits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    /// Of the state's posterior.
    pub mass: f64,
    /// Of the posterior times the probe's influence.
    pub weight: f64,
    /// Of the posterior times the influence times the distance.
    pub first: f64,
    /// Of the posterior times the influence times the squared distance.
    pub second: f64,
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

impl std::ops::AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.mass += other.mass;
        self.weight += other.weight;
        self.first += other.first;
        self.second += other.second;
    }
}
