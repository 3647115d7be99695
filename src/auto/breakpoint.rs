//! Where exactly a breakpoint lies.

use super::Study;
use super::stretch::Stretch;

/// The search ends where a step of `d` standard deviations has typically cost 50 nats: `REACH / d²` probes away.
const REACH: f64 = 100.0;
const REACH_LIMITS: (f64, f64) = (8.0, 4096.0);

/// The posterior of the first probe after a breakpoint.
#[derive(Debug)]
pub struct Breakpoint {
    first: usize,
    cumulative: Vec<f64>,
}

impl Breakpoint {
    /// Each side's probes are Student-t with its own level and scale, and it keeps one probe at least.
    ///
    /// Where neighbours share their noise, `redundancy` probes say as much as one that does not.
    pub fn between(study: &Study, left: &Stretch, right: &Stretch, redundancy: f64) -> Self {
        let variance = left.probe_variance().max(right.probe_variance()) * redundancy;
        let reach = REACH * variance / (left.level - right.level).powi(2);
        let reach = reach.clamp(REACH_LIMITS.0, REACH_LIMITS.1) as usize;
        let places =
            left.stop.saturating_sub(reach).max(left.start + 1)..right.stop.min(right.start + reach + 1);

        let df = study.settings.robust_df;
        let (mut log_odds, log_scales) = (0.0, (right.dispersion / left.dispersion).ln());
        let weigh = |probe: usize| {
            let (here, misfit) = (log_odds, |side: &Stretch| df + side.squared_z(&study.signal, probe));
            log_odds += (log_scales + 0.5 * (df + 1.0) * (misfit(right) / misfit(left)).ln()) / redundancy;
            here
        };
        let mut cumulative: Vec<f64> = places.clone().map(weigh).collect();
        let (best, mut total) = (cumulative.iter().copied().fold(f64::MIN, f64::max), 0.0);
        for (probe, entry) in places.clone().zip(&mut cumulative) {
            total += (*entry - best).exp() * study.probes.room_before(probe);
            *entry = total;
        }
        cumulative.iter_mut().for_each(|entry| *entry /= total);
        Self { first: places.start, cumulative }
    }

    pub fn quantile(&self, share: f64) -> usize {
        self.first + self.cumulative.partition_point(|&passed| passed < share)
    }

    /// The probes near it, each with its chance of lying after it.
    pub fn passed(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.first..).zip(self.cumulative.iter().copied())
    }
}
