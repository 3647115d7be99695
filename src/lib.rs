//! Copy-number changes in log-ratio profiles.
//!
//! Every method reads a [`Profile`], runs on the current rayon pool, and reports to a [`Monitor`].
//! Results depend on the input and the seed alone, never on the number of threads.

pub mod bayes;
pub mod changepoint;
pub mod context;
pub mod hmm;
pub mod levels;
pub mod random;
pub mod simd;
pub mod stats;

mod error;
mod monitor;
mod profile;

pub use error::{Error, Result};
pub use monitor::Monitor;
pub use profile::Profile;
