//! The permutation distributions of an arc's and of a cut's statistic, eight permutations at a time.
//!
//! The residuals are shuffled once and laid on a circle. A round draws one random order of the places on it,
//! and lane `l` reads the value `l` places further on. Each lane thus sees a uniformly random permutation,
//! at an eighth of the cost of a shuffle. With weights, the standardised residuals move and the weights stay.

use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::SliceRandom;

use crate::changepoint::Series;
use crate::random::Stream;
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// A permuted statistic this close to the observed one is the same but for rounding, and so reaches it.
const ROUNDING: f64 = 1.0 - 1e-9;

/// The running sums of so many probes are held at a time.
const CHUNK: usize = 512;

/// The longest arc of a band has at most this many times the probes of its shortest.
const BAND_RATIO: usize = 13;

pub trait Null: Sync {
    /// How many a round moves.
    fn probes(&self) -> usize;

    /// Whether each of eight permutations reaches the observed statistic. `order` is only working space.
    fn round(&self, random: &mut Stream, order: &mut Vec<u32>) -> [bool; LANES];
}

struct Circle {
    /// The shuffled residuals, and then the first ones again.
    residuals: Vec<f64>,
    /// The roots of the weights, in the probes' order.
    roots: Option<Vec<f64>>,
    weight: f64,
}

impl Circle {
    fn new(series: Series, random: &mut Stream) -> Self {
        let level = series.level();
        let mut residuals = Vec::with_capacity(series.values.len() + LANES);
        residuals.extend(series.iter().map(|(value, weight)| (value - level.mean) * weight.sqrt()));
        residuals.shuffle(random);
        (0..LANES).for_each(|place| residuals.push(residuals[place]));
        let roots = series.weights.map(|_| series.iter().map(|(_, weight)| weight.sqrt()).collect());
        Self { residuals, roots, weight: level.weight }
    }

    fn len(&self) -> usize {
        self.residuals.len() - LANES
    }

    #[inline(always)]
    fn root(&self, probe: usize) -> f64 {
        self.roots.as_ref().map_or(1.0, |roots| roots[probe])
    }

    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, place: u32) -> Lanes<S> {
        Lanes::new(simd, *self.residuals[place as usize..].first_chunk().expect("the circle is padded"))
    }

    /// The weighted sum of the values that `order` puts on the probes from `first` on.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, first: usize, order: &[u32]) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, 0.0);
        for (probe, &place) in (first..).zip(order) {
            sum = self.at(simd, place).mul_add(sum.like(self.root(probe)), sum);
        }
        sum
    }

    /// Only with weights does a permutation move the mean.
    #[inline(always)]
    fn mean<S: Simd>(&self, simd: S, order: &[u32]) -> Lanes<S> {
        if self.roots.is_some() { self.sum(simd, 0, order) / self.weight } else { Lanes::splat(simd, 0.0) }
    }

    /// Puts all places into `order`, the first `count` of them at random.
    fn draw_order(&self, count: usize, random: &mut Stream, order: &mut Vec<u32>) {
        let length = self.len();
        order.clear();
        order.extend(0..length as u32);
        for probe in 0..count {
            // The bias of this product is below the length over 2^64.
            let offset = (u128::from(random.next_u64()) * (length - probe) as u128) >> 64;
            order.swap(probe, probe + offset as usize);
        }
    }
}

/// Of the difference between the probes before a given cut and those after it.
pub struct CutNull {
    circle: Circle,
    /// The probes and the weight of the smaller side, which is put first.
    width: usize,
    weight: f64,
    observed: f64,
}

impl CutNull {
    pub fn new(series: Series, cut: usize, random: &mut Stream) -> Self {
        let (mut circle, length) = (Circle::new(series, random), series.values.len());
        let smaller = if 2 * cut <= length { 0..cut } else { cut..length };
        circle.roots.iter_mut().for_each(|roots| roots.rotate_left(smaller.start));
        let (width, side) = (smaller.len(), series.part(smaller).level());
        let observed = ROUNDING * side.weight * (side.mean - series.level().mean).abs();
        Self { circle, width, weight: side.weight, observed }
    }
}

impl Null for CutNull {
    fn probes(&self) -> usize {
        if self.circle.roots.is_some() { self.circle.len() } else { self.width }
    }

    fn round(&self, random: &mut Stream, order: &mut Vec<u32>) -> [bool; LANES] {
        self.circle.draw_order(self.probes(), random, order);
        dispatch(Round(self, order))
    }
}

struct Round<'a, T>(&'a T, &'a [u32]);

impl WithSimd for Round<'_, CutNull> {
    type Output = [bool; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(CutNull { circle, width, weight, observed }, order) = self;
        let sums = circle.sum(simd, 0, &order[..*width]) - circle.mean(simd, order) * *weight;
        sums.values.map(|sum| sum.abs() >= *observed)
    }
}

/// Of the best arc among those of some widths.
pub struct ArcNull {
    circle: Circle,
    /// Running sums of the weights, on round the circle for the longest arc.
    weights: Vec<f64>,
    /// An arc reaches the statistic if its squared sum is this times its weight times that of the rest.
    score: f64,
    bands: Vec<Band>,
}

/// Some widths, and a line below the sums that their arcs need, which are concave in the arc's weight.
/// A cumulative sum finds in one step whether any arc that ends at a probe rises above the line; few do.
struct Band {
    widths: RangeInclusive<usize>,
    slope: f64,
    intercept: f64,
}

impl ArcNull {
    /// `between` is the observed arc's sum of squares. The widths end at half the probes at most.
    pub fn new(series: Series, between: f64, widths: RangeInclusive<usize>, random: &mut Stream) -> Self {
        let (circle, (mut shortest, longest)) = (Circle::new(series, random), widths.into_inner());
        let mut weights = vec![0.0; circle.len() + longest + 1];
        for (index, probe) in (0..circle.len()).chain(0..longest).enumerate() {
            weights[index + 1] = weights[index] + series.weight(probe);
        }
        let score = ROUNDING * between / circle.weight;
        let needed = |weight: f64| (score * weight * (circle.weight - weight)).max(0.0).sqrt();
        let spans = |width: usize| weights[width..].iter().zip(&weights).map(|(last, first)| last - first);
        let mut bands = Vec::new();
        while shortest <= longest {
            let widest = longest.min(BAND_RATIO * shortest);
            let lightest = spans(shortest).fold(f64::INFINITY, f64::min) * ROUNDING;
            let heaviest = spans(widest).fold(0.0, f64::max);
            let slope = (needed(heaviest) - needed(lightest)) / (heaviest - lightest);
            let intercept = ROUNDING * needed(lightest) - slope * lightest;
            bands.push(Band { widths: shortest..=widest, slope, intercept });
            shortest = widest + 1;
        }
        Self { circle, weights, score, bands }
    }

    /// Raises `reached` to 1 in the lanes where an arc of the band reaches the statistic.
    #[inline(always)]
    fn scan<S: Simd>(&self, band: &Band, sums: &[Lanes<S>], weights: &[f64], reached: &mut Lanes<S>) {
        let (zero, one) = (reached.like(0.0), reached.like(1.0));
        let mut alarm = reached.if_greater(zero, zero.like(f64::MAX), zero.like(band.intercept));
        let (mut lowest, mut highest) = (zero.like(f64::MAX), zero.like(f64::MIN));
        for (stop, (&sum, &weight)) in sums.iter().zip(weights).enumerate() {
            let drift = zero.like(band.slope * weight);
            let (falling, rising) = (sum - drift, sum + drift);
            let excess = (falling - lowest).max(highest - rising);
            (lowest, highest) = (lowest.min(falling), highest.max(rising));
            if !any_greater(excess, alarm) {
                continue;
            }
            let mut most = zero - 1.0;
            for start in
                stop.saturating_sub(*band.widths.end())..(stop + 1).saturating_sub(*band.widths.start())
            {
                let (arc, own) = (sum - sums[start], weight - weights[start]);
                most = most.max(arc.mul_add(arc, zero.like(self.score * own * (own - self.circle.weight))));
            }
            *reached = most.if_greater(zero, one, *reached);
            alarm = reached.if_greater(zero, zero.like(f64::MAX), alarm);
        }
    }
}

#[inline(always)]
fn any_greater<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> bool {
    let mut any = false;
    for lane in 0..LANES {
        any |= a.values[lane] > b.values[lane];
    }
    any
}

impl Null for ArcNull {
    fn probes(&self) -> usize {
        self.circle.len()
    }

    fn round(&self, random: &mut Stream, order: &mut Vec<u32>) -> [bool; LANES] {
        self.circle.draw_order(self.probes(), random, order);
        dispatch(Round(self, order))
    }
}

impl WithSimd for Round<'_, ArcNull> {
    type Output = [bool; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(null @ ArcNull { circle, weights, bands, .. }, order) = self;
        let (length, zero, mean) = (circle.len(), Lanes::splat(simd, 0.0), circle.mean(simd, order));
        let overlap = weights.len() - 1 - length;
        let chunk = CHUNK.max(4 * overlap);
        let (mut reached, mut sums) = (zero, Vec::with_capacity(chunk.min(length) + overlap + 1));
        for first in (0..length).step_by(chunk) {
            let mut sum = zero;
            sums.clear();
            sums.push(sum);
            for index in first..length.min(first + chunk) + overlap {
                let probe = if index < length { index } else { index - length };
                sum = match &circle.roots {
                    Some(roots) => sum + (circle.at(simd, order[probe]) - mean * roots[probe]) * roots[probe],
                    None => sum + circle.at(simd, order[probe]),
                };
                sums.push(sum);
            }
            for band in bands {
                null.scan(band, &sums, &weights[first..], &mut reached);
            }
            if !any_greater(zero.like(1.0), reached) {
                break;
            }
        }
        reached.values.map(|reached| reached > 0.0)
    }
}
