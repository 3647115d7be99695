//! The default caller against its definition, and on hostile profiles.

#[path = "reference/levels.rs"]
mod reference;

use parsicnv::auto::broad::candidates::cheapest_cuts;
use parsicnv::auto::broad::chain::{Chain, Evidence};
use parsicnv::auto::broad::grid::LEVELS;
use parsicnv::auto::short::chain::{ShortChain, Suspect};
use parsicnv::auto::{self, BroadPrior, Calls, Probes, Settings, ShortPrior, State};
use parsicnv::{Error, Monitor, Profile, random};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::StandardNormal;
use reference::Step;

fn call(profile: Profile, monitor: &Monitor) -> parsicnv::Result<(Calls, [Vec<f64>; 3])> {
    let positions: Vec<i64> = (0..profile.values().len() as i64).map(|i| i * i).collect();
    let autosomal = vec![true; profile.sequences().len()];
    let probes = Probes::new(profile, &positions, &autosomal)?;
    let mut probabilities = [(); 3].map(|()| vec![0.0; positions.len()]);
    let [loss, neutral, gain] = &mut probabilities;
    Ok((auto::call(&probes, None, &Settings::default(), [loss, neutral, gain], monitor)?, probabilities))
}

fn noisy(levels: impl Iterator<Item = f64>, sd: f64, seed: u64) -> Vec<f64> {
    let mut stream = random::stream(seed, &[]);
    levels.map(|level| level + sd * stream.sample::<f64, _>(StandardNormal)).collect()
}

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} against {expected}");
}

#[test]
fn the_candidates_are_the_cheapest_cutting() {
    for seed in 0..8 {
        let values = noisy((0..90).map(|i| [0.0, 0.3, -0.2, 0.1][i / 11 % 4]), 0.15, seed);
        let sds: Vec<f64> = (0..90).map(|i| 0.12 + f64::from(i % 5) / 70.0).collect();
        let inverse_sds: Vec<f32> = sds.iter().map(|sd| sd.recip() as f32).collect();
        let cuts = cheapest_cuts(&values, &inverse_sds, 4.0);
        assert!(cuts.len() > 1);
        assert_eq!(cuts, reference::best_cuts(&values, &sds, 4.0), "seed {seed}");
    }
}

#[test]
fn the_broad_chain_sums_over_all_paths() {
    let mut stream = random::stream(1, &[]);
    for _ in 0..4 {
        let pieces = [0.0, 3.0, 0.0].map(|focal_places| Evidence {
            level: stream.random_range(-0.6..0.6),
            variance: stream.random_range(0.002..0.03),
            relative_variance: stream.random_range(0.0..0.05),
            df: stream.random_range(3.0..50.0),
            probes: 10.0,
            jump_places: stream.random_range(1.0..5.0),
            focal_places,
        });
        let levels = [0.0; LEVELS].map(|_| stream.random_range(0.1..1.0));
        let prior =
            BroadPrior { jump_rates: [0.01, 0.03], focal_rate: 0.004, neutral_shares: [0.7, 0.4], levels };
        let chain = Chain::new(&prior, 0.03, &Settings::default());

        let ((decoded, counts), expected) =
            (chain.decode(&pieces, 0..3), reference::enumerate_levels(&pieces, &chain));
        for (found, expected) in
            decoded.iter().flat_map(|piece| piece.states).zip(expected.states.as_flattened())
        {
            assert_close(found, *expected);
        }
        assert_close(counts.jumps.iter().sum(), expected.jumps);
        assert_close(counts.focal, expected.focal);
    }
}

#[test]
fn the_short_chain_sums_over_all_paths() {
    let (mut stream, settings) = (random::stream(2, &[]), Settings::default());
    let assumed = ShortPrior::assumed(0.0, &settings);
    let prior = ShortPrior { rates: [0.05, 0.3], end_rates: [0.4, 0.2], sequels: [0.5, 0.3, 0.2], ..assumed };
    let chain = ShortChain { prior: &prior, settings: &settings, band: 0.1, shared_failure: 0.0 };
    for places in [[0, 1, 2], [1, 2, 5], [2, 4, 6]] {
        let suspects = places.map(|probe| Suspect {
            probe,
            residual: stream.random_range(-1.5..1.0),
            sd: stream.random_range(0.1..0.3),
            unchanged: stream.random_range(0.005..0.1),
            is_outlier: false,
            least_height: 0.4,
            odds: 1.5,
            level: 0.0,
        });
        let probes = places[2] + 1;
        let ((findings, counts), paths) =
            (chain.decode(&suspects, 0..probes), reference::enumerate_short(&chain, &suspects, probes));
        let mean =
            |of: &dyn Fn(&[Step]) -> usize| paths.iter().map(|(path, chance)| of(path) as f64 * chance).sum();
        for finding in findings {
            assert_close(
                finding.states[0],
                mean(&|path| usize::from(path[finding.probe].sign() == Some(-1.0))),
            );
            assert_close(
                finding.states[2],
                mean(&|path| usize::from(path[finding.probe].sign() == Some(1.0))),
            );
        }
        assert_close(
            counts.changes(),
            mean(&|path| path.iter().filter(|step| matches!(step, Step::Begins(_))).count()),
        );
        assert_close(
            counts.continued,
            mean(&|path| path.iter().filter(|step| matches!(step, Step::GoesOn(_))).count()),
        );
        let opens_gap =
            |pair: &&[Step]| !matches!(pair[0], Step::Unchanged(_)) && pair[1] == Step::Unchanged(1);
        assert_close(counts.sequels[1], mean(&|path| path.windows(2).filter(opens_gap).count()));
        assert_close(
            counts.unchanged[1],
            mean(&|path| path.windows(2).filter(|pair| *pair == [Step::Unchanged(1); 2]).count()),
        );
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
        let [loss, neutral, gain] = &probabilities;
        for ((&loss, &neutral), &gain) in loss.iter().zip(neutral).zip(gain) {
            let chances = [loss, neutral, gain];
            prop_assert!(chances.iter().all(|chance| (0.0..=1.0).contains(chance)), "{chances:?}");
            prop_assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{chances:?}");
        }
    }
}
