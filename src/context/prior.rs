//! The prior on a tree and its transition probabilities.

use std::sync::OnceLock;

use statrs::function::gamma::ln_gamma;

use super::{ContextTree, check_size, search};
use crate::Result;
use crate::error::ensure;

/// A Dirichlet for each leaf, taken over log-probabilities, so that estimates have no "-1".
///
/// A leaf's pseudocounts are the sums of its contexts'. Each leaf also costs `log_phi`.
#[derive(Debug, Clone)]
pub struct TreePrior {
    states: usize,
    height: usize,
    pseudocounts: Vec<f64>,
    /// The Dirichlet's log-normaliser for every leaf that the search visits.
    normalisers: OnceLock<Vec<f64>>,
}

impl TreePrior {
    /// `pseudocounts` is a table. Height 0 is the prior of a start distribution.
    pub fn new(states: usize, height: usize, pseudocounts: Vec<f64>) -> Result<Self> {
        check_size(states, height)?;
        let cells = states.pow(height as u32 + 1);
        ensure!(pseudocounts.len() == cells, "contexts of {height} states need {cells} pseudocounts");
        ensure!(
            pseudocounts.iter().all(|count| (1e-100..=1e15).contains(count)),
            "pseudocounts must be positive and finite"
        );
        Ok(Self { states, height, pseudocounts, normalisers: OnceLock::new() })
    }

    /// Spreads `total` evenly over contexts and next states, which makes orders comparable.
    pub fn even(states: usize, height: usize, total: f64) -> Result<Self> {
        check_size(states, height)?;
        let cells = states.pow(height as u32 + 1);
        Self::new(states, height, vec![total / cells as f64; cells])
    }

    pub fn pseudocounts(&self) -> &[f64] {
        &self.pseudocounts
    }

    /// The tree with the highest posterior among all trees, given a table of expected counts.
    pub fn search(&self, counts: &[f64], log_phi: f64) -> ContextTree {
        let every_leaf = |table: &[f64]| search::pool_every_leaf(self.states, self.height, table);
        let normalisers = self
            .normalisers
            .get_or_init(|| every_leaf(&self.pseudocounts).chunks(self.states).map(log_normaliser).collect());
        let scores = every_leaf(&self.weights(counts))
            .chunks(self.states)
            .zip(normalisers)
            .map(|(weights, normaliser)| best_log_likelihood(weights) + normaliser + log_phi)
            .collect();
        search::best_tree(self.states, self.height, scores)
    }

    /// The most probable table on a given tree.
    pub fn estimate(&self, tree: &ContextTree, counts: &[f64]) -> Vec<f64> {
        tree.probabilities(&self.weights(counts))
    }

    pub fn log_density(&self, tree: &ContextTree, table: &[f64], log_phi: f64) -> f64 {
        let leaves =
            tree.leaves().iter().map(|leaf| log_normaliser(&tree.pooled(leaf, &self.pseudocounts)) + log_phi);
        let cells = self.pseudocounts.iter().zip(table).map(|(count, probability)| count * probability.ln());
        leaves.sum::<f64>() + cells.sum::<f64>()
    }

    fn weights(&self, counts: &[f64]) -> Vec<f64> {
        counts.iter().zip(&self.pseudocounts).map(|(count, pseudocount)| count + pseudocount).collect()
    }
}

fn log_normaliser(pseudocounts: &[f64]) -> f64 {
    ln_gamma(pseudocounts.iter().sum()) - pseudocounts.iter().copied().map(ln_gamma).sum::<f64>()
}

fn best_log_likelihood(weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight * (weight / total).ln()).sum()
}
