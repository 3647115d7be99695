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
    /// The broad segment that it is a part of, unless it is a short change.
    broad: Option<usize>,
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
            // The short chain takes the probes' noise as independent, and is too sure by as much as it is not.
            let changed = finding.changed().min(1.0);
            let [yes, no] = [changed, 1.0 - changed].map(|chance| chance.powf(levels.redundancy.recip()));
            let (unchanged, factor) = (no / (yes + no), yes / (yes + no) / finding.changed());
            for (chances, short) in probabilities.iter_mut().zip(finding.states) {
                chances[finding.probe] = (unchanged * chances[finding.probe] + factor * short).min(1.0);
            }
        }
        let cuts = without_slivers(&cuts(levels, findings), levels, study);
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
            // The probes between two short changes can lie elsewhere than the broad level that passes under them.
            let height = if state == State::Loss { -stretch.level } else { stretch.level };
            let contradicted = height < levels.band / 2.0;
            let state = if contradicted { State::Neutral } else { state };
            let confidence =
                probabilities[state as usize][stretch.probes()].iter().sum::<f64>() / stretch.len() as f64;
            Ok(Segment { start, state, level: stretch.level, confidence, earliest, latest })
        };
        let segments = flags.into_par_iter().enumerate().map(describe).collect::<Result<_>>()?;
        let short_changes = cuts.iter().filter(|cut| cut.broad.is_none()).count();
        Ok(Self { segments, outliers, prior, neutral_band: levels.band, short_changes })
    }
}

/// Each broad segment, interrupted wherever probes are likelier in a short change than not.
fn cuts(levels: &Levels, findings: &[Finding]) -> Vec<Cut> {
    let mut changed = findings.iter().filter(|finding| finding.changed() > 0.5).peekable();
    let mut cuts: Vec<Cut> = Vec::new();
    for (at, (segment, &state)) in levels.segments.iter().zip(&levels.states).enumerate() {
        let (mut next, broad) = (segment.start, |start| Cut { start, state, broad: Some(at) });
        while let Some(finding) = changed.next_if(|finding| finding.probe < segment.stop) {
            let short = Cut { start: finding.probe, state: State::likeliest(finding.states), broad: None };
            cuts.extend((next < short.start).then(|| broad(next)));
            let goes_on = short.start > segment.start && finding.borders < 0.5;
            if !(goes_on && cuts.last().is_some_and(|last| (last.state, last.broad) == (short.state, None))) {
                cuts.push(short);
            }
            next = short.start + 1;
        }
        cuts.extend((next < segment.stop).then(|| broad(next)));
    }
    cuts
}

/// Joins to its neighbour what is too short to have a level of its own: the flank of a change in the same state,
/// or what a short change leaves of a broad segment beside a breakpoint.
fn without_slivers(cuts: &[Cut], levels: &Levels, study: &Study) -> Vec<Cut> {
    let is_sliver = |probes: usize| probes < study.settings.shortest_step;
    let mut kept: Vec<Cut> = Vec::new();
    for (at, &cut) in cuts.iter().enumerate() {
        let stop = cuts.get(at + 1).map_or(study.probes.len(), |next| next.start);
        let opens = study.probes.sequence_around(cut.start).start == cut.start;
        let closes = study.probes.sequence_around(cut.start).end == stop;
        let is_remnant = cut.broad.is_some_and(|broad| {
            let segment = &levels.segments[broad];
            (segment.start == cut.start) != (segment.stop == stop) && !opens && !closes
        });
        match kept.last_mut().filter(|_| !opens) {
            Some(last) if is_sliver(stop - cut.start) && (last.state == cut.state || is_remnant) => {}
            Some(last) if last.broad.is_some() && last.broad == cut.broad => {}
            Some(last) if is_sliver(cut.start - last.start) && last.state == cut.state => {
                last.broad = cut.broad
            }
            _ => kept.push(cut),
        }
    }
    kept
}
