//! Gives each cluster its copy numbers under one solution.

use super::clusters::Observation;
use super::likelihood::{Explanation, Model, Target};
use super::solutions::Solution;
use super::states::{State, Weights};

/// How a segment's total compares with the baseline's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Loss,
    Neutral,
    Gain,
}

/// What a segment is in the tumour's cells, or in all cells of a germline sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Call {
    pub total: u32,
    /// `None` where the alleles cannot tell.
    pub minor: Option<u32>,
    /// Whether one of two alleles is gone. A man's X has only one to begin with.
    pub loh: Option<bool>,
    /// The share of those cells that have these copy numbers.
    pub cell_fraction: f64,
    pub direction: Direction,
    /// The probabilities of loss, neutral and gain.
    pub probabilities: [f64; 3],
}

impl Call {
    /// Whether two neighbours with these calls are one segment.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.total, self.minor, self.cell_fraction) == (other.total, other.minor, other.cell_fraction)
    }
}

pub(super) struct Caller<'a> {
    pub model: Model<'a>,
    pub solution: Solution,
    /// The copies at the neutral level.
    pub baseline: u32,
    pub commonest_level: f64,
    pub germline: bool,
}

impl Caller<'_> {
    /// `normal_copies` is 2, or 1 on a man's X and Y.
    pub fn call(&self, cluster: &Observation, normal_copies: u32) -> Call {
        let mixture = &self.solution.mixture;
        let mut cluster = *cluster;
        let [none, one] = [0.0, 1.0].map(|total| mixture.level(total));
        if cluster.level.value < none {
            // Without any copy the level is that of the background, however low. Its distance from one copy stays.
            cluster.level.variance *= ((one - none) / (one - cluster.level.value)).powi(2).max(0.01);
            cluster.level.value = none;
        }
        if mixture.mean_copies(mixture.total(cluster.level.value)) < 0.4 {
            // Where next to no DNA is left, the fractions are noise.
            cluster.spread = None;
        }
        // A common state gains nothing from the cluster's size here: the fit has already placed the states.
let weights = [Weights::new(cluster.share.min(self.model.settings.arms.recip()), self.model.settings)];
        // The errors grow until something explains the cluster better than nothing does.
        let mut misfit_scale = self.solution.misfit_scale.max(1.0);
        loop {
            let target = &self.model.targets(&[cluster], &weights, self.commonest_level, misfit_scale)[0];
            let calls =
                if normal_copies == 2 { self.diploid_calls(target) } else { self.haploid_calls(target) };
            let total: f64 = calls.iter().map(|(_, weight)| weight).sum();
            let convincing = total > 0.01 * self.model.unexplained(target) || misfit_scale > 8.0;
            if let Some(&(best, _)) =
                calls.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| convincing && total > 0.0)
            {
                let mut probabilities = [0.0; 3];
                calls
                    .iter()
                    .for_each(|(call, weight)| probabilities[call.direction as usize] += weight / total);
                return Call { probabilities, ..best };
            }
            misfit_scale *= 1.5;
        }
    }

    fn diploid_calls(&self, target: &Target) -> Vec<(Call, f64)> {
        let (mut calls, kind) = (Vec::new(), usize::from(self.solution.doubled));
        self.model.explain(target, &self.solution.mixture, |explanation, weights| {
            let (state, cell_fraction) = self.reported(explanation);
            let minor = match explanation {
                Explanation::Inherited(_) => self.germline.then_some(0),
                _ => (target.observed.spread.is_some() || state.total() < 2).then_some(state.minor),
            };
            calls.push((self.call_of(state.total(), minor, cell_fraction, 2), weights[kind]));
        });
        calls
    }

    /// One copy of a lone chromosome moves the level as much as one copy of both of a pair.
    fn haploid_calls(&self, target: &Target) -> Vec<(Call, f64)> {
        let Target { observed: Observation { level, .. }, weights, .. } = target;
        let (mixture, kind) = (&self.solution.mixture, usize::from(self.solution.doubled));
        let copies = (mixture.total(level.value) / 2.0).clamp(0.0, 500.0);
        let [below, above] = [copies as u32, copies as u32 + 1];
        let [low, high] = [below, above].map(|copies| mixture.level(f64::from(2 * copies)));
        let prior = |copies: u32| self.model.settings.allele_copies[kind][(copies as usize).min(4)];
        let clonal = |copies: u32, place: f64| {
            let closeness = (-0.5 * (place - level.value).powi(2) / level.variance).exp();
            (self.call_of(copies, Some(0), 1.0, 1), prior(copies) * closeness)
        };
        let fraction = copies - f64::from(below);
        let report_above = 2 * below == self.baseline || (2 * above != self.baseline && fraction > 0.5);
        let (total, cell_fraction) = if report_above { (above, fraction) } else { (below, 1.0 - fraction) };
        let width = ((std::f64::consts::TAU * level.variance).sqrt() / (high - low)).min(1.0);
        let weight =
            self.model.settings.subclonal * weights.influence * (prior(below) * prior(above)).sqrt() * width;
        vec![
            clonal(below, low),
            clonal(above, high),
            (self.call_of(total, Some(0), cell_fraction, 1), weight),
        ]
    }

    /// A mixture with the baseline's state is reported as the change; any other, as its larger part.
    fn reported(&self, explanation: Explanation) -> (State, f64) {
        let unchanged = State { minor: self.baseline / 2, major: self.baseline.div_ceil(2) };
        match explanation {
            Explanation::Clonal(state) | Explanation::Inherited(state) | Explanation::LevelOnly(state) => (state, 1.0),
            Explanation::Subclonal { from, to, fraction } => {
                if from == unchanged || (to != unchanged && fraction > 0.5) {
                    (to, fraction)
                } else {
                    (from, 1.0 - fraction)
                }
            }
        }
    }

    fn call_of(&self, total: u32, minor: Option<u32>, cell_fraction: f64, normal_copies: u32) -> Call {
        // Beside three copies of the autosomes, one and two of a man's X are both neutral.
        let direction = match i64::from(2 * total) - i64::from(self.baseline * normal_copies) {
            ..-1 => Direction::Loss,
            2.. => Direction::Gain,
            _ => Direction::Neutral,
        };
        let loh = minor.map(|minor| minor == 0 && normal_copies == 2);
        Call { total, minor, loh, cell_fraction, direction, probabilities: [0.0; 3] }
    }
}
