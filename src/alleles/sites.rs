//! The allele measurements of one sample and its normal.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Result;
use crate::error::ensure;

/// Fractions are rounded to this many steps, well below any platform's noise.
pub(super) const FRACTION_STEPS: f64 = 400.0;
/// Drifts are rounded to this, well below the noise of an array that has any.
const DRIFT_STEP: f64 = 0.015;
/// Deeper sites are scaled down to this depth, where other errors already exceed that of counting.
const GREATEST_DEPTH: f64 = 1000.0;

/// One sample's measurement at each site. NaN marks a missing one.
#[derive(Debug, Clone, Copy)]
pub enum Signal<'a> {
    /// The B allele's share of an array's signal.
    Fractions(&'a [f64]),
    Counts {
        reference: &'a [f64],
        alternative: &'a [f64],
    },
}

/// Sites in genome order.
#[derive(Debug, Clone, Copy)]
pub struct Sites<'a> {
    /// The probe that each site belongs to. A probe may have any number of sites.
    pub probes: &'a [u32],
    pub sample: Signal<'a>,
    pub normal: Option<Signal<'a>>,
}

impl Sites<'_> {
    pub(super) fn check(&self, probes: usize) -> Result<()> {
        ensure!(
            self.probes.is_sorted() && self.probes.last().is_none_or(|&last| (last as usize) < probes),
            "the sites must follow the order of the probes"
        );
        ensure!(
            self.normal.iter().chain([&self.sample]).all(|signal| signal.has_length(self.probes.len())),
            "there must be one measurement for each site"
        );
        Ok(())
    }
}

/// A rounded measurement. A fraction from an array has no depth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    pub fraction: f64,
    pub depth: Option<f64>,
    /// How far a weak signal has moved an array's homozygous sites inward here.
    pub drift: f64,
}

impl Signal<'_> {
    pub(super) fn is_counted(&self) -> bool {
        matches!(self, Self::Counts { .. })
    }

    fn has_length(&self, sites: usize) -> bool {
        match self {
            Self::Fractions(fractions) => fractions.len() == sites,
            Self::Counts { reference, alternative } => reference.len() == sites && alternative.len() == sites,
        }
    }

    pub(super) fn is_measured(&self, site: usize) -> bool {
        match self {
            Self::Fractions(fractions) => fractions[site].is_finite(),
            Self::Counts { reference, alternative } => {
                let (reference, alternative) = (reference[site], alternative[site]);
                reference >= 0.0
                    && alternative >= 0.0
                    && (1.0..f64::INFINITY).contains(&(reference + alternative))
            }
        }
    }

    /// A measured site's reading, and a small number that equal readings share.
    fn read(&self, site: usize) -> (Reading, usize) {
        match self {
            Self::Fractions(fractions) => {
                let step = (fractions[site].clamp(0.0, 1.0) * FRACTION_STEPS + 0.5) as usize;
                (Reading { fraction: step as f64 / FRACTION_STEPS, depth: None, drift: 0.0 }, step)
            }
            Self::Counts { reference, alternative } => {
                let total = reference[site] + alternative[site];
                let depth = (total.min(GREATEST_DEPTH) + 0.5) as usize;
                let count = (alternative[site] / total * depth as f64 + 0.5) as usize;
                let reading =
                    Reading { fraction: count as f64 / depth as f64, depth: Some(depth as f64), drift: 0.0 };
                (reading, depth * (depth + 1) / 2 + count)
            }
        }
    }
}

/// The readings of some sites. Few of them differ, so likelihoods are computed once for each distinct one.
#[derive(Debug, Default)]
pub(super) struct Readings {
    pub distinct: Vec<Reading>,
    /// Each site's index into `distinct`.
    pub codes: Vec<u32>,
}

impl Readings {
    /// All of `sites` must be measured.
    pub fn of(signal: Signal, sites: &[u32]) -> Self {
        let (mut distinct, mut code_of_key) = (Vec::new(), Vec::<Option<u32>>::new());
        let encode = |&site: &u32| {
            let (reading, key) = signal.read(site as usize);
            if key >= code_of_key.len() {
                code_of_key.resize(key + 1, None);
            }
            *code_of_key[key].get_or_insert_with(|| {
                distinct.push(reading);
                distinct.len() as u32 - 1
            })
        };
        let codes = sites.iter().map(encode).collect();
        Self { distinct, codes }
    }

    /// Gives each of some disjoint runs of sites its drift.
    pub fn set_drifts(&mut self, drifts: impl Iterator<Item = (Range<usize>, f64)>) {
        let (plain, mut known) = (self.distinct.len(), BTreeMap::new());
        for (sites, drift) in drifts {
            let steps = (drift / DRIFT_STEP).round();
            if steps == 0.0 {
                continue;
            }
            let drifted = known.entry(steps as i32).or_insert_with(|| vec![None; plain]);
            for code in &mut self.codes[sites] {
                let reading = Reading { drift: steps * DRIFT_STEP, ..self.distinct[*code as usize] };
                *code = *drifted[*code as usize].get_or_insert_with(|| {
                    self.distinct.push(reading);
                    self.distinct.len() as u32 - 1
                });
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Reading> {
        self.codes.iter().map(|&code| self.distinct[code as usize])
    }
}
