//! One step's probes and emissions in every lane, and how the backward pass leaves them for the forward pass.

use std::ops::Range;

use super::semiring::Semiring;
use super::shape::Shape;
use crate::Profile;
use crate::context::MAX_STATES;
use crate::hmm::Emissions;
use crate::hmm::emission::Density;
use crate::simd::{LANES, Lanes, Simd};

/// Each lane's probes. Past their end, a lane reads missing values.
pub struct Probes<'a> {
    values: [&'a [f64]; LANES],
    weights: Option<[&'a [f64]; LANES]>,
    densities: &'a [Density],
    df: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Evidence<S> {
    /// 0 where missing.
    pub value: Lanes<S>,
    /// 0 where missing.
    pub weight: Lanes<S>,
    /// The logarithm of the factor that was taken out of the emissions.
    pub log_scale: Lanes<S>,
}

impl<'a> Probes<'a> {
    pub fn new(profile: &Profile<'a>, emissions: &'a Emissions, lanes: &[Range<usize>; LANES]) -> Self {
        let cut = |column: &'a [f64]| lanes.each_ref().map(|probes| &column[probes.clone()]);
        Self {
            values: cut(profile.values()),
            weights: profile.weights().map(cut),
            densities: &emissions.densities,
            df: emissions.df,
        }
    }

    /// A step's evidence and each state's emission, scaled to bring a message of the `typical` size back near one.
    #[inline(always)]
    pub fn emit<R: Semiring, S: Simd>(
        &self,
        step: usize,
        states: usize,
        typical: Lanes<S>,
    ) -> (Evidence<S>, [Lanes<S>; MAX_STATES]) {
        let (zero, one, lowest) = (typical.like(0.0), typical.like(1.0), typical.like(f64::NEG_INFINITY));
        let values = gather(zero, &self.values, step, f64::NAN);
        let (value, present) =
            (values.if_greater(lowest, values, zero), values.if_greater(lowest, one, zero));
        let (factor, mut log_scale) = R::rescaling(typical);
        let mut weight = present;
        if let Some(weights) = &self.weights {
            let weights = gather(zero, weights, step, 1.0);
            (weight, log_scale) = (present * weights, weights.ln().mul_add(present * 0.5, log_scale));
        }
        let (mut emitted, mut largest) = ([zero; MAX_STATES], lowest);
        for (log, density) in emitted[..states].iter_mut().zip(&self.densities[..states]) {
            let squared = squared_distance(density, value, weight);
            let (fall, rate) = match self.df {
                None => (squared, -0.5),
                Some(df) => (squared.mul_add(one.like(df.recip()), one).ln(), -0.5 * (df + 1.0)),
            };
            *log = fall.mul_add(one.like(rate), present * density.log_peak);
            largest = largest.max(*log);
        }
        for emitted in &mut emitted[..states] {
            *emitted = R::times(R::from_log(*emitted - largest), factor);
        }
        (Evidence { value, weight, log_scale: log_scale + largest }, emitted)
    }
}

#[inline(always)]
fn gather<S: Simd>(mut lanes: Lanes<S>, columns: &[&[f64]; LANES], step: usize, padding: f64) -> Lanes<S> {
    for (lane, column) in lanes.values.iter_mut().zip(columns) {
        *lane = column.get(step).copied().unwrap_or(padding);
    }
    lanes
}

#[inline(always)]
pub fn squared_distance<S: Simd>(density: &Density, value: Lanes<S>, weight: Lanes<S>) -> Lanes<S> {
    let distance = value - density.mean;
    distance * distance * (weight * density.precision)
}

/// One step's part of a block's buffer.
pub struct Frame<'a, S> {
    /// For each node after the step, its emission times its backward message.
    pub ahead: &'a mut [Lanes<S>],
    /// The evidence and then the emissions, where the forward pass needs them.
    kept: &'a mut [Lanes<S>],
}

const EVIDENCE: usize = 3;

impl<'a, S: Simd> Frame<'a, S> {
    #[inline(always)]
    pub fn size<R: Semiring>(states: usize, nodes: usize) -> usize {
        nodes + if R::KEEPS_EMISSIONS { EVIDENCE + states } else { 0 }
    }

    #[inline(always)]
    pub fn take_first<R: Semiring>(frames: &mut &'a mut [Lanes<S>], states: usize, nodes: usize) -> Self {
        Self::new(frames.split_off_mut(..Self::size::<R>(states, nodes)), nodes)
    }

    #[inline(always)]
    pub fn take_last<R: Semiring>(frames: &mut &'a mut [Lanes<S>], layer: impl Shape) -> Self {
        let start = frames.len() - Self::size::<R>(layer.states(), layer.after());
        Self::new(frames.split_off_mut(start..), layer.after())
    }

    #[inline(always)]
    fn new(vectors: Option<&'a mut [Lanes<S>]>, nodes: usize) -> Self {
        let (ahead, kept) = vectors.expect("a frame for each step").split_at_mut(nodes);
        Self { ahead, kept }
    }

    #[inline(always)]
    pub fn keep(&mut self, evidence: Evidence<S>, emitted: &[Lanes<S>]) {
        (self.kept[0], self.kept[1], self.kept[2]) = (evidence.value, evidence.weight, evidence.log_scale);
        for (kept, &emitted) in self.kept[EVIDENCE..].iter_mut().zip(emitted) {
            *kept = emitted;
        }
    }

    #[inline(always)]
    pub fn evidence(&self) -> Evidence<S> {
        Evidence { value: self.kept[0], weight: self.kept[1], log_scale: self.kept[2] }
    }

    #[inline(always)]
    pub fn emitted(&self, state: usize) -> Lanes<S> {
        self.kept[EVIDENCE + state]
    }
}
