//! The backward pass over a group, which leaves one frame for each step of a block, and the guesses at seams.

use std::ops::Range;

use super::automaton::{Automaton, Butterfly, Layer};
use super::chunk::{Chunk, Group, WarmUp};
use super::frame::{Frame, Probes};
use super::semiring::Semiring;
use super::shape::{Shape, Shaped, with_shape};
use crate::Profile;
use crate::hmm::Hmm;
use crate::simd::{LANES, Lanes, Simd};

/// The most vectors in one block's frames: 8 MB, which holds a whole chunk up to order 4.
const BLOCK_VECTORS: usize = 1 << 17;

/// A model, laid out for the passes.
pub struct Trellis<'a, R> {
    pub model: &'a Hmm,
    pub semiring: R,
    /// The backward automaton is always the minimal one: contexts with the same future have the same backward message.
    pub backward: Automaton,
    pub forward: Automaton,
}

/// One thread's buffers.
pub struct Scratch<'a, S> {
    pub profile: &'a Profile<'a>,
    pub zero: Lanes<S>,
    /// The frames of the current block, one step after another.
    pub frames: Vec<Lanes<S>>,
    /// The backward message; after a block, the one at its start.
    pub beta: Vec<Lanes<S>>,
    /// The forward message, and room for the next.
    pub alpha: Vec<Lanes<S>>,
    pub next: Vec<Lanes<S>>,
    /// The backward messages at the ends of the blocks to come, the nearest last.
    checkpoints: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Scratch<'a, S> {
    #[inline(always)]
    pub fn new<R>(simd: S, profile: &'a Profile<'a>, trellis: &Trellis<R>) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        let (beta, alpha) = (vec![zero; trellis.backward.widest()], vec![zero; trellis.forward.widest()]);
        Self { profile, zero, frames: Vec::new(), beta, next: alpha.clone(), alpha, checkpoints: Vec::new() }
    }
}

impl<'a, R: Semiring> Trellis<'a, R> {
    pub fn for_decoding(model: &'a Hmm) -> Self {
        let backward = Automaton::minimal::<R>(model);
        Self { model, semiring: R::new(model), forward: backward.clone(), backward }
    }

    pub fn for_training(model: &'a Hmm) -> Self {
        let (backward, forward) = (Automaton::minimal::<R>(model), Automaton::full::<R>(model));
        Self { model, semiring: R::new(model), backward, forward }
    }

    /// Cuts a group's steps into blocks, and finds the message at the end of each. Take them in order with `fill`.
    #[inline(always)]
    pub fn blocks<S: Simd, Cell>(&self, group: &Group<Cell>, scratch: &mut Scratch<S>) -> Vec<Range<usize>> {
        let length = BLOCK_VECTORS / Frame::<S>::size::<R>(self.model.states(), self.backward.steady().after);
        let blocks: Vec<_> =
            (0..group.steps()).step_by(length).map(|at| at..group.steps().min(at + length)).collect();
        scratch.beta.fill(scratch.zero.like(R::ONE));
        for block in blocks[1..].iter().rev() {
            scratch.checkpoints.extend_from_slice(&scratch.beta);
            self.sweep_group(group, block.clone(), scratch);
        }
        blocks
    }

    /// Fills the frames of a block. The first block's result is the message that the chunks send back.
    #[inline(always)]
    pub fn fill<S: Simd, Cell>(
        &self,
        group: &mut Group<Cell>,
        block: Range<usize>,
        scratch: &mut Scratch<S>,
    ) {
        if block.start > 0 {
            let nearest = scratch.checkpoints.len() - scratch.beta.len();
            scratch.beta.copy_from_slice(&scratch.checkpoints[nearest..]);
            scratch.checkpoints.truncate(nearest);
        }
        self.sweep_group(group, block.clone(), scratch);
        if block.start == 0 && !group.starts_sequence {
            for (lane, chunk) in group.chunks.iter_mut().enumerate() {
                chunk.backward.sent = message::<R, S>(&scratch.beta[..self.backward.steady().before], lane);
            }
        }
    }

    /// Guesses each chunk's messages by starting from uniform ones a little beyond its ends.
    #[inline(always)]
    pub fn guess_messages<S: Simd, Cell>(
        &self,
        group: &mut Group<Cell>,
        WarmUp { steps }: WarmUp,
        scratch: &mut Scratch<S>,
    ) {
        if group.chunks.iter().any(|chunk| !chunk.ends_sequence) {
            let after = group.lanes(|chunk| {
                chunk.probes.end..chunk.probes.end + if chunk.ends_sequence { 0 } else { steps }
            });
            scratch.beta.fill(scratch.zero.like(R::ONE));
            self.sweep::<S, Cell>(&after, self.backward.layers_from(false), 0..steps, &[], scratch);
            for (lane, chunk) in group.chunks.iter_mut().enumerate().filter(|(_, chunk)| !chunk.ends_sequence)
            {
                chunk.backward.received =
                    message::<R, S>(&scratch.beta[..self.backward.steady().before], lane);
            }
        }
        if !group.starts_sequence {
            self.warm_forward(&group.lanes(|chunk| chunk.probes.start - steps..chunk.probes.start), scratch);
            for (lane, chunk) in group.chunks.iter_mut().enumerate() {
                chunk.forward.received =
                    message::<R, S>(&scratch.alpha[..self.forward.steady().before], lane);
            }
        }
    }

    #[inline(always)]
    fn sweep_group<S: Simd, Cell>(&self, group: &Group<Cell>, block: Range<usize>, scratch: &mut Scratch<S>) {
        let layers = self.backward.layers_from(group.starts_sequence);
        self.sweep(&group.lanes(|chunk| chunk.probes.clone()), layers, block, &group.chunks, scratch);
    }

    /// Takes `scratch.beta` from the end of `steps` to their start. Each of `chunks` joins at its own end.
    ///
    /// All passes share one copy of this loop, which takes long to compile.
    #[inline(never)]
    fn sweep<S: Simd, Cell>(
        &self,
        lanes: &[Range<usize>; LANES],
        layers: &[Layer],
        steps: Range<usize>,
        chunks: &[Chunk<Cell>],
        scratch: &mut Scratch<S>,
    ) {
        scratch.zero.vectorize(
            #[inline(always)]
            || self.sweep_inlined(lanes, layers, steps, chunks, scratch),
        );
    }

    #[inline(always)]
    fn sweep_inlined<S: Simd, Cell>(
        &self,
        lanes: &[Range<usize>; LANES],
        layers: &[Layer],
        steps: Range<usize>,
        chunks: &[Chunk<Cell>],
        scratch: &mut Scratch<S>,
    ) {
        let (states, zero) = (self.model.states(), scratch.zero);
        let probes = Probes::new(scratch.profile, self.model.emissions(), lanes);
        let size_at = |step| Frame::<S>::size::<R>(states, layer_at(layers, step).after);
        let steady = layers.len().clamp(steps.start, steps.end);
        let size = (steps.start..steady).map(size_at).sum::<usize>() + (steps.end - steady) * size_at(steady);
        if scratch.frames.len() < size {
            scratch.frames.resize(size, zero);
        }
        let (mut frames, beta) = (&mut scratch.frames[..size], &mut scratch.beta[..]);
        let mut joined = chunks.partition_point(|chunk| chunk.probes.len() > steps.end);
        let mut end = steps.end;
        while end > steps.start {
            while let Some(chunk) = chunks.get(joined).filter(|chunk| chunk.probes.len() >= end) {
                set_lane(beta, joined, &chunk.backward.received, R::ONE);
                joined += 1;
            }
            // The inner loop runs for as long as the layer stays and no chunk joins.
            let next_join = chunks.get(joined).map_or(0, |chunk| chunk.probes.len());
            let start = steps.start.max(next_join).max(end.min(layers.len()) - 1);
            with_shape!(layer_at(layers, start), layer => for step in (start..end).rev() {
                step_back::<R, S, _>(layer, &probes, step, &mut frames, beta);
            });
            end = start;
        }
    }

    #[inline(always)]
    fn warm_forward<S: Simd>(&self, lanes: &[Range<usize>; LANES], scratch: &mut Scratch<S>) {
        let probes = Probes::new(scratch.profile, self.model.emissions(), lanes);
        let mut total = scratch.zero.like(R::ONE);
        scratch.alpha.fill(total);
        for step in 0..lanes[0].len() {
            let (alpha, next) = (&scratch.alpha, &mut scratch.next);
            total = step_forward::<R, S>(
                Shaped::<0, false>(self.forward.steady()),
                &probes,
                step,
                total,
                alpha,
                next,
            );
            std::mem::swap(&mut scratch.alpha, &mut scratch.next);
        }
    }
}

#[inline(always)]
fn step_back<R: Semiring, S: Simd, L: Shape>(
    layer: L,
    probes: &Probes,
    step: usize,
    frames: &mut &mut [Lanes<S>],
    beta: &mut [Lanes<S>],
) {
    // The entries of a backward message are never far apart, so any one of them gives its scale.
    let (observation, mut emitted) = probes.emit::<R, S>(step, layer.states(), beta[0]);
    let (mut frame, emitted) = (Frame::take_last::<R>(frames, layer), &mut emitted[..layer.states()]);
    if R::KEEPS_EMISSIONS {
        frame.keep(observation, emitted);
    }
    let after = &beta[..layer.after()];
    for (state, emitted) in emitted.iter_mut().enumerate() {
        for node in layer.nodes_of(state) {
            frame.emitted_beta[node] = R::times(*emitted, after[node]);
        }
        if L::DENSE {
            *emitted = frame.emitted_beta[state];
        }
    }
    if !L::DENSE && !layer.layer().butterflies.is_empty() {
        for Butterfly { before, after, weights } in &layer.layer().butterflies {
            let (a, b, c) =
                (frame.emitted_beta[after[0]], frame.emitted_beta[after[1]], frame.emitted_beta[after[2]]);
            for (rank, &node) in before.iter().enumerate() {
                let sum = R::times_plus(b, b.like(weights[1][rank]), R::times(a, a.like(weights[0][rank])));
                beta[node] = R::times_plus(c, c.like(weights[2][rank]), sum);
            }
        }
        return;
    }
    // A dense layer's few vectors stay in registers.
    let emitted_beta = if L::DENSE { emitted } else { frame.emitted_beta };
    for (node, beta) in beta[..layer.before()].iter_mut().enumerate() {
        let edges = &layer.outgoing()[node * layer.states()..][..layer.states()];
        let mut sum = R::times(emitted_beta[layer.other_node(&edges[0], 0)], beta.like(edges[0].weight));
        for (state, edge) in edges.iter().enumerate().skip(1) {
            sum = R::times_plus(emitted_beta[layer.other_node(edge, state)], sum.like(edge.weight), sum);
        }
        *beta = sum;
    }
}

/// A forward step without a backward message to scale it. Takes and returns the message's sum.
#[inline(always)]
fn step_forward<R: Semiring, S: Simd>(
    layer: impl Shape,
    probes: &Probes,
    step: usize,
    total: Lanes<S>,
    alpha: &[Lanes<S>],
    next: &mut [Lanes<S>],
) -> Lanes<S> {
    let (emitted, mut total) = (probes.emit::<R, S>(step, layer.states(), total).1, total.like(0.0));
    for Butterfly { before, after, weights } in &layer.layer().butterflies {
        let (a, b, c) = (alpha[before[0]], alpha[before[1]], alpha[before[2]]);
        let mut sum = total.like(0.0);
        for (state, weights) in weights.iter().enumerate() {
            let node = after[state];
            let arriving = R::times_plus(b, b.like(weights[1]), R::times(a, a.like(weights[0])));
            next[node] = R::times_floored(R::times_plus(c, c.like(weights[2]), arriving), emitted[state]);
            sum = sum + next[node];
        }
        total = total + sum;
    }
    if !layer.layer().butterflies.is_empty() {
        return total;
    }
    for (state, &emitted) in emitted[..layer.states()].iter().enumerate() {
        for node in layer.nodes_of(state) {
            let mut arriving = total.like(R::ZERO);
            for edge in &layer.incoming()[layer.edges_into(node)] {
                arriving = R::times_plus(alpha[edge.node], total.like(edge.weight), arriving);
            }
            next[node] = R::times_floored(arriving, emitted);
            total = total + next[node];
        }
    }
    total
}

#[inline(always)]
pub fn layer_at<T>(layers: &[T], step: usize) -> &T {
    &layers[step.min(layers.len() - 1)]
}

/// One lane of a message, scaled so that its largest entry is one.
pub fn message<R: Semiring, S>(entries: &[Lanes<S>], lane: usize) -> Vec<f64> {
    let largest = entries.iter().map(|entry| entry.values[lane]).fold(R::ZERO, f64::max);
    entries.iter().map(|entry| R::divide(entry.values[lane], largest)).collect()
}

/// Writes `message` into one lane, and `rest` wherever it has no entry.
pub fn set_lane<S>(entries: &mut [Lanes<S>], lane: usize, message: &[f64], rest: f64) {
    for (node, entry) in entries.iter_mut().enumerate() {
        entry.values[lane] = message.get(node).copied().unwrap_or(rest);
    }
}
