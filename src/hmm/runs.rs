//! The runs of one state in a decoded path.

use std::ops::Range;

use super::{Class, Hmm};
use crate::error::ensure;
use crate::{Profile, Result};

/// Probes in one state.
pub(super) struct Run {
    pub state: usize,
    pub probes: Range<usize>,
    /// Of the observed values, or `None` if there are none. It is 0 for a run that was decoded as neutral.
    pub sum: Option<f64>,
}

/// Gives each run that lies on the wrong side of neutral, or of 0, the state whose mean is nearest to its own.
///
/// A wide Gaussian state wins both far tails, and would make a deep deletion a gain.
pub fn correct_sides(model: &Hmm, classes: &[Class], profile: &Profile, path: &mut [u8]) -> Result<()> {
    ensure!(path.len() == profile.values().len(), "the path needs a state for each probe");
    let sides = Sides::new(model, classes)?;
    let runs: Vec<_> = profile.sequences().flat_map(|sequence| sides.runs(profile, path, sequence)).collect();
    runs.into_iter().for_each(|run| path[run.probes].fill(run.state as u8));
    Ok(())
}

/// Where a model's states lie.
pub(super) struct Sides<'a> {
    pub classes: &'a [Class],
    means: &'a [f64],
    neutral: f64,
}

impl<'a> Sides<'a> {
    pub fn new(model: &'a Hmm, classes: &'a [Class]) -> Result<Self> {
        let means = model.emissions().means();
        ensure!(classes.len() == means.len(), "each state needs a class");
        let neutral = || means.iter().zip(classes).filter(|(_, class)| **class == Class::Neutral);
        let neutral = neutral().map(|(mean, _)| mean).sum::<f64>() / neutral().count() as f64;
        Ok(Self { classes, means, neutral })
    }

    /// The runs of `path` in one sequence, with their sides corrected.
    pub fn runs(&self, profile: &Profile, path: &[u8], mut rest: Range<usize>) -> impl Iterator<Item = Run> {
        std::iter::from_fn(move || {
            let (states, start) = (&path[rest.clone()], rest.start);
            let state = usize::from(*states.first()?);
            rest.start += run_length(states);
            Some(self.run(profile, state, start..rest.start))
        })
    }

    fn run(&self, profile: &Profile, mut state: usize, probes: Range<usize>) -> Run {
        let values = profile.values();
        let mut observed = probes.clone().filter(|&at| !values[at].is_nan());
        if self.classes[state] == Class::Neutral {
            return Run { state, sum: observed.next().map(|_| 0.0), probes };
        }
        let (mut sum, mut weighted, mut weight) = (0.0, 0.0, 0.0);
        for at in observed {
            sum += values[at];
            weighted += profile.weight(at) * values[at];
            weight += profile.weight(at);
        }
        let opposed = |pivot: f64| (weighted - pivot * weight) * (self.means[state] - pivot) < 0.0;
        if opposed(self.neutral) || opposed(0.0) {
            let distance = |state: usize| (self.means[state] - weighted / weight).abs();
            state =
                (0..self.means.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(state);
        }
        Run { state, probes, sum: (weight > 0.0).then_some(sum) }
    }
}

/// How often the first state repeats, found sixteen at a time.
fn run_length(states: &[u8]) -> usize {
    let (words, rest) = states.as_chunks::<16>();
    for (at, word) in words.iter().enumerate() {
        let differences = u128::from_le_bytes(*word) ^ u128::from_le_bytes([states[0]; 16]);
        if differences != 0 {
            return 16 * at + differences.trailing_zeros() as usize / 8;
        }
    }
    16 * words.len() + rest.iter().take_while(|&&state| state == states[0]).count()
}
