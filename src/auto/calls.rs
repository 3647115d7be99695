//! The final segments: the short changes laid over the broad levels.

use rayon::prelude::*;

use super::breakpoint::Breakpoint;
use super::broad::Levels;
use super::short::Finding;
use super::stretch::Stretch;
use super::{Prior, State, Study};
use crate::Result;
use crate::profile::split_mut;

/// Gaussian noise takes one probe in about 60,000 this many Student-t scales from its segment.
const OUTLIER_SCALES: f64 = 5.0;
/// A breakpoint's interval leaves out this much of its posterior at each end.
const INTERVAL_TAIL: f64 = 0.025;
/// A step within a short change is a breakpoint if it leaves this many probes on either side. Fewer are its flank.
const INNER_PROBES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    /// Its first probe.
    pub start: usize,
    pub state: State,
    /// The robust mean of its log-ratios.
    pub level: f64,
    /// The mean over its probes of the probability of `state`.
    pub confidence: f64,
    /// The 95% interval of `start`, both ends included.
    pub earliest: usize,
    pub latest: usize,
}

/// Everything that the caller says of a sample, but for the probes' probabilities.
#[derive(Debug, Clone, PartialEq)]
pub struct Calls {
    pub segments: Vec<Segment>,
    /// Whether each probe lies far from its segment.
    pub outliers: Vec<bool>,
    /// What was learnt of the changes, or what was given.
    pub prior: Prior,
    /// Within about this distance of the baseline, a level is neutral.
    pub neutral_band: f64,
    /// How many of the segments are short changes.
    pub short_changes: usize,
}

/// Where a segment begins.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Cut {
    start: usize,
    state: State,
    is_short: bool,
}

impl Calls {
    pub(super) fn new(
        study: &Study,
        levels: &Levels,
        findings: &[Finding],
        prior: Prior,
        mut probabilities: [&mut [f64]; 3],
    ) -> Result<Self> {
        levels.fill(&mut probabilities);
        for finding in findings {
            let unchanged = (1.0 - finding.changed()).max(0.0);
            for (chances, short) in probabilities.iter_mut().zip(finding.states) {
                chances[finding.probe] = (unchanged * chances[finding.probe] + short).min(1.0);
            }
        }
        let cuts = cuts(levels, findings);
        let fit = |at: usize| {
            let stop = cuts.get(at + 1).map_or(study.probes.len(), |next| next.start);
            Stretch::fit(&study.signal, cuts[at].start..stop, study.settings)
        };
        let stretches: Vec<_> = (0..cuts.len()).into_par_iter().map(fit).collect();

        let mut outliers = vec![false; study.probes.len()];
        let flags: Vec<_> = split_mut(&mut outliers, stretches.iter().map(Stretch::len)).collect();
        let describe = |(at, flags): (usize, &mut [bool])| {
            study.monitor.check()?;
            let (stretch, Cut { start, state, .. }) = (&stretches[at], cuts[at]);
            for (flag, probe) in flags.iter_mut().zip(stretch.probes()) {
                *flag = stretch.squared_z(&study.signal, probe) > OUTLIER_SCALES.powi(2);
            }
            let (mut earliest, mut latest) = (start, start);
            if study.probes.sequence_around(start).start < start {
                let breakpoint = Breakpoint::between(study, &stretches[at - 1], stretch, levels.redundancy);
                earliest = breakpoint.quantile(INTERVAL_TAIL).min(start);
                latest = breakpoint.quantile(1.0 - INTERVAL_TAIL).max(start);
            }
            // A probe or two between short changes can lie on the other side of the baseline than their broad level.
            let contradicted = (state == State::Loss && stretch.level >= 0.0)
                || (state == State::Gain && stretch.level <= 0.0);
            let state = if contradicted { State::Neutral } else { state };
            let confidence =
                probabilities[state as usize][stretch.probes()].iter().sum::<f64>() / stretch.len() as f64;
            Ok(Segment { start, state, level: stretch.level, confidence, earliest, latest })
        };
        let segments = flags.into_par_iter().enumerate().map(describe).collect::<Result<_>>()?;
        let short_changes = cuts.iter().filter(|cut| cut.is_short).count();
        Ok(Self { segments, outliers, prior, neutral_band: levels.band, short_changes })
    }
}

/// Each broad segment, interrupted wherever probes are likelier in a short change than not.
fn cuts(levels: &Levels, findings: &[Finding]) -> Vec<Cut> {
    let mut changed = findings.iter().filter(|finding| finding.changed() > 0.5).peekable();
    let mut cuts: Vec<Cut> = Vec::new();
    for (segment, &broad_state) in levels.segments.iter().zip(&levels.states) {
        let mut next = segment.start;
        while let Some(finding) = changed.next_if(|finding| finding.probe < segment.stop) {
            let (start, state) = (finding.probe, State::likeliest(finding.states));
            if next < start {
                cuts.push(Cut { start: next, state: broad_state, is_short: false });
            }
            let at = findings.partition_point(|other| other.probe < start);
            let goes_on = findings[at..]
                .iter()
                .take(INNER_PROBES)
                .zip(start..)
                .filter(|(other, probe)| {
                    other.probe == *probe
                        && other.states[state as usize] > 0.5
                        && (*probe == start || other.borders < 0.5)
                })
                .count()
                == INNER_PROBES;
            let borders = finding.borders > 0.5
                && goes_on
                && cuts.last().is_some_and(|last| last.start + INNER_PROBES <= start);
            let continues = next == start && start > segment.start && !borders;
            if !(continues && cuts.last().is_some_and(|last| last.state == state)) {
                cuts.push(Cut { start, state, is_short: true });
            }
            next = start + 1;
        }
        if next < segment.stop {
            cuts.push(Cut { start: next, state: broad_state, is_short: false });
        }
    }
    cuts
}
