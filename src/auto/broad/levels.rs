//! The broad segments of a whole sample, with their breakpoints placed probe by probe.

use rayon::prelude::*;

use super::chain::Chain;
use super::{BroadFit, BroadPrior, MARGIN, WINDOW};
use crate::Result;
use crate::auto::State;
use crate::auto::breakpoint::Breakpoint;
use crate::auto::stretch::Stretch;
use crate::auto::windows::windows;

/// A breakpoint is typically in doubt over this many probes, so theirs is the shared noise that matters.
const DOUBTFUL_PROBES: usize = 8;

#[derive(Debug)]
pub struct Levels {
    /// They cover the profile, and pass under the short changes.
    pub segments: Vec<Stretch>,
    pub states: Vec<State>,
    /// Within about this distance of the baseline, a level is neutral.
    pub band: f64,
    /// So many probes beside a breakpoint say as much as one with independent noise.
    pub redundancy: f64,
    /// Before each segment that does not open a sequence.
    breakpoints: Vec<Option<Breakpoint>>,
    /// For each segment, its pieces' first probes and their probabilities of loss, neutral and gain.
    pieces: Vec<Vec<(usize, [f64; 3])>>,
}

impl BroadFit<'_> {
    pub fn levels(&self, prior: &BroadPrior) -> Result<Levels> {
        let study = self.study;
        let chain = Chain::new(prior, self.neutral_spread(), study.settings);
        let decode = |window| study.monitor.check().map(|()| self.decode(window, &chain).0);
        let all = windows(self.sequences.iter().cloned(), WINDOW, MARGIN);
        let decoded = all.par_iter().map(decode).collect::<Result<Vec<_>>>()?.concat();
        let runs = self
            .sequences
            .iter()
            .flat_map(|pieces| self.runs(pieces.clone(), &decoded[pieces.clone()], chain.band));
        let runs: Vec<_> = runs.collect();

        let redundancy = self.waves.redundancy(DOUBTFUL_PROBES);
        let mut segments: Vec<_> = runs.iter().map(|run| self.stretch(run)).collect();
        let locate = |at: usize| {
            let left = at.checked_sub(1).map(|before| &segments[before]);
            let left =
                left.filter(|left| left.start >= study.probes.sequence_around(segments[at].start).start);
            left.map(|left| Breakpoint::between(study, left, &segments[at], redundancy))
        };
        let breakpoints: Vec<_> = (0..segments.len()).into_par_iter().map(locate).collect();
        for (at, breakpoint) in breakpoints.iter().enumerate() {
            let sequence = study.probes.sequence_around(segments[at].start);
            segments[at].stop = sequence.end;
            segments[at].start = match breakpoint {
                // The two ends of a segment must not cross.
                Some(breakpoint) => breakpoint.quantile(0.5).max(segments[at - 1].start + 1),
                None => sequence.start,
            };
            if at > 0 {
                segments[at - 1].stop = segments[at].start;
            }
        }
        let pieces = runs
            .iter()
            .map(|run| run.pieces.clone().map(|at| (self.pieces[at].start, decoded[at].states)).collect());
        Ok(Levels {
            segments,
            states: runs.iter().map(|run| run.state).collect(),
            band: chain.band,
            redundancy,
            breakpoints,
            pieces: pieces.collect(),
        })
    }
}

impl Levels {
    /// The index of the segment that holds `probe`.
    pub fn segment_at(&self, probe: usize) -> usize {
        self.segments.partition_point(|segment| segment.stop <= probe)
    }

    /// Gives each probe its piece's chances of the states, blended across each breakpoint by where that may lie.
    pub fn fill(&self, probabilities: &mut [&mut [f64]; 3]) {
        probabilities.par_iter_mut().enumerate().for_each(|(state, chances)| self.fill_state(chances, state));
        // Where the blends of two breakpoints overlap, a chance can overshoot.
        for (probe, _) in self.breakpoints.iter().flatten().flat_map(Breakpoint::passed) {
            let chances = [0, 1, 2].map(|state| probabilities[state][probe].max(0.0));
            let total: f64 = chances.iter().sum();
            (0..3).for_each(|state| probabilities[state][probe] = chances[state] / total);
        }
    }

    fn fill_state(&self, chances: &mut [f64], state: usize) {
        let mut steps = Vec::with_capacity(self.segments.len());
        for (segment, pieces) in self.segments.iter().zip(&self.pieces) {
            let mut stop = segment.stop;
            for (at, &(first_probe, states)) in pieces.iter().enumerate().rev() {
                let start = if at == 0 { segment.start } else { first_probe.clamp(segment.start, stop) };
                chances[start..stop].fill(states[state]);
                stop = start;
            }
            steps.push(chances[segment.start] - chances[segment.start.saturating_sub(1)]);
        }
        for ((breakpoint, segment), step) in self.breakpoints.iter().zip(&self.segments).zip(steps) {
            for (probe, passed) in breakpoint.iter().flat_map(Breakpoint::passed) {
                chances[probe] += step * (passed - f64::from(probe >= segment.start));
            }
        }
    }
}
