//! Times the HMM's passes on one thread, and the tree search: `cargo bench`.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use parsicnv::context::TreePrior;
use parsicnv::hmm::{Class, Emissions, Hmm, Prior, Structure, Training, log_space, train};
use parsicnv::random::stream;
use parsicnv::{Monitor, Profile};
use rand::RngExt;

const PROBES: usize = 364_339;

fn sticky(order: usize) -> Hmm {
    let emissions = Emissions::new(vec![-2.0, 0.0, 1.4], vec![0.9, 0.37, 0.45], None).unwrap();
    Hmm::sticky(order, &[0.06, 0.92, 0.02], 0.01, emissions).unwrap()
}

fn passes(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let monitor = &Monitor::default();
    let values = sticky(1).sample(PROBES, 0, monitor).unwrap().1;
    let profile = &Profile::new(&values, None, &[0, PROBES]).unwrap();
    let mut posterior = vec![0.0; 3 * PROBES];
    // The cost of a pass follows the tree: these two are the ends of its range.
    for (name, structure) in
        [("searched", Structure::Searched { log_phi: -5.0 }), ("complete", Structure::Complete)]
    {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).throughput(Throughput::Elements(PROBES as u64));
        for order in 1..=5 {
            let prior = Prior::for_profile(profile, &Class::THREE, order).unwrap();
            let training = Training { max_iter: 3, ..Training::default() };
            let model = train(profile, &sticky(order), &prior, structure, &training, monitor).unwrap().model;
            let id = |pass| BenchmarkId::new(pass, order);
            group.bench_function(id("E-step"), |b| b.iter(|| model.expectations(profile, monitor)));
            group.bench_function(id("posterior"), |b| {
                b.iter(|| model.posterior(profile, &mut posterior, monitor))
            });
            group.bench_function(id("Viterbi"), |b| b.iter(|| model.viterbi(profile, monitor)));
            if order == 1 {
                group.bench_function(id("log-space"), |b| {
                    b.iter(|| log_space::smooth(&model, profile, &mut [], monitor))
                });
            }
        }
    }
}

fn search(criterion: &mut Criterion) {
    let (mut group, mut rng) = (criterion.benchmark_group("search"), stream(0, &[]));
    for height in 1..=6 {
        let prior = TreePrior::even(3, height, Prior::PSEUDOCOUNTS).unwrap();
        let counts: Vec<_> = prior.pseudocounts().iter().map(|_| rng.random_range(0.0..100.0)).collect();
        group.bench_function(BenchmarkId::from_parameter(height), |b| b.iter(|| prior.search(&counts, -5.0)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(std::time::Duration::from_millis(300)).measurement_time(std::time::Duration::from_secs(1));
    targets = passes, search
}
criterion_main!(benches);
