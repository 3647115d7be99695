//! The broad levels: a chain over pieces of the profile, under waves.
//!
//! [`candidates`] cuts the profile far more often than needed. The [`chain`] takes each piece that is not short as
//! one observation. Its prior, the [`waves`] and the segments are estimated in turn.

pub mod candidates;
pub mod chain;
pub mod grid;
pub mod prior;

mod levels;
mod waves;

use std::ops::Range;

use rayon::prelude::*;

pub use levels::Levels;
pub use prior::BroadPrior;
pub use waves::Waves;

use super::stretch::Stretch;
use super::windows::{Window, thinned, windows};
use super::{Settings, State, Study};
use crate::Result;
use chain::{Chain, Decoded, Evidence};
use prior::Counts;
use waves::Contrasts;

/// The chain takes this many pieces at a time. It forgets within far fewer than the margin.
const WINDOW: usize = 256;
const MARGIN: usize = 24;
/// Waves are not quite Gaussian and their size is an estimate, so no piece has more degrees of freedom.
const MOST_DF: f64 = 200.0;
const TRAINING_PIECES: usize = 4096;

/// Neighbouring pieces at one level.
#[derive(Debug, Clone)]
struct Run {
    pieces: Range<usize>,
    state: State,
}

#[derive(Debug)]
pub struct BroadFit<'a> {
    study: &'a Study<'a>,
    /// The pieces that are not short, and those that are.
    pub pieces: Vec<Stretch>,
    pub short_pieces: Vec<Stretch>,
    /// The range of `pieces` in each sequence.
    sequences: Vec<Range<usize>>,
    pub waves: Waves,
    pub prior: BroadPrior,
}

impl<'a> BroadFit<'a> {
    pub fn new(study: &'a Study) -> Result<Self> {
        let settings = study.settings;
        let cuts = candidates::propose(study)?;
        let fit = |ends: &[usize]| Stretch::fit(&study.signal, ends[0]..ends[1], settings);
        let all: Vec<_> = cuts.par_windows(2).map(fit).collect();
        let (mut pieces, mut short_pieces, mut sequences) = (Vec::new(), Vec::new(), Vec::new());
        for sequence in study.probes.profile.sequences() {
            let [from, to] =
                [sequence.start, sequence.end].map(|probe| cuts.partition_point(|&cut| cut < probe));
            let (first, own) = (pieces.len(), &all[from..to]);
            let long: Vec<_> = own.iter().filter(|piece| piece.len() > settings.longest_deep).collect();
            for piece in own {
                if is_short(piece, &long, settings) { &mut short_pieces } else { &mut pieces }.push(*piece);
            }
            if pieces.len() == first {
                pieces.push(fit(&[sequence.start, sequence.end]));
            }
            sequences.push(first..pieces.len());
        }

        let contrasts = Contrasts::new(study, &pieces);
        let trained: Vec<_> = study.probes.autosomes().collect();
        // Changes that are missed pass for waves from then on, so the first guess is of small ones.
        let hopeful = Settings { wave_growth: settings.slow_wave_growth(), ..settings.clone() };
        let waves = contrasts.waves(&trained, settings.first_wave_block, &hopeful);
        let trained_pieces =
            sequences.iter().zip(study.probes.autosomal).filter(|(_, autosomal)| **autosomal);
        let steps = trained_pieces.flat_map(|(own, _)| pieces[own.clone()].windows(2));
        let plain_steps = steps
            .filter(|pair| (pair[0].level - pair[1].level).abs() > settings.smallest_short_change)
            .count();
        let prior =
            BroadPrior::assumed(trained.iter().map(Range::len).sum(), trained.len(), plain_steps, settings);
        let mut fit = Self { study, pieces, short_pieces, sequences, waves, prior };

        let mut training = windows(fit.sequences.iter().cloned(), WINDOW, MARGIN);
        training.retain(|window| study.probes.autosomal[window.sequence]);
        let training = thinned(training, TRAINING_PIECES);
        for _ in 0..settings.broad_rounds {
            fit.improve(&training, &contrasts)?;
        }
        Ok(fit)
    }

    /// Segments the training pieces and estimates everything anew; for the prior, it is a step of EM.
    fn improve(&mut self, training: &[Window], contrasts: &Contrasts) -> Result<()> {
        // What is learnt does not depend on the sensitivity.
        let settings = &Settings { sensitivity: 1.0, ..self.study.settings.clone() };
        let chain = Chain::new(&self.prior, self.neutral_spread(), settings);
        let decode = |window| self.study.monitor.check().map(|()| self.decode(window, &chain));
        let decoded: Vec<_> = training.par_iter().map(decode).collect::<Result<_>>()?;

        let counts = decoded.iter().fold(Counts::NONE, |sum, (_, counts)| sum.plus(counts));
        self.prior = BroadPrior::learn(&counts, settings);

        let runs = training
            .iter()
            .zip(&decoded)
            .flat_map(|(window, (decoded, _))| self.runs(window.own.clone(), decoded, chain.band));
        let segments: Vec<_> = runs.map(|run| self.stretch(&run).probes()).collect();
        self.waves = contrasts.waves(&segments, usize::MAX, settings);
        Ok(())
    }

    /// The standard deviation of neutral levels: what waves too long to be seen within a sequence would leave.
    fn neutral_spread(&self) -> f64 {
        let (settings, probes) = (self.study.settings, self.study.typical_length);
        let waves = self.study.signal.typical_sd.powi(2) * self.waves.inflation(probes) / probes as f64;
        settings
            .neutral_spread
            .hypot(settings.neutral_waves * waves.sqrt())
            .hypot(settings.bias_per_sd * self.study.signal.typical_sd.min(settings.most_biased_sd))
    }

    fn decode(&self, window: &Window, chain: &Chain) -> (Vec<Decoded>, Counts) {
        let (Window { own, seen, .. }, sequence) = (window, &self.sequences[window.sequence]);
        let observe = |at| self.evidence(&self.pieces[sequence.clone()], at - sequence.start);
        let observed: Vec<_> = seen.clone().map(observe).collect();
        chain.decode(&observed, own.start - seen.start..own.end - seen.start)
    }

    /// Of the piece `at` among the `pieces` of its sequence.
    fn evidence(&self, pieces: &[Stretch], at: usize) -> Evidence {
        let (settings, piece) = (self.study.settings, &pieces[at]);
        let count = piece.len() as f64;
        let opening = at.checked_sub(1).map_or(0.0, |before| self.places(&pieces[before], piece));
        let closing = pieces.get(at + 1).map_or(0.0, |after| self.places(piece, after));
        let noise = piece.dispersion.max(1.0).powi(2) * self.waves.inflation(piece.len()) / piece.precision;
        Evidence {
            level: piece.level,
            variance: noise,
            relative_variance: settings.regional_response.powi(2) + settings.probe_response.powi(2) / count,
            df: ((settings.df_per_probe * (count + self.study.signal.noise_df)).recip() + MOST_DF.recip())
                .recip(),
            probes: count,
            jump_places: opening,
            focal_places: opening * closing * settings.focal_lengths
                / (count + settings.longest_short as f64).powi(2),
        }
    }

    /// The number of places that a cut stands for: a step of `d` deviations is blurred over about `4 / d²` probes.
    fn places(&self, left: &Stretch, right: &Stretch) -> f64 {
        let blur = 4.0 * (left.probe_variance() * right.probe_variance()).sqrt()
            / (left.level - right.level).powi(2);
        self.study.probes.room_before(right.start) + blur.min(left.len().min(right.len()) as f64 / 2.0)
    }

    /// Joins the pieces `range` where the chain neither jumps nor is focal, and where both sides are neutral and agree.
    fn runs(&self, range: Range<usize>, decoded: &[Decoded], band: f64) -> Vec<Run> {
        let (mut runs, mut start) = (Vec::<Run>::new(), range.start);
        for decoded in decoded.chunk_by(|last, next| !(last.focal || next.focal || next.jumps)) {
            let pieces = start..start + decoded.len();
            start = pieces.end;
            let members = || self.pieces[pieces.clone()].iter().zip(decoded);
            let support = |state: State| {
                members().map(|(piece, decoded)| piece.len() as f64 * decoded.states[state as usize]).sum()
            };
            let run = Run { state: State::likeliest(State::THREE.map(support)), pieces };
            match runs.last_mut() {
                Some(last)
                    if last.state == run.state
                        && (self.stretch(last).level - self.stretch(&run).level).abs() < band =>
                {
                    last.pieces.end = run.pieces.end;
                }
                _ => runs.push(run),
            }
        }
        runs
    }

    fn stretch(&self, run: &Run) -> Stretch {
        Stretch::joined(&self.pieces[run.pieces.clone()])
    }
}

/// Whether a piece is left to the short changes. `long` are the pieces of its sequence that cannot be.
fn is_short(piece: &Stretch, long: &[&Stretch], settings: &Settings) -> bool {
    let next = long.partition_point(|other| other.start < piece.start);
    let around = &long[next.saturating_sub(1)..long.len().min(next + 1)];
    let stands_out = |other: &&Stretch| (piece.level - other.level).abs() > settings.deep_level;
    piece.len() <= settings.longest_short || (!around.is_empty() && around.iter().all(stands_out))
}
