//! The baseline: the log-ratio of the unchanged part of a genome.
//!
//! A thinned copy of the profile is averaged in blocks and cut into pieces by least squares. The peaks in
//! the density of the pieces' log-ratios are the genome's [`levels`], each with its share of the genome.
//! A level at `c` with the share `s` is the baseline with a probability proportional to
//!
//! ```text
//! s^2.5 * (1 + 22 * exp(-c² / (2 * 0.05²)))
//! ```
//!
//! The first factor favours the commonest level, and the second the file's own 0.

use std::ops::Range;

use crate::changepoint::{Series, least_squares};
use crate::stats::{evenly_spread, robust_mean};
use crate::{Profile, Result, noise};

/// More probes would not place a level usefully better.
const MOST_PROBES: usize = 1 << 15;
const MOST_BLOCKS: usize = 1 << 10;
/// A block of this many probes can tell its outliers. Profiles too short for [`FEWEST_BLOCKS`] get shorter ones.
const SHORT_BLOCK: usize = 8;
const FEWEST_BLOCKS: usize = 64;

/// Parts of a genome with the same copy number scatter by about this much, however many probes they have.
const LEVEL_SCATTER: f64 = 0.025;
/// The density is computed at this spacing, and no further from 0 than `GRID_LIMIT`.
const GRID_STEP: f64 = 0.01;
const GRID_LIMIT: f64 = 30.0;

/// How strongly a level's share speaks for it: one twice as common is about six times as likely.
const SHARE_POWER: f64 = 2.5;
/// The odds in favour of a level at 0. With them it prevails until another is 3.5 times as common.
const ZERO_ODDS: f64 = 22.0;
/// How far from 0 the baseline of a normalised file tends to lie.
const ZERO_SCATTER: f64 = 0.05;
/// A nearer level would give much the same calls as the baseline, and so is no rival.
const RIVAL_DISTANCE: f64 = 0.1;
const LEAST_RIVAL_PROBABILITY: f64 = 0.01;

/// A log-ratio at which a part of the genome lies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    pub log2: f64,
    /// Of the genome. Whole chromosomes change at once, so each counts by the square root of its probes.
    pub share: f64,
}

/// A level, and the probability that it is the unchanged one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Candidate {
    pub log2: f64,
    pub probability: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Baseline {
    pub log2: f64,
    /// The next most probable level, unless it is all but ruled out.
    pub rival: Option<Candidate>,
}

impl Baseline {
    /// The most probable of the levels, if there are any.
    pub fn among(levels: &[Level]) -> Option<Self> {
        let support = |level: &Level| {
            level.share.powf(SHARE_POWER) * (1.0 + ZERO_ODDS * bell(level.log2 / ZERO_SCATTER))
        };
        let total: f64 = levels.iter().map(support).sum();
        let mut candidates: Vec<_> = levels
            .iter()
            .map(|level| Candidate { log2: level.log2, probability: support(level) / total })
            .collect();
        candidates.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let log2 = candidates.first()?.log2;
        let rival = candidates.into_iter().find(|other| (other.log2 - log2).abs() > RIVAL_DISTANCE);
        Some(Self { log2, rival: rival.filter(|rival| rival.probability >= LEAST_RIVAL_PROBABILITY) })
    }
}

/// The levels of these sequences, the commonest first. Values below `lowest` count as missing.
pub fn levels(profile: &Profile, sequences: &[Range<usize>], lowest: f64) -> Result<Vec<Level>> {
    let thinned = Thinned::of(profile, sequences, lowest);
    if thinned.values.is_empty() {
        return Ok(Vec::new());
    }
    let pieces = pieces(&thinned.profile()?)?;
    let mut levels = peaks(&pieces);
    levels.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(levels)
}

/// A profile that owns its values, none of which is missing.
struct Thinned {
    values: Vec<f64>,
    weights: Vec<f64>,
    offsets: Vec<usize>,
}

impl Thinned {
    fn new() -> Self {
        Self { values: Vec::new(), weights: Vec::new(), offsets: vec![0] }
    }

    fn of(profile: &Profile, sequences: &[Range<usize>], lowest: f64) -> Self {
        let stride = sequences.iter().map(Range::len).sum::<usize>().div_ceil(MOST_PROBES);
        let mut thinned = Self::new();
        for sequence in sequences {
            let probes = evenly_spread(sequence.clone(), stride);
            let probes = probes.map(|probe| (profile.values()[probe], profile.weight(probe)));
            thinned.push_sequence(probes.filter(|&(value, _)| value >= lowest));
        }
        // A large profile with very few values could lose them all.
        if thinned.values.is_empty() && stride > 1 {
            let all = sequences.iter().flat_map(|sequence| &profile.values()[sequence.clone()]);
            thinned.push_sequence(all.filter(|&&value| value >= lowest).map(|&value| (value, 1.0)));
        }
        thinned
    }

    fn push_sequence(&mut self, probes: impl Iterator<Item = (f64, f64)>) {
        let before = self.values.len();
        for (value, weight) in probes {
            self.values.push(value);
            self.weights.push(weight.min(Profile::MAX_VALUE));
        }
        if self.values.len() > before {
            self.offsets.push(self.values.len());
        }
    }

    fn profile(&self) -> Result<Profile<'_>> {
        Profile::new(&self.values, Some(&self.weights), &self.offsets)
    }
}

/// A run of blocks at one log-ratio.
struct Piece {
    log2: f64,
    /// How far that may lie from the log-ratio of its level.
    uncertainty: f64,
    /// Its probes, over the square root of those of its sequence.
    size: f64,
}

/// Cuts the profile where the means of its blocks change.
fn pieces(profile: &Profile) -> Result<Vec<Piece>> {
    let count = profile.values().len();
    let block_length = (count / MOST_BLOCKS).max((count / FEWEST_BLOCKS).clamp(1, SHORT_BLOCK));
    let (probes, probe_noise) = (Series::of(profile), noise::standard_deviation(profile));
    let (mut blocks, mut block_starts) = (Thinned::new(), Vec::new());
    for sequence in profile.sequences() {
        let parts = sequence.len().div_ceil(block_length);
        let edge = |part: usize| sequence.start + sequence.len() * part / parts;
        block_starts.extend((0..parts).map(edge));
        blocks.push_sequence((0..parts).map(|part| {
            let block = probes.part(edge(part)..edge(part + 1));
            (robust_mean(block.iter(), probe_noise).mean, block.level().weight)
        }));
    }
    let blocks = blocks.profile()?;

    // Between blocks two apart, waves show as noise beyond that of the probes.
    let block_noise = noise::at_lag(&blocks, 2).max(probe_noise);
    let block_weight = probes.level().weight / block_starts.len() as f64;
    let wave_variance = (block_noise.powi(2) - probe_noise.powi(2)) / block_weight;
    let penalty = 2.0 * block_noise.powi(2) * (block_starts.len().max(3) as f64).ln();
    let first_blocks = least_squares::segment_short(&blocks, penalty)?;
    let edges: Vec<_> = first_blocks.into_iter().map(|block| block_starts[block]).chain([count]).collect();

    let piece = |ends: &[usize]| {
        let (part, offsets) = (probes.part(ends[0]..ends[1]), profile.offsets());
        let sequence = offsets.partition_point(|&offset| offset <= ends[0]) - 1;
        let variance = probe_noise.powi(2) / part.level().weight + wave_variance + LEVEL_SCATTER.powi(2);
        Piece {
            log2: robust_mean(part.iter(), probe_noise).mean,
            uncertainty: variance.sqrt(),
            size: part.values.len() as f64 / ((offsets[sequence + 1] - offsets[sequence]) as f64).sqrt(),
        }
    };
    Ok(edges.windows(2).map(piece).collect())
}

/// The peaks in the density of the pieces' log-ratios. Each piece belongs to the peak that lies uphill from it.
fn peaks(pieces: &[Piece]) -> Vec<Level> {
    let cell_of =
        |log2: f64| ((log2.clamp(-GRID_LIMIT, GRID_LIMIT) + GRID_LIMIT) / GRID_STEP).round() as usize;
    let log2_of = |cell: usize| cell as f64 * GRID_STEP - GRID_LIMIT;
    let mut density = vec![0.0; cell_of(GRID_LIMIT) + 1];
    for piece in pieces {
        let reach = 4.0 * piece.uncertainty;
        let first = cell_of(piece.log2 - reach);
        for (cell, height) in (first..).zip(&mut density[first..=cell_of(piece.log2 + reach)]) {
            *height += piece.density_at(log2_of(cell));
        }
    }
    let summit = |mut cell: usize| {
        let neighbours = |cell: usize| [cell.saturating_sub(1), (cell + 1).min(density.len() - 1)];
        while let Some(higher) = neighbours(cell).into_iter().find(|&next| density[next] > density[cell]) {
            cell = higher;
        }
        cell
    };
    let mut members: Vec<_> = pieces.iter().map(|piece| (summit(cell_of(piece.log2)), piece)).collect();
    members.sort_by_key(|&(summit, _)| summit);

    let total: f64 = pieces.iter().map(|piece| piece.size).sum();
    let level = |members: &[(usize, &Piece)]| {
        // The pieces nearest to the summit place the level more finely than the grid does.
        let (peak, origin) = (log2_of(members[0].0), members[0].1.log2);
        let (mut weights, mut sum, mut size) = (0.0, 0.0, 0.0);
        for (_, piece) in members {
            let weight = piece.density_at(peak) + f64::MIN_POSITIVE;
            (weights, sum, size) =
                (weights + weight, sum + weight * (piece.log2 - origin), size + piece.size);
        }
        Level { log2: origin + sum / weights, share: size / total }
    };
    members.chunk_by(|a, b| a.0 == b.0).map(level).collect()
}

impl Piece {
    fn density_at(&self, log2: f64) -> f64 {
        self.size / self.uncertainty * bell((log2 - self.log2) / self.uncertainty)
    }
}

/// The Gaussian curve with its top at 1.
fn bell(z: f64) -> f64 {
    (-0.5 * z * z).exp()
}
