//! The one estimate of a profile's noise, from the differences of neighbouring probes.
//!
//! A difference leaves out the level that the two probes share, so copy-number changes hardly affect it.

use std::ops::Range;

use crate::Profile;
use crate::stats::{MAD_TO_SD, evenly_spread, median};

/// The least noise assumed, so that a constant or noise-free profile still has a scale.
pub const MIN_NOISE: f64 = 1e-3;

/// So many differences give the noise to half a percent.
const MOST_DIFFERENCES: usize = 1 << 16;

/// The standard deviation of a probe of weight 1.
pub fn standard_deviation(profile: &Profile) -> f64 {
    at_lag(profile, 1)
}

/// The same, from probes that are `lag` measured probes apart. Correlated noise makes it grow with the lag.
pub fn at_lag(profile: &Profile, lag: usize) -> f64 {
    within(profile, &profile.sequences().collect::<Vec<_>>(), lag)
}

/// As [`at_lag`], from some of the profile's sequences.
///
/// Runs of one value, such as bins filled with zeros, say nothing of the noise and are left out,
/// unless there is little else, as in a profile without any.
pub fn within(profile: &Profile, sequences: &[Range<usize>], lag: usize) -> f64 {
    let values = profile.values();
    let stride = sequences.iter().map(Range::len).sum::<usize>().div_ceil(MOST_DIFFERENCES);
    let (mut differences, mut in_runs) = (Vec::new(), 0);
    for sequence in sequences {
        for probe in evenly_spread(sequence.clone(), stride).filter(|&probe| !values[probe].is_nan()) {
            let earlier = (sequence.start..probe).rev().filter(|&other| !values[other].is_nan());
            let Some(partner) = earlier.clone().nth(lag.saturating_sub(1)) else { continue };
            if earlier.take(2).filter(|&other| values[other] == values[probe]).count() == 2 {
                in_runs += 1;
            } else {
                let variance = profile.weight(probe).recip() + profile.weight(partner).recip();
                differences.push((values[probe] - values[partner]).abs() / variance.sqrt());
            }
        }
    }
    // Each noise-free level leaves two differences: the step to it, and one of zero.
    let moving = differences.iter().filter(|&&difference| difference > 0.0).count();
    let noise_free = in_runs > moving && 3 * moving < 2 * differences.len();
    if noise_free || moving == 0 {
        return MIN_NOISE;
    }
    let typical = median(&differences) * MAD_TO_SD;
    if typical > 0.0 { typical } else { of_rounded_values(differences, moving) }.max(MIN_NOISE)
}

/// Where most neighbours are equal, the typical step is the unit of rounding, and its frequency gives the noise.
fn of_rounded_values(mut differences: Vec<f64>, moving: usize) -> f64 {
    let share_moving = moving as f64 / differences.len() as f64;
    differences.retain(|&difference| difference > 0.0);
    median(&differences) * share_moving.sqrt()
}
