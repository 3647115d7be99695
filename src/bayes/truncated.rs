//! Draws from truncated distributions that stay exact and quick however far out the bounds lie.

use rand::RngExt;
use rand_distr::{Exp1, Gamma, StandardNormal};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::random::Stream;

/// A normal draw between `low` and `high`, of which one may be infinite.
pub fn normal(random: &mut Stream, mean: f64, sd: f64, low: f64, high: f64) -> f64 {
    let (from, to) = ((low - mean) / sd, (high - mean) / sd);
    let z = if from + to < 0.0 { -standard(random, -to, -from) } else { standard(random, from, to) };
    (mean + sd * z).min(high).max(low)
}

/// A standard normal draw between bounds of which `to` is at least as far from 0 as `from`.
fn standard(random: &mut Stream, from: f64, to: f64) -> f64 {
    if from < -1.0 {
        loop {
            let z = random.sample(StandardNormal);
            if from <= z && z <= to {
                return z;
            }
        }
    }
    // Rejection from the best exponential (Robert 1995), itself truncated.
    let rate = f64::midpoint(from, (from * from + 4.0).sqrt());
    let mass = (-rate * (to - from)).exp_m1();
    loop {
        let z = from - (mass * random.random::<f64>()).ln_1p() / rate;
        if random.sample::<f64, _>(Exp1) >= 0.5 * (z - rate).powi(2) {
            return z;
        }
    }
}

/// A gamma draw of at least `low`.
pub fn gamma(random: &mut Stream, shape: f64, rate: f64, low: f64) -> f64 {
    let from = low * rate;
    if from < shape + 0.5 * shape.sqrt() {
        let whole = Gamma::new(shape, 1.0).expect("the shape is positive");
        loop {
            let draw = random.sample(whole);
            if draw >= from {
                return draw / rate;
            }
        }
    }
    // Rejection from the exponential that touches the density at the bound.
    let slope = ((shape - 1.0) / from).max(0.0);
    loop {
        let excess = random.sample::<f64, _>(Exp1) / (1.0 - slope);
        if random.sample::<f64, _>(Exp1) >= slope * excess - (shape - 1.0) * (excess / from).ln_1p() {
            return low + excess / rate;
        }
    }
}

/// The logarithm of the standard normal's mass above `z`.
pub(super) fn log_tail(z: f64) -> f64 {
    if z < 30.0 {
        Normal::standard().sf(z).ln()
    } else {
        // The mass would soon underflow, and a continued fraction for Mills' ratio is exact enough here.
        Normal::standard().ln_pdf(z) - (z + 1.0 / (z + 2.0 / z)).ln()
    }
}
