//! Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021).

use statrs::distribution::{ContinuousCDF, Normal};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Diagnosis {
    /// The larger of the R-hats of the draws and of their distances from the median.
    pub rhat: f64,
    pub ess: f64,
}

pub struct Diagnoser {
    draws: usize,
    /// The normal score of every rank and of every mean of two neighbouring ranks.
    scores: Vec<f64>,
}

impl Diagnoser {
    /// Prepares for so many chains of at least four draws each.
    pub fn new(chains: usize, draws: usize) -> Self {
        let count = chains * (draws / 2 * 2);
        let score = |twice: usize| {
            Normal::standard().inverse_cdf((twice as f64 / 2.0 + 0.625) / (count as f64 + 0.25))
        };
        Self { draws, scores: (0..2 * count - 1).map(score).collect() }
    }

    /// `draws` holds one chain after another.
    pub fn diagnose(&self, draws: &[f64]) -> Diagnosis {
        let half = self.draws / 2;
        let halves = draws
            .chunks(self.draws)
            .flat_map(|chain| chain[..half].iter().chain(&chain[self.draws - half..]));
        let mut sorted: Vec<(f64, usize)> = halves.copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let bulk = Halves::new(self.normal_scores(&sorted), half);

        let middle = sorted.len() / 2;
        let median = f64::midpoint(sorted[middle - 1].0, sorted[middle].0);
        sorted.iter_mut().for_each(|(value, _)| *value = (*value - median).abs());
        // Two sorted runs, which the stable sort only merges.
        sorted[..middle].reverse();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let folded = Halves::new(self.normal_scores(&sorted), half);
        Diagnosis { rhat: bulk.rhat().max(folded.rhat()), ess: bulk.ess() }
    }

    /// From sorted values and their places, the scores in the order of the places.
    fn normal_scores(&self, sorted: &[(f64, usize)]) -> Vec<f64> {
        let (mut scores, mut rank) = (vec![0.0; sorted.len()], 0);
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            for &(_, place) in ties {
                scores[place] = self.scores[2 * rank + ties.len() - 1];
            }
            rank += ties.len();
        }
        scores
    }
}

/// Half chains, each less its mean.
struct Halves {
    centred: Vec<f64>,
    length: usize,
    within: f64,
    /// The estimate of the posterior variance that includes the differences between chains.
    overall: f64,
}

impl Halves {
    fn new(mut centred: Vec<f64>, length: usize) -> Self {
        let (count, size) = ((centred.len() / length) as f64, length as f64);
        let mut means = Vec::new();
        for half in centred.chunks_mut(length) {
            let mean = half.iter().sum::<f64>() / size;
            half.iter_mut().for_each(|value| *value -= mean);
            means.push(mean);
        }
        let grand = means.iter().sum::<f64>() / count;
        let between = means.iter().map(|mean| (mean - grand).powi(2)).sum::<f64>() / (count - 1.0);
        let variance = dot(&centred, &centred) / (count * size);
        // The floor keeps the ratios finite for chains that never moved.
        let within = (variance * size / (size - 1.0)).max(f64::EPSILON);
        Self { centred, length, within, overall: (variance + between).max(f64::EPSILON) }
    }

    fn rhat(&self) -> f64 {
        (self.overall / self.within).sqrt()
    }

    fn autocorrelation(&self, lag: usize) -> f64 {
        let products: f64 =
            self.centred.chunks(self.length).map(|half| dot(&half[..self.length - lag], &half[lag..])).sum();
        1.0 - (self.within - products / self.centred.len() as f64) / self.overall
    }

    /// Geyer's initial monotone sequence: sums of pairs of autocorrelations, while they are positive.
    fn ess(&self) -> f64 {
        let (mut even, mut pair) = (1.0, 1.0 + self.autocorrelation(1));
        let (mut autocorrelation_time, mut least, mut lag) = (-1.0, f64::INFINITY, 2);
        while lag + 2 < self.length && pair > 0.0 {
            least = least.min(pair);
            autocorrelation_time += 2.0 * least;
            even = self.autocorrelation(lag);
            pair = even + self.autocorrelation(lag + 1);
            lag += 2;
        }
        let count = self.centred.len() as f64;
        count
            / (autocorrelation_time + if pair < 0.0 { even.max(0.0) } else { even })
                .max(count.log10().recip())
    }
}

/// The dot product, in eight partial sums, which the compiler can vectorise.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums =
        a.iter().zip(b).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|at| sums[at] + a[at] * b[at]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
