//! Circular binary segmentation (Olshen et al. 2004; Venkatraman and Olshen 2007).

mod arc;
mod outliers;
mod permutation;
mod sequential;
mod tail;
mod undo;

use std::ops::Range;

use rayon::prelude::*;

use super::Series;
use crate::error::ensure;
use crate::random::{Stream, stream};
use crate::{Monitor, Profile, Result};
pub use arc::{Arc, best_arc};
pub use outliers::{Smoothing, smooth, trimmed_sd};
pub use permutation::{ArcNull, CutNull, Null, Scratch};
pub use undo::Undo;

/// A change of at least this t statistic over so many probes is accepted without permutations. In those,
/// a single outlier could reach the same statistic wherever it fell, and so hide the change.
const CLEAR_T: f64 = 7.0;
const CLEAR_WIDTH: usize = 10;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The significance level at which a change is accepted.
    pub alpha: f64,
    /// The most permutations for one test.
    pub nperm: usize,
    /// Whether long arcs are left to the tail approximation where there are more than `nmin` probes.
    pub hybrid: bool,
    /// The fewest probes of a changed segment.
    pub min_width: usize,
    /// The longest arc that the hybrid method permutes for.
    pub kmax: usize,
    /// The hybrid method serves series of more probes than this.
    pub nmin: usize,
    /// The chance that stopping early wrongly declares a change.
    pub eta: f64,
    pub undo: Undo,
    pub seed: u64,
}

/// The first probe of each segment.
pub fn segment(profile: &Profile, options: &Options, monitor: &Monitor) -> Result<Vec<usize>> {
    profile.require_complete()?;
    ensure!(0 < options.min_width && options.min_width <= options.kmax, "min_width must be from 1 to kmax");
    ensure!(2 * options.kmax < options.nmin, "nmin must be more than twice kmax");
    monitor.expect(profile.values().len());
    let splitter = Splitter { all: Series::of(profile), options, monitor };
    let sequences: Vec<_> = profile.sequences().collect();
    let starts = sequences.into_par_iter().map(|probes| {
        let starts = splitter.split_fully(probes.clone())?;
        options.undo.apply(splitter.all, starts, probes.end, monitor)
    });
    Ok(starts.collect::<Result<Vec<_>>>()?.concat())
}

/// For each segment, the p-value of the cut at its end, from it and the next segment; NaN for a sequence's last.
pub fn p_values(profile: &Profile, starts: &[usize]) -> Vec<f64> {
    let all = Series::of(profile);
    let edge = |index: usize| starts.get(index).copied().unwrap_or(all.values.len());
    let p_value = |index: usize| {
        let (start, cut, stop) = (edge(index), edge(index + 1), edge(index + 2));
        if profile.offsets().binary_search(&cut).is_ok() {
            return f64::NAN;
        }
        tail::best_cut(Contrast::at_cut(all.part(start..stop), cut - start).t(), stop - start)
    };
    (0..starts.len()).into_par_iter().map(p_value).collect()
}

/// A two-sample comparison of some probes with the rest of a series.
#[derive(Debug, Clone, Copy)]
struct Contrast {
    probes: usize,
    /// The number of probes on the smaller side.
    width: usize,
    /// The sums of squares between the two sides, and in all.
    between: f64,
    total: f64,
}

impl Contrast {
    fn at_cut(series: Series, cut: usize) -> Self {
        let probes = series.values.len();
        let (both, between) = series.part(0..cut).level().merge(series.part(cut..probes).level());
        Self { probes, width: cut.min(probes - cut), between, total: series.squares(both.mean) }
    }

    /// The two-sample t statistic: finite, also where there is no noise.
    fn t(&self) -> f64 {
        let within = (self.total - self.between).max(f64::EPSILON * self.total).max(f64::MIN_POSITIVE);
        (self.between / within * (self.probes - 2) as f64).sqrt()
    }

    fn is_clear(&self) -> bool {
        self.width >= CLEAR_WIDTH && self.t() >= CLEAR_T
    }
}

struct Splitter<'a> {
    all: Series<'a>,
    options: &'a Options,
    monitor: &'a Monitor,
}

impl Splitter<'_> {
    /// Splits until no part has a significant arc. It goes breadth first, so that the stack cannot overflow.
    fn split_fully(&self, sequence: Range<usize>) -> Result<Vec<usize>> {
        let (mut starts, mut unsettled) = (vec![sequence.start], vec![sequence]);
        while !unsettled.is_empty() {
            let found: Vec<_> =
                unsettled.par_iter().map(|probes| self.cuts(probes)).collect::<Result<_>>()?;
            for (probes, cuts) in std::mem::take(&mut unsettled).into_iter().zip(found) {
                if cuts.is_empty() {
                    self.monitor.advance(probes.len())?;
                    continue;
                }
                starts.extend(&cuts);
                let mut start = probes.start;
                unsettled.extend(
                    cuts.into_iter()
                        .chain([probes.end])
                        .map(|stop| std::mem::replace(&mut start, stop)..stop),
                );
            }
        }
        starts.sort_unstable();
        Ok(starts)
    }

    /// The significant ends of the best arc among these probes: none, one or two.
    fn cuts(&self, probes: &Range<usize>) -> Result<Vec<usize>> {
        self.monitor.check()?;
        let series = self.all.part(probes.clone());
        let Some(arc) = best_arc(series, self.options.min_width) else { return Ok(Vec::new()) };
        let mut random = stream(self.options.seed, &[probes.start, probes.end]);
        if !self.arc_is_significant(series, &arc, &mut random)? {
            return Ok(Vec::new());
        }
        let (Range { start, end }, length) = (arc.probes, probes.len());
        let mut cuts = Vec::new();
        if start > 0 && (end == length || self.cut_is_significant(series.part(0..end), start, &mut random)?) {
            cuts.push(probes.start + start);
        }
        if end < length
            && (start == 0
                || self.cut_is_significant(series.part(start..length), end - start, &mut random)?)
        {
            cuts.push(probes.start + end);
        }
        Ok(cuts)
    }

    fn arc_is_significant(&self, series: Series, arc: &Arc, random: &mut Stream) -> Result<bool> {
        let (Options { alpha, hybrid, min_width, kmax, nmin, .. }, probes) =
            (*self.options, series.values.len());
        let width = arc.probes.len().min(probes - arc.probes.len());
        let contrast = Contrast { probes, width, between: arc.between, total: arc.total };
        if contrast.is_clear() {
            return Ok(true);
        }
        let (longest, alpha_left) = if hybrid && probes > nmin {
            (kmax, alpha - tail::long_arcs(contrast.t(), probes, kmax))
        } else {
            (probes / 2, alpha)
        };
        if alpha_left <= 0.0 {
            return Ok(false);
        }
        let null = ArcNull::new(series, arc.between, min_width..=longest, random);
        sequential::is_significant(&null, alpha_left, self.options, random, self.monitor)
    }

    fn cut_is_significant(&self, series: Series, cut: usize, random: &mut Stream) -> Result<bool> {
        let (contrast, options) = (Contrast::at_cut(series, cut), self.options);
        if contrast.width < options.min_width {
            Ok(false)
        } else if contrast.is_clear() {
            Ok(true)
        } else if options.hybrid && contrast.width > options.nmin {
            Ok(tail::two_sided(contrast.t()) <= options.alpha)
        } else {
            sequential::is_significant(
                &CutNull::new(series, cut, random),
                options.alpha,
                options,
                random,
                self.monitor,
            )
        }
    }
}
