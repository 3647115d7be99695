//! Finds the mixtures that explain a sample's clusters, and how probable each is.
//!
//! The largest cluster is given each whole number of copies in turn, over a grid of purities and
//! compressions. The best peaks are climbed by Gauss-Newton steps, and weighed by Laplace's approximation.

use super::clusters::Observation;
use super::likelihood::Model;
use super::quadratic::{Point, Quadratic, dot, mixture_at, point_of, slopes};
use super::solutions::{Cell, Solution};
use super::states::{Mixture, Weights};
use super::target::Target;
use super::{Purity, Stated};

pub(super) const LEAST_PURITY: f64 = 0.01;
const GREATEST_ANCHOR: u32 = 6;
/// The clusters that the grid and the climbs look at. The others are too small to matter.
const GRID_CLUSTERS: usize = 12;
const CLIMB_CLUSTERS: usize = 50;
const CLIMBS: usize = 12;
/// Clusters with less influence than this are left out.
const LEAST_INFLUENCE: f64 = 0.15;
/// A peak this many nats below the best is not followed further.
const HOPELESS: f64 = 20.0;
const MOST_STEPS: usize = 12;
/// The grid is coarse, so it allows this many times the typical misfit.
const GRID_MISFIT: f64 = 2.0;
/// The prior precision that holds a stated value in place.
const FIXED: f64 = 1e12;
/// The precision of a uniform prior from 0 to 1, which bounds the errors where the data say nothing.
const VAGUE: f64 = 12.0;

pub(super) struct Search<'a> {
    model: Model<'a>,
    clusters: &'a [Observation],
    weights: Vec<Weights<'a>>,
    purity: Option<f64>,
    ploidy: Option<f64>,
    /// The prior mean and precision of the log compression.
    compression: (f64, f64),
    /// The prior mean and deviation of the saturation.
    saturation: (f64, f64),
}

impl<'a> Search<'a> {
    /// `clusters` come largest first, and there is at least one. `saturation` is what the homozygous sites
    /// show.
    pub fn new(model: Model<'a>, clusters: &'a [Observation], saturation: f64, stated: &Stated) -> Self {
        let settings = model.settings;
        let compression = match (stated.compression, model.scale) {
            (Some(compression), _) => (compression.ln(), FIXED),
            // Levels alone cannot tell compression from impurity.
            (None, None) => (0.0, FIXED),
            (None, Some(scale)) if scale.counted || stated.sequencing => {
                (0.0, settings.sequencing_compression.powi(-2))
            }
            (None, Some(_)) => (settings.array_compression.0.ln(), settings.array_compression.1.powi(-2)),
        };
        let influential =
            clusters.partition_point(|one| one.share >= LEAST_INFLUENCE * settings.full_weight_share);
        let weights = clusters
            .iter()
            .take(influential.clamp(1, CLIMB_CLUSTERS))
            .map(|cluster| Weights::new(cluster.share, settings).tabulated())
            .collect();
        let purity = if let Purity::Known(purity) = stated.purity { Some(purity) } else { None };
        // Without a normal, heterozygous sites that lie far out blur what the homozygous ones show.
        let blur = model.scale.filter(|_| !model.paired).map_or(0.0, |scale| scale.background());
        let (least, relative) = settings.saturation_error;
        let saturation = (saturation, least + relative * (saturation + blur));
        Self { model, clusters, weights, purity, ploidy: stated.ploidy, compression, saturation }
    }

    /// The mixture with two copies at level 0 on the most typical platform.
    fn typical(&self, purity: f64) -> Mixture {
        mixture_at([purity, 0.0, self.compression.0, self.saturation.0])
    }

    fn commonest_level(&self) -> f64 {
        self.clusters[0].level.value
    }

    fn targets(&self, most: usize, misfit_scale: f64) -> Vec<Target<'a>> {
        let clusters = self.clusters.iter().zip(&self.weights).take(most);
        clusters
            .map(|(cluster, weights)| {
                self.model.target(cluster, weights.clone(), self.commonest_level(), misfit_scale)
            })
            .collect()
    }

    fn rough_targets(&self) -> Vec<Target<'a>> {
        // Without alleles each segment is a cluster, and the largest few may all be unchanged.
        let most = if self.model.scale.is_some() { GRID_CLUSTERS } else { CLIMB_CLUSTERS };
        let mut targets = self.targets(most, GRID_MISFIT);
        targets.iter_mut().for_each(|target| target.rough = true);
        targets
    }

    /// The tumour cells' mean copy number. Amplifications are capped, as their levels are unreliable.
    fn ploidy(&self, mixture: &Mixture) -> f64 {
        self.clusters
            .iter()
            .map(|cluster| cluster.share * mixture.total(cluster.level.value).clamp(0.0, 20.0))
            .sum()
    }

    /// The distances from the prior's compression and saturation and from a stated ploidy, in standard
    /// deviations.
    fn prior_residual(&self, mixture: &Mixture) -> [f64; 3] {
        let of_ploidy = |ploidy| (self.ploidy(mixture) - ploidy) / self.model.settings.stated_ploidy_error;
        let (mean, precision) = self.compression;
        [
            (mixture.compression.ln() - mean) * precision.sqrt(),
            (mixture.saturation - self.saturation.0) / self.saturation.1,
            self.ploidy.map_or(0.0, of_ploidy),
        ]
    }

    /// Uniform for tissue. Without alleles the sample may well be plasma, where each halving is as common as
    /// the last.
    fn log_purity_prior(&self, purity: f64) -> f64 {
        if self.model.scale.is_some() { 0.0 } else { -purity.ln() }
    }

    fn log_posterior(&self, targets: &[Target], mixture: &Mixture) -> (f64, usize) {
        let (residual, (log_likelihood, history)) =
            (self.prior_residual(mixture), self.model.evaluate(targets, mixture));
        (log_likelihood - 0.5 * dot(residual, residual), history)
    }

    /// Every peak, for each scale of misfit. Several may be the same solution.
    pub fn peaks(&self) -> Vec<Solution> {
        let scales = self.model.settings.misfit_scales;
        let targets = scales.map(|(scale, _)| self.targets(CLIMB_CLUSTERS, scale));
        let (mut found, mut highest) = (Vec::<Vec<Solution>>::new(), f64::MIN);
        for mut mixture in self.starts() {
            let mut family = Vec::new();
            for (at, (targets, &(scale, probability))) in targets.iter().zip(&scales).enumerate() {
                let mut solution = self.climb(targets, mixture, scale);
                solution.log_mass += probability.ln();
                mixture = solution.mixture;
                highest = highest.max(solution.log_mass);
                let is_known = || found.iter().any(|other| other[0].is_same_peak(&solution));
                if at == 0 && (solution.log_mass < highest - HOPELESS || is_known()) {
                    break;
                }
                family.push(solution);
                if at > 0 && solution.log_mass < highest - HOPELESS {
                    break;
                }
            }
            found.extend((!family.is_empty()).then_some(family));
        }
        let mut peaks: Vec<Solution> = Vec::new();
        for solution in found.into_iter().flatten() {
            if !peaks
                .iter()
                .any(|other| other.misfit_scale == solution.misfit_scale && other.is_same_peak(&solution))
            {
                peaks.push(solution);
            }
        }
        peaks
    }

    fn starts(&self) -> Vec<Mixture> {
        let next = |&purity: &f64| (purity < 1.0).then(|| (purity + (0.15 * purity).min(0.035)).min(1.0));
        let purities: Vec<f64> = match self.purity {
            Some(purity) => vec![purity],
            None => std::iter::successors(Some(2.0 * LEAST_PURITY), next).collect(),
        };
        let (mean, precision) = self.compression;
        let deviations: &[f64] = if precision < 100.0 { &[-1.2, -0.4, 0.4, 1.4] } else { &[0.0] };
        let targets = self.rough_targets();
        let greatest = GREATEST_ANCHOR.max(self.ploidy.map_or(0, |ploidy| ploidy as u32 + 2));

        let mut peaks = Vec::new();
        for anchor in 1..=greatest {
            let best_compression = |&purity: &f64| {
                let scored = deviations.iter().map(|deviation| {
                    let compression = (mean + deviation / precision.sqrt()).exp();
                    let mixture = Mixture { compression, ..self.typical(purity) }
                        .anchored(anchor.into(), self.commonest_level());
                    (self.log_posterior(&targets, &mixture).0, mixture)
                });
                scored.max_by(|a, b| a.0.total_cmp(&b.0))
            };
            let line: Vec<_> = purities.iter().filter_map(best_compression).collect();
            let is_peak = |&at: &usize| {
                (at == 0 || line[at].0 > line[at - 1].0)
                    && line.get(at + 1).is_none_or(|next| line[at].0 >= next.0)
            };
            peaks.extend((0..line.len()).filter(is_peak).map(|at| line[at]));
        }
        peaks.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = peaks.first().map_or(0.0, |best| best.0 - HOPELESS);
        peaks
            .into_iter()
            .take_while(|peak| peak.0 >= least)
            .take(CLIMBS)
            .map(|(_, mixture)| mixture)
            .collect()
    }

    fn climb(&self, targets: &[Target], mut mixture: Mixture, misfit_scale: f64) -> Solution {
        let (mut height, mut history) = self.log_posterior(targets, &mixture);
        let mut quadratic = self.quadratic(targets, &mixture, history);
        for _ in 0..MOST_STEPS {
            let (from, mut step) = (point_of(&mixture), quadratic.step());
            if from[0] + step[0] > 1.0 {
                // The others go where they are best with the purity at its bound.
                let (covariance, excess) = (quadratic.covariance().0, from[0] + step[0] - 1.0);
                step =
                    std::array::from_fn(|axis| step[axis] - excess * covariance[axis][0] / covariance[0][0]);
            }
            let better = [1.0, 0.3].into_iter().find_map(|length| {
                let mut point: Point = std::array::from_fn(|axis| from[axis] + length * step[axis]);
                point[0] = self.purity.unwrap_or(point[0].clamp(LEAST_PURITY, 1.0));
                let (reached, history) = self.log_posterior(targets, &mixture_at(point));
                (reached > height).then_some((mixture_at(point), reached, history))
            });
            let Some(better) = better else { break };
            let gain = better.1 - height;
            (mixture, height, history) = better;
            if gain < 0.03 {
                break;
            }
            quadratic = self.quadratic(targets, &mixture, history);
        }
        let (covariance, determinant) = quadratic.covariance();
        let slope = slopes(&mixture, |mixture| [self.ploidy(mixture)]).map(|[slope]| slope);
        let ploidy_variance = dot(slope, covariance.map(|row| dot(row, slope)));
        Solution {
            mixture,
            ploidy: self.ploidy(&mixture),
            purity_error: covariance[0][0].sqrt(),
            ploidy_error: ploidy_variance.sqrt(),
            history,
            misfit_scale,
            log_likelihood: height,
            log_mass: height - 0.5 * determinant.ln() + self.log_purity_prior(mixture.purity),
            probability: 1.0,
        }
    }

    fn quadratic(&self, targets: &[Target], mixture: &Mixture, history: usize) -> Quadratic {
        let mut quadratic = Quadratic::default();
        quadratic.precision[0][0] = if self.purity.is_some() { FIXED } else { VAGUE };
        quadratic.precision[1][1] = VAGUE;
        quadratic.add(
            1.0,
            self.prior_residual(mixture),
            slopes(mixture, |mixture| self.prior_residual(mixture)),
        );
        self.model.explain_each(targets, mixture, |target, explanations| {
            let weighted =
                || explanations.iter().map(|&(explanation, weights)| (explanation, weights[history]));
            let total = self.model.unexplained(target) + weighted().map(|(_, weight)| weight).sum::<f64>();
            for (explanation, weight) in weighted().filter(|&(_, weight)| weight > 0.01 * total) {
                let residual = target.residual(mixture, explanation);
                let mut slopes = slopes(mixture, |mixture| target.residual(mixture, explanation));
                if let Some(path) = target.tangent(mixture, explanation) {
                    // The cell fraction is free, so only movement across its path counts.
                    for slope in &mut slopes {
                        let along = dot(*slope, path) / dot(path, path).max(f64::MIN_POSITIVE);
                        *slope = [slope[0] - along * path[0], slope[1] - along * path[1]];
                    }
                }
                quadratic.add(target.weights.influence * weight / total, residual, slopes);
            }
        });
        quadratic
    }

    /// The fit as normal cells, whose changes are inherited or mosaic. The sample's 0 is its baseline.
    pub fn germline(&self) -> Solution {
        let search = Search { purity: Some(1.0), ploidy: None, weights: self.weights.clone(), ..*self };
        let start = self.typical(1.0);
        Solution {
            history: 0,
            ..search.climb(&self.targets(CLIMB_CLUSTERS, GRID_MISFIT), start, GRID_MISFIT)
        }
    }

    /// The nats by which a solution beats a sample without tumour cells.
    pub fn evidence(&self, solution: &Solution) -> f64 {
        let at_level = |diploid_level| Mixture { purity: 1e-6, diploid_level, ..solution.mixture };
        let flat = [self.commonest_level(), solution.mixture.level(solution.ploidy)].map(at_level);
        let of_scale = |(scale, _)| {
            let targets = self.targets(CLIMB_CLUSTERS, scale);
            flat.map(|mixture| self.model.evaluate(&targets, &mixture).0)
        };
        let best_without =
            self.model.settings.misfit_scales.into_iter().flat_map(of_scale).fold(f64::MIN, f64::max);
        self.model.evaluate(&self.targets(CLIMB_CLUSTERS, solution.misfit_scale), &solution.mixture).0
            - best_without
    }

    /// The likelihood on a regular grid, blurred so that no peak falls between its cells.
    pub fn landscape(&self, best: &Solution) -> Vec<Cell> {
        const PURITIES: u32 = 25;
        const PLOIDY_STEP: f64 = 0.2;
        let Mixture { purity, compression, .. } = best.mixture;
        let greatest_purity = if purity < 0.2 { 0.5 } else { 1.0 };
        let mean_ratio: f64 =
            self.clusters.iter().map(|one| one.share * (one.level.value / compression).min(4.0).exp2()).sum();
        let mut targets = self.rough_targets();
        let blur =
            (best.mixture.level(best.ploidy + PLOIDY_STEP / 2.0) - best.mixture.level(best.ploidy)).powi(2);
        targets.iter_mut().for_each(|target| target.observed.level.variance += blur);

        let mut cells = Vec::new();
        for purity in (1..=PURITIES).map(|step| greatest_purity * f64::from(step) / f64::from(PURITIES)) {
            for ploidy in (5..=30).map(|step| f64::from(step) * PLOIDY_STEP) {
                let mixture =
                    Mixture { purity, ..best.mixture }.anchored(ploidy, compression * mean_ratio.log2());
                cells.push(Cell {
                    purity,
                    ploidy,
                    log_likelihood: self.model.evaluate(&targets, &mixture).0,
                });
            }
        }
        let top = cells.iter().map(|cell| cell.log_likelihood).fold(f64::MIN, f64::max);
        cells.iter_mut().for_each(|cell| cell.log_likelihood -= top);
        cells
    }
}
