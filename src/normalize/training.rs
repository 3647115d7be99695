//! Learns one sample's bias and noise, by fitting them and its large segments in turn.

use std::ops::Range;

use super::bins::Kind;
use super::design::{Design, add_scaled};
use super::fit::{Observations, bounded};
use super::noise_of;
use super::regression::regress;
use super::rows::Rows;
use super::segments::{levels, segment, windows};
use super::variance::{VarianceModel, robust_weight};
use crate::Result;
use crate::stats::median;

/// How often the bias is fitted. The first time, short windows stand in for the segments.
const PASSES: usize = 3;
const WINDOW: usize = 16;

/// A regressor is fitted only if there are so many bins for it.
const BINS_PER_REGRESSOR: usize = 8;

/// The bias and the noise of one kind of bin.
pub(super) struct KindModel {
    pub kind: Kind,
    pub intercept: f64,
    pub regressors: Vec<usize>,
    coefficients: Vec<f64>,
    pub noise: VarianceModel,
}

impl KindModel {
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        self.regressors.iter().copied().zip(self.coefficients.iter().copied())
    }
}

/// The training rows of one kind of bin.
struct Part {
    rows: Vec<usize>,
    columns: Vec<Vec<f32>>,
    priors: Vec<usize>,
    model: KindModel,
}

impl Part {
    fn pick(&self, values: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|&row| values[row]).collect()
    }

    /// For each segment, which of this part's rows lie in it.
    fn within(&self, segments: &[Range<usize>]) -> Vec<Range<usize>> {
        let place = |first: usize| self.rows.partition_point(|&row| row < first);
        segments.iter().map(|rows| place(rows.start)..place(rows.end)).collect()
    }
}

pub(super) struct Training<'a> {
    observations: &'a Observations<'a>,
    rows: Rows,
    parts: Vec<Part>,
    excess: Vec<f64>,
    /// `excess` less the bias as it is fitted so far.
    values: Vec<f64>,
    variances: Vec<f64>,
}

impl<'a> Training<'a> {
    pub fn new(observations: &'a Observations, design: &Design, rows: Rows) -> Self {
        let excess: Vec<_> = rows.bins.iter().map(|&bin| observations.excess(bin)).collect();
        let (mut values, mut variances, mut parts) = (excess.clone(), vec![0.0; excess.len()], Vec::new());
        for kind in Kind::BOTH {
            let (own_rows, bins): (Vec<_>, Vec<_>) = rows
                .bins
                .iter()
                .copied()
                .enumerate()
                .filter(|&(_, bin)| observations.bins.kinds[bin] == kind)
                .unzip();
            if bins.is_empty() {
                continue;
            }
            let (regressors, columns): (Vec<_>, Vec<_>) = (0..design.regressors.len())
                .map(|regressor| (regressor, design.column(regressor, kind, &bins)))
                .filter(|(_, column)| column.iter().any(|&x| x != column[0]))
                .take(bins.len() / BINS_PER_REGRESSOR)
                .unzip();
            let own: Vec<_> = own_rows.iter().map(|&row| excess[row]).collect();
            let (intercept, variance) = (median(&own), noise_of(&own).powi(2));
            for &row in &own_rows {
                (values[row], variances[row]) = (excess[row] - intercept, variance);
            }
            let priors = regressors.iter().map(|&regressor| design.regressors[regressor].prior).collect();
            let noise = VarianceModel::constant(variance);
            let model = KindModel { kind, intercept, regressors, coefficients: Vec::new(), noise };
            parts.push(Part { rows: own_rows, columns, priors, model });
        }
        Self { observations, rows, parts, excess, values, variances }
    }

    pub fn learn(mut self) -> Result<Vec<KindModel>> {
        let mut segments = windows(&self.rows.chromosomes, WINDOW);
        let mut weights = self.fit_noise(&segments);
        for _ in 0..PASSES {
            self.fit_bias(&segments, &weights);
            self.align_kinds(&weights);
            segments = segment(&self.values, &self.variances, &self.rows.chromosomes)?;
            weights = self.fit_noise(&segments);
        }
        Ok(self.parts.into_iter().map(|part| part.model).collect())
    }

    /// Fits the variances to what the segments leave, and returns each row's robust weight.
    fn fit_noise(&mut self, segments: &[Range<usize>]) -> Vec<f64> {
        let levels = levels(&self.values, &self.variances, segments);
        let mut squares = vec![f64::NAN; levels.len()];
        // A level uses up one of its segment's values.
        for rows in segments.iter().filter(|rows| rows.len() > 1) {
            let correction = rows.len() as f64 / (rows.len() - 1) as f64;
            rows.clone().for_each(|row| squares[row] = correction * (self.values[row] - levels[row]).powi(2));
        }
        for part in &mut self.parts {
            let sources_of = |&row: &usize| {
                let bias = self.excess[row] - self.values[row];
                self.observations.sources(self.rows.bins[row], bias + bounded(levels[row]))
            };
            let sources: Vec<_> = part.rows.iter().map(sources_of).collect();
            let (own_squares, own_sources): (Vec<_>, Vec<_>) = part
                .rows
                .iter()
                .map(|&row| squares[row])
                .zip(sources.iter().copied())
                .filter(|(square, _)| !square.is_nan())
                .unzip();
            part.model.noise = part.model.noise.refit(&own_squares, &own_sources);
            part.rows
                .iter()
                .zip(&sources)
                .for_each(|(&row, sources)| self.variances[row] = part.model.noise.variance(sources));
        }
        (0..levels.len())
            .map(|row| robust_weight(self.values[row] - levels[row], self.variances[row]))
            .collect()
    }

    fn fit_bias(&mut self, segments: &[Range<usize>], weights: &[f64]) {
        for part in &mut self.parts {
            let response: Vec<_> =
                part.rows.iter().map(|&row| (self.excess[row] - part.model.intercept) as f32).collect();
            let coefficients =
                regress(&part.columns, &part.priors, &response, &part.pick(weights), &part.within(segments));
            let mut bias = vec![0.0; part.rows.len()];
            part.columns
                .iter()
                .zip(&coefficients)
                .for_each(|(column, &factor)| add_scaled(&mut bias, factor, column));
            let rest: Vec<_> =
                part.rows.iter().zip(bias).map(|(&row, bias)| self.excess[row] - f64::from(bias)).collect();
            (part.model.intercept, part.model.coefficients) = (median(&rest), coefficients);
            part.rows
                .iter()
                .zip(rest)
                .for_each(|(&row, rest)| self.values[row] = rest - part.model.intercept);
        }
    }

    /// Moves the off-target bins to the level of the targets beside them. The medians of the two kinds need not
    /// agree, because the changes cover different shares of them.
    fn align_kinds(&mut self, weights: &[f64]) {
        let [main, off_target] = &mut self.parts[..] else { return };
        let windows = windows(&self.rows.chromosomes, 2 * WINDOW);
        let mean_and_variance = |rows: &[usize]| {
            let total: f64 = rows.iter().map(|&row| weights[row]).sum();
            (rows.iter().map(|&row| weights[row] * self.values[row]).sum::<f64>() / total, 1.0 / total)
        };
        let mut steps = Vec::new();
        for (on, off) in main.within(&windows).into_iter().zip(off_target.within(&windows)) {
            if !on.is_empty() && !off.is_empty() {
                let (on, off) = (mean_and_variance(&main.rows[on]), mean_and_variance(&off_target.rows[off]));
                steps.push((off.0 - on.0, 1.0 / (on.1 + off.1)));
            }
        }
        if let Some(step) = weighted_median(steps) {
            off_target.model.intercept += step;
            off_target.rows.iter().for_each(|&row| self.values[row] -= step);
        }
    }
}

/// Of pairs of a value and its weight.
fn weighted_median(mut pairs: Vec<(f64, f64)>) -> Option<f64> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = pairs.iter().map(|pair| pair.1).sum::<f64>() / 2.0;
    pairs.into_iter().find_map(|(value, weight)| {
        left -= weight;
        (left <= 0.0).then_some(value)
    })
}
