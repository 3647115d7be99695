//! Pieces joined into segments, and the probabilities that follow for each probe.

use std::ops::Range;

use rayon::prelude::*;

use super::breakpoint::Breakpoint;
use super::chain::Verdict;
use super::noise::Noise;
use super::stretch::{Stretch, mean_level};
use super::{Calls, Probes, State};
use crate::error::ensure;
use crate::{Monitor, Result};

/// Neighbouring pieces at one level.
#[derive(Debug, Clone)]
pub struct Run {
    pub pieces: Range<usize>,
    pub state: State,
    /// Whether it is the first of its sequence.
    pub opens: bool,
}

/// Joins the pieces `range`, of which `verdicts` speaks.
pub fn runs(
    pieces: &[Stretch],
    range: Range<usize>,
    verdicts: &[Verdict],
    baseline: f64,
    band: f64,
) -> Vec<Run> {
    let mut start = range.start;
    let run = |verdicts: &[Verdict]| {
        let own = start..start + verdicts.len();
        start = own.end;
        let members = &pieces[own.clone()];
        let support = |state: State| -> f64 {
            members
                .iter()
                .zip(verdicts)
                .map(|(piece, verdict)| piece.len() as f64 * verdict.states[state as usize])
                .sum()
        };
        // A call needs both a level outside the band and the chain's belief in it.
        let by_level = State::of_level(mean_level(members) - baseline, band);
        let believed = 2.0 * support(by_level) > State::THREE.map(support).iter().sum();
        let state = if believed { by_level } else { State::Neutral };
        Run { opens: own.start == range.start, pieces: own, state }
    };
    verdicts.chunk_by(|last, next| !(last.focal || next.focal || next.jumps)).map(run).collect()
}

#[derive(Debug, Clone)]
pub struct Segmentation {
    pub(super) runs: Vec<Run>,
    /// One for each run.
    pub(super) stretches: Vec<Stretch>,
    /// Each piece's first probe, and its probabilities of loss, neutral and gain.
    pub(super) pieces: Vec<(usize, [f64; 3])>,
    pub(super) noise: Noise,
    /// The factor that the sensitivity put on the prior odds of a change.
    pub(super) odds: f64,
    pub baseline: f64,
    /// Within this distance of the baseline, a level is neutral.
    pub band: f64,
}

impl Segmentation {
    /// The Student-t scale of a probe of weight 1.
    pub fn scale(&self) -> f64 {
        self.noise.scale
    }

    /// Moves each breakpoint to its posterior median, and describes the segments and probes.
    ///
    /// `probabilities` gets every probe's chance of a loss, then of neutral, then of a gain.
    pub fn calls(&self, probes: &Probes, probabilities: &mut [f64], monitor: &Monitor) -> Result<Calls> {
        ensure!(probabilities.len() == 3 * probes.len(), "each probe needs three probabilities");
        let locate = |at: usize| {
            monitor.check()?;
            let find =
                || Breakpoint::between(probes, &self.stretches[at - 1], &self.stretches[at], self.noise.df);
            Ok((!self.runs[at].opens).then(find))
        };
        let breakpoints: Vec<_> = (0..self.runs.len()).into_par_iter().map(locate).collect::<Result<_>>()?;
        let mut cuts: Vec<usize> = Vec::with_capacity(self.runs.len() + 1);
        for (stretch, breakpoint) in self.stretches.iter().zip(&breakpoints) {
            let moved = breakpoint.as_ref().map(|breakpoint| breakpoint.quantile(0.5));
            // The two ends of a short segment must not cross.
            cuts.push(moved.filter(|cut| Some(cut) > cuts.last()).unwrap_or(stretch.start));
        }
        cuts.push(probes.len());

        (probabilities.par_chunks_mut(probes.len()).enumerate())
            .for_each(|(state, chances)| self.fill(chances, state, &cuts, &breakpoints));
        // Where the blends of two breakpoints overlap, a chance can overshoot.
        for (probe, _) in breakpoints.iter().flatten().flat_map(Breakpoint::passed) {
            let cells = [0, 1, 2].map(|state| state * probes.len() + probe);
            let chances = cells.map(|cell| probabilities[cell].max(0.0));
            let total: f64 = chances.iter().sum();
            cells.into_iter().zip(chances).for_each(|(cell, chance)| probabilities[cell] = chance / total);
        }
        let states: Vec<_> = self.runs.iter().map(|run| run.state).collect();
        Calls::new(probes, self, &cuts, &states, probabilities, monitor)
    }

    /// Each probe gets its piece's chance of `state`, blended across each breakpoint by where that may lie.
    fn fill(&self, chances: &mut [f64], state: usize, cuts: &[usize], breakpoints: &[Option<Breakpoint>]) {
        let mut steps = Vec::with_capacity(self.runs.len());
        for (run, ends) in self.runs.iter().zip(cuts.windows(2)) {
            let mut stop = ends[1];
            for at in run.pieces.clone().rev() {
                let (first_probe, states) = self.pieces[at];
                let start = if at == run.pieces.start { ends[0] } else { first_probe.clamp(ends[0], stop) };
                chances[start..stop].fill(states[state]);
                stop = start;
            }
            steps.push(chances[ends[0]] - chances[ends[0].saturating_sub(1)]);
        }
        for ((breakpoint, &cut), step) in breakpoints.iter().zip(cuts).zip(steps) {
            for (probe, passed) in breakpoint.iter().flat_map(Breakpoint::passed) {
                chances[probe] += step * (passed - f64::from(probe >= cut));
            }
        }
    }
}
