//! DNA copy-number changes in arrays and sequencing data.
//!
//! The stages are [`coverage`], [`normalize`], [`baseline`], a method such as [`auto`], and [`alleles`].
//! `docs/examples/call.rs` is a whole program.
//!
//! Every method reads a [`Profile`], runs on the current rayon pool, and reports to a [`Monitor`].
//! Results depend on the input and the seed alone, never on the number of threads.

pub mod alleles;
pub mod auto;
pub mod baseline;
pub mod bayes;
pub mod changepoint;
pub mod context;
pub mod coverage;
pub mod hmm;
pub mod noise;
pub mod normalize;
pub mod random;
pub mod simd;
pub mod stats;

mod error;
mod monitor;
mod profile;

pub use error::{Error, Result};
pub use monitor::Monitor;
pub use profile::Profile;
