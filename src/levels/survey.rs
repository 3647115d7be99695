//! Everything that is measured on a sample before it is called.

use std::iter::repeat_n;
use std::ops::Range;

use rayon::prelude::*;

use super::chain::{self, Verdict};
use super::evidence::evidence;
use super::noise::{Noise, SCALE_PER_SD, probe_noise, robust_variance};
use super::segmentation::{Run, Segmentation, runs};
use super::stretch::{Stretch, mean_level};
use super::windows::{Window, thinned, windows};
use super::{Baseline, Counts, Prior, Probes, State, candidates};
use crate::error::ensure;
use crate::{Monitor, Result};

/// The chain takes this many pieces at a time. It forgets within far fewer than the margin.
const WINDOW: usize = 256;
const MARGIN: usize = 24;
/// More pieces would not make the estimates usefully better.
const TRAINING_PIECES: usize = 4096;
/// Noise and segments are estimated in turn, and both settle within this many rounds; so does the prior.
const NOISE_ROUNDS: usize = 3;
const PRIOR_ROUNDS: usize = 4;

/// A change must stand this many standard deviations above the waves,
const BAND_IN_WAVES: f64 = 4.0;
/// measured over this many probes, or a quarter of a sequence if that is less,
const WAVE_PROBES: usize = 128;
/// but no less and no more than a one-copy change in about 11% and 28% of the cells.
const BAND_LIMITS: (f64, f64) = (0.08, 0.2);

#[derive(Debug)]
pub struct Survey<'a> {
    probes: &'a Probes<'a>,
    pieces: Vec<Stretch>,
    /// The pieces of each sequence.
    sequences: Vec<Range<usize>>,
    training: Vec<Window>,
    baseline: f64,
    noise: Noise,
    /// Within this distance of the baseline, a level is neutral.
    band: f64,
}

impl<'a> Survey<'a> {
    pub fn new(probes: &'a Probes, baseline: Baseline, monitor: &Monitor) -> Result<Self> {
        let profile = &probes.profile;
        monitor.expect(2 * probes.len());
        let sd = probe_noise(probes);
        let noise = Noise::assumed(SCALE_PER_SD * sd);

        let cuts = candidates::propose(profile, sd, monitor)?;
        let pieces: Vec<_> =
            cuts.par_windows(2).map(|ends| Stretch::fit(profile, ends[0]..ends[1], noise.scale)).collect();
        let piece_at = |probe: usize| cuts.partition_point(|&cut| cut < probe);
        let sequences: Vec<_> =
            profile.sequences().map(|probes| piece_at(probes.start)..piece_at(probes.end)).collect();
        let mut training = windows(sequences.iter().cloned(), WINDOW, MARGIN);
        training.retain(|window| probes.trains[window.sequence]);

        let mut survey = Self {
            probes,
            baseline: baseline.find(training.iter().flat_map(|window| &pieces[window.own.clone()])),
            pieces,
            sequences,
            training: thinned(training, TRAINING_PIECES),
            noise,
            band: BAND_LIMITS.0,
        };
        for _ in 0..NOISE_ROUNDS {
            survey.measure(!matches!(baseline, Baseline::Fixed(_)), monitor)?;
        }
        Ok(survey)
    }

    /// The rates and levels of the sample's changes, by EM.
    pub fn learn(&self, monitor: &Monitor) -> Result<Prior> {
        (0..PRIOR_ROUNDS).try_fold(self.assumed_prior(), |prior, _| {
            let decoded = self.decode_all(&self.training, &prior, self.band, monitor)?;
            Ok(Prior::learn(&decoded.iter().fold(Counts::NONE, |sum, (_, counts)| sum.plus(counts))))
        })
    }

    /// `sensitivity` divides the neutral band, and its fourth power multiplies the prior odds of a change.
    pub fn segment(self, prior: &Prior, sensitivity: f64, monitor: &Monitor) -> Result<Segmentation> {
        prior.check()?;
        ensure!((0.01..=100.0).contains(&sensitivity), "the sensitivity must lie between 0.01 and 100");
        let (odds, band) = (sensitivity.powi(4), self.band / sensitivity);
        let prior = prior.with_odds(odds);
        let decode = |window: &Window| {
            monitor.advance(self.pieces[window.own.end - 1].stop - self.pieces[window.own.start].start)?;
            Ok(self.decode(window, &prior, band).0)
        };
        let all = windows(self.sequences.iter().cloned(), WINDOW, MARGIN);
        let verdicts = all.par_iter().map(decode).collect::<Result<Vec<_>>>()?.concat();

        let mut joined: Vec<Run> = Vec::new();
        for pieces in &self.sequences {
            for run in runs(&self.pieces, pieces.clone(), &verdicts[pieces.clone()], self.baseline, band) {
                match joined.last_mut() {
                    Some(last)
                        if !run.opens && (last.state, run.state) == (State::Neutral, State::Neutral) =>
                    {
                        last.pieces.end = run.pieces.end;
                    }
                    _ => joined.push(run),
                }
            }
        }
        Ok(Segmentation {
            stretches: self.fit(&joined),
            runs: joined,
            pieces: self
                .pieces
                .iter()
                .zip(verdicts)
                .map(|(piece, verdict)| (piece.start, verdict.states))
                .collect(),
            baseline: self.baseline,
            band,
            odds,
            noise: self.noise,
        })
    }

    /// Segments the training pieces under the present noise, and estimates noise and baseline anew.
    fn measure(&mut self, moves_baseline: bool, monitor: &Monitor) -> Result<()> {
        let decoded = self.decode_all(&self.training, &self.assumed_prior(), self.band, monitor)?;
        let runs: Vec<_> = (self.training.iter().zip(&decoded))
            .flat_map(|(window, (verdicts, _))| {
                runs(&self.pieces, window.own.clone(), verdicts, self.baseline, self.band)
            })
            .collect();
        let segments = self.fit(&runs);
        self.noise = Noise::measure(&self.probes.profile, &segments, self.noise.scale);

        let neutral =
            || segments.iter().zip(&runs).filter(|(_, run)| run.state == State::Neutral).map(|pair| pair.0);
        if moves_baseline && neutral().next().is_some() {
            self.baseline = mean_level(neutral());
        }
        // Waves show within segments, and as the distances of neutral segments from the baseline.
        let length = (self.probes.trained_len() / self.probes.trained().count() / 4).clamp(1, WAVE_PROBES);
        let offsets =
            neutral().flat_map(|part| repeat_n((part.level - self.baseline).powi(2), part.len() / length));
        let offsets = robust_variance(&offsets.collect::<Vec<_>>()).max(0.0);
        let waves = (self.noise.wave_variance(length) + offsets).sqrt();
        self.band = (BAND_IN_WAVES * waves).clamp(BAND_LIMITS.0, BAND_LIMITS.1);
        Ok(())
    }

    fn assumed_prior(&self) -> Prior {
        Prior::assumed(self.probes.trained_len(), self.probes.trained().count())
    }

    fn decode_all(
        &self,
        windows: &[Window],
        prior: &Prior,
        band: f64,
        monitor: &Monitor,
    ) -> Result<Vec<(Vec<Verdict>, Counts)>> {
        windows.par_iter().map(|window| monitor.check().map(|()| self.decode(window, prior, band))).collect()
    }

    fn decode(&self, window: &Window, prior: &Prior, band: f64) -> (Vec<Verdict>, Counts) {
        let (Window { own, seen, .. }, all) = (window, &self.sequences[window.sequence]);
        let observe =
            |at| evidence(self.probes, &self.pieces[all.clone()], at - all.start, self.baseline, &self.noise);
        let observed: Vec<_> = seen.clone().map(observe).collect();
        chain::decode(&observed, own.start - seen.start..own.end - seen.start, prior, band)
    }

    fn fit(&self, runs: &[Run]) -> Vec<Stretch> {
        let fit = |Run { pieces, .. }: &Run| match &self.pieces[pieces.clone()] {
            [first, .., last] => Stretch::fit(&self.probes.profile, first.start..last.stop, self.noise.scale),
            only => only[0],
        };
        runs.par_iter().map(fit).collect()
    }
}
