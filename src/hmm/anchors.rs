//! Finds the levels at which a profile's losses and gains lie, to anchor the priors of every HMM.
//!
//! Short deep changes stand out among the medians of a few probes, and long shallow ones among the medians of
//! hundreds. So blocks of 3, 9, 27 and more probes are each tested against the scatter of their own size, which
//! includes any waves. For each side, the size that finds the most changed probes gives the levels.

use crate::Profile;
use crate::stats::{MAD_TO_SD, median};

/// The largest blocks hold 3 to this power probes.
const LARGEST_SCALE: u32 = 6;
/// With fewer blocks than this, their scatter is extrapolated from the smaller ones.
const FEWEST_BLOCKS: usize = 12;
/// Smaller offsets of whole chromosomes are common artefacts, unless they far exceed the noise.
const SMALLEST_CHANGE: f64 = 0.15;

/// The changed levels on one side of the baseline, as distances from it.
#[derive(Debug, Clone, PartialEq)]
pub struct Anchors {
    noise: f64,
    /// The distances of the blocks that count as changed, in rising order.
    distances: Vec<f64>,
    /// The distance from which a block counted as changed.
    threshold: f64,
}

impl Anchors {
    /// The anchors of the losses and of the gains. `noise` is the standard deviation of a probe.
    pub fn of(profile: &Profile, noise: f64) -> [Self; 2] {
        let observed: Vec<_> = profile.values().iter().copied().filter(|value| !value.is_nan()).collect();
        let triples: Vec<_> =
            observed.as_chunks().0.iter().map(|&[a, b, c]| a.min(b).max(a.max(b).min(c))).collect();
        let mut best = [(); 2].map(|()| (0, Self { noise, distances: Vec::new(), threshold: 3.0 * noise }));
        let mut scatter = noise;
        for size in (0..LARGEST_SCALE).map(|scale| 3usize.pow(scale)).filter(|&size| size <= triples.len()) {
            let levels = block_medians(&triples, size);
            scatter = (scatter / 3f64.sqrt()).max(scatter_of(&levels));
            // The largest of n Gaussian values is about sqrt(2 ln n) deviations out, and 2 more make it rare.
            let significant = scatter * (2.0 + (2.0 * (levels.len() as f64).ln()).sqrt());
            let threshold = significant.max(SMALLEST_CHANGE).min(3.0 * noise);
            for ((most, anchors), sign) in best.iter_mut().zip([-1.0, 1.0]) {
                let distances: Vec<_> = levels
                    .iter()
                    .map(|level| sign * level)
                    .filter(|&distance| distance > threshold)
                    .collect();
                if distances.len() * size > *most {
                    (*most, *anchors) = (distances.len() * size, Self { noise, distances, threshold });
                }
            }
        }
        best.map(|(_, mut anchors)| {
            anchors.distances.sort_unstable_by(f64::total_cmp);
            anchors
        })
    }

    /// Rising distances for `count` states: even quantiles of the changed levels, at least the noise apart.
    pub fn levels(&self, count: usize) -> Vec<f64> {
        let mut levels: Vec<f64> = Vec::new();
        for rank in 0..count {
            let quantile = self.distances.get(self.distances.len() * (2 * rank + 1) / (2 * count));
            let level = quantile.copied().unwrap_or(5.0 * self.noise);
            levels.push(match levels.last() {
                Some(previous) => level.max(previous + self.noise),
                // A state far out would miss one-copy changes, whereas a near one still calls the deep ones.
                None => level.min((6.0 * self.noise).max(1.0)),
            });
        }
        levels
    }

    /// How near the mean of any of `count` states may come to the baseline. Nearer, it would describe waves.
    pub fn min_change(&self, count: usize) -> f64 {
        self.levels(count).first().map_or(0.0, |nearest| self.threshold.max(nearest * 2.0 / 3.0))
    }
}

fn block_medians(values: &[f64], size: usize) -> Vec<f64> {
    let middle = |block: &mut [f64]| *block.select_nth_unstable_by(size / 2, f64::total_cmp).1;
    values.to_vec().chunks_exact_mut(size).map(middle).collect()
}

/// The standard deviation of unchanged blocks. Blocks two apart share less of a wave than neighbours do.
fn scatter_of(levels: &[f64]) -> f64 {
    if levels.len() < FEWEST_BLOCKS {
        return 0.0;
    }
    let differences: Vec<_> = levels.windows(3).map(|three| (three[2] - three[0]).abs()).collect();
    median(&differences) * MAD_TO_SD / std::f64::consts::SQRT_2
}
