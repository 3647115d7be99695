//! CBS and least squares against their definitions.

#[path = "reference/changepoint.rs"]
mod reference;

use parsicnv::changepoint::cbs::{self, ArcNull, CutNull, Null, Options, Scratch, Undo, best_arc};
use parsicnv::changepoint::{Series, least_squares};
use parsicnv::random::{Stream, stream};
use parsicnv::{Monitor, Profile};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

const SHAPES: usize = 8;

const DEFAULTS: Options = Options {
    alpha: 0.01,
    nperm: 10_000,
    hybrid: true,
    min_width: 2,
    kmax: 25,
    nmin: 200,
    eta: 0.05,
    undo: Undo::None,
    seed: 0,
};

/// Noise, steps, ties, outliers, a slope, a wave, a slope under faint noise, or flat stretches between slopes.
fn values(shape: usize, length: usize, random: &mut Stream) -> Vec<f64> {
    let mut level = 0.0;
    let value = |probe: usize| {
        let (noise, along): (f64, _) = (random.sample(StandardNormal), probe as f64 / length as f64);
        if random.random_bool(0.02) {
            level = 2.0 * noise;
        }
        match shape % SHAPES {
            0 => noise,
            1 => level + noise,
            2 => noise.round(),
            3 => noise.powi(5),
            4 => along,
            5 => (9.0 * along).sin(),
            6 => along + 0.002 * noise,
            _ => (9.0 * along).sin().clamp(-0.5, 0.5),
        }
    };
    (0..length).map(value).collect()
}

fn weights(weighted: bool, length: usize, random: &mut Stream) -> Vec<f64> {
    (0..length).map(|_| if weighted { random.random_range(0.1..3.0) } else { 1.0 }).collect()
}

fn assert_close(found: f64, expected: f64, case: usize) {
    assert!(
        (found - expected).abs() <= 1e-8 * expected.abs() + 1e-10,
        "case {case}: {found} is not {expected}"
    );
}

#[test]
fn the_best_arc_is_that_of_the_quadratic_search() {
    for case in 0..800 {
        let random = &mut stream(1, &[case]);
        let length = random.random_range(1..if case % 5 == 0 { 900 } else { 70 });
        let (weighted, min_width) = (random.random(), random.random_range(1..6));
        let (values, weights) = (values(case, length, random), weights(weighted, length, random));
        let expected =
            if length < 3 { 0.0 } else { reference::best_arc(&values, &weights, min_width..=length) };
        let arc = best_arc(Series { values: &values, weights: weighted.then_some(&weights) }, min_width);
        assert_close(arc.as_ref().map_or(0.0, |arc| arc.between), expected, case);
        if let Some(arc) = arc {
            assert!((min_width..=length - min_width).contains(&arc.probes.len()));
            assert_close(reference::between(&values, &weights, arc.probes), expected, case);
            assert_close(arc.total, reference::squares(&values, &weights), case);
        }
    }
}

/// Compares how often the fast permutations and plain shuffles of the standardised residuals reach a statistic.
fn assert_same_p_value<N: Null>(
    series: Series,
    null: N,
    reaches: impl Fn(&[f64]) -> bool,
    random: &mut Stream,
) {
    const PLAIN: usize = 1500;
    let (mut scratch, mut outcomes) = (Scratch::default(), Vec::<bool>::new());
    for _ in 0..400 {
        null.round(4, random, &mut scratch);
        outcomes.extend(&scratch.outcomes);
    }
    let fast = outcomes.iter().filter(|&&reached| reached).count() as f64 / outcomes.len() as f64;

    let mean = series.level().mean;
    let mut residuals: Vec<_> = series.iter().map(|(value, weight)| (value - mean) * weight.sqrt()).collect();
    let shuffle = |_: &usize| {
        residuals.shuffle(random);
        reaches(&series.iter().zip(&residuals).map(|((_, weight), z)| z / weight.sqrt()).collect::<Vec<_>>())
    };
    let plain = (0..PLAIN).filter(shuffle).count() as f64 / PLAIN as f64;
    let error = (fast * (1.0 - fast) / PLAIN as f64).sqrt();
    assert!((fast - plain).abs() <= 4.5 * error + 0.002, "{fast} is not {plain}");
}

#[test]
fn permutations_give_the_p_values_of_plain_shuffles() {
    let sizes = [(5, 2), (9, 4), (30, 15), (150, 75), (150, 25), (560, 25)];
    for (case, (length, longest)) in sizes.into_iter().flat_map(|size| [size; 4]).enumerate() {
        let (random, weighted) = (&mut stream(2, &[case]), case % 2 == 1);
        let (values, weights) =
            (values([0, 0, 2, 3][case % 4], length, random), weights(weighted, length, random));
        let series = Series { values: &values, weights: weighted.then_some(&weights) };

        let best = |values: &[f64]| reference::best_arc(values, &weights, 2..=longest);
        let (observed, null) =
            (best(&values) * (1.0 - 1e-9), ArcNull::new(series, best(&values), 2..=longest, random));
        assert_same_p_value(series, null, |values| best(values) >= observed, random);

        let cut = random.random_range(1..length);
        let step = |values: &[f64]| reference::between(values, &weights, 0..cut);
        let (observed, null) = (step(&values) * (1.0 - 1e-9), CutNull::new(series, cut, random));
        assert_same_p_value(series, null, |values| step(values) >= observed, random);
    }
}

#[test]
fn white_noise_is_split_about_alpha_of_the_time() {
    // The hybrid p-value adds two chances that overlap, so it errs on the safe side.
    for (length, weighted, alpha, least) in
        [(40, false, 0.01, 0.6), (120, true, 0.05, 0.8), (1000, false, 0.01, 0.5), (500, true, 0.05, 0.5)]
    {
        let (sequences, random) = (6000, &mut stream(3, &[length]));
        let weights = weights(weighted, sequences * length, random);
        let values: Vec<_> =
            values(0, weights.len(), random).iter().zip(&weights).map(|(z, w)| z / w.sqrt()).collect();
        let offsets: Vec<_> = (0..=sequences).map(|sequence| sequence * length).collect();
        let profile = Profile::new(&values, weighted.then_some(&weights), &offsets).unwrap();
        let starts = cbs::segment(&profile, &Options { alpha, ..DEFAULTS }, &Monitor::default()).unwrap();
        let split = starts.chunk_by(|a, b| a / length == b / length).filter(|own| own.len() > 1).count();
        let ratio = split as f64 / sequences as f64 / alpha;
        println!("{length} probes: {ratio:.2} times alpha");
        assert!(least < ratio && ratio < 1.35, "{length} probes: {ratio} times alpha");
    }
}

#[test]
fn pruning_keeps_the_best_of_the_smallest_sets_of_cuts() {
    for case in 0..60 {
        let (random, starts) = (&mut stream(4, &[case]), [0, 7, 20, 22, 40, 61, 70, 88, 95]);
        let (values, weights, share) =
            (values(1, 100, random), weights(true, 100, random), 0.01 * case as f64);
        let cost = |starts: &[usize]| reference::segmented_squares(&values, &weights, starts);
        let subset = |mask: usize| (0..9).filter(|bit| mask >> bit & 1 == 1).map(|bit| starts[bit]).collect();
        let allowed = (1..512)
            .step_by(2)
            .map(subset)
            .filter(|kept: &Vec<_>| cost(kept) <= (1.0 + share) * cost(&starts));
        let expected = allowed.min_by(|a, b| a.len().cmp(&b.len()).then(cost(a).total_cmp(&cost(b))));
        let series = Series { values: &values, weights: Some(&weights) };
        assert_eq!(
            Undo::Prune(share).apply(series, starts.to_vec(), 100, &Monitor::default()).ok(),
            expected
        );
    }
}

#[test]
fn pruning_many_cuts_keeps_the_real_ones() {
    let noise = values(0, 5000, &mut stream(5, &[]));
    let values: Vec<_> = (0..5000).map(|probe| (probe / 1000 % 2) as f64 + 0.05 * noise[probe]).collect();
    let (series, starts) = (Series { values: &values, weights: None }, (0..5000).step_by(10).collect());
    assert_eq!(
        Undo::Prune(0.3).apply(series, starts, 5000, &Monitor::default()).unwrap(),
        [0, 1000, 2000, 3000, 4000]
    );
}

#[test]
fn least_squares_is_the_quadratic_dynamic_programme() {
    for case in 0..1200 {
        let random = &mut stream(6, &[case]);
        // Long ones are solved from both ends, and smooth ones set pieces aside.
        let length = random.random_range(if case < 40 {
            4097..5000
        } else if case < 200 {
            300..1500
        } else {
            1..120
        });
        let (weighted, penalty) = (random.random(), 10f64.powf(random.random_range(-2.5..1.5)));
        let (values, weights) = (values(case, length, random), weights(weighted, length, random));
        let offsets = [0, length];
        let profile = Profile::new(&values, weighted.then_some(&weights), &offsets).unwrap();
        let starts = least_squares::segment(&profile, penalty, &Monitor::default()).unwrap();
        assert!(starts[0] == 0 && starts.is_sorted_by(|a, b| a < b));
        let cost =
            reference::segmented_squares(&values, &weights, &starts) + penalty * (starts.len() - 1) as f64;
        assert_close(cost, reference::least_cost(&values, &weights, penalty), case);
    }
}

#[test]
fn least_squares_finds_cuts_where_its_two_passes_meet() {
    for cut in 2498..=2502 {
        let values: Vec<_> = (0..5000).map(|probe| if probe < cut { 0.0 } else { 0.1 }).collect();
        let profile = Profile::new(&values, None, &[0, 5000]).unwrap();
        assert_eq!(least_squares::segment(&profile, 1.0, &Monitor::default()).unwrap(), [0, cut]);
    }
}
