//! Cuts long sequences into overlapping windows, which bounds memory and gives every thread work.

use std::ops::Range;

use super::Settings;

#[derive(Debug, Clone)]
pub struct Window {
    pub sequence: usize,
    /// The items that this window answers for.
    pub own: Range<usize>,
    /// Those and a margin on either side.
    pub seen: Range<usize>,
}

pub fn windows(sequences: impl Iterator<Item = Range<usize>>, size: usize, margin: usize) -> Vec<Window> {
    let of_sequence = |(sequence, all): (usize, Range<usize>)| {
        all.clone().step_by(size).map(move |start| {
            let own = start..all.end.min(start + size);
            let seen = start.saturating_sub(margin).max(all.start)..all.end.min(own.end + margin);
            Window { sequence, own, seen }
        })
    };
    sequences.enumerate().flat_map(of_sequence).collect()
}

/// Evenly spread windows that own about `items` together, or all of them if they own fewer.
pub fn thinned(mut windows: Vec<Window>, items: usize) -> Vec<Window> {
    let total: usize = windows.iter().map(|window| window.own.len()).sum();
    let share = items as f64 / total as f64;
    let (mut seen, mut kept) = (0, 0);
    windows.retain(|window| {
        let wanted = kept as f64 <= share * seen as f64;
        seen += window.own.len();
        kept += usize::from(wanted) * window.own.len();
        wanted
    });
    windows
}

/// The weight of each stretch in learning a prior, from its expected number of changes and its number of probes.
///
/// A stretch with far more changes than is typical, such as a shattered chromosome, counts for less,
/// so that it does not make changes look common everywhere else.
pub fn influences(changes_and_probes: &[(f64, f64)], settings: &Settings) -> Vec<f64> {
    let rates = changes_and_probes.iter().map(|&(changes, probes)| (changes / probes, probes));
    let most_rate = settings.most_influence * weighted_median(rates.collect());
    let influence = |&(changes, probes): &(f64, f64)| (most_rate * probes + settings.prior_changes) / changes;
    changes_and_probes.iter().map(|stretch| influence(stretch).min(1.0)).collect()
}

/// Of pairs of a value and its weight; 0 if there are none.
fn weighted_median(mut pairs: Vec<(f64, f64)>) -> f64 {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = pairs.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = pairs.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    middle.map_or(0.0, |&(value, _)| value)
}
