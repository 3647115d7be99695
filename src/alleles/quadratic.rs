//! The log-posterior of a mixture near one point, as Gauss-Newton steps and Laplace's approximation see it.

use super::states::Mixture;

pub(super) const AXES: usize = 4;

/// Purity, diploid level, log compression and saturation.
pub(super) type Point = [f64; AXES];
type Matrix = [Point; AXES];

pub(super) fn point_of(mixture: &Mixture) -> Point {
    [mixture.purity, mixture.diploid_level, mixture.compression.ln(), mixture.saturation]
}

pub(super) fn mixture_at([purity, diploid_level, log_compression, saturation]: Point) -> Mixture {
    Mixture { purity, diploid_level, compression: log_compression.exp(), saturation }
}

pub(super) fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The derivatives of a function of the mixture along each axis.
pub(super) fn slopes<const N: usize>(
    mixture: &Mixture,
    function: impl Fn(&Mixture) -> [f64; N],
) -> [[f64; N]; AXES] {
    const STEP: f64 = 1e-6;
    let (here, from) = (function(mixture), point_of(mixture));
    std::array::from_fn(|axis| {
        let mut point = from;
        // Backwards, because the purity may be 1.
        point[axis] -= STEP;
        let there = function(&mixture_at(point));
        std::array::from_fn(|at| (here[at] - there[at]) / STEP)
    })
}

/// The gradient and the Gauss-Newton precision of the log-posterior.
#[derive(Default)]
pub(super) struct Quadratic {
    gradient: Point,
    pub precision: Matrix,
}

impl Quadratic {
    pub fn add<const N: usize>(&mut self, weight: f64, residual: [f64; N], slopes: [[f64; N]; AXES]) {
        for (row, &slope) in slopes.iter().enumerate() {
            self.gradient[row] -= weight * dot(slope, residual);
            for (entry, &other) in self.precision[row].iter_mut().zip(&slopes) {
                *entry += weight * dot(slope, other);
            }
        }
    }

    /// The inverse of the precision and the precision's determinant, by Gauss-Jordan elimination. A positive
    /// definite matrix needs no pivoting.
    pub fn covariance(&self) -> (Matrix, f64) {
        let (mut matrix, mut determinant) = (self.precision, 1.0);
        for axis in 0..AXES {
            let pivot = std::mem::replace(&mut matrix[axis][axis], 1.0);
            determinant *= pivot;
            let scaled = matrix[axis].map(|entry| entry / pivot);
            for row in &mut matrix {
                let factor = std::mem::take(&mut row[axis]);
                row.iter_mut().zip(scaled).for_each(|(entry, other)| *entry -= factor * other);
            }
            matrix[axis] = scaled;
        }
        (matrix, determinant)
    }

    pub fn step(&self) -> Point {
        self.covariance().0.map(|row| dot(row, self.gradient))
    }
}
