//! Fits one sample's bias, large segments and noise in turn.

use std::ops::Range;

use super::bins::{Bins, Inheritance, Kind, LogSignal, Signal};
use super::design::{Design, Role, add_scaled};
use super::noise_of;
use super::regression::regress;
use super::segments::{levels, segment, windows};
use super::variance::{Sources, VarianceModel, robust_weight};
use crate::Result;
use crate::error::ensure;
use crate::stats::median;

/// How often the bias is fitted. The first time, short windows stand in for the segments.
const PASSES: usize = 3;
const WINDOW: usize = 16;

/// The bias is learnt from at most about so many bins of each kind, which fix it to a twentieth of the noise.
const TRAINING_BINS: usize = 16_000;

/// A regressor is fitted only if there are so many bins for it.
const BINS_PER_REGRESSOR: usize = 8;

/// The sampling noise follows a segment's level within these bounds.
const LEVEL_BOUNDS: (f64, f64) = (-2.0, 1.0);

/// One sample, and what is known of its bins beforehand.
pub(super) struct Observations<'a> {
    pub bins: &'a Bins,
    pub signal: &'a [f64],
    pub measured: &'a [bool],
    /// The signal of a normal sample, up to a constant for each kind of bin. NaN masks a bin.
    pub expected: Vec<f64>,
    /// A quantity that the bin's variance grows with.
    pub spread: Option<Vec<f64>>,
    pub given_weights: Option<&'a [f64]>,
}

impl<'a> Observations<'a> {
    pub fn new(bins: &'a Bins, signal: &'a LogSignal) -> Self {
        let LogSignal { values, measured } = signal;
        Self {
            bins,
            signal: values,
            measured,
            expected: vec![0.0; bins.len()],
            spread: None,
            given_weights: None,
        }
    }

    /// The signal less what was expected, with the bias still in it.
    pub fn excess(&self, bin: usize) -> f64 {
        let weighs = self.given_weights.is_none_or(|weights| weights[bin] > 0.0);
        if weighs { self.signal[bin] - self.expected[bin] } else { f64::NAN }
    }

    fn is_usable(&self, bin: usize) -> bool {
        self.measured[bin] && !self.excess(bin).is_nan()
    }

    /// The sources of a bin's variance, if its signal should lie `shift` above what was expected.
    fn sources(&self, bin: usize, shift: f64) -> Sources {
        let sampling = match (self.bins.signal, self.given_weights) {
            (Signal::LogRatio, weights) => weights.map_or(0.0, |weights| 1.0 / weights[bin]),
            _ => 1.0 / (f64::from(((self.expected[bin] + shift) as f32).exp2()) + 1.0),
        };
        [1.0, sampling, self.spread.as_ref().map_or(0.0, |spread| spread[bin])]
    }
}

/// What the model says of each bin of a sample. Log-ratios and levels have the autosomes' median at 0.
pub(super) struct Fit {
    /// The signal less what was expected and less the bias. NaN where masked.
    pub log_ratios: Vec<f64>,
    pub levels: Vec<f64>,
    pub variances: Vec<f64>,
    /// The part of the bias that the shared patterns explain.
    pub shared: Vec<f64>,
    /// They cover all the bins.
    pub segments: Vec<Range<usize>>,
    pub patterns: usize,
}

impl Fit {
    pub fn of(observations: &Observations, design: &Design) -> Result<Self> {
        let bins = observations.bins;
        let usable = Rows::new(bins, (0..bins.len()).filter(|&bin| observations.is_usable(bin)).collect());
        ensure!(
            !usable.bins.is_empty(),
            "no bin that can be used has {}",
            match bins.signal {
                Signal::LogRatio => "a log-ratio",
                _ => "any read",
            }
        );
        let models = Training::new(observations, design, usable.for_training(bins)).learn()?;

        let (mut bias, mut shared) = (vec![f64::NAN; bins.len()], vec![0.0; bins.len()]);
        for model in &models {
            let is_pattern = |term: &(usize, f64)| design.regressors[term.0].role == Role::Pattern;
            let patterns = design.combine(model.kind, model.terms().filter(is_pattern), bins.len());
            let curves =
                design.combine(model.kind, model.terms().filter(|term| !is_pattern(term)), bins.len());
            for &bin in bins.of_kind(model.kind) {
                shared[bin] = f64::from(patterns[bin]);
                bias[bin] = model.intercept + f64::from(curves[bin]) + shared[bin];
            }
        }
        let variance =
            |bin: usize, shift: f64| match models.iter().find(|model| model.kind == bins.kinds[bin]) {
                Some(model) => model.noise.variance(&observations.sources(bin, bias[bin] + bounded(shift))),
                None => f64::NAN,
            };
        let mut log_ratios: Vec<_> =
            (0..bins.len()).map(|bin| observations.excess(bin) - bias[bin]).collect();
        let values: Vec<_> = usable.bins.iter().map(|&bin| log_ratios[bin]).collect();
        let variances: Vec<_> = usable.bins.iter().map(|&bin| variance(bin, 0.0)).collect();
        let found = segment(&values, &variances, &usable.chromosomes)?;
        let found_levels = levels(&values, &variances, &found);
        let segments = usable.spread(bins, &found);
        let mut levels = vec![0.0; bins.len()];
        segments
            .iter()
            .zip(&found)
            .for_each(|(bins, rows)| levels[bins.clone()].fill(found_levels[rows.start]));

        let final_variance = |bin: usize| {
            let at_level = variance(bin, levels[bin]);
            // The log of a count has a long lower tail. A bin far down in it gets the variance of the fewer reads
            // that it holds, which makes its z-score about the signed root of the Poisson deviance.
            let shortfall = log_ratios[bin] - levels[bin] + 1.5 * at_level.sqrt();
            if shortfall < 0.0 { variance(bin, levels[bin] + 0.8 * shortfall) } else { at_level }
        };
        let variances = (0..bins.len()).map(final_variance).collect();
        let centre = usable.baseline(&found_levels);
        log_ratios.iter_mut().chain(&mut levels).for_each(|value| *value -= centre);
        let patterns = |model: &KindModel| {
            model
                .regressors
                .iter()
                .filter(|&&regressor| design.regressors[regressor].role == Role::Pattern)
                .count()
        };
        Ok(Self {
            log_ratios,
            levels,
            variances,
            shared,
            segments,
            patterns: models.iter().map(patterns).max().unwrap_or(0),
        })
    }
}

fn bounded(level: f64) -> f64 {
    level.clamp(LEVEL_BOUNDS.0, LEVEL_BOUNDS.1)
}

/// Some of the bins, in genome order.
struct Rows {
    bins: Vec<usize>,
    /// The rows of each chromosome that has any.
    chromosomes: Vec<Range<usize>>,
    inheritance: Vec<Inheritance>,
}

impl Rows {
    fn new(all: &Bins, bins: Vec<usize>) -> Self {
        let row = |first: usize| bins.partition_point(|&bin| bin < first);
        let (chromosomes, inheritance) = all
            .chromosomes()
            .map(|(bins, how)| (row(bins.start)..row(bins.end), how))
            .filter(|(rows, _)| !rows.is_empty())
            .unzip();
        Self { bins, chromosomes, inheritance }
    }

    /// Evenly spaced runs of each kind of bin. Y is left out if it can be, as it may hold stray reads only.
    fn for_training(&self, all: &Bins) -> Self {
        let only_y = self.inheritance.iter().all(|&how| how == Inheritance::OneSex);
        let kept = self
            .chromosomes
            .iter()
            .zip(&self.inheritance)
            .filter(|(_, how)| only_y || **how != Inheritance::OneSex);
        let strides = Kind::BOTH.map(|kind| {
            self.bins.iter().filter(|&&bin| all.kinds[bin] == kind).count().div_ceil(TRAINING_BINS)
        });
        let (mut seen, mut bins) = ([0; 2], Vec::new());
        for &bin in kept.flat_map(|(rows, _)| &self.bins[rows.clone()]) {
            let kind = all.kinds[bin] as usize;
            if (seen[kind] / WINDOW).is_multiple_of(strides[kind]) {
                bins.push(bin);
            }
            seen[kind] += 1;
        }
        Self::new(all, bins)
    }

    /// The median over the autosomes, or over all rows if there are no others.
    fn baseline(&self, values: &[f64]) -> f64 {
        let autosomes =
            self.chromosomes.iter().zip(&self.inheritance).filter(|(_, how)| **how == Inheritance::Autosomal);
        let autosomal: Vec<_> = autosomes.flat_map(|(rows, _)| &values[rows.clone()]).copied().collect();
        median(if autosomal.is_empty() { values } else { &autosomal })
    }

    /// Segments of these rows as segments of all the bins.
    fn spread(&self, all: &Bins, segments: &[Range<usize>]) -> Vec<Range<usize>> {
        let inner = segments[1..].iter().map(|rows| self.bins[rows.start]);
        let edges: Vec<_> = [0].into_iter().chain(inner).chain([all.len()]).collect();
        edges.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }
}

/// The bias and the noise of one kind of bin.
struct KindModel {
    kind: Kind,
    intercept: f64,
    regressors: Vec<usize>,
    coefficients: Vec<f64>,
    noise: VarianceModel,
}

impl KindModel {
    fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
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

struct Training<'a> {
    observations: &'a Observations<'a>,
    rows: Rows,
    parts: Vec<Part>,
    excess: Vec<f64>,
    /// `excess` less the bias as it is fitted so far.
    values: Vec<f64>,
    variances: Vec<f64>,
}

impl<'a> Training<'a> {
    fn new(observations: &'a Observations, design: &Design, rows: Rows) -> Self {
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

    fn learn(mut self) -> Result<Vec<KindModel>> {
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
            part.model.noise = VarianceModel::fit(&own_squares, &own_sources).unwrap_or(part.model.noise);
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
