//! The levels that the hidden state can take: log-ratios relative to the baseline.

use std::sync::LazyLock;

pub const LEVELS: usize = 128;
/// The index of the baseline.
pub const BASELINE: usize = LEVELS / 2;

/// Levels lie this far apart at the baseline,
pub(super) const FINEST_STEP: f64 = 0.022;
/// and this share of their size far from it, which takes the grid to about ±6.5.
pub(super) const RELATIVE_STEP: f64 = 0.055;

pub type PerLevel = [f64; LEVELS];

/// Its two ends stand for everything beyond them.
pub static GRID: LazyLock<PerLevel> = LazyLock::new(|| {
    std::array::from_fn(|k| {
        FINEST_STEP / RELATIVE_STEP * (RELATIVE_STEP * (k as f64 - BASELINE as f64)).sinh()
    })
});

/// The distance between neighbouring levels near `level`, squared.
#[inline(always)]
pub fn squared_step(level: f64) -> f64 {
    FINEST_STEP.powi(2) + (RELATIVE_STEP * level).powi(2)
}
