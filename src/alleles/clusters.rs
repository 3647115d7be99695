//! Groups the segments that have the same level and imbalance.
//!
//! Where a platform misplaces a state, it misplaces all of that state's segments alike. Fitting clusters
//! counts such an error once, and makes the fit independent of how finely the genome was cut.

use super::curve::Estimate;
use super::platform::ImbalanceScale;
use super::settings::{Settings, Tolerance};

/// What is measured of a segment or of a cluster.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Observation {
    pub level: Estimate,
    /// The imbalance on the scale of [`ImbalanceScale`]; `None` without sites.
    pub spread: Option<Estimate>,
    /// Its probes, as a share of all autosomal ones.
    pub share: f64,
}

impl Observation {
    /// With `factor` times the tolerance added to its errors. `commonest` is the genome's commonest level.
    pub fn widened(
        &self,
        tolerance: &Tolerance,
        factor: f64,
        commonest: f64,
        scale: Option<&ImbalanceScale>,
    ) -> Self {
        let widen = |estimate: Estimate, absolute: f64, relative: f64| Estimate {
            variance: estimate.variance + factor * factor * (absolute * absolute + relative * relative),
            ..estimate
        };
        let level =
            widen(self.level, tolerance.level, tolerance.relative_level * (self.level.value - commonest));
        let spread = self.spread.zip(scale).map(|(spread, scale)| {
            let relative = tolerance.relative_imbalance * (spread.value - scale.spread(0.0));
            widen(spread, tolerance.imbalance * scale.noise, relative)
        });
        Self { level, spread, share: self.share }
    }

    fn squared_distance(&self, other: &Self) -> f64 {
        let squared_z = |a: Estimate, b: Estimate| (a.value - b.value).powi(2) / (a.variance + b.variance);
        squared_z(self.level, other.level)
            + self.spread.zip(other.spread).map_or(0.0, |(a, b)| squared_z(a, b))
    }

    fn pooled(&self, other: &Self) -> Self {
        let pool = |a: Estimate, b: Estimate| {
            let variance = (a.variance.recip() + b.variance.recip()).recip();
            Estimate { value: variance * (a.value / a.variance + b.value / b.variance), variance }
        };
        let spread = [self.spread, other.spread].into_iter().flatten().reduce(pool);
        Self { level: pool(self.level, other.level), spread, share: self.share + other.share }
    }
}

pub(super) struct Clusters {
    /// From the largest to the smallest.
    pub centres: Vec<Observation>,
    /// Each segment's index into `centres`.
    pub of_segment: Vec<usize>,
}

impl Clusters {
    /// Long segments found the clusters, and shorter ones join the most probable of them that is near enough.
    pub fn new(segments: &[Observation], scale: Option<&ImbalanceScale>, settings: &Settings) -> Self {
        let order = by_falling_share(segments);
        let commonest = order.first().map_or(0.0, |&longest| segments[longest].level.value);
        let (mut centres, mut of_segment) = (Vec::<Observation>::new(), vec![0; segments.len()]);
        for index in order {
            let segment = segments[index].widened(&settings.scatter, 1.0, commonest, scale);
            let near = centres.iter().enumerate().filter_map(|(at, centre)| {
                let distance = centre.squared_distance(&segment);
                (distance < settings.cluster_distance).then(|| (at, centre.share.ln() - distance / 2.0))
            });
            of_segment[index] = if let Some((at, _)) = near.max_by(|a, b| a.1.total_cmp(&b.1)) {
                centres[at] = centres[at].pooled(&segment);
                at
            } else {
                centres.push(segment);
                centres.len() - 1
            };
        }
        let order = by_falling_share(&centres);
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &cluster)| rank[cluster] = place);
        Self {
            centres: order.iter().map(|&cluster| centres[cluster]).collect(),
            of_segment: of_segment.iter().map(|&cluster| rank[cluster]).collect(),
        }
    }
}

fn by_falling_share(observations: &[Observation]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..observations.len()).collect();
    order.sort_by(|&a, &b| observations[b].share.total_cmp(&observations[a].share));
    order
}
