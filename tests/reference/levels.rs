//! The default caller's parts as their definitions read, by enumeration and quadratic search.

use parsicnv::auto::broad::candidates::OUTLIER_CUTS;
use parsicnv::auto::broad::chain::{Chain, Evidence, STATES};
use parsicnv::auto::broad::grid::{GRID, LEVELS, squared_step};
use parsicnv::auto::short::chain::{ShortChain, Suspect};
use parsicnv::auto::short::prior::{HEIGHT_GRID, HEIGHTS, WILD};
use statrs::distribution::{Continuous, StudentsT};

/// The cheapest of all cuttings, without 0 and the number of values.
pub fn best_cuts(values: &[f64], sds: &[f64], cut_cost: f64) -> Vec<usize> {
    let piece_cost = |start: usize, stop: usize| {
        let cost = |level: f64| -> f64 {
            let probe = |at: usize| {
                (values[at] - level).powi(2) / (2.0 * (sds[at].powi(2) + squared_step(values[at])))
            };
            (start..stop).map(|at| probe(at).min(f64::from(OUTLIER_CUTS) * cut_cost)).sum()
        };
        GRID.iter().map(|&level| cost(level)).fold(f64::MAX, f64::min)
    };
    let mut best = vec![(0.0, vec![])];
    for stop in 1..=values.len() {
        let from = |start: usize| {
            (best[start].0 + cut_cost + piece_cost(start, stop), [&best[start].1[..], &[start]].concat())
        };
        best.push((0..stop).map(from).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap());
    }
    best.pop().unwrap().1[1..].to_vec()
}

#[derive(Debug, Default)]
pub struct BroadPosterior {
    pub states: [[f64; 3]; 3],
    pub jumps: f64,
    pub focal: f64,
}

/// Sums over every path through three pieces, of which the middle one may be focal.
pub fn enumerate_levels(pieces: &[Evidence; 3], chain: &Chain) -> BroadPosterior {
    let fits = pieces.map(|piece| {
        chain.levels.map(|level| {
            let variance = piece.variance + piece.relative_variance * level * level;
            StudentsT::new(level, variance.sqrt(), piece.df).unwrap().pdf(piece.level)
        })
    });
    let jump = |from: usize, to: usize, piece: usize| {
        let kind = usize::from(from < LEVELS);
        chain.jump_rates[kind] * pieces[piece].jump_places * chain.after_jump[kind][to]
    };
    let state = |k: usize| if k >= LEVELS { 1 } else { 2 * usize::from(chain.levels[k] > 0.0) };
    let mut as_focal = [0.0; 3];
    for k in 0..STATES {
        as_focal[state(k)] += chain.focal_rate * pieces[1].focal_places * chain.focal_levels[k] * fits[1][k];
    }

    let (mut sums, mut total) = (BroadPosterior::default(), 0.0);
    for [a, b, c] in
        (0..STATES.pow(3)).map(|path| [path / STATES / STATES, path / STATES % STATES, path % STATES])
    {
        let jumps = [jump(a, b, 1), jump(b, c, 2)];
        let steps = [jumps[0] + f64::from(a == b), jumps[1] + f64::from(b == c)];
        let ends = chain.at_start[a] * fits[0][a] * fits[2][c];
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
    BroadPosterior { states, jumps: sums.jumps / total, focal: sums.focal / total }
}

/// What a probe is on one path through the short changes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// Outside a cluster (0), or in a gap within one (1).
    Unchanged(usize),
    Begins(usize),
    GoesOn(usize),
}

/// Every path over so many probes, with its posterior probability. Only `suspects` can be changed.
pub fn enumerate_short(chain: &ShortChain, suspects: &[Suspect], probes: usize) -> Vec<(Vec<Step>, f64)> {
    let prior = chain.prior;
    let mut paths = vec![(vec![], 1.0)];
    for probe in 0..probes {
        let suspect = suspects.iter().find(|suspect| suspect.probe == probe);
        let (emission, entry) =
            suspect.map_or(([0.0; HEIGHTS], [0.0; HEIGHTS]), |s| (chain.emission(s), chain.entry(s)));
        let mut longer = Vec::new();
        for (path, weight) in paths {
            let mut add = |step: Step, chance: f64| {
                longer.extend((chance > 0.0).then(|| ([&path[..], &[step]].concat(), weight * chance)))
            };
            let begins = match path.last().copied().unwrap_or(Step::Unchanged(0)) {
                Step::Unchanged(kind) => {
                    add(Step::Unchanged(kind), 1.0 - prior.rates[kind]);
                    prior.rates[kind]
                }
                last @ (Step::Begins(k) | Step::GoesOn(k)) => {
                    let ends = prior.end_rates[usize::from(last == Step::GoesOn(k))];
                    add(Step::GoesOn(k), (1.0 - ends) * emission[k]);
                    (0..2).for_each(|kind| add(Step::Unchanged(kind), ends * prior.sequels[kind]));
                    ends * prior.sequels[2]
                }
            };
            (0..HEIGHTS).for_each(|k| add(Step::Begins(k), begins * entry[k] * emission[k]));
        }
        paths = longer;
    }
    let total: f64 = paths.iter().map(|(_, weight)| weight).sum();
    paths.into_iter().map(|(path, weight)| (path, weight / total)).collect()
}

impl Step {
    /// The sign of its height, if it is part of a change.
    pub fn sign(self) -> Option<f64> {
        match self {
            Self::Begins(k) | Self::GoesOn(k) if k != WILD => Some(HEIGHT_GRID[k].signum()),
            _ => None,
        }
    }
}
