//! The Markov chains of one group of chromosomes, and their sweep.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::parameters::Statistics;
use super::path::{self, Block, States};
use super::uniforms::Uniforms;
use super::{Chromosome, Options, Parameters};
use crate::Profile;
use crate::random::{Stream, stream};
use crate::simd::LANES;

/// Longer paths are drawn in blocks, each given the present states of its first probe and of the next block's.
/// That is a valid Gibbs step, gives all threads work, and keeps messages in the cache. The cuts move in every sweep.
const BLOCK: usize = 2048;

/// A chain whose log-likelihood is this far below the best one's sits in a mode of no weight.
const NEGLIGIBLE_MODE: f64 = 15.0;

/// The probes of a group. Indices count from its first probe.
pub(super) struct Data {
    /// The log-ratios, cut back to the options' limits.
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
    sequences: Vec<Sequence>,
}

pub(super) struct Sequence {
    pub probes: Range<usize>,
    /// Whether it informs the parameters.
    pub trains: bool,
}

impl Data {
    pub fn sequences_in(&self, probes: &Range<usize>) -> &[Sequence] {
        let first = self.sequences.partition_point(|sequence| sequence.probes.end <= probes.start);
        &self.sequences[first..self.sequences.partition_point(|sequence| sequence.probes.start < probes.end)]
    }
}

/// Consecutive probes of one sequence that one chain has in one state.
#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    pub start: usize,
    pub stop: usize,
    pub state: usize,
}

pub struct Sampler<'a> {
    options: &'a Options,
    data: Data,
    /// Each chain's present parameters.
    pub parameters: Vec<Parameters>,
    /// One path for every eight chains.
    paths: Vec<Vec<States>>,
    /// What each chain's present path says of the parameters.
    statistics: Vec<Statistics>,
    random: Stream,
    pub sweeps: usize,
}

/// The probes of consecutive chromosomes.
pub(super) fn span(profile: &Profile, group: &[Chromosome]) -> Range<usize> {
    profile.offsets()[group[0].sequences.start]..profile.offsets()[group[group.len() - 1].sequences.end]
}

impl<'a> Sampler<'a> {
    /// Starts the chains of consecutive chromosomes that share their parameters.
    pub fn new(profile: &Profile, group: &[Chromosome], options: &'a Options) -> Self {
        let (span, offsets) = (span(profile, group), profile.offsets());
        let sequences = group.iter().flat_map(|chromosome| {
            let probes = |sequence: usize| offsets[sequence] - span.start..offsets[sequence + 1] - span.start;
            chromosome
                .sequences
                .clone()
                .map(move |sequence| Sequence { probes: probes(sequence), trains: chromosome.trains })
        });
        let limited = |value: &f64| value.min(options.max_log2).max(options.min_log2);
        let data = Data {
            values: profile.values()[span.clone()].iter().map(limited).collect(),
            weights: span.clone().map(|probe| profile.weight(probe)).collect(),
            sequences: sequences.collect(),
        };
        let mut random = stream(options.seed, &[group[0].sequences.start]);
        Self {
            parameters: (0..options.chains).map(|_| Parameters::start(options, &mut random)).collect(),
            paths: vec![vec![[0; LANES]; span.len()]; options.chains.div_ceil(LANES)],
            statistics: Vec::new(),
            options,
            data,
            random,
            sweeps: 0,
        }
    }

    pub fn probes(&self) -> usize {
        self.data.values.len()
    }

    pub fn state(&self, chain: usize, probe: usize) -> usize {
        self.paths[chain / LANES][probe][chain % LANES].into()
    }

    /// Draws every chain's path, and then its parameters.
    pub fn sweep(&mut self) {
        self.draw_paths();
        for (parameters, statistics) in self.parameters.iter_mut().zip(&self.statistics) {
            parameters.update(&self.options.prior, statistics, &mut self.random);
        }
    }

    /// The first half of a sweep.
    pub fn draw_paths(&mut self) {
        let probes = self.probes();
        let first_cut = if probes > BLOCK { self.random.random_range(1..=BLOCK) } else { probes };
        let ends: Vec<_> = (first_cut..probes).step_by(BLOCK).chain([probes]).collect();
        let mut blocks = Vec::new();
        for (path, parameters) in self.paths.iter_mut().zip(self.parameters.chunks(LANES)) {
            let (mut rest, mut start) = (&mut path[..], 0);
            for &end in &ends {
                let path = rest.split_off_mut(..end - start).expect("the blocks fit the path");
                let following = (self.sweeps > 0).then(|| rest.first().copied().unwrap_or_default());
                let uniforms = Uniforms::new(&mut self.random);
                blocks.push(Block { probes: start..end, parameters, path, following, uniforms });
                start = end;
            }
        }
        let draw = |block| path::draw(block, &self.data, self.options);
        let of_blocks: Vec<_> = blocks.into_par_iter().map(draw).collect();
        let of_chain = |chain: usize| {
            let blocks = &of_blocks[chain / LANES * ends.len()..][..ends.len()];
            blocks.iter().fold(Statistics::default(), |sum, block| sum.plus(&block[chain % LANES]))
        };
        self.statistics = (0..self.parameters.len()).map(of_chain).collect();
        self.sweeps += 1;
    }

    /// Restarts each chain that is caught in a negligible mode from the best chain. This is a part of burn-in.
    ///
    /// The amplification state may take a tumour's four-copy arms or its focal peaks, and no sweep leads from one
    /// of these modes to the other.
    pub(super) fn restart_stuck_chains(&mut self) {
        let fit = |chain: usize| self.statistics[chain].log_likelihood;
        let Some(best) = (0..self.statistics.len()).max_by(|&a, &b| fit(a).total_cmp(&fit(b))) else {
            return;
        };
        for chain in (0..self.statistics.len()).filter(|&chain| fit(chain) < fit(best) - NEGLIGIBLE_MODE) {
            self.parameters[chain] = self.parameters[best].clone();
            for probe in 0..self.data.values.len() {
                self.paths[chain / LANES][probe][chain % LANES] =
                    self.paths[best / LANES][probe][best % LANES];
            }
        }
    }

    /// Each chain's present path as runs.
    pub(super) fn runs(&self) -> Vec<Vec<Run>> {
        let mut runs = vec![Vec::new(); self.paths.len() * LANES];
        for (path, runs) in self.paths.iter().zip(runs.chunks_mut(LANES)) {
            for Sequence { probes, .. } in &self.data.sequences {
                let mut starts = [probes.start; LANES];
                let mut close = |lane: usize, stop: usize| {
                    runs[lane].push(Run { start: starts[lane], stop, state: path[stop - 1][lane].into() });
                    starts[lane] = stop;
                };
                for stop in probes.start + 1..probes.end {
                    let (old, new) = (path[stop - 1], path[stop]);
                    if u64::from_ne_bytes(old) != u64::from_ne_bytes(new) {
                        (0..LANES).filter(|&lane| old[lane] != new[lane]).for_each(|lane| close(lane, stop));
                    }
                }
                (0..LANES).for_each(|lane| close(lane, probes.end));
            }
        }
        runs.truncate(self.parameters.len());
        runs
    }
}
