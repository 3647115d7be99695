//! For samples full of very short changes: the broad levels stay, and a model of single probes finds the rest.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::GRID;
use super::stretch::Stretch;
use super::{Calls, Probes, Segmentation, ShortChanges, State};
use crate::error::ensure;
use crate::profile::split_mut;
use crate::stats::median;
use crate::{Monitor, Profile, Result};

/// A sample is dense if this many of its changes, and one in a thousand probes, have at most ten probes.
const DENSE_CHANGES: usize = 20;
const DENSE_SHARE: f64 = 1e-3;
const SHORT_PROBES: usize = 10;
/// It is dense too if this many probes, and one in 200, lie far below their segments, and ten times fewer far above.
const LONE_PROBES: usize = 200;
const LONE_SHARE: f64 = 5e-3;
const LONE_RATIO: usize = 10;
/// They must be a heap of their own, not the end of a tail: more than lie between these two distances, in scales.
const TAIL: Range<f64> = 3.5..5.0;

/// Longer segments always belong to the background,
const BROAD_PROBES: usize = 100;
/// and so do those of this many probes that are too shallow to show in a single one.
const SHALLOW_PROBES: usize = 30;
const SHALLOW_SCALES: f64 = 2.0;
/// The most of each neighbour that is taken from a probe; more would flatten long changes.
const MAX_SHARPENING: f64 = 0.1;
/// A neighbour further out than so many scales has failed, and makes no echo.
const ECHO_SCALES: f64 = 20.0;
/// The chain's breakpoints hold inside a short change if they leave this many probes on either side.
const INNER_PROBES: usize = 3;

/// A stretch of the background.
#[derive(Debug, Clone)]
struct Part {
    probes: Range<usize>,
    /// Relative to the baseline.
    level: f64,
    scale: f64,
    state: State,
    confidence: f64,
}

#[derive(Debug)]
pub struct Background<'a> {
    probes: &'a Probes<'a>,
    segmentation: &'a Segmentation,
    parts: Vec<Part>,
}

impl Segmentation {
    /// Whether short changes are too many to be noise: often found, or lone losses that no gains match.
    pub fn is_dense(&self, probes: &Probes) -> bool {
        let enough = |count: usize, least: usize, share: f64| {
            count >= least && count as f64 >= share * probes.trained_len() as f64
        };
        let changes = self.runs.iter().zip(&self.stretches).filter(|(run, _)| run.state != State::Neutral);
        // Beyond the grid lie bins without reads, which are mostly failures.
        let short = changes
            .filter(|(_, stretch)| stretch.len() <= SHORT_PROBES && stretch.level - self.baseline > GRID[0])
            .filter(|(_, stretch)| probes.trains_on(stretch.start))
            .count();
        let count_far = |stretch: &Stretch| {
            let (profile, mut counts) = (&probes.profile, [0; 3]);
            for probe in stretch.probes() {
                let (misfit, residual) =
                    (stretch.misfit(profile, probe), profile.values()[probe] - stretch.level);
                if misfit > TAIL.start.powi(2) && residual > GRID[0] {
                    let far = misfit > TAIL.end.powi(2);
                    counts[usize::from(!far)] += usize::from(residual < 0.0);
                    counts[2] += usize::from(far && residual > 0.0);
                }
            }
            counts
        };
        let trained = self.stretches.par_iter().filter(|stretch| probes.trains_on(stretch.start));
        let [low, tail, high] =
            trained.map(count_far).reduce(|| [0; 3], |a, b| [0, 1, 2].map(|i| a[i] + b[i]));
        let lopsided = low > tail.max(LONE_RATIO * high) && enough(low, LONE_PROBES, LONE_SHARE);
        lopsided || enough(short, DENSE_CHANGES, DENSE_SHARE)
    }

    /// The chance of a run's state, averaged over its probes.
    fn confidence(&self, at: usize) -> f64 {
        let (run, stretch) = (&self.runs[at], &self.stretches[at]);
        let weigh = |(sum, stop), &(start, states): &(usize, [f64; 3])| {
            (sum + (stop - start) as f64 * states[run.state as usize], start)
        };
        self.pieces[run.pieces.clone()].iter().rfold((0.0, stretch.stop), weigh).0 / stretch.len() as f64
    }
}

impl<'a> Background<'a> {
    pub fn new(probes: &'a Probes, segmentation: &'a Segmentation) -> Self {
        let Segmentation { runs, stretches, baseline, .. } = segmentation;
        let neutral = Part {
            probes: 0..0,
            level: 0.0,
            scale: segmentation.scale(),
            state: State::Neutral,
            confidence: 1.0,
        };
        let broad = |at: usize| {
            let (stretch, state) = (&stretches[at], runs[at].state);
            let level = stretch.level - baseline;
            let shallow =
                stretch.len() >= SHALLOW_PROBES && level.abs() < SHALLOW_SCALES * segmentation.scale();
            (shallow || stretch.len() > BROAD_PROBES).then(|| match state {
                State::Neutral => Part { probes: stretch.probes(), ..neutral },
                _ => Part {
                    probes: stretch.probes(),
                    level,
                    scale: stretch.scale,
                    state,
                    confidence: segmentation.confidence(at),
                },
            })
        };
        let mut all = (0..runs.len()).filter_map(broad).peekable();
        let mut parts: Vec<Part> = Vec::new();
        for sequence in probes.profile.sequences() {
            let first = parts.len();
            while let Some(mut part) = all.next_if(|part| part.probes.start < sequence.end) {
                // The short changes between two broad parts lie on the one nearer to the baseline.
                match parts[first..].last_mut() {
                    None => part.probes.start = sequence.start,
                    Some(last)
                        if last.state == part.state
                            && (last.level - part.level).abs() < segmentation.band =>
                    {
                        last.probes.end = part.probes.end;
                        continue;
                    }
                    Some(last) if last.level.abs() <= part.level.abs() => last.probes.end = part.probes.start,
                    Some(last) => part.probes.start = last.probes.end,
                }
                parts.push(part);
            }
            match parts[first..].last_mut() {
                Some(last) => last.probes.end = sequence.end,
                None => parts.push(Part { probes: sequence, ..neutral }),
            }
        }
        Self { probes, segmentation, parts }
    }

    /// What the background leaves, shrunk wherever its noise is above `scale`, and sharpened.
    ///
    /// Fragments that span neighbouring probes correlate their noise and smear short changes alike,
    /// so each probe loses a share of its neighbours that follows that correlation.
    pub fn residuals(&self, scale: f64) -> Vec<f64> {
        let noise = &self.segmentation.noise;
        let (sharpening, limit) =
            ((noise.correlation() / 2.0).min(MAX_SHARPENING), ECHO_SCALES * noise.scale);
        let mut residuals = vec![0.0; self.probes.len()];
        let targets: Vec<_> =
            split_mut(&mut residuals, self.parts.iter().map(|part| part.probes.len())).collect();
        targets.into_par_iter().zip(&self.parts).for_each(|(residuals, part)| {
            let values = &self.probes.profile.values()[part.probes.clone()];
            let (level, shrink) = (self.segmentation.baseline + part.level, (scale / part.scale).min(1.0));
            let echo = |at: usize| {
                values.get(at).map(|value| value - level).filter(|echo| echo.abs() < limit).unwrap_or(0.0)
            };
            for (at, residual) in residuals.iter_mut().enumerate() {
                let sharpened = values[at] - level - sharpening * (echo(at.wrapping_sub(1)) + echo(at + 1));
                *residual = (shrink * sharpened).clamp(-Profile::MAX_VALUE, Profile::MAX_VALUE);
            }
        });
        residuals
    }

    /// Lays the short changes that `model` finds in [`Self::residuals`] over the background.
    ///
    /// `probabilities` is as in [`Segmentation::calls`].
    pub fn calls(&self, model: &ShortChanges, probabilities: &mut [f64], monitor: &Monitor) -> Result<Calls> {
        let (profile, count) = (&self.probes.profile, self.probes.len());
        ensure!(probabilities.len() == 3 * count, "each probe needs three probabilities");
        let residuals = self.residuals(model.scale);
        model.sides(
            &Profile::new(&residuals, profile.weights(), profile.offsets())?,
            probabilities,
            monitor,
        )?;
        drop(residuals);
        // The model takes the probes' noise as independent, and so is too sure by as much as it is not.
        let tempering = (1.0 + self.segmentation.noise.correlation()).recip();
        probabilities.par_iter_mut().for_each(|chance| *chance = chance.powf(tempering));

        let (mut cuts, mut states) = (Vec::new(), Vec::new());
        let mut inner = self.segmentation.stretches.iter().map(|stretch| stretch.start).peekable();
        for part in &self.parts {
            monitor.check()?;
            let shifted = |side| State::of_level(part.level + model.shift(side), self.segmentation.band);
            let meanings = match part.state {
                State::Neutral => State::THREE,
                state => [shifted(State::Loss), state, shifted(State::Gain)],
            };
            let sides = self.sides(part, probabilities);
            part.probes.clone().for_each(|probe| self.settle(part, meanings, probe, probabilities));
            let mut start = part.probes.start;
            for run in sides.chunk_by(|a, b| a == b) {
                let (stop, state) = (start + run.len(), meanings[usize::from(run[0])]);
                let continues = states.last() == Some(&State::Neutral)
                    && profile.offsets().binary_search(&start).is_err();
                if state != State::Neutral || !continues {
                    cuts.push(start);
                }
                while let Some(cut) = inner.next_if(|&cut| cut + INNER_PROBES <= stop) {
                    if run[0] != 1 && state != State::Neutral && cut >= start + INNER_PROBES {
                        cuts.push(cut);
                    }
                }
                states.resize(cuts.len(), state);
                start = stop;
            }
        }
        cuts.push(count);
        Calls::new(self.probes, self.segmentation, &cuts, &states, probabilities, monitor)
    }

    /// Each probe's likeliest side of `part`: below, at or above it.
    ///
    /// A run that the values themselves put within the noise of `part`, or on its other side, is no change.
    fn sides(&self, part: &Part, probabilities: &mut [f64]) -> Vec<u8> {
        let likeliest = |probe| {
            let [below, at, above] = self.chances(probe, probabilities);
            if at >= below.max(above) { 1 } else { 2 * u8::from(above > below) }
        };
        let mut sides: Vec<u8> = part.probes.clone().map(likeliest).collect();
        let (values, mut start) = (self.probes.profile.values(), part.probes.start);
        let (level, least) =
            (self.segmentation.baseline + part.level, self.segmentation.band.max(part.scale));
        for run in sides.chunk_by_mut(|a, b| a == b) {
            let probes = start..start + run.len();
            start = probes.end;
            let height = || (f64::from(run[0]) - 1.0) * (median(&values[probes.clone()]) - level);
            if run[0] != 1 && height() < least {
                run.fill(1);
                for (side, chances) in probabilities.chunks_mut(self.probes.len()).enumerate() {
                    chances[probes.clone()].fill(f64::from(side == 1));
                }
            }
        }
        sides
    }

    /// Of lying below, at and above the background; they do not sum to one.
    fn chances(&self, probe: usize, probabilities: &[f64]) -> [f64; 3] {
        let [below, at, above] = [0, 1, 2].map(|side| probabilities[side * self.probes.len() + probe]);
        [self.segmentation.odds * below, at, self.segmentation.odds * above]
    }

    /// Turns a probe's chances of lying below, at and above `part` into those of the states that these mean.
    fn settle(&self, part: &Part, meanings: [State; 3], probe: usize, probabilities: &mut [f64]) {
        let [below, at, above] = self.chances(probe, probabilities);
        let mut chances = [0.0, at * (1.0 - part.confidence).max(0.0), 0.0];
        for (meaning, chance) in meanings.into_iter().zip([below, at * part.confidence, above]) {
            chances[meaning as usize] += chance;
        }
        let total: f64 = chances.iter().sum();
        for (state, chance) in chances.into_iter().enumerate() {
            probabilities[state * self.probes.len() + probe] = chance / total;
        }
    }
}
