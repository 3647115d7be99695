//! Allele-specific copy numbers, purity and ploidy.
//!
//! With purity p and (a, b) copies in the tumour's cells, all cells have c = p (a + b) + 2 (1 - p) copies on
//! average. The log-ratio is g log2(c) plus a constant, where g is the platform's compression, and a
//! heterozygous site has the fraction (p a + 1 - p) / c or one less that. [`analyse`] goes through these
//! steps:
//!
//! 1. It picks the heterozygous sites and learns how the platform measures them (`genotypes`, `calibration`,
//!    `saturation`).
//! 2. It revises the caller's breakpoints on both signals (`breakpoints`).
//! 3. It groups like segments (`clusters`), and finds the mixtures that explain them (`likelihood`,
//!    `search`).
//! 4. It gives each segment its copy numbers, and joins neighbours that have the same (`copy_numbers`,
//!    `decoding`).
//!
//! Time is linear in the probes and the sites. The fit assumes that normal cells have two copies of each
//! autosome.

mod allele_track;
mod analysis;
mod breakpoints;
mod calibration;
mod clusters;
mod copy_numbers;
mod curve;
mod decoding;
mod genotypes;
mod level_track;
mod likelihood;
mod platform;
mod quadratic;
mod sample;
mod saturation;
mod search;
mod settings;
mod sites;
mod solutions;
mod states;
mod target;

pub use analysis::analyse;
pub use clusters::Observation;
pub use copy_numbers::{Call, Direction, Verdict};
pub use curve::Estimate;
pub use genotypes::Pairing;
pub use likelihood::Model;
pub use platform::{GRID, ImbalanceScale, Platform};
pub use settings::{History, Settings, Tolerance};
pub use sites::{Reading, Signal, Sites};
pub use solutions::{Cell, Solution, TumourFit};
pub use states::{Mixture, State};

use crate::Profile;

/// One sample, with a first segmentation of its log-ratios.
#[derive(Debug, Clone, Copy)]
pub struct Input<'a> {
    /// Without missing values, and with the baseline near 0.
    pub profile: Profile<'a>,
    /// One for each sequence of the profile.
    pub sequences: &'a [Sequence],
    pub sites: Option<Sites<'a>>,
    /// The first probe of each segment, and so of each sequence.
    pub starts: &'a [usize],
    /// What the method made of each of those segments, if it has states of its own.
    pub verdicts: Option<&'a [Verdict]>,
    /// Whether breakpoints may be added, moved and dropped.
    pub resegment: bool,
    pub stated: Stated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequence {
    Autosome,
    /// Another of which normal cells have two copies, such as a woman's X. It is called, but kept out of the
    /// fit.
    OtherDiploid,
    /// One of which they have a single copy, such as a man's X.
    Haploid,
}

/// What the user knows of the sample.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Stated {
    pub purity: Purity,
    pub ploidy: Option<f64>,
    pub compression: Option<f64>,
    /// Whether the log-ratios come from reads, which are not compressed.
    pub sequencing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Purity {
    /// The sample may be a tumour or not. It is taken for one if several chromosomes have changed.
    #[default]
    Unstated,
    Estimate,
    Known(f64),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Analysis {
    pub segments: Vec<Segment>,
    /// `None` for a sample that shows no tumour. Its copy numbers are then those of all cells.
    pub tumour: Option<TumourFit>,
    /// The mixture that the calls follow.
    pub mixture: Mixture,
    /// The copies at the neutral level: the whole number nearest to the ploidy.
    pub baseline: u32,
    /// `None` without enough sites.
    pub alleles: Option<AlleleFit>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Segment {
    /// Its first probe, which lies from `earliest` to `latest` with a probability of 95%.
    pub start: usize,
    pub earliest: usize,
    pub latest: usize,
    /// The minor allele's fraction over all cells, freed of the platform's bias and compression.
    pub minor_fraction: Option<f64>,
    pub call: Call,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AlleleFit {
    pub platform: Platform,
    pub pairing: Pairing,
    /// The sites that were used, and whether each is heterozygous.
    pub sites: Vec<u32>,
    pub heterozygous: Vec<bool>,
}
