//! Short changes: a chain over single probes, on what the broad levels leave.
//!
//! The size of the noise ([`residuals`]), its shape ([`density`]) and the [`prior`] of the changes are learnt together
//! by EM. Learning starts from a prior with hardly any changes, so they must earn their place.

pub mod chain;
pub mod prior;

mod density;
mod residuals;

use rayon::prelude::*;

pub use chain::Finding;
pub use prior::ShortPrior;

use super::broad::{BroadFit, Levels};
use super::probes::KINDS;
use super::windows::{thinned, windows};
use super::{Settings, Study};
use crate::Result;
use chain::{ShortChain, Suspect};
use density::{Density, Histogram};
use prior::Counts;
use residuals::{NoiseRegression, Residuals, overlapping};

/// The chain takes this many probes at a time. Short changes and their clusters are forgotten within the margin.
const WINDOW: usize = 4096;
const MARGIN: usize = 128;
/// The screen looks at runs of these lengths.
const SCREENED_RUNS: [usize; 4] = [1, 2, 4, 8];
/// Learning ends when a round moves the expected number of changes by less than this share.
const SETTLED: f64 = 0.02;

pub struct ShortFit<'a> {
    study: &'a Study<'a>,
    broad: &'a BroadFit<'a>,
    levels: &'a Levels,
    regression: NoiseRegression,
    /// One for each kind of bin.
    densities: Vec<Density>,
    shared_failure: f64,
    pub prior: ShortPrior,
}

impl<'a> ShortFit<'a> {
    /// Learns the noise together with the sample's own prior, which a `given` one then replaces.
    pub fn new(
        study: &'a Study,
        broad: &'a BroadFit,
        levels: &'a Levels,
        given: Option<&ShortPrior>,
    ) -> Result<Self> {
        let settings = &Settings { sensitivity: 1.0, ..study.settings.clone() };
        let training = thinned(windows(study.measured.iter().cloned(), WINDOW, 0), settings.training_probes);
        let training: Vec<_> =
            training.into_par_iter().map(|window| Residuals::new(study, broad, levels, window.own)).collect();
        let probes: usize = training.iter().map(|residuals| residuals.z.len()).sum();
        let mut fit = Self {
            study,
            broad,
            levels,
            regression: NoiseRegression::FLAT,
            densities: Vec::new(),
            shared_failure: settings.shared_failure,
            prior: ShortPrior::assumed(probes as f64, settings),
        };
        // At first the short pieces are kept out of the noise, which on a small panel would bend to explain them.
        let outside_short_pieces = |residuals: &Residuals| {
            let mut unchanged = vec![1.0; residuals.z.len()];
            overlapping(&broad.short_pieces, &residuals.probes).for_each(|(_, own)| unchanged[own].fill(0.0));
            unchanged
        };
        let mut unchanged: Vec<Vec<f32>> = training.iter().map(outside_short_pieces).collect();
        let mut last_changes = f64::MIN;
        for _ in 0..settings.short_rounds {
            study.monitor.check()?;
            fit.learn_noise(&training, &unchanged);
            let counts: Vec<_> = training
                .par_iter()
                .zip(&mut unchanged)
                .map(|(part, unchanged)| fit.expect(part, unchanged, settings))
                .collect();
            let counts = counts.iter().fold(Counts::NONE, Counts::plus);
            fit.shared_failure = counts.shared_failure(settings);
            fit.prior = ShortPrior::learn(&counts, settings);
            if (counts.changes() - last_changes).abs() < SETTLED * (counts.changes() + settings.prior_changes)
            {
                break;
            }
            last_changes = counts.changes();
        }
        Ok(Self { prior: given.cloned().unwrap_or(fit.prior), ..fit })
    }

    /// The events expected among some training probes. It also renews each one's chance of being `unchanged`.
    fn expect(&self, residuals: &Residuals, unchanged: &mut [f32], settings: &Settings) -> Counts {
        let (findings, counts) = self.decode(residuals, settings);
        unchanged.fill(1.0);
        for finding in findings {
            unchanged[finding.probe - residuals.probes.start] =
                (1.0 - finding.changed() - finding.wild).max(0.0) as f32;
        }
        counts
    }

    /// From the training probes, each with its chance of being `unchanged`.
    fn learn_noise(&mut self, training: &[Residuals], unchanged: &[Vec<f32>]) {
        let (settings, parts) = (self.study.settings, || training.par_iter().zip(unchanged));
        let equations = parts().map(|(residuals, unchanged)| {
            NoiseRegression::equations(
                residuals,
                &self.regression.factors(residuals),
                unchanged,
                settings.clip as f32,
            )
        });
        self.regression =
            NoiseRegression::solve(equations.collect::<Vec<_>>().into_iter(), settings.noise_prior_probes);
        let histograms = parts().map(|(residuals, unchanged)| {
            let mut histograms = [Histogram::EMPTY; KINDS];
            for (at, factor) in self.regression.factors(residuals).into_iter().enumerate() {
                histograms[self.study.probes.kind(residuals.probes.start + at)]
                    .add(residuals.z[at] / factor, unchanged[at]);
            }
            histograms
        });
        let histograms: Vec<_> = histograms.collect();
        let of_kind =
            |kind: usize| histograms.iter().fold(Histogram::EMPTY, |sum, part| sum.plus(&part[kind]));
        self.densities = (0..KINDS)
            .map(|kind| Density::fit(&of_kind(kind), self.study.signal.typical_sd, settings))
            .collect();
    }

    /// What is found of the whole sample, in genome order. Probes that are surely unchanged are left out.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        /// Smaller chances are not worth their memory.
        const NEGLIGIBLE: f64 = 1e-5;
        let all =
            windows(self.study.probes.profile.sequences(), WINDOW, MARGIN).into_par_iter().map(|window| {
                let residuals = Residuals::new(self.study, self.broad, self.levels, window.seen);
                let (mut findings, _) = self.decode(&residuals, self.study.settings);
                findings
                    .retain(|finding| window.own.contains(&finding.probe) && finding.changed() > NEGLIGIBLE);
                findings.shrink_to_fit();
                self.study.monitor.advance(window.own.len()).map(|()| findings)
            });
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    fn decode(&self, residuals: &Residuals, settings: &Settings) -> (Vec<Finding>, Counts) {
        let factors = self.regression.factors(residuals);
        let z: Vec<f32> = residuals.z.iter().zip(&factors).map(|(z, factor)| z / factor).collect();
        let (suspected, mut suspects) = (screen(&z, settings.screen as f32), Vec::new());
        let least_sds = settings.least_short_sds * self.levels.redundancy.sqrt();
        let least_height = settings.smallest_short_change / settings.sensitivity;
        for (segment, own) in overlapping(&self.levels.segments, &residuals.probes) {
            suspects.extend(own.filter(|&at| suspected[at]).map(|at| {
                let probe = residuals.probes.start + at;
                let sd = f64::from(factors[at] / self.study.signal.inverse_sds[probe]);
                let kind = self.study.probes.kind(probe);
                let density = &self.densities[kind];
                let (residual, unchanged) = (f64::from(z[at]) * sd, density.at(z[at]) / sd);

                Suspect {
                    probe,
                    residual,
                    sd,
                    unchanged,
                    least_height: (least_sds * sd).max(least_height),
                    odds: self.study.kind_odds[kind],
                    is_outlier: f64::from(z[at].abs()) > settings.outlier_sds,
                    level: segment.level,
                }
            }));
        }
        ShortChain {
            prior: &self.prior,
            settings,
            band: self.levels.band,
            shared_failure: self.shared_failure,
        }
        .decode(&suspects, residuals.probes.clone())
    }
}

/// Marks the runs whose mean lies far out, and one probe on either side of them. A single probe must lie
/// `threshold` standard errors out, and each doubling of a run adds half of one, as longer changes are clearer.
fn screen(z: &[f32], threshold: f32) -> Vec<bool> {
    let (mut suspected, mut sums) = (vec![false; z.len()], z.to_vec());
    for length in SCREENED_RUNS.into_iter().take_while(|&length| length <= z.len()) {
        if length > 1 {
            sums = sums.iter().zip(&sums[length / 2..]).map(|(a, b)| a + b).collect();
        }
        let least = (threshold + length.ilog2() as f32 * 0.5) * (length as f32).sqrt();
        for (start, _) in sums.iter().enumerate().filter(|(_, sum)| sum.abs() > least) {
            suspected[start.saturating_sub(1)..z.len().min(start + length + 1)].fill(true);
        }
    }
    suspected
}
