//! The best path. The backward pass has scored the best way on from every node, so it is followed greedily.
//!
//! A chunk's forward messages name one node each: where its path enters, and where it leaves.

use std::ops::Range;

use super::automaton::Layer;
use super::backward::{Scratch, Trellis, layer_at};
use super::chunk::{Group, WarmUp};
use super::frame::Frame;
use super::seams::{self, Pass};
use super::semiring::{MaxSum, Semiring};
use super::shape::{Shape, with_shape};
use crate::hmm::Hmm;
use crate::simd::{LANES, Lanes, Simd};
use crate::{Monitor, Profile, Result};

pub struct Viterbi<'a> {
    trellis: Trellis<'a, MaxSum>,
}

impl<'a> Viterbi<'a> {
    pub fn new(model: &'a Hmm) -> Self {
        Self { trellis: Trellis::for_decoding(model) }
    }

    pub fn path(&self, profile: &Profile, monitor: &Monitor) -> Result<Vec<u8>> {
        let mut path = vec![0; profile.values().len()];
        seams::run(self, profile, &mut path, &mut WarmUp::default(), monitor)?;
        Ok(path)
    }

    /// The node at which each lane's path enters.
    fn enter<S>(&self, group: &mut Group<u8>, scratch: &Scratch<S>) -> [usize; LANES] {
        let mut nodes = [0; LANES];
        for (lane, chunk) in group.chunks.iter_mut().enumerate().filter(|_| !group.starts_sequence) {
            let received = &mut chunk.forward.received;
            let score = |node: usize| received[node] + scratch.beta[node].values[lane];
            nodes[lane] =
                (1..received.len()).fold(0, |best, node| if score(node) > score(best) { node } else { best });
            *received = self.one_hot(nodes[lane]);
        }
        nodes
    }

    fn one_hot(&self, node: usize) -> Vec<f64> {
        let nodes = 0..self.trellis.forward.steady().after;
        nodes.map(|other| if other == node { MaxSum::ONE } else { MaxSum::ZERO }).collect()
    }

    #[inline(always)]
    fn follow<S: Simd>(
        &self,
        group: &mut Group<u8>,
        block: Range<usize>,
        nodes: &mut [usize; LANES],
        scratch: &mut Scratch<S>,
    ) {
        let layers = self.trellis.backward.layers_from(group.starts_sequence);
        let mut frames = &mut scratch.frames[..];
        let mut paths: [&mut [u8]; LANES] = Default::default();
        paths.iter_mut().zip(&mut group.chunks).for_each(|(path, chunk)| *path = &mut *chunk.output[0]);
        for step in block.clone() {
            let layer = layer_at(layers, step);
            if step + 1 >= layers.len() && layer.is_dense() {
                return follow_dense(layer, step..block.end, frames, nodes, &mut paths);
            }
            with_shape!(layer, layer => follow_step(layer, step, &mut frames, nodes, &mut paths));
        }
    }
}

/// With three nodes, all lanes choose at once: each picks its row of transitions by blending.
#[inline(always)]
fn follow_dense<S: Simd>(
    layer: &Layer,
    steps: Range<usize>,
    frames: &[Lanes<S>],
    nodes: &mut [usize; LANES],
    paths: &mut [&mut [u8]; LANES],
) {
    const TILE: usize = 64;
    let weights: [f64; 9] = std::array::from_fn(|edge| layer.outgoing[edge].weight);
    let (zero, one, two) = (frames[0].like(0.0), frames[0].like(1.0), frames[0].like(2.0));
    let mut tile = [zero; TILE];
    tile[TILE - 1].values = nodes.map(|node| node as f64);
    for (first, frames) in
        steps.clone().step_by(TILE).zip(frames.as_chunks::<3>().0[..steps.len()].chunks(TILE))
    {
        let mut state = std::hint::black_box(&tile)[TILE - 1];
        for (chosen, emitted_beta) in tile.iter_mut().zip(frames) {
            let mut scores = *emitted_beta;
            for (next, score) in scores.iter_mut().enumerate() {
                let lower = state.if_greater(zero, one.like(weights[3 + next]), one.like(weights[next]));
                *score = *score + state.if_greater(one, one.like(weights[6 + next]), lower);
            }
            state = scores[2].if_greater(
                scores[0].max(scores[1]),
                two,
                scores[1].if_greater(scores[0], one, zero),
            );
            *chosen = state;
        }
        let mut bytes = [[0; LANES]; TILE];
        for (bytes, states) in bytes.iter_mut().zip(&tile) {
            *bytes = states.low_bytes();
        }
        for (lane, (path, node)) in paths.iter_mut().zip(&mut *nodes).enumerate() {
            let (start, end) = (first.min(path.len()), (first + frames.len()).min(path.len()));
            path[start..end].iter_mut().zip(&bytes).for_each(|(cell, bytes)| *cell = bytes[lane]);
            *node = path[start..end].last().map_or(*node, |&last| usize::from(last));
        }
    }
}

#[inline(always)]
fn follow_step<S: Simd>(
    layer: impl Shape,
    step: usize,
    frames: &mut &mut [Lanes<S>],
    nodes: &mut [usize; LANES],
    paths: &mut [&mut [u8]; LANES],
) {
    let emitted_beta = Frame::take_first::<MaxSum>(frames, layer.states(), layer.after()).emitted_beta;
    let outgoing = layer.outgoing();
    for lane in 0..LANES {
        let Some(cell) = paths[lane].get_mut(step) else { break };
        let edges = &outgoing[nodes[lane] * layer.states()..][..layer.states()];
        let score = |state: usize| {
            edges[state].weight + emitted_beta[layer.other_node(&edges[state], state)].values[lane]
        };
        let (mut best, mut best_score) = (0, score(0));
        for state in 1..layer.states() {
            (best, best_score) =
                if score(state) > best_score { (state, score(state)) } else { (best, best_score) };
        }
        (*cell, nodes[lane]) = (best as u8, layer.other_node(&edges[best], best));
    }
}

impl Pass for Viterbi<'_> {
    type Semiring = MaxSum;
    type Cell = u8;
    type Sums = ();

    fn trellis(&self) -> &Trellis<'_, MaxSum> {
        &self.trellis
    }

    #[inline(always)]
    fn run<S: Simd>(&self, groups: &mut [Group<u8>], scratch: &mut Scratch<S>) {
        for group in groups {
            let mut nodes = [0; LANES];
            for block in self.trellis.blocks(group, scratch) {
                self.trellis.fill(group, block.clone(), scratch);
                if block.start == 0 {
                    nodes = self.enter(group, scratch);
                }
                self.follow(group, block, &mut nodes, scratch);
            }
            for (chunk, node) in group.chunks.iter_mut().zip(nodes).filter(|(chunk, _)| !chunk.ends_sequence)
            {
                chunk.forward.sent = self.one_hot(node);
            }
        }
    }
}
