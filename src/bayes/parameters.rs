//! The parameters, their prior, and their draws given a path.

use std::array::from_fn;

use rand::RngExt;
use rand_distr::{Exp1, Gamma};

use super::{AMPLIFICATION, GAIN, STATES, truncated};
use crate::random::Stream;

/// The number of means, sigmas and transitions.
pub const PARAMETERS: usize = STATES * (2 + STATES);

/// The amplification mean lies at least this many of the gain state's sigmas above its mean.
const SEPARATION: f64 = 3.0;

/// Keeps products of transitions and emissions clear of underflow.
const LEAST_TRANSITION: f64 = 1e-30;

/// The most random-walk steps of the transitions in one sweep.
const MAX_NUDGES: usize = 200;

type Matrix = [[f64; STATES]; STATES];

#[derive(Debug, Clone)]
pub struct Prior {
    /// The centres of the means. That of the gain state is also its upper bound.
    pub means: [f64; STATES],
    pub sds: [f64; STATES],
    /// The neutral mean lies within this of 0.
    pub epsilon: f64,
    /// The other means lie at least this far from 0.
    pub min_change: f64,
    /// The Dirichlet parameter of every transition.
    pub concentration: f64,
    pub precision_shape: f64,
    pub precision_rate: f64,
    /// Of every state but amplification.
    pub min_precision: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Parameters {
    pub means: [f64; STATES],
    pub precisions: [f64; STATES],
    pub transitions: Matrix,
}

/// What the parameters' conditionals need of a path.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    pub firsts: [f64; STATES],
    pub transitions: Matrix,
    pub probes: [f64; STATES],
    /// For each state, the weighted sums of the powers 0, 1 and 2 of its values.
    pub moments: [[f64; 3]; STATES],
}

impl Evidence {
    /// The log-probability of the sequences' first states.
    fn log_firsts(&self, transitions: Matrix) -> f64 {
        let started = self.firsts.iter().zip(stationary(transitions)).filter(|&(&count, _)| count > 0.0);
        started.map(|(count, share)| count * share.ln()).sum()
    }
}

impl Prior {
    /// Of the mean of any state but amplification.
    fn bounds(&self, state: usize) -> (f64, f64) {
        let Self { epsilon, min_change, means, .. } = *self;
        [(f64::NEG_INFINITY, -min_change), (-epsilon, epsilon), (min_change, means[GAIN])][state]
    }

    /// The log of the normaliser of the amplification mean's prior, given the gain state.
    fn log_room(&self, gain_mean: f64, gain_precision: f64) -> f64 {
        let bound = amplification_bound(gain_mean, gain_precision);
        truncated::log_tail((bound - self.means[AMPLIFICATION]) / self.sds[AMPLIFICATION])
    }
}

fn amplification_bound(gain_mean: f64, gain_precision: f64) -> f64 {
    gain_mean + SEPARATION / gain_precision.sqrt()
}

fn accepts(random: &mut Stream, log_ratio: f64) -> bool {
    log_ratio >= 0.0 || random.sample::<f64, _>(Exp1) > -log_ratio
}

impl Parameters {
    /// A chain's start: sticky states near the prior's centres, as wide as the noise, and all of it scattered.
    pub(super) fn start(prior: &Prior, noise: f64, random: &mut Stream) -> Self {
        let precisions =
            from_fn(|_| (noise * random.random_range(1.0..1.5)).powi(-2).max(prior.min_precision));
        let mut means = prior.means;
        for (state, mean) in means[..AMPLIFICATION].iter_mut().enumerate() {
            let (low, high) = prior.bounds(state);
            *mean = (*mean * random.random_range(0.6..1.0)).min(high).max(low);
        }
        means[AMPLIFICATION] = means[AMPLIFICATION].max(amplification_bound(means[GAIN], precisions[GAIN]))
            + random.random::<f64>();
        let leave = random.random_range(0.001..0.02);
        let transitions = from_fn(|from| from_fn(|to| if from == to { 1.0 - 3.0 * leave } else { leave }));
        Self { means, precisions, transitions }
    }

    pub fn sigma(&self, state: usize) -> f64 {
        self.precisions[state].sqrt().recip()
    }

    /// The means, the sigmas, and the transitions row by row.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let sigmas = (0..STATES).map(|state| self.sigma(state));
        self.means.into_iter().chain(sigmas).chain(self.transitions.into_iter().flatten())
    }

    /// The distribution of a sequence's first state.
    pub fn stationary(&self) -> [f64; STATES] {
        stationary(self.transitions)
    }

    pub(super) fn update(&mut self, prior: &Prior, evidence: &Evidence, random: &mut Stream) {
        self.update_transitions(prior, evidence, random);
        self.nudge_transitions(prior, evidence, random);
        for state in 0..STATES {
            self.update_mean(state, prior, evidence, random);
            self.update_precision(state, prior, evidence, random);
        }
    }

    /// The Dirichlet conditional leaves out the first states, so the acceptance step puts them in.
    fn update_transitions(&mut self, prior: &Prior, evidence: &Evidence, random: &mut Stream) {
        let proposal = evidence.transitions.map(|counts| {
            let shares = counts.map(|count| {
                let gamma = Gamma::new(prior.concentration + count, 1.0).expect("the shape is positive");
                random.sample(gamma).max(f64::MIN_POSITIVE)
            });
            let total: f64 = shares.iter().sum();
            shares.map(|share| (share / total).max(LEAST_TRANSITION))
        });
        if accepts(random, evidence.log_firsts(proposal) - evidence.log_firsts(self.transitions)) {
            self.transitions = proposal;
        }
    }

    /// The first states of many sequences make that proposal fail, so a random walk on the log-odds helps.
    fn nudge_transitions(&mut self, prior: &Prior, evidence: &Evidence, random: &mut Stream) {
        let sequences: f64 = evidence.firsts.iter().sum();
        let steps = (sequences as usize / 2).min(MAX_NUDGES);
        if steps < STATES * STATES / 2 {
            return;
        }
        let counts = evidence.transitions.map(|row| row.map(|count| count + prior.concentration));
        let mut log_firsts = evidence.log_firsts(self.transitions);
        for _ in 0..steps {
            let (a, b) = (random.random_range(0..STATES), random.random_range(0..STATES));
            // Scaling both directions alike hardly moves the stationary distribution, and so can go further.
            let both = a != b && random.random();
            let known =
                counts[a][b] + if both { counts[b][a] } else { sequences * random.random::<f64>().powi(4) };
            let step = random.random_range(-3.0..3.0) / known.sqrt();
            let (mut proposal, mut log_ratio) = (self.transitions, 0.0);
            for &(from, to) in &[(a, b), (b, a)][..1 + usize::from(both)] {
                proposal[from][to] *= step.exp();
                let total: f64 = proposal[from].iter().sum();
                proposal[from] = proposal[from].map(|share| (share / total).max(LEAST_TRANSITION));
                log_ratio += counts[from][to] * step - counts[from].iter().sum::<f64>() * total.ln();
            }
            let proposed = evidence.log_firsts(proposal);
            if accepts(random, log_ratio + proposed - log_firsts) {
                (self.transitions, log_firsts) = (proposal, proposed);
            }
        }
    }

    fn update_mean(&mut self, state: usize, prior: &Prior, evidence: &Evidence, random: &mut Stream) {
        let [weight, sum, _] = evidence.moments[state];
        let (own, prior_precision) = (self.precisions[state], prior.sds[state].powi(-2));
        let precision = prior_precision + own * weight;
        let centre = (prior_precision * prior.means[state] + own * sum) / precision;
        let (low, mut high) = match state {
            AMPLIFICATION => (amplification_bound(self.means[GAIN], self.precisions[GAIN]), f64::INFINITY),
            _ => prior.bounds(state),
        };
        if state == GAIN {
            high = high.min(self.means[AMPLIFICATION] - SEPARATION * self.sigma(GAIN)).max(low);
        }
        let mean = truncated::normal(random, centre, precision.sqrt().recip(), low, high);
        if state != GAIN || self.accepts_gain(prior, mean, own, random) {
            self.means[state] = mean;
        }
    }

    fn update_precision(&mut self, state: usize, prior: &Prior, evidence: &Evidence, random: &mut Stream) {
        let ([weight, sum, squares], mean) = (evidence.moments[state], self.means[state]);
        let residuals = (squares - mean * (2.0 * sum - mean * weight)).max(0.0);
        let low = match state {
            AMPLIFICATION => f64::EPSILON,
            GAIN => prior.min_precision.max((SEPARATION / (self.means[AMPLIFICATION] - mean)).powi(2)),
            _ => prior.min_precision,
        };
        let shape = prior.precision_shape + evidence.probes[state] / 2.0;
        let precision = truncated::gamma(random, shape, prior.precision_rate + residuals / 2.0, low);
        if state != GAIN || self.accepts_gain(prior, mean, precision, random) {
            self.precisions[state] = precision;
        }
    }

    /// The gain state bounds the amplification mean, whose prior's normaliser thus enters its conditionals.
    fn accepts_gain(&self, prior: &Prior, mean: f64, precision: f64, random: &mut Stream) -> bool {
        accepts(
            random,
            prior.log_room(self.means[GAIN], self.precisions[GAIN]) - prior.log_room(mean, precision),
        )
    }
}

/// By state reduction (Grassmann, Taksar and Heyman 1985), which never subtracts and so suits sticky chains.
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
