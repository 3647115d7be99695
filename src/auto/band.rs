//! How far from the baseline a level must lie to count as a change.

use std::iter::repeat_n;

use super::Probes;
use super::noise::{Noise, robust_variance};
use super::stretch::Stretch;

/// A change must stand this many standard deviations above the waves,
const WAVE_DEVIATIONS: f64 = 4.0;
/// measured over this many probes, or a quarter of a sequence if that is less.
const WAVE_PROBES: usize = 128;
/// About one copy changed in 11% and in 28% of the cells.
pub const NARROWEST: f64 = 0.08;
const WIDEST: f64 = 0.2;
/// Sequences this short hide their waves, so for them the narrowest band is the customary threshold.
const SPARSE_PROBES: f64 = 100.0;
const SPARSE_BAND: f64 = 0.15;

/// Waves show within segments, and as the distances of the `neutral` ones from the baseline.
pub fn width(probes: &Probes, noise: &Noise, neutral: &[Stretch], baseline: f64) -> f64 {
    let per_sequence = probes.trained_len() / probes.trained().count();
    let length = (per_sequence / 4).clamp(1, WAVE_PROBES);
    let offsets =
        neutral.iter().flat_map(|part| repeat_n((part.level - baseline).powi(2), part.len() / length));
    let offsets: Vec<_> = offsets.collect();
    let between = if offsets.is_empty() { 0.0 } else { robust_variance(&offsets) };
    let least = NARROWEST + (SPARSE_BAND - NARROWEST) * (SPARSE_PROBES / per_sequence as f64).min(1.0);
    (WAVE_DEVIATIONS * (noise.wave_variance(length) + between).sqrt()).clamp(least, WIDEST)
}
