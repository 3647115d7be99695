//! The default caller: one model of a profile, whose parts are learnt from the sample itself.
//!
//! ```text
//! log-ratio = broad level + short change + wave + scale × noise
//! ```
//!
//! | part | what it is | where |
//! | --- | --- | --- |
//! | scale | varies by weight, sequence, place and depth | `scale`, `short::residuals` |
//! | broad level | stays, or jumps to levels that recur | [`broad`] |
//! | wave | smooth, with any spectrum | `broad::waves` |
//! | short change | a few probes, at a rate that is higher within clusters | [`short`] |
//! | noise | of any shape | `short::density` |
//!
//! [`Settings`] holds the constants, and `docs/default-caller.md` the equations.
//!
//! ```
//! use parsicnv::auto::{self, Probes, Settings, State};
//! use parsicnv::{Monitor, Profile};
//!
//! let values: Vec<f64> = (0..300).map(|i| f64::from(i * i).sin() / 10.0 - f64::from(i / 20 == 7)).collect();
//! let positions: Vec<i64> = (0..300).collect();
//! let probes = Probes::new(Profile::new(&values, None, &[0, 300])?, &positions, &[true])?;
//! let [loss, neutral, gain] = &mut [[0.0; 300]; 3];
//! let calls = auto::call(&probes, None, &Settings::default(), [loss, neutral, gain], &Monitor::default())?;
//! let found: Vec<_> = calls.segments.iter().map(|segment| (segment.start, segment.state)).collect();
//! assert_eq!(found, [(0, State::Neutral), (140, State::Loss), (160, State::Neutral)]);
//! # Ok::<(), parsicnv::Error>(())
//! ```

pub mod broad;
pub mod short;

mod breakpoint;
mod calls;
mod probes;
mod scale;
mod settings;
mod stretch;
mod windows;

use std::ops::Range;

pub use broad::BroadPrior;
pub use calls::{Calls, Segment};
pub use probes::Probes;
pub use settings::Settings;
pub use short::ShortPrior;

use crate::error::ensure;
pub use crate::hmm::Class as State;
use crate::stats::median;
use crate::{Monitor, Result};
use broad::BroadFit;
use probes::KINDS;
use scale::Signal;
use short::ShortFit;

/// What a sample teaches about its changes. It can be given to other samples, whose noise is still their own.
#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    pub broad: BroadPrior,
    pub short: ShortPrior,
}

impl Prior {
    /// Refuses a prior, such as one from a damaged file, that holds no valid probabilities.
    pub fn check(&self) -> Result<()> {
        self.broad.check().and(self.short.check())
    }
}

/// Calls a sample with the `given` prior, or else with one that is learnt from it.
///
/// `probabilities` get every probe's chance of a loss, of neutral and of a gain.
pub fn call(
    probes: &Probes,
    given: Option<&Prior>,
    settings: &Settings,
    probabilities: [&mut [f64]; 3],
    monitor: &Monitor,
) -> Result<Calls> {
    ensure!(
        probabilities.iter().all(|of_state| of_state.len() == probes.len()),
        "each probe needs three probabilities"
    );
    ensure!((0.01..=100.0).contains(&settings.sensitivity), "the sensitivity must lie between 0.01 and 100");
    given.map_or(Ok(()), Prior::check)?;
    monitor.expect(2 * probes.len());

    let study = Study::new(probes, settings, monitor);
    let broad = BroadFit::new(&study)?;
    let broad_prior = given.map_or(&broad.prior, |prior| &prior.broad);
    let levels = broad.levels(broad_prior)?;
    let short = ShortFit::new(&study, &broad, &levels, given.map(|prior| &prior.short))?;
    let findings = short.findings()?;

    let prior = Prior { broad: broad_prior.clone(), short: short.prior };
    Calls::new(&study, &levels, &findings, prior, probabilities)
}

/// A sample, and what every step needs to know of it.
#[derive(Debug)]
pub struct Study<'a> {
    probes: &'a Probes<'a>,
    settings: &'a Settings,
    monitor: &'a Monitor,
    signal: Signal<'a>,
    /// The mean length of the autosomes, and their parts that show the noise.
    typical_length: usize,
    measured: Vec<Range<usize>>,
    /// For each kind of bin, how many times as often as the average bin it begins a short change.
    kind_odds: [f64; KINDS],
    typical_depth: f64,
}

impl<'a> Study<'a> {
    fn new(probes: &'a Probes, settings: &'a Settings, monitor: &'a Monitor) -> Self {
        let lengths: Vec<_> = probes.autosomes().map(|sequence| sequence.len()).collect();
        let measured = probes.measured();
        let odds = [1.0, settings.wide_bin_odds];
        let mean_odds = probes.autosomes().flatten().map(|probe| odds[probes.kind(probe)]).sum::<f64>()
            / lengths.iter().sum::<usize>() as f64;
        Self {
            signal: Signal::measure(probes, &measured, settings),
            typical_length: lengths.iter().sum::<usize>() / lengths.len(),
            typical_depth: probes.depths.map_or(f64::NAN, median),
            probes,
            settings,
            monitor,
            kind_odds: odds.map(|odds| odds / mean_odds),
            measured,
        }
    }

    /// How much noisier than a typical bin Poisson counts would make this one; 0 without depths.
    ///
    /// It rests on the depth that the bin would have at the baseline, so that a loss does not excuse itself.
    fn shallowness(&self, probe: usize) -> f32 {
        let Some(depths) = self.probes.depths else { return 0.0 };
        let ratio = (self.typical_depth / depths[probe]) as f32 * (self.signal.values[probe] as f32).exp2();
        if ratio.is_finite() && ratio > 0.0 { ratio.sqrt() - 1.0 } else { 0.0 }
    }
}

impl State {
    /// Given the support for loss, neutral and gain. Ties go to neutral.
    fn likeliest([loss, neutral, gain]: [f64; 3]) -> Self {
        match () {
            () if neutral >= loss.max(gain) => Self::Neutral,
            () if loss > gain => Self::Loss,
            () => Self::Gain,
        }
    }
}
