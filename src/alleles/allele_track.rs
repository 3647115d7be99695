//! The alleles' likelihood for any range of probes, in constant time.

use std::ops::Range;

use rayon::prelude::*;

use super::Settings;
use super::calibration::Windows;
use super::curve::{Curve, Estimate, Peak};
use super::genotypes::{Layout, Pairing, Selection};
use super::platform::{Platform, Row};
use super::saturation::Saturation;
use super::sites::Readings;

/// The most probes between two running sums. The search for changes looks at whole blocks.
pub(super) const LONGEST_BLOCK: usize = 8;

pub(super) struct AlleleTrack {
    pub selection: Selection,
    pub block: usize,
    pub saturation: f64,
    readings: Readings,
    /// The selected sites of probe i are `first_site[i]..first_site[i + 1]`.
    first_site: Vec<u32>,
    rows: Vec<Row>,
    /// The curve of all the sites before each block.
    running: Vec<Curve>,
}

impl AlleleTrack {
    pub fn new(layout: &Layout, selection: Selection, saturation: Saturation, probes: usize) -> Self {
        let mut first_site = vec![0; probes + 1];
        for &site in &selection.sites {
            first_site[layout.sites.probes[site as usize] as usize + 1] += 1;
        }
        for probe in 0..probes {
            first_site[probe + 1] += first_site[probe];
        }
        let block = (LONGEST_BLOCK * probes).div_ceil(selection.sites.len()).min(LONGEST_BLOCK);
        let mut readings = Readings::of(layout.sites.sample, &selection.sites);
        if selection.pairing != Pairing::Paired {
            let sites =
                |probes: Range<usize>| first_site[probes.start] as usize..first_site[probes.end] as usize;
            readings.set_drifts(saturation.drifts.into_iter().map(|(probes, drift)| (sites(probes), drift)));
        }
        let mut track = Self {
            selection,
            block,
            saturation: saturation.value,
            readings,
            first_site,
            rows: Vec::new(),
            running: Vec::new(),
        };
        track.tabulate();
        track
    }

    pub fn platform(&self) -> &Platform {
        &self.selection.platform
    }

    /// Learns the platform again within `segments`. Longer windows show smaller imbalances, which are then
    /// no longer taken for noise.
    pub fn recalibrate(&mut self, layout: &Layout, segments: &[Range<usize>], settings: &Settings) {
        let Selection { sites, platform, window, .. } = &mut self.selection;
        let stretches = layout.stretches(sites, segments);
        let windows = Windows::new(layout.sites.sample, sites, &stretches, 4 * *window, settings.windows / 2);
        *platform = windows.refine(*platform, settings);
        self.tabulate();
    }

    fn tabulate(&mut self) {
        let platform = self.selection.platform;
        self.rows =
            self.readings.distinct.par_chunks(1024).flat_map_iter(|part| platform.rows(part)).collect();
        if self.selection.pairing != Pairing::Paired {
            self.discount_linked_sites();
        }
        let mut running = std::mem::take(&mut self.running);
        running.clear();
        let mut sum = Curve::default();
        running.push(sum);
        running.extend((0..(self.first_site.len() - 1) / self.block).map(|block| {
            sum = sum + self.summed(block * self.block..(block + 1) * self.block);
            sum
        }));
        self.running = running;
    }

    /// Neighbouring sites are inherited together, so runs of homozygous ones are longer than chance allows.
    /// Their evidence is scaled down until one run in 200 has the odds that it should.
    fn discount_linked_sites(&mut self) {
        const RARITY: usize = 200;
        let homozygous = self.homozygous_probabilities(0.0);
        let is_heterozygous = |&code: &u32| homozygous[code as usize] < 0.5;
        let mut runs: Vec<usize> = self.readings.codes.split(is_heterozygous).map(<[u32]>::len).collect();
        let rank = runs.len() - 1 - runs.len() / RARITY;
        let rare_run = *runs.select_nth_unstable(rank).1 as f64;
        let evidence = -rare_run * (1.0 - self.platform().genotypes[1]).ln();
        let discount = ((RARITY as f64).ln() / evidence).clamp(0.1, 1.0);
        for (row, probability) in self.rows.iter_mut().zip(homozygous) {
            let factor = (1.0 - probability * (1.0 - discount)) as f32;
            row.iter_mut().for_each(|term| *term *= factor);
        }
    }

    fn homozygous_probabilities(&self, imbalance: f64) -> Vec<f64> {
        let platform = self.platform();
        let (pure, bands) = (platform.bands(1.0), platform.bands(imbalance));
        let probability = |&reading| {
            let evidence = platform.evidence(reading);
            let homozygous: f64 = platform.homozygous_terms(evidence, &pure).iter().sum();
            homozygous
                / (homozygous
                    + platform.failed
                    + platform.heterozygous_terms(evidence, &bands).iter().sum::<f64>())
        };
        self.readings.distinct.iter().map(probability).collect()
    }

    /// Whether each selected site is more likely heterozygous than not.
    pub fn heterozygous(&self) -> Vec<bool> {
        let homozygous = self.homozygous_probabilities(0.0);
        self.readings.codes.iter().map(|&code| homozygous[code as usize] < 0.5).collect()
    }

    fn codes(&self, probes: Range<usize>) -> &[u32] {
        &self.readings.codes[self.first_site[probes.start] as usize..self.first_site[probes.end] as usize]
    }

    fn summed(&self, probes: Range<usize>) -> Curve {
        Curve::of(&self.rows, self.codes(probes))
    }

    pub fn curve(&self, probes: Range<usize>) -> Curve {
        let (first, last) = (probes.start.div_ceil(self.block), probes.end / self.block);
        if first >= last {
            return self.summed(probes);
        }
        let (blocks, covered) =
            (self.running[last] - self.running[first], first * self.block..last * self.block);
        if covered == probes {
            return blocks;
        }
        blocks + self.summed(probes.start..covered.start) + self.summed(covered.end..probes.end)
    }

    /// `None` if the probes have no site.
    pub fn spread(&self, probes: Range<usize>) -> Option<Estimate> {
        let sites = self.codes(probes.clone()).len();
        (sites > 0).then(|| self.curve(probes).spread(&self.platform().scale(), sites))
    }

    /// The log-odds of one imbalance against another, from the sites of one probe.
    pub fn log_odds(&self, probe: usize, one: &Peak, other: &Peak) -> f64 {
        let rows = self.codes(probe..probe + 1).iter().map(|&code| &self.rows[code as usize]);
        rows.map(|row| one.of_site(row) - other.of_site(row)).sum()
    }
}
