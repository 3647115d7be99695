//! Weighted ridge regression within groups, with the amount of shrinkage learnt from the data.
//!
//! Sums are taken in a fixed order, so unlike those of a BLAS they are the same on any number of threads.

use std::ops::Range;

use crate::simd::{Simd, WithSimd, dispatch};

/// Rounds of MacKay's (1992) update of the priors' precisions.
const EVIDENCE_ROUNDS: usize = 12;

/// Added to the diagonal, as a share of it, since the products are of single precision.
const JITTER: f64 = 2e-6;

pub(super) type Matrix = Vec<Vec<f64>>;

/// The coefficients of `columns` that best explain how `response` varies within each group of rows.
///
/// `weights` are inverse variances. Columns with the same entry in `priors` have coefficients from one
/// Gaussian about 0, whose variance maximises the evidence. So what explains nothing is shrunk to nothing.
pub(super) fn regress(
    columns: &[Vec<f32>],
    priors: &[usize],
    response: &[f32],
    weights: &[f64],
    groups: &[Range<usize>],
) -> Vec<f64> {
    let weights: Vec<_> = weights.iter().map(|&weight| weight as f32).collect();
    let roots: Vec<_> = weights.iter().map(|weight| weight.sqrt()).collect();
    let totals: Vec<f32> = groups.iter().map(|rows| weights[rows.clone()].iter().sum()).collect();
    let centred = |column: &[f32]| {
        let mut result = Vec::with_capacity(column.len());
        for (rows, total) in groups.iter().zip(&totals) {
            let values = &column[rows.clone()];
            let mean = dot(values, &weights[rows.clone()]) / total;
            result.extend(values.iter().zip(&roots[rows.clone()]).map(|(value, root)| (value - mean) * root));
        }
        result
    };
    let all: Vec<_> = columns.iter().map(Vec::as_slice).chain([response]).map(centred).collect();
    let mut products = gram(&all);
    let mut with_response = products.pop().expect("the response is a column");
    with_response.pop();
    shrunk_solution(&products, &with_response, priors)
}

fn shrunk_solution(products: &Matrix, with_response: &[f64], priors: &[usize]) -> Vec<f64> {
    let groups = priors.iter().max().map_or(0, |last| last + 1);
    let (mut precisions, mut coefficients) = (vec![10.0; groups], Vec::new());
    for _ in 0..EVIDENCE_ROUNDS {
        let ridge: Vec<_> =
            (0..priors.len()).map(|i| precisions[priors[i]] + JITTER * products[i][i]).collect();
        let root = inverse_cholesky(products, &ridge);
        let mut variances = vec![0.0; priors.len()];
        coefficients = vec![0.0; priors.len()];
        for row in &root {
            let score = inner(row, with_response);
            for (i, entry) in row.iter().enumerate() {
                coefficients[i] += entry * score;
                variances[i] += entry * entry;
            }
        }
        let (mut determined, mut squares) = (vec![0.0; groups], vec![f64::MIN_POSITIVE; groups]);
        for (i, &group) in priors.iter().enumerate() {
            determined[group] += 1.0 - ridge[i] * variances[i];
            squares[group] += coefficients[i].powi(2);
        }
        precisions =
            determined.iter().zip(squares).map(|(count, sum)| (count / sum).clamp(1e-2, 1e12)).collect();
    }
    coefficients
}

/// The lower triangle R with R'R equal to the inverse of `matrix` plus the diagonal `ridge`.
fn inverse_cholesky(matrix: &Matrix, ridge: &[f64]) -> Matrix {
    let (mut lower, mut inverse) = (Matrix::new(), Matrix::new());
    for (i, &ridge) in ridge.iter().enumerate() {
        let mut row = Vec::with_capacity(i + 1);
        for (j, above) in lower.iter().enumerate() {
            row.push((matrix[i][j] - inner(&row, above)) / above[j]);
        }
        // Exactly, the pivot is at least the ridge. Rounding must not take it lower.
        let pivot = (matrix[i][i] + ridge - inner(&row, &row)).max(ridge).sqrt();
        let mut inverse_row = vec![0.0; i + 1];
        for (factor, above) in row.iter().zip(&inverse) {
            inverse_row.iter_mut().zip(above).for_each(|(entry, above)| *entry -= factor / pivot * above);
        }
        inverse_row[i] = 1.0 / pivot;
        row.push(pivot);
        lower.push(row);
        inverse.push(inverse_row);
    }
    inverse
}

/// The inner product, over the length of the shorter.
pub(super) fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inner products of all pairs of columns.
pub(super) fn gram(columns: &[Vec<f32>]) -> Matrix {
    dispatch(Gram(columns))
}

struct Gram<'a>(&'a [Vec<f32>]);

// Plain loops, because closures and iterator adapters may not be inlined and would lose the instruction set.
impl WithSimd for Gram<'_> {
    type Output = Matrix;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Matrix {
        // So many rows stay in the cache, and their sum is accurate in single precision.
        const ROWS: usize = 1024;
        let columns = self.0;
        let (count, length) = (columns.len(), columns.first().map_or(0, Vec::len));
        let mut products = vec![vec![0.0; count]; count];
        for first in (0..length).step_by(ROWS) {
            let end = length.min(first + ROWS);
            for i in 0..count {
                for j in 0..=i {
                    products[i][j] += f64::from(dot(&columns[i][first..end], &columns[j][first..end]));
                    products[j][i] = products[i][j];
                }
            }
        }
        products
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const WIDTH: usize = 16;
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<WIDTH>(), b.as_chunks::<WIDTH>());
    let mut sums = [0.0; WIDTH];
    for block in 0..a_blocks.len().min(b_blocks.len()) {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += a_blocks[block][lane] * b_blocks[block][lane];
        }
    }
    for lane in 0..a_rest.len().min(b_rest.len()) {
        sums[lane] += a_rest[lane] * b_rest[lane];
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    sums[0]
}
