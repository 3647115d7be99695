//! Tumours with known copy numbers, measured on an array or by reads.

use parsicnv::alleles::{Analysis, Input, Purity, Sequence, Settings, Signal, Sites, Stated, analyse};
use parsicnv::random::stream;
use parsicnv::{Monitor, Profile};
use rand::RngExt;
use rand_distr::{Binomial, Distribution, StandardNormal};

const CHROMOSOMES: usize = 20;
const STATES: [(u32, u32); 10] =
    [(1, 1), (1, 1), (1, 1), (1, 1), (1, 1), (0, 1), (0, 1), (1, 2), (0, 2), (1, 3)];
const DEPTH: u64 = 60;

pub struct Tumour {
    /// The minor and major copies at each site.
    pub states: Vec<(u32, u32)>,
    log_ratios: Vec<f64>,
    offsets: Vec<usize>,
    /// The fractions, or else the alternative and the reference counts.
    sample: [Vec<f64>; 2],
    genotypes: Vec<f64>,
    counted: bool,
}

impl Tumour {
    /// Each chromosome has two arms, each in a random state.
    pub fn simulate(sites: usize, purity: f64, counted: bool, seed: u64) -> Self {
        let mut rng = stream(seed, &[]);
        let arm = sites / CHROMOSOMES / 2;
        let states: Vec<_> =
            (0..2 * CHROMOSOMES).flat_map(|_| vec![STATES[rng.random_range(0..STATES.len())]; arm]).collect();
        let compression = if counted { 1.0 } else { rng.random_range(0.45..0.75) };
        let (mut log_ratios, mut sample, mut genotypes) = (Vec::new(), [Vec::new(), Vec::new()], Vec::new());
        for &(minor, major) in &states {
            let copies = [minor, major].map(|copies| purity * f64::from(copies) + 1.0 - purity);
            let carries = [0, 1].map(|_| f64::from(u8::from(rng.random_bool(0.4))));
            let total = copies[0] + copies[1];
            let fraction = (carries[0] * copies[0] + carries[1] * copies[1]) / total;
            let [level_noise, fraction_noise]: [f64; 2] = [0, 1].map(|_| StandardNormal.sample(&mut rng));
            log_ratios.push(compression * (total / 2.0).log2() + 0.2 * level_noise);
            genotypes.push(f64::midpoint(carries[0], carries[1]));
            if counted {
                let alternative =
                    Binomial::new(DEPTH, fraction.clamp(0.002, 0.998)).unwrap().sample(&mut rng);
                sample[0].push(alternative as f64);
                sample[1].push((DEPTH - alternative) as f64);
            } else {
                let noise = if carries[0] == carries[1] { 0.01 } else { 0.04 };
                sample[0].push((fraction + noise * fraction_noise).clamp(0.0, 1.0));
            }
        }
        let offsets = (0..=CHROMOSOMES).map(|chromosome| 2 * arm * chromosome).collect();
        Self { states, log_ratios, offsets, sample, genotypes, counted }
    }

    /// From no breakpoints but the chromosomes' ends.
    pub fn analyse(&self, paired: bool) -> Analysis {
        let [alternative, reference] = &self.sample;
        let sample = if self.counted {
            Signal::Counts { reference, alternative }
        } else {
            Signal::Fractions(alternative)
        };
        let probes: Vec<u32> = (0..self.states.len() as u32).collect();
        let input = Input {
            profile: Profile::new(&self.log_ratios, None, &self.offsets).unwrap(),
            sequences: &[Sequence::Autosome; CHROMOSOMES],
            sites: Some(Sites {
                probes: &probes,
                sample,
                normal: paired.then_some(Signal::Fractions(&self.genotypes)),
            }),
            starts: &self.offsets[..CHROMOSOMES],
            verdicts: None,
            resegment: true,
            stated: Stated { purity: Purity::Estimate, ..Stated::default() },
        };
        analyse(&input, &Settings::default(), &Monitor::default()).unwrap()
    }
}
