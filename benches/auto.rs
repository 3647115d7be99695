//! Times the default caller on one thread: `cargo bench --bench auto`.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use parsicnv::auto::{self, Probes, Settings};
use parsicnv::random::stream;
use parsicnv::{Monitor, Profile};
use rand::RngExt;
use rand_distr::StudentT;

const CHROMOSOMES: usize = 20;

/// Heavy-tailed noise, with a loss of `length` probes after every `spacing`.
fn log_ratios(probes: usize, spacing: usize, length: usize) -> Vec<f64> {
    let (mut rng, noise) = (stream(0, &[]), StudentT::new(6.0).unwrap());
    (0..probes).map(|probe| 0.2 * rng.sample::<f64, _>(noise) - f64::from(probe % spacing < length)).collect()
}

fn calls(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for (name, spacing, length) in [("broad changes", 30_000, 5_000), ("short changes", 100, 4)] {
        let mut group = criterion.benchmark_group(name);
        for size in [40_000, 1_000_000] {
            let values = log_ratios(size, spacing, length);
            let positions: Vec<i64> = (0..size as i64).collect();
            let offsets: Vec<usize> = (0..=CHROMOSOMES).map(|number| number * size / CHROMOSOMES).collect();
            let profile = Profile::new(&values, None, &offsets).unwrap();
            let probes = Probes::new(profile, &positions, &[true; CHROMOSOMES]).unwrap();
            let (settings, monitor) = (Settings::default(), Monitor::default());
            let [loss, neutral, gain] = &mut [(); 3].map(|()| vec![0.0; size]);
            group.sample_size(10).throughput(Throughput::Elements(size as u64));
            group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
                bencher.iter(|| auto::call(&probes, None, &settings, [loss, neutral, gain], &monitor))
            });
        }
        group.finish();
    }
}

criterion_group!(benches, calls);
criterion_main!(benches);
