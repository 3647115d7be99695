//! One step's probes and emissions in every lane, and how the backward pass leaves them for the forward pass.

use std::ops::Range;

use super::semiring::{Semiring, SumProduct};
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
    emissions: &'a Emissions,
}

#[derive(Clone, Copy)]
pub struct Observation<S> {
    /// The value and the weight are both 0 for a missing probe.
    pub value: Lanes<S>,
    pub weight: Lanes<S>,
    /// The logarithm of the factor that was taken out of the emissions.
    pub log_scale: Lanes<S>,
    /// The outliers' density relative to its peak, scaled as the emissions are.
    pub outlier_decay: Lanes<S>,
}

impl<'a> Probes<'a> {
    pub fn new(profile: &Profile<'a>, emissions: &'a Emissions, lanes: &[Range<usize>; LANES]) -> Self {
        let cut = |column: &'a [f64]| lanes.each_ref().map(|probes| &column[probes.clone()]);
        Self { values: cut(profile.values()), weights: profile.weights().map(cut), emissions }
    }

    /// A step's observation and each state's emission, scaled to bring a message of the `typical` size back near one.
    #[inline(always)]
    pub fn emit<R: Semiring, S: Simd>(
        &self,
        step: usize,
        states: usize,
        typical: Lanes<S>,
    ) -> (Observation<S>, [Lanes<S>; MAX_STATES]) {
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
        let densities = &self.emissions.densities[..states];
        for (state, density) in densities.iter().enumerate() {
            let squared_z = squared_z(density, value, weight);
            let (deviance, slope) = match self.emissions.df {
                None => (squared_z, -0.5),
                Some(df) => (squared_z.mul_add(one.like(df.recip()), one).ln(), -0.5 * (df + 1.0)),
            };
            emitted[state] = deviance.mul_add(one.like(slope), present * density.log_peak);
            largest = largest.max(emitted[state]);
        }
        let Some(outliers) = &self.emissions.outliers else {
            for emitted in &mut emitted[..states] {
                *emitted = R::times(R::from_log(*emitted - largest), factor);
            }
            return (
                Observation { value, weight, log_scale: log_scale + largest, outlier_decay: zero },
                emitted,
            );
        };
        // The outliers keep every density far from underflow, so the largest need not be taken out.
        let decay = present / (value * value).mul_add(weight * outliers.scale.powi(-2), one);
        for (state, density) in densities.iter().enumerate() {
            let mixture = decay.mul_add(outlier_peak(density, value), SumProduct::from_log(emitted[state]));
            emitted[state] = R::times(R::from_density(mixture), factor);
        }
        (Observation { value, weight, log_scale, outlier_decay: decay * factor }, emitted)
    }
}

#[inline(always)]
pub fn outlier_peak<S: Simd>(density: &Density, value: Lanes<S>) -> Lanes<S> {
    let [below, above] = density.outlier_peaks;
    value.if_greater(value.like(0.0), value.like(above), value.like(below))
}

#[inline(always)]
fn gather<S: Simd>(mut lanes: Lanes<S>, columns: &[&[f64]; LANES], step: usize, padding: f64) -> Lanes<S> {
    for (lane, column) in columns.iter().enumerate() {
        lanes.values[lane] = column.get(step).copied().unwrap_or(padding);
    }
    lanes
}

#[inline(always)]
pub fn squared_z<S: Simd>(density: &Density, value: Lanes<S>, weight: Lanes<S>) -> Lanes<S> {
    let distance = value - density.mean;
    distance * distance * (weight * density.precision)
}

/// One step's part of a block's buffer.
pub struct Frame<'a, S> {
    /// For each node after the step, its emission times its backward message.
    pub emitted_beta: &'a mut [Lanes<S>],
    /// The observation and then the emissions, where the forward pass needs them.
    kept: &'a mut [Lanes<S>],
}

/// The number of vectors in an [`Observation`].
const OBSERVATION: usize = 4;

impl<'a, S: Simd> Frame<'a, S> {
    #[inline(always)]
    pub fn size<R: Semiring>(states: usize, nodes: usize) -> usize {
        nodes + if R::KEEPS_EMISSIONS { OBSERVATION + states } else { 0 }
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
        let (emitted_beta, kept) = vectors.expect("a frame for each step").split_at_mut(nodes);
        Self { emitted_beta, kept }
    }

    #[inline(always)]
    pub fn keep(&mut self, observation: Observation<S>, emitted: &[Lanes<S>]) {
        (self.kept[0], self.kept[1], self.kept[2]) =
            (observation.value, observation.weight, observation.log_scale);
        self.kept[3] = observation.outlier_decay;
        for (state, &emitted) in emitted.iter().enumerate() {
            self.kept[OBSERVATION + state] = emitted;
        }
    }

    #[inline(always)]
    pub fn observation(&self) -> Observation<S> {
        Observation {
            value: self.kept[0],
            weight: self.kept[1],
            log_scale: self.kept[2],
            outlier_decay: self.kept[3],
        }
    }

    #[inline(always)]
    pub fn emitted(&self, state: usize) -> Lanes<S> {
        self.kept[OBSERVATION + state]
    }
}
