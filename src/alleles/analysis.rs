//! Runs the steps in order.

use super::sample::Sample;
use super::search::{LEAST_PURITY, Search};
use super::solutions::TumourFit;
use super::{Analysis, Input, Purity, Sequence, Settings};
use crate::error::ensure;
use crate::{Monitor, Result};

/// Segments a sample on both signals, fits its purity and ploidy, and gives each segment its copy numbers.
pub fn analyse(input: &Input, settings: &Settings, monitor: &Monitor) -> Result<Analysis> {
    check(input)?;
    let settings = &if input.sites.is_some() { settings.clone() } else { settings.without_alleles() };
    let mut sample = Sample::segmented(input, settings, monitor)?;
    let clusters = sample.clusters();
    let search = Search::new(sample.model(), &clusters.centres, sample.saturation(), &input.stated);
    let mut fit = TumourFit::of(search.peaks(), settings);
    monitor.check()?;

    let mut caller = sample.caller(*fit.best(), &clusters, false);
    let mut calls = sample.tumour_calls(&caller, &clusters);
    let widely_changed = sample.changed_sequences(&calls) >= settings.tumour_chromosomes;
    let shows_tumour = || search.evidence(fit.best()) > settings.least_evidence;
    let [lowest, highest] = fit.purity_interval;
    let is_tumour = match input.stated.purity {
        Purity::Known(purity) => purity < 1.0 || widely_changed || caller.baseline != 2,
        Purity::Estimate => (widely_changed || highest - lowest < settings.widest_interval) && shows_tumour(),
        Purity::Unstated => input.stated.ploidy.is_some() || (widely_changed && shows_tumour()),
    };
    if !is_tumour {
        caller = sample.caller(search.germline(), &clusters, true);
        calls = sample.germline_calls(&caller);
        fit.doubtful = false;
    }
    let has_purity = is_tumour || matches!(input.stated.purity, Purity::Known(_));
    let tumour = has_purity.then(|| {
        fit.landscape = search.landscape(fit.best());
        fit
    });
    if input.resegment {
        calls = sample.join_alike(&calls);
    }
    Ok(Analysis {
        segments: sample.segments(&calls),
        tumour,
        mixture: caller.solution.mixture,
        baseline: caller.baseline,
        alleles: sample.into_allele_fit(),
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
    ensure!(
        input.verdicts.is_none_or(|verdicts| verdicts.len() == starts.len()),
        "each segment must have its state"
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
