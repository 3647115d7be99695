//! Chooses the sites to use, and checks that the normal belongs to the sample.

use std::ops::Range;

use super::Settings;
use super::calibration::{Windows, fit_homozygous};
use super::platform::Platform;
use super::sites::{Reading, Readings, Signal, Sites};
use crate::Result;
use crate::error::ensure;

/// Fewer sites than this cannot show how a platform behaves.
const LEAST_SITES: usize = 20;

/// What became of the matched normal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    /// There is none, so genotypes are inferred along with the imbalance.
    Unpaired,
    Paired,
    /// Its genotypes are another person's, so it was set aside.
    Mismatched,
}

/// The sites that inform on imbalance, with a first fit of the platform.
pub(super) struct Selection {
    pub sites: Vec<u32>,
    pub platform: Platform,
    pub pairing: Pairing,
    /// The number of selected sites in a window.
    pub window: usize,
}

/// Where the sites lie.
pub(super) struct Layout<'a> {
    pub sites: Sites<'a>,
    /// The probes of each sequence that normal cells have two copies of.
    pub diploid: Vec<Range<usize>>,
    /// Those of them that are autosomal.
    pub autosomal: Vec<Range<usize>>,
}

impl Layout<'_> {
    /// For each range of probes, its part of `selected`.
    pub fn stretches(&self, selected: &[u32], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        let first =
            |probe| selected.partition_point(|&site| (self.sites.probes[site as usize] as usize) < probe);
        ranges.iter().map(|range| first(range.start)..first(range.end)).collect()
    }

    fn measured(&self, signals: &[Signal]) -> Vec<u32> {
        let first = |probe| self.sites.probes.partition_point(|&own| (own as usize) < probe);
        let sites = self.diploid.iter().flat_map(|range| first(range.start)..first(range.end));
        sites
            .filter(|&site| signals.iter().all(|signal| signal.is_measured(site)))
            .map(|site| site as u32)
            .collect()
    }

    fn windows(&self, signal: Signal, selected: &[u32], length: usize, settings: &Settings) -> Windows {
        Windows::new(signal, selected, &self.stretches(selected, &self.autosomal), length, settings.windows)
    }

    /// The platform of a signal whose genotypes are unknown, the windows it was learnt on, and their length.
    fn learn_alone(
        &self,
        signal: Signal,
        measured: &[u32],
        settings: &Settings,
    ) -> (Platform, Windows, usize) {
        let spaced: Vec<u32> = measured.iter().copied().step_by(measured.len() / 4096 + 1).collect();
        let inner =
            Readings::of(signal, &spaced).iter().filter(|one| (0.2..0.8).contains(&one.fraction)).count();
        let length = settings.window_sites * spaced.len() / inner.max(spaced.len() / 50).max(1);
        let windows = self.windows(signal, measured, length, settings);
        (windows.refine(windows.first_guess(settings), settings), windows, length)
    }
}

/// `None` if there are too few sites to use.
pub(super) fn select(layout: &Layout, settings: &Settings) -> Result<Option<Selection>> {
    let Sites { sample, normal, .. } = layout.sites;
    let mut pairing = Pairing::Unpaired;
    if let Some(normal) = normal {
        let measured = layout.measured(&[sample, normal]);
        if measured.len() >= LEAST_SITES {
            match select_by_normal(layout, normal, &measured, settings)? {
                Some(selection) => return Ok((selection.sites.len() >= LEAST_SITES).then_some(selection)),
                None => pairing = Pairing::Mismatched,
            }
        }
    }
    let sites = layout.measured(&[sample]);
    if sites.len() < LEAST_SITES {
        return Ok(None);
    }
    let (platform, _, window) = layout.learn_alone(sample, &sites, settings);
    Ok(Some(Selection { sites, platform, pairing, window }))
}

/// The normal's heterozygous sites, or `None` if it is another person's.
fn select_by_normal(
    layout: &Layout,
    normal: Signal,
    measured: &[u32],
    settings: &Settings,
) -> Result<Option<Selection>> {
    let sample = layout.sites.sample;
    let (normal_platform, normal_windows, _) = layout.learn_alone(normal, measured, settings);
    let [without_b, heterozygous, with_b] = by_genotype(&normal_platform, normal, measured, settings);

    let windows = layout.windows(sample, &heterozygous, settings.window_sites, settings);
    let mut platform = Platform {
        genotypes: [0.0, 1.0, 0.0],
        failed: settings.failed_sites,
        ..windows.first_guess(settings)
    };
    if sample.is_counted() {
        platform.depth.get_or_insert(1.0);
    }
    let mut contradictions = 0.0;
    for (side, homozygous) in [without_b, with_b].iter().enumerate() {
        let readings = Readings::of(sample, homozygous);
        let mut counted: Vec<_> = readings.distinct.iter().map(|&reading| (reading, 0.0)).collect();
        readings.codes.iter().for_each(|&code| counted[code as usize].1 += 1.0);
        let contradicting =
            counted.extract_if(.., |(reading, _)| (reading.fraction - side as f64).abs() > 0.4);
        contradictions += contradicting.map(|(_, count)| count).sum::<f64>();
        fit_homozygous(&mut platform, side, counted);
    }
    let platform = windows.refine(platform, settings);

    // Another person is homozygous at many of these sites all along the genome, and so is never in balance.
    let share_imbalanced = |windows: &Windows, platform: &Platform| {
        let imbalances = windows.imbalances(platform, settings);
        let least = (normal_platform.scale().noise.max(platform.scale().noise)).max(0.08);
        imbalances.iter().filter(|&&imbalance| imbalance > least).count() as f64
            / imbalances.len().max(1) as f64
    };
    let contradicted = contradictions > settings.mismatch_ratio * heterozygous.len() as f64;
    if contradicted && share_homozygous(sample, &heterozygous) > settings.mismatch_ratio {
        return Ok(None);
    }
    let in_normal = share_imbalanced(&normal_windows, &normal_platform);
    if in_normal > settings.swap_excess {
        let in_sample = share_imbalanced(&windows, &platform);
        ensure!(
            in_normal < 2.0 * in_sample + settings.swap_excess,
            "the tumour and the normal seem to be swapped: the alleles are out of balance in {:.0}% of the \
             normal's genome, and in {:.0}% of the tumour's",
            100.0 * in_normal,
            100.0 * in_sample
        );
    }
    Ok(Some(Selection {
        sites: heterozygous,
        platform,
        pairing: Pairing::Paired,
        window: settings.window_sites,
    }))
}

fn share_homozygous(signal: Signal, sites: &[u32]) -> f64 {
    let outer = Readings::of(signal, sites).iter().filter(|one| !(0.2..0.8).contains(&one.fraction)).count();
    (outer + 1) as f64 / (sites.len() + 1) as f64
}

/// The sites that surely have no, one and two B alleles.
fn by_genotype(platform: &Platform, signal: Signal, sites: &[u32], settings: &Settings) -> [Vec<u32>; 3] {
    let readings = Readings::of(signal, sites);
    let (pure, balanced) = (platform.bands(1.0), platform.bands(0.0));
    let genotype = |&reading: &Reading| {
        let evidence = platform.evidence(reading);
        let [without_b, with_b] = platform.homozygous_terms(evidence, &pure);
        let terms = [without_b, platform.heterozygous_terms(evidence, &balanced).iter().sum(), with_b];
        let total = platform.failed + terms.iter().sum::<f64>();
        // Paralogues mimic heterozygous sites, but at fractions that are far from even.
        let uneven = (reading.fraction - platform.centre).abs()
            > settings.heterozygous_reach * platform.noise_of(reading);
        let genotype = terms.iter().position(|term| term / total > settings.heterozygous_probability);
        genotype.filter(|&genotype| genotype != 1 || !uneven)
    };
    let genotypes: Vec<_> = readings.distinct.iter().map(genotype).collect();
    let mut sorted = [Vec::new(), Vec::new(), Vec::new()];
    for (&site, &code) in sites.iter().zip(&readings.codes) {
        if let Some(genotype) = genotypes[code as usize] {
            sorted[genotype].push(site);
        }
    }
    sorted
}
