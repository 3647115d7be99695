//! Everything that is measured on a sample before it is called.

use std::ops::Range;

use rayon::prelude::*;

use super::chain::{self, Verdict};
use super::evidence::evidence;
use super::noise::{Noise, SCALE_PER_SD};
use super::segmentation::{Run, Segmentation, runs};
use super::stretch::{Stretch, mean_level};
use super::windows::{Window, thinned, windows};
use super::{Baseline, Counts, Prior, Probes, State, band, candidates};
use crate::error::ensure;
use crate::{Monitor, Result};

/// The chain takes this many pieces at a time. It forgets within far fewer than the margin.
const WINDOW: usize = 256;
const MARGIN: usize = 24;
/// More pieces would not make the estimates usefully better.
const TRAINING_PIECES: usize = 4096;
/// Segments, noise and prior are estimated in turn, and settle within this many rounds.
const ROUNDS: usize = 4;
/// Changed regions hold finer structure that would pass for waves, so the noise is measured on the neutral
/// probes alone if they are this share of all.
const ENOUGH_NEUTRAL: f64 = 0.25;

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
    prior: Prior,
}

impl<'a> Survey<'a> {
    pub fn new(probes: &'a Probes, baseline: Baseline, monitor: &Monitor) -> Result<Self> {
        let profile = &probes.profile;
        monitor.expect(2 * probes.len());
        let noise = Noise::guess(probes);
        let cuts = candidates::propose(profile, noise.scale / SCALE_PER_SD, monitor)?;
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
            band: band::NARROWEST,
            prior: Prior::assumed(probes.trained_len(), probes.trained().count()),
        };
        for _ in 0..ROUNDS {
            survey.measure(!matches!(baseline, Baseline::Fixed(_)), monitor)?;
        }
        Ok(survey)
    }

    /// The rates and levels of the sample's own changes.
    pub fn prior(&self) -> &Prior {
        &self.prior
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
        let starts = self.pieces.iter().map(|piece| piece.start);
        Ok(Segmentation {
            stretches: self.fit(&joined),
            runs: joined,
            pieces: starts.zip(verdicts.iter().map(|verdict| verdict.states)).collect(),
            baseline: self.baseline,
            band,
            odds,
            noise: self.noise,
        })
    }

    /// Segments the training pieces, and from that estimates everything anew; for the prior, it is a step of EM.
    fn measure(&mut self, moves_baseline: bool, monitor: &Monitor) -> Result<()> {
        let decode = |window| monitor.check().map(|()| self.decode(window, &self.prior, self.band));
        let decoded: Vec<_> = self.training.par_iter().map(decode).collect::<Result<_>>()?;
        self.prior = Prior::learn(&decoded.iter().fold(Counts::NONE, |sum, (_, counts)| sum.plus(counts)));

        let runs: Vec<_> = (self.training.iter().zip(&decoded))
            .flat_map(|(window, (verdicts, _))| {
                runs(&self.pieces, window.own.clone(), verdicts, self.baseline, self.band)
            })
            .collect();
        let (neutral_runs, changed_runs): (Vec<_>, Vec<_>) =
            runs.into_iter().partition(|run| run.state == State::Neutral);
        let neutral = self.fit(&neutral_runs);
        if moves_baseline && !neutral.is_empty() {
            self.baseline = mean_level(&neutral);
        }
        let pieces_of = |runs: &[Run]| {
            runs.iter().flat_map(|run| &self.pieces[run.pieces.clone()]).copied().collect::<Vec<_>>()
        };
        let (mut segments, mut pieces, changed) =
            (neutral.clone(), pieces_of(&neutral_runs), pieces_of(&changed_runs));
        let size = |stretches: &[Stretch]| stretches.iter().map(Stretch::len).sum::<usize>() as f64;
        if size(&pieces) <= ENOUGH_NEUTRAL * (size(&pieces) + size(&changed)) {
            segments.extend(self.fit(&changed_runs));
            pieces.extend(changed);
        }
        self.noise = self.noise.measure(&self.probes.profile, &segments, &pieces);
        self.band = band::width(self.probes, &self.noise, &neutral, self.baseline);
        Ok(())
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
