//! The allele model against naive versions, and its intervals against simulated truth.

#[path = "reference/tumours.rs"]
mod tumours;

use parsicnv::alleles::{
    Estimate, GRID, ImbalanceScale, Mixture, Model, Observation, Platform, Reading, Settings, State,
};
use parsicnv::random::stream;
use rand::RngExt;
use statrs::distribution::{Binomial, Continuous, ContinuousCDF, Discrete, Normal, StudentsT};
use statrs::function::gamma::gamma;
use tumours::Tumour;

const SCALE: ImbalanceScale = ImbalanceScale { span: 0.9, noise: 0.08, counted: false };

/// Checks the tabulated log-likelihoods of a site, which may differ from the naive ones by a constant.
fn assert_rows_match(platform: &Platform, reading: Reading, density: impl Fn(f64) -> f64, failed: f64) {
    let (row, scale, [without_b, heterozygous, with_b]) =
        (platform.rows(&[reading])[0], platform.scale(), platform.genotypes);
    let naive = |at: usize| {
        let imbalance = scale.imbalance(scale.at_grid(at as f64));
        let bands = density(0.5 - imbalance / 2.0) + density(0.5 + imbalance / 2.0);
        (heterozygous * bands / 2.0
            + without_b * density(0.0)
            + with_b * density(1.0)
            + platform.failed * failed)
            .ln()
    };
    for at in 0..GRID {
        let (found, expected) = (f64::from(row[at] - row[0]), naive(at) - naive(0));
        assert!((found - expected).abs() < 1e-3, "{reading:?} at {at}: {found} for {expected}");
    }
}

/// The B allele is measured with the odds that put balanced sites at the platform's centre.
fn measured(platform: &Platform, fraction: f64) -> f64 {
    let [low, high] = platform.homozygous;
    let b = fraction * (platform.centre - low);
    low + (high - low) * b / (b + (1.0 - fraction) * (high - platform.centre))
}

#[test]
fn counts_without_overdispersion_are_binomial() {
    let platform = Platform {
        homozygous: [0.002, 0.995],
        homozygous_scale: [0.0; 2],
        centre: 0.47,
        noise: 0.0,
        depth: Some(40.0),
        genotypes: [0.5, 0.3, 0.2],
        failed: 0.004,
        error_prone: 0.0,
    };
    for (count, depth) in [(0, 1), (0, 30), (3, 9), (14, 30), (29, 30), (70, 400)] {
        let reading =
            Reading { fraction: count as f64 / depth as f64, depth: Some(depth as f64), drift: 0.0 };
        let density = |fraction| Binomial::new(measured(&platform, fraction), depth).unwrap().pmf(count);
        assert_rows_match(&platform, reading, density, 1.0 / (depth + 1) as f64);
    }
}

#[test]
fn fractions_follow_the_two_sided_mixture() {
    let platform = Platform {
        homozygous: [0.1, 0.92],
        homozygous_scale: [0.05; 2],
        centre: 0.53,
        noise: 0.08,
        depth: None,
        genotypes: [0.35, 0.3, 0.35],
        failed: 0.003,
        error_prone: 0.0,
    };
    for value in [0.0, 0.05, 0.3, 0.5, 0.71, 0.99] {
        let density = |fraction: f64| {
            let mean = measured(&platform, fraction);
            let (gaussian, student) =
                (Normal::new(mean, 0.08).unwrap(), StudentsT::new(mean, 0.05, 4.0).unwrap());
            let likeness = (2.0 * fraction - 1.0).powi(16);
            if value > 0.0 {
                (1.0 - likeness) * gaussian.pdf(value) + likeness * student.pdf(value)
            } else {
                400.0 * ((1.0 - likeness) * gaussian.cdf(1.0 / 800.0) + likeness * student.cdf(1.0 / 800.0))
            }
        };
        assert_rows_match(&platform, Reading { fraction: value, depth: None, drift: 0.0 }, density, 1.0);
    }
}

/// The level and the spread of mean copy numbers.
fn place(mixture: &Mixture, minor: f64, major: f64) -> (f64, f64) {
    let copies = mixture.purity * (minor + major) + 2.0 * (1.0 - mixture.purity);
    let imbalance = mixture.purity * (major - minor) / copies;
    (
        mixture.diploid_level + mixture.compression * (copies / 2.0).log2(),
        (SCALE.span * imbalance).hypot(SCALE.noise / 2_f64.sqrt()),
    )
}

fn cluster(mixture: &Mixture, minor: f64, major: f64, share: f64) -> Observation {
    let (level, spread) = place(mixture, minor, major);
    Observation {
        level: Estimate { value: level, variance: 4e-4 },
        spread: Some(Estimate { value: spread, variance: 2e-4 }),
        share,
    }
}

/// Sums over every state, in place and on a wave, and, by quadrature, every mixture of neighbouring states.
fn naive_log_likelihood(clusters: &[Observation], mixture: &Mixture, settings: &Settings) -> f64 {
    let states: Vec<_> =
        (0..16).flat_map(|major| (0..=major.min(5)).map(move |minor| State { minor, major })).collect();
    let of_history = |history: usize| {
        let prior = |state: State| state.prior(settings)[history];
        let of_cluster = |cluster: &Observation| {
            let (level, spread) = (cluster.level, cluster.spread.unwrap());
            let level_noise = Normal::new(level.value, level.variance.sqrt()).unwrap();
            let spread_noise = Normal::new(spread.value, spread.variance.sqrt()).unwrap();
            let density = |from: State, to: State, fraction: f64| {
                let mix = |from: u32, to: u32| (1.0 - fraction) * f64::from(from) + fraction * f64::from(to);
                let (level, spread) = place(mixture, mix(from.minor, to.minor), mix(from.major, to.major));
                level_noise.pdf(level) * spread_noise.pdf(spread)
            };
            let arms = cluster.share * settings.arms;
            let unclonal = settings.concentration * (-settings.cost_of_unclonal_arm * (arms - 1.0)).exp();
            let mut sum = unclonal * settings.unexplained / 2.0;
            for &state in &states {
                let mass = settings.concentration * prior(state);
                let survival =
                    if state.major == 0 { (-cluster.share / settings.full_weight_share).exp() } else { 1.0 };
                sum += survival * gamma(mass + arms) / gamma(mass) / gamma(arms) * density(state, state, 0.0);
                let (at_level, at_spread) = place(mixture, state.minor.into(), state.major.into());
                let on_wave = Normal::new(level.value, level.variance.sqrt().hypot(settings.wave.1)).unwrap();
                let chance = settings.waves_of_background * (1.0 - SCALE.span);
                sum += unclonal * chance * prior(state) * on_wave.pdf(at_level) * spread_noise.pdf(at_spread);
                for other in state.neighbours() {
                    let mean = (0..200)
                        .map(|step| density(state, other, (f64::from(step) + 0.5) / 200.0))
                        .sum::<f64>()
                        / 200.0;
                    sum += unclonal * settings.subclonal * (prior(state) * prior(other)).sqrt() * mean;
                }
            }
            sum
        };
        settings.histories[history].probability * clusters.iter().map(of_cluster).product::<f64>()
    };
    (0..settings.histories.len()).map(of_history).sum::<f64>().ln()
}

#[test]
fn the_likelihood_of_a_mixture_equals_the_sum_over_all_explanations() {
    let settings = Settings { shared_subclone: 0.0, ..Settings::default() };
    let model = Model { scale: Some(SCALE), paired: true, settings: &settings };
    let mut rng = stream(1, &[]);
    for _ in 0..25 {
        let truth = Mixture {
            purity: rng.random_range(0.25..0.85),
            diploid_level: 0.0,
            compression: rng.random_range(0.5..1.0),
            saturation: 0.0,
        };
        let subclone = cluster(&truth, 1.0, 1.0 + rng.random::<f64>(), 0.1);
        let clonal = [(1.0, 1.0, 0.5), (0.0, 1.0, 0.2), (1.0, 3.0, 0.12), (0.0, 2.0, 0.08)];
        let mut clusters = clonal.map(|(minor, major, share)| cluster(&truth, minor, major, share)).to_vec();
        clusters.push(subclone);
        let nearby =
            Mixture { purity: truth.purity + rng.random_range(-0.03..0.03), diploid_level: 0.01, ..truth };
        let doubled = Mixture { purity: truth.purity / (2.0 - truth.purity), ..truth }.anchored(4.0, 0.0);
        for mixture in [truth, nearby, doubled] {
            let (found, expected) = (
                model.log_likelihood(&clusters, &mixture, 0.0),
                naive_log_likelihood(&clusters, &mixture, &settings),
            );
            assert!((found - expected).abs() < 0.15, "{mixture:?}: {found} for {expected}");
        }
    }
}

#[test]
fn the_states_of_each_history_sum_to_one() {
    let settings = Settings::default();
    for history in 0..settings.histories.len() {
        let states = (1..=10).flat_map(|major| (0..=major).map(move |minor| State { minor, major }));
        let total: f64 = states.map(|state| state.prior(&settings)[history]).sum();
        assert!((total - 1.0).abs() < 0.02, "{total} for history {history}");
    }
}

#[test]
fn two_changes_of_one_subclone_are_likelier_than_two_subclones() {
    let model = Model { scale: Some(SCALE), paired: true, settings: &Settings::default() };
    let mixture = Mixture { purity: 0.8, diploid_level: 0.0, compression: 1.0, saturation: 0.0 };
    let with_gain_in = |fraction: f64| {
        let states = [(1.0, 1.0, 0.7), (0.0, 1.0, 0.15), (0.7, 1.0, 0.1), (1.0, 1.0 + fraction, 0.05)];
        model.log_likelihood(
            &states.map(|(minor, major, share)| cluster(&mixture, minor, major, share)),
            &mixture,
            0.0,
        )
    };
    assert!(with_gain_in(0.3) > with_gain_in(0.5) + 1.0);
}

#[test]
fn the_intervals_cover_and_the_copy_numbers_are_right() {
    const TUMOURS: u32 = 80;
    let (mut covered, mut widths, mut right) = ([0; 2], 0.0, 0.0);
    for seed in 0..TUMOURS {
        let purity = 0.3 + 0.65 * f64::from(seed) / f64::from(TUMOURS);
        let tumour = Tumour::simulate(6000, purity, seed % 2 == 0, seed.into());
        let (analysis, sites) = (tumour.analyse(seed % 3 > 0), tumour.states.len() as f64);
        let ploidy = tumour.states.iter().map(|(minor, major)| f64::from(minor + major)).sum::<f64>() / sites;
        let fit = analysis.tumour.unwrap();
        for (count, (truth, [low, high])) in
            covered.iter_mut().zip([(purity, fit.purity_interval), (ploidy, fit.ploidy_interval)])
        {
            *count += u32::from((low..=high).contains(&truth));
        }
        widths += fit.purity_interval[1] - fit.purity_interval[0];
        let is_right = |&(site, &(minor, major)): &(usize, &(u32, u32))| {
            let call = analysis.segments
                [analysis.segments.partition_point(|segment| segment.start <= site) - 1]
                .call;
            (call.minor, call.total) == (Some(minor), minor + major)
        };
        right += tumour.states.iter().enumerate().filter(is_right).count() as f64 / sites;
    }
    println!(
        "covered {covered:?} of {TUMOURS}, mean width {:.3}, right {:.3}",
        widths / f64::from(TUMOURS),
        right / f64::from(TUMOURS)
    );
    // With a true coverage of 95%, fewer than 71 of 80 has a chance of 0.7%.
    assert!(covered.iter().all(|&count| count >= 71), "{covered:?}");
    assert!(widths / f64::from(TUMOURS) < 0.07);
    assert!(right / f64::from(TUMOURS) > 0.97);
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let tumour = Tumour::simulate(20_000, 0.5, true, 3);
    let with_threads = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| tumour.analyse(false))
    };
    assert_eq!(with_threads(1), with_threads(3));
}
