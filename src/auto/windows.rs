//! Cuts long sequences into overlapping windows, which bounds memory and gives every thread work.

use std::ops::Range;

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
