//! A cluster as the fit sees it: how far it lies from each state, in its own standard deviations.

use std::f64::consts::{SQRT_2, TAU};

use libm::erf;

use super::clusters::Observation;
use super::curve::Estimate;
use super::likelihood::Model;
use super::platform::ImbalanceScale;
use super::quadratic::dot;
use super::saturation::{dilution, weakness};
use super::settings::Tolerance;
use super::states::{Mixture, State, Weights};

/// Explanations further off than this many standard deviations are passed over.
pub(super) const REACH: f64 = 5.0;
/// Reads and most corrected arrays have a lower chance of waves than this, which is not worth the time.
const NEGLIGIBLE_WAVES: f64 = 0.01;
/// The path from one state to the next is taken as straight between these fractions. It bends most near its
/// ends.
const KNOTS: [f64; 5] = [0.0, 0.15, 0.5, 0.85, 1.0];

/// A place relative to a cluster, in standard deviations of its level and of its spread.
pub(super) type Residual = [f64; 2];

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
    Misleading(State),
    /// A wave has moved the state's level, as it does in chromosomes of extreme GC content.
    Displaced(State),
}

impl Explanation {
    /// The tumour cells' mean copies of the minor and the major allele.
    fn mean_copies(self) -> (f64, f64) {
        match self {
            Self::Clonal(state)
            | Self::Inherited(state)
            | Self::Misleading(state)
            | Self::Displaced(state) => (state.minor.into(), state.major.into()),
            Self::Subclonal { from, to, fraction } => {
                let mix = |from: u32, to: u32| f64::from(from) + fraction * (f64::from(to) - f64::from(from));
                (mix(from.minor, to.minor), mix(from.major, to.major))
            }
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Target<'a> {
    /// With the platform's misfit among its errors.
    pub observed: Observation,
    pub weights: Weights<'a>,
    /// Whether subclones are left to the unexplained part, which is several times faster.
    pub rough: bool,
    /// The deviation of the level, as a share of what it is on a wave.
    pub sharpness_on_wave: f64,
    scale: Option<ImbalanceScale>,
    wave_chance: f64,
    bending: f64,
    /// How much weaker the signal is than at the commonest level. Background weighs more where it is weak.
    weakness: f64,
    /// The imbalances below that of the homozygous sites which cannot be told from it.
    blind_range: f64,
}

/// How the mixtures of two states pass by a cluster.
pub(super) struct Passage {
    pub nearest_fraction: f64,
    pub least_squared_distance: f64,
    /// The mean of `exp(-distance² / 2)` over all fractions.
    pub mean_closeness: f64,
}

impl<'a> Target<'a> {
    /// `commonest` is the level of the largest cluster.
    pub fn new(
        cluster: &Observation,
        weights: Weights<'a>,
        &Model { scale, paired, settings }: &Model,
        commonest: f64,
        misfit_scale: f64,
    ) -> Self {
        let background = scale.map_or(0.0, |scale| scale.background());
        let relative_imbalance = settings.misfit.relative_imbalance + settings.bending_error * background;
        let tolerance = Tolerance { relative_imbalance, ..settings.misfit };
        let observed = cluster.widened(&tolerance, misfit_scale, commonest, scale.as_ref());
        Self {
            observed,
            sharpness_on_wave: (1.0 + settings.wave.1.powi(2) / observed.level.variance).sqrt().recip(),
            weights,
            rough: false,
            scale,
            wave_chance: settings.waves_of_background * background,
            bending: settings.bending,
            weakness: weakness(cluster.level.value, commonest),
            blind_range: scale
                .filter(|one| !paired && !one.counted)
                .map_or(0.0, |one| settings.blind_range * one.noise / one.span),
        }
    }

    /// The chance that a wave has moved the level, unless the unexplained part stands in for it.
    pub fn wave_chance(&self) -> Option<f64> {
        (!self.rough && self.wave_chance > NEGLIGIBLE_WAVES).then_some(self.wave_chance)
    }

    pub fn residual(&self, mixture: &Mixture, explanation: Explanation) -> Residual {
        let (minor, major) = explanation.mean_copies();
        let of_spread = match explanation {
            Explanation::Inherited(_) => self.diluted_residual(mixture, 1.0),
            Explanation::Misleading(_) => 0.0,
            _ => self.spread_residual(mixture, minor, major),
        };
        let sharpness =
            if let Explanation::Displaced(_) = explanation { self.sharpness_on_wave } else { 1.0 };
        [sharpness * self.level_residual(mixture, minor + major), of_spread]
    }

    pub fn level_residual(&self, mixture: &Mixture, total: f64) -> f64 {
        (mixture.level(total) - self.observed.level.value) / self.observed.level.variance.sqrt()
    }

    pub fn spread_residual(&self, mixture: &Mixture, minor: f64, major: f64) -> f64 {
        let imbalance = mixture.imbalance(minor, major);
        let bent = imbalance * (1.0 - self.bending * mixture.saturation * (1.0 - imbalance * imbalance));
        self.diluted_residual(mixture, bent)
    }

    /// For an imbalance that the platform would show at the commonest level.
    pub fn diluted_residual(&self, mixture: &Mixture, imbalance: f64) -> f64 {
        let contrast = dilution(mixture.saturation, self.weakness).recip();
        let residual = |imbalance: f64| self.measured_residual((imbalance * contrast).min(1.0));
        let (plain, least_blind) = (residual(imbalance), 1.0 - self.blind_range);
        if plain > 0.0 && imbalance > least_blind { residual(least_blind).max(0.0) } else { plain }
    }

    /// Where a state is expected, with this target's errors.
    pub fn place_of(&self, mixture: &Mixture, state: State) -> Observation {
        let [of_level, of_spread] = self.residual(mixture, Explanation::Clonal(state));
        let moved =
            |from: Estimate, by: f64| Estimate { value: from.value + by * from.variance.sqrt(), ..from };
        let Observation { level, spread, .. } = self.observed;
        Observation {
            level: moved(level, of_level),
            spread: spread.map(|one| moved(one, of_spread)),
            share: 0.0,
        }
    }

    /// What turns `exp(-distance² / 2)` into a density.
    pub fn normaliser(&self) -> f64 {
        let Observation { level, spread, .. } = self.observed;
        (TAU * level.variance * spread.map_or(1.0, |spread| TAU * spread.variance)).sqrt()
    }

    /// For an imbalance as the platform shows it, where 1 is that of the homozygous sites.
    pub fn measured_residual(&self, imbalance: f64) -> f64 {
        let Some((spread, scale)) = self.observed.spread.zip(self.scale) else { return 0.0 };
        (scale.spread(imbalance) - spread.value) / spread.variance.sqrt()
    }

    /// A uniform density over the spreads, relative to the top of the cluster's Gaussian.
    pub fn uniform_spread(&self) -> f64 {
        self.observed.spread.map_or(1.0, |spread| (TAU * spread.variance).sqrt().min(1.0))
    }

    /// The direction in which a subclonal explanation moves as its fraction grows.
    pub fn tangent(&self, mixture: &Mixture, explanation: Explanation) -> Option<Residual> {
        const STEP: f64 = 1e-4;
        let Explanation::Subclonal { from, to, fraction } = explanation else { return None };
        let [here, further] = [fraction, fraction + STEP]
            .map(|fraction| self.residual(mixture, Explanation::Subclonal { from, to, fraction }));
        Some([0, 1].map(|axis| (further[axis] - here[axis]) / STEP))
    }

    /// With a subclone's fraction taken from the true path, instead of from its straight pieces.
    pub fn refined(&self, mixture: &Mixture, mut explanation: Explanation) -> Explanation {
        for _ in 0..2 {
            let Some(tangent) = self.tangent(mixture, explanation) else { break };
            let step = dot(self.residual(mixture, explanation), tangent) / dot(tangent, tangent).max(1.0);
            if let Explanation::Subclonal { fraction, .. } = &mut explanation {
                *fraction = (*fraction - step.clamp(-0.1, 0.1)).clamp(0.01, 0.99);
            }
        }
        explanation
    }

    /// `ends` are the residuals of the two states. `None` if the path stays out of reach.
    pub fn passage(&self, mixture: &Mixture, [from, to]: [State; 2], ends: [Residual; 2]) -> Option<Passage> {
        // Level and spread each run one way along the path, so its ends bound it.
        let gap = [0, 1].map(|axis| {
            ends[0][axis].min(ends[1][axis]).max(0.0) + ends[0][axis].max(ends[1][axis]).min(0.0)
        });
        if dot(gap, gap) > REACH * REACH {
            return None;
        }
        let mut passage =
            Passage { nearest_fraction: 0.0, least_squared_distance: f64::INFINITY, mean_closeness: 0.0 };
        let mut start = ends[0];
        for knots in KNOTS.windows(2) {
            let (fraction, share) = (knots[1], knots[1] - knots[0]);
            let end = if fraction == 1.0 {
                ends[1]
            } else {
                self.residual(mixture, Explanation::Subclonal { from, to, fraction })
            };
            let step = [end[0] - start[0], end[1] - start[1]];
            let length = dot(step, step).sqrt().max(1e-6);
            let along = -dot(start, step) / length;
            let squared_across = (dot(start, start) - along * along).max(0.0);
            let squared_distance = squared_across + (along - along.clamp(0.0, length)).powi(2);
            if squared_distance < REACH * REACH {
                let covered = central_share(length - along) + central_share(along);
                passage.mean_closeness +=
                    share * (-0.5 * squared_across).exp() * TAU.sqrt() * covered / length;
                if squared_distance < passage.least_squared_distance {
                    passage.least_squared_distance = squared_distance;
                    passage.nearest_fraction = fraction - share * (1.0 - (along / length).clamp(0.0, 1.0));
                }
            }
            start = end;
        }
        (passage.mean_closeness > 0.0).then_some(passage)
    }
}

/// The standard Gaussian's mass from 0 to `z`. Most pieces are long, and end where it is as good as one half.
fn central_share(z: f64) -> f64 {
    0.5 * if z.abs() > 3.5 { z.signum() } else { erf(z / SQRT_2) }
}
