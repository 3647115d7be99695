//! The higher-order HMM: against enumeration, the kernel against the definition, training, and Score-values.

#[path = "reference/paths.rs"]
mod paths;

use parsicnv::hmm::{
    Anchors, Class, EmissionPrior, Emissions, Expectations, Hmm, Outliers, Prior, Structure, Training,
    log_space, permutation, train,
};
use parsicnv::random::{Stream, stream};
use parsicnv::{Error, Monitor, Profile};
use rand::RngExt;

fn outliers(states: usize) -> Outliers {
    let classes = (0..states).map(|state| Class::THREE[state.min(2)]).collect();
    Outliers { scale: 2.0, rate: 0.03, extreme_rate: 0.1, classes }
}

/// A model whose rows are `weight(previous state, next state, a random number)`, normalised. Half have outliers.
fn model(states: usize, order: usize, df: Option<f64>, rng: &mut Stream, weight: Weight) -> Hmm {
    let mut row = |context: usize| {
        let row: Vec<_> = (0..states).map(|next| weight(context % states, next, rng.random())).collect();
        row.iter().map(|cell| cell / row.iter().sum::<f64>()).collect::<Vec<_>>()
    };
    let tables =
        (0..=order as u32).map(|length| (0..states.pow(length)).flat_map(&mut row).collect()).collect();
    let means = (0..states).map(|state| state as f64 - 1.0).collect();
    let sds = (0..states).map(|_| rng.random_range(0.3..0.7)).collect();
    let outliers = rng.random_bool(0.5).then(|| outliers(states));
    Hmm::new(tables, Emissions::with_outliers(means, sds, df, outliers).unwrap()).unwrap()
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
    let moments = sums.moments.iter().flat_map(|state| {
        [state.mass, state.weight, state.first, state.second, state.log_spread, state.outliers]
    });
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
    let emissions =
        Emissions::with_outliers(vec![-1.5, 0.1, 1.5], vec![0.8; 3], df, df.map(|_| outliers(3))).unwrap();
    Hmm::sticky(order, &[0.1, 0.8, 0.1], 0.02, emissions).unwrap()
}

#[test]
fn the_log_posterior_never_falls() {
    let (rng, monitor) = (&mut stream(5, &[]), &Monitor::default());
    let searched = [0.0, -5.0, -100.0].map(|log_phi| Structure::Searched { log_phi });
    for (seed, structure) in (0..).zip(searched.into_iter().chain([Structure::Complete, Structure::Fused])) {
        for (order, awkward) in (0..=4).flat_map(|order| [(order, false), (order, true)]) {
            let data = Data::new(&[900, 2, 400], awkward, rng);
            let prior = Prior::for_profile(&data.profile(), &Class::THREE, order)
                .unwrap()
                .with_stickiness(10.0 * seed as f64);
            let training = Training {
                max_iter: 25,
                tol: 0.0,
                restarts: 2,
                seed,
                accelerate: order != 2,
                df_penalty: (seed % 2 == 0).then_some(20.0),
            };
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
        let observed = [(Class::Loss, -2.0), (Class::Gain, 1.5)];
        let segments =
            permutation::rate_segments(&fit.model, &Class::THREE, profile, &observed, 60, 0, monitor)
                .unwrap();
        (fit, posterior, segments)
    };
    let one = on_threads(1, job);
    assert!(one == on_threads(2, job) && one == on_threads(5, job));
}

#[test]
fn training_recovers_the_tails_and_extrapolation_saves_passes() {
    let (monitor, offsets) = (&Monitor::default(), [0, 100_000]);
    let component = Outliers { rate: 0.01, ..outliers(3) };
    let emissions =
        Emissions::with_outliers(vec![-1.0, 0.0, 1.0], vec![0.4; 3], Some(6.0), Some(component)).unwrap();
    let values =
        Hmm::sticky(1, &[0.1, 0.8, 0.1], 0.02, emissions).unwrap().sample(100_000, 1, monitor).unwrap().1;
    let profile = &Profile::new(&values, None, &offsets).unwrap();
    let weak = |center| EmissionPrior {
        center,
        center_weight: 1.0,
        shape: 1.0,
        scale: 0.1,
        lowest_mean: -9.0,
        highest_mean: 9.0,
    };
    let prior = Prior::new(vec![vec![1.0; 3], vec![1.0; 9]], [-1.0, 0.0, 1.0].map(weak).to_vec()).unwrap();
    let [plain, fast] = [false, true].map(|accelerate| {
        let training = Training { accelerate, df_penalty: Some(0.0), max_iter: 500, ..Training::default() };
        train(profile, &start(1, Some(20.0)), &prior, Structure::Complete, &training, monitor).unwrap()
    });
    let passes = [&plain, &fast].map(|fit| fit.log_posterior.len());
    assert!(fast.converged && passes[1] < passes[0], "{passes:?}");
    assert!(fast.log_posterior.last().unwrap() > &(plain.log_posterior.last().unwrap() - 0.1));
    let learnt = fast.model.emissions();
    assert!(
        (learnt.df().unwrap() - 6.0).abs() < 0.8 && (learnt.outliers().unwrap().rate - 0.01).abs() < 0.003
    );
}

#[test]
fn anchors_find_short_deep_and_long_shallow_changes() {
    let rng = &mut stream(10, &[]);
    let level = |probe: usize| if probe % 500 < 4 { -1.0 } else { 0.2 * f64::from(probe > 25_000) };
    let values: Vec<_> = (0..30_000)
        .map(|probe| level(probe) + 0.2 * rng.sample::<f64, _>(rand_distr::StandardNormal))
        .collect();
    let [losses, gains] = Anchors::of(&Profile::new(&values, None, &[0, 30_000]).unwrap(), 0.2);
    assert!((losses.levels(1)[0] - 1.0).abs() < 0.15 && (gains.levels(1)[0] - 0.2).abs() < 0.03);
}

/// The values and weights of one of the shuffles that Score-values use.
fn shuffled(data: &Data, seed: u64, number: usize) -> (Vec<f64>, Option<Vec<f64>>) {
    let of_sequence = |(sequence, probes): (usize, std::ops::Range<usize>)| {
        permutation::shuffled_order(probes.len(), seed, sequence, number)
            .into_iter()
            .map(move |at| probes.start + at as usize)
    };
    let order: Vec<_> = data.profile().sequences().enumerate().flat_map(of_sequence).collect();
    let rearranged = |column: &Vec<f64>| order.iter().map(|&probe| column[probe]).collect();
    (rearranged(&data.values), data.weights.as_ref().map(rearranged))
}

#[test]
fn score_values_equal_a_naive_count_on_the_same_permutations() {
    const PERMUTATIONS: usize = 61;
    let (rng, monitor) = (&mut stream(8, &[]), &Monitor::default());
    for (order, awkward) in [(1, false), (3, true)] {
        let (model, mut data) =
            (model(3, order, None, rng, RANDOM), Data::new(&[4200, 2, 250], awkward, rng));
        // Paths through missing values can tie, and each decoder may break a tie in its own way.
        data.values
            .iter_mut()
            .skip(1)
            .step_by(2)
            .filter(|value| value.is_nan())
            .for_each(|value| *value = 0.3);
        // Eighths add up exactly, and tie often.
        data.values.iter_mut().for_each(|value| *value = (*value * 8.0).round() / 8.0);
        let runs = |values: &[f64], weights: Option<&[f64]>| {
            let profile = Profile::new(values, weights, &data.offsets).unwrap();
            let (path, mut runs) = (model.viterbi(&profile, monitor).unwrap(), Vec::new());
            for sequence in profile.sequences() {
                let seen: Vec<_> = sequence.filter(|&probe| !values[probe].is_nan()).collect();
                let sum = |run: &[usize]| (path[run[0]], run.iter().map(|&probe| values[probe]).sum::<f64>());
                runs.extend(seen.chunk_by(|&a, &b| path[a] == path[b]).map(sum));
            }
            runs
        };
        let observed = runs(&data.values, data.weights.as_deref());
        let shuffles = (0..PERMUTATIONS).map(|number| shuffled(&data, 3, number));
        let null: Vec<_> = shuffles.flat_map(|(values, weights)| runs(&values, weights.as_deref())).collect();
        // A run on the wrong side of 0 has no strength.
        let strength = |(state, score): (u8, f64)| (if state == 0 { -score } else { score }).max(0.0);
        let reaching = |among: &[(u8, f64)], cut: (u8, f64)| {
            among.iter().filter(|&&run| run.0 == cut.0 && strength(run) >= strength(cut)).count() as f64
        };

        let segments: Vec<_> =
            observed.iter().map(|&(state, score)| (Class::THREE[usize::from(state)], score)).collect();
        let found = permutation::rate_segments(
            &model,
            &Class::THREE,
            &data.profile(),
            &segments,
            PERMUTATIONS,
            3,
            monitor,
        )
        .unwrap();
        let rate_of = |&cut| reaching(&null, cut) / PERMUTATIONS as f64 / reaching(&observed, cut);
        let rates: Vec<_> = observed.iter().map(rate_of).collect();
        for (rated, &run) in found.iter().zip(&observed) {
            assert_eq!(rated.is_none(), run.0 == 1);
            let Some(rated) = rated else { continue };
            let keeping = observed.iter().zip(&rates).filter(|&(&cut, _)| reaching(&[run], cut) > 0.0);
            let expected = [
                reaching(&null, run) / reaching(&null, (run.0, 0.0)),
                keeping.map(|(_, &rate)| rate).fold(1.0, f64::min),
            ];
            assert_close(&[rated.score_value, rated.q_value], &expected);
        }
    }
}

#[test]
fn shuffles_are_uniform() {
    let mut seen = std::collections::HashMap::new();
    for number in 0..6000 {
        *seen.entry(permutation::shuffled_order(3, 0, 0, number)).or_insert(0) += 1;
    }
    assert!(seen.len() == 6 && seen.values().all(|count| (880..1120).contains(count)), "{seen:?}");
    let mut long = permutation::shuffled_order(5000, 0, 0, 9);
    assert!((2300.0..2700.0).contains(&(long[..1000].iter().map(|&at| f64::from(at)).sum::<f64>() / 1000.0)));
    long.sort_unstable();
    assert!(long.into_iter().eq(0..5000));
}

#[test]
fn a_cancelled_pass_stops() {
    let (data, monitor) = (Data::new(&[500], false, &mut stream(9, &[])), Monitor::default());
    monitor.cancel();
    assert_eq!(start(2, None).expectations(&data.profile(), &monitor), Err(Error::Cancelled));
}
