//! The forward pass of sums: the likelihood, and posteriors or expected counts.
//!
//! It uses the backward pass's scaled emissions, so the product of the two messages sums to one at every step.

use std::ops::Range;

use super::automaton::{Butterfly, Edge, Layer};
use super::backward::{Scratch, Trellis, message, set_lane};
use super::chunk::{Chunk, Group, WarmUp};
use super::frame::{Frame, Observation, outlier_peak, squared_z};
use super::seams::{self, Pass};
use super::semiring::{Semiring, SumProduct};
use super::shape::{Shape, with_shape};
use crate::hmm::{Emissions, Expectations, Hmm, Moments};
use crate::simd::{LANES, Lanes, Simd};
use crate::{Monitor, Profile, Result};

/// Posteriors are moved from the lanes to their columns in tiles of this many steps.
const TILE: usize = 32;

pub fn expectations(
    model: &Hmm,
    profile: &Profile,
    warm_up: &mut WarmUp,
    monitor: &Monitor,
) -> Result<Expectations> {
    let pass = Forward::<true>::new(Trellis::for_training(model));
    let batches = seams::run(&pass, profile, &mut [], warm_up, monitor)?;
    Ok(batches.into_iter().fold(Expectations::zero(model), Expectations::plus))
}

pub fn posterior(model: &Hmm, profile: &Profile, posterior: &mut [f64], monitor: &Monitor) -> Result<f64> {
    let pass = Forward::<false>::new(Trellis::for_decoding(model));
    let batches = seams::run(&pass, profile, posterior, &mut WarmUp::default(), monitor)?;
    Ok(batches.iter().map(|batch| batch.log_likelihood).sum())
}

struct Forward<'a, const TRAINING: bool> {
    trellis: Trellis<'a, SumProduct>,
    /// For each layer, the backward automaton's node for each of the forward one's.
    backward_nodes: Vec<Vec<usize>>,
}

/// A batch's running sums, lane by lane.
struct LaneSums<S> {
    log_likelihood: f64,
    /// For each layer's incoming edges, their expected uses divided by their probabilities.
    counts: Vec<Vec<Lanes<S>>>,
    /// For each state, the fields of [`Moments`].
    moments: Vec<[Lanes<S>; 6]>,
    /// The states' posteriors at the last steps.
    tile: Vec<[Lanes<S>; TILE]>,
}

impl<const TRAINING: bool> Pass for Forward<'_, TRAINING> {
    type Semiring = SumProduct;
    type Cell = f64;
    type Sums = Expectations;

    fn trellis(&self) -> &Trellis<'_, SumProduct> {
        &self.trellis
    }

    #[inline(always)]
    fn run<S: Simd>(&self, groups: &mut [Group<f64>], scratch: &mut Scratch<S>) -> Expectations {
        let (zero, states) = (scratch.zero, self.trellis.model.states());
        let edges = |layer: &Layer| if TRAINING { layer.incoming.len() } else { 0 };
        let mut totals = LaneSums {
            log_likelihood: 0.0,
            counts: self.trellis.forward.layers.iter().map(|layer| vec![zero; edges(layer)]).collect(),
            moments: vec![[zero; 6]; states],
            tile: vec![[zero; TILE]; states],
        };
        for group in groups {
            let mut log_scales = zero;
            for block in self.trellis.blocks(group, scratch) {
                self.trellis.fill(group, block.clone(), scratch);
                if block.start == 0 {
                    self.begin(group, scratch, &mut totals);
                }
                log_scales = self.sweep(group, block, log_scales, scratch, &mut totals);
            }
        }
        self.add_lanes(totals)
    }
}

impl<'a, const TRAINING: bool> Forward<'a, TRAINING> {
    fn new(trellis: Trellis<'a, SumProduct>) -> Self {
        let layers = trellis.forward.layers.iter().zip(&trellis.backward.layers);
        Self {
            backward_nodes: layers.map(|(forward, backward)| forward.nodes_in(backward)).collect(),
            trellis,
        }
    }

    /// Sets each lane's first message, scaled so that its product with the backward one sums to one.
    fn begin<S: Simd>(&self, group: &Group<f64>, scratch: &mut Scratch<S>, totals: &mut LaneSums<S>) {
        scratch.alpha.fill(scratch.zero);
        for (lane, chunk) in group.chunks.iter().enumerate() {
            let (received, backward_nodes) = match group.starts_sequence {
                true => (&[1.0][..], &[0][..]),
                false => {
                    (&chunk.forward.received[..], &self.backward_nodes[self.backward_nodes.len() - 1][..])
                }
            };
            let total: f64 = received
                .iter()
                .zip(backward_nodes)
                .map(|(alpha, &node)| alpha * scratch.beta[node].values[lane])
                .sum();
            scratch
                .alpha
                .iter_mut()
                .zip(received)
                .for_each(|(entry, alpha)| entry.values[lane] = alpha / total);
            totals.log_likelihood -= (received.iter().sum::<f64>() / total).ln();
        }
    }

    /// Returns `log_scales` plus the block's.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        group: &mut Group<f64>,
        block: Range<usize>,
        mut log_scales: Lanes<S>,
        scratch: &mut Scratch<S>,
        totals: &mut LaneSums<S>,
    ) -> Lanes<S> {
        let layers = &self.trellis.forward.layers;
        let first_layer = layers.len() - self.trellis.forward.layers_from(group.starts_sequence).len();
        let mut frames = &mut scratch.frames[..];
        let mut running = group.chunks.partition_point(|chunk| chunk.probes.len() > block.start);
        let mut start = block.start;
        while start < block.end {
            // The inner loop runs for as long as the layer stays, no chunk ends and the tile has room.
            let at = (first_layer + start).min(layers.len() - 1);
            let mut end = if at + 1 < layers.len() { start + 1 } else { block.end };
            end = end.min(group.chunks[running - 1].probes.len());
            if !TRAINING {
                end = end.min((start + 1).next_multiple_of(TILE));
            }
            with_shape!(&layers[at], layer => for step in start..end {
                let messages = (&scratch.alpha[..], &mut scratch.next[..]);
                log_scales = log_scales + self.step(layer, at, step, &mut frames, messages, totals);
                std::mem::swap(&mut scratch.alpha, &mut scratch.next);
            });
            if !TRAINING && (end % TILE == 0 || end == group.steps()) {
                write_tile(&mut totals.tile, start / TILE * TILE, &mut group.chunks);
            }
            while running > 0 && group.chunks[running - 1].probes.len() == end {
                running -= 1;
                let alpha = &mut scratch.alpha[..layers[at].after];
                totals.log_likelihood +=
                    log_scales.values[running] + finish(&mut group.chunks[running], running, alpha);
            }
            start = end;
        }
        log_scales
    }

    /// Computes the next message from `alpha`, tallies the step, and returns its frame's log-scale.
    #[inline(always)]
    fn step<S: Simd, L: Shape>(
        &self,
        layer: L,
        at: usize,
        step: usize,
        frames: &mut &mut [Lanes<S>],
        (alpha, next): (&[Lanes<S>], &mut [Lanes<S>]),
        totals: &mut LaneSums<S>,
    ) -> Lanes<S> {
        let (states, emissions) = (layer.states(), self.trellis.model.emissions());
        let nodes_ahead = if L::DENSE { states } else { self.trellis.backward.layers[at].after };
        let frame = Frame::take_first::<SumProduct>(frames, states, nodes_ahead);
        let (observation, backward_nodes, incoming) =
            (frame.observation(), &self.backward_nodes[at][..layer.after()], layer.incoming());
        let (alpha, next) = (&alpha[..layer.before()], &mut next[..layer.after()]);
        let counts = &mut totals.counts[at][..if TRAINING { incoming.len() } else { 0 }];
        if TRAINING && !L::DENSE && !layer.layer().butterflies.is_empty() {
            let butterflies = &layer.layer().butterflies;
            let posteriors = count_butterflies(butterflies, &frame, backward_nodes, (alpha, next), counts);
            for (state, &posterior) in posteriors.iter().enumerate() {
                add_moments(
                    &mut totals.moments[state],
                    emissions,
                    state,
                    observation,
                    frame.emitted(state),
                    posterior,
                );
            }
            return observation.log_scale;
        }
        for state in 0..states {
            let (emitted, mut posterior) = (frame.emitted(state), observation.value.like(0.0));
            for node in layer.nodes_of(state) {
                let emitted_beta =
                    frame.emitted_beta[if L::DENSE || !TRAINING { node } else { backward_nodes[node] }];
                let edges = layer.edges_into(node);
                let counts = if TRAINING { &mut counts[edges.clone()] } else { &mut [] };
                // Most nodes of a full automaton have one edge for each state, and that loop can be unrolled.
                let arriving = match edges.len() == states {
                    true => sum_incoming::<S, TRAINING>(
                        layer,
                        &incoming[edges][..states],
                        alpha,
                        emitted_beta,
                        counts,
                    ),
                    false => {
                        sum_incoming::<S, TRAINING>(layer, &incoming[edges], alpha, emitted_beta, counts)
                    }
                };
                next[node] = SumProduct::times_floored(arriving, emitted);
                posterior = arriving.mul_add(emitted_beta, posterior);
            }
            if TRAINING {
                add_moments(&mut totals.moments[state], emissions, state, observation, emitted, posterior);
            } else {
                totals.tile[state][step % TILE] = posterior;
            }
        }
        observation.log_scale
    }

    fn add_lanes<S: Simd>(&self, totals: LaneSums<S>) -> Expectations {
        let (model, total) = (self.trellis.model, |lanes: &Lanes<S>| lanes.values.iter().sum::<f64>());
        if !TRAINING {
            return Expectations {
                log_likelihood: totals.log_likelihood,
                counts: Vec::new(),
                moments: Vec::new(),
            };
        }
        let mut sums = Expectations { log_likelihood: totals.log_likelihood, ..Expectations::zero(model) };
        for (at, (layer, counts)) in self.trellis.forward.layers.iter().zip(&totals.counts).enumerate() {
            for ((edge, &cell), count) in layer.incoming.iter().zip(&layer.cells).zip(counts) {
                sums.counts[at.min(model.order())][cell] += edge.weight * total(count);
            }
        }
        for (sum, lanes) in sums.moments.iter_mut().zip(&totals.moments) {
            let [mass, weight, first, second, log_spread, outliers] = lanes.each_ref().map(total);
            *sum = Moments { mass, weight, first, second, log_spread, outliers };
        }
        sums
    }
}

/// A training step on a full automaton of three states. Returns the states' posteriors.
#[inline(always)]
fn count_butterflies<S: Simd>(
    butterflies: &[Butterfly],
    frame: &Frame<S>,
    backward_nodes: &[usize],
    (alpha, next): (&[Lanes<S>], &mut [Lanes<S>]),
    counts: &mut [Lanes<S>],
) -> [Lanes<S>; 3] {
    let (emitted, counts) =
        ([frame.emitted(0), frame.emitted(1), frame.emitted(2)], counts.as_chunks_mut::<3>().0);
    let mut posteriors = [emitted[0].like(0.0); 3];
    for Butterfly { before, after, weights } in butterflies {
        let from = [alpha[before[0]], alpha[before[1]], alpha[before[2]]];
        for state in 0..3 {
            let (node, [a, b, c]) = (after[state], weights[state]);
            let emitted_beta = frame.emitted_beta[backward_nodes[node]];
            let arriving = from[2].mul_add(from[2].like(c), from[1].mul_add(from[1].like(b), from[0] * a));
            for (rank, count) in counts[node].iter_mut().enumerate() {
                *count = from[rank].mul_add(emitted_beta, *count);
            }
            next[node] = SumProduct::times_floored(arriving, emitted[state]);
            posteriors[state] = arriving.mul_add(emitted_beta, posteriors[state]);
        }
    }
    posteriors
}

/// Sums `alpha` over the edges into a node. In training, each edge's use is counted too.
#[inline(always)]
fn sum_incoming<S: Simd, const COUNT: bool>(
    layer: impl Shape,
    edges: &[Edge],
    alpha: &[Lanes<S>],
    emitted_beta: Lanes<S>,
    counts: &mut [Lanes<S>],
) -> Lanes<S> {
    let mut arriving = emitted_beta.like(0.0);
    for (rank, edge) in edges.iter().enumerate() {
        let from = alpha[layer.other_node(edge, rank)];
        arriving = from.mul_add(from.like(edge.weight), arriving);
        if COUNT {
            counts[rank] = from.mul_add(emitted_beta, counts[rank]);
        }
    }
    arriving
}

/// The vectorised form of [`Moments::of_probe`].
#[inline(always)]
fn add_moments<S: Simd>(
    [mass, weight, first, second, log_spread, outliers]: &mut [Lanes<S>; 6],
    emissions: &Emissions,
    state: usize,
    observation: Observation<S>,
    emitted: Lanes<S>,
    posterior: Lanes<S>,
) {
    let (zero, density) = (posterior.like(0.0), &emissions.densities[state]);
    let mut in_core = observation.weight.if_greater(zero, posterior, zero);
    if let Some(component) = &emissions.outliers {
        let per_peak = posterior * observation.outlier_decay / emitted;
        *outliers = per_peak.mul_add(zero.like(component.shared_peak()), *outliers);
        in_core = (in_core - per_peak * outlier_peak(density, observation.value)).max(zero);
    }
    let (distance, mut irls_weight) = (observation.value - density.mean, in_core * observation.weight);
    if let Some(df) = emissions.df {
        let spread = squared_z(density, observation.value, observation.weight) * df.recip() + 1.0;
        irls_weight = irls_weight * (1.0 + df.recip()) / spread;
        *log_spread = in_core.mul_add(spread.ln(), *log_spread);
    }
    *mass = *mass + in_core;
    *weight = *weight + irls_weight;
    *first = irls_weight.mul_add(distance, *first);
    *second = (irls_weight * distance).mul_add(distance, *second);
}

/// Divides out rounding drift, so that no probability exceeds one, and moves the tile to the chunks' columns.
#[inline(always)]
fn write_tile<S: Simd>(tile: &mut [[Lanes<S>; TILE]], first_step: usize, chunks: &mut [Chunk<f64>]) {
    for step in 0..TILE {
        let mut total = tile[0][step];
        for state in &tile[1..] {
            total = total + state[step];
        }
        let inverse = total.like(1.0) / total;
        for state in tile.iter_mut() {
            state[step] = (state[step] * inverse).min(total.like(1.0));
        }
    }
    for (lane, chunk) in chunks.iter_mut().enumerate().take(LANES) {
        for (column, state) in chunk.output.iter_mut().zip(&*tile) {
            let cells = column.get_mut(first_step..).unwrap_or_default();
            if let Some(whole) = cells.first_chunk_mut() {
                *whole = std::array::from_fn::<_, TILE, _>(|step| state[step].values[lane]);
            } else {
                cells.iter_mut().zip(state).for_each(|(cell, posterior)| *cell = posterior.values[lane]);
            }
        }
    }
}

/// Sends a chunk's last message on, zeroes its lane, and returns the logarithm of the message's sum.
fn finish<S>(chunk: &mut Chunk<f64>, lane: usize, alpha: &mut [Lanes<S>]) -> f64 {
    if !chunk.ends_sequence {
        chunk.forward.sent = message::<SumProduct, S>(alpha, lane);
    }
    let total: f64 = alpha.iter().map(|entry| entry.values[lane]).sum();
    set_lane(alpha, lane, &[], 0.0);
    total.ln()
}
