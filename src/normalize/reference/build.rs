//! Makes a reference from normal samples.
//!
//! Each normal is normalised like a sample, first against the median of all and then against the reference of
//! the others. That shows its noise and its own changes, which are taken out before it joins the reference.

use rayon::prelude::*;

use super::cleaning::{Cleaned, clean, settle_pair};
use super::panel::Panel;
use super::patterns::find_patterns;
use super::spread::{spread, spreads_without};
use super::{Reference, encode};
use crate::error::ensure;
use crate::normalize::bins::Bins;
use crate::stats::median;
use crate::{Monitor, Result};

/// A normal has failed if its noise, or the share of its bins that are changed, is so many times the median.
const FAILURE: f64 = 3.0;

/// The median normal is taken to have at least this variance, so that no good normal fails among superb ones.
const MIN_FAILING_VARIANCE: f64 = 0.05 * 0.05;

/// No normal fails for having changes in up to this share of its bins. A trisomy or two stay below it.
const TOLERATED_CHANGES: f64 = 0.25;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Used,
    /// It has values in fewer than half as many bins as the others.
    Empty,
    Noisy,
    /// Much more of its genome is changed than of the others'.
    Aberrant,
}

/// What was found of one normal sample.
#[derive(Debug, Clone, Copy)]
pub struct Normal {
    pub verdict: Verdict,
    /// The standard deviation of a typical target or bin; NaN if there was nothing to compare with.
    pub noise: f64,
    /// The share of its autosomal bins that lie in large changes.
    pub changed: f64,
    /// Its copies of X or Z, where reads show them.
    pub x_copies: Option<u8>,
}

impl Reference {
    /// The reference of those normals that have not failed, in their order, and a report on each of all.
    ///
    /// `stated_x` has each normal's copies of X or Z, where its sex is known.
    pub fn fit(
        bins: &Bins,
        normals: &[&[f32]],
        stated_x: &[Option<u8>],
        monitor: &Monitor,
    ) -> Result<(Self, Vec<Normal>)> {
        ensure!(
            normals.iter().all(|values| values.len() == bins.len()),
            "there must be one value for each bin"
        );
        ensure!(stated_x.len() == normals.len(), "there must be one sex for each normal");
        monitor.expect(2 * normals.len());
        let mut reports =
            vec![
                Normal { verdict: Verdict::Empty, noise: f64::NAN, changed: f64::NAN, x_copies: None };
                normals.len()
            ];
        let mut panel = Panel::new(bins, normals)?;
        let karyotypes = panel.align_sexes(stated_x)?;
        for (member, karyotype) in panel.members.iter().zip(karyotypes) {
            reports[member.index].verdict = Verdict::Used;
            reports[member.index].x_copies = karyotype.map(|karyotype| if karyotype.one_x { 1 } else { 2 });
        }
        if panel.members.len() == 2 {
            settle_pair(&mut panel)?;
        }
        let reference = Self { level: panel.median_level(), shares: vec![1.0; 2], ..Self::default() };
        ensure!(
            reference.level.iter().any(|level| !level.is_nan()),
            "no bin has a value in most of the normals"
        );
        if panel.members.len() == 1 {
            return Ok((reference, reports));
        }
        let mut cleaned = clean(&panel, &reference, monitor)?;
        for (own, verdict) in cleaned.iter().zip(verdicts(&cleaned)) {
            reports[own.index].verdict = verdict;
        }
        record(&cleaned, &mut reports);
        let used = |index: usize| reports[index].verdict == Verdict::Used;
        cleaned.retain(|own| used(own.index));
        panel.members.retain(|member| used(member.index));

        let first = combine(bins, reference.level, cleaned, false);
        let cleaned = clean(&panel, &first, monitor)?;
        record(&cleaned, &mut reports);
        let level = first.level.clone();
        // Both hold every normal's values, and would add to the peak of the memory.
        drop((panel, first));
        Ok((combine(bins, level, cleaned, true), reports))
    }
}

fn record(cleaned: &[Cleaned], reports: &mut [Normal]) {
    for own in cleaned {
        (reports[own.index].noise, reports[own.index].changed) = (own.variances[0].sqrt(), own.changed);
    }
}

fn verdicts(cleaned: &[Cleaned]) -> Vec<Verdict> {
    let usual = |measure: fn(&Cleaned) -> f64| median(&cleaned.iter().map(measure).collect::<Vec<_>>());
    let (variance, changed) = (usual(|own| own.variances[0]), usual(|own| own.changed));
    let verdict = |own: &Cleaned| {
        if own.variances[0] > FAILURE * FAILURE * variance.max(MIN_FAILING_VARIANCE) {
            Verdict::Noisy
        } else if own.changed > TOLERATED_CHANGES.max(FAILURE * changed) {
            Verdict::Aberrant
        } else {
            Verdict::Used
        }
    };
    let verdicts: Vec<_> = cleaned.iter().map(verdict).collect();
    let majority = 2 * verdicts.iter().filter(|&&verdict| verdict == Verdict::Used).count() > verdicts.len();
    if majority { verdicts } else { vec![Verdict::Used; verdicts.len()] }
}

/// The reference of the cleaned normals, whose deviations are from `level`.
fn combine(bins: &Bins, mut level: Vec<f32>, mut cleaned: Vec<Cleaned>, complete: bool) -> Reference {
    let shares = shares(&cleaned);
    let (mut sums, mut totals) = (vec![0.0; bins.len()], vec![0.0; bins.len()]);
    for (own, shares) in cleaned.iter().zip(&shares) {
        for (bin, &deviation) in
            own.deviations.iter().enumerate().filter(|(_, deviation)| !deviation.is_nan())
        {
            sums[bin] += shares[bins.kinds[bin] as usize] * f64::from(deviation);
            totals[bin] += shares[bins.kinds[bin] as usize];
        }
    }
    let means: Vec<_> = sums.iter().zip(totals).map(|(sum, total)| (sum / total) as f32).collect();
    level.iter_mut().zip(&means).for_each(|(level, mean)| *level += mean);
    // A missing value becomes 0, the mean of the others.
    let mut deviations = vec![0; cleaned.len() * bins.len()];
    deviations.par_chunks_mut(bins.len()).zip(&mut cleaned).for_each(|(codes, own)| {
        codes
            .iter_mut()
            .zip(std::mem::take(&mut own.deviations).into_iter().zip(&means))
            .for_each(|(code, (own, mean))| *code = encode(own - mean));
    });

    let trends: Vec<_> = cleaned.iter().filter_map(|own| own.trend.as_ref()).collect();
    let typical =
        |bin: usize| median(&trends.iter().map(|trend| trend[bin].into()).collect::<Vec<_>>()) as f32;
    let trend: Vec<_> = (0..bins.len()).into_par_iter().map(typical).collect();
    let misfits: Vec<_> = cleaned.iter().map(|own| &own.misfits[..]).collect();
    let mut reference = Reference {
        level,
        spread: spread(&misfits, &trend),
        spreads_without: if complete { spreads_without(&misfits, &trend) } else { Vec::new() },
        shares: shares.concat(),
        deviations,
        ..Reference::default()
    };
    find_patterns(&mut reference, bins);
    reference
}

/// Each normal's share in the mean of each kind of bin: more for the quiet ones, but never nearly all.
fn shares(cleaned: &[Cleaned]) -> Vec<[f64; 2]> {
    let by_kind = [0, 1].map(|kind| {
        let variances: Vec<_> = cleaned.iter().map(|own| own.variances[kind]).collect();
        let usual = median(&variances);
        let weight = |variance: &f64| if variance.is_nan() { 1e-3 } else { 1.0 / (variance / usual + 0.25) };
        let total: f64 = variances.iter().map(weight).sum();
        variances.iter().map(|variance| weight(variance) / total).collect::<Vec<_>>()
    });
    (0..cleaned.len()).map(|normal| [by_kind[0][normal], by_kind[1][normal]]).collect()
}
