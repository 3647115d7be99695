//! Drawing sequences from a model.

use rand::RngExt;
use rand_distr::{Cauchy, Distribution, StandardNormal, StudentT};

use super::{Class, Hmm, Outliers};
use crate::random::Stream;
use crate::{Monitor, Result, random};

impl Hmm {
    /// Draws one sequence, and returns its states and its values.
    pub fn sample(&self, length: usize, seed: u64, monitor: &Monitor) -> Result<(Vec<u8>, Vec<f64>)> {
        let (mut stream, emissions) = (random::stream(seed, &[]), self.emissions());
        let heavy_tails = emissions.df.map(|df| StudentT::new(df).expect("df is positive"));
        let (mut path, mut values) = (Vec::with_capacity(length), Vec::with_capacity(length));
        let mut context = 0;
        for position in 0..length {
            monitor.check()?;
            let row = &self.table_at(position)[context * self.states()..][..self.states()];
            let state = pick(row, stream.random());
            let noise = match heavy_tails {
                Some(student) => student.sample(&mut stream),
                None => StandardNormal.sample(&mut stream),
            };
            path.push(state as u8);
            let outlier =
                emissions.outliers().and_then(|outliers| draw_outlier(outliers, state, &mut stream));
            values.push(outlier.unwrap_or(emissions.means[state] + emissions.sds[state] * noise));
            context = (context * self.states() + state) % (self.table_at(position + 1).len() / self.states());
        }
        Ok((path, values))
    }
}

/// The value of a probe that is an outlier or extreme, or `None` if it follows the state's core.
fn draw_outlier(outliers: &Outliers, state: usize, stream: &mut Stream) -> Option<f64> {
    let uniform: f64 = stream.random();
    if uniform >= 1.0 - outliers.core_share(state) {
        return None;
    }
    let value: f64 = Cauchy::new(0.0, outliers.scale).expect("the scale is positive").sample(stream);
    let side = if outliers.classes[state] == Class::Loss { -1.0 } else { 1.0 };
    Some(if uniform < outliers.rate { value } else { value.copysign(side) })
}

/// The state whose share of the unit interval holds `uniform`; never one of probability 0.
fn pick(row: &[f64], mut uniform: f64) -> usize {
    let mut picked = 0;
    for (state, &probability) in row.iter().enumerate() {
        if uniform >= 0.0 && probability > 0.0 {
            picked = state;
        }
        uniform -= probability;
    }
    picked
}
