//! Proposes breakpoints generously: the best path through the levels when every jump has one low cost.
//!
//! A probe costs half its squared distance from the level, in units of its noise plus the grid's step.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::{self, GRID, LEVELS};
use crate::Result;
use crate::auto::Study;
use crate::auto::scale::Signal;
use crate::auto::windows::windows;
use crate::simd::{Simd, WithSimd, dispatch};

const WINDOW: usize = 1 << 14;
const MARGIN: usize = 512;
/// Costs are whole numbers, so that the way back can test them for equality.
const UNITS_PER_NAT: f32 = 1024.0;
/// One probe costs at most this many cuts: less than two, so that an outlier makes no piece.
pub const OUTLIER_CUTS: f32 = 1.75;

/// The first probe of every piece, and then the number of probes.
pub fn propose(study: &Study) -> Result<Vec<usize>> {
    let (profile, signal, cut_cost) = (&study.probes.profile, &study.signal, study.settings.cut_cost as f32);
    let found: Result<Vec<_>> = windows(profile.sequences(), WINDOW, MARGIN)
        .into_par_iter()
        .map(|window| {
            let mut cuts = dispatch(BestPath { signal, probes: window.seen, cut_cost });
            // Two windows may place one cut on either side of their seam, so each reaches a little over it.
            cuts.retain(|&cut| cut + MARGIN / 8 >= window.own.start && cut < window.own.end + MARGIN / 8);
            study.monitor.advance(window.own.len())?;
            Ok(cuts)
        })
        .collect();
    let mut cuts = found?.concat();
    cuts.sort_unstable();
    // A lone probe between two pieces is an outlier.
    cuts.dedup_by(|cut, earlier| *cut <= *earlier + 1);
    cuts.extend(profile.offsets());
    cuts.sort();
    Ok(cuts)
}

struct BestPath<'a> {
    signal: &'a Signal<'a>,
    probes: Range<usize>,
    cut_cost: f32,
}

impl WithSimd for BestPath<'_> {
    type Output = Vec<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<usize> {
        let jump = (self.cut_cost * UNITS_PER_NAT) as i32;
        let most = OUTLIER_CUTS * self.cut_cost * UNITS_PER_NAT;
        let levels = GRID.map(|level| level as f32);
        let (low, high) = (GRID[0], GRID[LEVELS - 1]);
        let probes: Vec<(f32, f32)> = (self.probes.clone())
            .map(|probe| {
                let value = self.signal.values[probe].clamp(low, high);
                let variance = self.signal.precision(probe).recip() + grid::squared_step(value);
                (value as f32, 0.5 * UNITS_PER_NAT / variance as f32)
            })
            .collect();

        // Each cost carries its level in the lowest bits, so one minimum finds both.
        let mut costs: [i32; LEVELS] = std::array::from_fn(|level| level as i32);
        let mut best = vec![0; probes.len()];
        let mut least = 0;
        for (&probe, best) in probes.iter().zip(&mut best) {
            let mut lowest = i32::MAX;
            for level in 0..LEVELS {
                let entry = (costs[level] - least).min(jump * LEVELS as i32 + level as i32);
                costs[level] = entry + cost(probe, levels[level], most) * LEVELS as i32;
                lowest = lowest.min(costs[level]);
            }
            *best = lowest;
            least = lowest & -(LEVELS as i32);
        }

        let mut cuts = Vec::new();
        let (mut level, mut excess) = (best[probes.len() - 1] as usize % LEVELS, 0);
        for at in (1..probes.len()).rev() {
            // How much dearer than the best path this level was, one probe earlier.
            excess += best[at] / LEVELS as i32 - cost(probes[at], levels[level], most);
            if excess >= jump {
                cuts.push(self.probes.start + at);
                (level, excess) = (best[at - 1] as usize % LEVELS, 0);
            }
        }
        cuts
    }
}

#[inline(always)]
fn cost((value, precision): (f32, f32), level: f32, most: f32) -> i32 {
    // Adding this rounds to a whole number in the lowest bits; a cast would not vectorise.
    const ROUNDER: f32 = (1 << 23) as f32;
    let squared = (value - level) * (value - level) * precision;
    ((if squared < most { squared } else { most } + ROUNDER).to_bits() - ROUNDER.to_bits()) as i32
}
