//! Eight numbers at a time, on the widest vector instructions that the processor has.
//!
//! The lane count is the same everywhere, so work is cut and added up alike on every machine.
//! Code that uses [`Lanes`] must be `#[inline(always)]` all the way up to [`dispatch`] or to
//! [`Simd::vectorize`]; a call that is not inlined loses the instruction set and runs many times slower.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{Add, Div, Mul, Sub};
use std::sync::LazyLock;

use pulp::Arch;
pub use pulp::{Simd, WithSimd};

pub const LANES: usize = 8;

/// Runs `job` on the best instruction set. `PARSICNV_SIMD=off` or `avx2` holds it back.
pub fn dispatch<Job: WithSimd>(job: Job) -> Job::Output {
    static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("PARSICNV_SIMD").as_deref() {
        Ok("off") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });
    ARCH.dispatch(job)
}

#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes<S> {
    pub values: [f64; LANES],
    simd: S,
}

/// Evaluates an expression on each of the native vectors that make up the lanes.
macro_rules! each_vector {
    ($simd:ident, $first:ident $(, $other:ident)* => $result:expr) => {{
        let ($simd, mut out) = ($first.simd, $first);
        let vectors = S::as_mut_simd_f64s(&mut out.values).0;
        for (_i, vector) in vectors.iter_mut().enumerate() {
            let $first = *vector;
            $(let $other = S::as_simd_f64s(&$other.values).0[_i];)*
            *vector = $result;
        }
        out
    }};
}

macro_rules! operator {
    ($name:ident, $method:ident, $native:ident) => {
        impl<S: Simd> $name for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, b: Self) -> Self {
                let a = self;
                each_vector!(simd, a, b => simd.$native(a, b))
            }
        }

        impl<S: Simd> $name<f64> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, b: f64) -> Self {
                self.$method(self.like(b))
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

const EXPONENT_BITS: u64 = 0x7ff << 52;
/// Adding this rounds to a whole number, which then stands in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn new(simd: S, values: [f64; LANES]) -> Self {
        Self { values, simd }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        let zero = Self::new(simd, [0.0; LANES]);
        each_vector!(simd, zero => {
            let _ = zero;
            simd.splat_f64s(value)
        })
    }

    /// `value` in every lane, on the instruction set of `self`.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    /// Runs `job` on the instruction set of `self`, so that a large loop can stand in a function that is not inlined.
    /// The closure itself must be `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<T>(self, job: impl FnOnce() -> T) -> T {
        self.simd.vectorize(job)
    }

    /// `self * b + c`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        let a = self;
        each_vector!(simd, a, b, c => simd.mul_add_e_f64s(a, b, c))
    }

    #[inline(always)]
    pub fn max(self, b: Self) -> Self {
        let a = self;
        each_vector!(simd, a, b => simd.max_f64s(a, b))
    }

    #[inline(always)]
    pub fn min(self, b: Self) -> Self {
        let a = self;
        each_vector!(simd, a, b => simd.min_f64s(a, b))
    }

    /// `yes` where `self > b`, and `no` elsewhere, also where either is NaN.
    #[inline(always)]
    pub fn if_greater(self, b: Self, yes: Self, no: Self) -> Self {
        let a = self;
        each_vector!(simd, a, b, yes, no => simd.select_f64s(simd.greater_than_f64s(a, b), yes, no))
    }

    /// The exponential, to about 1e-15, of numbers between -700 and 700.
    #[inline(always)]
    pub fn exp(self) -> Self {
        const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;
        const TAYLOR: [f64; 13] = {
            let (mut terms, mut n) = ([1.0; 13], 1);
            while n < terms.len() {
                terms[n] = terms[n - 1] / n as f64;
                n += 1;
            }
            terms
        };
        let rounded = self.mul_add(self.like(LOG2_E), self.like(ROUNDER));
        let twos = rounded - ROUNDER;
        let rest = twos.mul_add(self.like(-LN_2_LOW), twos.mul_add(self.like(-LN_2), self));
        rest.polynomial(&TAYLOR) * rounded.map_bits(|bits| bits.wrapping_add(1023) << 52)
    }

    /// The natural logarithm, to about 1e-15, of positive normal numbers.
    #[inline(always)]
    pub fn ln(self) -> Self {
        const ATANH: [f64; 10] = {
            let (mut terms, mut n) = ([0.0; 10], 0);
            while n < terms.len() {
                terms[n] = 2.0 / (2 * n + 1) as f64;
                n += 1;
            }
            terms
        };
        let centred = self * SQRT_2;
        let mantissa = self * centred.inverse_power_of_two();
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        centred.exponent().mul_add(self.like(LN_2), ratio * (ratio * ratio).polynomial(&ATANH))
    }

    /// `floor(log2(self))` of positive normal numbers.
    #[inline(always)]
    pub fn exponent(self) -> Self {
        self.map_bits(|bits| (bits >> 52) | ROUNDER.to_bits()) - (ROUNDER + 1023.0)
    }

    /// Two to the power of minus [`Self::exponent`]: a normaliser that is exact and needs no division.
    #[inline(always)]
    pub fn inverse_power_of_two(self) -> Self {
        self.map_bits(|bits| (2046u64 << 52).wrapping_sub(bits & EXPONENT_BITS))
    }

    /// Whole numbers from 0 to 255 as bytes.
    #[inline(always)]
    pub fn low_bytes(self) -> [u8; LANES] {
        let (rounded, mut bytes) = (self + ROUNDER, [0; LANES]);
        for (byte, value) in bytes.iter_mut().zip(&rounded.values) {
            *byte = value.to_bits() as u8;
        }
        bytes
    }

    /// Coefficients come lowest power first.
    #[inline(always)]
    fn polynomial<const TERMS: usize>(self, coefficients: &[f64; TERMS]) -> Self {
        let mut sum = self.like(coefficients[TERMS - 1]);
        for &coefficient in coefficients[..TERMS - 1].iter().rev() {
            sum = sum.mul_add(self, self.like(coefficient));
        }
        sum
    }

    /// pulp has no shifts of 64-bit lanes, but the compiler finds them.
    #[inline(always)]
    fn map_bits(mut self, change: impl Fn(u64) -> u64) -> Self {
        for value in &mut self.values {
            *value = f64::from_bits(change(value.to_bits()));
        }
        self
    }
}
