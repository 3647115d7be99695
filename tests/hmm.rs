//! The higher-order HMM: against enumeration, the kernel against the definition, training, and Score-values.

#[path = "reference/paths.rs"]
mod paths;

use parsicnv::hmm::{
    Class, Emissions, Expectations, Hmm, Prior, Structure, Training, correct_sides, log_space, permutation,
    train,
};
use parsicnv::random::{Stream, stream};
use parsicnv::{Error, Monitor, Profile};
use rand::RngExt;

/// A model whose rows are `weight(previous state, next state, a random number)`, normalised.
fn model(states: usize, order: usize, df: Option<f64>, rng: &mut Stream, weight: Weight) -> Hmm {
    let mut row = |context: usize| {
        let row: Vec<_> = (0..states).map(|next| weight(context % states, next, rng.random())).collect();
        row.iter().map(|cell| cell / row.iter().sum::<f64>()).collect::<Vec<_>>()
    };
    let tables =
        (0..=order as u32).map(|length| (0..states.pow(length)).flat_map(&mut row).collect()).collect();
    let means = (0..states).map(|state| state as f64 - 1.0).collect();
    let sds = (0..states).map(|_| rng.random_range(0.3..0.7)).collect();
    Hmm::new(tables, Emissions::new(means, sds, df).unwrap()).unwrap()
}

type Weight = fn(usize, usize, f64) -> f64;
const RANDOM: Weight = |_, _, u| 0.05 + u;
const SHARED_ROWS: Weight = |_, next, u| if next == 0 && u < 0.05 { 3.0 } else { 1.0 + next as f64 };
const STICKY: Weight = |from, next, u| if from == next { 1.0 } else { 1e-12 * (1.0 + u) };
const ZEROS: Weight = |from, next, u| if from == next || u > 0.4 { 0.05 + u } else { 0.0 };

struct Data {
    values: Vec<f64>,
    weights: Option<Vec<f64>>,
    offsets: Vec<usize>,
}

impl Data {
    /// Noisy runs on three levels. Awkward data also have weights and missing values.
    fn new(lengths: &[usize], awkward: bool, rng: &mut Stream) -> Self {
        let offsets: Vec<usize> = (0..=lengths.len()).map(|count| lengths[..count].iter().sum()).collect();
        let (probes, mut level) = (offsets[lengths.len()], 0.0);
        let mut value = |_| {
            if rng.random_bool(0.08) {
                level = [-1.0, 0.0, 0.0, 0.0, 1.0][rng.random_range(0..5)];
            }
            let noise = rng.random_range(-0.5..0.5) + rng.random_range(-0.5..0.5);
            if awkward && rng.random_bool(0.2) { f64::NAN } else { level + noise }
        };
        let values = (0..probes).map(&mut value).collect();
        let weights = awkward.then(|| (0..probes).map(|_| rng.random_range(0.2..3.0)).collect());
        Self { values, weights, offsets }
    }

    fn profile(&self) -> Profile<'_> {
        Profile::new(&self.values, self.weights.as_deref(), &self.offsets).unwrap()
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 1e-9 * expected.abs().max(1.0),
            "entry {at}: {found} is not {expected}"
        );
    }
}

fn flat(sums: &Expectations) -> Vec<f64> {
    let moments = sums.moments.iter().flat_map(|state| [state.mass, state.weight, state.first, state.second]);
    moments.chain(sums.counts.concat()).chain([sums.log_likelihood]).collect()
}

fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

#[test]
fn both_forms_equal_the_enumeration_of_all_paths() {
    let (rng, monitor) = (&mut stream(1, &[]), &Monitor::default());
    let shapes: [&[usize]; 9] = [&[1], &[2], &[3], &[4], &[5], &[7], &[1, 1], &[2, 5], &[3, 1, 3]];
    for (states, order) in [(3, 0), (3, 1), (3, 2), (3, 3), (3, 4), (2, 6), (4, 2)] {
        for (lengths, weight) in
            shapes.iter().flat_map(|&lengths| [RANDOM, SHARED_ROWS, ZEROS].map(|w| (lengths, w)))
        {
            let awkward = rng.random();
            let model = model(states, order, rng.random_bool(0.3).then_some(4.0), rng, weight);
            let data = Data::new(lengths, awkward, rng);
            let (profile, mut posterior) = (&data.profile(), vec![0.0; states * data.values.len()]);
            let expected = paths::enumerate(&model, profile);

            let defined = log_space::smooth(&model, profile, &mut posterior, monitor).unwrap();
            assert_close(&posterior, &expected.posterior);
            for sums in [defined, model.expectations(profile, monitor).unwrap()] {
                assert_close(&[sums.log_likelihood], &[expected.log_likelihood]);
                assert_close(&sums.counts.concat(), &expected.counts.concat());
            }
            posterior.fill(0.0);
            assert_close(
                &[model.posterior(profile, &mut posterior, monitor).unwrap()],
                &[expected.log_likelihood],
            );
            assert_close(&posterior, &expected.posterior);

            // Missing values can tie paths.
            let path = model.viterbi(profile, monitor).unwrap();
            let scores = [&path, &expected.best_path].map(|path| paths::log_joint(&model, profile, path));
            assert!(path == expected.best_path || (awkward && (scores[0] - scores[1]).abs() < 1e-12));
        }
    }
}

#[track_caller]
fn assert_kernel_equals_definition(model: &Hmm, data: &Data) {
    let (profile, monitor) = (&data.profile(), &Monitor::default());
    let [mut found, mut expected] = [(); 2].map(|()| vec![0.0; model.states() * data.values.len()]);
    let defined = log_space::smooth(model, profile, &mut expected, monitor).unwrap();
    assert_close(&flat(&model.expectations(profile, monitor).unwrap()), &flat(&defined));
    assert_close(&[model.posterior(profile, &mut found, monitor).unwrap()], &[defined.log_likelihood]);
    assert_close(&found, &expected);
    let path = model.viterbi(profile, monitor).unwrap();
    assert_close(&[paths::log_joint(model, profile, &path)], &[paths::best_log_joint(model, profile)]);
}

#[test]
fn the_kernel_equals_the_definition_on_long_sequences() {
    let rng = &mut stream(2, &[]);
    for (states, order) in [(3, 0), (3, 1), (3, 2), (3, 4), (2, 3), (5, 2)] {
        for (case, weight) in [RANDOM, SHARED_ROWS, STICKY, ZEROS].into_iter().enumerate() {
            let awkward = (case + order) % 2 == 1;
            let mut data = Data::new(&[5000, 1, 700, 3, 193, 2100], awkward, rng);
            (data.values[1234], data.values[4999], data.values[7000]) = (25.0, -25.0, 60.0);
            assert_kernel_equals_definition(
                &model(states, order, (case == 1).then_some(4.0), rng, weight),
                &data,
            );
        }
    }
}

#[test]
fn the_kernel_equals_the_definition_across_blocks_and_on_many_contigs() {
    let rng = &mut stream(3, &[]);
    assert_kernel_equals_definition(&model(3, 6, None, rng, RANDOM), &Data::new(&[2000, 4, 150], false, rng));
    assert_kernel_equals_definition(&model(3, 4, None, rng, RANDOM), &Data::new(&[20_000], true, rng));
    let lengths: Vec<_> = (0..300).map(|_| rng.random_range(1..40)).collect();
    assert_kernel_equals_definition(&model(3, 3, None, rng, RANDOM), &Data::new(&lengths, true, rng));
}

#[test]
fn seams_are_exact_for_a_model_that_never_forgets() {
    let rng = &mut stream(4, &[]);
    let mut data = Data::new(&[30_000, 9_000], false, rng);
    data.values[2_000..28_000].fill(f64::NAN);
    for order in [1, 2] {
        let tables = model(3, order, None, rng, STICKY).tables().to_vec();
        for spacing in [0.01, 1.0] {
            let emissions = Emissions::new(vec![-spacing, 0.0, spacing], vec![0.6; 3], None).unwrap();
            assert_kernel_equals_definition(&Hmm::new(tables.clone(), emissions).unwrap(), &data);
        }
    }
}

fn start(order: usize, df: Option<f64>) -> Hmm {
    let emissions = Emissions::new(vec![-1.5, 0.1, 1.5], vec![0.8; 3], df).unwrap();
    Hmm::sticky(order, &[0.1, 0.8, 0.1], 0.02, emissions).unwrap()
}

#[test]
fn the_log_posterior_never_falls() {
    let (rng, monitor) = (&mut stream(5, &[]), &Monitor::default());
    let searched = [0.0, -5.0, -100.0].map(|log_phi| Structure::Searched { log_phi });
    for (seed, structure) in (0..).zip(searched.into_iter().chain([Structure::Complete, Structure::Fused])) {
        for (order, awkward) in (0..=4).flat_map(|order| [(order, false), (order, true)]) {
            let data = Data::new(&[900, 2, 400], awkward, rng);
            let prior = Prior::for_profile(&data.profile(), &Class::THREE, order).unwrap();
            let training = Training { max_iter: 25, tol: 0.0, restarts: 2, seed };
            let start = start(order, awkward.then_some(5.0));
            let fit = train(&data.profile(), &start, &prior, structure, &training, monitor).unwrap();
            assert_eq!((fit.log_posterior.len(), fit.converged), (25, false));
            assert!(
                fit.log_posterior.is_sorted_by(|before, after| after - before > -1e-8),
                "{:?}",
                fit.log_posterior
            );
            assert!(fit.model.emissions().means().is_sorted());
        }
    }
}

#[test]
fn training_recovers_the_tree_that_a_sample_was_drawn_from() {
    // After a neutral probe, a loss is likelier if the probe before was one.
    let row = |context: usize| match (context / 3, context % 3) {
        (_, 0) => [0.5, 0.49, 0.01],
        (0, 1) => [0.4, 0.59, 0.01],
        (_, 1) => [0.03, 0.95, 0.02],
        _ => [0.01, 0.29, 0.7],
    };
    let mut tables = start(2, None).tables().to_vec();
    tables[2] = (0..9).flat_map(row).collect();
    let truth = Hmm::new(tables, Emissions::new(vec![-2.0, 0.0, 2.0], vec![0.3; 3], None).unwrap()).unwrap();
    let (monitor, offsets) = (&Monitor::default(), [0, 100_000]);
    let values = truth.sample(100_000, 6, monitor).unwrap().1;
    let profile = &Profile::new(&values, None, &offsets).unwrap();
    let prior = Prior::for_profile(profile, &Class::THREE, 2).unwrap();
    let parsimonious = Structure::Searched { log_phi: -5.0 };
    let fit = train(profile, &start(2, None), &prior, parsimonious, &Training::default(), monitor).unwrap();
    assert!(fit.converged);
    assert_eq!(fit.trees[2].leaves().len(), 4);
    assert!(
        fit.model.tables()[2]
            .iter()
            .zip(&truth.tables()[2])
            .all(|(found, truth)| (found - truth).abs() < 0.02)
    );
}

#[test]
fn output_is_identical_on_any_number_of_threads() {
    let data = Data::new(&[40_000, 30, 9_000], true, &mut stream(7, &[]));
    let job = || {
        let (profile, monitor) = (&data.profile(), &Monitor::default());
        let prior = Prior::for_profile(profile, &Class::THREE, 3).unwrap();
        let training = Training { max_iter: 6, restarts: 3, ..Training::default() };
        let parsimonious = Structure::Searched { log_phi: -5.0 };
        let fit = train(profile, &start(3, None), &prior, parsimonious, &training, monitor).unwrap();
        let mut posterior = vec![0.0; 3 * data.values.len()];
        fit.model.posterior(profile, &mut posterior, monitor).unwrap();
        let segments =
            permutation::score_segments(&fit.model, &Class::THREE, profile, 5, 0, monitor).unwrap();
        (fit, posterior, segments)
    };
    let one = on_threads(1, job);
    assert!(one == on_threads(2, job) && one == on_threads(5, job));
}

#[test]
fn a_run_on_the_wrong_side_takes_the_nearest_state() {
    let emissions = Emissions::new(vec![-1.0, 0.0, 1.0], vec![0.3; 3], None).unwrap();
    let model = Hmm::sticky(1, &[0.1, 0.8, 0.1], 0.01, emissions).unwrap();
    let values = [-3.0, f64::NAN, -2.0, 0.0, 0.1, 5.0, 2.0, -1.0, f64::NAN, 2.0];
    let mut path = [2, 2, 2, 1, 0, 1, 2, 2, 0, 0];
    let profile = Profile::new(&values, None, &[0, 9, 10]).unwrap();
    correct_sides(&model, &Class::THREE, &profile, &mut path).unwrap();
    assert_eq!(path, [0, 0, 0, 1, 1, 1, 2, 2, 0, 2]);
}

#[test]
fn score_values_equal_a_naive_count_on_the_same_permutations() {
    const PERMUTATIONS: usize = 20;
    let (rng, monitor) = (&mut stream(8, &[]), &Monitor::default());
    for (order, awkward) in [(1, false), (3, true)] {
        let (model, mut data) = (model(3, order, None, rng, RANDOM), Data::new(&[600, 250], awkward, rng));
        // Eighths add up exactly, and tie often.
        data.values.iter_mut().for_each(|value| *value = (*value * 8.0).round() / 8.0);
        let runs = |values: &[f64], weights: Option<&[f64]>| {
            let profile = Profile::new(values, weights, &data.offsets).unwrap();
            let (mut path, mut runs) = (model.viterbi(&profile, monitor).unwrap(), Vec::new());
            correct_sides(&model, &Class::THREE, &profile, &mut path).unwrap();
            for sequence in profile.sequences() {
                let seen: Vec<_> = sequence.filter(|&probe| !values[probe].is_nan()).collect();
                let sum = |run: &[usize]| (path[run[0]], run.iter().map(|&probe| values[probe]).sum::<f64>());
                runs.extend(seen.chunk_by(|&a, &b| path[a] == path[b]).map(sum));
            }
            runs
        };
        let observed = runs(&data.values, data.weights.as_deref());
        let shuffles = (0..PERMUTATIONS).map(|number| permutation::shuffled(&data.profile(), 3, number));
        let null: Vec<_> = shuffles.flat_map(|(values, weights)| runs(&values, weights.as_deref())).collect();
        let reaching = |among: &[(u8, f64)], (state, score): (u8, f64)| {
            among
                .iter()
                .filter(|run| run.0 == state && if state == 0 { run.1 <= score } else { run.1 >= score })
                .count() as f64
        };

        let found =
            permutation::score_segments(&model, &Class::THREE, &data.profile(), PERMUTATIONS, 3, monitor)
                .unwrap();
        assert_eq!(found.len(), observed.len());
        for (segment, &run) in found.iter().zip(&observed).filter(|(_, run)| run.0 != 1) {
            let of_class = null.iter().filter(|other| other.0 == run.0).count() as f64;
            let cut_offs = observed.iter().filter(|&&cut| reaching(&[run], cut) > 0.0);
            let rates =
                cut_offs.map(|&cut| reaching(&null, cut) / PERMUTATIONS as f64 / reaching(&observed, cut));
            let expected = [run.1, reaching(&null, run) / of_class, rates.fold(1.0, f64::min)];
            assert_close(&[segment.score, segment.score_value.unwrap(), segment.q_value.unwrap()], &expected);
        }
    }
}

#[test]
fn shuffles_are_uniform_and_keep_weights_with_their_values() {
    let (values, mut seen) = ([1.0, 2.0, 3.0, 4.0], std::collections::HashMap::new());
    let profile = Profile::new(&values, Some(&values), &[0, 3, 4]).unwrap();
    for number in 0..6000 {
        let (values, weights) = permutation::shuffled(&profile, 0, number);
        assert_eq!((values[3], Some(&values)), (4.0, weights.as_ref()));
        *seen.entry(format!("{values:?}")).or_insert(0) += 1;
    }
    assert!(seen.len() == 6 && seen.values().all(|count| (880..1120).contains(count)), "{seen:?}");
}

#[test]
fn a_cancelled_pass_stops() {
    let (data, monitor) = (Data::new(&[500], false, &mut stream(9, &[])), Monitor::default());
    monitor.cancel();
    assert_eq!(start(2, None).expectations(&data.profile(), &monitor), Err(Error::Cancelled));
}
