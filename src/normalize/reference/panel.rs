//! The normals' signals, on one scale of depth and of sex.

use rayon::prelude::*;

use super::Reference;
use super::sex::{Karyotype, karyotypes};
use crate::Result;
use crate::error::ensure;
use crate::normalize::bins::{Bins, Inheritance, Kind, LogSignal, Signal};
use crate::normalize::design::{Basis, Design, curves};
use crate::normalize::expect_from_sequence;
use crate::normalize::fit::{Fit, Observations};
use crate::stats::median;

/// One normal's signal. Each kind of bin has been moved to the median level of all the normals.
pub(super) struct Member {
    pub index: usize,
    pub signal: Vec<f32>,
    measured: Vec<bool>,
}

/// The normals that have values in enough of the bins.
pub(super) struct Panel<'a> {
    pub bins: &'a Bins,
    curves: Vec<Basis>,
    pub members: Vec<Member>,
    /// For each normal that was given, what brings each kind of bin back to its own number of reads.
    depths: Vec<[f64; 2]>,
}

impl<'a> Panel<'a> {
    pub fn new(bins: &'a Bins, normals: &[&[f32]]) -> Result<Self> {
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
    pub fn median_level(&self) -> Vec<f32> {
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
    pub fn align_sexes(&mut self, stated_x: &[Option<u8>]) -> Result<Vec<Option<Karyotype>>> {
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
        let stated: Vec<_> = self.members.iter().map(|member| stated_x[member.index]).collect();
        let karyotypes =
            karyotypes(bins, &signals, &middle.signal, &self.fit_alone(&middle)?.log_ratios, &stated);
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

    fn log_signal(&self, member: &Member) -> LogSignal {
        let depths = self.depths[member.index];
        let values = member
            .signal
            .iter()
            .zip(&self.bins.kinds)
            .map(|(&value, &kind)| f64::from(value) + depths[kind as usize]);
        LogSignal { values: values.collect(), measured: member.measured.clone() }
    }

    pub fn fit_alone(&self, member: &Member) -> Result<Fit> {
        let signal = self.log_signal(member);
        let mut observations = Observations::new(self.bins, &signal);
        expect_from_sequence(&mut observations);
        Fit::of(&observations, &Design::new(&self.curves))
    }

    /// The fit's `shared` part is all that the other normals predict beyond the reference's level.
    pub fn fit_against(
        &self,
        member: &Member,
        reference: &Reference,
        left_out: Option<usize>,
    ) -> Result<Fit> {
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
}

/// For each kind of bin, the median over some thousands of its autosomal bins, or of all if it has none.
pub(super) fn autosomal_medians(bins: &Bins, value: impl Fn(usize) -> f64) -> [f64; 2] {
    Kind::BOTH.map(|kind| {
        let autosomal: Vec<_> =
            bins.inherited(Inheritance::Autosomal).filter(|&bin| bins.kinds[bin] == kind).collect();
        let members = if autosomal.is_empty() { bins.of_kind(kind) } else { &autosomal };
        median(&members.iter().step_by(members.len() / 8192 + 1).map(|&bin| value(bin)).collect::<Vec<_>>())
    })
}
