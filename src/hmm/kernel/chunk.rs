//! Cuts a profile into chunks and packs them into lanes. The cuts depend on the data alone.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Profile;
use crate::profile::split_columns;
use crate::simd::LANES;

/// How far from a seam its message is started. A guess that is off costs a second run of its batch,
/// so each pass of training learns from the one before how fast the model forgets.
#[derive(Debug, Clone, Copy)]
pub struct WarmUp {
    pub steps: usize,
}

impl Default for WarmUp {
    /// Typical models forget their start in half of this.
    fn default() -> Self {
        Self { steps: 48 }
    }
}

impl WarmUp {
    /// Settles where about one batch in fifteen is `redone`.
    pub fn adapt(&mut self, redone: f64) {
        self.steps = ((self.steps as f64 * (0.9 + 1.5 * redone)) as usize).clamp(32, 400);
    }
}

pub struct Chunk<'a, Cell> {
    pub probes: Range<usize>,
    pub ends_sequence: bool,
    /// Its part of each output column.
    pub output: Vec<&'a mut [Cell]>,
    /// Messages are empty at the ends of a sequence, and else scaled so that their largest entry is one.
    pub forward: Messages,
    pub backward: Messages,
}

/// The message that enters a chunk at one end, and the one that leaves it at the other.
#[derive(Default)]
pub struct Messages {
    pub received: Vec<f64>,
    pub sent: Vec<f64>,
}

/// Up to [`LANES`] chunks that are stepped through together, the longest first.
pub struct Group<'a, Cell> {
    pub chunks: Vec<Chunk<'a, Cell>>,
    /// Whether they all begin their sequences; otherwise none does.
    pub starts_sequence: bool,
}

impl<Cell> Group<'_, Cell> {
    pub fn steps(&self) -> usize {
        self.chunks[0].probes.len()
    }

    /// The probes that `part` picks for each lane; none for the unused lanes.
    pub fn lanes(&self, part: impl Fn(&Chunk<Cell>) -> Range<usize>) -> [Range<usize>; LANES] {
        std::array::from_fn(|lane| self.chunks.get(lane).map_or(0..0, &part))
    }
}

/// Batches of groups, each about as much work as one group of full chunks.
///
/// Chunks grow with the size of a message, so that the seams take the same memory at any order.
pub fn pack<'a, Cell>(
    profile: &Profile,
    nodes: usize,
    warm_up: WarmUp,
    output: &'a mut [Cell],
) -> Vec<Vec<Group<'a, Cell>>> {
    let longest = (16 * nodes).max(1024).min(profile.values().len() / (4 * LANES)).max(4 * warm_up.steps);
    let (mut parts, mut ends) = (Vec::new(), Vec::new());
    for sequence in profile.sequences() {
        let count = sequence.len().div_ceil(longest);
        let cut = |part: usize| sequence.start + part * sequence.len() / count;
        parts.extend((0..count).map(|part| cut(part)..cut(part + 1)));
        ends.extend((0..count).map(|part| (part == 0, part + 1 == count)));
    }
    let (mut opening, mut continuing) = (Vec::new(), Vec::new());
    for ((output, probes), (starts_sequence, ends_sequence)) in
        split_columns(output, &parts).into_iter().zip(parts).zip(ends)
    {
        let chunk = Chunk {
            probes,
            ends_sequence,
            output,
            forward: Messages::default(),
            backward: Messages::default(),
        };
        if starts_sequence { &mut opening } else { &mut continuing }.push(chunk);
    }
    let (mut batches, mut steps) = (vec![Vec::new()], 0);
    for group in groups(opening, true).chain(groups(continuing, false)) {
        steps += group.steps();
        if steps > longest {
            batches.push(Vec::new());
            steps = group.steps();
        }
        batches.last_mut().expect("never empty").push(group);
    }
    batches
}

fn groups<Cell>(mut chunks: Vec<Chunk<Cell>>, starts_sequence: bool) -> impl Iterator<Item = Group<Cell>> {
    chunks.sort_by_key(|chunk| Reverse(chunk.probes.len()));
    let mut rest = chunks.into_iter().peekable();
    std::iter::from_fn(move || {
        rest.peek()?;
        Some(Group { chunks: rest.by_ref().take(LANES).collect(), starts_sequence })
    })
}
