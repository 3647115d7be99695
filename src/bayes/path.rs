//! Forward filtering and backward sampling, on eight stretches of probes at a time.

use std::array::from_fn;
use std::cell::RefCell;
use std::f64::consts::{LN_2, LOG2_E};
use std::hint::black_box;

use rand::Rng;

use super::{AMPLIFICATION, GAIN, LOSS, Parameters, STATES};
use crate::random::Stream;
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// Emissions are at least two to the power of this times the largest, so that no message underflows.
const LEAST_LOG_EMISSION: f64 = -400.0;

/// Consecutive probes of one chain whose states are to be drawn.
pub(super) struct Stretch<'a> {
    pub values: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub parameters: &'a Parameters,
    /// The distribution of the first state.
    pub entry: [f64; STATES],
    /// How likely what follows the stretch is after each last state.
    pub exit: [f64; STATES],
    pub seed: u64,
    pub path: &'a mut [u8],
}

/// Draws the paths of at most [`LANES`] stretches. It takes as long as the longest needs.
pub(super) fn draw(stretches: &mut [Stretch], barrier: f64) {
    thread_local! {
        static BUFFERS: RefCell<Buffers> = RefCell::default();
    }
    BUFFERS.with_borrow_mut(|buffers| dispatch(Draw { stretches, barrier, buffers }));
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([f64; LANES]);

/// One entry a step.
#[derive(Default)]
struct Buffers {
    values: Vec<Row>,
    weights: Vec<Row>,
    messages: Vec<[Row; STATES]>,
    states: Vec<[u8; LANES]>,
}

struct Draw<'a, 'b> {
    stretches: &'a mut [Stretch<'b>],
    barrier: f64,
    buffers: &'a mut Buffers,
}

type PerState<S> = [Lanes<S>; STATES];

/// An array over the states. A closure would not be sure to be inlined.
macro_rules! per_state {
    ($state:ident => $value:expr) => {
        per_state!($state => $value; 0 1 2 3)
    };
    ($state:ident => $value:expr; $($index:literal)+) => {
        [$({ let $state: usize = $index; $value }),+]
    };
}

impl WithSimd for Draw<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let steps = self.load();
        let transitions = per_state!(from => per_state!(to => {
            self.lanes(simd, |stretch| stretch.parameters.transitions[from][to])
        }));
        if self.stretches[0].weights.is_some() {
            self.forward::<S, true>(simd, steps, &transitions);
        } else {
            self.forward::<S, false>(simd, steps, &transitions);
        }
        self.backward(simd, steps, &transitions);
        for (lane, stretch) in self.stretches.iter_mut().enumerate() {
            for (state, states) in stretch.path.iter_mut().zip(&self.buffers.states) {
                *state = states[lane % LANES];
            }
        }
    }
}

impl<'b> Draw<'_, 'b> {
    /// Spare lanes repeat the last stretch.
    #[inline(always)]
    fn stretch(&self, lane: usize) -> &Stretch<'b> {
        &self.stretches[lane.min(self.stretches.len() - 1)]
    }

    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S, value: impl Fn(&Stretch) -> f64) -> Lanes<S> {
        // A compiler that sees the single numbers carries them through loops one by one.
        Lanes::new(simd, black_box(Row(from_fn(|lane| value(self.stretch(lane))))).0)
    }

    /// Lays the stretches side by side. Past its end a lane holds earlier values, which are harmless.
    fn load(&mut self) -> usize {
        let steps = self.stretches.iter().map(|stretch| stretch.values.len()).max().unwrap_or(0);
        let Buffers { values, weights, messages, states } = self.buffers;
        if values.len() < steps {
            values.resize(steps, Row::default());
            weights.resize(steps, Row::default());
            messages.resize(steps, Default::default());
            states.resize(steps, [0; LANES]);
        }
        for (lane, stretch) in self.stretches.iter().enumerate() {
            for (rows, column) in [(&mut *values, stretch.values), (weights, stretch.weights.unwrap_or(&[]))]
            {
                for (row, &value) in rows.iter_mut().zip(column) {
                    row.0[lane % LANES] = value;
                }
            }
        }
        steps
    }

    #[inline(always)]
    fn forward<S: Simd, const WEIGHTED: bool>(
        &mut self,
        simd: S,
        steps: usize,
        transitions: &[PerState<S>; STATES],
    ) {
        let means = per_state!(state => self.lanes(simd, |stretch| stretch.parameters.means[state]));
        let precisions =
            per_state!(state => self.lanes(simd, |stretch| stretch.parameters.precisions[state]));
        let heights = per_state!(state => precisions[state].ln() * (0.5 * LOG2_E));
        let curvatures = per_state!(state => precisions[state] * (-0.5 * LOG2_E));
        let mut predicted = per_state!(state => self.lanes(simd, |stretch| stretch.entry[state]));
        let (ceiling, floor) = (Lanes::splat(simd, self.barrier), Lanes::splat(simd, -self.barrier));
        let (least, never) = (floor.like(LEAST_LOG_EMISSION), floor.like(f64::NEG_INFINITY));

        let Buffers { values, weights, messages, .. } = self.buffers;
        for ((value, weight), message) in values[..steps].iter().zip(&*weights).zip(&mut *messages) {
            let value = Lanes::new(simd, value.0);
            let mut logs = per_state!(state => {
                let distance = value - means[state];
                let weighted = if WEIGHTED { distance * Lanes::new(simd, weight.0) } else { distance };
                (distance * weighted).mul_add(curvatures[state], heights[state])
            });
            logs[LOSS] = value.if_greater(ceiling, never, logs[LOSS]);
            logs[GAIN] = floor.if_greater(value, never, logs[GAIN]);
            logs[AMPLIFICATION] = floor.if_greater(value, never, logs[AMPLIFICATION]);
            let top = logs[0].max(logs[1]).max(logs[2].max(logs[3]));
            let joint = per_state!(state => predicted[state] * exp2((logs[state] - top).max(least)));
            *message = per_state!(state => Row(joint[state].values));
            let scale = ((joint[0] + joint[1]) + (joint[2] + joint[3])).inverse_power_of_two();
            predicted = per_state!(to => {
                let first = joint[0].mul_add(transitions[0][to], joint[1] * transitions[1][to]);
                joint[2].mul_add(transitions[2][to], joint[3].mul_add(transitions[3][to], first)) * scale
            });
        }
    }

    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S, steps: usize, transitions: &[PerState<S>; STATES]) {
        let mut uniforms = Uniforms::new(from_fn(|lane| self.stretch(lane).seed));
        let exit = per_state!(state => self.lanes(simd, |stretch| stretch.exit[state]));
        let lengths = self.lanes(simd, |stretch| stretch.values.len() as f64);
        let shortest = self.stretches.iter().map(|stretch| stretch.values.len()).min().unwrap_or(0);
        // Numbers with a state in their lowest byte.
        let codes = per_state!(state => lengths.like(f64::from_bits(1f64.to_bits() + state as u64)));

        let mut onward = exit;
        let Buffers { messages, states, .. } = self.buffers;
        for (step, (message, states)) in messages[..steps].iter().zip(&mut states[..steps]).enumerate().rev()
        {
            if step + 1 >= shortest {
                let reached = lengths.like((step + 1) as f64);
                onward = per_state!(state => lengths.if_greater(reached, onward[state], exit[state]));
            }
            let mut sums = per_state!(state => Lanes::new(simd, message[state].0) * onward[state]);
            for state in 1..STATES {
                sums[state] = sums[state] + sums[state - 1];
            }
            let point = sums[STATES - 1] * uniforms.next(simd);
            onward = per_state!(from => pick(&sums, point, &transitions[from]));
            let drawn = pick(&sums, point, &codes);
            for (state, code) in states.iter_mut().zip(drawn.values) {
                *state = code.to_bits() as u8;
            }
        }
    }
}

/// Two to the power of `exponent`, to eight digits: far finer than sampling can show, and half the work of `exp`.
#[inline(always)]
fn exp2<S: Simd>(exponent: Lanes<S>) -> Lanes<S> {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const TAYLOR: [f64; 8] = {
        let (mut terms, mut n) = ([1.0; 8], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] * LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let mut rounded = exponent + (ROUNDER + 1023.0);
    let rest = exponent - (rounded - (ROUNDER + 1023.0));
    let mut power = rest.like(TAYLOR[7]);
    for &term in TAYLOR[..7].iter().rev() {
        power = power.mul_add(rest, rest.like(term));
    }
    for value in &mut rounded.values {
        *value = f64::from_bits(value.to_bits() << 52);
    }
    power * rounded
}

/// The choice of the first state whose running sum exceeds `point`.
#[inline(always)]
fn pick<S: Simd>(sums: &PerState<S>, point: Lanes<S>, choices: &PerState<S>) -> Lanes<S> {
    let low = sums[0].if_greater(point, choices[0], choices[1]);
    sums[1].if_greater(point, low, sums[2].if_greater(point, choices[2], choices[3]))
}

/// A xoshiro256+ generator in each lane: one scalar generator would take longer than the rest of a step.
struct Uniforms([[u64; LANES]; 4]);

impl Uniforms {
    fn new(seeds: [u64; LANES]) -> Self {
        let mut streams = seeds.map(<Stream as rand::SeedableRng>::seed_from_u64);
        Self(from_fn(|_| from_fn(|lane| streams[lane].next_u64())))
    }

    #[inline(always)]
    fn next<S: Simd>(&mut self, simd: S) -> Lanes<S> {
        let [a, b, c, d] = &mut self.0;
        let mut one_to_two = [0.0; LANES];
        for lane in 0..LANES {
            one_to_two[lane] = f64::from_bits(a[lane].wrapping_add(d[lane]) >> 12 | 1f64.to_bits());
            let shifted = b[lane] << 17;
            c[lane] ^= a[lane];
            d[lane] ^= b[lane];
            b[lane] ^= c[lane];
            a[lane] ^= d[lane];
            c[lane] ^= shifted;
            d[lane] = d[lane].rotate_left(45);
        }
        Lanes::new(simd, one_to_two) - 1.0
    }
}
