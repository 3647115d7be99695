//! Counts states and events over the kept sweeps.

use std::ops::Range;

use super::sampler::{Run, span};
use super::{AMPLIFICATION, Chromosome, HeavyTails, NEUTRAL, Parameters, STATES};
use crate::Profile;

/// An outlier lies this many sigmas below the loss mean or above the amplification mean.
const OUTLIER_SIGMAS: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    FocalAberration,
    Outlier,
    HighLevelAmplification,
    /// It is placed at the first probe after the boundary.
    TransitionPoint,
    WholeChromosome,
}
use EventKind::*;

const PROBE_EVENTS: [EventKind; 4] = [FocalAberration, Outlier, HighLevelAmplification, TransitionPoint];

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub kind: EventKind,
    pub probes: Range<usize>,
    /// The share of the sweeps with this event; for a focal event of several probes, their mean share.
    pub probability: f64,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    /// Runs of each state that begin at this probe, less those that stop before it.
    changes: [i32; STATES],
    events: [i32; PROBE_EVENTS.len()],
}

pub(super) struct Tally<'a> {
    /// The index in the profile of the first probe.
    origin: usize,
    values: &'a [f64],
    weights: Option<&'a [f64]>,
    max_focal_probes: usize,
    counts: Vec<Counts>,
    /// Each chromosome's probes, and how often it was in each state throughout.
    chromosomes: Vec<(Range<usize>, [i32; STATES])>,
    sweeps: i32,
}

impl<'a> Tally<'a> {
    pub fn new(profile: &Profile<'a>, group: &[Chromosome], max_focal_probes: usize) -> Self {
        let all = span(profile, group);
        let spans = group.chunks(1).map(|chromosome| span(profile, chromosome));
        Self {
            origin: all.start,
            values: &profile.values()[all.clone()],
            weights: profile.weights().map(|weights| &weights[all.clone()]),
            max_focal_probes,
            counts: vec![Counts::default(); all.len() + 1],
            chromosomes: spans
                .map(|probes| (probes.start - all.start..probes.end - all.start, [0; STATES]))
                .collect(),
            sweeps: 0,
        }
    }

    pub fn clear(&mut self) {
        self.counts.fill(Counts::default());
        self.chromosomes.iter_mut().for_each(|(_, throughout)| *throughout = [0; STATES]);
        self.sweeps = 0;
    }

    pub fn add(&mut self, runs: &[Run], parameters: &Parameters) {
        self.sweeps += 1;
        let mut runs = runs.iter().peekable();
        for (probes, throughout) in &mut self.chromosomes {
            let (mut broad_state, mut is_uniform) = (None, true);
            while let Some(&Run { start, stop, state }) = runs.next_if(|run| run.start < probes.end) {
                self.counts[start].changes[state] += 1;
                self.counts[stop].changes[state] -= 1;
                let longest_focal = [1, 0, 1, self.max_focal_probes][state];
                if stop - start > longest_focal {
                    let changes = broad_state.replace(state).is_some_and(|before| before != state);
                    self.counts[start].events[TransitionPoint as usize] += i32::from(changes);
                    is_uniform &= !changes;
                    continue;
                }
                let outwards = [-1.0, 0.0, 0.0, 1.0][state];
                for probe in start..stop {
                    let beyond = (outwards * (self.values[probe] - parameters.means[state])).max(0.0);
                    let precision = parameters.precisions[state] * self.weights.map_or(1.0, |all| all[probe]);
                    let outlier = beyond * beyond * precision > OUTLIER_SIGMAS * OUTLIER_SIGMAS;
                    let events = &mut self.counts[probe].events;
                    events[FocalAberration as usize] += 1;
                    events[Outlier as usize] += i32::from(outlier);
                    events[HighLevelAmplification as usize] += i32::from(state == AMPLIFICATION && !outlier);
                }
            }
            if let Some(state) = broad_state.filter(|&state| is_uniform && state != NEUTRAL) {
                throughout[state] += 1;
            }
        }
    }

    /// Counts each probe as an outlier for its probability of coming from the outlier component. That hardly
    /// differs between draws, so the means of a few `draws` give it.
    pub fn add_outliers(
        &mut self,
        tails: &HeavyTails,
        draws: &[Parameters],
        probabilities: &[[f64; STATES]],
    ) {
        let average =
            |value: &dyn Fn(&Parameters) -> f64| draws.iter().map(value).sum::<f64>() / draws.len() as f64;
        let (df, outliers) = (f64::from(tails.df), &tails.outliers);
        for state in 0..STATES {
            let (mean, sigma) = (average(&|draw| draw.means[state]), average(&|draw| draw.sigma(state)));
            let (peak, outlier_peaks) = (tails.standard_peak(state) / sigma, outliers.peaks(state));
            for (probe, of_states) in
                probabilities.iter().enumerate().filter(|(_, of_states)| of_states[state] > 0.0)
            {
                let value = self.values[probe];
                let weight = self.weights.map_or(1.0, |all| all[probe]);
                let core =
                    peak / (1.0 + weight * ((value - mean) / sigma).powi(2) / df).powi(tails.power() as i32);
                let decay = outliers.decay(value, weight);
                let share =
                    outliers.shared_peak() * decay / (core + outlier_peaks[usize::from(value > 0.0)] * decay);
                let count = &mut self.counts[probe].events[Outlier as usize];
                *count =
                    (*count + (share * of_states[state] * f64::from(self.sweeps)) as i32).min(self.sweeps);
            }
        }
    }

    pub fn probabilities(&self) -> Vec<[f64; STATES]> {
        let mut open = [0; STATES];
        let of_probe = |counts: &Counts| {
            open = std::array::from_fn(|state| open[state] + counts.changes[state]);
            open.map(|count| self.share(count))
        };
        self.counts[..self.values.len()].iter().map(of_probe).collect()
    }

    /// The events of more than half of the sweeps.
    pub fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        let mut report = |kind, probes: Range<usize>, probability| {
            if probability > 0.5 {
                let probes = self.origin + probes.start..self.origin + probes.end;
                events.push(Event { kind, probes, probability });
            }
        };
        for (probes, throughout) in &self.chromosomes {
            report(WholeChromosome, probes.clone(), self.share(throughout.iter().copied().fold(0, i32::max)));
            for kind in PROBE_EVENTS {
                let share = |probe: usize| self.share(self.counts[probe].events[kind as usize]);
                // Neighbours are one event if they are on the same side of 0.
                let joins = |probe: usize| {
                    kind != TransitionPoint
                        && share(probe).min(share(probe - 1)) > 0.5
                        && self.values[probe] * self.values[probe - 1] > 0.0
                };
                let mut start = probes.start;
                for stop in (start + 1..=probes.end).filter(|&stop| stop == probes.end || !joins(stop)) {
                    report(kind, start..stop, (start..stop).map(share).sum::<f64>() / (stop - start) as f64);
                    start = stop;
                }
            }
        }
        events.sort_by_key(|event| event.probes.start);
        events
    }

    fn share(&self, count: i32) -> f64 {
        f64::from(count) / f64::from(self.sweeps)
    }
}
