//! Proposes breakpoints generously: the best path through the levels when every jump has one low cost.
//!
//! A probe costs half its squared distance from the level, in units of its noise plus the grid's step.

use rayon::prelude::*;

use super::grid::{self, GRID, LEVELS};
use crate::Result;
use crate::auto::Study;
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
            let seen = window.seen;
            let mut cuts =
                cheapest_cuts(&signal.values[seen.clone()], &signal.inverse_sds[seen.clone()], cut_cost);
            cuts.iter_mut().for_each(|cut| *cut += seen.start);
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

/// The first probe of every piece but the first, in the cutting that costs least.
pub fn cheapest_cuts(values: &[f64], inverse_sds: &[f32], cut_cost: f32) -> Vec<usize> {
    dispatch(BestPath { values, inverse_sds, cut_cost })
}

struct BestPath<'a> {
    values: &'a [f64],
    inverse_sds: &'a [f32],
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
        let mut probes = vec![(0.0, 0.0); self.values.len()];
        for ((probe, value), inverse_sd) in probes.iter_mut().zip(self.values).zip(self.inverse_sds) {
            let value = value.clamp(low, high);
            let variance = inverse_sd.powi(-2) + grid::squared_step(value) as f32;
            *probe = (value as f32, 0.5 * UNITS_PER_NAT / variance);
        }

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
                cuts.push(at);
                (level, excess) = (best[at - 1] as usize % LEVELS, 0);
            }
        }
        cuts.reverse();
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
