//! Forward-backward in log space: the definition. It is exact for any model, zeros included.
//!
//! A message stands between two positions, and has an entry for each context that can have come before.
//! A table's cell `context * states + state` leads to the context `cell % (number of next contexts)`.

use std::ops::Range;

use rayon::prelude::*;

use super::{Expectations, Hmm, Moments};
use crate::profile::split_columns;
use crate::{Monitor, Profile, Result};

/// Backward messages are kept for one block, and at the blocks' ends.
const BLOCK: usize = 2048;

/// Runs forward-backward and returns the expectations. `posterior` is filled as by [`Hmm::posterior`], unless it is empty.
pub fn smooth(
    model: &Hmm,
    profile: &Profile,
    posterior: &mut [f64],
    monitor: &Monitor,
) -> Result<Expectations> {
    let log_tables =
        model.tables().iter().map(|table| table.iter().map(|cell| cell.ln()).collect()).collect();
    let log_model = LogModel { model, profile, log_tables };
    let sequences: Vec<_> = profile.sequences().collect();
    let mut jobs: Vec<_> = sequences.iter().zip(split_columns(posterior, &sequences)).collect();
    let parts = jobs.par_chunks_mut(sequences.len().div_ceil(256)).map(|jobs| {
        let mut sums = Expectations::zero(model);
        jobs.iter_mut()
            .try_for_each(|(probes, columns)| log_model.smooth(probes, columns, &mut sums, monitor))?;
        Ok(sums)
    });
    Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().fold(Expectations::zero(model), Expectations::plus))
}

struct LogModel<'a> {
    model: &'a Hmm,
    profile: &'a Profile<'a>,
    log_tables: Vec<Vec<f64>>,
}

impl LogModel<'_> {
    fn smooth(
        &self,
        probes: &Range<usize>,
        posterior: &mut [&mut [f64]],
        sums: &mut Expectations,
        monitor: &Monitor,
    ) -> Result<()> {
        let blocks: Vec<_> =
            (0..probes.len()).step_by(BLOCK).map(|at| at..probes.len().min(at + BLOCK)).collect();
        let mut checkpoints = vec![vec![0.0; self.contexts_before(probes.len())]];
        for block in blocks[1..].iter().rev() {
            monitor.check()?;
            let mut messages = self.backward(probes.start, block, checkpoints[checkpoints.len() - 1].clone());
            checkpoints.extend(messages.pop());
        }
        let mut forward = vec![0.0];
        for (block, last) in blocks.iter().zip(checkpoints.into_iter().rev()) {
            monitor.check()?;
            let backward = self.backward(probes.start, block, last);
            for (position, backward) in block.clone().zip(backward.iter().rev().skip(1)) {
                let probe = probes.start + position;
                let mut cells = self.log_steps(position, probe);
                cells
                    .iter_mut()
                    .enumerate()
                    .for_each(|(cell, step)| *step += forward[cell / self.model.states()]);
                let states = self.accumulate(position, probe, &cells, backward, sums);
                posterior.iter_mut().zip(states).for_each(|(column, state)| column[position] = state);

                let contexts = backward.len();
                forward = (0..contexts).map(|next| log_sum(cells[next..].iter().step_by(contexts))).collect();
                sums.log_likelihood += normalise(&mut forward);
            }
        }
        Ok(())
    }

    /// The messages from the end of a block back to its start.
    fn backward(&self, first_probe: usize, block: &Range<usize>, last: Vec<f64>) -> Vec<Vec<f64>> {
        let mut messages = vec![last];
        for position in block.clone().rev() {
            let mut cells = self.log_steps(position, first_probe + position);
            let beta = messages[messages.len() - 1].iter().cycle();
            cells.iter_mut().zip(beta).for_each(|(cell, beta)| *cell += beta);
            let mut message: Vec<_> =
                cells.chunks(self.model.states()).map(|row| log_sum(row.iter())).collect();
            normalise(&mut message);
            messages.push(message);
        }
        messages
    }

    /// Adds one position's counts and moments, and returns its states' posteriors.
    fn accumulate(
        &self,
        position: usize,
        probe: usize,
        cells: &[f64],
        backward: &[f64],
        sums: &mut Expectations,
    ) -> Vec<f64> {
        let mut joint: Vec<_> =
            cells.iter().zip(backward.iter().cycle()).map(|(cell, beta)| cell + beta).collect();
        normalise(&mut joint);
        let mut states = vec![0.0; self.model.states()];
        for (cell, count) in sums.counts[position.min(self.model.order())].iter_mut().enumerate() {
            let probability = joint[cell].exp();
            *count += probability;
            states[cell % self.model.states()] += probability;
        }
        let (value, emissions) = (self.profile.values()[probe], self.model.emissions());
        for (state, &posterior) in states.iter().enumerate().filter(|_| !value.is_nan()) {
            sums.moments[state] +=
                Moments::of_probe(emissions, state, value, self.profile.weight(probe), posterior);
        }
        states.into_iter().map(|state| state.min(1.0)).collect()
    }

    /// For each cell of the position's table, the log-probability of that transition and of the probe's value.
    fn log_steps(&self, position: usize, probe: usize) -> Vec<f64> {
        let (value, weight) = (self.profile.values()[probe], self.profile.weight(probe));
        let emitted: Vec<_> = (0..self.model.states())
            .map(|state| self.model.emissions().log_density(state, value, weight))
            .collect();
        let table = &self.log_tables[position.min(self.model.order())];
        table.iter().zip(emitted.iter().cycle()).map(|(transition, emission)| transition + emission).collect()
    }

    fn contexts_before(&self, position: usize) -> usize {
        self.model.table_at(position).len() / self.model.states()
    }
}

fn log_sum<'a>(terms: impl Iterator<Item = &'a f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, |largest, &term| largest.max(term));
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// Makes the probabilities sum to 1, and returns the logarithm of their former sum.
fn normalise(logs: &mut [f64]) -> f64 {
    let total = log_sum(logs.iter());
    logs.iter_mut().for_each(|log| *log -= total);
    total
}
