//! One sample's two signals and its segments, as the steps revise and call them.

use std::ops::Range;

use rayon::prelude::*;

use super::allele_track::AlleleTrack;
use super::breakpoints::{Breakpoint, Partition, Signals};
use super::clusters::{Clusters, Observation};
use super::copy_numbers::{Call, Caller, Verdict};
use super::decoding::decode;
use super::genotypes::{self, Layout, Pairing, Selection};
use super::level_track::LevelTrack;
use super::likelihood::Model;
use super::saturation::Saturation;
use super::solutions::Solution;
use super::{AlleleFit, Input, Segment, Sequence, Settings};
use crate::{Monitor, Result};

pub(super) struct Sample<'a> {
    input: &'a Input<'a>,
    settings: &'a Settings,
    levels: LevelTrack,
    alleles: Option<AlleleTrack>,
    /// One for each sequence.
    partitions: Vec<Partition>,
}

impl<'a> Sample<'a> {
    pub fn segmented(input: &'a Input<'a>, settings: &'a Settings, monitor: &Monitor) -> Result<Self> {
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
            diploid: sequences(|kind| kind != Sequence::Haploid),
            autosomal: sequences(|kind| kind == Sequence::Autosome),
        });
        let partitions: Vec<_> =
            profile.sequences().map(|range| Partition::of_caller(range, input.starts)).collect();
        let segments: Vec<_> = partitions.iter().flat_map(Partition::segments).collect();
        let levels = LevelTrack::new(profile, &segments, settings);
        let mut alleles = None;
        if let Some(layout) = &layout
            && let Some(selection) = genotypes::select(layout, settings)?
        {
            let kinds = partitions.iter().zip(input.sequences);
            let diploid: Vec<_> = kinds
                .filter(|&(_, &kind)| kind != Sequence::Haploid)
                .flat_map(|(one, _)| one.segments())
                .collect();
            let saturation = Saturation::learn(layout, &selection, &levels, &diploid, settings);
            alleles = Some(AlleleTrack::new(layout, selection, saturation, profile.values().len()));
        }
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
        sample.prune_strictly(settings.level_df, &sample.between_common_states());
        Ok(sample)
    }

    /// The breakpoints with a large cluster on either side. Chance seldom hits a state that is known to
    /// occur.
    fn between_common_states(&self) -> Vec<usize> {
        let Clusters { centres, of_segment } = self.clusters();
        let is_common = |at: usize| centres[of_segment[at]].share >= self.settings.full_weight_share;
        let autosomal = self.ranges().filter(|(_, kind)| *kind == Sequence::Autosome).enumerate().skip(1);
        autosomal
            .filter(|&(at, _)| is_common(at - 1) && is_common(at))
            .map(|(_, (range, _))| range.start)
            .collect()
    }

    fn prune_strictly(&mut self, level_df: f64, spared: &[usize]) {
        self.revise_at(
            self.full_penalty() + self.settings.strict_surcharge,
            level_df,
            spared,
            |signals, partition| {
                signals.prune(partition);
                signals.place(partition);
            },
        );
    }

    /// What a breakpoint costs if its place could be any probe of a sequence.
    fn full_penalty(&self) -> f64 {
        (self.input.profile.values().len() as f64 / self.partitions.len() as f64).ln()
    }

    fn revise(&mut self, step: impl Fn(&Signals, &mut Partition) + Sync) {
        self.revise_at(self.full_penalty() - self.settings.penalty_relief, self.settings.level_df, &[], step);
    }

    fn revise_at(
        &mut self,
        penalty: f64,
        level_df: f64,
        spared: &[usize],
        step: impl Fn(&Signals, &mut Partition) + Sync,
    ) {
        if self.input.resegment {
            let (settings, alleles) = (self.settings, self.alleles.as_ref());
            let penalty = penalty.max(settings.least_penalty);
            let signals = Signals { levels: &self.levels, alleles, penalty, level_df, spared, settings };
            self.partitions.par_iter_mut().for_each(|partition| step(&signals, partition));
        }
    }

    /// Each segment's probes, and the kind of its sequence.
    fn ranges(&self) -> impl Iterator<Item = (Range<usize>, Sequence)> {
        let sequences = self.partitions.iter().zip(self.input.sequences);
        sequences.flat_map(|(partition, &kind)| partition.segments().map(move |range| (range, kind)))
    }

    pub fn model(&self) -> Model<'a> {
        let paired = self.alleles.as_ref().is_some_and(|track| track.selection.pairing == Pairing::Paired);
        Model {
            scale: self.alleles.as_ref().map(|track| track.platform().scale()),
            paired,
            settings: self.settings,
        }
    }

    /// The array's saturation, as its homozygous sites show it; 0 without alleles.
    pub fn saturation(&self) -> f64 {
        self.alleles.as_ref().map_or(0.0, |track| track.saturation)
    }

    fn observations(&self) -> Vec<(Observation, Sequence)> {
        let autosomal: usize =
            self.ranges().filter(|(_, kind)| *kind == Sequence::Autosome).map(|(range, _)| range.len()).sum();
        // One heterozygous site at its edge would speak against a short deletion.
        let cores = self.partitions.iter().flat_map(Partition::cores);
        let observe = |range: Range<usize>, core| Observation {
            level: self.levels.level(self.levels.sums(range.clone())),
            share: range.len() as f64 / autosomal as f64,
            spread: self.alleles.as_ref().and_then(|track| track.spread(core)),
        };
        self.ranges().zip(cores).map(|((range, kind), core)| (observe(range, core), kind)).collect()
    }

    fn autosomal_observations(&self) -> Vec<Observation> {
        self.observations()
            .into_iter()
            .filter(|(_, kind)| *kind == Sequence::Autosome)
            .map(|(one, _)| one)
            .collect()
    }

    /// Of the autosomal segments.
    pub fn clusters(&self) -> Clusters {
        Clusters::new(&self.autosomal_observations(), self.model().scale.as_ref(), self.settings)
    }

    pub fn caller(&self, solution: Solution, clusters: &Clusters, germline: bool) -> Caller<'a> {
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

    fn call_alone(
        &self,
        caller: &Caller,
        (mut segment, kind): (Observation, Sequence),
        probes: Range<usize>,
    ) -> Call {
        if kind != Sequence::Autosome {
            segment.level.variance += self.settings.sex_chromosome_error.powi(2);
        }
        caller.call_segment(&segment, if kind == Sequence::Haploid { 1 } else { 2 }, self.verdict(probes))
    }

    /// The autosomes' segments are called together, and the others each alone.
    pub fn tumour_calls(&self, caller: &Caller, clusters: &Clusters) -> Vec<Call> {
        let kinds = self.partitions.iter().zip(self.input.sequences);
        let lengths = kinds.filter(|&(_, &kind)| kind == Sequence::Autosome).map(|(one, _)| one.starts.len());
        let mut autosomal = decode(&self.autosomal_observations(), lengths, clusters, caller).into_iter();
        let call = |(segment, (range, _)): ((Observation, Sequence), _)| {
            let shared = if segment.1 == Sequence::Autosome { autosomal.next() } else { None };
            shared.unwrap_or_else(|| self.call_alone(caller, segment, range))
        };
        self.observations().into_iter().zip(self.ranges()).map(call).collect()
    }

    /// Changes are rare in normal cells, so the breakpoints that were added must first pass a stricter test.
    pub fn germline_calls(&mut self, caller: &Caller) -> Vec<Call> {
        self.prune_strictly(self.settings.germline_level_df, &[]);
        let segments = self.observations().into_iter().zip(self.ranges());
        segments.map(|(segment, (range, _))| self.call_alone(caller, segment, range)).collect()
    }

    /// The verdict on the method's segment that holds most of these probes.
    fn verdict(&self, probes: Range<usize>) -> Option<Verdict> {
        let (starts, verdicts) = (self.input.starts, self.input.verdicts?);
        let first = starts.partition_point(|&start| start <= probes.start) - 1;
        let shared = |&at: &usize| {
            starts.get(at + 1).map_or(probes.end, |&next| next.min(probes.end)) - starts[at].max(probes.start)
        };
        (first..starts.partition_point(|&start| start < probes.end)).max_by_key(shared).map(|at| verdicts[at])
    }

    /// The autosomal sequences in which a fifth of the probes are surely not normal.
    pub fn changed_sequences(&self, calls: &[Call]) -> usize {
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
    pub fn join_alike(&mut self, calls: &[Call]) -> Vec<Call> {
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

    pub fn segments(&self, calls: &[Call]) -> Vec<Segment> {
        let starts = self.partitions.iter().flat_map(|partition| &partition.starts);
        let segment = |((start, (range, _)), &call): ((&Breakpoint, _), &Call)| {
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

    pub fn into_allele_fit(self) -> Option<AlleleFit> {
        let track = self.alleles?;
        let heterozygous = track.heterozygous();
        let Selection { platform, pairing, sites, .. } = track.selection;
        Some(AlleleFit { platform, pairing, sites, heterozygous })
    }
}
