//! The parameters, their prior, and their draws given a path.

use std::array::from_fn;

use rand::RngExt;
use rand_distr::{Exp1, Gamma, StandardNormal};

use super::{AMPLIFICATION, GAIN, Options, STATES, truncated};
use crate::random::Stream;

/// The number of means, sigmas and transitions.
pub const PARAMETERS: usize = STATES * (2 + STATES);

/// Keeps products of transitions and emissions clear of underflow.
const LEAST_TRANSITION: f64 = 1e-30;

/// The Metropolis steps in one sweep that move the gain state and the amplification mean together.
const JOINT_STEPS: usize = 8;

type Matrix = [[f64; STATES]; STATES];

#[derive(Debug, Clone)]
pub struct Prior {
    /// The centres of the means. That of the gain state is also its upper bound.
    pub means: [f64; STATES],
    pub sds: [f64; STATES],
    /// The neutral mean lies within this of 0.
    pub epsilon: f64,
    /// The loss mean lies at least this far below 0, and the gain mean at least this far above.
    pub min_loss: f64,
    pub min_gain: f64,
    /// The amplification mean lies at least this many of the gain state's sigmas above its mean.
    pub separation: f64,
    /// It lies above this too. Otherwise it could trade places with the gain state.
    pub min_amplification: f64,
    /// The Dirichlet parameter of every transition.
    pub concentration: f64,
    /// What is added to it for staying in a state.
    pub stickiness: f64,
    /// Whether sequences start in the stationary distribution, or in one of their own with a Dirichlet prior.
    pub stationary_start: bool,
    pub precision_shape: f64,
    pub precision_rate: f64,
    /// The least precision of every state but amplification.
    pub min_precision: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Parameters {
    pub means: [f64; STATES],
    pub precisions: [f64; STATES],
    pub transitions: Matrix,
    /// The distribution of a sequence's first state.
    pub initial: [f64; STATES],
}

/// The sufficient statistics of one chain's hidden variables.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Statistics {
    /// The log-likelihood of the parameters that the path was drawn with, up to a constant.
    pub log_likelihood: f64,
    pub first_states: [f64; STATES],
    transitions: Matrix,
    /// For each state, the number of probes in its core, and the weighted sums of their values' powers 0, 1 and 2.
    moments: [[f64; 4]; STATES],
}

impl Statistics {
    /// Adds `length` probes in one state, and the transition to the `next` state unless the sequence ends.
    #[inline(always)]
    pub fn add_run(&mut self, state: u8, length: usize, moments: [f64; 4], next: Option<u8>) {
        let state = usize::from(state);
        add(&mut self.moments[state], &moments);
        self.transitions[state][state] += (length - 1) as f64;
        if let Some(next) = next {
            self.transitions[state][usize::from(next)] += 1.0;
        }
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.log_likelihood += other.log_likelihood;
        add(&mut self.first_states, &other.first_states);
        add(self.transitions.as_flattened_mut(), other.transitions.as_flattened());
        add(self.moments.as_flattened_mut(), other.moments.as_flattened());
        self
    }

    fn log_probability_of_first_states(&self, initial: [f64; STATES]) -> f64 {
        let started = self.first_states.iter().zip(initial).filter(|&(&count, _)| count > 0.0);
        started.map(|(count, share)| count * share.ln()).sum()
    }

    /// The weighted sum of a state's squared distances from `mean`.
    fn squared_residuals(&self, state: usize, mean: f64) -> f64 {
        let [_, weight, sum, squares] = self.moments[state];
        (squares - mean * (2.0 * sum - mean * weight)).max(0.0)
    }
}

#[inline(always)]
fn add(sums: &mut [f64], terms: &[f64]) {
    for (at, term) in terms.iter().enumerate() {
        sums[at] += term;
    }
}

impl Prior {
    /// The range of the mean of any state but amplification.
    fn bounds(&self, state: usize) -> (f64, f64) {
        let Self { epsilon, min_loss, min_gain, means, .. } = *self;
        [(f64::NEG_INFINITY, -min_loss), (-epsilon, epsilon), (min_gain, means[GAIN])][state]
    }

    fn amplification_bound(&self, gain_mean: f64, gain_precision: f64) -> f64 {
        (gain_mean + self.separation / gain_precision.sqrt()).max(self.min_amplification)
    }

    /// The log of the normaliser of the amplification mean's prior, given the gain state.
    fn log_amplification_normaliser(&self, gain_mean: f64, gain_precision: f64) -> f64 {
        let bound = self.amplification_bound(gain_mean, gain_precision);
        truncated::log_tail((bound - self.means[AMPLIFICATION]) / self.sds[AMPLIFICATION])
    }
}

fn accepts(random: &mut Stream, log_ratio: f64) -> bool {
    log_ratio >= 0.0 || random.sample::<f64, _>(Exp1) > -log_ratio
}

fn dirichlet(random: &mut Stream, parameters: [f64; STATES]) -> [f64; STATES] {
    let shares = parameters.map(|shape| {
        random.sample(Gamma::new(shape, 1.0).expect("the shape is positive")).max(f64::MIN_POSITIVE)
    });
    let total: f64 = shares.iter().sum();
    shares.map(|share| (share / total).max(LEAST_TRANSITION))
}

impl Parameters {
    /// A chain's start: sticky states, scattered around the starting means and the noise.
    pub(super) fn start(options: &Options, random: &mut Stream) -> Self {
        let prior = &options.prior;
        let precisions =
            from_fn(|_| (options.start_sd * random.random_range(0.8..1.4)).powi(-2).max(prior.min_precision));
        let mut means = options.start_means;
        for (state, mean) in means[..AMPLIFICATION].iter_mut().enumerate() {
            let (low, high) = prior.bounds(state);
            *mean = (*mean * random.random_range(0.7..1.2)).min(high).max(low);
        }
        // Some chains start near the bound, where four copies lie, and others among the focal peaks.
        means[AMPLIFICATION] = prior.amplification_bound(means[GAIN], precisions[GAIN])
            + 2.0 * means[AMPLIFICATION].abs() * random.random::<f64>().powi(3);
        let leave = 10f64.powf(random.random_range(-4.0..-2.0));
        let transitions = from_fn(|from| from_fn(|to| if from == to { 1.0 - 3.0 * leave } else { leave }));
        Self { means, precisions, transitions, initial: stationary(transitions) }
    }

    pub fn sigma(&self, state: usize) -> f64 {
        self.precisions[state].sqrt().recip()
    }

    /// The means, the sigmas, and the transitions row by row.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let sigmas = (0..STATES).map(|state| self.sigma(state));
        self.means.into_iter().chain(sigmas).chain(self.transitions.into_iter().flatten())
    }

    pub(super) fn update(&mut self, prior: &Prior, statistics: &Statistics, random: &mut Stream) {
        self.update_transitions(prior, statistics, random);
        for state in 0..STATES {
            self.update_mean(state, prior, statistics, random);
            self.update_precision(state, prior, statistics, random);
        }
        self.shift_gain_and_amplification(prior, statistics, random);
    }

    fn update_transitions(&mut self, prior: &Prior, statistics: &Statistics, random: &mut Stream) {
        let proposal = from_fn(|from| {
            let pseudocount = |to| prior.concentration + f64::from(from == to) * prior.stickiness;
            dirichlet(random, from_fn(|to| statistics.transitions[from][to] + pseudocount(to)))
        });
        if !prior.stationary_start {
            self.initial =
                dirichlet(random, statistics.first_states.map(|count| count + prior.concentration));
            self.transitions = proposal;
            return;
        }
        // The Dirichlet conditional leaves out the first states, so a Metropolis step puts them in.
        let initial = stationary(proposal);
        let [new, old] =
            [initial, self.initial].map(|initial| statistics.log_probability_of_first_states(initial));
        if accepts(random, new - old) {
            (self.transitions, self.initial) = (proposal, initial);
        }
    }

    /// Moves the gain state by a random walk, and the amplification mean along with its bound.
    ///
    /// Where the data press that mean against its bound, draws of one parameter at a time hardly move.
    fn shift_gain_and_amplification(&mut self, prior: &Prior, statistics: &Statistics, random: &mut Stream) {
        let slack =
            self.means[AMPLIFICATION] - prior.amplification_bound(self.means[GAIN], self.precisions[GAIN]);
        let shape = prior.precision_shape + statistics.moments[GAIN][0] / 2.0;
        let amplified_precision = self.precisions[AMPLIFICATION];
        let log_density_of_mean = |state: usize, mean: f64, precision: f64| {
            let squared_z = ((mean - prior.means[state]) / prior.sds[state]).powi(2);
            -(squared_z + precision * statistics.squared_residuals(state, mean)) / 2.0
        };
        // This is the density of the mean and of the precision's logarithm.
        let log_density = |mean: f64, precision: f64| {
            log_density_of_mean(GAIN, mean, precision) + shape * precision.ln()
                - prior.precision_rate * precision
                + log_density_of_mean(
                    AMPLIFICATION,
                    prior.amplification_bound(mean, precision) + slack,
                    amplified_precision,
                )
                - prior.log_amplification_normaliser(mean, precision)
        };
        let (low, high) = prior.bounds(GAIN);
        let mut current = log_density(self.means[GAIN], self.precisions[GAIN]);
        for step in 0..JOINT_STEPS {
            let (mut mean, mut precision) = (self.means[GAIN], self.precisions[GAIN]);
            let jump = random.random_range(0.5..3.0) * random.sample::<f64, _>(StandardNormal);
            if step % 2 == 0 {
                let information = precision * statistics.moments[GAIN][1]
                    + amplified_precision * statistics.moments[AMPLIFICATION][1]
                    + (high - low).powi(-2);
                mean += jump / information.sqrt();
            } else {
                precision *= (jump / (shape + statistics.moments[AMPLIFICATION][0]).sqrt()).exp();
            }
            let proposed = log_density(mean, precision);
            if (low..=high).contains(&mean)
                && precision >= prior.min_precision
                && accepts(random, proposed - current)
            {
                (self.means[GAIN], self.precisions[GAIN], current) = (mean, precision, proposed);
                self.means[AMPLIFICATION] = prior.amplification_bound(mean, precision) + slack;
            }
        }
    }

    fn update_mean(&mut self, state: usize, prior: &Prior, statistics: &Statistics, random: &mut Stream) {
        let [_, weight, sum, _] = statistics.moments[state];
        let (probe_precision, prior_precision) = (self.precisions[state], prior.sds[state].powi(-2));
        let precision = prior_precision + probe_precision * weight;
        let centre = (prior_precision * prior.means[state] + probe_precision * sum) / precision;
        let (low, mut high) = match state {
            AMPLIFICATION => {
                (prior.amplification_bound(self.means[GAIN], self.precisions[GAIN]), f64::INFINITY)
            }
            _ => prior.bounds(state),
        };
        if state == GAIN {
            high = high.min(self.means[AMPLIFICATION] - prior.separation * self.sigma(GAIN)).max(low);
        }
        let mean = truncated::normal(random, centre, precision.sqrt().recip(), low, high);
        if state != GAIN || self.accepts_gain(prior, mean, probe_precision, random) {
            self.means[state] = mean;
        }
    }

    fn update_precision(
        &mut self,
        state: usize,
        prior: &Prior,
        statistics: &Statistics,
        random: &mut Stream,
    ) {
        let mean = self.means[state];
        let residuals = statistics.squared_residuals(state, mean);
        let low = match state {
            AMPLIFICATION => f64::EPSILON,
            GAIN => prior.min_precision.max((prior.separation / (self.means[AMPLIFICATION] - mean)).powi(2)),
            _ => prior.min_precision,
        };
        let shape = prior.precision_shape + statistics.moments[state][0] / 2.0;
        let precision = truncated::gamma(random, shape, prior.precision_rate + residuals / 2.0, low);
        if state != GAIN || self.accepts_gain(prior, mean, precision, random) {
            self.precisions[state] = precision;
        }
    }

    /// The gain state bounds the amplification mean, whose prior's normaliser thus enters its conditionals.
    fn accepts_gain(&self, prior: &Prior, mean: f64, precision: f64, random: &mut Stream) -> bool {
        accepts(
            random,
            prior.log_amplification_normaliser(self.means[GAIN], self.precisions[GAIN])
                - prior.log_amplification_normaliser(mean, precision),
        )
    }
}

/// The stationary distribution, by state reduction (Grassmann, Taksar and Heyman 1985), which never subtracts and so suits sticky chains.
fn stationary(mut matrix: Matrix) -> [f64; STATES] {
    for last in (1..STATES).rev() {
        let row = matrix[last];
        let leaving: f64 = row[..last].iter().sum();
        for other in &mut matrix[..last] {
            other[last] /= leaving;
            for to in 0..last {
                other[to] += other[last] * row[to];
            }
        }
    }
    let mut shares = [1.0; STATES];
    for to in 1..STATES {
        shares[to] = (0..to).map(|from| shares[from] * matrix[from][to]).sum();
    }
    let total: f64 = shares.iter().sum();
    shares.map(|share| share / total)
}
