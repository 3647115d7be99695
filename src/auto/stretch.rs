//! A stretch of probes, and its robust level.

use std::ops::Range;

use crate::Profile;
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// Levels are Student-t estimates with this many degrees of freedom: 95% efficient on Gaussian noise.
pub const ROBUST_DF: f64 = 5.0;
/// The sample's scale counts as this many probes in a stretch's own.
const SCALE_PRIOR_PROBES: f64 = 20.0;
const REWEIGHTINGS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    pub start: usize,
    pub stop: usize,
    pub level: f64,
    /// The Student-t scale of a probe of weight 1.
    pub scale: f64,
    /// Of all its probes together.
    pub weight: f64,
}

impl Stretch {
    /// `scale` is the whole sample's.
    pub fn fit(profile: &Profile, probes: Range<usize>, scale: f64) -> Self {
        dispatch(Fit { profile, probes, scale })
    }

    pub fn probes(&self) -> Range<usize> {
        self.start..self.stop
    }

    pub fn len(&self) -> usize {
        self.stop - self.start
    }

    /// A probe's distance from the level, in scales, squared.
    pub fn misfit(&self, profile: &Profile, probe: usize) -> f64 {
        profile.weight(probe) * ((profile.values()[probe] - self.level) / self.scale).powi(2)
    }
}

/// The weighted mean of the levels; NaN if there are none.
pub fn mean_level<'a>(stretches: impl IntoIterator<Item = &'a Stretch>) -> f64 {
    let add = |(sum, weight), part: &Stretch| (sum + part.level * part.weight, weight + part.weight);
    let (sum, weight) = stretches.into_iter().fold((0.0, 0.0), add);
    sum / weight
}

struct Fit<'a> {
    profile: &'a Profile<'a>,
    probes: Range<usize>,
    scale: f64,
}

impl WithSimd for Fit<'_> {
    type Output = Stretch;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Stretch {
        let Self { profile, probes, scale } = self;
        let (values, last_values) = profile.values()[probes.clone()].as_chunks::<LANES>();
        let weights = profile.weights().map(|weights| weights[probes.clone()].as_chunks::<LANES>().0);
        // Lanes past the end have no weight.
        let mut last = ([0.0; LANES], [0.0; LANES]);
        for (lane, probe) in (probes.end - last_values.len()..probes.end).enumerate() {
            (last.0[lane], last.1[lane]) = (profile.values()[probe], profile.weight(probe));
        }

        let (mut level, mut variance) = (rough_median(&profile.values()[probes.clone()]), scale * scale);
        let mut weight = 0.0;
        for _ in 0..REWEIGHTINGS {
            let mut sums = [Lanes::splat(simd, 0.0); 4];
            for at in 0..=values.len() {
                let (value, weight) = match values.get(at) {
                    Some(&value) => (value, weights.map_or([1.0; LANES], |weights| weights[at])),
                    None => last,
                };
                let (residual, weight) = (Lanes::new(simd, value) - level, Lanes::new(simd, weight));
                let square = residual * residual;
                let say = weight * (ROBUST_DF + 1.0) / (weight * square * variance.recip() + ROBUST_DF);
                sums = [sums[0] + weight, sums[1] + say, sums[2] + say * residual, sums[3] + say * square];
            }
            let [total, say, first, second] = sums.map(|sum| sum.values.iter().sum::<f64>());
            let step = if say > 0.0 { first / say } else { 0.0 };
            let squares = second - first * step + SCALE_PRIOR_PROBES * scale * scale;
            // Runs of equal values must not make a stretch look free of noise.
            variance = (squares / (probes.len() as f64 - 1.0 + SCALE_PRIOR_PROBES)).max(scale * scale / 4.0);
            (level, weight) = (level + step, total);
        }
        Stretch { start: probes.start, stop: probes.end, level, scale: variance.sqrt(), weight }
    }
}

/// Of a few evenly spread values: a start from which reweighting finds the main level.
fn rough_median(values: &[f64]) -> f64 {
    let mut some = [0.0; 31];
    let count = values.len().min(some.len());
    for (i, value) in some[..count].iter_mut().enumerate() {
        *value = values[(2 * i + 1) * values.len() / (2 * count)];
    }
    some[..count].sort_unstable_by(f64::total_cmp);
    some[count / 2].midpoint(some[(count - 1) / 2])
}
