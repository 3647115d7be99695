//! The vector functions and the robust summaries against their plain forms.

use parsicnv::simd::{self, LANES, Lanes, Simd, WithSimd};
use parsicnv::{Profile, stats};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

struct ExpThenLn([f64; LANES]);

impl WithSimd for ExpThenLn {
    type Output = ([f64; LANES], [f64; LANES]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        (Lanes::new(simd, self.0).exp().values, Lanes::new(simd, self.0.map(f64::exp)).ln().values)
    }
}

fn sorted_median(values: &[f64]) -> f64 {
    let mut sorted: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn exp_and_ln_equal_the_scalar_ones(powers in prop::array::uniform8(prop_oneof![-700.0..700.0, -1.0..1.0])) {
        let (exps, logs) = simd::dispatch(ExpThenLn(powers));
        for lane in 0..LANES {
            prop_assert!((exps[lane] / powers[lane].exp() - 1.0).abs() < 1e-13);
            prop_assert!((logs[lane] - powers[lane]).abs() < 1e-15 * powers[lane].abs().max(1.0));
        }
    }

    #[test]
    fn the_median_equals_the_sorted_one(length in 1..40_000usize, period in 1..12usize, missing in 0.0..0.9) {
        // A period that matches the sampling stride misleads the bracket.
        let rng = &mut parsicnv::random::stream(length as u64, &[]);
        let value = |at: usize| {
            if at > 0 && rng.random_bool(missing) { f64::NAN } else { (at % period * 100 + rng.random_range(0..150)) as f64 }
        };
        let values: Vec<_> = (0..length).map(value).collect();
        prop_assert_eq!(stats::median(&values), sorted_median(&values));
    }
}

#[test]
fn noise_passes_over_levels_and_filled_bins() {
    let noise = |values: &[f64]| {
        parsicnv::noise::standard_deviation(&Profile::new(values, None, &[0, values.len()]).unwrap())
    };
    let rng = &mut parsicnv::random::stream(2, &[]);
    let steps: Vec<_> = (0..20_000).map(|at| f64::from(at / 500 % 3)).collect();
    let mut noisy: Vec<_> =
        steps.iter().map(|level| level + 0.2 * rng.sample::<f64, _>(rand_distr::StandardNormal)).collect();
    assert!((noise(&noisy) - 0.2).abs() < 0.01);
    noisy[5_000..].fill(0.0);
    assert!((noise(&noisy) - 0.2).abs() < 0.01);
    assert_eq!([noise(&steps), noise(&[1.0])], [parsicnv::noise::MIN_NOISE; 2]);
}

#[test]
fn noise_is_that_of_weight_one_and_survives_gaps_and_rounding() {
    let rng = &mut parsicnv::random::stream(3, &[]);
    let standard: Vec<f64> = (0..200_000).map(|_| rng.sample(rand_distr::StandardNormal)).collect();
    let noise = |values: &[f64], weights: Option<&[f64]>| {
        parsicnv::noise::standard_deviation(&Profile::new(values, weights, &[0, values.len()]).unwrap())
    };
    let weights: Vec<_> = (0..standard.len()).map(|at| [0.01, 1.0, 4.0, 9.0][at % 4]).collect();
    let weighted: Vec<_> =
        standard.iter().zip(&weights).map(|(z, weight)| 0.2 * z / f64::sqrt(*weight)).collect();
    assert!((noise(&weighted, Some(&weights)) - 0.2).abs() < 0.005);
    let with_gaps: Vec<_> =
        standard.iter().enumerate().map(|(at, z)| if at % 2 == 0 { f64::NAN } else { 0.2 * z }).collect();
    assert!((noise(&with_gaps, None) - 0.2).abs() < 0.005);
    let rounded: Vec<_> = standard.iter().map(|z| (0.5 * z).round()).collect();
    assert!((0.4..1.1).contains(&noise(&rounded, None)));
}
