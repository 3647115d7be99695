//! The forward pass of sums: the likelihood, and posteriors or expected counts.
//!
//! It uses the backward pass's scaled emissions, so the product of the two messages sums to one at every step.

use std::ops::Range;

use super::automaton::{Edge, Layer};
use super::backward::{Chain, Scratch, message, set_lane};
use super::frame::{Evidence, Frame, squared_distance};
use super::seams::{self, Pass};
use super::semiring::{Semiring, SumProduct};
use super::shape::{Shape, with_shape};
use super::stretch::{Group, Stretch, WarmUp};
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
    let pass = Forward::<true>::new(Chain::for_training(model));
    let batches = seams::run(&pass, profile, &mut [], warm_up, monitor)?;
    Ok(batches.into_iter().fold(Expectations::zero(model), Expectations::plus))
}

pub fn posterior(model: &Hmm, profile: &Profile, posterior: &mut [f64], monitor: &Monitor) -> Result<f64> {
    let pass = Forward::<false>::new(Chain::for_decoding(model));
    let batches = seams::run(&pass, profile, posterior, &mut WarmUp::default(), monitor)?;
    Ok(batches.iter().map(|batch| batch.log_likelihood).sum())
}

struct Forward<'a, const TRAINING: bool> {
    chain: Chain<'a, SumProduct>,
    /// For each layer, the backward automaton's node for each of the forward one's.
    twins: Vec<Vec<usize>>,
}

/// A batch's running sums, lane by lane.
struct Tally<S> {
    log_likelihood: f64,
    /// For each layer's incoming edges, their uses over their probabilities.
    counts: Vec<Vec<Lanes<S>>>,
    /// For each state, the fields of [`Moments`].
    moments: Vec<[Lanes<S>; 4]>,
    /// The states' posteriors at the last steps.
    tile: Vec<[Lanes<S>; TILE]>,
}

impl<const TRAINING: bool> Pass for Forward<'_, TRAINING> {
    type Ring = SumProduct;
    type Cell = f64;
    type Sums = Expectations;

    fn chain(&self) -> &Chain<'_, SumProduct> {
        &self.chain
    }

    #[inline(always)]
    fn run<S: Simd>(&self, groups: &mut [Group<f64>], scratch: &mut Scratch<S>) -> Expectations {
        let (zero, states) = (scratch.zero, self.chain.model.states());
        let edges = |layer: &Layer| if TRAINING { layer.incoming.len() } else { 0 };
        let mut tally = Tally {
            log_likelihood: 0.0,
            counts: self.chain.forward.layers.iter().map(|layer| vec![zero; edges(layer)]).collect(),
            moments: vec![[zero; 4]; states],
            tile: vec![[zero; TILE]; states],
        };
        for group in groups {
            let mut log_scales = zero;
            for block in self.chain.blocks(group, scratch) {
                self.chain.fill(group, block.clone(), scratch);
                if block.start == 0 {
                    self.begin(group, scratch, &mut tally);
                }
                log_scales = self.sweep(group, block, log_scales, scratch, &mut tally);
            }
        }
        self.add_lanes(tally)
    }
}

impl<'a, const TRAINING: bool> Forward<'a, TRAINING> {
    fn new(chain: Chain<'a, SumProduct>) -> Self {
        let layers = chain.forward.layers.iter().zip(&chain.backward.layers);
        Self { twins: layers.map(|(forward, backward)| forward.nodes_in(backward)).collect(), chain }
    }

    /// Sets each lane's first message, scaled so that its product with the backward one sums to one.
    fn begin<S: Simd>(&self, group: &Group<f64>, scratch: &mut Scratch<S>, tally: &mut Tally<S>) {
        scratch.alpha.fill(scratch.zero);
        for (lane, stretch) in group.stretches.iter().enumerate() {
            let (received, twins) = match group.opens {
                true => (&[1.0][..], &[0][..]),
                false => (&stretch.forward.received[..], &self.twins[self.twins.len() - 1][..]),
            };
            let total: f64 = received
                .iter()
                .zip(twins)
                .map(|(alpha, &twin)| alpha * scratch.beta[twin].values[lane])
                .sum();
            scratch
                .alpha
                .iter_mut()
                .zip(received)
                .for_each(|(entry, alpha)| entry.values[lane] = alpha / total);
            tally.log_likelihood -= (received.iter().sum::<f64>() / total).ln();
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
        tally: &mut Tally<S>,
    ) -> Lanes<S> {
        let layers = &self.chain.forward.layers;
        let first_layer = layers.len() - self.chain.forward.layers_from(group.opens).len();
        let mut frames = &mut scratch.frames[..];
        let mut running = group.stretches.partition_point(|stretch| stretch.probes.len() > block.start);
        let mut start = block.start;
        while start < block.end {
            // The inner loop runs for as long as the layer stays, no stretch ends and the tile has room.
            let at = (first_layer + start).min(layers.len() - 1);
            let mut end = if at + 1 < layers.len() { start + 1 } else { block.end };
            end = end.min(group.stretches[running - 1].probes.len());
            if !TRAINING {
                end = end.min((start + 1).next_multiple_of(TILE));
            }
            with_shape!(&layers[at], layer => for step in start..end {
                let messages = (&scratch.alpha[..], &mut scratch.next[..]);
                log_scales = log_scales + self.step(layer, at, step, &mut frames, messages, tally);
                std::mem::swap(&mut scratch.alpha, &mut scratch.next);
            });
            if !TRAINING && (end % TILE == 0 || end == group.steps()) {
                write_tile(&mut tally.tile, start / TILE * TILE, &mut group.stretches);
            }
            while running > 0 && group.stretches[running - 1].probes.len() == end {
                running -= 1;
                let alpha = &mut scratch.alpha[..layers[at].after];
                tally.log_likelihood +=
                    log_scales.values[running] + finish(&mut group.stretches[running], running, alpha);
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
        tally: &mut Tally<S>,
    ) -> Lanes<S> {
        let (states, emissions) = (layer.states(), self.chain.model.emissions());
        let nodes_ahead = if L::DENSE { states } else { self.chain.backward.layers[at].after };
        let frame = Frame::take_first::<SumProduct>(frames, states, nodes_ahead);
        let (evidence, twins, incoming) =
            (frame.evidence(), &self.twins[at][..layer.after()], layer.incoming());
        let (alpha, next) = (&alpha[..layer.before()], &mut next[..layer.after()]);
        let counts = &mut tally.counts[at][..if TRAINING { incoming.len() } else { 0 }];
        for state in 0..states {
            let (emitted, mut posterior) = (frame.emitted(state), evidence.value.like(0.0));
            for node in layer.nodes_of(state) {
                let ahead = frame.ahead[if L::DENSE || !TRAINING { node } else { twins[node] }];
                let edges = layer.edges_into(node);
                let counts = if TRAINING { &mut counts[edges.clone()] } else { &mut [] };
                // Most nodes of a full automaton have one edge for each state, and that loop can be unrolled.
                let arriving = match edges.len() == states {
                    true => arrive::<S, TRAINING>(layer, &incoming[edges][..states], alpha, ahead, counts),
                    false => arrive::<S, TRAINING>(layer, &incoming[edges], alpha, ahead, counts),
                };
                next[node] = SumProduct::times_floored(arriving, emitted);
                posterior = arriving.mul_add(ahead, posterior);
            }
            if TRAINING {
                add_moments(&mut tally.moments[state], emissions, state, evidence, posterior);
            } else {
                tally.tile[state][step % TILE] = posterior;
            }
        }
        evidence.log_scale
    }

    fn add_lanes<S: Simd>(&self, tally: Tally<S>) -> Expectations {
        let (model, total) = (self.chain.model, |lanes: &Lanes<S>| lanes.values.iter().sum::<f64>());
        if !TRAINING {
            return Expectations {
                log_likelihood: tally.log_likelihood,
                counts: Vec::new(),
                moments: Vec::new(),
            };
        }
        let mut sums = Expectations { log_likelihood: tally.log_likelihood, ..Expectations::zero(model) };
        for (at, (layer, counts)) in self.chain.forward.layers.iter().zip(&tally.counts).enumerate() {
            for ((edge, &cell), count) in layer.incoming.iter().zip(&layer.cells).zip(counts) {
                sums.counts[at.min(model.order())][cell] += edge.weight * total(count);
            }
        }
        for (sum, lanes) in sums.moments.iter_mut().zip(&tally.moments) {
            let [mass, weight, first, second] = lanes.each_ref().map(total);
            *sum = Moments { mass, weight, first, second };
        }
        sums
    }
}

/// What the edges into a node bring from `alpha`. In training, each edge's use is counted too.
#[inline(always)]
fn arrive<S: Simd, const COUNT: bool>(
    layer: impl Shape,
    edges: &[Edge],
    alpha: &[Lanes<S>],
    ahead: Lanes<S>,
    counts: &mut [Lanes<S>],
) -> Lanes<S> {
    let mut arriving = ahead.like(0.0);
    for (rank, edge) in edges.iter().enumerate() {
        let from = alpha[layer.far_end(edge, rank)];
        arriving = from.mul_add(from.like(edge.weight), arriving);
        if COUNT {
            counts[rank] = from.mul_add(ahead, counts[rank]);
        }
    }
    arriving
}

#[inline(always)]
fn add_moments<S: Simd>(
    [mass, weight, first, second]: &mut [Lanes<S>; 4],
    emissions: &Emissions,
    state: usize,
    evidence: Evidence<S>,
    posterior: Lanes<S>,
) {
    let (zero, density) = (posterior.like(0.0), &emissions.densities[state]);
    let (distance, mut influence) = (evidence.value - density.mean, posterior * evidence.weight);
    if let Some(df) = emissions.df {
        influence =
            influence * (df + 1.0) / (squared_distance(density, evidence.value, evidence.weight) + df);
    }
    *mass = *mass + evidence.weight.if_greater(zero, posterior, zero);
    *weight = *weight + influence;
    *first = influence.mul_add(distance, *first);
    *second = (influence * distance).mul_add(distance, *second);
}

/// Divides out rounding drift, so that no probability exceeds one, and moves the tile to the stretches' columns.
#[inline(always)]
fn write_tile<S: Simd>(tile: &mut [[Lanes<S>; TILE]], first_step: usize, stretches: &mut [Stretch<f64>]) {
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
    for (lane, stretch) in stretches.iter_mut().enumerate().take(LANES) {
        for (column, state) in stretch.output.iter_mut().zip(&*tile) {
            let cells = column.get_mut(first_step..).unwrap_or_default();
            if let Some(whole) = cells.first_chunk_mut() {
                *whole = std::array::from_fn::<_, TILE, _>(|step| state[step].values[lane]);
            } else {
                cells.iter_mut().zip(state).for_each(|(cell, posterior)| *cell = posterior.values[lane]);
            }
        }
    }
}

/// Sends a stretch's last message on, silences its lane, and returns the logarithm of the message's sum.
fn finish<S>(stretch: &mut Stretch<f64>, lane: usize, alpha: &mut [Lanes<S>]) -> f64 {
    if !stretch.closes {
        stretch.forward.sent = message::<SumProduct, S>(alpha, lane);
    }
    let total: f64 = alpha.iter().map(|entry| entry.values[lane]).sum();
    set_lane(alpha, lane, &[], 0.0);
    total.ln()
}
