//! The likelihood of a mixture, summed over all that could explain each cluster.

use std::f64::consts::{SQRT_2, TAU};

use libm::erf;

use super::clusters::Observation;
use super::platform::ImbalanceScale;
use super::settings::{HISTORIES, Settings, Tolerance};
use super::states::{ByHistory, Mixture, State, Weights};

/// Explanations further off than this many standard deviations are passed over.
const REACH: f64 = 5.0;
/// The states considered lie within this many copies of the total that a level implies.
const MOST_COPIES_OFF: f64 = 4.0;
/// Amplifications gain one allele, so high totals need not try every division.
pub(super) const MOST_MINORS: usize = 6;
const GREATEST_TOTAL: f64 = 1000.0;
/// The curved path from one state to the next is taken as this many straight pieces.
const PIECES: u32 = 3;
/// An unexplained cluster is uniform over this range of levels, and over all spreads.
const LEVEL_RANGE: f64 = 2.0;

/// One account of a cluster.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Explanation {
    Clonal(State),
    /// The share `fraction` of the tumour's cells are in the state `to`, and the others in `from`.
    Subclonal {
        from: State,
        to: State,
        fraction: f64,
    },
    /// The germline has no heterozygous sites here, so only the state's total shows.
    Inherited(State),
    /// The state is balanced and the fractions mislead, as they do where reads of a paralogue are mapped.
    LevelOnly(State),
}

/// A cluster, with all its errors and its prior weights.
#[derive(Debug, Clone)]
pub(super) struct Target<'a> {
    pub observed: Observation,
    pub weights: Weights<'a>,
    /// The factor on imbalances at this level. Background weighs more where the signal is weak.
    contrast: f64,
    /// Whether subclones are left to the unexplained part, which is several times faster.
    pub rough: bool,
}

/// What the likelihood needs to know beside the clusters.
#[derive(Debug, Clone, Copy)]
pub struct Model<'a> {
    pub scale: Option<ImbalanceScale>,
    /// Whether a normal has shown the sites to be heterozygous.
    pub paired: bool,
    pub settings: &'a Settings,
}

/// A place relative to a cluster, in standard deviations of its level and of its spread.
pub(super) type Residual = [f64; 2];

pub(super) fn dot(a: Residual, b: Residual) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

impl<'a> Model<'a> {
    /// The log-likelihood of clusters, largest first, when the platform's misfit is `misfit_scale` times the typical.
    pub fn log_likelihood(&self, clusters: &[Observation], mixture: &Mixture, misfit_scale: f64) -> f64 {
        let commonest = clusters.first().map_or(0.0, |largest| largest.level.value);
        let target = |cluster: &Observation| {
            self.target(cluster, Weights::new(cluster.share, self.settings), commonest, misfit_scale)
        };
        self.evaluate(&clusters.iter().map(target).collect::<Vec<_>>(), mixture).0
    }

    /// `commonest` is the level of the largest cluster.
    pub(super) fn target(
        &self,
        cluster: &Observation,
        weights: Weights<'a>,
        commonest: f64,
        misfit_scale: f64,
    ) -> Target<'a> {
        let misfit = &self.settings.misfit;
        let relative_imbalance = misfit.relative_imbalance + self.settings.bending_error * self.background();
        let tolerance = Tolerance { relative_imbalance, ..*misfit };
        let weakness = (commonest - cluster.level.value).min(4.0).exp2();
        Target {
            observed: cluster.widened(&tolerance, misfit_scale, commonest, self.scale.as_ref()),
            weights,
            contrast: 1.0 / (1.0 + self.background() * (weakness - 1.0)),
            rough: false,
        }
    }

    /// The share of an array's signal that is background, which is what keeps homozygous sites from 0 and 1.
    fn background(&self) -> f64 {
        self.scale.map_or(0.0, |scale| 1.0 - scale.span)
    }

    /// The log-likelihood, and the most probable of the histories.
    pub(super) fn evaluate(&self, targets: &[Target], mixture: &Mixture) -> (f64, usize) {
        let mut by_history = self.settings.histories.map(|history| history.probability.ln());
        for target in targets {
            let mut sums = [self.unexplained(target); HISTORIES];
            self.explain(target, mixture, |_, weights| {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight)
            });
            let Observation { level, spread, .. } = target.observed;
            let normaliser =
                (TAU * level.variance * spread.map_or(1.0, |spread| TAU * spread.variance)).sqrt();
            for (total, sum) in by_history.iter_mut().zip(sums) {
                *total += target.weights.influence * (sum / normaliser).ln();
            }
        }
        let best = (0..HISTORIES).max_by(|&a, &b| by_history[a].total_cmp(&by_history[b])).unwrap_or(0);
        let relative: f64 = by_history.iter().map(|one| (one - by_history[best]).exp()).sum();
        (by_history[best] + relative.ln(), best)
    }

    /// The weight of no explanation at all, on the scale of those that `explain` gives.
    pub(super) fn unexplained(&self, target: &Target) -> f64 {
        let uniform_level = (TAU * target.observed.level.variance).sqrt() / LEVEL_RANGE;
        target.weights.unexplained(target.rough) * uniform_level * uniform_spread(&target.observed)
    }

    /// Visits each explanation within reach, with its prior weights times `exp(-distance² / 2)`.
    pub(super) fn explain(
        &self,
        target: &Target,
        mixture: &Mixture,
        mut visit: impl FnMut(Explanation, ByHistory),
    ) {
        let Target { observed, weights, rough, .. } = target;
        let mut offer = |explanation, weights: ByHistory, closeness: f64| {
            visit(explanation, weights.map(|weight| weight * closeness));
        };
        let reach = REACH * observed.level.variance.sqrt();
        let implied = |level: f64| mixture.total(level).clamp(0.0, GREATEST_TOTAL);
        let middle = implied(observed.level.value);
        let least = implied(observed.level.value - reach).max(middle - MOST_COPIES_OFF) as u32;
        let most = implied(observed.level.value + reach).min(middle + MOST_COPIES_OFF) as u32;

        for total in least..=most {
            let level_residuals =
                [0, 1].map(|more| self.level_residual(observed, mixture, f64::from(total + more)));
            for state in State::with_total(total).take(MOST_MINORS) {
                let place = |state: State| {
                    let spread =
                        self.spread_residual(target, mixture, state.minor.into(), state.major.into());
                    [level_residuals[(state.total() - total) as usize], spread]
                };
                let here = place(state);
                if dot(here, here) < REACH * REACH {
                    offer(Explanation::Clonal(state), weights.clonal(state), (-0.5 * dot(here, here)).exp());
                }
                if state.minor == state.major && observed.spread.is_some() && weights.influence < 1.0 {
                    let closeness = (-0.5 * here[0] * here[0]).exp() * uniform_spread(observed);
                    offer(Explanation::LevelOnly(state), weights.level_only(state), closeness);
                }
                if !self.paired && observed.spread.is_some() {
                    let inherited = Explanation::Inherited(state);
                    let there = [here[0], self.homozygous_residual(observed)];
                    if dot(there, there) < REACH * REACH {
                        offer(inherited, weights.inherited(state), (-0.5 * dot(there, there)).exp());
                    }
                }
                for to in neighbours(state).filter(|_| !rough) {
                    if let Some((fraction, closeness)) =
                        self.along_path(target, mixture, [state, to], [here, place(to)])
                    {
                        offer(
                            Explanation::Subclonal { from: state, to, fraction },
                            weights.subclonal(state, to),
                            closeness,
                        );
                    }
                }
            }
        }
    }

    /// The nearest fraction on the path between two states, and the mean of `exp(-distance² / 2)` along it.
    fn along_path(
        &self,
        target: &Target,
        mixture: &Mixture,
        states: [State; 2],
        ends: [Residual; 2],
    ) -> Option<(f64, f64)> {
        // Level and spread each run one way along the path, so its ends bound it.
        let gap = [0, 1].map(|axis| {
            ends[0][axis].min(ends[1][axis]).max(0.0) + ends[0][axis].max(ends[1][axis]).min(0.0)
        });
        if dot(gap, gap) > REACH * REACH {
            return None;
        }
        let (mut start, mut mean, mut nearest) = (ends[0], 0.0, (f64::INFINITY, 0.0));
        for piece in 1..=PIECES {
            let fraction = f64::from(piece) / f64::from(PIECES);
            let between = Explanation::Subclonal { from: states[0], to: states[1], fraction };
            let end = if piece == PIECES { ends[1] } else { self.residual(target, mixture, between) };
            let step = [end[0] - start[0], end[1] - start[1]];
            let length = dot(step, step).sqrt().max(1e-6);
            let along = -dot(start, step) / length;
            let across = (dot(start, start) - along * along).max(0.0);
            let distance = across + (along - along.clamp(0.0, length)).powi(2);
            if distance < REACH * REACH {
                let covered = 0.5 * (erf((length - along) / SQRT_2) + erf(along / SQRT_2));
                mean += (-0.5 * across).exp() * TAU.sqrt() * covered / length / f64::from(PIECES);
                if distance < nearest.0 {
                    nearest =
                        (distance, fraction - (1.0 - (along / length).clamp(0.0, 1.0)) / f64::from(PIECES));
                }
            }
            start = end;
        }
        (mean > 0.0).then_some((nearest.1, mean))
    }

    /// Where an explanation lies, seen from the cluster.
    pub(super) fn residual(&self, target: &Target, mixture: &Mixture, explanation: Explanation) -> Residual {
        let observed = &target.observed;
        let (minor, major) = explanation.mean_copies();
        let spread = match explanation {
            Explanation::Inherited(_) => self.homozygous_residual(observed),
            Explanation::LevelOnly(_) => 0.0,
            _ => self.spread_residual(target, mixture, minor, major),
        };
        [self.level_residual(observed, mixture, minor + major), spread]
    }

    fn level_residual(&self, observed: &Observation, mixture: &Mixture, total: f64) -> f64 {
        (mixture.level(total) - observed.level.value) / observed.level.variance.sqrt()
    }

    fn spread_residual(&self, target: &Target, mixture: &Mixture, minor: f64, major: f64) -> f64 {
        let imbalance = mixture.imbalance(minor, major);
        // Probes saturate, which shrinks slight imbalances more than the loss of an allele.
        let bent =
            imbalance * (1.0 - self.settings.bending * self.background() * (1.0 - imbalance * imbalance));
        self.imbalance_residual(&target.observed, (bent * target.contrast).min(1.0))
    }

    fn homozygous_residual(&self, observed: &Observation) -> f64 {
        self.imbalance_residual(observed, 1.0)
    }

    fn imbalance_residual(&self, observed: &Observation, imbalance: f64) -> f64 {
        let Some((spread, scale)) = observed.spread.zip(self.scale) else { return 0.0 };
        (scale.spread(imbalance) - spread.value) / spread.variance.sqrt()
    }
}

impl Explanation {
    /// The tumour cells' mean copies of the minor and the major allele.
    pub fn mean_copies(self) -> (f64, f64) {
        match self {
            Self::Clonal(state) | Self::Inherited(state) | Self::LevelOnly(state) => {
                (state.minor.into(), state.major.into())
            }
            Self::Subclonal { from, to, fraction } => {
                let mix = |from: u32, to: u32| f64::from(from) + fraction * (f64::from(to) - f64::from(from));
                (mix(from.minor, to.minor), mix(from.major, to.major))
            }
        }
    }
}

/// A uniform density over the spreads, relative to the top of the cluster's Gaussian.
fn uniform_spread(observed: &Observation) -> f64 {
    observed.spread.map_or(1.0, |spread| (TAU * spread.variance).sqrt().min(1.0))
}

/// The states one event away that have no fewer copies: a gain of either allele, or one replacing the other.
fn neighbours(State { minor, major }: State) -> impl Iterator<Item = State> {
    let gain_of_minor = (minor < major).then(|| State { minor: minor + 1, major });
    let replacement = (minor == 1).then(|| State { minor: 0, major: major + 1 });
    [Some(State { minor, major: major + 1 }), gain_of_minor, replacement].into_iter().flatten()
}
