//! The permutation distributions of an arc's and of a cut's statistic, eight permutations at a time.
//!
//! The residuals are shuffled once and laid on a circle. A round draws one random order of the places on it,
//! and lane `l` reads the value `l` places further on. Each lane thus sees a uniformly random permutation,
//! at a small part of the cost of a shuffle. With weights, the standardised residuals move and the weights stay.

use std::ops::RangeInclusive;

use rand::seq::SliceRandom;

use crate::changepoint::Series;
use crate::random::{Stream, below};
use crate::simd::{LANES, Lanes, Simd, WithSimd, dispatch};

/// A permuted statistic this close to the observed one is the same but for rounding, and so reaches it.
const ROUNDING: f64 = 1.0 - 1e-9;

/// The running sums of so many probes are held at a time.
const CHUNK: usize = 512;

/// The bound of a band is checked once for this many probes.
const GROUP: usize = 4;

/// A band holds this many widths, or goes up to twice its shortest.
const BAND_WIDTHS: usize = 25;

/// One random order of the places is read at up to this many rotations of the circle.
pub const MAX_ROTATIONS: usize = 4;

/// The null distribution of a statistic, from which permutations are drawn.
pub trait Null: Sync + Sized {
    /// How many probes a permutation moves.
    fn probes(&self) -> usize;

    fn circle(&self) -> &Circle;

    /// Whether each lane reaches the observed statistic when `order` picks from `rotation`.
    fn reaches<S: Simd>(
        &self,
        simd: S,
        rotation: Rotation,
        order: &mut Vec<u32>,
        sums: &mut Vec<Sums>,
    ) -> [bool; LANES];

    /// Fills `scratch.outcomes` with those of `rotations` times eight permutations.
    fn round(&self, rotations: usize, random: &mut Stream, scratch: &mut Scratch) {
        self.circle().draw_order(self.probes(), random, &mut scratch.order);
        dispatch(Round { null: self, rotations, scratch });
    }
}

struct Round<'a, T> {
    null: &'a T,
    rotations: usize,
    scratch: &'a mut Scratch,
}

impl<T: Null> WithSimd for Round<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Scratch { order, sums, outcomes } = self.scratch;
        outcomes.clear();
        for rotation in 0..self.rotations {
            let rotation = Rotation(&self.null.circle().residuals[rotation * LANES..]);
            outcomes.extend(self.null.reaches(simd, rotation, order, sums));
        }
    }
}

/// The circle's residuals from some place on.
#[derive(Clone, Copy)]
pub struct Rotation<'a>(&'a [f64]);

impl Rotation<'_> {
    #[inline(always)]
    fn at<S: Simd>(self, simd: S, place: u32) -> Lanes<S> {
        let place = place as usize;
        Lanes::new(simd, self.0[place..place + LANES].try_into().expect("the range has as many"))
    }
}

/// Working space that rounds can share.
#[derive(Clone, Default)]
pub struct Scratch {
    order: Vec<u32>,
    sums: Vec<Sums>,
    pub outcomes: Vec<bool>,
}

/// The running sum up to one probe, in each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Sums([f64; LANES]);

/// A series' standardised residuals in a random order, closed into a circle.
pub struct Circle {
    /// The shuffled residuals, and then the first ones again.
    residuals: Vec<f64>,
    /// The square roots of the weights, in the probes' order.
    sqrt_weights: Option<Vec<f64>>,
    weight: f64,
}

impl Circle {
    fn new(series: Series, random: &mut Stream) -> Self {
        let level = series.level();
        let mut residuals = Vec::with_capacity(series.values.len() + MAX_ROTATIONS * LANES);
        residuals.extend(series.iter().map(|(value, weight)| (value - level.mean) * weight.sqrt()));
        residuals.shuffle(random);
        (0..MAX_ROTATIONS * LANES).for_each(|place| residuals.push(residuals[place]));
        let sqrt_weights = series.weights.map(|_| series.iter().map(|(_, weight)| weight.sqrt()).collect());
        Self { residuals, sqrt_weights, weight: level.weight }
    }

    fn len(&self) -> usize {
        self.residuals.len() - MAX_ROTATIONS * LANES
    }

    #[inline(always)]
    fn sqrt_weight(&self, probe: usize) -> f64 {
        self.sqrt_weights.as_ref().map_or(1.0, |sqrt_weights| sqrt_weights[probe])
    }

    /// The weighted sum of the values that `order` puts on the first probes.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, rotation: Rotation, order: &[u32]) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, 0.0);
        for (probe, &place) in order.iter().enumerate() {
            sum = rotation.at(simd, place).mul_add(sum.like(self.sqrt_weight(probe)), sum);
        }
        sum
    }

    /// The weighted mean of each permutation, which is 0 unless the weights differ.
    #[inline(always)]
    fn mean<S: Simd>(&self, simd: S, rotation: Rotation, order: &[u32]) -> Lanes<S> {
        if self.sqrt_weights.is_some() {
            self.sum(simd, rotation, order) / self.weight
        } else {
            Lanes::splat(simd, 0.0)
        }
    }

    /// Puts all places into `order`, the first `count` of them at random.
    fn draw_order(&self, count: usize, random: &mut Stream, order: &mut Vec<u32>) {
        let length = self.len();
        order.clear();
        order.extend(0..length as u32);
        for probe in 0..count {
            order.swap(probe, probe + below(length - probe, random));
        }
    }
}

/// The null distribution of the difference between the probes before a given cut and those after it.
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
        circle.sqrt_weights.iter_mut().for_each(|sqrt_weights| sqrt_weights.rotate_left(smaller.start));
        let (width, side) = (smaller.len(), series.part(smaller).level());
        let observed = ROUNDING * side.weight * (side.mean - series.level().mean).abs();
        Self { circle, width, weight: side.weight, observed }
    }
}

impl Null for CutNull {
    fn probes(&self) -> usize {
        if self.circle.sqrt_weights.is_some() { self.circle.len() } else { self.width }
    }

    fn circle(&self) -> &Circle {
        &self.circle
    }

    #[inline(always)]
    fn reaches<S: Simd>(
        &self,
        simd: S,
        rotation: Rotation,
        order: &mut Vec<u32>,
        _: &mut Vec<Sums>,
    ) -> [bool; LANES] {
        let Self { circle, width, weight, observed } = self;
        let sums =
            circle.sum(simd, rotation, &order[..*width]) - circle.mean(simd, rotation, order) * *weight;
        sums.values.map(|sum| sum.abs() >= *observed)
    }
}

/// The null distribution of the best arc among those of some widths.
pub struct ArcNull {
    circle: Circle,
    /// Running sums of the weights, continued around the circle by the length of the longest arc.
    weights: Vec<f64>,
    /// An arc reaches the statistic if its squared sum is this times its weight times that of the rest.
    score: f64,
    bands: Vec<Band>,
}

/// A range of arc widths, with a bound that spares testing most of their arcs.
///
/// The sum that an arc needs to reach the statistic is concave in its weight, so a line lies below it. A CUSUM
/// tells in one step whether any arc that ends at a probe rises above that line, and few do.
struct Band {
    widths: RangeInclusive<usize>,
    slope: f64,
    intercept: f64,
}

impl ArcNull {
    /// `between` is the observed arc's sum of squares. The widths end at half the probes at most.
    pub fn new(series: Series, between: f64, widths: RangeInclusive<usize>, random: &mut Stream) -> Self {
        let (mut circle, (mut shortest, longest)) = (Circle::new(series, random), widths.into_inner());
        circle.sqrt_weights.iter_mut().for_each(|sqrt_weights| sqrt_weights.extend_from_within(..longest));
        let mut weights = vec![0.0; circle.len() + longest + 1];
        for (index, probe) in (0..circle.len()).chain(0..longest).enumerate() {
            weights[index + 1] = weights[index] + series.weight(probe);
        }
        let score = ROUNDING * between / circle.weight;
        let needed = |weight: f64| (score * weight * (circle.weight - weight)).max(0.0).sqrt();
        let mut bands = Vec::new();
        while shortest <= longest {
            let widest = longest.min(shortest + shortest.max(BAND_WIDTHS));
            let lightest = series.weight_range(&weights, shortest).0 * ROUNDING;
            let heaviest = series.weight_range(&weights, widest).1;
            let slope = (needed(heaviest) - needed(lightest)) / (heaviest - lightest);
            let intercept = ROUNDING * needed(lightest) - slope * lightest;
            bands.push(Band { widths: shortest..=widest, slope, intercept });
            shortest = widest + 1;
        }
        Self { circle, weights, score, bands }
    }

    /// Raises `reached` to 1 in the lanes where an arc of the band reaches the statistic.
    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        band: &Band,
        sums: &[Sums],
        weights: &[f64],
        simd: S,
        mut reached: Lanes<S>,
    ) -> Lanes<S> {
        let (zero, one) = (reached.like(0.0), reached.like(1.0));
        let mut bound = reached.if_greater(zero, zero.like(f64::MAX), zero.like(band.intercept));
        let (mut lowest, mut highest) = (zero.like(f64::MAX), zero.like(f64::MIN));
        for (group, (own_sums, own_weights)) in sums.chunks(GROUP).zip(weights.chunks(GROUP)).enumerate() {
            let mut excess = zero.like(f64::MIN);
            for (sum, weight) in own_sums.iter().zip(own_weights) {
                let (sum, drift) = (Lanes::new(simd, sum.0), zero.like(band.slope * weight));
                let (falling, rising) = (sum - drift, sum + drift);
                excess = excess.max((falling - lowest).max(highest - rising));
                (lowest, highest) = (lowest.min(falling), highest.max(rising));
            }
            if !any_greater(excess, bound) {
                continue;
            }
            let mut most = zero - 1.0;
            for stop in group * GROUP..group * GROUP + own_sums.len() {
                let (shortest, widest) = (band.widths.start(), band.widths.end());
                for start in stop.saturating_sub(*widest)..(stop + 1).saturating_sub(*shortest) {
                    let arc = Lanes::new(simd, sums[stop].0) - Lanes::new(simd, sums[start].0);
                    let own = weights[stop] - weights[start];
                    most =
                        most.max(arc.mul_add(arc, zero.like(self.score * own * (own - self.circle.weight))));
                }
            }
            reached = most.if_greater(zero, one, reached);
            bound = reached.if_greater(zero, zero.like(f64::MAX), bound);
        }
        reached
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

    fn circle(&self) -> &Circle {
        &self.circle
    }

    #[inline(always)]
    fn reaches<S: Simd>(
        &self,
        simd: S,
        rotation: Rotation,
        order: &mut Vec<u32>,
        sums: &mut Vec<Sums>,
    ) -> [bool; LANES] {
        let Self { circle, weights, bands, .. } = self;
        let (length, zero) = (circle.len(), Lanes::splat(simd, 0.0));
        let mean = circle.mean(simd, rotation, &order[..length]);
        let overlap = weights.len() - 1 - length;
        let chunk = CHUNK.max(4 * overlap).min(length);
        order.truncate(length);
        order.extend_from_within(..overlap);
        sums.resize(chunk + overlap + 1, Sums([0.0; LANES]));
        let mut reached = zero;
        for first in (0..length).step_by(chunk) {
            let places = &order[first..length.min(first + chunk) + overlap];
            let (slots, mut sum) = (sums[1..].iter_mut().zip(places), zero);
            if let Some(sqrt_weights) = &circle.sqrt_weights {
                for ((slot, &place), &sqrt_weight) in slots.zip(&sqrt_weights[first..]) {
                    sum = sum + (rotation.at(simd, place) - mean * sqrt_weight) * sqrt_weight;
                    slot.0 = sum.values;
                }
            } else {
                for (slot, &place) in slots {
                    sum = sum + rotation.at(simd, place);
                    slot.0 = sum.values;
                }
            }
            for band in bands {
                reached = self.scan(band, &sums[..=places.len()], &weights[first..], simd, reached);
            }
            if !any_greater(zero.like(1.0), reached) {
                break;
            }
        }
        reached.values.map(|reached| reached > 0.0)
    }
}
