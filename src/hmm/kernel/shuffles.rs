//! The Viterbi segments of many shuffles of one sequence, with a different shuffle in each lane.
//!
//! Each lane is *dealt* its own uniform shuffle of the sequence, which is then read in blocks that fit the cache.
//! A *round* reorders the rows of every block, all lanes alike, and so makes eight new shuffles for the price of
//! one. Each is still uniform, and a block's emissions are looked up once for all the rounds.

use std::hint::black_box;
use std::ops::Range;

use super::automaton::{Automaton, Layer};
use super::backward::layer_at;
use super::frame::Probes;
use super::semiring::MaxSum;
use crate::hmm::{Class, Hmm};
use crate::simd::{self, LANES, Lanes, Simd, WithSimd};
use crate::{Monitor, Profile, Result, random};

const ROUNDS: usize = 7;
pub const SHUFFLES_PER_DEAL: usize = ROUNDS * LANES;
const BLOCK: usize = 2048;

/// The probes of a sequence of the given length, in the order of one shuffle.
pub fn shuffled_order(length: usize, seed: u64, sequence: usize, shuffle: usize) -> Vec<u32> {
    let deal = Deal { seed, sequence, number: shuffle / SHUFFLES_PER_DEAL };
    let (dealt, round) = (deal.order(shuffle % LANES, length), shuffle % SHUFFLES_PER_DEAL / LANES);
    let reordered = |block: Range<usize>| {
        deal.rows(round, block.len()).into_iter().map(move |row| block.start + row as usize)
    };
    blocks(length).flat_map(reordered).map(|at| dealt[at]).collect()
}

/// A segment's sum, with its class in the sign. A sum on the wrong side of 0 counts as the weakest possible.
pub fn signed_score(class: Class, sum: f64) -> f64 {
    let sign = if class == Class::Loss { -1.0 } else { 1.0 };
    sign * (sign * sum).max(f64::MIN_POSITIVE)
}

/// Names the random streams of one deal.
#[derive(Clone, Copy)]
struct Deal {
    seed: u64,
    sequence: usize,
    number: usize,
}

impl Deal {
    fn order(self, lane: usize, length: usize) -> Vec<u32> {
        let mut order: Vec<_> = (0..length as u32).collect();
        random::shuffle(&mut order, &mut random::stream(self.seed, &[self.sequence, self.number, lane]));
        order
    }

    /// The order in which a round reads the rows of every block of this length.
    fn rows(self, round: usize, length: usize) -> Vec<u32> {
        self.order(LANES + round, length)
    }
}

fn blocks(length: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..length).step_by(BLOCK).map(move |start| start..length.min(start + BLOCK))
}

/// A model and a profile, laid out for decoding shuffles.
pub struct Shuffles<'a> {
    automaton: Automaton,
    /// The first neutral state and the last. Losses come before them, and gains after.
    neutral: [f64; 2],
    states: usize,
    profile: &'a Profile<'a>,
    /// For each probe, its value and then each state's log-emission.
    records: Vec<f64>,
    seed: u64,
}

impl<'a> Shuffles<'a> {
    pub fn new(model: &Hmm, classes: &[Class], profile: &'a Profile<'a>, seed: u64) -> Self {
        Self {
            automaton: Automaton::minimal::<MaxSum>(model),
            neutral: [
                classes.partition_point(|&class| class == Class::Loss) as f64,
                classes.partition_point(|&class| class != Class::Gain) as f64 - 1.0,
            ],
            states: model.states(),
            profile,
            records: simd::dispatch(Records { model, profile }),
            seed,
        }
    }

    /// Decodes consecutive `shuffles` of one deal, and hands `found` the [`signed_score`]s of their losses and gains.
    pub fn decode(
        &self,
        sequence: usize,
        shuffles: Range<usize>,
        found: &mut dyn FnMut(&[f64]),
        monitor: &Monitor,
    ) -> Result<()> {
        let deal = Deal { seed: self.seed, sequence, number: shuffles.start / SHUFFLES_PER_DEAL };
        simd::dispatch(Decoder { shuffles: self, deal, count: shuffles.len(), found, monitor })
    }
}

struct Records<'a> {
    model: &'a Hmm,
    profile: &'a Profile<'a>,
}

impl WithSimd for Records<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let (values, states) = (self.profile.values(), self.model.states());
        let steps = values.len().div_ceil(LANES);
        let lanes =
            std::array::from_fn(|lane| values.len().min(lane * steps)..values.len().min((lane + 1) * steps));
        let probes = Probes::new(self.profile, self.model.emissions(), &lanes);
        let mut records = vec![0.0; LANES * steps * (1 + states)];
        for step in 0..steps {
            let emitted = probes.emit::<MaxSum, S>(step, states, Lanes::splat(simd, 0.0)).1;
            for lane in 0..LANES {
                let record = &mut records[(lane * steps + step) * (1 + states)..][..1 + states];
                record[0] = values.get(lane * steps + step).copied().unwrap_or(f64::NAN);
                for state in 0..states {
                    record[1 + state] = emitted[state].values[lane];
                }
            }
        }
        records
    }
}

/// How far the best paths of one round have been followed.
#[derive(Clone, Copy)]
struct Cursor<S> {
    nodes: [usize; LANES],
    /// The segment that is still open: -1 for a loss, 0 for neutral or 1 for a gain, and its sum so far.
    sign: Lanes<S>,
    sum: Lanes<S>,
}

impl<S: Simd> Cursor<S> {
    /// The open segments' [`signed_score`]s, or 0 where they are neutral.
    #[inline(always)]
    fn scores(&self) -> Lanes<S> {
        self.sign * (self.sign * self.sum).max(self.sum.like(f64::MIN_POSITIVE))
    }
}

struct Decoder<'a> {
    shuffles: &'a Shuffles<'a>,
    deal: Deal,
    count: usize,
    found: &'a mut dyn FnMut(&[f64]),
    monitor: &'a Monitor,
}

impl WithSimd for Decoder<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let Self { shuffles, deal, count, found, monitor } = self;
        let (offsets, zero) = (shuffles.profile.offsets(), Lanes::splat(simd, 0.0));
        let (first, length) = (offsets[deal.sequence], offsets[deal.sequence + 1] - offsets[deal.sequence]);
        let (layers, widest, width) =
            (&shuffles.automaton.layers, shuffles.automaton.widest(), 1 + shuffles.states);
        let (rounds, longest) = (count.div_ceil(LANES), length.min(BLOCK));
        let dealt: [_; LANES] = std::array::from_fn(|lane| deal.order(lane, length));
        let records = &shuffles.records[first * width..];
        let (mut rows, mut choices) = (vec![zero; longest * width], vec![[0; LANES]; longest * widest]);
        let mut spare = vec![zero; widest];
        // A block is full, or it is the last.
        let orders: Vec<_> = (0..rounds)
            .map(|round| {
                [length % BLOCK, BLOCK * usize::from(length >= BLOCK)].map(|rows| deal.rows(round, rows))
            })
            .collect();
        let order_of = |round: usize, block: &Range<usize>| &orders[round][block.len() / BLOCK][..];

        // The backward pass leaves each round's message at the end of every block, the first block's last.
        let mut checkpoints = vec![vec![zero; rounds * widest]];
        for block in blocks(length).rev().filter(|block| block.start > 0) {
            monitor.check()?;
            load_rows(&dealt, &block, records, width, &mut rows);
            let mut messages = checkpoints[checkpoints.len() - 1].clone();
            for (round, beta) in messages.chunks_mut(widest).enumerate() {
                let order = order_of(round, &block);
                sweep_back::<S, false>(layers, block.start, order, &rows, (beta, &mut spare), &mut choices);
            }
            checkpoints.push(messages);
        }

        let mut cursors = vec![Cursor { nodes: [0; LANES], sign: zero, sum: zero }; rounds];
        let (mut path, mut closed) = (vec![[0; LANES]; longest], vec![zero; longest + 1]);
        let mut scores = vec![0.0; LANES * (longest + 1)];
        for (block, mut messages) in blocks(length).zip(checkpoints.into_iter().rev()) {
            monitor.check()?;
            load_rows(&dealt, &block, records, width, &mut rows);
            for (round, (beta, cursor)) in messages.chunks_mut(widest).zip(&mut cursors).enumerate() {
                let (order, path) = (order_of(round, &block), &mut path[..block.len()]);
                sweep_back::<S, true>(layers, block.start, order, &rows, (beta, &mut spare), &mut choices);
                follow(layers, block.start, &mut cursor.nodes, (&choices, widest), path);
                shuffles.close_segments(cursor, path, order, &rows, &mut closed);
                closed[block.len()] = if block.end == length { cursor.scores() } else { zero };
                let lanes = LANES.min(count - round * LANES);
                found(nonzero(&closed[..=block.len()], lanes, &mut scores));
            }
        }
        Ok(())
    }
}

/// The entries of the first `lanes` that are not 0. Shuffled data change state at random, so no branch tests them.
fn nonzero<'a, S>(rows: &[Lanes<S>], lanes: usize, kept: &'a mut [f64]) -> &'a [f64] {
    let mut count = 0;
    for row in rows {
        let (room, mut taken) = (&mut kept[count..count + LANES], 0);
        for &score in &row.values[..lanes] {
            room[taken % LANES] = score;
            taken += usize::from(score.abs() > 0.0);
        }
        count += taken;
    }
    &kept[..count]
}

/// Lays the lanes' records for one block side by side.
#[inline(always)]
fn load_rows<S>(
    dealt: &[Vec<u32>; LANES],
    block: &Range<usize>,
    records: &[f64],
    width: usize,
    rows: &mut [Lanes<S>],
) {
    for (at, row) in block.clone().zip(rows.chunks_exact_mut(width)) {
        for (lane, dealt) in dealt.iter().enumerate() {
            let record = &records[dealt[at] as usize * width..][..width];
            for (column, entry) in row.iter_mut().enumerate() {
                entry.values[lane] = record[column];
            }
        }
    }
}

/// Takes the max-sum message `beta` back through a block. With `CHOOSE`, it notes each node's best next state.
///
/// The three choices of a dense layer share one byte, with two bits each.
#[inline(always)]
fn sweep_back<S: Simd, const CHOOSE: bool>(
    layers: &[Layer],
    start: usize,
    order: &[u32],
    rows: &[Lanes<S>],
    (beta, emitted_beta): (&mut [Lanes<S>], &mut [Lanes<S>]),
    choices: &mut [[u8; LANES]],
) {
    let (widest, states, mut end) = (beta.len(), layers[0].nodes_of.len(), order.len());
    let steady = &layers[layers.len() - 1];
    if steady.is_dense() {
        // The first-order model's message stays in registers.
        let first = (layers.len() - 1).saturating_sub(start).min(end);
        let (edges, rows) = (&steady.outgoing[..9], rows.as_chunks::<4>().0);
        let mut message = [beta[0], beta[1], beta[2]];
        for step in (first..end).rev() {
            let row = &rows[order[step] as usize];
            let (a, b, c) = (row[1] + message[0], row[2] + message[1], row[3] + message[2]);
            let mut packed = a.like(0.0);
            for node in 0..3 {
                let (a, b, c) = (
                    a + edges[3 * node].weight,
                    b + edges[3 * node + 1].weight,
                    c + edges[3 * node + 2].weight,
                );
                let unit = f64::from(1 << (2 * node));
                message[node] = a.max(b).max(c);
                packed = packed
                    + c.if_greater(a.max(b), a.like(2.0 * unit), b.if_greater(a, a.like(unit), a.like(0.0)));
            }
            if CHOOSE {
                choices[step * widest] = packed.low_bytes();
            }
        }
        (beta[0], beta[1], beta[2]) = (message[0], message[1], message[2]);
        end = first;
    }
    for step in (0..end).rev() {
        let layer = layer_at(layers, start + step);
        let emitted = &rows[order[step] as usize * (1 + states) + 1..][..states];
        for (state, &emitted) in emitted.iter().enumerate() {
            for node in layer.nodes_of[state].clone() {
                emitted_beta[node] = emitted + beta[node];
            }
        }
        for node in 0..layer.before {
            let edges = &layer.outgoing[node * states..][..states];
            let mut best = emitted_beta[edges[0].node] + edges[0].weight;
            let mut choice = best.like(0.0);
            for (state, edge) in edges.iter().enumerate().skip(1) {
                let score = emitted_beta[edge.node] + edge.weight;
                choice = score.if_greater(best, best.like(state as f64), choice);
                best = best.max(score);
            }
            beta[node] = best;
            if CHOOSE {
                choices[step * widest + node] = choice.low_bytes();
            }
        }
    }
}

/// Follows each lane's choices through a block, from its present node, and writes the states to `path`.
fn follow(
    layers: &[Layer],
    start: usize,
    nodes: &mut [usize; LANES],
    (choices, widest): (&[[u8; LANES]], usize),
    path: &mut [[u8; LANES]],
) {
    let states = layers[0].nodes_of.len();
    let is_dense = layers[layers.len() - 1].is_dense();
    let first_dense =
        if is_dense { (layers.len() - 1).saturating_sub(start).min(path.len()) } else { path.len() };
    for step in 0..first_dense {
        for (lane, node) in nodes.iter_mut().enumerate() {
            path[step][lane] = choices[step * widest + *node][lane];
            *node =
                layer_at(layers, start + step).outgoing[*node * states + usize::from(path[step][lane])].node;
        }
    }
    if first_dense == path.len() {
        return;
    }
    // A dense layer's nodes are its states, and all lanes' bytes fit one word.
    const ONES: u64 = u64::from_le_bytes([1; LANES]);
    let mut current = u64::from_le_bytes(nodes.map(|node| node as u8));
    for step in first_dense..path.len() {
        let packed = u64::from_le_bytes(choices[step * widest]);
        let (from_one, from_two) = ((current & ONES) * 3, (current >> 1 & ONES) * 3);
        current = (packed & (3 * ONES) & !(from_one | from_two))
            | (packed >> 2 & from_one)
            | (packed >> 4 & from_two);
        path[step] = current.to_le_bytes();
    }
    *nodes = current.to_le_bytes().map(usize::from);
}

impl Shuffles<'_> {
    /// Adds a block's values to the open segments. `closed` gets the score of each that ends before a step, or 0.
    #[inline(always)]
    fn close_segments<S: Simd>(
        &self,
        cursor: &mut Cursor<S>,
        path: &[[u8; LANES]],
        order: &[u32],
        rows: &[Lanes<S>],
        closed: &mut [Lanes<S>],
    ) {
        let (mut open, zero) = (*cursor, cursor.sum.like(0.0));
        let (lowest, [first, last]) = (zero.like(f64::NEG_INFINITY), self.neutral);
        // Unless the compiler loses sight of the single bytes, it keeps the whole loop scalar.
        for (step, states) in path.iter().enumerate() {
            let row = black_box(&mut closed[step]);
            for (lane, &state) in states.iter().enumerate() {
                row.values[lane] = state.into();
            }
        }
        for (step, closed) in black_box(&mut closed[..path.len()]).iter_mut().enumerate() {
            let (state, value) = (*closed, rows[order[step] as usize * (1 + self.states)]);
            let sign = state.if_greater(
                zero.like(last),
                zero.like(1.0),
                zero.like(first).if_greater(state, zero.like(-1.0), zero),
            );
            // A missing value neither ends a segment nor adds to it.
            let (sign, value) =
                (value.if_greater(lowest, sign, open.sign), value.if_greater(lowest, value, zero));
            let change = (sign - open.sign) * (sign - open.sign);
            *closed = change.if_greater(zero, open.scores(), zero);
            (open.sign, open.sum) = (sign, change.if_greater(zero, zero, open.sum) + value);
        }
        *cursor = open;
    }
}
