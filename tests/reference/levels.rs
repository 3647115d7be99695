//! The model over levels as its definition reads, by enumeration and quadratic search.

use parsicnv::auto::Prior;
use parsicnv::auto::candidates::{JUMP_COST, OUTLIER_COST};
use parsicnv::auto::chain::{Evidence, FOCAL_AT_BASELINE};
use parsicnv::auto::grid::{BASELINE, GRID, LEVELS, squared_step};

/// What the values cost at their best common level.
fn piece_cost(values: &[f64], weights: &[f64], noise: f64) -> f64 {
    let cost = |level: f64| -> f64 {
        let probe = |(value, weight): (&f64, &f64)| {
            let variance = noise * noise / weight + squared_step(*value);
            ((value - level).powi(2) / (2.0 * variance)).min(OUTLIER_COST.into())
        };
        values.iter().zip(weights).map(probe).sum()
    };
    GRID.iter().map(|&level| cost(level)).fold(f64::MAX, f64::min)
}

/// The cheapest of all cuttings, from 0 to the number of values.
pub fn best_cuts(values: &[f64], weights: &[f64], noise: f64) -> Vec<usize> {
    let mut best = vec![(0.0, vec![0])];
    for stop in 1..=values.len() {
        let from = |start: usize| {
            let last = piece_cost(&values[start..stop], &weights[start..stop], noise);
            (best[start].0 + f64::from(JUMP_COST) + last, [&best[start].1[..], &[stop]].concat())
        };
        best.push((0..stop).map(from).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap());
    }
    best.pop().unwrap().1
}

#[derive(Debug, Default)]
pub struct Posterior {
    pub states: [[f64; 3]; 3],
    pub jumps: f64,
    pub focal: f64,
}

/// Sums over every path through three pieces, of which the middle one may be focal.
pub fn enumerate(pieces: &[Evidence; 3], prior: &Prior, band: f64) -> Posterior {
    let fits = pieces.map(|piece| {
        GRID.map(|level| {
            let variance = piece.variance + piece.relative_variance * level * level;
            (1.0 + (piece.level - level).powi(2) / variance / piece.df).powf(-(piece.df + 1.0) / 2.0)
                / variance.sqrt()
        })
    });
    let mixed = |share: f64, k: usize| if k == BASELINE { share } else { (1.0 - share) * prior.levels[k] };
    let jump = |from: usize, to: usize, piece: usize| {
        let back = if from == BASELINE { 0.0 } else { prior.baseline_shares[1] };
        prior.jump_rates[usize::from(from != BASELINE)] * pieces[piece].jump_places * mixed(back, to)
    };
    let state = |k: usize| if GRID[k] <= -band { 0 } else { 1 + usize::from(GRID[k] >= band) };
    let mut as_focal = [0.0; 3];
    for k in 0..LEVELS {
        as_focal[state(k)] +=
            prior.focal_rate * pieces[1].focal_places * mixed(FOCAL_AT_BASELINE, k) * fits[1][k];
    }

    let (mut sums, mut total) = (Posterior::default(), 0.0);
    for [a, b, c] in
        (0..LEVELS.pow(3)).map(|path| [path / LEVELS / LEVELS, path / LEVELS % LEVELS, path % LEVELS])
    {
        let jumps = [jump(a, b, 1), jump(b, c, 2)];
        let steps = [jumps[0] + f64::from(a == b), jumps[1] + f64::from(b == c)];
        let ends = mixed(prior.baseline_shares[0], a) * fits[0][a] * fits[2][c];
        let (around, focal) = (ends * steps[0] * steps[1], as_focal.iter().sum::<f64>());
        let middle = fits[1][b] + focal;
        total += around * middle;
        sums.states[0][state(a)] += around * middle;
        sums.states[2][state(c)] += around * middle;
        sums.states[1][state(b)] += around * fits[1][b];
        sums.states[1].iter_mut().zip(as_focal).for_each(|(sum, focal)| *sum += around * focal);
        sums.jumps += ends * middle * (jumps[0] * steps[1] + steps[0] * jumps[1]);
        sums.focal += around * focal;
    }
    let states = sums.states.map(|states| states.map(|sum| sum / total));
    Posterior { states, jumps: sums.jumps / total, focal: sums.focal / total }
}
