//! Learns the platform from a sample, by expectation-maximisation over windows that each have one imbalance.

use std::ops::Range;

use super::Settings;
use super::curve::Curve;
use super::platform::Platform;
use super::sites::{Reading, Readings, Signal};

/// Above any platform's noise. From there it falls quickly to the true value; from below it would creep.
const FIRST_NOISE: f64 = 0.12;
/// Floors for genotype calls and simulations that have no noise at all.
const LEAST_NOISE: f64 = 0.01;
const LEAST_HOMOZYGOUS_SCALE: f64 = 0.003;
const LEAST_READ_ERROR: f64 = 5e-4;
const MOST_ROUNDS: usize = 8;
/// The 90th percentile of Student's t with four degrees of freedom.
const STUDENT_DECILE: f64 = 1.533;

/// Runs of neighbouring sites, spread over the genome.
pub(super) struct Windows {
    readings: Readings,
    runs: Vec<Range<usize>>,
}

impl Windows {
    /// Cuts each of `stretches`, which index `sites`, into runs of about `length`, and keeps at most `most`.
    pub fn new(
        signal: Signal,
        sites: &[u32],
        stretches: &[Range<usize>],
        length: usize,
        most: usize,
    ) -> Self {
        let cut = |stretch: &Range<usize>| {
            let (start, size) = (stretch.start, stretch.len());
            let parts = (size / length).max(usize::from(size > 0));
            (0..parts).map(move |part| start + size * part / parts..start + size * (part + 1) / parts)
        };
        let mut all: Vec<_> = stretches.iter().flat_map(cut).collect();
        let longest = all.iter().map(Range::len).max().unwrap_or(0);
        all.retain(|run| 4 * run.len() >= longest.min(length));
        let kept = most.min(all.len());
        let (mut chosen, mut runs) = (Vec::new(), Vec::new());
        for run in (0..kept).map(|at| all[at * all.len() / kept].clone()) {
            runs.push(chosen.len()..chosen.len() + run.len());
            chosen.extend_from_slice(&sites[run]);
        }
        Self { readings: Readings::of(signal, &chosen), runs }
    }

    /// A start for `refine` that takes every genotype to be possible.
    pub fn first_guess(&self, settings: &Settings) -> Platform {
        let depths: Vec<f64> = self.readings.iter().filter_map(|reading| reading.depth).collect();
        let depth = (!depths.is_empty()).then(|| crate::stats::median(&depths));
        // Nearly all sites of an exome may be homozygous. Equal shares would make every window seem to
        // have lost an allele.
        let mut counts = [1.0_f64; 3];
        self.readings.iter().for_each(|one| {
            counts[usize::from(one.fraction > 0.25) + usize::from(one.fraction > 0.75)] += 1.0
        });
        // On a noisy array, many homozygous sites stray into the middle.
        counts[1] = counts[1].min(f64::midpoint(counts[0], counts[2]));
        let genotypes = counts.map(|count| count / counts.iter().sum::<f64>());
        let mut platform = Platform {
            homozygous: [LEAST_READ_ERROR, 1.0 - LEAST_READ_ERROR],
            homozygous_scale: [0.02; 2],
            centre: 0.5,
            noise: if depth.is_some() { FIRST_NOISE / 3.0 } else { FIRST_NOISE },
            depth,
            genotypes,
            failed: settings.failed_sites * genotypes[1],
            error_prone: if depth.is_some() { 0.01 } else { 0.0 },
        };
        for side in 0..2 {
            let outer = |reading: &Reading| (reading.fraction - side as f64).abs() < 0.25;
            let weighted = self.readings.iter().filter(outer).map(|reading| (reading, 1.0));
            fit_homozygous(&mut platform, side, weighted.collect());
        }
        platform
    }

    /// Each window's imbalance.
    pub fn imbalances(&self, platform: &Platform, settings: &Settings) -> Vec<f64> {
        let (rows, scale) = (platform.rows(&self.readings.distinct), platform.scale());
        let imbalance = |run: &Range<usize>| {
            let curve = Curve::of(&rows, &self.readings.codes[run.clone()]);
            let peak = curve.peak();
            let balanced = peak.height - curve.at_balance() < settings.balance_preference;
            if balanced { 0.0 } else { scale.imbalance(scale.at_grid(peak.place)) }
        };
        self.runs.iter().map(imbalance).collect()
    }

    pub fn refine(&self, mut platform: Platform, settings: &Settings) -> Platform {
        for _ in 0..MOST_ROUNDS {
            let before = platform;
            platform = self.improve(&before, settings);
            let (noise, earlier) = (platform.scale().noise, before.scale().noise);
            if (noise - earlier).abs().max((platform.centre - before.centre).abs()) < 0.015 * noise {
                break;
            }
        }
        platform
    }

    fn improve(&self, platform: &Platform, settings: &Settings) -> Platform {
        let Readings { distinct, codes } = &self.readings;
        let pure = platform.bands(1.0);
        let evidence: Vec<_> = distinct.iter().map(|&reading| platform.evidence(reading)).collect();
        let homozygous: Vec<_> = evidence.iter().map(|&one| platform.homozygous_terms(one, &pure)).collect();

        let mut homozygous_counts = vec![[0.0; 2]; distinct.len()];
        let (mut genotypes, mut error_prone, mut residuals) = ([0.0; 3], 0.0, Residuals::default());
        for (run, imbalance) in self.runs.iter().zip(self.imbalances(platform, settings)) {
            let bands = platform.bands(imbalance);
            // Bands near the edges are clipped and mingle with the homozygous sites, so they say little.
            let trust = 1.0 - imbalance * imbalance;
            for code in codes[run.clone()].iter().map(|&code| code as usize) {
                let heterozygous = platform.heterozygous_terms(evidence[code], &bands);
                let total = platform.failed + heterozygous.iter().chain(&homozygous[code]).sum::<f64>();
                for (side, prone) in platform.error_prone_terms(evidence[code]).into_iter().enumerate() {
                    homozygous_counts[code][side] += (homozygous[code][side] - prone) / total;
                    error_prone += trust * prone / total;
                    genotypes[2 * side] += trust * homozygous[code][side] / total;
                    let weight = trust * heterozygous[side] / total;
                    genotypes[1] += weight;
                    residuals.add(platform, distinct[code], bands[side].mean, weight);
                }
            }
        }

        let mut next = *platform;
        if platform.genotypes[1] < 1.0 {
            let total: f64 = genotypes.iter().sum();
            next.genotypes = genotypes.map(|count| (count + 1.0) / (total + 3.0));
            next.failed = settings.failed_sites * next.genotypes[1];
            next.error_prone = error_prone / (genotypes[0] + genotypes[2] + 1.0);
            for side in 0..2 {
                let counts = homozygous_counts.iter().map(|counts| counts[side]);
                fit_homozygous(&mut next, side, distinct.iter().copied().zip(counts).collect());
            }
        }
        if genotypes[1] > 10.0 {
            let shift = residuals.sum / residuals.weight;
            next.centre = (platform.centre + shift).clamp(0.35, 0.65);
            let variance = residuals.excess_squares / residuals.weight - shift * shift;
            next.noise = variance.max(LEAST_NOISE.powi(2)).sqrt();
        }
        next
    }
}

/// Weighted sums over the heterozygous sites' distances from their bands.
#[derive(Default)]
struct Residuals {
    weight: f64,
    sum: f64,
    /// Of the squares, less what counting reads explains.
    excess_squares: f64,
}

impl Residuals {
    fn add(&mut self, platform: &Platform, reading: Reading, mean: f64, weight: f64) {
        let residual = reading.fraction - mean;
        let (weight, excess) = match reading.depth {
            None => (weight, residual * residual),
            Some(depth) => {
                let at_balance = residual * residual / (4.0 * mean * (1.0 - mean));
                (weight / platform.dispersion(depth).powi(2), at_balance - 0.25 / depth)
            }
        };
        self.weight += weight;
        self.sum += weight * residual;
        self.excess_squares += weight * excess;
    }
}

/// Sets the place and scale of one kind of homozygous site from weighted readings, if there are enough.
pub(super) fn fit_homozygous(platform: &mut Platform, side: usize, mut readings: Vec<(Reading, f64)>) {
    let inward = |fraction: f64| (fraction - side as f64).abs();
    let total: f64 = readings.iter().map(|(_, weight)| weight).sum();
    if total < 10.0 {
        return;
    }
    let place = if platform.depth.is_some() {
        let errors = readings.iter().map(|(reading, weight)| weight * inward(reading.fraction));
        (errors.sum::<f64>() / total).max(LEAST_READ_ERROR)
    } else {
        // Quantiles on the inner side are untouched by clipping.
        readings.sort_by(|a, b| inward(a.0.fraction).total_cmp(&inward(b.0.fraction)));
        let quantile = |share: f64| {
            let mut passed = 0.0;
            let reached = readings.iter().find(|(_, weight)| {
                passed += weight;
                passed >= share * total
            });
            reached.map_or(0.0, |(reading, _)| inward(reading.fraction))
        };
        let median = quantile(0.5);
        platform.homozygous_scale[side] =
            ((quantile(0.9) - median) / STUDENT_DECILE).max(LEAST_HOMOZYGOUS_SCALE);
        median
    };
    platform.homozygous[side] = inward(place.min(0.3));
}
