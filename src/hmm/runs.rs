//! The runs of one state in a decoded path.

use std::ops::Range;

use super::{Class, Hmm};
use crate::error::ensure;
use crate::{Profile, Result};

/// Gives each run that lies on the wrong side of neutral, or of 0, the state whose mean is nearest to its own.
///
/// A wide Gaussian state wins both far tails, and would make a deep deletion a gain.
pub fn correct_sides(model: &Hmm, classes: &[Class], profile: &Profile, path: &mut [u8]) -> Result<()> {
    let means = model.emissions().means();
    ensure!(classes.len() == means.len(), "each state needs a class");
    ensure!(path.len() == profile.values().len(), "the path needs a state for each probe");
    let neutral = || means.iter().zip(classes).filter(|(_, class)| **class == Class::Neutral);
    let neutral = neutral().map(|(mean, _)| mean).sum::<f64>() / neutral().count() as f64;
    let mut corrections = Vec::new();
    for (state, probes) in profile.sequences().flat_map(|sequence| runs(path, sequence)) {
        if classes[state] == Class::Neutral {
            continue;
        }
        let level = mean(profile, probes.clone());
        if [neutral, 0.0].iter().any(|pivot| (level - pivot) * (means[state] - pivot) < 0.0) {
            let distance = |state: usize| (means[state] - level).abs();
            let nearest = (0..means.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
            corrections.extend(nearest.map(|state| (state, probes)));
        }
    }
    corrections.into_iter().for_each(|(state, probes)| path[probes].fill(state as u8));
    Ok(())
}

/// Each state with the probes that it lasts for.
pub(super) fn runs(path: &[u8], mut rest: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    std::iter::from_fn(move || {
        let (states, start) = (&path[rest.clone()], rest.start);
        let state = usize::from(*states.first()?);
        rest.start += run_length(states);
        Some((state, start..rest.start))
    })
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

/// Weighted; NaN if all are missing.
fn mean(profile: &Profile, probes: Range<usize>) -> f64 {
    let observed = probes.map(|at| (profile.values()[at], profile.weight(at))).filter(|(x, _)| !x.is_nan());
    let (sum, weight) = observed.fold((0.0, 0.0), |sums, (x, w)| (sums.0 + w * x, sums.1 + w));
    sum / weight
}
