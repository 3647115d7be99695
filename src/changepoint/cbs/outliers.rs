//! Smoothing of single outliers (Olshen et al. 2004), and the noise estimate that it rests on.

use rayon::prelude::*;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::Profile;
use crate::noise::MIN_NOISE;
use crate::profile::split_mut;
use crate::stats::median;

#[derive(Debug, Clone, Copy)]
pub struct Smoothing {
    /// How many probes on either side are a probe's neighbours.
    pub region: usize,
    /// An outlier lies more than this above or below all its neighbours.
    pub gap: f64,
    /// It is moved to this far from the median of them and itself.
    pub offset: f64,
}

/// The values, with outliers moved towards their neighbours.
pub fn smooth(profile: &Profile, smoothing: &Smoothing) -> Vec<f64> {
    let (Smoothing { region, gap, offset }, mut smoothed) = (*smoothing, profile.values().to_vec());
    let parts: Vec<_> = split_mut(&mut smoothed, profile.sequences().map(|probes| probes.len()))
        .zip(profile.sequences())
        .collect();
    parts.into_par_iter().for_each(|(smoothed, probes)| {
        let values = &profile.values()[probes];
        // A probe near the one before it is no outlier, which settles nearly all of them.
        for probe in
            (0..values.len()).filter(|&probe| probe == 0 || (values[probe] - values[probe - 1]).abs() > gap)
        {
            let (from, to) = (probe.saturating_sub(region), values.len().min(probe + region + 1));
            let neighbours = || values[from..probe].iter().chain(&values[probe + 1..to]);
            for side in [1.0, -1.0] {
                if neighbours().all(|other| side * (values[probe] - other) > gap) {
                    let target = median(&values[from..to]) + side * offset;
                    smoothed[probe] = side * (side * target).min(side * values[probe]);
                }
            }
        }
    });
    smoothed
}

/// The noise's standard deviation, from the differences of neighbours less the share `trim` of each tail.
///
/// CBS uses this rather than [`crate::noise`], so that its options mean what they do in DNAcopy.
pub fn trimmed_sd(profile: &Profile, trim: f64) -> f64 {
    let mut squares: Vec<_> = profile.values().windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).collect();
    let kept = ((1.0 - 2.0 * trim) * squares.len() as f64).round() as usize;
    if kept == 0 {
        return MIN_NOISE;
    }
    squares.select_nth_unstable_by(kept - 1, f64::total_cmp);
    (squares[..kept].iter().sum::<f64>() / (2 * kept) as f64 / trimmed_variance(trim)).sqrt().max(MIN_NOISE)
}

/// The variance of a standard normal distribution without the share `trim` of each tail.
fn trimmed_variance(trim: f64) -> f64 {
    if trim == 0.0 {
        return 1.0;
    }
    let edge = Normal::standard().inverse_cdf(1.0 - trim);
    1.0 - 2.0 * edge * Normal::standard().pdf(edge) / (1.0 - 2.0 * trim)
}
