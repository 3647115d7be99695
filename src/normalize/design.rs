//! The regressors that a sample's bias is made of.

use super::bins::{Bins, Kind, Signal};

/// A curve may bend at the inner ones of these quantiles.
const QUANTILES: [f64; 7] = [0.001, 0.02, 0.15, 0.5, 0.85, 0.98, 0.999];

/// It goes on beyond each outer quantile for so many times the distance to the next, and is constant from there.
const FENCE: f64 = 3.0;

/// Waves follow the GC content around a bin as well as in it, so it is also averaged over so many bins.
const GC_WINDOWS: [usize; 4] = [5, 17, 65, 257];

/// Each of the strongest patterns has a prior of its own, and the others share one.
const LEADING_PATTERNS: usize = 4;

/// What a regressor describes. Where there are too few bins for all, the first roles are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Slope,
    Pattern,
    Bend,
    Wave,
}

/// Columns whose coefficients have one prior variance. Each column has an entry for every bin.
pub(super) struct Basis {
    role: Role,
    columns: Vec<Vec<f32>>,
}

/// The bases of the curves over GC content, mappability and size.
pub(super) fn curves(bins: &Bins) -> Vec<Basis> {
    let mut bases = Vec::new();
    if let Some(gc) = &bins.gc {
        let [slope, bends] = spline(bins, gc);
        bases.extend(GC_WINDOWS.map(|window| wave(bins, &slope.columns[0], window)));
        bases.extend([slope, bends]);
    }
    if let Some(mappability) = &bins.mappability {
        bases.extend(spline(bins, &without_lowest(mappability)));
    }
    if bins.signal != Signal::LogRatio {
        bases.extend(spline(bins, &bins.log_sizes()));
    }
    bases.iter_mut().for_each(|basis| basis.columns.retain(|column| column.iter().any(|&x| x != 0.0)));
    bases
}

/// Raises the lowest mappabilities to the first knot.
///
/// The stray reads in a deletion of both copies map badly. In a genome that maps well, those few bins would have
/// the end of the curve and of the noise model to themselves, and either would explain the deletion away.
pub(super) fn without_lowest(mappability: &[f64]) -> Vec<f64> {
    let mut known: Vec<_> = mappability.iter().copied().filter(|share| !share.is_nan()).collect();
    if known.is_empty() {
        return mappability.to_vec();
    }
    let rank = (QUANTILES[1] * known.len() as f64) as usize;
    let least = *known.select_nth_unstable_by(rank, f64::total_cmp).1;
    mappability.iter().map(|&share| if share < least { least } else { share }).collect()
}

/// A quadratic spline for each kind of bin: a straight line, and parabolas that start at the knots.
pub(super) fn spline(bins: &Bins, covariate: &[f64]) -> [Basis; 2] {
    let mut columns = vec![vec![0.0; bins.len()]; QUANTILES.len()];
    for kind in Kind::BOTH {
        let members = bins.of_kind(kind);
        let some = members.iter().step_by(members.len() / 4096 + 1);
        let mut sorted: Vec<_> = some.map(|&bin| covariate[bin]).filter(|x| x.is_finite()).collect();
        if sorted.is_empty() {
            continue;
        }
        sorted.sort_unstable_by(f64::total_cmp);
        let [least, a, b, middle, c, d, most] = QUANTILES.map(|q| sorted[(q * sorted.len() as f64) as usize]);
        let (least, most) = (least - FENCE * (a - least), most + FENCE * (most - d));
        let squares: f64 = sorted.iter().map(|x| (x.clamp(least, most) - middle).powi(2)).sum();
        let scale = (squares / sorted.len() as f64).sqrt();
        if scale < 1e-6 {
            continue;
        }
        for &bin in members.iter().filter(|&&bin| covariate[bin].is_finite()) {
            let x = covariate[bin].clamp(least, most);
            columns[0][bin] = ((x - middle) / scale) as f32;
            for (column, beyond) in
                columns[1..].iter_mut().zip([a - x, b - x, middle - x, x - middle, x - c, x - d])
            {
                column[bin] = (beyond.max(0.0) / scale).powi(2) as f32;
            }
        }
    }
    let bends = columns.split_off(1);
    [Basis { role: Role::Slope, columns }, Basis { role: Role::Bend, columns: bends }]
}

fn wave(bins: &Bins, gc: &[f32], window: usize) -> Basis {
    let mut column = vec![0.0; bins.len()];
    // A wave that fits into the bins only a few times could not be told from a change.
    for members in
        Kind::BOTH.map(|kind| bins.of_kind(kind)).into_iter().filter(|bins| bins.len() > 16 * window)
    {
        let values: Vec<_> = members.iter().map(|&bin| f64::from(gc[bin])).collect();
        let smooth = moving_average(&moving_average(&values, window), window);
        members.iter().zip(smooth).for_each(|(&bin, mean)| column[bin] = mean as f32);
    }
    Basis { role: Role::Wave, columns: vec![column] }
}

/// The mean of the `window` values around each, or of fewer at the ends.
pub(super) fn moving_average(values: &[f64], window: usize) -> Vec<f64> {
    let mut sums = vec![0.0; values.len() + 1];
    values.iter().enumerate().for_each(|(at, value)| sums[at + 1] = sums[at] + value);
    let mean = |at: usize| {
        let (first, end) = (at.saturating_sub(window / 2), (at + window / 2 + 1).min(values.len()));
        (sums[end] - sums[first]) / (end - first) as f64
    };
    (0..values.len()).map(mean).collect()
}

pub(super) struct Regressor<'a> {
    pub role: Role,
    /// Regressors with the same number share a prior variance.
    pub prior: usize,
    values: &'a [f32],
    /// For each kind of bin, how much of the sample's own deviation `values` holds.
    own_share: [f64; 2],
}

/// All the regressors for one sample, in the order of their roles.
pub(super) struct Design<'a> {
    pub regressors: Vec<Regressor<'a>>,
    /// What a sample that is one of the normals has added to the patterns, and is taken out of them again.
    own_deviation: Option<Vec<f32>>,
    priors: usize,
}

impl<'a> Design<'a> {
    pub fn new(curves: &'a [Basis]) -> Self {
        let mut design = Self { regressors: Vec::new(), own_deviation: None, priors: 0 };
        design.add_curves(curves);
        design
    }

    pub fn add_curves(&mut self, curves: &'a [Basis]) {
        for Basis { role, columns } in curves {
            let (role, prior) = (*role, self.priors);
            self.regressors.extend(columns.iter().map(|values| Regressor {
                role,
                prior,
                values,
                own_share: [0.0; 2],
            }));
            self.priors += 1;
        }
        self.regressors.sort_by_key(|regressor| regressor.role);
    }

    /// Patterns come strongest first, each with the share of `own_deviation` that is in it.
    pub fn add_patterns(
        &mut self,
        patterns: impl Iterator<Item = (&'a [f32], [f64; 2])>,
        own_deviation: Option<Vec<f32>>,
    ) {
        for (rank, (values, own_share)) in patterns.enumerate() {
            let prior = self.priors + rank.min(LEADING_PATTERNS);
            self.regressors.push(Regressor { role: Role::Pattern, prior, values, own_share });
        }
        self.priors += LEADING_PATTERNS + 1;
        self.own_deviation = own_deviation;
        self.regressors.sort_by_key(|regressor| regressor.role);
    }

    /// A regressor's values in these bins, which are of one kind.
    pub fn column(&self, regressor: usize, kind: Kind, bins: &[usize]) -> Vec<f32> {
        let Regressor { values, own_share, .. } = self.regressors[regressor];
        let share = own_share[kind as usize] as f32;
        match &self.own_deviation {
            Some(own) if share != 0.0 => bins.iter().map(|&bin| values[bin] - share * own[bin]).collect(),
            _ => bins.iter().map(|&bin| values[bin]).collect(),
        }
    }

    /// The sum of these regressors times their coefficients. It holds for the bins of `kind` only.
    pub fn combine(&self, kind: Kind, terms: impl Iterator<Item = (usize, f64)>, bins: usize) -> Vec<f32> {
        let (mut sum, mut own_share) = (vec![0.0; bins], 0.0);
        for (regressor, coefficient) in terms {
            add_scaled(&mut sum, coefficient, self.regressors[regressor].values);
            own_share += coefficient * self.regressors[regressor].own_share[kind as usize];
        }
        if let Some(own) = &self.own_deviation {
            add_scaled(&mut sum, -own_share, own);
        }
        sum
    }
}

pub(super) fn add_scaled(sum: &mut [f32], factor: f64, values: &[f32]) {
    let factor = factor as f32;
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
