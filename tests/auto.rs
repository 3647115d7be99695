//! The default caller against its definition, and on hostile profiles.

use parsicnv::auto::{self, Calls, Probes, Settings, State};
use parsicnv::{Error, Monitor, Profile, random};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::StandardNormal;

fn call(profile: Profile, monitor: &Monitor) -> parsicnv::Result<(Calls, Vec<f64>)> {
    let positions: Vec<i64> = (0..profile.values().len() as i64).map(|i| i * i).collect();
    let autosomal = vec![true; profile.sequences().len()];
    let probes = Probes::new(profile, &positions, &autosomal)?;
    let mut probabilities = vec![0.0; 3 * positions.len()];
    Ok((auto::call(&probes, None, &Settings::default(), &mut probabilities, monitor)?, probabilities))
}

fn noisy(levels: impl Iterator<Item = f64>, sd: f64, seed: u64) -> Vec<f64> {
    let mut stream = random::stream(seed, &[]);
    levels.map(|level| level + sd * stream.sample::<f64, _>(StandardNormal)).collect()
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
