//! What the broad levels and the waves leave of each probe, and what predicts the size of its noise.

use std::ops::Range;

use crate::auto::Study;
use crate::auto::broad::{BroadFit, Levels};
use crate::auto::scale::MEAN_DEVIATION;
use crate::auto::stretch::Stretch;

/// A constant, the probe's stated precision, its depth, its level, and the noise of its surroundings and of its two neighbours.
pub const PREDICTORS: usize = 6;
/// No regression makes a probe's noise less than this share of what was measured around it.
const LEAST_FACTOR: f32 = 0.3;

/// Neighbouring probes of one sequence.
#[derive(Debug)]
pub struct Residuals {
    pub probes: Range<usize>,
    /// In the standard deviations that were measured before segmenting.
    pub z: Vec<f32>,
    predictors: [Vec<f32>; PREDICTORS],
}

impl Residuals {
    pub fn new(study: &Study, fit: &BroadFit, levels: &Levels, probes: Range<usize>) -> Self {
        let (settings, first) = (study.settings, probes.start);
        let (values, inverse_sds) =
            (&study.signal.values[probes.clone()], &study.signal.inverse_sds[probes.clone()]);
        let clip = settings.clip as f32;
        let (mut z, mut heights) = (vec![0.0f32; probes.len()], vec![0.0f32; probes.len()]);
        for (segment, own) in overlapping(&levels.segments, &probes) {
            heights[own.clone()].fill(segment.level.abs().min(1.0) as f32);
            for at in own {
                z[at] = (values[at] - segment.level) as f32 * inverse_sds[at];
            }
        }

        // The wave under a probe is its neighbours' mean, as far as waves make such a mean vary.
        let mut weights: Vec<f32> = inverse_sds.iter().map(|inverse| inverse * inverse).collect();
        overlapping(&fit.short_pieces, &probes).for_each(|(_, own)| weights[own].fill(0.0));
        let weighted: Vec<f32> =
            (0..z.len()).map(|at| weights[at] * z[at].clamp(-clip, clip) / inverse_sds[at]).collect();
        let share = 1.0 - fit.waves.redundancy(2 * settings.wave_reach).recip() as f32;
        let (sums, totals) =
            (neighbour_sums(&weighted, settings.wave_reach), neighbour_sums(&weights, settings.wave_reach));
        for at in 0..z.len() {
            let wave = share * sums[at] / (totals[at] + inverse_sds[at] * inverse_sds[at]);
            z[at] -= wave * inverse_sds[at];
        }

        // Fragments that span neighbouring probes correlate their noise and blur short changes alike, so each probe
        // loses an echo of its neighbours. An outlier makes no echo, so it is held to one standard deviation.
        let echo_share = fit.waves.correlation as f32 / 2.0;
        let echoes: Vec<f32> = z.iter().map(|z| (echo_share * z).clamp(-1.0, 1.0)).collect();
        z.iter_mut().zip(neighbour_sums(&echoes, 1)).for_each(|(z, echo)| *z -= echo);

        let sizes: Vec<f32> = z.iter().map(|z| z.abs().min(clip) / MEAN_DEVIATION as f32 - 1.0).collect();
        let excess_noise =
            |reach: usize| neighbour_sums(&sizes, reach).iter().map(|sum| sum / (2 * reach) as f32).collect();

        let typical_sd = study.signal.typical_sd as f32;
        let predictors = [
            vec![1.0; z.len()],
            inverse_sds.iter().map(|inverse| (typical_sd * inverse).min(clip) - 1.0).collect(),
            (0..z.len()).map(|at| study.shallowness(first + at).min(clip)).collect(),
            heights,
            excess_noise(settings.noise_reach),
            excess_noise(1),
        ];
        Self { probes, z, predictors }
    }
}

/// The stretches that overlap `probes`, each with its part of them, counted from their start.
pub fn overlapping<'a>(
    stretches: &'a [Stretch],
    probes: &Range<usize>,
) -> impl Iterator<Item = (&'a Stretch, Range<usize>)> + use<'a> {
    let Range { start, end } = *probes;
    let from_first = stretches[stretches.partition_point(|stretch| stretch.stop <= start)..].iter();
    let inside = from_first.take_while(move |stretch| stretch.start < end);
    inside.map(move |stretch| (stretch, stretch.start.max(start) - start..stretch.stop.min(end) - start))
}

/// For each term, the sum of up to `reach` terms on either side of it.
fn neighbour_sums(terms: &[f32], reach: usize) -> Vec<f32> {
    // Each pass doubles the width of the partial sums, and the binary digits of `reach` say which to add.
    let mut partial = [&vec![0.0; reach], terms, &vec![0.0; reach]].concat();
    let mut one_side = vec![0.0f32; terms.len() + reach + 1];
    let (mut width, mut covered) = (1, 0);
    while covered < reach {
        if reach & width != 0 {
            one_side.iter_mut().zip(&partial[covered..]).for_each(|(sum, part)| *sum += part);
            covered += width;
        }
        if covered < reach {
            partial = partial.iter().zip(&partial[width..]).map(|(a, b)| a + b).collect();
        }
        width *= 2;
    }
    one_side.iter().zip(&one_side[reach + 1..]).map(|(before, after)| before + after).collect()
}

/// The linear regression of the size of a probe's noise on its predictors.
#[derive(Debug, Clone)]
pub struct NoiseRegression([f32; PREDICTORS]);

/// Each row holds a predictor's products with every predictor, and then with the size of the noise.
pub type NormalEquations = [[f64; PREDICTORS + 1]; PREDICTORS];

impl NoiseRegression {
    pub const FLAT: Self = Self([1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);

    /// For each probe, how many times the standard deviation that was measured before segmenting it has.
    pub fn factors(&self, residuals: &Residuals) -> Vec<f32> {
        let mut factors = vec![0.0f32; residuals.z.len()];
        for (slope, predictor) in self.0.iter().zip(&residuals.predictors) {
            factors.iter_mut().zip(predictor).for_each(|(factor, value)| *factor += slope * value);
        }
        factors.iter_mut().for_each(|factor| *factor = factor.max(LEAST_FACTOR));
        factors
    }

    /// Each probe counts by its chance of being `unchanged`, and by less where its noise is large.
    pub fn equations(
        residuals: &Residuals,
        factors: &[f32],
        unchanged: &[f32],
        clip: f32,
    ) -> NormalEquations {
        let sizes: Vec<f32> = residuals
            .z
            .iter()
            .zip(factors)
            .map(|(z, factor)| z.abs().min(clip * factor) / MEAN_DEVIATION as f32)
            .collect();
        let weights: Vec<f32> =
            unchanged.iter().zip(factors).map(|(chance, factor)| chance / (factor * factor)).collect();
        std::array::from_fn(|row| {
            let weighted: Vec<f32> =
                residuals.predictors[row].iter().zip(&weights).map(|(a, b)| a * b).collect();
            std::array::from_fn(|column| dot(&weighted, residuals.predictors.get(column).unwrap_or(&sizes)))
        })
    }

    /// Ridge regression, in which [`Self::FLAT`] counts as `prior_probes`.
    pub fn solve(parts: impl Iterator<Item = NormalEquations>, prior_probes: f64) -> Self {
        let mut rows = [[0.0; PREDICTORS + 1]; PREDICTORS];
        for part in parts {
            rows.as_flattened_mut().iter_mut().zip(part.as_flattened()).for_each(|(sum, term)| *sum += term);
        }
        (0..PREDICTORS).for_each(|at| rows[at][at] += prior_probes);
        rows[0][PREDICTORS] += prior_probes;
        // The matrix is positive definite, so Gauss-Jordan elimination needs no pivoting.
        for at in 0..PREDICTORS {
            let pivot = rows[at].map(|entry| entry / rows[at][at]);
            rows = rows.map(|row| std::array::from_fn(|column| row[column] - row[at] * pivot[column]));
            rows[at] = pivot;
        }
        Self(rows.map(|row| row[PREDICTORS] as f32))
    }
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    const WIDTH: usize = 16;
    let ((a, last_a), (b, last_b)) = (a.as_chunks::<WIDTH>(), b.as_chunks::<WIDTH>());
    let mut sums = [0.0f32; WIDTH];
    for (a, b) in a.iter().zip(b) {
        (0..WIDTH).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.into_iter().chain(last_a.iter().zip(last_b).map(|(a, b)| a * b)).map(f64::from).sum()
}
