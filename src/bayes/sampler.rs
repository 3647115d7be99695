//! The chains of one set of parameters, and their sweep.

use std::array::from_fn;
use std::cmp::Reverse;
use std::ops::Range;

use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::parameters::Evidence;
use super::path::{self, Stretch};
use super::{Chromosome, Options, Parameters, STATES};
use crate::random::{Stream, stream};
use crate::simd::LANES;
use crate::{Profile, stats};

/// A longer sequence is drawn in stretches, each given the present state of its first probe and of the next
/// one's. That is a valid Gibbs step, fills the vector lanes and the threads, and keeps messages in cache.
const LONGEST_STRETCH: usize = 2048;

/// The cuts between stretches move by up to this in every sweep, so that no probe stays held.
const JITTER: usize = 24;

/// With fewer probes, handing work to other threads costs more than it saves.
const PARALLEL_PROBES: usize = 8192;

pub struct Sampler<'a> {
    options: &'a Options,
    values: Vec<f64>,
    weights: Option<&'a [f64]>,
    /// Each sequence's probes, and whether they inform the parameters.
    sequences: Vec<(Range<usize>, bool)>,
    /// Running sums of the weighted powers 0, 1 and 2 of the values.
    moments: Vec<[f64; 3]>,
    pub chains: Vec<Chain>,
    pub sweeps: usize,
}

pub struct Chain {
    pub parameters: Parameters,
    pub path: Vec<u8>,
    /// The path again, as runs that end with their sequence at the latest.
    pub(super) runs: Vec<Run>,
    random: Stream,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    pub start: usize,
    pub stop: usize,
    pub state: usize,
}

/// The probes of consecutive chromosomes.
pub(super) fn span(profile: &Profile, group: &[Chromosome]) -> Range<usize> {
    profile.offsets()[group[0].sequences.start]..profile.offsets()[group[group.len() - 1].sequences.end]
}

impl<'a> Sampler<'a> {
    /// For consecutive chromosomes that share their parameters. Probes count from the first of them.
    pub fn new(profile: &Profile<'a>, group: &[Chromosome], options: &'a Options) -> Self {
        let (span, offsets, [low, high]) = (span(profile, group), profile.offsets(), options.limits);
        let values: Vec<_> =
            profile.values()[span.clone()].iter().map(|value| value.min(high).max(low)).collect();
        let mut moments = vec![[0.0; 3]; values.len() + 1];
        for (probe, value) in values.iter().enumerate() {
            let (weight, [weights, sum, squares]) = (profile.weight(span.start + probe), moments[probe]);
            moments[probe + 1] = [weights + weight, sum + weight * value, squares + weight * value * value];
        }
        let sequences = group.iter().flat_map(|chromosome| {
            let probes = |sequence: usize| offsets[sequence] - span.start..offsets[sequence + 1] - span.start;
            chromosome.sequences.clone().map(move |sequence| (probes(sequence), chromosome.trains))
        });
        let noise =
            Profile::new(&values, None, &[0, values.len()]).map_or(1.0, |joined| stats::noise(&joined));
        let chains = (0..options.chains).map(|chain| {
            let mut random = stream(options.seed, &[group[0].sequences.start, chain]);
            let parameters = Parameters::start(&options.prior, noise.max(0.05), &mut random);
            Chain { parameters, path: vec![0; values.len()], runs: Vec::new(), random }
        });
        let (sequences, chains) = (sequences.collect(), chains.collect());
        let weights = profile.weights().map(|weights| &weights[span]);
        Self { options, values, weights, sequences, moments, chains, sweeps: 0 }
    }

    pub fn probes(&self) -> usize {
        self.values.len()
    }

    /// Draws every chain's path, and then its parameters.
    pub fn sweep(&mut self) {
        self.draw_paths();
        let mut chains = std::mem::take(&mut self.chains);
        self.for_each(&mut chains, 1, |chain| {
            let Chain { parameters, path, runs, random } = &mut chain[0];
            parameters.update(&self.options.prior, &self.summarise(path, runs), random);
        });
        self.chains = chains;
    }

    /// The first half of a sweep.
    pub fn draw_paths(&mut self) {
        let mut chains = std::mem::take(&mut self.chains);
        let mut stretches = Vec::with_capacity(LANES);
        for chain in &mut chains {
            self.cut(chain, &mut stretches);
        }
        if self.sequences.len() > 1 {
            stretches.sort_by_key(|stretch| Reverse(stretch.values.len()));
        }
        self.for_each(&mut stretches, LANES, |batch| path::draw(batch, self.options.barrier));
        self.chains = chains;
        self.sweeps += 1;
    }

    fn for_each<T: Send>(&self, items: &mut [T], chunk: usize, work: impl Fn(&mut [T]) + Send + Sync) {
        if self.probes() < PARALLEL_PROBES {
            items.chunks_mut(chunk).for_each(work);
        } else {
            items.par_chunks_mut(chunk).for_each(work);
        }
    }

    fn cut<'b>(&'b self, chain: &'b mut Chain, stretches: &mut Vec<Stretch<'b>>) {
        let Chain { parameters, path, random, .. } = chain;
        let (stationary, mut rest) = (parameters.stationary(), &mut path[..]);
        // So many stretches of each chain together fill whole vectors.
        let fill = (LANES >> self.options.chains.trailing_zeros()).max(1);
        for (probes, _) in &self.sequences {
            let parts = match probes.len().div_ceil(LONGEST_STRETCH) {
                1 => 1,
                parts => parts.next_multiple_of(fill),
            };
            let (mut start, mut entry) = (probes.start, stationary);
            for part in 1..=parts {
                let jitter = if part < parts { random.random_range(0..JITTER) } else { 0 };
                let stop = probes.start + probes.len() * part / parts + jitter;
                let path = rest.split_off_mut(..stop - start).expect("the stretches fit the path");
                // Before the first sweep there is no state to hold.
                let held = (part < parts && self.sweeps > 0).then(|| usize::from(rest[0]));
                stretches.push(Stretch {
                    values: &self.values[start..stop],
                    weights: self.weights.map(|weights| &weights[start..stop]),
                    parameters,
                    entry,
                    exit: held.map_or([1.0; STATES], |next| parameters.transitions.map(|row| row[next])),
                    seed: random.next_u64(),
                    path,
                });
                entry = held.map_or(stationary, |next| from_fn(|state| f64::from(state == next)));
                start = stop;
            }
        }
    }

    /// Finds the runs of a path, and what they say of the parameters.
    fn summarise(&self, path: &[u8], runs: &mut Vec<Run>) -> Evidence {
        let mut evidence = Evidence::default();
        runs.clear();
        for (probes, trains) in &self.sequences {
            let first = runs.len();
            find_runs(&path[..probes.end], probes.start, runs);
            if !trains {
                continue;
            }
            evidence.firsts[runs[first].state] += 1.0;
            for pair in runs[first..].windows(2) {
                evidence.transitions[pair[0].state][pair[1].state] += 1.0;
            }
            for &Run { start, stop, state } in &runs[first..] {
                evidence.probes[state] += (stop - start) as f64;
                evidence.transitions[state][state] += (stop - start - 1) as f64;
                for (power, sum) in evidence.moments[state].iter_mut().enumerate() {
                    *sum += self.moments[stop][power] - self.moments[start][power];
                }
            }
        }
        evidence
    }
}

/// Appends the runs of `path[start..]`. A mask of the changes among 64 probes saves a branch for each.
fn find_runs(path: &[u8], mut start: usize, runs: &mut Vec<Run>) {
    let mut next = start + 1;
    let mut close = |stop: usize| {
        runs.push(Run { start, stop, state: path[start].into() });
        start = stop;
    };
    while let Some(block) = path[next - 1..].first_chunk::<65>() {
        let word = |at: usize| u64::from_le_bytes(from_fn(|byte| block[at + byte]));
        let mut changes = (0..64).step_by(8).fold(0, |mask, at| {
            let differences = word(at) ^ word(at + 1);
            let bytes = (differences | differences >> 1) & 0x0101_0101_0101_0101;
            // The product gathers the lowest bit of every byte in the highest byte.
            mask | (bytes.wrapping_mul(0x0102_0408_1020_4080) >> 56) << at
        });
        while changes != 0 {
            close(next + changes.trailing_zeros() as usize);
            changes &= changes - 1;
        }
        next += 64;
    }
    (next..=path.len()).filter(|&stop| path.get(stop) != Some(&path[stop - 1])).for_each(close);
}
