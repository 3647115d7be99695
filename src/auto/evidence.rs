//! Turns a piece into an observation of the chain.

use super::Probes;
use super::chain::Evidence;
use super::grid::GRID;
use super::noise::Noise;
use super::stretch::Stretch;

/// No stretch, however long, gives its level more exactly than this.
const LEVEL_ERROR: f64 = 0.01;
/// Probes respond unequally to a change. As shares of its level: whole regions differ by this,
const REGIONAL_RESPONSE: f64 = 0.06;
/// and single probes by this.
const PROBE_RESPONSE: f64 = 0.25;
/// Waves are not quite Gaussian, and their size is an estimate.
const MAX_DF: f64 = 200.0;
/// Each neighbour of a piece counts as at most this many probes in the piece's noise.
const NEIGHBOUR_PROBES: usize = 20;
/// Of the piece `at` among all the pieces of its sequence.
pub fn evidence(probes: &Probes, pieces: &[Stretch], at: usize, baseline: f64, noise: &Noise) -> Evidence {
    let piece = &pieces[at];
    let (before, after) = (at.checked_sub(1).map(|at| &pieces[at]), pieces.get(at + 1));
    let (level, count) = (piece.level - baseline, piece.len() as f64);

    let neighbours =
        before.into_iter().chain(after).map(|other| (other.scale, other.len().min(NEIGHBOUR_PROBES)));
    let (squares, counted) = (neighbours.chain([(piece.scale, piece.len() - 1), (noise.scale, 1)]))
        .fold((0.0, 0.0), |sums, (scale, probes)| {
            (sums.0 + scale * scale * probes as f64, sums.1 + probes as f64)
        });

    let variance = noise.piece_correction * squares / counted;

    // One or two probes have the tails of one, and each further probe makes an accident far less likely.
    // Noise never takes two neighbours beyond the grid: they have no reads.
    let off_grid = piece.len() > 1 && level < GRID[0];
    let df = if off_grid { f64::INFINITY } else { noise.df * (2.0 * count - 3.0).max(1.0) };

    let opening = before.map_or(0.0, |before| places(probes, before, piece));
    let closing = after.map_or(0.0, |after| places(probes, piece, after));
    Evidence {
        level,
        variance: variance * noise.inflation(piece.len()) / piece.weight + LEVEL_ERROR.powi(2),
        relative_variance: REGIONAL_RESPONSE.powi(2) + PROBE_RESPONSE.powi(2) / count,
        df: (df.recip() + MAX_DF.recip()).recip(),
        probes: count,
        jump_places: opening,
        focal_places: opening * closing * focal_length_share(piece.len()),
    }
}

/// The share of focal changes that have so many probes. As in germline variants, short ones are the commonest;
/// but neighbouring probes often fail together, so a pair is trusted less. The shares add up to about 1.
fn focal_length_share(probes: usize) -> f64 {
    if probes <= 2 { 0.015 } else { (3.0 / (probes as f64).powi(2)).min(0.15) }
}

/// The number of places that a cut stands for: a step of `d` scales is blurred over about `4 / d²` probes.
fn places(probes: &Probes, left: &Stretch, right: &Stretch) -> f64 {
    let blur = 4.0 * left.scale * right.scale / (left.level - right.level).powi(2);
    probes.room_before(right.start) + blur.min(left.len().min(right.len()) as f64 / 2.0)
}
