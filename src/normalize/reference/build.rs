//! Makes a reference from normal samples.
//!
//! Each normal is normalised like a sample, first against the median of all and then against the reference of
//! the others. That shows its noise and its own changes, which are taken out before it joins the reference.

use rayon::prelude::*;

use super::patterns::find_patterns;
use super::sex::{Karyotype, karyotypes};
use super::spread::{misfits, spread, spreads_without};
use super::{Reference, encode};
use crate::error::ensure;
use crate::normalize::bins::{Bins, Inheritance, Kind, LogSignal, Signal};
use crate::normalize::design::{Basis, Design, curves};
use crate::normalize::expect_from_sequence;
use crate::normalize::fit::{Fit, Observations};
use crate::stats::median;
use crate::{Monitor, Result};

/// A segment's level counts as bias up to this, as a change from twice this, and as some of each in between.
const CHANGE: f64 = 0.15;

/// Likewise for a single bin, in standard deviations.
const OUTLIER: f64 = 3.0;

/// A normal has failed if its noise, or the share of its bins that are changed, is so many times the median.
const FAILURE: f64 = 3.0;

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
    pub fn fit(bins: &Bins, normals: &[&[f32]], monitor: &Monitor) -> Result<(Self, Vec<Normal>)> {
        ensure!(
            normals.iter().all(|values| values.len() == bins.len()),
            "there must be one value for each bin"
        );
        monitor.expect(2 * normals.len());
        let mut reports =
            vec![
                Normal { verdict: Verdict::Empty, noise: f64::NAN, changed: f64::NAN, x_copies: None };
                normals.len()
            ];
        let mut panel = Panel::new(bins, normals)?;
        let karyotypes = panel.align_sexes()?;
        for (member, karyotype) in panel.members.iter().zip(karyotypes) {
            reports[member.index].verdict = Verdict::Used;
            reports[member.index].x_copies = karyotype.map(|karyotype| if karyotype.one_x { 1 } else { 2 });
        }
        if panel.members.len() == 2 {
            panel.settle_pair()?;
        }
        let mut reference = Self { level: panel.median_level(), shares: vec![1.0; 2], ..Self::default() };
        ensure!(
            reference.level.iter().any(|level| !level.is_nan()),
            "no bin has a value in most of the normals"
        );
        if panel.members.len() == 1 {
            return Ok((reference, reports));
        }
        for last_round in [false, true] {
            let mut cleaned = panel.clean(&reference, monitor)?;
            let verdicts = if last_round { vec![Verdict::Used; cleaned.len()] } else { verdicts(&cleaned) };
            for ((member, own), &verdict) in panel.members.iter().zip(&cleaned).zip(&verdicts) {
                let report = &mut reports[member.index];
                (report.verdict, report.noise, report.changed) =
                    (verdict, own.variances[0].sqrt(), own.changed);
            }
            let used = |index: usize| reports[index].verdict == Verdict::Used;
            cleaned.retain(|own| used(own.index));
            panel.members.retain(|member| used(member.index));
            reference = combine(bins, std::mem::take(&mut reference).level, cleaned, last_round);
        }
        Ok((reference, reports))
    }
}

/// One normal's signal. Each kind of bin has been moved to the median level of all the normals.
struct Member {
    index: usize,
    signal: Vec<f32>,
    measured: Vec<bool>,
}

struct Panel<'a> {
    bins: &'a Bins,
    curves: Vec<Basis>,
    members: Vec<Member>,
    /// For each normal that was given, what brings each kind of bin back to its own number of reads.
    depths: Vec<[f64; 2]>,
}

/// What one normal adds to the reference.
struct Cleaned {
    index: usize,
    /// From the level that it was compared with, without its curves and its own changes. NaN where missing.
    deviations: Vec<f32>,
    misfits: Vec<f32>,
    /// Each bin's variance as the depth predicts it; kept only for some of the normals.
    trend: Option<Vec<f32>>,
    /// Of a typical bin of each kind.
    variances: [f64; 2],
    changed: f64,
}

impl<'a> Panel<'a> {
    fn new(bins: &'a Bins, normals: &[&[f32]]) -> Result<Self> {
        let read = |(index, values): (usize, &&[f32])| {
            let LogSignal { values, measured } =
                bins.log_signal(&values.iter().map(|&value| value.into()).collect::<Vec<_>>());
            let mut depths =
                autosomal_medians(bins, |bin| if measured[bin] { values[bin] } else { f64::NAN });
            depths.iter_mut().filter(|depth| depth.is_nan()).for_each(|depth| *depth = 0.0);
            let signal = values
                .iter()
                .zip(&bins.kinds)
                .map(|(value, &kind)| (value - depths[kind as usize]) as f32)
                .collect();
            (Member { index, signal, measured }, depths)
        };
        let (mut members, depths): (Vec<_>, Vec<_>) = normals.par_iter().enumerate().map(read).unzip();
        let filled = |member: &Member| {
            bins.of_kind(Kind::Main).iter().filter(|&&bin| member.measured[bin]).count() as f64
        };
        let usual = median(&members.iter().map(filled).filter(|&count| count > 0.0).collect::<Vec<_>>());
        members.retain(|member| filled(member) >= usual / 2.0);
        ensure!(!members.is_empty(), "none of the normals has any read or value");
        Ok(Self { bins, curves: curves(bins), members, depths })
    }

    /// The median of the normals in each bin; NaN where no more than half of them have reads.
    fn median_level(&self) -> Vec<f32> {
        let of_bin = |column: &mut Vec<f64>, bin: usize| {
            column.clear();
            column.extend(
                self.members
                    .iter()
                    .map(|member| f64::from(member.signal[bin]))
                    .filter(|value| !value.is_nan()),
            );
            let measured = self.members.iter().filter(|member| member.measured[bin]).count();
            if 2 * measured > column.len() { median(column) as f32 } else { f32::NAN }
        };
        (0..self.bins.len()).into_par_iter().with_min_len(1024).map_init(Vec::new, of_bin).collect()
    }

    /// Gives every normal two copies of X, and two of Y or no values there.
    ///
    /// Log-ratios do not show what they were taken against, so their X and Y are centred, and a sample keeps its
    /// own level there.
    fn align_sexes(&mut self) -> Result<Vec<Option<Karyotype>>> {
        let bins = self.bins;
        let unknown = vec![None; self.members.len()];
        let has = |wanted: Inheritance| bins.inherited(wanted).next().is_some();
        if !has(Inheritance::Autosomal) || !(has(Inheritance::BothSexes) || has(Inheritance::OneSex)) {
            return Ok(unknown);
        }
        if bins.signal == Signal::LogRatio {
            for (chromosome, _) in bins.chromosomes().filter(|(_, how)| *how != Inheritance::Autosomal) {
                for signal in self.members.iter_mut().map(|member| &mut member.signal[chromosome.clone()]) {
                    let level = median(&signal.iter().map(|&value| value.into()).collect::<Vec<_>>());
                    signal.iter_mut().for_each(|value| *value -= level as f32);
                }
            }
            return Ok(unknown);
        }
        let level = self.median_level();
        let middle = Member {
            index: self.members[0].index,
            measured: level.iter().map(|level| !level.is_nan()).collect(),
            signal: level,
        };
        let signals: Vec<_> = self.members.iter().map(|member| &member.signal[..]).collect();
        let karyotypes = karyotypes(bins, &signals, &middle.signal, &self.fit_alone(&middle)?.log_ratios);
        for (member, karyotype) in self.members.iter_mut().zip(&karyotypes) {
            if karyotype.one_x {
                bins.inherited(Inheritance::BothSexes).for_each(|bin| member.signal[bin] += 1.0);
            }
            for bin in bins.inherited(Inheritance::OneSex) {
                member.signal[bin] += if karyotype.has_y { 1.0 } else { f32::NAN };
                member.measured[bin] &= karyotype.has_y;
            }
        }
        Ok(karyotypes.into_iter().map(|karyotype| has(Inheritance::BothSexes).then_some(karyotype)).collect())
    }

    /// Two normals have no majority. Where they differ by a change, it is in the one further from its baseline.
    fn settle_pair(&mut self) -> Result<()> {
        let alone = [self.fit_alone(&self.members[0])?, self.fit_alone(&self.members[1])?];
        let other = Reference { level: self.members[1].signal.clone(), ..Reference::default() };
        let difference = self.fit_against(&self.members[0], &other, None)?;
        for bins in &difference.segments {
            let level = difference.levels[bins.start];
            let distances = alone.each_ref().map(|fit| median(&fit.log_ratios[bins.clone()]).abs());
            let (carrier, sign) = if distances[0] > distances[1] { (0, 1.0) } else { (1, -1.0) };
            let change = (sign * (level - faded(level, CHANGE))) as f32;
            self.members[carrier].signal[bins.clone()].iter_mut().for_each(|value| *value -= change);
        }
        Ok(())
    }

    fn log_signal(&self, member: &Member) -> LogSignal {
        let depths = self.depths[member.index];
        let values = member
            .signal
            .iter()
            .zip(&self.bins.kinds)
            .map(|(&value, &kind)| f64::from(value) + depths[kind as usize]);
        LogSignal { values: values.collect(), measured: member.measured.clone() }
    }

    fn fit_alone(&self, member: &Member) -> Result<Fit> {
        let signal = self.log_signal(member);
        let mut observations = Observations::new(self.bins, &signal);
        expect_from_sequence(&mut observations);
        Fit::of(&observations, &Design::new(&self.curves))
    }

    fn fit_against(&self, member: &Member, reference: &Reference, left_out: Option<usize>) -> Result<Fit> {
        let signal = self.log_signal(member);
        let (mut observations, mut design) =
            (Observations::new(self.bins, &signal), Design::new(&self.curves));
        reference.inform(&mut observations, &mut design, left_out);
        // The spread is what is being estimated, and it would excuse the changes that several normals have.
        observations.spread = None;
        let mut fit = Fit::of(&observations, &design)?;
        for (bin, shared) in fit.shared.iter_mut().enumerate() {
            *shared += observations.expected[bin] - f64::from(reference.level[bin]);
        }
        Ok(fit)
    }

    fn clean(&self, reference: &Reference, monitor: &Monitor) -> Result<Vec<Cleaned>> {
        const TRENDS: usize = 15;
        let (bins, count) = (self.bins, self.members.len());
        let clean_one = |(place, member): (usize, &Member)| {
            let fit = self.fit_against(member, reference, Some(place))?;
            let deviation = |bin: usize| {
                let (level, residual) = (fit.levels[bin], fit.log_ratios[bin] - fit.levels[bin]);
                let kept = match count {
                    // Of two normals, each would take on the other's outliers.
                    2 => level + residual,
                    _ => faded(level, CHANGE) + faded(residual, OUTLIER * fit.variances[bin].sqrt()),
                };
                (fit.shared[bin] + kept) as f32
            };
            let autosomal: Vec<_> =
                bins.inherited(Inheritance::Autosomal).filter(|&bin| !fit.log_ratios[bin].is_nan()).collect();
            let changed = autosomal.iter().filter(|&&bin| fit.levels[bin].abs() > 1.5 * CHANGE).count();
            monitor.advance(1)?;
            Ok(Cleaned {
                index: member.index,
                deviations: (0..bins.len()).map(deviation).collect(),
                misfits: misfits(&fit),
                trend: place
                    .is_multiple_of(count.div_ceil(TRENDS))
                    .then(|| fit.variances.iter().map(|&v| v as f32).collect()),
                variances: autosomal_medians(bins, |bin| fit.variances[bin]),
                changed: changed as f64 / autosomal.len().max(1) as f64,
            })
        };
        self.members.par_iter().enumerate().map(clean_one).collect()
    }
}

/// The value itself up to `limit`, nothing from twice that, and less and less in between.
fn faded(value: f64, limit: f64) -> f64 {
    value * (2.0 - value.abs() / limit).clamp(0.0, 1.0)
}

/// For each kind of bin, the median over some thousands of its autosomal bins, or of all if it has none.
fn autosomal_medians(bins: &Bins, value: impl Fn(usize) -> f64) -> [f64; 2] {
    Kind::BOTH.map(|kind| {
        let autosomal: Vec<_> =
            bins.inherited(Inheritance::Autosomal).filter(|&bin| bins.kinds[bin] == kind).collect();
        let members = if autosomal.is_empty() { bins.of_kind(kind) } else { &autosomal };
        median(&members.iter().step_by(members.len() / 8192 + 1).map(|&bin| value(bin)).collect::<Vec<_>>())
    })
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

/// The median normal is taken to have at least this variance, so that no good normal fails among superb ones.
const MIN_FAILING_VARIANCE: f64 = 0.05 * 0.05;

/// The reference of the cleaned normals, whose deviations are from `level`.
fn combine(bins: &Bins, mut level: Vec<f32>, cleaned: Vec<Cleaned>, complete: bool) -> Reference {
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
    deviations.par_chunks_mut(bins.len()).zip(&cleaned).for_each(|(codes, own)| {
        codes
            .iter_mut()
            .zip(own.deviations.iter().zip(&means))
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
