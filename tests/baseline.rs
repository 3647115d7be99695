//! The levels of made-up genomes, and the choice of the baseline among them.

use parsicnv::baseline::{Baseline, Level, levels};
use parsicnv::{Profile, random};
use rand::RngExt;
use rand_distr::StandardNormal;

/// The levels found in one chromosome of `size` probes at each of the log-ratios.
fn levels_of(log2s: &[f64], size: usize, noise: f64) -> Vec<Level> {
    let rng = &mut random::stream(1, &[size]);
    let truth = log2s.iter().flat_map(|&log2| std::iter::repeat_n(log2, size));
    let values: Vec<_> = truth.map(|log2| log2 + noise * rng.sample::<f64, _>(StandardNormal)).collect();
    let offsets: Vec<_> = (0..=log2s.len()).map(|chromosome| chromosome * size).collect();
    let profile = Profile::new(&values, None, &offsets).unwrap();
    levels(&profile, &profile.sequences().collect::<Vec<_>>(), -6.6).unwrap()
}

#[test]
fn levels_and_their_shares_are_found_at_any_size() {
    for (size, noise) in [(40, 0.03), (1_000, 0.2), (50_000, 0.4)] {
        let found = levels_of(&[0.1, 0.1, 0.1, 0.1, 0.1, -0.3, -0.3, -0.3, 0.4, 0.4, -20.0], size, noise);
        for (level, (log2, share)) in found.iter().zip([(0.1, 0.5), (-0.3, 0.3), (0.4, 0.2)]) {
            assert!((level.log2 - log2).abs() < 0.02 && (level.share - share).abs() < 0.02, "{found:?}");
        }
        assert!(found.len() >= 3);
    }
}

#[test]
fn an_empty_profile_has_no_baseline() {
    assert_eq!(Baseline::among(&levels_of(&[-20.0], 100, 0.0)), None);
}

#[test]
fn zero_prevails_until_another_level_is_far_more_common() {
    let choice = |at_zero: f64| {
        let levels = [Level { log2: 0.5, share: 1.0 - at_zero }, Level { log2: 0.0, share: at_zero }];
        let baseline = Baseline::among(&levels).unwrap();
        (baseline.log2, baseline.rival.map(|rival| rival.log2))
    };
    assert_eq!(choice(0.9), (0.0, None));
    assert_eq!(choice(0.25), (0.0, Some(0.5)));
    assert_eq!(choice(0.2), (0.5, Some(0.0)));
    assert_eq!(choice(0.02), (0.5, None));
}
