//! Draws the hidden variables of eight chains at once, one chain in each lane of a vector.
//!
//! The states come from forward filtering and backward sampling. Given them, a heavy-tailed model draws for each
//! probe whether it is an outlier, and the Gamma factor on its precision that makes a Student t Gaussian.

use std::array::from_fn;
use std::cell::RefCell;
use std::f64::consts::LN_2;
use std::hint::black_box;
use std::ops::Range;

use super::parameters::Statistics;
use super::sampler::{Data, Sequence};
use super::uniforms::Uniforms;
use super::{AMPLIFICATION, GAIN, HeavyTails, LOSS, Options, Parameters, STATES};
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// A Gaussian emission is at least e to this power times the largest, so that no message underflows.
const LEAST_LOG_EMISSION: f64 = -280.0;

/// The states of eight chains at one probe.
pub(super) type States = [u8; LANES];

/// Consecutive probes whose states are drawn together. They may span many short sequences.
pub(super) struct Block<'a> {
    pub probes: Range<usize>,
    /// The parameters of at most [`LANES`] chains.
    pub parameters: &'a [Parameters],
    /// Where the block begins inside a sequence, its first states are kept as they are.
    pub path: &'a mut [States],
    /// The states that the next block keeps, or `None` if the chains have no path yet.
    pub following: Option<States>,
    pub uniforms: Uniforms,
}

/// Draws the block's states, and returns each chain's statistics of them.
pub(super) fn draw(block: Block, data: &Data, options: &Options) -> [Statistics; LANES] {
    thread_local! {
        static MESSAGES: RefCell<Vec<[Row; STATES]>> = RefCell::default();
    }
    MESSAGES.with_borrow_mut(|messages| {
        messages.resize(messages.len().max(block.probes.len()), Default::default());
        dispatch(BlockDraw { block, data, options, messages })
    })
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([f64; LANES]);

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

#[inline(always)]
fn by_lane<S: Simd>(simd: S, value: impl Fn(usize) -> f64) -> Lanes<S> {
    // A compiler that sees the single numbers carries them through loops one by one.
    Lanes::new(simd, black_box(Row(from_fn(value))).0)
}

/// The reverse of [`by_lane`], which hides the single numbers for the same reason.
#[inline(always)]
fn as_numbers<S>(lanes: Lanes<S>) -> [f64; LANES] {
    black_box(lanes).values
}

/// The chains' parameters side by side.
struct Model<'a, S> {
    simd: S,
    options: &'a Options,
    means: PerState<S>,
    precisions: PerState<S>,
    /// The density of each state's core at its mean, times the core's share.
    peaks: PerState<S>,
    /// Each state's [`Outliers::peaks`](crate::hmm::Outliers::peaks).
    outlier_peaks: [[f64; 2]; STATES],
    transitions: [PerState<S>; STATES],
}

struct BlockDraw<'a> {
    block: Block<'a>,
    data: &'a Data,
    options: &'a Options,
    messages: &'a mut [[Row; STATES]],
}

impl WithSimd for BlockDraw<'_> {
    type Output = [Statistics; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self {
            block: Block { probes, parameters, path, following, mut uniforms },
            data,
            options,
            messages,
        } = self;
        // Spare lanes repeat the last chain.
        let chain = |lane: usize| &parameters[lane.min(parameters.len() - 1)];
        let tails = options.heavy_tails.as_ref();
        let standard_peaks: [f64; STATES] =
            from_fn(|state| tails.map_or(1.0, |tails| tails.standard_peak(state)));
        let model = Model {
            simd,
            options,
            means: per_state!(state => by_lane(simd, |lane| chain(lane).means[state])),
            precisions: per_state!(state => by_lane(simd, |lane| chain(lane).precisions[state])),
            peaks: per_state!(state => by_lane(simd, |lane| standard_peaks[state] / chain(lane).sigma(state))),
            outlier_peaks: from_fn(|state| tails.map_or([0.0; 2], |tails| tails.outliers.peaks(state))),
            transitions: per_state!(from => per_state!(to => by_lane(simd, |lane| chain(lane).transitions[from][to]))),
        };
        let initial = per_state!(state => by_lane(simd, |lane| chain(lane).initial[state]));
        let mut statistics = [Statistics::default(); LANES];
        for Sequence { probes: whole, trains } in data.sequences_in(&probes) {
            let part = whole.start.max(probes.start)..whole.end.min(probes.end);
            let path = &mut path[part.start - probes.start..part.end - probes.start];
            let (values, weights) = (&data.values[part.clone()], &data.weights[part.clone()]);
            let entry = match part.start > whole.start && following.is_some() {
                true => {
                    per_state!(state => by_lane(simd, |lane| f64::from(usize::from(path[0][lane]) == state)))
                }
                false => initial,
            };
            let next = following.filter(|_| part.end < whole.end);
            let exit = match next {
                Some(next) => {
                    per_state!(from => by_lane(simd, |lane| chain(lane).transitions[from][usize::from(next[lane])]))
                }
                None => [Lanes::splat(simd, 1.0); STATES],
            };
            let log_likelihoods = match tails {
                Some(_) => model.filter::<true>(values, weights, (entry, exit), messages),
                None => model.filter::<false>(values, weights, (entry, exit), messages),
            };
            model.sample_backward(messages, exit, &mut uniforms, path);
            if !trains {
                continue;
            }
            for (lane, statistics) in statistics.iter_mut().enumerate() {
                statistics.log_likelihood += log_likelihoods[lane];
                statistics.first_states[usize::from(path[0][lane])] += f64::from(part.start == whole.start);
            }
            // Most probes have the same eight states as the one before, so their sums stay in vectors.
            let mut start = 0;
            while let Some(&states) = path.get(start) {
                let mut end = start + 1;
                while end < path.len() && u64::from_ne_bytes(path[end]) == u64::from_ne_bytes(states) {
                    end += 1;
                }
                let sums = model.moments(states, &values[start..end], &weights[start..end], &mut uniforms);
                let after = path.get(end).copied().or(next);
                for (lane, statistics) in statistics.iter_mut().enumerate() {
                    let sums = [sums[0][lane], sums[1][lane], sums[2][lane], sums[3][lane]];
                    statistics.add_run(states[lane], end - start, sums, after.map(|states| states[lane]));
                }
                start = end;
            }
        }
        statistics
    }
}

impl<S: Simd> Model<'_, S> {
    /// Fills `messages` with each probe's unnormalised filtered distribution, and returns the log-likelihoods.
    #[inline(always)]
    fn filter<const HEAVY_TAILS: bool>(
        &self,
        values: &[f64],
        weights: &[f64],
        (mut predicted, exit): (PerState<S>, PerState<S>),
        messages: &mut [[Row; STATES]],
    ) -> [f64; LANES] {
        let (zero, transitions) = (Lanes::splat(self.simd, 0.0), &self.transitions);
        let (barrier, mut log_scale, mut doublings) = (self.options.barrier, zero, zero);
        let log_peaks = if HEAVY_TAILS { self.peaks } else { per_state!(state => self.peaks[state].ln()) };
        let (mut joint, mut exponent) = (predicted, zero);
        for (probe, &value) in values.iter().enumerate() {
            let weight = weights[probe];
            let squared_z = per_state!(state => {
                let distance = self.means[state] - value;
                distance * distance * (self.precisions[state] * weight)
            });
            let is_barred = per_state!(state => match state {
                LOSS => value > barrier,
                GAIN | AMPLIFICATION => value < -barrier,
                _ => false,
            });
            let emitted = if let Some(tails) = self.options.heavy_tails.as_ref().filter(|_| HEAVY_TAILS) {
                self.heavy_tailed(tails, value, weight, squared_z)
            } else {
                let logs = per_state!(state => match is_barred[state] {
                    true => zero.like(f64::NEG_INFINITY),
                    false => squared_z[state].mul_add(zero.like(-0.5), log_peaks[state]),
                });
                let largest = logs[0].max(logs[1]).max(logs[2].max(logs[3]));
                log_scale = log_scale + largest;
                per_state!(state => (logs[state] - largest).max(zero.like(LEAST_LOG_EMISSION)).exp())
            };
            joint = per_state!(state => predicted[state] * emitted[state]);
            if HEAVY_TAILS && value.abs() > barrier {
                joint = per_state!(state => joint[state] * if is_barred[state] { 1e-100 } else { 1.0 });
            }
            messages[probe] = per_state!(state => Row(joint[state].values));
            let total = (joint[0] + joint[1]) + (joint[2] + joint[3]);
            (doublings, exponent) = (doublings + exponent, total.exponent());
            let scale = total.inverse_power_of_two();
            predicted = per_state!(to => {
                let first = joint[0].mul_add(transitions[0][to], joint[1] * transitions[1][to]);
                joint[2].mul_add(transitions[2][to], joint[3].mul_add(transitions[3][to], first)) * scale
            });
        }
        let total = (joint[0] * exit[0] + joint[1] * exit[1]) + (joint[2] * exit[2] + joint[3] * exit[3]);
        as_numbers(log_scale + doublings * LN_2 + total.ln())
    }

    /// Each state's density of a probe, less the weight's factor, which all states share.
    #[inline(always)]
    fn heavy_tailed(
        &self,
        tails: &HeavyTails,
        value: f64,
        weight: f64,
        squared_z: PerState<S>,
    ) -> PerState<S> {
        let one = Lanes::splat(self.simd, 1.0);
        let spreads =
            per_state!(state => squared_z[state].mul_add(one.like(f64::from(tails.df).recip()), one));
        // Division is slow, so two states share one.
        let shared = [one / (spreads[0] * spreads[1]), one / (spreads[2] * spreads[3])];
        let inverses = per_state!(state => shared[state / 2] * spreads[state ^ 1]);
        let mut cores = self.peaks;
        for _ in 1..tails.power() {
            cores = per_state!(state => cores[state] * inverses[state]);
        }
        let (decay, side) = (tails.outliers.decay(value, weight), usize::from(value > 0.0));
        per_state!(state => cores[state].mul_add(inverses[state], one.like(decay * self.outlier_peaks[state][side])))
    }

    #[inline(always)]
    fn sample_backward(
        &self,
        messages: &[[Row; STATES]],
        exit: PerState<S>,
        uniforms: &mut Uniforms,
        path: &mut [States],
    ) {
        let codes = per_state!(state => Lanes::splat(self.simd, state as f64));
        // The probability of moving from each state to the one that was drawn for the next probe.
        let mut to_next = exit;
        for (probe, message) in messages[..path.len()].iter().enumerate().rev() {
            let mut sums = per_state!(state => Lanes::new(self.simd, message[state].0) * to_next[state]);
            for state in 1..STATES {
                sums[state] = sums[state] + sums[state - 1];
            }
            let point = sums[STATES - 1] * uniforms.fine(self.simd);
            to_next = per_state!(from => pick(&sums, point, &self.transitions[from]));
            path[probe] = pick(&sums, point, &codes).low_bytes();
        }
    }

    /// Over probes that all have the given states: how many follow their state's core, and the weighted sums of
    /// the powers 0, 1 and 2 of their values.
    #[inline(always)]
    fn moments(
        &self,
        states: States,
        values: &[f64],
        weights: &[f64],
        uniforms: &mut Uniforms,
    ) -> [[f64; LANES]; 4] {
        let (simd, zero, one) = (self.simd, Lanes::splat(self.simd, 0.0), Lanes::splat(self.simd, 1.0));
        let (bounds, mut state) = (per_state!(state => one.like(state as f64 + 0.5)), zero);
        for (lane, value) in state.values.iter_mut().enumerate() {
            *value = states[lane].into();
        }
        let state = black_box(state);
        let (mean, precision) = (pick(&bounds, state, &self.means), pick(&bounds, state, &self.precisions));
        let peak = pick(&bounds, state, &self.peaks);
        let below = pick(&bounds, state, &per_state!(state => one.like(self.outlier_peaks[state][0])));
        let above = pick(&bounds, state, &per_state!(state => one.like(self.outlier_peaks[state][1])));
        let [mut probes, mut total, mut sum, mut squares] = [zero; 4];
        for (probe, &value) in values.iter().enumerate() {
            let weight = weights[probe];
            let (mut in_core, mut scaled_weight) = (one, one.like(weight));
            if let Some(tails) = &self.options.heavy_tails {
                let (distance, per_df) = (mean - value, weight * f64::from(tails.df).recip());
                let inverse = one / (distance * distance).mul_add(precision * per_df, one);
                // Minus the logarithm of a product of n uniforms is a Gamma draw of shape n.
                let (mut core, (choice, mut product)) = (peak * inverse, uniforms.pair(simd));
                for _ in 0..(tails.power() - 1) / 2 {
                    let (first, second) = uniforms.pair(simd);
                    (core, product) = (core * (inverse * inverse), product * (first * second));
                }
                if tails.power() % 2 == 0 {
                    (core, product) = (core * inverse, product * uniforms.fine(simd).max(one.like(1e-16)));
                }
                let outlier =
                    one.like(value).if_greater(zero, above, below) * tails.outliers.decay(value, weight);
                in_core = core.if_greater(choice * (core + outlier), one, zero);
                scaled_weight = product.ln() * (inverse * (-2.0 * per_df)) * in_core;
            }
            (probes, total) = (probes + in_core, total + scaled_weight);
            sum = scaled_weight.mul_add(one.like(value), sum);
            squares = scaled_weight.mul_add(one.like(value * value), squares);
        }
        [as_numbers(probes), as_numbers(total), as_numbers(sum), as_numbers(squares)]
    }
}

/// The choice of the first state whose running sum exceeds `point`.
#[inline(always)]
fn pick<S: Simd>(sums: &PerState<S>, point: Lanes<S>, choices: &PerState<S>) -> Lanes<S> {
    let low = sums[0].if_greater(point, choices[0], choices[1]);
    sums[1].if_greater(point, low, sums[2].if_greater(point, choices[2], choices[3]))
}
