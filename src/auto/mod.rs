//! The hidden Markov model over copy-number levels behind the default caller.
//!
//! 1. [`candidates`] cuts the profile generously into *pieces*.
//! 2. A [`Survey`] measures the sample: its baseline, and the size, tails and waves of its noise.
//! 3. The [`chain`] takes each piece as one observation of a hidden level, and learns a [`Prior`] by EM.
//! 4. Its verdicts join pieces into a [`Segmentation`], whose breakpoints are then placed probe by probe.
//!
//! A sample full of very short changes needs a model of single probes as well: see [`Background`].
//!
//! ```
//! use parsicnv::auto::{Baseline, Probes, State, Survey};
//! use parsicnv::{Monitor, Profile};
//!
//! let values: Vec<f64> = (0..300).map(|i| f64::from(i * i).sin() / 10.0 - f64::from(i / 20 == 7)).collect();
//! let (positions, monitor): (Vec<i64>, _) = ((0..300).collect(), Monitor::default());
//! let probes = Probes::new(Profile::new(&values, None, &[0, 300])?, &positions, &[true])?;
//! let survey = Survey::new(&probes, Baseline::Commonest, &monitor)?;
//! let prior = survey.prior().clone();
//! let calls = survey.segment(&prior, 1.0, &monitor)?.calls(&probes, &mut [0.0; 3 * 300], &monitor)?;
//! let found: Vec<_> = calls.segments.iter().map(|segment| (segment.start, segment.state)).collect();
//! assert_eq!(found, [(0, State::Neutral), (140, State::Loss), (160, State::Neutral)]);
//! # Ok::<(), parsicnv::Error>(())
//! ```

pub mod candidates;
pub mod chain;
pub mod grid;

mod background;
mod band;
mod baseline;
mod breakpoint;
mod calls;
mod evidence;
mod noise;
mod prior;
mod probes;
mod segmentation;
mod short_changes;
mod stretch;
mod survey;
mod windows;

pub use background::Background;
pub use baseline::Baseline;
pub use calls::{Calls, Segment};
pub use prior::{Counts, Prior};
pub use probes::Probes;
pub use segmentation::Segmentation;
pub use short_changes::ShortChanges;
pub use survey::Survey;

pub use crate::hmm::Class as State;

impl State {
    /// Of a level relative to the baseline. Within `band` of the baseline, it is neutral.
    fn of_level(level: f64, band: f64) -> Self {
        Self::THREE[usize::from(level > -band) + usize::from(level >= band)]
    }
}
