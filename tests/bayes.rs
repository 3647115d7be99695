//! The Bayesian sampler against enumeration, and against the model that it is meant to sample.

use std::array::from_fn;
use std::f64::consts::FRAC_1_SQRT_2;

use parsicnv::Profile;
use parsicnv::bayes::{Chromosome, HeavyTails, Options, Parameters, Prior, STATES, Sampler, truncated};
use parsicnv::hmm::{Class, Emissions, Outliers};
use parsicnv::random::{Stream, stream};
use rand::RngExt;
use rand_distr::{Cauchy, Gamma, StandardNormal, StudentT};

/// The amplification mean's prior is narrow, so that its normaliser matters.
const PRIOR: Prior = Prior {
    means: [-1.0, 0.0, 0.58, 1.0],
    sds: [1.0, 1.0, 1.0, 0.3],
    epsilon: 0.1,
    min_loss: 0.1,
    min_gain: 0.1,
    separation: 3.0,
    min_amplification: 0.9,
    stickiness: 1.5,
    stationary_start: true,
    concentration: 0.7,
    precision_shape: 2.0,
    precision_rate: 0.2,
    min_precision: 6.0,
};

const PARAMETERS: Parameters = Parameters {
    means: [-0.5, 0.0, 0.4, 1.2],
    precisions: [6.0, 9.0, 7.0, 1.5],
    transitions: [[0.6, 0.2, 0.1, 0.1], [0.1, 0.7, 0.15, 0.05], [0.05, 0.25, 0.5, 0.2], [0.3, 0.1, 0.2, 0.4]],
    initial: [0.1, 0.4, 0.3, 0.2],
};

/// Gaussian states start in the stationary distribution, and heavy-tailed ones in a distribution of their own.
fn options(chains: usize, df: Option<u32>, barrier: f64, seed: u64) -> Options {
    let classes = vec![Class::Loss, Class::Neutral, Class::Gain, Class::Gain];
    let outliers = Outliers { scale: 1.0, rate: 0.1, extreme_rate: 0.2, classes };
    Options {
        prior: Prior { stationary_start: df.is_none(), ..PRIOR },
        heavy_tails: df.map(|df| HeavyTails { df, outliers }),
        start_means: PRIOR.means,
        start_sd: 0.3,
        min_log2: -1e9,
        max_log2: 1e9,
        barrier,
        max_focal_probes: 20,
        chains,
        burn_in: 0,
        draws: 4,
        max_sweeps: 4,
        max_rhat: 1.0,
        min_ess: 0.0,
        seed,
    }
}

fn sampler<'a>(profile: &Profile<'a>, options: &'a Options, parameters: &Parameters) -> Sampler<'a> {
    let whole = Chromosome { sequences: 0..profile.sequences().len(), group: 0, trains: true };
    let mut sampler = Sampler::new(profile, &[whole], options);
    sampler.parameters.fill(parameters.clone());
    sampler
}

fn stationary(parameters: &Parameters) -> [f64; STATES] {
    let square = |a: [[f64; STATES]; STATES], _| {
        a.map(|row| normalised(from_fn(|to| (0..STATES).map(|via| row[via] * a[via][to]).sum())))
    };
    (0..30).fold(parameters.transitions, square)[0]
}

fn normalised(shares: [f64; STATES]) -> [f64; STATES] {
    shares.map(|share| share / shares.iter().sum::<f64>())
}

fn density(parameters: &Parameters, state: usize, value: f64, weight: f64) -> f64 {
    let precision = parameters.precisions[state] * weight;
    precision.sqrt() * (-0.5 * precision * (value - parameters.means[state]).powi(2)).exp()
}

/// The mean of the values in standard errors.
fn z_score(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

#[test]
fn paths_of_short_sequences_follow_the_exact_posterior() {
    [None, Some(5)].into_iter().for_each(assert_paths_follow_the_exact_posterior);
}

fn assert_paths_follow_the_exact_posterior(df: Option<u32>) {
    let (values, weights) = ([0.1, 0.7, 0.3, -0.45, 0.5, -0.1], [1.0, 0.5, 2.0, 1.0, 0.3, 1.0]);
    let (profile, options) =
        (Profile::new(&values, Some(&weights), &[0, 2, 6]).unwrap(), options(10, df, 0.4, 0));
    let mut sampler = sampler(&profile, &options, &PARAMETERS);
    let mut counts = vec![0.0; STATES.pow(6)];
    for _ in 0..10_000 {
        sampler.draw_paths();
        for chain in 0..options.chains {
            counts[(0..6).rev().fold(0, |code, probe| code * STATES + sampler.state(chain, probe))] += 1.0;
        }
    }

    // The other HMM's densities are checked against the textbook's in its own tests.
    let (first, sds) = (PARAMETERS.initial, (0..STATES).map(|state| PARAMETERS.sigma(state)).collect());
    let outliers = options.heavy_tails.clone().map(|tails| tails.outliers);
    let emissions =
        Emissions::with_outliers(PARAMETERS.means.to_vec(), sds, df.map(f64::from), outliers).unwrap();
    let joint = |code: usize| -> f64 {
        let state = |probe: usize| code / STATES.pow(probe as u32) % STATES;
        let factor = |probe: usize| {
            let (own, value) = (state(probe), values[probe]);
            let barred = (own == 0 && value > 0.4) || (own > 1 && value < -0.4);
            let from =
                if probe == 0 || probe == 2 { first } else { PARAMETERS.transitions[state(probe - 1)] };
            from[own] * emissions.log_density(own, value, weights[probe]).exp() * f64::from(!barred)
        };
        (0..6).map(factor).product()
    };
    let scale = counts.iter().sum::<f64>() / (0..counts.len()).map(joint).sum::<f64>();
    let (mut chi_square, mut cells) = (0.0, 0.0f64);
    for (code, count) in counts.into_iter().enumerate() {
        let expected = scale * joint(code);
        assert!(expected > 0.0 || count == 0.0, "a barred path was drawn");
        if expected > 5.0 {
            (chi_square, cells) = (chi_square + (count - expected).powi(2) / expected, cells + 1.0);
        }
    }
    assert!(
        cells > 200.0 && (chi_square - cells).abs() < 4.0 * (2.0 * cells).sqrt(),
        "{chi_square} on {cells}"
    );
}

#[test]
fn a_sequence_drawn_in_blocks_has_the_exact_marginals() {
    const LENGTH: usize = 2500;
    const DRAWS: usize = 16_000;
    // Sticky and cyclic, so that a held probe bears on its neighbours, and on each side in its own way.
    let transitions = from_fn(|from| from_fn(|to| [0.8, 0.18, 0.01, 0.01][(STATES + to - from) % STATES]));
    let parameters = Parameters { transitions, ..PARAMETERS };
    let random = &mut stream(1, &[]);
    let values: Vec<f64> = (0..LENGTH).map(|_| random.random_range(-0.5..0.8)).collect();
    let (profile, options) =
        (Profile::new(&values, None, &[0, LENGTH]).unwrap(), options(8, None, f64::INFINITY, 0));
    let mut sampler = sampler(&profile, &options, &parameters);
    let mut shares = vec![[0.0; STATES]; LENGTH];
    for _ in 0..DRAWS / 8 {
        sampler.draw_paths();
        for (probe, shares) in shares.iter_mut().enumerate() {
            (0..8).for_each(|chain| shares[sampler.state(chain, probe)] += 1.0 / DRAWS as f64);
        }
    }

    let (a, emitted) =
        (parameters.transitions, |probe: usize, state| density(&parameters, state, values[probe], 1.0));
    let (mut predicted, mut onward) = (vec![parameters.initial], [1.0; STATES]);
    for probe in 0..LENGTH {
        let step = |to: usize| {
            (0..STATES).map(|from| predicted[probe][from] * emitted(probe, from) * a[from][to]).sum()
        };
        predicted.push(normalised(from_fn(step)));
    }
    for probe in (0..LENGTH).rev() {
        let exact =
            normalised(from_fn(|state| predicted[probe][state] * emitted(probe, state) * onward[state]));
        for (share, exact) in shares[probe].iter().zip(exact) {
            let error = (exact * (1.0 - exact) / DRAWS as f64).sqrt();
            assert!((share - exact).abs() < 5.0 * error + 3e-4, "probe {probe}: {share} is not {exact}");
        }
        let step = |from: usize| (0..STATES).map(|to| a[from][to] * emitted(probe, to) * onward[to]).sum();
        onward = normalised(from_fn(step));
    }
}

/// By plain rejection, apart from the far tail of the amplification mean.
fn from_prior(stationary_start: bool, random: &mut Stream) -> Parameters {
    let gamma = Gamma::new(PRIOR.precision_shape, 1.0 / PRIOR.precision_rate).unwrap();
    let precisions: [f64; STATES] = from_fn(|state| {
        std::iter::repeat_with(|| random.sample(gamma)).find(|&draw| state == 3 || draw > 6.0).unwrap()
    });
    let mut mean = |state: usize, low: f64, high: f64| {
        let draw = || PRIOR.means[state] + PRIOR.sds[state] * random.sample::<f64, _>(StandardNormal);
        std::iter::repeat_with(draw).find(|&draw| low < draw && draw < high).unwrap()
    };
    let (loss, neutral, gain) = (mean(0, f64::MIN, -0.1), mean(1, -0.1, 0.1), mean(2, 0.1, 0.58));
    let means = [
        loss,
        neutral,
        gain,
        mean(3, (gain + 3.0 / precisions[2].sqrt()).max(PRIOR.min_amplification), f64::MAX),
    ];
    let mut share = |stays: bool| {
        random.sample(Gamma::new(PRIOR.concentration + f64::from(stays) * PRIOR.stickiness, 1.0).unwrap())
    };
    let transitions = from_fn(|from| normalised(from_fn(|to| share(from == to))));
    let free = Parameters { means, precisions, transitions, initial: normalised(from_fn(|_| share(false))) };
    Parameters { initial: if stationary_start { stationary(&free) } else { free.initial }, ..free }
}

fn emit(
    parameters: &Parameters,
    tails: Option<&HeavyTails>,
    state: usize,
    weight: f64,
    random: &mut Stream,
) -> f64 {
    let (mean, sigma) = (parameters.means[state], parameters.sigma(state) / weight.sqrt());
    let Some(HeavyTails { df, outliers }) = tails else {
        return mean + sigma * random.sample::<f64, _>(StandardNormal);
    };
    let wild: f64 = random.sample(Cauchy::new(0.0, outliers.scale / weight.sqrt()).unwrap());
    if random.random_bool(outliers.rate) {
        wild
    } else if state != 1 && random.random_bool(outliers.extreme_rate) {
        wild.copysign(mean)
    } else {
        mean + sigma * random.sample(StudentT::new(f64::from(*df)).unwrap())
    }
}

/// Geweke (2004): sweeps that start from the parameters which made the data leave their joint distribution as it is.
#[test]
fn sweeps_keep_the_joint_distribution() {
    // The two heavy-tailed models take an odd and an even number of uniforms for a Gamma draw.
    [None, Some(5), Some(7)].into_iter().for_each(assert_joint_distribution_is_kept);
}

fn assert_joint_distribution_is_kept(df: Option<u32>) {
    let offsets = &[0, 1, 3, 12];
    let length = offsets[offsets.len() - 1];
    let mut changes = vec![Vec::new(); 3 * parsicnv::bayes::PARAMETERS + 1];
    for case in 0..10_000 {
        let random = &mut stream(2, &[case]);
        let options = options(1, df, f64::INFINITY, case as u64);
        let before = from_prior(options.prior.stationary_start, random);
        let weights: Vec<f64> = (0..length).map(|_| random.random_range(0.3..2.0)).collect();
        let mut state = 0;
        let value = |probe: usize| {
            let row = if offsets.contains(&probe) { before.initial } else { before.transitions[state] };
            let point: f64 = random.random();
            state = (1..STATES).filter(|&states| row[..states].iter().sum::<f64>() < point).count();
            emit(&before, options.heavy_tails.as_ref(), state, weights[probe], random)
        };
        let values: Vec<_> = (0..length).map(value).collect();
        let mut sampler =
            sampler(&Profile::new(&values, Some(&weights), offsets).unwrap(), &options, &before);
        (0..4).for_each(|_| sampler.sweep());

        // Each parameter, its square, its product with the data, and how well the first state fits.
        let features = |parameters: &Parameters| {
            let fit = (0..STATES).map(|state| {
                parameters.initial[state] * density(parameters, state, values[0].clamp(-2.0, 2.0), weights[0])
            });
            let each = parameters
                .values()
                .flat_map(|value| [value, value * value, value * values[4].clamp(-2.0, 2.0)]);
            each.chain([fit.sum::<f64>().ln()]).collect::<Vec<_>>()
        };
        let (old, new) = (features(&before), features(&sampler.parameters[0]));
        changes.iter_mut().zip(old.iter().zip(new)).for_each(|(changes, (old, new))| changes.push(new - old));
    }
    for (feature, changes) in changes.iter().enumerate() {
        assert!(z_score(changes).abs() < 4.0, "feature {feature} drifts by {} errors", z_score(changes));
    }
}

/// The Kolmogorov-Smirnov test at about 0.01%.
fn assert_uniform(mut draw: impl FnMut() -> f64) {
    let mut draws: Vec<_> = (0..5000).map(|_| draw()).collect();
    draws.sort_by(f64::total_cmp);
    assert!(draws.iter().enumerate().all(|(rank, draw)| (draw - rank as f64 / 5000.0).abs() < 0.032));
}

#[test]
fn truncated_normals_hold_near_and_far() {
    let (random, tail) = (&mut stream(3, &[]), |z: f64| libm::erfc(z * FRAC_1_SQRT_2));
    for (low, high) in [(-3.0, 4.0), (-0.9, 1.0), (-0.5, f64::INFINITY), (2.0, 2.001), (25.0, f64::INFINITY)]
    {
        for side in [1.0, -1.0] {
            let (from, to) = (1.0 + 2.0 * side * low, 1.0 + 2.0 * side * high);
            assert_uniform(|| {
                let z = side * (truncated::normal(random, 1.0, 2.0, from.min(to), from.max(to)) - 1.0) / 2.0;
                (tail(low) - tail(z)) / (tail(low) - tail(high))
            });
        }
    }
    assert_uniform(|| (-1e5 * (truncated::normal(random, 0.0, 1.0, 1e5, f64::INFINITY) - 1e5)).exp());
}

#[test]
fn truncated_gammas_hold_near_and_far() {
    let random = &mut stream(4, &[]);
    for low in [0.0, 1.0, 2.0, 6.0, 300.0] {
        let tail = |x: f64| (-x).exp() * (1.0 + x + x * x / 2.0);
        assert_uniform(|| tail(2.0 * truncated::gamma(random, 3.0, 2.0, low)) / tail(2.0 * low));
        let tail = |x: f64| libm::erfc(x.sqrt());
        assert_uniform(|| tail(2.0 * truncated::gamma(random, 0.5, 2.0, low)) / tail(2.0 * low));
    }
}
