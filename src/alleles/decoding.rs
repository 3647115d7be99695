//! Calls a tumour's segments together, as a hidden Markov chain over the states that this tumour has.
//!
//! Where noise is high and purity low, states overlap and a segment alone says little. It is then more likely
//! in a state that is common in this tumour, or in its neighbour's. The other segments of a state also show
//! where the platform really puts it. Shares and places are learnt by expectation-maximisation, and each
//! segment is judged by what the others say of them.

use super::Settings;
use super::clusters::{Clusters, Observation};
use super::copy_numbers::{Call, Caller};
use super::curve::Estimate;
use super::likelihood::Model;

const ROUNDS: usize = 6;
/// Sharing no more states than this keeps the time linear. Those of the largest clusters come first.
const MOST_STATES: usize = 40;

/// A segment, with the scatter among its errors.
struct Member {
    observed: Observation,
    /// Its call if it shares its state with no other segment, and the weight of that account.
    alone: (Call, f64),
    starts_sequence: bool,
}

/// A call that segments may share, and where it is expected.
struct SharedState {
    call: Call,
    expected: Observation,
}

/// The sums that give a weighted mean of estimates.
#[derive(Clone, Copy, Default)]
struct Pool {
    precision: f64,
    weighted_values: f64,
}

impl Pool {
    fn with(self, estimate: Option<Estimate>, weight: f64) -> Self {
        let Some(Estimate { value, variance }) = estimate else { return self };
        Self {
            precision: self.precision + weight / variance,
            weighted_values: self.weighted_values + weight * value / variance,
        }
    }

    /// 1 if either side has no measurement.
    fn density_at(self, estimate: Option<Estimate>) -> f64 {
        let mean =
            Estimate { value: self.weighted_values / self.precision, variance: self.precision.recip() };
        estimate.filter(|_| self.precision > 0.0).map_or(1.0, |estimate| mean.density_at(estimate))
    }
}

/// What is known of a state from some of its segments.
#[derive(Clone, Copy, Default)]
struct Tally {
    share: f64,
    level: Pool,
    spread: Pool,
}

impl Tally {
    fn with(self, observed: &Observation, weight: f64) -> Self {
        Self {
            share: (self.share + weight * observed.share).max(0.0),
            level: self.level.with(Some(observed.level), weight),
            spread: self.spread.with(observed.spread, weight),
        }
    }
}

/// Each segment's call. `lengths` are the numbers of segments in the sequences.
pub(super) fn decode(
    segments: &[Observation],
    lengths: impl Iterator<Item = usize>,
    clusters: &Clusters,
    caller: &Caller,
) -> Vec<Call> {
    let Model { settings, scale, .. } = caller.model;
    let member = |(segment, place): (&Observation, usize)| {
        let scattered = segment.widened(&settings.scatter, 1.0, caller.commonest_level, scale.as_ref());
        let observed = caller.above_background(scattered);
        Member { observed, alone: caller.weighed_call(&observed, 2, None), starts_sequence: place == 0 }
    };
    let members: Vec<_> = segments.iter().zip(lengths.flat_map(|length| 0..length)).map(member).collect();
    // Small clusters are often chance gatherings, and do not count.
    let large = clusters.centres.iter().take_while(|cluster| cluster.share >= settings.full_weight_share);
    let of_cluster: Vec<Call> = large.map(|cluster| caller.call(cluster, 2, None)).collect();
    let states = shared_states(of_cluster.iter().zip(&clusters.centres), &members, caller);

    // A row has each state's probability, and then that of being alone.
    let width = states.len() + 1;
    let mut posterior = vec![0.0; members.len() * width];
    for ((member, &cluster), row) in members.iter().zip(&clusters.of_segment).zip(posterior.chunks_mut(width))
    {
        for call in [&member.alone.0, of_cluster.get(cluster).unwrap_or(&member.alone.0)] {
            row[states.iter().position(|state| state.call.is_same(call)).unwrap_or(states.len())] += 0.5;
        }
    }
    for _ in 0..ROUNDS {
        posterior = improve(&members, &states, &posterior, settings);
    }
    members
        .iter()
        .zip(posterior.chunks(width))
        .map(|(member, row)| most_probable(member, &states, row))
        .collect()
}

/// The calls of the large clusters, and the clonal calls of single segments. A subclone lies where its
/// cluster does.
fn shared_states<'a>(
    clusters: impl Iterator<Item = (&'a Call, &'a Observation)>,
    members: &[Member],
    caller: &Caller,
) -> Vec<SharedState> {
    let of_clusters = clusters.map(|(call, centre)| {
        (*call, caller.expected(call, centre).unwrap_or(Observation { share: 0.0, ..*centre }))
    });
    let of_members = members.iter().filter_map(|Member { observed, alone: (call, _), .. }| {
        Some((*call, caller.expected(call, observed)?))
    });
    let mut states = Vec::<SharedState>::new();
    for (call, expected) in of_clusters.chain(of_members) {
        let is_placed = expected.spread.is_some() || caller.model.scale.is_none();
        if is_placed && states.len() < MOST_STATES && !states.iter().any(|other| other.call.is_same(&call)) {
            states.push(SharedState { call, expected });
        }
    }
    states
}

/// One round of expectation-maximisation.
fn improve(members: &[Member], states: &[SharedState], posterior: &[f64], settings: &Settings) -> Vec<f64> {
    let width = states.len() + 1;
    let mut tallies: Vec<_> = states.iter().map(|one| Tally::default().with(&one.expected, 1.0)).collect();
    for (member, row) in members.iter().zip(posterior.chunks(width)) {
        for (tally, &weight) in tallies.iter_mut().zip(row) {
            *tally = tally.with(&member.observed, weight);
        }
    }
    let (mut priors, mut densities) = (Vec::new(), Vec::new());
    for (Member { observed, alone, .. }, row) in members.iter().zip(posterior.chunks(width)) {
        let total = settings.arms + settings.concentration;
        for (tally, &weight) in tallies.iter().zip(row) {
            let others = tally.with(observed, -weight);
            priors.push(others.share * settings.arms / total);
            densities.push(
                others.level.density_at(Some(observed.level)) * others.spread.density_at(observed.spread),
            );
        }
        priors.push(total.recip());
        densities.push(alone.1);
    }
    smooth(members, &priors, &densities, settings.same_as_neighbour)
}

/// The forward-backward passes of a chain that keeps a shared state with the chance `stay`, and otherwise
/// draws from the segment's `priors`.
fn smooth(members: &[Member], priors: &[f64], densities: &[f64], stay: f64) -> Vec<f64> {
    let width = priors.len() / members.len();
    let normalise = |row: &mut [f64]| {
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|one| *one /= total);
    };
    let stays =
        |at: usize, state: usize| if members[at].starts_sequence || state == width - 1 { 0.0 } else { stay };
    let (mut posterior, mut message) = (Vec::with_capacity(priors.len()), vec![1.0 / width as f64; width]);
    for at in 0..members.len() {
        let leaving: f64 = (0..width).map(|state| message[state] * (1.0 - stays(at, state))).sum();
        for (state, one) in message.iter_mut().enumerate() {
            let cell = at * width + state;
            *one = (*one * stays(at, state) + leaving * priors[cell]) * densities[cell];
        }
        normalise(&mut message);
        posterior.extend_from_slice(&message);
    }
    message.fill(1.0);
    for (at, row) in posterior.chunks_mut(width).enumerate().rev() {
        row.iter_mut().zip(&message).for_each(|(one, later)| *one *= later);
        normalise(row);
        message.iter_mut().zip(&densities[at * width..]).for_each(|(one, density)| *one *= density);
        let entering: f64 = message.iter().zip(&priors[at * width..]).map(|(one, prior)| one * prior).sum();
        for (state, one) in message.iter_mut().enumerate() {
            *one = *one * stays(at, state) + entering * (1.0 - stays(at, state));
        }
        normalise(&mut message);
    }
    posterior
}

fn most_probable(member: &Member, states: &[SharedState], row: &[f64]) -> Call {
    let (own, if_alone) = (member.alone.0, row[states.len()]);
    let mut probabilities = own.probabilities.map(|probability| probability * if_alone);
    let mut best = (own, if_alone);
    for (SharedState { call, .. }, &probability) in states.iter().zip(row) {
        probabilities[call.direction as usize] += probability;
        let support = probability + if call.is_same(&own) { if_alone } else { 0.0 };
        if support >= best.1 {
            best = (*call, support);
        }
    }
    Call { probabilities, ..best.0 }
}
