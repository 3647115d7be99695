//! The model, with its likelihood, posteriors and Viterbi path.

use super::kernel::{self, WarmUp};
use super::{Emissions, Expectations, log_space};
use crate::context::check_size;
use crate::error::ensure;
use crate::{Monitor, Profile, Result};

/// What a state means. Several states may share a class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Loss,
    Neutral,
    Gain,
}

impl Class {
    pub const THREE: [Self; 3] = [Self::Loss, Self::Neutral, Self::Gain];
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hmm {
    tables: Vec<Vec<f64>>,
    emissions: Emissions,
}

impl Hmm {
    /// See [`Self::tables`]. Rows that sum to 1 within 1e-6 are scaled to do so exactly.
    pub fn new(mut tables: Vec<Vec<f64>>, emissions: Emissions) -> Result<Self> {
        let states = emissions.means.len();
        ensure!(!tables.is_empty(), "a model needs a start distribution");
        check_size(states, tables.len() - 1)?;
        for (table, length) in tables.iter_mut().zip(0..) {
            let cells = states.pow(length + 1);
            ensure!(table.len() == cells, "contexts of {length} states need {cells} probabilities");
            for row in table.chunks_mut(states) {
                let total: f64 = row.iter().sum();
                ensure!(
                    (total - 1.0).abs() < 1e-6 && row.iter().all(|&cell| cell >= 0.0),
                    "probabilities must not be negative, and each row must sum to 1"
                );
                if (total - 1.0).abs() > 1e-14 {
                    row.iter_mut().for_each(|cell| *cell /= total);
                }
            }
        }
        Ok(Self { tables, emissions })
    }

    /// A model that acts as one of order 1 with the given equilibrium: the 2009 paper's start.
    ///
    /// State `i` is left with probability `switch_rate / equilibrium[i]`, for every other state alike.
    pub fn sticky(order: usize, equilibrium: &[f64], switch_rate: f64, emissions: Emissions) -> Result<Self> {
        let states = equilibrium.len();
        check_size(states, order)?;
        ensure!(
            equilibrium.iter().all(|&share| 0.0 < switch_rate && switch_rate < share),
            "the switch rate must be positive, and below every state's share of the equilibrium"
        );
        let transition = |cell: usize| {
            let (from, to) = (cell / states % states, cell % states);
            let leave = switch_rate / equilibrium[from];
            if from == to { 1.0 - leave } else { leave / (states - 1) as f64 }
        };
        let transitions =
            (1..=order as u32).map(|length| (0..states.pow(length + 1)).map(transition).collect());
        Self::new(std::iter::once(equilibrium.to_vec()).chain(transitions).collect(), emissions)
    }

    #[inline]
    pub fn states(&self) -> usize {
        self.emissions.means.len()
    }

    pub fn order(&self) -> usize {
        self.tables.len() - 1
    }

    /// Table `l` gives the state that follows a context of `l` states, so table 0 is the start distribution.
    /// The last one serves every later position too.
    pub fn tables(&self) -> &[Vec<f64>] {
        &self.tables
    }

    /// The table for the state at a position in a sequence.
    pub(super) fn table_at(&self, position: usize) -> &[f64] {
        &self.tables[position.min(self.order())]
    }

    #[inline]
    pub fn emissions(&self) -> &Emissions {
        &self.emissions
    }

    /// Runs one E-step.
    pub fn expectations(&self, profile: &Profile, monitor: &Monitor) -> Result<Expectations> {
        self.next_expectations(profile, &mut WarmUp::default(), monitor)
    }

    /// Runs one of a series of E-steps, which learn from each other how long a `warm_up` the model needs.
    pub(super) fn next_expectations(
        &self,
        profile: &Profile,
        warm_up: &mut WarmUp,
        monitor: &Monitor,
    ) -> Result<Expectations> {
        if kernel::is_safe_to_scale(self) {
            kernel::expectations(self, profile, warm_up, monitor)
        } else {
            log_space::smooth(self, profile, &mut [], monitor)
        }
    }

    /// Returns the log-likelihood, and fills `posterior` with one state's probabilities after another's.
    pub fn posterior(&self, profile: &Profile, posterior: &mut [f64], monitor: &Monitor) -> Result<f64> {
        ensure!(
            posterior.is_empty() || posterior.len() == self.states() * profile.values().len(),
            "the posterior needs a cell for each state and probe"
        );
        if kernel::is_safe_to_scale(self) {
            kernel::posterior(self, profile, posterior, monitor)
        } else {
            Ok(log_space::smooth(self, profile, posterior, monitor)?.log_likelihood)
        }
    }

    pub fn log_likelihood(&self, profile: &Profile, monitor: &Monitor) -> Result<f64> {
        self.posterior(profile, &mut [], monitor)
    }

    /// The most probable path of states.
    pub fn viterbi(&self, profile: &Profile, monitor: &Monitor) -> Result<Vec<u8>> {
        kernel::Viterbi::new(self).path(profile, monitor)
    }
}
