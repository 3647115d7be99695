//! Robust summaries of a profile. All of them pass over missing values.

pub use crate::noise::{MIN_NOISE, standard_deviation as noise};
use crate::simd::{Simd, WithSimd, dispatch};

/// Turns a median absolute deviation into a Gaussian standard deviation.
pub const MAD_TO_SD: f64 = 1.482_602_218_505_602;

/// The median of the values that are not NaN, or NaN if there are none.
pub fn median(values: &[f64]) -> f64 {
    const SAMPLE: usize = 4096;
    if values.len() > 4 * SAMPLE {
        // A sample brackets the median, which leaves a twentieth of the values to select from.
        let mut sample = observed(values.iter().step_by(values.len() / SAMPLE));
        let (middle, margin) = (sample.len() / 2, sample.len() / 36);
        if margin > 0 {
            let low = *sample.select_nth_unstable_by(middle - margin, f64::total_cmp).1;
            let high = *sample.select_nth_unstable_by(middle + margin, f64::total_cmp).1;
            if let Some(median) = median_between(values, low, high) {
                return median;
            }
        }
    }
    let mut all = observed(values.iter());
    let count = all.len();
    middle_of(&mut all, 0, count).unwrap_or(f64::NAN)
}

fn observed<'a>(values: impl Iterator<Item = &'a f64>) -> Vec<f64> {
    values.copied().filter(|value| !value.is_nan()).collect()
}

fn median_between(values: &[f64], low: f64, high: f64) -> Option<f64> {
    let (below, count, mut between) = dispatch(Bracket { values, low, high });
    middle_of(&mut between, below, count)
}

/// Counts the values below `low` and all that are not NaN, and collects those from `low` to `high`.
struct Bracket<'a> {
    values: &'a [f64],
    low: f64,
    high: f64,
}

impl WithSimd for Bracket<'_> {
    type Output = (usize, usize, Vec<f64>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let Self { values, low, high } = self;
        let (mut below, mut count, mut between) = (0, 0, Vec::new());
        for chunk in values.chunks(64) {
            let mut inside = 0;
            for (at, &value) in chunk.iter().enumerate() {
                below += usize::from(value < low);
                count += usize::from(!value.is_nan());
                inside |= u64::from((low <= value) & (value <= high)) << at;
            }
            while inside != 0 {
                between.push(chunk[inside.trailing_zeros() as usize]);
                inside &= inside - 1;
            }
        }
        (below, count, between)
    }
}

/// The median of `count` values, of which `below` rank before `part`; `None` if it is not in `part`.
fn middle_of(part: &mut [f64], below: usize, count: usize) -> Option<f64> {
    let mut ranked = |rank: usize| {
        let index = rank.checked_sub(below).filter(|&index| index < part.len())?;
        Some(*part.select_nth_unstable_by(index, f64::total_cmp).1)
    };
    Some(f64::midpoint(ranked(count / 2)?, ranked(count.checked_sub(1)? / 2)?))
}
