//! The change-point statistics by their definitions.

use std::ops::{Range, RangeInclusive};

/// The weighted sum of squares around the weighted mean.
pub fn squares(values: &[f64], weights: &[f64]) -> f64 {
    let mean = values.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>() / weights.iter().sum::<f64>();
    values.iter().zip(weights).map(|(x, w)| w * (x - mean).powi(2)).sum()
}

pub fn segmented_squares(values: &[f64], weights: &[f64], starts: &[usize]) -> f64 {
    let stops = starts[1..].iter().copied().chain([values.len()]);
    starts.iter().zip(stops).map(|(&start, stop)| squares(&values[start..stop], &weights[start..stop])).sum()
}

/// The sum of squares between an arc and the rest.
pub fn between(values: &[f64], weights: &[f64], arc: Range<usize>) -> f64 {
    let mut sides = [[0.0; 2]; 2];
    for (probe, (value, weight)) in values.iter().zip(weights).enumerate() {
        let [sum, total] = &mut sides[usize::from(arc.contains(&probe))];
        (*sum, *total) = (*sum + weight * value, *total + weight);
    }
    let [[a, a_weight], [b, b_weight]] = sides;
    (a / a_weight - b / b_weight).powi(2) / (1.0 / a_weight + 1.0 / b_weight)
}

/// The greatest [`between`] of the arcs whose smaller side has one of the widths.
pub fn best_arc(values: &[f64], weights: &[f64], widths: RangeInclusive<usize>) -> f64 {
    let (all, total) =
        (values.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>(), weights.iter().sum::<f64>());
    let mut best = 0.0f64;
    for start in 0..values.len() {
        let (mut sum, mut weight) = (0.0, 0.0);
        for (width, probe) in (1..).zip(start..values.len()) {
            (sum, weight) = (sum + weights[probe] * values[probe], weight + weights[probe]);
            if widths.contains(&width.min(values.len() - width)) {
                let step = sum / weight - (all - sum) / (total - weight);
                best = best.max(step * step / (1.0 / weight + 1.0 / (total - weight)));
            }
        }
    }
    best
}

/// The least penalised sum of squares, by the quadratic dynamic programme.
pub fn least_cost(values: &[f64], weights: &[f64], penalty: f64) -> f64 {
    let mut costs = vec![-penalty];
    for stop in 1..=values.len() {
        let (mut weight, mut mean, mut squares, mut best) = (0.0, 0.0, 0.0, f64::INFINITY);
        for start in (0..stop).rev() {
            let step = values[start] - mean;
            weight += weights[start];
            mean += weights[start] / weight * step;
            squares += weights[start] * step * (values[start] - mean);
            best = best.min(costs[start] + squares + penalty);
        }
        costs.push(best);
    }
    costs[values.len()]
}
