//! Times the whole analysis of one tumour on one thread: `cargo bench --bench alleles`.

#[allow(dead_code)]
#[path = "../tests/reference/tumours.rs"]
mod tumours;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tumours::Tumour;

fn analyses(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for (name, counted, paired) in
        [("array", false, true), ("array alone", false, false), ("reads", true, true)]
    {
        let mut group = criterion.benchmark_group(name);
        for sites in [30_000, 300_000, 1_000_000] {
            let tumour = Tumour::simulate(sites, 0.6, counted, 1);
            group.sample_size(10).throughput(Throughput::Elements(sites as u64));
            group.bench_function(BenchmarkId::from_parameter(sites), |bencher| {
                bencher.iter(|| tumour.analyse(paired))
            });
        }
        group.finish();
    }
}

criterion_group!(benches, analyses);
criterion_main!(benches);
