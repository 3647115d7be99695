//! Brings the normals' sex chromosomes to one scale. Z counts as X here, and W as Y.

use crate::normalize::bins::{Bins, Inheritance, Kind};
use crate::stats::median;

/// Without a Y, even the better covered of its bins lie further below the autosomes than this.
const ABSENT: f64 = -2.5;

/// How many copies a normal has of each sex chromosome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Karyotype {
    pub one_x: bool,
    pub has_y: bool,
}

/// The normals' karyotypes, from their `signals`, their median `level`, and its log-ratios without a reference.
///
/// Two sexes show as two clusters. One sex alone shows in the level of X and Y beside the autosomes, which is
/// less sure, as a panel's few targets there may be captured better or worse than the others. The `stated` copies
/// of X settle that, and a normal that lies with the other sex is taken to be mislabelled.
pub(super) fn karyotypes(
    bins: &Bins,
    signals: &[&[f32]],
    level: &[f32],
    level_ratios: &[f64],
    stated: &[Option<u8>],
) -> Vec<Karyotype> {
    let ratios = |signal: &[f32], how: Inheritance| -> Vec<f64> {
        let ratio = |bin: usize| f64::from(signal[bin] - level[bin]);
        bins.inherited(how).map(ratio).collect()
    };
    let beside_others: Vec<_> =
        signals.iter().map(|signal| median(&ratios(signal, Inheritance::BothSexes))).collect();
    let sizes = bins.log_sizes();
    let has_y: Vec<_> = signals.iter().map(|signal| has_y(bins, signal, &sizes)).collect();
    let level_of_x =
        median(&bins.inherited(Inheritance::BothSexes).map(|bin| level_ratios[bin]).collect::<Vec<_>>());

    let mut sorted: Vec<_> = beside_others.iter().copied().filter(|x| !x.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let middle = sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN);
    // The middle normal has two copies or one. Each normal that then fits neither sex counts against the choice.
    let levels = |anchor: f64| beside_others.iter().map(move |x| x - middle + anchor);
    let strays = |anchor: f64| levels(anchor).filter(|x| x.abs().min((x + 1.0).abs()) > 0.25).count();
    let misfit = |anchor: f64| {
        let against_y = levels(anchor).zip(&has_y).filter(|&(x, y)| *y == Some(x > -0.5)).count();
        let distance = middle + level_of_x - anchor;
        // Y only tips a close choice, because women have reads on the parts of it that resemble X.
        strays(anchor) as f64 + 0.4 * against_y as f64 / signals.len() as f64 + distance.powi(2).max(0.0)
    };
    let mislabelled = |anchor: f64| {
        let others = levels(anchor).map(|x| Some(if x < -0.5 { 2 } else { 1 }));
        others.zip(stated).filter(|(other, stated)| other == *stated).count()
    };
    let has_one_cluster = strays(-1.0) == strays(0.0);
    let doubt = |anchor: f64| (if has_one_cluster { mislabelled(anchor) } else { 0 }, misfit(anchor));
    let anchor = if doubt(-1.0) < doubt(0.0) { -1.0 } else { 0.0 };
    let karyotype = |(x, has_y): (&f64, &Option<bool>)| {
        let (level, has_y) = (x - middle + anchor, has_y.unwrap_or(false));
        Karyotype { one_x: level < -0.5, has_y: has_y && (level < -0.5 || level.is_nan()) }
    };
    beside_others.iter().zip(&has_y).map(karyotype).collect()
}

/// None if Y has no bins. Much of it cannot be mapped, so its upper quartile decides.
fn has_y(bins: &Bins, signal: &[f32], sizes: &[f64]) -> Option<bool> {
    let density = |bin: usize| f64::from(signal[bin]) - sizes[bin];
    let usual = Kind::BOTH.map(|kind| {
        let members = bins.of_kind(kind);
        median(&members.iter().step_by(members.len() / 1024 + 1).map(|&bin| density(bin)).collect::<Vec<_>>())
    });
    let ratios =
        bins.inherited(Inheritance::OneSex).map(|bin| density(bin) - usual[bins.kinds[bin] as usize]);
    let ratios: Vec<_> = ratios.filter(|ratio| !ratio.is_nan()).collect();
    (!ratios.is_empty()).then(|| 4 * ratios.iter().filter(|&&ratio| ratio > ABSENT).count() > ratios.len())
}
