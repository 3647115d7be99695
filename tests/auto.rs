//! The model over levels against its definition, and on hostile profiles.

#[path = "reference/levels.rs"]
mod reference;

use parsicnv::auto::candidates::propose;
use parsicnv::auto::chain::{Evidence, decode};
use parsicnv::auto::grid::{BASELINE, LEVELS};
use parsicnv::auto::{Baseline, Calls, Prior, Probes, State, Survey};
use parsicnv::{Error, Monitor, Profile, random};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::StandardNormal;

fn call(profile: Profile, monitor: &Monitor) -> parsicnv::Result<(Calls, Vec<f64>)> {
    let positions: Vec<i64> = (0..profile.values().len() as i64).map(|i| i * i).collect();
    let trains = vec![true; profile.sequences().len()];
    let probes = Probes::new(profile, &positions, &trains)?;
    let survey = Survey::new(&probes, Baseline::Commonest, monitor)?;
    let (prior, mut probabilities) = (survey.prior().clone(), vec![0.0; 3 * positions.len()]);
    Ok((survey.segment(&prior, 1.0, monitor)?.calls(&probes, &mut probabilities, monitor)?, probabilities))
}

fn noisy(levels: impl Iterator<Item = f64>, sd: f64, seed: u64) -> Vec<f64> {
    let mut stream = random::stream(seed, &[]);
    levels.map(|level| level + sd * stream.sample::<f64, _>(StandardNormal)).collect()
}

#[test]
fn the_candidates_are_the_cheapest_cutting() {
    for seed in 0..8 {
        let values = noisy((0..90).map(|i| [0.0, 0.3, -0.2, 0.1][i / 11 % 4]), 0.15, seed);
        let weights: Vec<f64> = (0..90).map(|i| 0.6 + f64::from(i % 5) / 5.0).collect();
        let profile = Profile::new(&values, Some(&weights), &[0, 90]).unwrap();
        let cuts = propose(&profile, 0.15, &Monitor::default()).unwrap();
        let mut expected = reference::best_cuts(&values, &weights, 0.15);
        // A lone probe joins the next piece, except at the ends.
        expected.dedup_by(|cut, earlier| *cut == *earlier + 1 && *earlier > 0 && *cut < 90);
        assert!(cuts.len() > 3);
        assert_eq!(cuts, expected, "seed {seed}");
    }
}

#[test]
fn the_chain_sums_over_all_paths() {
    let mut stream = random::stream(1, &[]);
    for _ in 0..8 {
        let pieces = [0.0, 3.0, 0.0].map(|focal_places| Evidence {
            level: stream.random_range(-0.6..0.6),
            variance: stream.random_range(0.002..0.03),
            relative_variance: stream.random_range(0.0..0.05),
            df: stream.random_range(3.0..50.0),
            probes: 10.0,
            jump_places: stream.random_range(1.0..5.0),
            focal_places,
        });
        let mut levels = [0.0; LEVELS].map(|_| stream.random_range(0.1..1.0));
        levels[BASELINE] = 0.0;
        let levels = levels.map(|share| share / levels.iter().sum::<f64>());
        let prior =
            Prior { jump_rates: [0.01, 0.03], focal_rate: 0.004, baseline_shares: [0.7, 0.4], levels };

        let ((verdicts, counts), expected) =
            (decode(&pieces, 0..3, &prior, 0.1), reference::enumerate(&pieces, &prior, 0.1));
        let found = verdicts
            .iter()
            .flat_map(|verdict| verdict.states)
            .chain([counts.jumps.iter().sum(), counts.focal]);
        for (found, expected) in
            found.zip(expected.states.into_iter().flatten().chain([expected.jumps, expected.focal]))
        {
            assert!((found - expected).abs() < 1e-9, "{found} against {expected}");
        }
    }
}

#[test]
fn changes_are_found_across_the_seams_of_windows() {
    // Thousands of pieces in one sequence, with a breakpoint exactly at every power of two from 64.
    let values = noisy((0..80_000).map(|i| f64::from(i / 64 % 4 == 3)), 0.1, 2);
    let (calls, _) = call(Profile::new(&values, None, &[0, 80_000]).unwrap(), &Monitor::default()).unwrap();
    let found: Vec<_> = calls.segments.iter().map(|segment| (segment.start, segment.state)).collect();
    let turns = (0..80_000).step_by(256).flat_map(|at| [(at, State::Neutral), (at + 192, State::Gain)]);
    assert_eq!(found, turns.filter(|turn| turn.0 < 80_000).collect::<Vec<_>>());
}

#[test]
fn a_cancelled_job_stops() {
    let (values, monitor) = (noisy((0..100).map(|_| 0.0), 0.1, 3), Monitor::default());
    monitor.cancel();
    assert_eq!(call(Profile::new(&values, None, &[0, 100]).unwrap(), &monitor).err(), Some(Error::Cancelled));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn any_profile_gets_well_formed_calls(
        runs in prop::collection::vec(
            (prop_oneof![4 => -1.0..1.0, 1 => Just(0.0), 1 => -40.0..40.0, 1 => -1e9..1e9], 1..12usize, -60..9, prop::bool::weighted(0.2)),
            1..40,
        ),
        sd in prop_oneof![Just(0.0), 0.0..0.5],
        weighted: bool,
    ) {
        let (mut levels, mut weights, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
        for (at, &(level, length, power, ends)) in runs.iter().enumerate() {
            levels.resize(levels.len() + length, level);
            weights.resize(levels.len(), 10f64.powi(power));
            if ends || at + 1 == runs.len() {
                offsets.push(levels.len());
            }
        }
        let values = noisy(levels.into_iter(), sd, 4);
        let profile = Profile::new(&values, weighted.then_some(&weights), &offsets).unwrap();
        let (calls, probabilities) = call(profile, &Monitor::default()).unwrap();

        let starts: Vec<_> = calls.segments.iter().map(|segment| segment.start).collect();
        prop_assert!(starts.is_sorted_by(|a, b| a < b) && profile.sequences().all(|probes| starts.contains(&probes.start)));
        for segment in calls.segments {
            prop_assert!(segment.level.is_finite() && (0.0..=1.0).contains(&segment.confidence), "{segment:?}");
            prop_assert!((segment.earliest..=segment.latest).contains(&segment.start));
        }
        for probe in 0..values.len() {
            let chances = [0, 1, 2].map(|state| probabilities[state * values.len() + probe]);
            prop_assert!(chances.iter().all(|chance| (0.0..=1.0).contains(chance)), "{chances:?}");
            prop_assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{chances:?}");
        }
    }
}
