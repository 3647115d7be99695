//! Calls a profile with the default caller, without Python: `cargo run --release --example call`.

use parsicnv::auto::{self, Probes, Settings};
use parsicnv::random::stream;
use parsicnv::{Monitor, Profile};
use rand::RngExt;
use rand_distr::StandardNormal;

const PROBES: usize = 10_000;

fn main() -> parsicnv::Result<()> {
    // Two chromosomes of equal length. The first has lost a copy over 200 probes.
    let mut rng = stream(1, &[]);
    let level = |probe| if (2_000..2_200).contains(&probe) { -1.0 } else { 0.0 };
    let log_ratios: Vec<f64> =
        (0..PROBES).map(|probe| level(probe) + 0.2 * rng.sample::<f64, _>(StandardNormal)).collect();
    let positions: Vec<i64> = (0..PROBES).map(|probe| (probe % (PROBES / 2)) as i64 * 1_000).collect();
    let (offsets, is_autosome) = ([0, PROBES / 2, PROBES], [true, true]);

    let probes = Probes::new(Profile::new(&log_ratios, None, &offsets)?, &positions, &is_autosome)?;
    let [loss, neutral, gain] = &mut [(); 3].map(|()| vec![0.0; PROBES]);
    let calls = auto::call(&probes, None, &Settings::default(), [loss, neutral, gain], &Monitor::default())?;

    for segment in &calls.segments {
        let (start, state, level) = (segment.start, segment.state, segment.level);
        println!("from probe {start}: {state:?} at {level:+.2}, confidence {:.3}", segment.confidence);
    }
    Ok(())
}
