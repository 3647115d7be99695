//! Runs the steps in order.

use std::ops::Range;

use rayon::prelude::*;

use super::allele_track::AlleleTrack;
use super::breakpoints::{Partition, Signals};
use super::clusters::{Clusters, Observation};
use super::copy_numbers::{Call, Caller};
use super::genotypes::{self, Layout, Pairing};
use super::level_track::LevelTrack;
use super::likelihood::Model;
use super::search::{LEAST_PURITY, Search};
use super::solutions::{Solution, TumourFit};
use super::{AlleleFit, Analysis, Input, Purity, Segment, Sequence, Settings};
use crate::error::ensure;
use crate::{Monitor, Result};

/// Segments a sample on both signals, fits its purity and ploidy, and gives each segment its copy numbers.
pub fn analyse(input: &Input, settings: &Settings, monitor: &Monitor) -> Result<Analysis> {
    check(input)?;
    let mut sample = Sample::segmented(input, settings, monitor)?;
    let segments = sample.observations();
    let clusters = sample.clusters(&segments);
    let search = Search::new(sample.model(), &clusters.centres, &input.stated);

    let mut fit = TumourFit::of(search.peaks(), settings);
    monitor.check()?;
    let mut caller = sample.caller(*fit.best(), &clusters, false);
    let mut calls = sample.calls(&caller, &segments, &clusters);
    let shows_tumour = || search.evidence(fit.best()) > settings.least_evidence;
    let is_tumour = match input.stated.purity {
        Purity::Known(_) => true,
        Purity::Estimate => shows_tumour(),
        Purity::Unstated => sample.changed_sequences(&calls) >= settings.tumour_chromosomes && shows_tumour(),
    };
    if is_tumour {
        fit.landscape = search.landscape(fit.best());
    } else {
        caller = sample.caller(search.germline(), &clusters, true);
        calls = sample.calls(&caller, &segments, &clusters);
    }
    if input.resegment {
        calls = sample.join_alike(&calls);
    }
    Ok(Analysis {
        segments: sample.segments(&calls),
        tumour: is_tumour.then_some(fit),
        mixture: caller.solution.mixture,
        baseline: caller.baseline,
        alleles: sample.alleles.map(|track| AlleleFit {
            heterozygous: track.heterozygous(),
            platform: track.selection.platform,
            pairing: track.selection.pairing,
            sites: track.selection.sites,
        }),
    })
}

fn check(input: &Input) -> Result<()> {
    let Input { profile, starts, stated, .. } = input;
    profile.require_complete()?;
    let probes = profile.values().len();
    ensure!(input.sequences.len() == profile.sequences().len(), "each sequence must have its kind");
    ensure!(input.sequences.contains(&Sequence::Autosome), "copy numbers need at least one autosome");
    ensure!(
        starts.is_sorted_by(|a, b| a < b)
            && starts.last().is_some_and(|&last| last < probes)
            && profile.sequences().all(|sequence| starts.binary_search(&sequence.start).is_ok()),
        "the segments' starts must rise and include the start of each sequence"
    );
    if let Purity::Known(purity) = stated.purity {
        ensure!((LEAST_PURITY..=1.0).contains(&purity), "the purity must lie from {LEAST_PURITY} to 1");
    }
    ensure!(
        stated.ploidy.is_none_or(|ploidy| (0.5..=100.0).contains(&ploidy)),
        "the ploidy must lie from 0.5 to 100"
    );
    ensure!(
        stated.compression.is_none_or(|factor| (0.05..=2.0).contains(&factor)),
        "the compression must lie from 0.05 to 2"
    );
    input.sites.map_or(Ok(()), |sites| sites.check(probes))
}

/// Both signals of a sample, and its segments.
struct Sample<'a> {
    input: &'a Input<'a>,
    settings: &'a Settings,
    levels: LevelTrack,
    alleles: Option<AlleleTrack>,
    /// One for each sequence.
    partitions: Vec<Partition>,
}

impl<'a> Sample<'a> {
    fn segmented(input: &'a Input<'a>, settings: &'a Settings, monitor: &Monitor) -> Result<Self> {
        let profile = &input.profile;
        let sequences = |keep: fn(Sequence) -> bool| {
            profile
                .sequences()
                .zip(input.sequences)
                .filter(|&(_, &kind)| keep(kind))
                .map(|(range, _)| range)
                .collect()
        };
        let layout = input.sites.map(|sites| Layout {
            sites,
            diploid: sequences(|kind| kind != Sequence::SingleSex),
            autosomal: sequences(|kind| kind == Sequence::Autosome),
        });
        let mut alleles = None;
        if let Some(layout) = &layout {
            let selection = genotypes::select(layout, settings)?;
            alleles = selection.map(|selection| AlleleTrack::new(layout, selection, profile.values().len()));
        }
        let partitions: Vec<_> =
            profile.sequences().map(|range| Partition::of_caller(range, input.starts)).collect();
        let segments: Vec<_> = partitions.iter().flat_map(Partition::segments).collect();
        let levels = LevelTrack::new(profile, &segments, settings);
        let mut sample = Self { input, settings, levels, alleles, partitions };

        monitor.check()?;
        sample.revise(|signals, partition| signals.improve(partition));
        // Noise and waves show more truly within the better segments.
        let autosomal: Vec<_> =
            sample.ranges().filter(|(_, kind)| *kind == Sequence::Autosome).map(|(range, _)| range).collect();
        sample.levels.measure_waves(&autosomal);
        if let Some((alleles, layout)) = sample.alleles.as_mut().zip(layout) {
            alleles.recalibrate(&layout, &autosomal, settings);
        }
        monitor.check()?;
        sample.revise(|signals, partition| signals.improve(partition));
        Ok(sample)
    }

    fn revise(&mut self, step: impl Fn(&Signals, &mut Partition) + Sync) {
        if self.input.resegment {
            let probes_per_sequence = self.input.profile.values().len() as f64 / self.partitions.len() as f64;
            let penalty = (probes_per_sequence.ln() - self.settings.penalty_relief).max(self.settings.least_penalty);
            let signals = Signals {
                levels: &self.levels,
                alleles: self.alleles.as_ref(),
                penalty,
                settings: self.settings,
            };
            self.partitions.par_iter_mut().for_each(|partition| step(&signals, partition));
        }
    }

    /// Each segment's probes, and the kind of its sequence.
    fn ranges(&self) -> impl Iterator<Item = (Range<usize>, Sequence)> {
        let sequences = self.partitions.iter().zip(self.input.sequences);
        sequences.flat_map(|(partition, &kind)| partition.segments().map(move |range| (range, kind)))
    }

    fn model(&self) -> Model<'a> {
        let paired = self.alleles.as_ref().is_some_and(|track| track.selection.pairing == Pairing::Paired);
        Model {
            scale: self.alleles.as_ref().map(|track| track.platform().scale()),
            paired,
            settings: self.settings,
        }
    }

    fn observations(&self) -> Vec<(Observation, Sequence)> {
        let autosomal: usize =
            self.ranges().filter(|(_, kind)| *kind == Sequence::Autosome).map(|(range, _)| range.len()).sum();
        let observe = |range: Range<usize>| Observation {
            level: self.levels.level(self.levels.sums(range.clone())),
            share: range.len() as f64 / autosomal as f64,
            spread: self.alleles.as_ref().and_then(|track| track.spread(range)),
        };
        self.ranges().map(|(range, kind)| (observe(range), kind)).collect()
    }

    /// Of the autosomal segments.
    fn clusters(&self, segments: &[(Observation, Sequence)]) -> Clusters {
        let autosomal: Vec<_> =
            segments.iter().filter(|(_, kind)| *kind == Sequence::Autosome).map(|(one, _)| *one).collect();
        Clusters::new(&autosomal, self.model().scale.as_ref(), self.settings)
    }

    fn caller(&self, solution: Solution, clusters: &Clusters, germline: bool) -> Caller<'a> {
        let ploidy = if germline { 2.0 } else { self.input.stated.ploidy.unwrap_or(solution.ploidy) };
        let baseline = ploidy.round().max(1.0) as u32;
        Caller {
            model: self.model(),
            solution,
            baseline,
            commonest_level: clusters.centres[0].level.value,
            germline,
        }
    }

    fn calls(&self, caller: &Caller, segments: &[(Observation, Sequence)], clusters: &Clusters) -> Vec<Call> {
        // Small clusters are often chance gatherings, so their segments are called one by one.
        let large = clusters.centres.iter().take_while(|cluster| cluster.share >= self.settings.full_weight_share);
        let of_cluster: Vec<Call> = large.map(|cluster| caller.call(cluster, 2)).collect();
        let mut autosomal = clusters.of_segment.iter().map(|&cluster| of_cluster.get(cluster).copied());
        let call = |&(mut segment, kind): &(Observation, Sequence)| {
            if kind == Sequence::Autosome {
                return autosomal.next().flatten().unwrap_or_else(|| caller.call(&segment, 2));
            }
            segment.level.variance += self.settings.sex_chromosome_error.powi(2);
            caller.call(&segment, if kind == Sequence::PairedSex { 2 } else { 1 })
        };
        segments.iter().map(call).collect()
    }

    /// The autosomal sequences in which a fifth of the probes are surely not normal.
    fn changed_sequences(&self, calls: &[Call]) -> usize {
        let mut calls = calls.iter();
        let is_changed = |(partition, kind): &(&Partition, &Sequence)| {
            let changed = partition
                .segments()
                .zip(calls.by_ref())
                .filter(|(_, call)| call.total != 2 || call.minor == Some(0));
            let changed: usize = changed.map(|(range, _)| range.len()).sum();
            **kind == Sequence::Autosome && 5 * changed > partition.end - partition.starts[0].probe
        };
        self.partitions.iter().zip(self.input.sequences).filter(is_changed).count()
    }

    /// Drops the breakpoints between equal calls, and gives the calls that remain.
    fn join_alike(&mut self, calls: &[Call]) -> Vec<Call> {
        let (mut remaining, mut joined) = (calls, Vec::<Call>::new());
        for partition in &mut self.partitions {
            let own = remaining.split_off(..partition.starts.len()).expect("each segment has a call");
            let lengths: Vec<usize> = partition.segments().map(|range| range.len()).collect();
            let (mut kept, mut longest) = (Vec::new(), 0);
            for (at, start) in partition.starts.iter().enumerate() {
                if at == 0 || !own[at].is_same(&own[at - 1]) {
                    kept.push(start.clone());
                    joined.push(own[at]);
                    longest = lengths[at];
                } else if let Some(last) = joined.last_mut().filter(|_| lengths[at] > longest) {
                    (*last, longest) = (own[at], lengths[at]);
                }
            }
            partition.starts = kept;
        }
        self.revise(|signals, partition| signals.place(partition));
        joined
    }

    fn segments(&self, calls: &[Call]) -> Vec<Segment> {
        let starts = self.partitions.iter().flat_map(|partition| &partition.starts);
        let segment = |((start, (range, _)), &call): ((&super::breakpoints::Breakpoint, _), &Call)| {
            let minor_fraction = self.alleles.as_ref().and_then(|track| {
                Some(0.5 - track.platform().scale().imbalance(track.spread(range)?.value) / 2.0)
            });
            Segment {
                start: start.probe,
                earliest: start.earliest,
                latest: start.latest,
                minor_fraction,
                call,
            }
        };
        starts.zip(self.ranges()).zip(calls).map(segment).collect()
    }
}
