//! The likelihood of a mixture, summed over all that could explain each cluster.

use std::f64::consts::TAU;

use super::clusters::Observation;
use super::platform::ImbalanceScale;
use super::quadratic::dot;
use super::settings::{HISTORIES, Settings};
use super::states::{ByHistory, Mixture, State, Weights};
use super::target::{Explanation, Passage, REACH, Target};

/// The states considered lie within this many copies of the total that a level implies.
const MOST_COPIES_OFF: f64 = 4.0;
/// Amplifications gain one allele, so high totals need not try every division.
pub(super) const MOST_MINORS: usize = 6;
const GREATEST_TOTAL: f64 = 1000.0;
/// An unexplained cluster is uniform over this range of levels, and over all spreads.
const LEVEL_RANGE: f64 = 2.0;
/// Two estimates of one subclone's fraction differ with this multiple of the variance of the smaller
/// cluster's.
const DIFFERENCE_VARIANCE: f64 = 1.5;

/// What the likelihood needs to know beside the clusters.
#[derive(Debug, Clone, Copy)]
pub struct Model<'a> {
    pub scale: Option<ImbalanceScale>,
    /// Whether a normal has shown the sites to be heterozygous.
    pub paired: bool,
    pub settings: &'a Settings,
}

impl<'a> Model<'a> {
    /// The log-likelihood of clusters, largest first, on a platform with `misfit_scale` times the typical
    /// misfit.
    pub fn log_likelihood(&self, clusters: &[Observation], mixture: &Mixture, misfit_scale: f64) -> f64 {
        let commonest = clusters.first().map_or(0.0, |largest| largest.level.value);
        let target = |cluster: &Observation| {
            self.target(cluster, Weights::new(cluster.share, self.settings), commonest, misfit_scale)
        };
        self.evaluate(&clusters.iter().map(target).collect::<Vec<_>>(), mixture).0
    }

    pub(super) fn target(
        &self,
        cluster: &Observation,
        weights: Weights<'a>,
        commonest: f64,
        misfit_scale: f64,
    ) -> Target<'a> {
        Target::new(cluster, weights, self, commonest, misfit_scale)
    }

    /// The log-likelihood, and the most probable of the histories.
    pub(super) fn evaluate(&self, targets: &[Target], mixture: &Mixture) -> (f64, usize) {
        let mut by_history = self.settings.histories.map(|history| history.probability.ln());
        self.explain_each(targets, mixture, |target, explanations| {
            let (normaliser, unexplained) = (target.normaliser(), self.unexplained(target));
            let mut sums = [unexplained; HISTORIES];
            for (_, weights) in explanations {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
            }
            for (total, sum) in by_history.iter_mut().zip(sums) {
                *total += target.weights.influence * (sum / normaliser).ln();
            }
        });
        let best = (0..HISTORIES).max_by(|&a, &b| by_history[a].total_cmp(&by_history[b])).unwrap_or(0);
        let relative: f64 = by_history.iter().map(|one| (one - by_history[best]).exp()).sum();
        (by_history[best] + relative.ln(), best)
    }

    /// Visits each cluster with its explanations. The largest subclonal one sets a fraction that later ones
    /// may share.
    pub(super) fn explain_each(
        &self,
        targets: &[Target],
        mixture: &Mixture,
        mut visit: impl FnMut(&Target, &[(Explanation, ByHistory)]),
    ) {
        let (mut subclone, mut explanations) = (None, Vec::with_capacity(32));
        for target in targets {
            explanations.clear();
            self.explain(target, mixture, subclone, |one, weights| explanations.push((one, weights)));
            visit(target, &explanations);
            if subclone.is_none() && !target.rough {
                let weight = |weights: &ByHistory| weights.iter().sum::<f64>();
                let best = explanations.iter().max_by(|a, b| weight(&a.1).total_cmp(&weight(&b.1)));
                if let Some(&(Explanation::Subclonal { fraction, .. }, _)) = best {
                    subclone = Some(fraction);
                }
            }
        }
    }

    /// The weight of no explanation at all, on the scale of those that `explain` gives.
    pub(super) fn unexplained(&self, target: &Target) -> f64 {
        let uniform_level = (TAU * target.observed.level.variance).sqrt() / LEVEL_RANGE;
        target.weights.unexplained(target.rough) * uniform_level * target.uniform_spread()
    }

    /// Visits each explanation within reach, with its prior weights times `exp(-distance² / 2)`.
    pub(super) fn explain(
        &self,
        target: &Target,
        mixture: &Mixture,
        subclone: Option<f64>,
        mut visit: impl FnMut(Explanation, ByHistory),
    ) {
        let Target { observed, weights, .. } = target;
        let mut offer = |explanation, weights: ByHistory, closeness: f64| {
            visit(explanation, weights.map(|weight| weight * closeness));
        };
        let closeness = |residual| {
            Some(dot(residual, residual))
                .filter(|&squared| squared < REACH * REACH)
                .map(|squared| (-0.5 * squared).exp())
        };
        let wave = target.wave_chance();
        let reach = REACH * observed.level.variance.sqrt() + wave.map_or(0.0, |_| self.settings.wave.1);
        let implied = |level: f64| mixture.total(level).clamp(0.0, GREATEST_TOTAL);
        let (low, high) = (implied(observed.level.value - reach), implied(observed.level.value + reach));
        // Where many totals are within reach, the common ones matter most.
        let middle = if low < MOST_COPIES_OFF - 1.0 || high - low < MOST_COPIES_OFF {
            low.max(3.0)
        } else {
            implied(observed.level.value)
        };
        let (least, most) =
            (low.max(middle - MOST_COPIES_OFF) as u32, high.min(middle + MOST_COPIES_OFF) as u32);

        // The residuals of a total's states, by their minor copies.
        let places_of = |total: u32| {
            let (of_level, mut places) =
                (target.level_residual(mixture, total.into()), [[0.0; 2]; MOST_MINORS + 1]);
            for (place, State { minor, major }) in places.iter_mut().zip(State::with_total(total)) {
                *place = [of_level, target.spread_residual(mixture, minor.into(), major.into())];
            }
            places
        };
        let mut next_places = None;
        for total in least..=most {
            // The total below the reach only starts the paths of subclones.
            if target.rough && f64::from(total) < low {
                continue;
            }
            let places = next_places.unwrap_or_else(|| places_of(total));
            next_places = (!target.rough).then(|| places_of(total + 1));
            for state in State::with_total(total).take(MOST_MINORS) {
                let here = places[state.minor as usize];
                if let Some(closeness) = closeness(here) {
                    offer(Explanation::Clonal(state), weights.clonal(state), closeness);
                }
                if observed.spread.is_some() {
                    if let Some(wave) = wave
                        && let Some(closeness) = closeness([here[0] * target.sharpness_on_wave, here[1]])
                    {
                        offer(
                            Explanation::Displaced(state),
                            weights.displaced(state),
                            wave * closeness * target.sharpness_on_wave,
                        );
                    }
                    if state.minor == state.major
                        && weights.influence < 1.0
                        && let Some(closeness) = closeness([here[0], 0.0])
                    {
                        offer(
                            Explanation::Misleading(state),
                            weights.misleading(state),
                            closeness * target.uniform_spread(),
                        );
                    }
                    if !self.paired
                        && let Some(closeness) = closeness([here[0], target.diluted_residual(mixture, 1.0)])
                    {
                        offer(Explanation::Inherited(state), weights.inherited(state), closeness);
                    }
                }
                let Some(next_places) = &next_places else { continue };
                for to in state.neighbours() {
                    let there = if to.total() == total { &places } else { next_places }[to.minor as usize];
                    if let Some(passage) = target.passage(mixture, [state, to], [here, there]) {
                        let closeness = self.given_subclone(target, mixture, [state, to], &passage, subclone);
                        let mixed =
                            Explanation::Subclonal { from: state, to, fraction: passage.nearest_fraction };
                        offer(mixed, weights.subclonal(state, to), closeness);
                    }
                }
            }
        }
    }

    /// A path's mean closeness when its fraction may be that of a known subclone, which has either of its
    /// states.
    fn given_subclone(
        &self,
        target: &Target,
        mixture: &Mixture,
        [from, to]: [State; 2],
        passage: &Passage,
        subclone: Option<f64>,
    ) -> f64 {
        let Some(known) = subclone else { return passage.mean_closeness };
        let at_fraction = |fraction: f64| {
            let residual = target.residual(mixture, Explanation::Subclonal { from, to, fraction });
            let along = (dot(residual, residual) - passage.least_squared_distance).max(0.0);
            (-0.5 * (passage.least_squared_distance + along / DIFFERENCE_VARIANCE)).exp()
                / DIFFERENCE_VARIANCE.sqrt()
        };
        let shared = self.settings.shared_subclone;
        (1.0 - shared) * passage.mean_closeness
            + shared * f64::midpoint(at_fraction(known), at_fraction(1.0 - known))
    }
}
