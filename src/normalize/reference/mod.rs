//! What normal samples show in each bin: a level, a spread, and patterns in which they differ.

mod build;
mod cleaning;
mod panel;
mod patterns;
mod sex;
mod spread;

pub use build::{Normal, Verdict};

use super::bins::{Bins, Kind, Signal};
use super::design::{Basis, Design, spline};
use super::fit::Observations;
use super::noise_of;
use crate::Result;
use crate::error::ensure;

/// The level is a regressor only where at most this share of its variance is the normals' own noise.
const MAX_NOISE_SHARE: f64 = 0.1;

/// A reference of normal samples. Tables are flat, one row after another.
///
/// What each normal has added is kept, so that a sample that is one of them can be left out at little cost.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reference {
    /// The normals' weighted mean in each bin, on the log2 scale. NaN masks a bin.
    pub level: Vec<f32>,
    /// The variance of a typical normal in each bin. Empty if there is only one.
    pub spread: Vec<f32>,
    /// Patterns by bins: the principal components of `deviations`, strongest first.
    pub patterns: Vec<f32>,
    /// Normals by the two kinds of bin: each one's share in `level`.
    pub shares: Vec<f64>,
    /// Normals by patterns by the two kinds of bin: each one's factor in each pattern.
    pub loadings: Vec<f64>,
    /// Normals by bins, in fixed point: each one less `level`, its curves and its own changes.
    pub deviations: Vec<i16>,
    /// Normals by bins, in fixed point: the log2 of the `spread` among the other normals.
    pub spreads_without: Vec<i16>,
}

/// The two large tables count in these steps, from -32 to 32.
const STEP: f32 = 1.0 / 1024.0;

fn encode(value: f32) -> i16 {
    (value / STEP + 0.5f32.copysign(value)) as i16
}

fn decode(code: i16) -> f32 {
    f32::from(code) * STEP
}

impl Reference {
    pub fn normals(&self) -> usize {
        self.shares.len() / 2
    }

    /// Fails unless the tables fit one another and the bins.
    pub fn check(&self, bins: &Bins) -> Result<()> {
        let (normals, count) = (self.normals(), bins.len());
        // With one normal there is no other to compare with or to leave out.
        let cells = if normals > 1 { normals * count } else { 0 };
        ensure!(
            normals > 0
                && self.level.len() == count
                && self.spread.len() == cells / normals
                && self.patterns.len().is_multiple_of(count)
                && self.loadings.len() == 2 * normals * (self.patterns.len() / count)
                && (self.deviations.len(), self.spreads_without.len()) == (cells, cells),
            "the tables of the reference do not fit its bins"
        );
        Ok(())
    }

    /// Sets what a sample is expected to show, and adds the patterns to its regressors.
    pub(super) fn inform<'a>(
        &'a self,
        observations: &mut Observations,
        design: &mut Design<'a>,
        left_out: Option<usize>,
    ) {
        let bins = observations.bins;
        let row = |table: &'a [i16], normal: usize| {
            table.iter().skip(normal * bins.len()).take(bins.len()).map(|&code| decode(code))
        };
        let patterns = self.patterns.chunks(bins.len());
        observations.expected = self.level.iter().map(|&level| level.into()).collect();
        let Some(normal) = left_out.filter(|_| self.normals() > 1) else {
            observations.spread =
                (!self.spread.is_empty()).then(|| self.spread.iter().map(|&spread| spread.into()).collect());
            return design.add_patterns(patterns.map(|pattern| (pattern, [0.0; 2])), None);
        };
        // The loadings add up to 0, so a pattern of the others is the pattern less the normal's loading times its
        // deviation from the mean of the others.
        let mut own: Vec<_> = row(&self.deviations, normal).collect();
        for (bin, deviation) in own.iter_mut().enumerate() {
            let share = self.shares[2 * normal + bins.kinds[bin] as usize];
            *deviation /= 1.0 - share as f32;
            observations.expected[bin] -= share * f64::from(*deviation);
        }
        // The spread among two normals is their difference, which is just what is being judged.
        observations.spread = (self.normals() > 2 && !self.spreads_without.is_empty())
            .then(|| row(&self.spreads_without, normal).map(|log| log.exp2().into()).collect());
        let loadings = self.loadings.as_chunks().0.iter().copied().skip(normal * patterns.len());
        // The others have one pattern fewer than all the normals.
        design.add_patterns(patterns.zip(loadings).take(self.normals() - 2), Some(own));
    }

    /// The basis of a curve over the normals' depth, since libraries differ in how evenly they are captured.
    ///
    /// Where the level varies by noise alone, the curve would cancel it, and the reference with it.
    pub(super) fn depth_curve(&self, observations: &Observations) -> Vec<Basis> {
        let bins = observations.bins;
        if bins.signal == Signal::LogRatio {
            return Vec::new();
        }
        let mut depth: Vec<_> =
            observations.expected.iter().zip(bins.log_sizes()).map(|(level, size)| level - size).collect();
        for kind in Kind::BOTH {
            let excess: Vec<_> = bins.of_kind(kind).iter().map(|&bin| observations.excess(bin)).collect();
            let own_variance = noise_of(&excess).powi(2) / (self.normals() + 1) as f64;
            if own_variance > MAX_NOISE_SHARE * noise_of(&bins.gather(kind, &depth)).powi(2) {
                bins.of_kind(kind).iter().for_each(|&bin| depth[bin] = f64::NAN);
            }
        }
        spline(bins, &depth).into()
    }
}
