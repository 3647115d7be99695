//! The two semirings that the passes share: sum-product for forward-backward, and max-sum for Viterbi.

use crate::hmm::Hmm;
use crate::simd::{Lanes, Simd};

/// No emission or forward message falls below this, relative to the largest.
pub const FLOOR: f64 = 1e-120;

/// Whether the floor is harmless. One state can replace another in a path at a cost of at most `order + 1`
/// rarest transitions, so the paths that the floor inflates stay negligible while that cost is far above it.
pub fn is_safe_to_scale(model: &Hmm) -> bool {
    rarest_detour(model) > FLOOR * 1e20
}

fn rarest_detour(model: &Hmm) -> f64 {
    let rarest = model.tables().iter().flatten().copied().fold(1.0, f64::min);
    rarest.powi(model.order() as i32 + 1)
}

pub trait Semiring: Sync {
    const ZERO: f64;
    const ONE: f64;
    /// Whether the forward pass works on the emissions again.
    const KEEPS_EMISSIONS: bool;

    fn new(model: &Hmm) -> Self;
    fn from_probability(probability: f64) -> f64;
    /// An emission from its logarithm.
    fn from_log<S: Simd>(log: Lanes<S>) -> Lanes<S>;
    /// An emission from its density, which is positive.
    fn from_density<S: Simd>(density: Lanes<S>) -> Lanes<S>;
    fn times<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S>;
    /// `a` times `b`, plus `c`.
    fn times_plus<S: Simd>(a: Lanes<S>, b: Lanes<S>, c: Lanes<S>) -> Lanes<S>;
    /// `a` times `b`, kept above the floor.
    fn times_floored<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S>;
    /// A factor that brings `typical` near one, and the natural logarithm of its inverse.
    fn rescaling<S: Simd>(typical: Lanes<S>) -> (Lanes<S>, Lanes<S>);
    fn divide(a: f64, b: f64) -> f64;
    /// Whether two entries of messages whose largest entries are one are as good as equal.
    fn agree(&self, a: f64, b: f64) -> bool;
}

pub struct SumProduct {
    /// A message's entry this small stays negligible whatever data follow.
    negligible: f64,
}

impl Semiring for SumProduct {
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;
    const KEEPS_EMISSIONS: bool = true;

    fn new(model: &Hmm) -> Self {
        Self { negligible: 1e-14 * rarest_detour(model) }
    }

    fn from_probability(probability: f64) -> f64 {
        probability
    }

    #[inline(always)]
    fn from_log<S: Simd>(log: Lanes<S>) -> Lanes<S> {
        log.max(log.like(FLOOR.ln())).exp()
    }

    #[inline(always)]
    fn from_density<S: Simd>(density: Lanes<S>) -> Lanes<S> {
        density
    }

    #[inline(always)]
    fn times<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a * b
    }

    #[inline(always)]
    fn times_plus<S: Simd>(a: Lanes<S>, b: Lanes<S>, c: Lanes<S>) -> Lanes<S> {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn times_floored<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a.mul_add(b, a.like(FLOOR))
    }

    #[inline(always)]
    fn rescaling<S: Simd>(typical: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        (typical.inverse_power_of_two(), typical.exponent() * std::f64::consts::LN_2)
    }

    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }

    fn agree(&self, a: f64, b: f64) -> bool {
        (a - b).abs() <= 1e-11 * a + self.negligible
    }
}

pub struct MaxSum;

impl Semiring for MaxSum {
    const ZERO: f64 = f64::NEG_INFINITY;
    const ONE: f64 = 0.0;
    const KEEPS_EMISSIONS: bool = false;

    fn new(_: &Hmm) -> Self {
        Self
    }

    fn from_probability(probability: f64) -> f64 {
        probability.ln()
    }

    #[inline(always)]
    fn from_log<S: Simd>(log: Lanes<S>) -> Lanes<S> {
        log
    }

    #[inline(always)]
    fn from_density<S: Simd>(density: Lanes<S>) -> Lanes<S> {
        density.ln()
    }

    #[inline(always)]
    fn times<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a + b
    }

    #[inline(always)]
    fn times_plus<S: Simd>(a: Lanes<S>, b: Lanes<S>, c: Lanes<S>) -> Lanes<S> {
        (a + b).max(c)
    }

    #[inline(always)]
    fn times_floored<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a + b
    }

    /// Logarithms do not leave their range within a chunk.
    #[inline(always)]
    fn rescaling<S: Simd>(typical: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        (typical.like(-0.0), typical.like(-0.0))
    }

    fn divide(a: f64, b: f64) -> f64 {
        a - b
    }

    fn agree(&self, a: f64, b: f64) -> bool {
        a == b || (a - b).abs() <= 1e-9
    }
}
