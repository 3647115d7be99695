//! Two ways to get further than a step of EM. The trainer keeps their result only if the log-posterior rises.

use statrs::function::gamma::digamma;

use super::{EmissionPrior, Emissions, Expectations, Hmm, Outliers};
use crate::Result;

/// The degrees of freedom are learnt within this range. At its upper end the tails are as good as Gaussian.
const DF_RANGE: [f64; 2] = [3.0, 100.0];
/// No extrapolation changes a logarithm by more than this, so that no probability collapses to 0.
const LONGEST_JUMP: f64 = 3.0;

/// Moves the degrees of freedom of `next`, the EM update of `old`, by a step of Fisher scoring on `1 / df`.
///
/// EM itself needs hundreds of passes for them, because heavier tails and a smaller scale nearly cancel.
pub(super) fn score_df(
    old: &Emissions,
    expected: &Expectations,
    next: &Emissions,
    priors: &[EmissionPrior],
    penalty: f64,
    damping: f64,
) -> Result<Emissions> {
    let Some(df) = old.df else { return Ok(next.clone()) };
    let (mut mass, mut squared_z, mut log_spread) = (0.0, 0.0, 0.0);
    for (moments, density) in expected.moments.iter().zip(&old.densities) {
        mass += moments.mass;
        squared_z += moments.second * density.precision;
        log_spread += moments.log_spread;
    }
    let digammas = digamma((df + 1.0) / 2.0) - digamma(df / 2.0);
    let df_score = (mass * digammas - log_spread + (squared_z - mass) / df) / 2.0;
    let prior_score =
        |(state, prior): (usize, &EmissionPrior)| prior.log_sd_score(old.means[state], old.sds[state]);
    let log_scale_score = squared_z - mass + priors.iter().enumerate().map(prior_score).sum::<f64>();
    // The best log-scale falls by `coupling` for each unit of `1 / df`. The information that remains about
    // `1 / df` needs trigamma functions, and this ratio is within a tenth of it.
    let (coupling, information) = (df / (df + 1.0), (mass + 1.0) * 1.5 * df / (df + 2.5));
    let step = damping
        * ((-df * df * df_score - penalty - coupling * log_scale_score) / information).clamp(-0.1, 0.1);
    let inverse = (df.recip() + step).clamp(DF_RANGE[1].recip(), DF_RANGE[0].recip());
    let factor = (-coupling * (inverse - df.recip())).exp();
    let sds = next.sds.iter().map(|sd| (sd * factor).max(Emissions::MIN_SD)).collect();
    Emissions::with_outliers(next.means.clone(), sds, Some(inverse.recip()), next.outliers.clone())
}

/// Squared extrapolation of EM's path (SQUAREM: Varadhan and Roland 2008).
pub(super) struct Squarem {
    /// The coordinates of the models since the last extrapolation.
    path: Vec<Vec<f64>>,
    /// It grows while extrapolations succeed, and shrinks when one fails.
    max_step: f64,
}

impl Squarem {
    pub fn new() -> Self {
        Self { path: Vec::new(), max_step: 4.0 }
    }

    pub fn reject(&mut self) {
        self.path.clear();
        self.max_step = (self.max_step / 16.0).max(2.0);
    }

    /// Takes the next model on EM's path, and at every third returns one further along.
    pub fn extrapolate(&mut self, next: &Hmm, expected: &Expectations) -> Option<Hmm> {
        self.path.push(coordinates(next));
        if self.path.len() < 3 {
            return None;
        }
        let [first, second, third] = <[_; 3]>::try_from(std::mem::take(&mut self.path)).ok()?;
        let change = |at: usize| second[at] - first[at];
        let curvature = |at: usize| third[at] - 2.0 * second[at] + first[at];
        // Without weights, the contexts that the data never visit would set the step.
        let weights = information(next.emissions(), expected);
        let norm = |term: &dyn Fn(usize) -> f64| -> f64 {
            weights.iter().enumerate().map(|(at, weight)| weight * term(at).powi(2)).sum()
        };
        let step =
            Some((norm(&change) / norm(&curvature)).sqrt()).filter(|&step| step > 1.0)?.min(self.max_step);
        if step == self.max_step {
            self.max_step *= 4.0;
        }
        let target = (0..first.len()).map(|at| {
            let far = first[at] + 2.0 * step * change(at) + step * step * curvature(at);
            far.clamp(third[at] - LONGEST_JUMP, third[at] + LONGEST_JUMP)
        });
        from_coordinates(next, target).ok()
    }
}

/// The parameters on scales without bounds: log-probabilities, means, log-scales, `1 / df`, the log outlier rate.
fn coordinates(model: &Hmm) -> Vec<f64> {
    let emissions = model.emissions();
    (model.tables().iter().flatten().map(|cell| cell.ln()))
        .chain(emissions.means.iter().copied())
        .chain(emissions.sds.iter().map(|sd| sd.ln()))
        .chain(emissions.df.map(f64::recip))
        .chain(emissions.outliers().map(|outliers| outliers.rate.ln()))
        .collect()
}

/// Roughly the Fisher information of each coordinate, if the states were known.
fn information(emissions: &Emissions, expected: &Expectations) -> Vec<f64> {
    let states = || expected.moments.iter();
    (expected.counts.iter().flatten().copied())
        .chain(
            states().zip(&emissions.densities).map(|(moments, density)| moments.weight * density.precision),
        )
        .chain(states().map(|moments| 2.0 * moments.mass))
        .chain(emissions.df.map(|_| states().map(|moments| moments.mass).sum()))
        .chain(emissions.outliers().map(|_| states().map(|moments| moments.outliers).sum()))
        .collect()
}

/// A model of the same form as `like`.
fn from_coordinates(like: &Hmm, mut coordinates: impl Iterator<Item = f64>) -> Result<Hmm> {
    let (states, emissions) = (like.states(), like.emissions());
    let mut tables = like.tables().to_vec();
    for row in tables.iter_mut().flat_map(|table| table.chunks_mut(states)) {
        row.iter_mut().zip(&mut coordinates).for_each(|(cell, log)| *cell = log.exp());
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|cell| *cell /= total);
    }
    let means = coordinates.by_ref().take(states).collect();
    let sds = coordinates.by_ref().take(states).map(f64::exp).collect();
    // Degrees of freedom that did not move keep their exact value, which may lie outside the learnt range.
    let df = emissions.df.and_then(|df| {
        let inverse = coordinates.next()?;
        let moved = (inverse - df.recip()).abs() > 1e-12;
        Some(if moved { inverse.clamp(DF_RANGE[1].recip(), DF_RANGE[0].recip()).recip() } else { df })
    });
    let outliers = emissions.outliers.clone().zip(coordinates.next());
    let outliers = outliers.map(|(outliers, log)| Outliers { rate: log.exp(), ..outliers });
    Hmm::new(tables, Emissions::with_outliers(means, sds, df, outliers)?)
}
