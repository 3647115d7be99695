//! Approximate tail probabilities of the largest t statistic on Gaussian noise (Siegmund 1986, 1988).

use std::f64::consts::TAU;

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// The p-value of `t` among the arcs that hold, and leave out, more than `shortest` probes.
pub fn long_arcs(t: f64, probes: usize, shortest: usize) -> f64 {
    // The formula rises up to the root of 3, and holds only well beyond.
    if t < 2.0 {
        return 1.0;
    }
    0.5 * t.powi(3) * density(t) * integral(t, probes, shortest, |nu, balance| nu * nu / balance)
}

/// The p-value of `t` as the statistic of the best single breakpoint.
pub fn best_cut(t: f64, probes: usize) -> f64 {
    if t < 1.0 {
        return 1.0;
    }
    (two_sided(t) + 2.0 * t * density(t) * integral(t, probes, 2, |nu, _| nu)).min(1.0)
}

/// The p-value of `t` as the statistic of one given breakpoint.
pub fn two_sided(t: f64) -> f64 {
    2.0 * Normal::standard().sf(t)
}

fn density(z: f64) -> f64 {
    Normal::standard().pdf(z)
}

/// Simpson's rule over the logit of the longer side's share s, from an even split to one with `shortest` probes.
/// `term` gets the correction for discreteness, and s (1 - s).
fn integral(t: f64, probes: usize, shortest: usize, term: impl Fn(f64, f64) -> f64) -> f64 {
    const INTERVALS: usize = 24;
    if probes <= 2 * shortest || density(t) == 0.0 {
        return 0.0;
    }
    let step = ((probes - shortest) as f64 / shortest as f64).ln() / INTERVALS as f64;
    let node = |index: usize| {
        let odds = (index as f64 * step).exp();
        let balance = odds / (1.0 + odds).powi(2);
        let factor = if index.is_multiple_of(INTERVALS) { 1 } else { 2 + 2 * (index % 2) };
        factor as f64 * term(nu(t / (probes as f64 * balance).sqrt()), balance)
    };
    (0..=INTERVALS).map(node).sum::<f64>() * step / 3.0
}

/// Siegmund's correction for the overshoot of a random walk, to about five digits.
fn nu(x: f64) -> f64 {
    if x < 3.0 {
        // The defining sum converges slowly here, unlike the expansion of Chang and Peres (1997).
        const ZETA: [f64; 5] = [-1.460_354_509, -0.207_886_225, -0.025_485_202, 0.008_516_929, 0.004_441_011];
        let (mut sum, mut power) = (0.0, x / TAU.sqrt());
        for (n, zeta) in ZETA.iter().enumerate() {
            sum += zeta * power / (2 * n + 1) as f64;
            power *= -x * x / (8 * (n + 1)) as f64;
        }
        return sum.exp();
    }
    let terms = (1..).map(|l| two_sided(x * f64::from(l).sqrt() / 2.0) / f64::from(l));
    2.0 / (x * x) * (-terms.take_while(|&term| term > 1e-6).sum::<f64>()).exp()
}
