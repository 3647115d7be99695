//! Gives each cluster its copy numbers under one solution.

use super::clusters::Observation;
use super::curve::Estimate;
use super::likelihood::{MOST_MINORS, Model};
use super::solutions::Solution;
use super::states::{State, Weights};
use super::target::{Explanation, Target};

/// Neighbours whose cell fractions differ by less than this belong to one clone.
const SAME_FRACTION: f64 = 0.1;
/// The standard deviations, misfit included, at which the alleles plainly rule a state out.
const PLAIN_DISTANCE: f64 = 3.0;

/// Possible calls with their weights.
type Candidates = Vec<(Call, f64)>;

/// How a segment's total compares with the baseline's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Loss,
    Neutral,
    Gain,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Loss, Self::Neutral, Self::Gain];
}

/// What a method made of a segment's level alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub direction: Direction,
    /// The probability of that direction, if the method has one.
    pub confidence: Option<f64>,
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
        (self.total, self.minor) == (other.total, other.minor)
            && (self.cell_fraction - other.cell_fraction).abs() < SAME_FRACTION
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
    /// A short call is as sure as the method was of it, times what the alleles add: the method alone has
    /// allowed for outliers and for the search.
    pub fn call_segment(&self, observed: &Observation, normal_copies: u32, verdict: Option<Verdict>) -> Call {
        // In a tumour the method may have had another baseline, so its direction does not bind.
        let direction = verdict.filter(|_| self.germline).map(|verdict| verdict.direction);
        let mut call = self.call(observed, normal_copies, direction);
        let is_short_call =
            observed.share < self.model.settings.full_weight_share && call.direction != Direction::Neutral;
        if let Some(Verdict { direction: called, confidence: Some(confidence) }) = verdict
            && is_short_call
            && called == call.direction
        {
            let odds = |call: &Call| {
                let others = Direction::ALL
                    .iter()
                    .filter(|&&other| other != called)
                    .map(|&other| call.probabilities[other as usize]);
                call.probabilities[called as usize] / others.sum::<f64>().max(1e-100)
            };
            let by_level = self.call(&Observation { spread: None, ..*observed }, normal_copies, direction);
            let doubt = (1.0 - confidence) / (odds(&call) / odds(&by_level)).max(1.0);
            call.probabilities = [0.0; 3];
            call.probabilities[called as usize] = confidence / (confidence + doubt);
            call.probabilities[Direction::Neutral as usize] = doubt / (confidence + doubt);
        }
        call
    }

    /// `normal_copies` is 2, or 1 on a man's X and Y. `verdict` is what the method made of the level alone.
    pub fn call(&self, observed: &Observation, normal_copies: u32, verdict: Option<Direction>) -> Call {
        self.weighed_call(observed, normal_copies, verdict).0
    }

    /// The call, with the density of the observation under all explanations and their prior weights.
    pub fn weighed_call(
        &self,
        observed: &Observation,
        normal_copies: u32,
        verdict: Option<Direction>,
    ) -> (Call, f64) {
        let (settings, mixture) = (self.model.settings, &self.solution.mixture);
        let mut observed = self.above_background(*observed);
        let distance = observed.level.value - mixture.level(self.baseline.into());
        // Once the alleles show a mosaic, even a faint level tells a loss from a copy-neutral change.
        let verdict =
            verdict.filter(|&direction| direction != Direction::Neutral || !self.shows_mosaic(&observed));
        if verdict == Some(Direction::Neutral) && distance.abs() < settings.plain_level {
            // The method knows the noise of log-ratios better, so only the alleles may overrule it.
            observed.level.variance += distance * distance;
        }
        let target = self.target(&observed);
        let mut candidates = self.candidates(&target, normal_copies);
        // The same states with a further error in the level, at a lower density.
        let off_level = |error: f64| {
            let mut wider = target.clone();
            wider.observed.level.variance += error * error;
            let dilution = (target.observed.level.variance / wider.observed.level.variance).sqrt();
            self.candidates(&wider, normal_copies)
                .into_iter()
                .map(move |(call, weight)| (call, weight * dilution))
        };
        let in_waves = off_level(settings.wave.1).filter(|(call, _)| call.cell_fraction == 1.0);
        candidates.extend(in_waves.map(|(call, weight)| (call, weight * settings.wave.0)));

        let is_short = observed.share < settings.full_weight_share;
        if let Some(direction) = verdict.filter(|&direction| is_short && direction != Direction::Neutral) {
            let wider = off_level(settings.inherited_level_error * mixture.compression);
            candidates.extend(wider.filter(|(call, _)| call.direction == direction));
            // A faint mosaic would fit any balanced sites, so it must stand on its own evidence.
            let is_supported = |call: &Call| {
                call.direction == direction && (call.cell_fraction == 1.0 || observed.spread.is_none())
            };
            let agreeing = candidates.iter_mut().filter(|(call, _)| is_supported(call));
            agreeing.for_each(|(_, weight)| *weight *= settings.caller_support.exp());
        }
        if normal_copies == 2 {
            candidates.push((self.by_level(&target), self.model.unexplained(&target)));
        }
        if verdict == Some(Direction::Neutral) {
            let changed = candidates.iter_mut().filter(|(call, _)| call.direction != Direction::Neutral);
            changed.for_each(|(_, weight)| *weight *= (-settings.neutral_support).exp());
        }
        let impossible = if distance < 0.0 { Direction::Gain } else { Direction::Loss };
        candidates.retain(|(call, _)| call.direction != impossible);
        let total: f64 = candidates.iter().map(|(_, weight)| weight).sum();
        (self.most_probable(&candidates), total / target.normaliser())
    }

    /// Where a clonal call is expected, with the platform's misfit as its error. `seen` is a segment that has
    /// it.
    pub fn expected(&self, call: &Call, seen: &Observation) -> Option<Observation> {
        let minor =
            call.minor.or(self.model.scale.is_none().then_some(0)).filter(|_| call.cell_fraction == 1.0)?;
        let exact = |estimate| Estimate { variance: 0.0, ..estimate };
        let place =
            Observation { level: exact(seen.level), spread: seen.spread.map(exact), share: seen.share };
        Some(self.target(&place).place_of(&self.solution.mixture, State { minor, major: call.total - minor }))
    }

    /// Without any copy, the level is that of the background, however low, and the fractions are noise.
    pub fn above_background(&self, mut observed: Observation) -> Observation {
        let (mixture, level) = (&self.solution.mixture, &mut observed.level);
        let [none, one] = [0.0, 1.0].map(|total| mixture.level(total));
        if level.value < none {
            level.variance *= ((one - none) / (one - level.value)).powi(2).max(0.01);
            level.value = none;
        }
        observed.spread = observed.spread.filter(|_| mixture.mean_copies(mixture.total(level.value)) > 0.4);
        observed
    }

    /// Whether a long segment's sites are plainly neither in balance nor all homozygous.
    fn shows_mosaic(&self, observed: &Observation) -> bool {
        let target = self.target(observed);
        target.weights.influence == 1.0
            && target.measured_residual(0.0) < -PLAIN_DISTANCE
            && target.measured_residual(1.0) > PLAIN_DISTANCE
    }

    fn target(&self, observed: &Observation) -> Target<'_> {
        let settings = self.model.settings;
        // Size lends a common state no weight here, or it would swallow the large clusters near it.
        let weights = Weights::new(observed.share.min(settings.arms.recip()), settings);
        self.model.target(observed, weights, self.commonest_level, self.solution.misfit_scale.max(1.0))
    }

    fn candidates(&self, target: &Target, normal_copies: u32) -> Candidates {
        if normal_copies == 2 { self.diploid_calls(target) } else { self.haploid_calls(target) }
    }

    /// For a segment that fits nothing: the copies that its level implies, divided as suits the alleles best.
    fn by_level(&self, target: &Target) -> Call {
        let (mixture, baseline) = (&self.solution.mixture, f64::from(self.baseline));
        let implied = mixture.total(target.observed.level.value).max(0.0);
        let (total, cell_fraction) = match implied - baseline {
            _ if implied.round() != baseline => (implied.round(), 1.0),
            change => (baseline + change.signum(), change.abs()),
        };
        let misfit = |state: &State| target.residual(mixture, Explanation::Clonal(*state))[1].abs();
        let state =
            State::with_total(total as u32).take(MOST_MINORS).min_by(|a, b| misfit(a).total_cmp(&misfit(b)));
        let is_told = target.observed.spread.is_some() || total < 2.0;
        let minor = state.filter(|_| is_told).map(|state| state.minor);
        self.call_of(total as u32, minor, cell_fraction, 2)
    }

    fn most_probable(&self, candidates: &Candidates) -> Call {
        let total: f64 = candidates.iter().map(|(_, weight)| weight).sum();
        let support = |call: &Call| {
            let handicap = if call.cell_fraction < 1.0 { self.model.settings.subclonal_odds } else { 1.0 };
            candidates.iter().filter(|(other, _)| other == call).map(|(_, weight)| weight).sum::<f64>()
                / handicap
        };
        let supported = candidates.iter().map(|(call, _)| (*call, support(call)));
        let (mut best, _) = supported.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a candidate");
        candidates
            .iter()
            .for_each(|(call, weight)| best.probabilities[call.direction as usize] += weight / total);
        best
    }

    fn diploid_calls(&self, target: &Target) -> Candidates {
        let (mut calls, history) = (Vec::new(), self.solution.history);
        self.model.explain(target, &self.solution.mixture, None, |explanation, weights| {
            let (state, cell_fraction) = self.reported(target.refined(&self.solution.mixture, explanation));
            let minor = match explanation {
                Explanation::Inherited(_) => self.germline.then_some(0),
                _ => (target.observed.spread.is_some() || state.total() < 2).then_some(state.minor),
            };
            calls.push((self.call_of(state.total(), minor, cell_fraction, 2), weights[history]));
        });
        calls
    }

    /// One copy of a lone chromosome moves the level as much as one copy of both of a pair.
    fn haploid_calls(&self, target: &Target) -> Candidates {
        let Target { observed: Observation { level, .. }, weights, .. } = target;
        let (mixture, history) = (&self.solution.mixture, self.solution.history);
        let copies = (mixture.total(level.value) / 2.0).clamp(0.0, 500.0);
        let [below, above] = [copies as u32, copies as u32 + 1];
        let [low, high] = [below, above].map(|copies| mixture.level(f64::from(2 * copies)));
        // As for one allele of a pair whose other one is unchanged.
        let other = self.baseline.div_ceil(2);
        let prior = |copies: u32| {
            State { minor: copies.min(other), major: copies.max(other) }.prior(self.model.settings)[history]
        };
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
            Explanation::Clonal(state)
            | Explanation::Inherited(state)
            | Explanation::Misleading(state)
            | Explanation::Displaced(state) => (state, 1.0),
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
