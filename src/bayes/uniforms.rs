//! Uniform random numbers in every lane of a vector.

use std::array::from_fn;

use rand::Rng;

use crate::random::Stream;
use crate::simd::{LANES, Lanes, Simd};

/// A xoshiro256+ generator in each lane: one scalar generator would take longer than the rest of a step.
pub(super) struct Uniforms([[u64; LANES]; 4]);

impl Uniforms {
    pub fn new(random: &mut Stream) -> Self {
        Self(from_fn(|_| from_fn(|_| random.next_u64())))
    }

    /// A number between 0 and 1 with 52 random bits.
    #[inline(always)]
    pub fn fine<S: Simd>(&mut self, simd: S) -> Lanes<S> {
        let (bits, mut values) = (self.next_bits(), [0.0; LANES]);
        for lane in 0..LANES {
            values[lane] = f64::from_bits(bits[lane] >> 12 | 1f64.to_bits());
        }
        Lanes::new(simd, values) - 1.0
    }

    /// Two numbers strictly between 0 and 1, with 32 random bits each.
    #[inline(always)]
    pub fn pair<S: Simd>(&mut self, simd: S) -> (Lanes<S>, Lanes<S>) {
        const JUST_ABOVE_ONE: u64 = 1f64.to_bits() | 1 << 19;
        let (bits, mut high, mut low) = (self.next_bits(), [0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            high[lane] = f64::from_bits(bits[lane] >> 32 << 20 | JUST_ABOVE_ONE);
            low[lane] = f64::from_bits(bits[lane] << 32 >> 12 | JUST_ABOVE_ONE);
        }
        (Lanes::new(simd, high) - 1.0, Lanes::new(simd, low) - 1.0)
    }

    #[inline(always)]
    fn next_bits(&mut self) -> [u64; LANES] {
        let ([a, b, c, d], mut bits) = (&mut self.0, [0; LANES]);
        for lane in 0..LANES {
            bits[lane] = a[lane].wrapping_add(d[lane]);
            let shifted = b[lane] << 17;
            c[lane] ^= a[lane];
            d[lane] ^= b[lane];
            b[lane] ^= c[lane];
            a[lane] ^= d[lane];
            c[lane] ^= shifted;
            d[lane] = d[lane].rotate_left(45);
        }
        bits
    }
}
