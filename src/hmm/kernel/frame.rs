//! One step's probes and emissions in every lane: what the backward pass leaves for the forward pass.

use std::ops::Range;

use super::automaton::Layer;
use super::semiring::Semiring;
use crate::Profile;
use crate::hmm::Emissions;
use crate::simd::{LANES, Lanes, Simd};

/// Each lane's probes. Past their end, a lane reads missing values.
pub struct Probes<'a> {
    values: [&'a [f64]; LANES],
    weights: Option<[&'a [f64]; LANES]>,
}

impl<'a> Probes<'a> {
    pub fn new(profile: &Profile<'a>, lanes: &[Range<usize>; LANES]) -> Self {
        let cut = |column: &'a [f64]| lanes.each_ref().map(|probes| &column[probes.clone()]);
        Self { values: cut(profile.values()), weights: profile.weights().map(cut) }
    }

    /// The values at a step, and their weights if there are any.
    #[inline(always)]
    pub fn at<S: Simd>(&self, zero: Lanes<S>, step: usize) -> (Lanes<S>, Option<Lanes<S>>) {
        let values = gather(zero, &self.values, step, f64::NAN);
        let Some(weights) = &self.weights else { return (values, None) };
        (values, Some(gather(zero, weights, step, 1.0)))
    }
}

#[inline(always)]
fn gather<S: Simd>(mut lanes: Lanes<S>, columns: &[&[f64]; LANES], step: usize, padding: f64) -> Lanes<S> {
    for (lane, column) in lanes.values.iter_mut().zip(columns) {
        *lane = column.get(step).copied().unwrap_or(padding);
    }
    lanes
}

pub struct Frame<'a, S> {
    /// 0 where missing.
    pub value: &'a mut Lanes<S>,
    /// 0 where missing.
    pub weight: &'a mut Lanes<S>,
    /// The logarithm of the factor that was taken out of the emissions.
    pub log_scale: &'a mut Lanes<S>,
    /// For each state.
    pub emitted: &'a mut [Lanes<S>],
    /// For each node after the step, its emission times its backward message.
    pub ahead: &'a mut [Lanes<S>],
}

impl<'a, S: Simd> Frame<'a, S> {
    #[inline(always)]
    pub fn size(states: usize, layer: &Layer) -> usize {
        3 + states + layer.after
    }

    #[inline(always)]
    pub fn take_first(frames: &mut &'a mut [Lanes<S>], states: usize, layer: &Layer) -> Self {
        Self::new(frames.split_off_mut(..Self::size(states, layer)).expect("a frame for each step"), states)
    }

    #[inline(always)]
    pub fn take_last(frames: &mut &'a mut [Lanes<S>], states: usize, layer: &Layer) -> Self {
        let start = frames.len() - Self::size(states, layer);
        Self::new(frames.split_off_mut(start..).expect("a frame for each step"), states)
    }

    #[inline(always)]
    fn new(vectors: &'a mut [Lanes<S>], states: usize) -> Self {
        let ([value, weight, log_scale], rest) = vectors.split_first_chunk_mut().expect("a whole frame");
        let (emitted, ahead) = rest.split_at_mut(states);
        Self { value, weight, log_scale, emitted, ahead }
    }

    /// Fills in all but `ahead`. The emissions are scaled to bring a message of the `typical` size back near one.
    #[inline(always)]
    pub fn emit<R: Semiring>(
        &mut self,
        emissions: &Emissions,
        (values, weights): (Lanes<S>, Option<Lanes<S>>),
        typical: Lanes<S>,
    ) {
        let (zero, one, lowest) = (values.like(0.0), values.like(1.0), values.like(f64::NEG_INFINITY));
        let present = values.if_greater(lowest, one, zero);
        let (value, weight) = (values.if_greater(lowest, values, zero), present * weights.unwrap_or(one));
        let mut largest = lowest;
        for (state, log) in self.emitted.iter_mut().enumerate() {
            let squared = squared_distance(emissions, state, value, weight);
            let fall = match emissions.df {
                None => squared * -0.5,
                Some(df) => squared.mul_add(one.like(df.recip()), one).ln() * (-0.5 * (df + 1.0)),
            };
            *log = present.mul_add(one.like(emissions.log_peaks[state]), fall);
            largest = largest.max(*log);
        }
        let (factor, log_factor) = R::rescaling(typical);
        for emitted in self.emitted.iter_mut() {
            *emitted = R::times(R::from_log(*emitted - largest), factor);
        }
        (*self.value, *self.weight, *self.log_scale) = (value, weight, largest + log_factor);
        if let Some(weights) = weights {
            *self.log_scale = weights.ln().mul_add(present * 0.5, *self.log_scale);
        }
    }
}

#[inline(always)]
pub fn squared_distance<S: Simd>(
    emissions: &Emissions,
    state: usize,
    value: Lanes<S>,
    weight: Lanes<S>,
) -> Lanes<S> {
    let distance = value - emissions.means[state];
    distance * distance * (weight * emissions.precisions[state])
}
