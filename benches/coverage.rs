//! Times counting reads and measuring GC content, on one thread: `cargo bench --bench coverage`.

use std::fs;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use parsicnv::coverage::{Alignments, Bins, Contig, Fasta, Layout, SimulatedRead, Sites, write_bam};
use parsicnv::{Monitor, random};

const LENGTH: usize = 10_000_000;
const READS: usize = 500_000;
const READ_LENGTH: usize = 100;
const BIN_SIZE: usize = 1_000;

fn coverage(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let (monitor, mut rng) = (&Monitor::default(), random::stream(0, &[]));
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (bam, fasta) = (folder.join("reads.bam"), folder.join("genome.fa"));
    let genome: Vec<u8> = (0..LENGTH).map(|_| b"ACGT"[random::below(4, &mut rng)]).collect();
    let lines: Vec<&[u8]> = [&b">chr1"[..]].into_iter().chain(genome.chunks(60)).collect();
    fs::write(&fasta, lines.join(&b'\n')).unwrap();
    let reads = (0..READS).map(|read| read * (LENGTH - READ_LENGTH) / READS).map(|start| SimulatedRead {
        contig: 0,
        start,
        flags: 0,
        mapq: 60,
        bases: &genome[start..start + READ_LENGTH],
    });
    write_bam(&bam, &[Contig { name: "chr1".into(), length: LENGTH as u64 }], reads).unwrap();

    let start: Vec<i64> = (0..LENGTH as i64).step_by(BIN_SIZE).collect();
    let end: Vec<i64> = start.iter().map(|start| start + BIN_SIZE as i64).collect();
    let letters = vec![b'A'; start.len()];
    let one_in_each_bin = Sites { position: &start, reference: &letters, alternative: &letters };
    let alignments = Alignments::open(&bam).unwrap();
    let mut group = criterion.benchmark_group("count");
    group.sample_size(10).throughput(Throughput::Elements(READS as u64));
    for (name, is_target, sites) in [
        ("bins", false, Sites::default()),
        ("targets", true, Sites::default()),
        ("sites", false, one_in_each_bin),
    ] {
        let bins = Bins { start: &start, end: &end, is_target: &vec![is_target; start.len()] };
        let layout = Layout { origins: &[0], bins, sites };
        group.bench_function(name, |b| b.iter(|| alignments.count(layout, 20, None, monitor).unwrap()));
    }
    group.finish();

    let intervals: Vec<_> =
        start.iter().zip(&end).map(|(&start, &end)| (0, start as u64..end as u64)).collect();
    let opened = Fasta::open(&fasta, monitor).unwrap();
    let mut group = criterion.benchmark_group("fasta");
    group.sample_size(10).throughput(Throughput::Elements(LENGTH as u64));
    group.bench_function("index", |b| b.iter(|| Fasta::open(&fasta, monitor).unwrap()));
    group.bench_function("gc", |b| b.iter(|| opened.composition(&intervals, monitor).unwrap()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(std::time::Duration::from_millis(300)).measurement_time(std::time::Duration::from_secs(1));
    targets = coverage
}
criterion_main!(benches);
