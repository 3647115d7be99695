//! The model of single probes that finds very short changes on a background.

use super::State;
use super::windows::windows;
use crate::error::ensure;
use crate::hmm::Hmm;
use crate::{Monitor, Profile, Result};

/// Posteriors are held for this many probes at a time. Short changes are forgotten well within the margin.
const WINDOW: usize = 1 << 19;
const MARGIN: usize = 1024;

#[derive(Debug)]
pub struct ShortChanges {
    hmm: Hmm,
    /// Whether each of its states lies below, at or above the background.
    sides: Vec<State>,
    /// Of the noise that it was trained on.
    pub(super) scale: f64,
}

impl ShortChanges {
    pub fn new(hmm: Hmm, sides: Vec<State>, scale: f64) -> Result<Self> {
        ensure!(
            sides.len() == hmm.states() && State::THREE.iter().all(|side| sides.contains(side)),
            "the model of short changes needs a class for each state, and a state of each class"
        );
        Ok(Self { hmm, sides, scale })
    }

    /// How far the changes on one side typically lie from the background.
    pub(super) fn shift(&self, side: State) -> f64 {
        let means = || self.hmm.emissions().means().iter().zip(&self.sides).filter(|(_, own)| **own == side);
        means().map(|(mean, _)| mean).sum::<f64>() / means().count() as f64
    }

    /// Fills `chances` with every probe's chance of lying below the background, then at it, then above it.
    pub(super) fn sides(&self, residuals: &Profile, chances: &mut [f64], monitor: &Monitor) -> Result<()> {
        let (count, mut posterior) = (residuals.values().len(), Vec::new());
        chances.fill(0.0);
        for window in windows(std::iter::once(0..count), WINDOW, MARGIN) {
            let (own, seen) = (window.own, window.seen);
            let clipped =
                residuals.offsets().iter().map(|&offset| offset.clamp(seen.start, seen.end) - seen.start);
            let mut offsets: Vec<_> = clipped.collect();
            offsets.dedup();
            let weights = residuals.weights().map(|weights| &weights[seen.clone()]);
            let part = Profile::new(&residuals.values()[seen.clone()], weights, &offsets)?;
            posterior.resize(self.sides.len() * seen.len(), 0.0);
            self.hmm.posterior(&part, &mut posterior, monitor)?;
            for (row, &side) in posterior.chunks(seen.len()).zip(&self.sides) {
                let sums = &mut chances[side as usize * count..][own.clone()];
                sums.iter_mut().zip(&row[own.start - seen.start..]).for_each(|(sum, chance)| *sum += chance);
            }
        }
        Ok(())
    }
}
