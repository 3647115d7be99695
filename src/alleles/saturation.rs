//! Learns how an array's fractions shrink where its signal is weak.
//!
//! On real arrays the homozygous sites of a loss lie further from 0 and 1 than those of a gain, because
//! background and saturation weigh differently there. The same causes shrink slight imbalances, which would
//! pass for a lower purity. A platform whose homozygous sites stay in place at every level has neither.

use std::ops::Range;

use super::Settings;
use super::genotypes::{Layout, Pairing, Selection};
use super::level_track::LevelTrack;
use super::sites::Signal;
use crate::stats::median;

/// The sites of a segment that are looked at, and the fewest homozygous ones that give their place.
const MOST_SITES: usize = 256;
const LEAST_SITES: usize = 20;
/// Sites count as homozygous up to this many of their scales beyond their median.
const HOMOZYGOUS_REACH: f64 = 2.5;
/// The error of the homozygous sites' place that no number of them reduces.
const PLACE_ERROR: f64 = 0.005;
/// Homozygous sites move no further than this, and then only where no copy is left.
const GREATEST_DRIFT: f64 = 0.1;

/// How much weaker the signal is at `level` than at `typical`: 1 for half as strong.
pub(super) fn weakness(level: f64, typical: f64) -> f64 {
    (typical - level).min(4.0).exp2() - 1.0
}

/// The factor by which imbalances shrink at a weakness.
pub(super) fn dilution(saturation: f64, weakness: f64) -> f64 {
    (1.0 + saturation * weakness).max(0.5)
}

/// The saturation, and how far it moves the homozygous sites of each segment inward.
#[derive(Debug, Default)]
pub(super) struct Saturation {
    pub value: f64,
    pub drifts: Vec<(Range<usize>, f64)>,
}

impl Saturation {
    /// Regresses the inverse of each segment's span on its weakness. Where the levels hardly differ, the
    /// result stays near the background, as it is on the real arrays that we know.
    pub fn learn(
        layout: &Layout,
        selection: &Selection,
        levels: &LevelTrack,
        segments: &[Range<usize>],
        settings: &Settings,
    ) -> Self {
        let Signal::Fractions(fractions) = layout.sites.sample else { return Self::default() };
        let (platform, probes) = (&selection.platform, layout.sites.probes);
        let level = |segment: &Range<usize>| levels.level(levels.sums(segment.clone())).value;
        let total: f64 = segments.iter().map(|segment| segment.len() as f64).sum();
        let typical =
            segments.iter().map(|segment| segment.len() as f64 * level(segment)).sum::<f64>() / total;
        let (span, background) = (platform.span(), platform.scale().background());
        let scale = f64::midpoint(platform.homozygous_scale[0], platform.homozygous_scale[1]);
        let may_be_homozygous = |&site: &usize| {
            selection.pairing != Pairing::Paired || selection.sites.binary_search(&(site as u32)).is_err()
        };

        // The weighted sums of 1, x, y, x² and xy.
        let mut sums = [0.0; 5];
        for segment in segments {
            let [first, end] = [segment.start, segment.end]
                .map(|probe| probes.partition_point(|&own| (own as usize) < probe));
            let sites = (first..end).step_by((end - first) / MOST_SITES + 1).filter(may_be_homozygous);
            let inward: Vec<f64> = sites.map(|site| 0.5 - (fractions[site] - 0.5).abs()).collect();
            let Some((place, count)) = homozygous_place(&inward, background / 2.0, scale) else { continue };
            let (x, y) = (weakness(level(segment), typical), span / (1.0 - 2.0 * place));
            let weight = span * span / 4.0 / (2.0 * scale * scale / count as f64 + PLACE_ERROR * PLACE_ERROR);
            if x < 1.0 {
                sums.iter_mut().zip([1.0, x, y, x * x, x * y]).for_each(|(sum, term)| *sum += weight * term);
            }
        }
        let [weight, x, y, xx, xy] = sums;
        let centred = |product: f64, one: f64, other: f64| product - one * other / weight.max(1.0);
        let prior_precision =
            (settings.saturation_error.0 + settings.saturation_error.1 * background).powi(-2);
        let slope =
            (centred(xy, x, y) + prior_precision * background) / (centred(xx, x, x) + prior_precision);
        let value = slope.clamp(0.0, 1.2 * background);
        let drift = |segment: &Range<usize>| {
            let shrunk = span / dilution(value, weakness(level(segment), typical));
            (segment.clone(), ((span - shrunk) / 2.0).clamp(-background / 2.0, GREATEST_DRIFT))
        };
        Self { value, drifts: segments.iter().map(drift).collect() }
    }
}

/// The median of the outermost sites, found from a `guess`, and their number.
fn homozygous_place(inward: &[f64], guess: f64, scale: f64) -> Option<(f64, usize)> {
    (0..3).try_fold((guess, 0), |(place, _), _| {
        let bound = (place + HOMOZYGOUS_REACH * scale).min(0.4);
        let outer: Vec<f64> = inward.iter().copied().filter(|&one| one < bound).collect();
        (outer.len() >= LEAST_SITES).then(|| (median(&outer), outer.len()))
    })
}
