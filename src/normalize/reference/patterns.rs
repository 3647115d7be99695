//! The principal components of the normals' deviations.

use rayon::prelude::*;

use super::{Reference, decode};
use crate::normalize::bins::{Bins, Inheritance, Kind};
use crate::normalize::design::add_scaled;
use crate::normalize::regression::{Matrix, gram, inner};

/// A sample is fitted with at most so many. The regression shrinks those that it does not share.
const MAX_PATTERNS: usize = 24;

/// The normals are compared on at most about so many bins of each kind.
const COMPARED_BINS: usize = 16_000;

/// Rounds of orthogonal iteration. Only the space that the patterns span matters, so few are needed.
const ITERATIONS: usize = 30;

/// Bins are worked on in blocks that stay in the cache.
const BLOCK: usize = 1024;

/// Sets the reference's `loadings` and `patterns` from its other tables.
pub(super) fn find_patterns(reference: &mut Reference, bins: &Bins) {
    let normals = reference.normals();
    let count = MAX_PATTERNS.min(normals - 1);
    let by_kind = Kind::BOTH.map(|kind| loadings(reference, bins, kind, count));
    let loading =
        |normal: usize, pattern: usize| by_kind.each_ref().map(|loadings| loadings[pattern][normal]);
    reference.loadings = (0..normals * count).flat_map(|at| loading(at / count, at % count)).collect();

    let block_of_patterns = |first: usize| {
        let kinds = &bins.kinds[first..bins.len().min(first + BLOCK)];
        let mut sums = vec![vec![0.0; kinds.len()]; count];
        for (normal, codes) in reference.deviations.chunks(bins.len()).enumerate() {
            for kind in Kind::BOTH.into_iter().filter(|kind| kinds.contains(kind)) {
                let own = |(&code, &other): (&i16, &Kind)| if other == kind { decode(code) } else { 0.0 };
                let deviations: Vec<_> = codes[first..].iter().zip(kinds).map(own).collect();
                for (sum, loadings) in sums.iter_mut().zip(&by_kind[kind as usize]) {
                    add_scaled(sum, loadings[normal], &deviations);
                }
            }
        }
        sums
    };
    let blocks: Vec<_> = (0..bins.len()).into_par_iter().step_by(BLOCK).map(block_of_patterns).collect();
    reference.patterns =
        (0..count).flat_map(|pattern| blocks.iter().flat_map(move |sums| &sums[pattern])).copied().collect();
}

/// Patterns by normals. Noisy bins and noisy normals count less.
fn loadings(reference: &Reference, bins: &Bins, kind: Kind, count: usize) -> Matrix {
    let normals = reference.normals();
    let shared = bins.chromosomes().filter(|(_, how)| *how != Inheritance::OneSex).flat_map(|(bins, _)| bins);
    let usable: Vec<_> =
        shared.filter(|&bin| bins.kinds[bin] == kind && !reference.level[bin].is_nan()).collect();
    let compared: Vec<_> = usable
        .iter()
        .step_by(usable.len() / COMPARED_BINS + 1)
        .map(|&bin| (bin, reference.spread[bin].sqrt()))
        .collect();
    let scales: Vec<_> = (0..normals)
        .map(|normal| (normals as f64 * reference.shares[2 * normal + kind as usize]).sqrt())
        .collect();
    let standardised = |(codes, &scale): (&[i16], &f64)| {
        compared.iter().map(|&(bin, noise)| scale as f32 * decode(codes[bin]) / noise).collect()
    };
    let columns: Vec<Vec<f32>> =
        reference.deviations.chunks(bins.len()).zip(&scales).map(standardised).collect();
    let mut vectors = leading_eigenvectors(&gram(&columns), &scales, count);
    vectors
        .iter_mut()
        .for_each(|vector| vector.iter_mut().zip(&scales).for_each(|(entry, scale)| *entry *= scale));
    vectors
}

/// By orthogonal iteration, at right angles to `excluded`. Those beyond the rank of the matrix are zero.
fn leading_eigenvectors(matrix: &Matrix, excluded: &[f64], count: usize) -> Matrix {
    let size = matrix.len();
    let cosine =
        |k: usize, i: usize| ((k + 1) as f64 * (i as f64 + 0.5) * std::f64::consts::PI / size as f64).cos();
    let mut vectors: Matrix = (0..count).map(|k| (0..size).map(|i| cosine(k, i)).collect()).collect();
    for _ in 0..ITERATIONS {
        let images = vectors.par_iter().map(|vector| matrix.iter().map(|row| inner(row, vector)).collect());
        vectors = orthonormal([excluded.to_vec()].into_iter().chain(images.collect::<Matrix>())).split_off(1);
    }
    vectors
}

/// By the modified Gram-Schmidt process.
fn orthonormal(vectors: impl Iterator<Item = Vec<f64>>) -> Matrix {
    let mut basis = Matrix::new();
    for mut vector in vectors {
        let length_before = inner(&vector, &vector).sqrt();
        for earlier in &basis {
            let overlap = inner(&vector, earlier);
            vector.iter_mut().zip(earlier).for_each(|(entry, earlier)| *entry -= overlap * earlier);
        }
        let length = inner(&vector, &vector).sqrt();
        let scale = if length > 1e-9 * length_before { 1.0 / length } else { 0.0 };
        basis.push(vector.into_iter().map(|entry| entry * scale).collect());
    }
    basis
}
