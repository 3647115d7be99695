//! Takes each normal's own changes and outliers out of it, and keeps the bias that it may share with others.

use rayon::prelude::*;

use super::Reference;
use super::panel::{Member, Panel, autosomal_medians};
use super::spread::misfits;
use crate::normalize::bins::Inheritance;
use crate::stats::median;
use crate::{Monitor, Result};

/// A segment's level counts as bias up to this, as a change from twice this, and as some of each in between.
const CHANGE: f64 = 0.15;

/// Likewise for a single bin, in standard deviations. A bias that a few normals share can be this large, and the
/// patterns need it. So within these bounds a normal keeps what moves the mean by up to a third of one.
const OUTLIER_BOUNDS: (f64, f64) = (3.0, 6.0);

/// The variance of a typical normal is the median over at most so many of them.
const TRENDS: usize = 15;

/// What one normal adds to the reference.
pub(super) struct Cleaned {
    pub index: usize,
    /// From the level that it was compared with, without its curves and its own changes. NaN where missing.
    pub deviations: Vec<f32>,
    pub misfits: Vec<f32>,
    /// Each bin's variance as the depth predicts it; kept only for some of the normals.
    pub trend: Option<Vec<f32>>,
    /// Of a typical bin of each kind.
    pub variances: [f64; 2],
    /// The share of its autosomal bins that lie in large changes.
    pub changed: f64,
    /// The first bin and the level of each segment.
    segments: Vec<(usize, f64)>,
}

/// Compares each normal with the reference of the others.
pub(super) fn clean(panel: &Panel, reference: &Reference, monitor: &Monitor) -> Result<Vec<Cleaned>> {
    let (bins, count) = (panel.bins, panel.members.len());
    // Of two normals, each would take on the other's changes and outliers, so they keep their own.
    let tolerance = if count == 2 { f64::INFINITY } else { 1.0 };
    let outlier = tolerance * (count as f64 / 3.0).clamp(OUTLIER_BOUNDS.0, OUTLIER_BOUNDS.1);
    let clean_one = |(place, member): (usize, &Member)| {
        let fit = panel.fit_against(member, reference, Some(place))?;
        let deviation = |bin: usize| {
            let limit = outlier * fit.variances[bin].sqrt();
            (fit.shared[bin] + faded(fit.log_ratios[bin] - fit.levels[bin], limit)) as f32
        };
        let autosomal =
            || bins.inherited(Inheritance::Autosomal).filter(|&bin| !fit.log_ratios[bin].is_nan());
        let changed = autosomal().filter(|&bin| fit.levels[bin].abs() > 1.5 * CHANGE).count();
        let keeps_trend = place.is_multiple_of(count.div_ceil(TRENDS));
        monitor.advance(1)?;
        Ok(Cleaned {
            index: member.index,
            deviations: (0..bins.len()).map(deviation).collect(),
            misfits: misfits(&fit),
            trend: keeps_trend.then(|| fit.variances.iter().map(|&variance| variance as f32).collect()),
            variances: autosomal_medians(bins, |bin| fit.variances[bin]),
            changed: changed as f64 / autosomal().count().max(1) as f64,
            segments: fit.segments.iter().map(|bins| (bins.start, fit.levels[bins.start])).collect(),
        })
    };
    let mut cleaned = panel.members.par_iter().enumerate().map(clean_one).collect::<Result<Vec<_>>>()?;
    add_broad_bias(&mut cleaned, bins.len(), tolerance * CHANGE);
    Ok(cleaned)
}

/// Adds to the deviations as much of the segments' levels as is no change.
///
/// A change is judged from the median of the normals' levels. Where many of them carry one, it has pulled the
/// level that they were compared with aside, and the others all show that.
fn add_broad_bias(cleaned: &mut [Cleaned], bins: usize, limit: f64) {
    let mut edges: Vec<_> =
        cleaned.iter().flat_map(|own| &own.segments).map(|&(first, _)| first).chain([bins]).collect();
    edges.sort_unstable();
    edges.dedup();
    let level_at = |own: &Cleaned, bin: usize| {
        own.segments[own.segments.partition_point(|&(first, _)| first <= bin) - 1].1
    };
    let usual_at =
        |ends: &[usize]| median(&cleaned.iter().map(|own| level_at(own, ends[0])).collect::<Vec<_>>());
    let usual: Vec<_> = edges.par_windows(2).map(usual_at).collect();
    cleaned.par_iter_mut().for_each(|own| {
        for (ends, usual) in edges.windows(2).zip(&usual) {
            let bias = (usual + faded(level_at(own, ends[0]) - usual, limit)) as f32;
            own.deviations[ends[0]..ends[1]].iter_mut().for_each(|deviation| *deviation += bias);
        }
    });
}

/// Two normals have no majority. Where they differ by a change, it is in the one further from its baseline.
pub(super) fn settle_pair(panel: &mut Panel) -> Result<()> {
    let alone = [panel.fit_alone(&panel.members[0])?, panel.fit_alone(&panel.members[1])?];
    let other = Reference { level: panel.members[1].signal.clone(), ..Reference::default() };
    let difference = panel.fit_against(&panel.members[0], &other, None)?;
    for bins in &difference.segments {
        let level = difference.levels[bins.start];
        let distances = alone.each_ref().map(|fit| median(&fit.log_ratios[bins.clone()]).abs());
        let (carrier, sign) = if distances[0] > distances[1] { (0, 1.0) } else { (1, -1.0) };
        let change = (sign * (level - faded(level, CHANGE))) as f32;
        panel.members[carrier].signal[bins.clone()].iter_mut().for_each(|value| *value -= change);
    }
    Ok(())
}

/// The value itself up to `limit`, nothing from twice that, and less and less in between.
fn faded(value: f64, limit: f64) -> f64 {
    value * (2.0 - value.abs() / limit).clamp(0.0, 1.0)
}
