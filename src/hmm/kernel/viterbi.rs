//! The best path. The backward pass has scored the best way on from every node, so it is followed greedily.
//!
//! A stretch's forward messages name one node each: where its path enters, and where it leaves.

use std::ops::Range;

use super::automaton::Layer;
use super::backward::{Chain, Scratch, layer_at};
use super::frame::Frame;
use super::seams::{self, Pass};
use super::semiring::{MaxSum, Semiring};
use super::shape::{Shape, with_shape};
use super::stretch::{Group, WarmUp};
use crate::hmm::Hmm;
use crate::simd::{LANES, Lanes, Simd};
use crate::{Monitor, Profile, Result};

pub struct Viterbi<'a> {
    chain: Chain<'a, MaxSum>,
}

impl<'a> Viterbi<'a> {
    pub fn new(model: &'a Hmm) -> Self {
        Self { chain: Chain::for_decoding(model) }
    }

    pub fn path(&self, profile: &Profile, monitor: &Monitor) -> Result<Vec<u8>> {
        let mut path = vec![0; profile.values().len()];
        seams::run(self, profile, &mut path, &mut WarmUp::default(), monitor)?;
        Ok(path)
    }

    /// The node at which each lane's path enters.
    fn enter<S>(&self, group: &mut Group<u8>, scratch: &Scratch<S>) -> [usize; LANES] {
        let mut nodes = [0; LANES];
        for (lane, stretch) in group.stretches.iter_mut().enumerate().filter(|_| !group.opens) {
            let received = &mut stretch.forward.received;
            let score = |node: usize| received[node] + scratch.beta[node].values[lane];
            nodes[lane] =
                (1..received.len()).fold(0, |best, node| if score(node) > score(best) { node } else { best });
            *received = self.only(nodes[lane]);
        }
        nodes
    }

    fn only(&self, node: usize) -> Vec<f64> {
        let nodes = 0..self.chain.forward.steady().after;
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
        let layers = self.chain.backward.layers_from(group.opens);
        let mut frames = &mut scratch.frames[..];
        let mut paths: [&mut [u8]; LANES] = Default::default();
        paths
            .iter_mut()
            .zip(&mut group.stretches)
            .for_each(|(path, stretch)| *path = &mut *stretch.output[0]);
        for step in block.clone() {
            let layer = layer_at(layers, step);
            if step + 1 >= layers.len() && layer.is_dense() {
                return follow_dense(layer, step..block.end, frames, nodes, &mut paths);
            }
            with_shape!(layer, layer => step_on(layer, step, &mut frames, nodes, &mut paths));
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
        for (chosen, ahead) in tile.iter_mut().zip(frames) {
            let mut scores = *ahead;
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
fn step_on<S: Simd>(
    layer: impl Shape,
    step: usize,
    frames: &mut &mut [Lanes<S>],
    nodes: &mut [usize; LANES],
    paths: &mut [&mut [u8]; LANES],
) {
    let ahead = Frame::take_first::<MaxSum>(frames, layer.states(), layer.after()).ahead;
    let outgoing = layer.outgoing();
    for lane in 0..LANES {
        let Some(cell) = paths[lane].get_mut(step) else { break };
        let edges = &outgoing[nodes[lane] * layer.states()..][..layer.states()];
        let score =
            |state: usize| edges[state].weight + ahead[layer.far_end(&edges[state], state)].values[lane];
        let (mut best, mut best_score) = (0, score(0));
        for state in 1..layer.states() {
            (best, best_score) =
                if score(state) > best_score { (state, score(state)) } else { (best, best_score) };
        }
        (*cell, nodes[lane]) = (best as u8, layer.far_end(&edges[best], best));
    }
}

impl Pass for Viterbi<'_> {
    type Ring = MaxSum;
    type Cell = u8;
    type Sums = ();

    fn chain(&self) -> &Chain<'_, MaxSum> {
        &self.chain
    }

    #[inline(always)]
    fn run<S: Simd>(&self, groups: &mut [Group<u8>], scratch: &mut Scratch<S>) {
        for group in groups {
            let mut nodes = [0; LANES];
            for block in self.chain.blocks(group, scratch) {
                self.chain.fill(group, block.clone(), scratch);
                if block.start == 0 {
                    nodes = self.enter(group, scratch);
                }
                self.follow(group, block, &mut nodes, scratch);
            }
            for (stretch, node) in
                group.stretches.iter_mut().zip(nodes).filter(|(stretch, _)| !stretch.closes)
            {
                stretch.forward.sent = self.only(node);
            }
        }
    }
}
