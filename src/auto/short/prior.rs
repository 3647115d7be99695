//! What short changes to expect: how often they come, how they cluster, and how high they are.

use std::sync::LazyLock;

use crate::Result;
use crate::auto::Settings;
use crate::auto::broad::prior::{assumed_density, normalised};
use crate::error::ensure;

/// A short change has one of this many heights above the broad level. The last stands for a run of wild values
/// to either side, as badly mapping bins give, which is no change.
pub const HEIGHTS: usize = 32;
pub const WILD: usize = HEIGHTS - 1;
pub const LOSSES: usize = 16;
pub type PerHeight = [f64; HEIGHTS];

/// From -10 to +8, in steps about as large as the spread of the probes' responses.
pub static HEIGHT_GRID: LazyLock<PerHeight> = LazyLock::new(|| {
    let size = |step: usize| 0.205 * 1.3f64.powi(step as i32);
    std::array::from_fn(|k| match k {
        WILD => 0.0,
        LOSSES.. => size(k - LOSSES),
        _ => -size(LOSSES - 1 - k),
    })
});
/// The heights nearest to one copy lost, and to one copy gained, of two.
const ONE_COPY: [usize; 2] = [LOSSES - 7, LOSSES + 4];

#[derive(Debug, Clone, PartialEq)]
pub struct ShortPrior {
    /// The chance that a change begins at a probe: outside a cluster, and within one.
    pub rates: [f64; 2],
    /// The chance that a change ends after its first probe, and after a later one.
    pub end_rates: [f64; 2],
    /// What follows a change: the end of its cluster, a gap within it, or another change at once.
    pub sequels: [f64; 3],
    /// The distribution of heights.
    pub heights: PerHeight,
}

/// Short changes of one typical height and mean length, which begin at `rate` per probe.
#[derive(Debug, Clone, Copy)]
pub struct Kind {
    pub rate: f64,
    pub height: f64,
    pub length: f64,
}

/// Expected numbers of events, which follow the fields of [`ShortPrior`].
#[derive(Debug, Clone)]
pub struct Counts {
    pub unchanged: [f64; 2],
    pub begun: [f64; 2],
    /// Changes of one probe, and probes that are not the first of their change.
    pub lone: f64,
    pub continued: f64,
    /// Unchanged probes that follow an outlier, and those of them that failed with it.
    pub after_outliers: f64,
    pub shared_failures: f64,
    pub sequels: [f64; 3],
    pub heights: PerHeight,
}

impl Counts {
    pub const NONE: Self = Self {
        unchanged: [0.0; 2],
        begun: [0.0; 2],
        lone: 0.0,
        continued: 0.0,
        after_outliers: 0.0,
        shared_failures: 0.0,
        sequels: [0.0; 3],
        heights: [0.0; HEIGHTS],
    };

    pub fn changes(&self) -> f64 {
        self.heights.iter().sum()
    }

    /// The chance that an outlier's successor fails with it. One pair is left out, or it would vouch for itself.
    pub fn shared_failure(&self, settings: &Settings) -> f64 {
        let assumed = settings.prior_changes;
        ((self.shared_failures - 1.0).max(0.0) + assumed * settings.shared_failure)
            / (self.after_outliers + assumed)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        let add =
            |sums: &mut [f64], terms: &[f64]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        add(&mut self.unchanged, &other.unchanged);
        add(&mut self.begun, &other.begun);
        add(&mut self.sequels, &other.sequels);
        add(&mut self.heights, &other.heights);
        Self {
            lone: self.lone + other.lone,
            continued: self.continued + other.continued,
            after_outliers: self.after_outliers + other.after_outliers,
            shared_failures: self.shared_failures + other.shared_failures,
            ..self
        }
    }
}

impl ShortPrior {
    /// For a prior that was read from a file.
    pub(in crate::auto) fn check(&self) -> Result<()> {
        let mut chances = self.rates.iter().chain(&self.end_rates).chain(&self.sequels).chain(&self.heights);
        ensure!(
            chances.all(|chance| (1e-20..1.0).contains(chance)),
            "the chances of short changes must lie between 0 and 1"
        );
        let sums_to_one = |shares: &[f64]| (shares.iter().sum::<f64>() - 1.0).abs() < 1e-6;
        ensure!(
            sums_to_one(&self.sequels) && sums_to_one(&self.heights),
            "the shares of short changes must sum to 1"
        );
        Ok(())
    }

    /// What is assumed of a sample of so many probes before any change is seen.
    pub fn assumed(probes: f64, settings: &Settings) -> Self {
        Self::learn(&Counts { unchanged: [probes, 0.0], ..Counts::NONE }, settings)
    }

    /// The prior that a long profile with such changes would teach.
    pub fn of_kinds(kinds: impl Iterator<Item = Kind>, settings: &Settings) -> Self {
        let probes = settings.training_probes as f64;
        let mut counts = Counts { unchanged: [probes, 0.0], ..Counts::NONE };
        for Kind { rate, height, length } in kinds {
            let changes = rate * probes;
            let nearness = HEIGHT_GRID.map(|other| {
                (-((other / height - 1.0) / settings.probe_response).powi(2) / 2.0).exp() + f64::EPSILON
            });
            counts
                .heights
                .iter_mut()
                .zip(normalised(nearness))
                .for_each(|(count, share)| *count += changes * share);
            counts.begun[0] += changes;
            counts.lone += changes / length;
            counts.continued += changes * (length - 1.0);
        }
        Self::learn(&counts, settings)
    }

    pub(super) fn learn(counts: &Counts, settings: &Settings) -> Self {
        /// Of the assumed changes, these shares end their cluster, leave a gap, and border on another.
        const ASSUMED_SEQUELS: [f64; 3] = [0.9, 0.05, 0.05];
        const ASSUMED_GAP: f64 = 10.0;
        let assumed = settings.prior_changes;
        let longer = counts.changes() - counts.lone;
        let later_end = ((longer + assumed * settings.most_end_rate) / (counts.continued + assumed))
            .min(settings.most_end_rate);
        let end_rates = [settings.lone_factor * later_end, later_end];

        let mut heights = normalised(HEIGHT_GRID.map(|height| assumed_density(height) * height.abs()));
        heights = heights.map(|share| share * (1.0 - settings.one_copy_share));
        ONE_COPY.iter().for_each(|&k| heights[k] += settings.one_copy_share / 2.0);
        heights = heights.map(|share| share * (1.0 - settings.wild_share));
        heights[WILD] = settings.wild_share;
        (0..HEIGHTS).for_each(|k| heights[k] = assumed * heights[k] + counts.heights[k]);
        // One change is left out of the rate, or a lone outlier would vouch for itself.
        Self {
            rates: [
                ((counts.begun[0] - 1.0).max(0.0) + settings.prior_short_changes)
                    / (counts.begun[0] + counts.unchanged[0] + settings.prior_probes),
                (counts.begun[1] + 1.0) / (counts.begun[1] + counts.unchanged[1] + ASSUMED_GAP),
            ],
            end_rates,
            sequels: normalised([0, 1, 2].map(|kind| counts.sequels[kind] + assumed * ASSUMED_SEQUELS[kind])),
            heights: normalised(heights),
        }
    }
}
