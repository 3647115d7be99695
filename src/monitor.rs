//! Progress and cancelling, shared between the workers and whoever waits for them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Monitor {
    /// Announces further work, in units of the caller's choice.
    pub fn expect(&self, units: usize) {
        self.total.fetch_add(units as u64, Relaxed);
    }

    /// Records finished work, and fails if the job was cancelled.
    pub fn advance(&self, units: usize) -> Result<()> {
        self.done.fetch_add(units as u64, Relaxed);
        self.check()
    }

    /// Fails if the job was cancelled. Long loops call this several times a second.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The share of the announced work that is done.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64).min(1.0)
    }
}
