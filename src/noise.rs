//! The one estimate of a profile's noise.

use crate::Profile;
use crate::stats::{MAD_TO_SD, median};

/// The least noise assumed, so that a constant or noise-free profile still has a scale.
pub const MIN_NOISE: f64 = 1e-3;

/// The standard deviation of the noise, from the differences of neighbours: changes in level hardly affect it.
///
/// Runs of one value, such as bins filled with zeros, say nothing of the noise and are left out,
/// unless there is little else, as in a profile without any.
pub fn standard_deviation(profile: &Profile) -> f64 {
    let (mut steps, mut in_runs) = (Vec::with_capacity(profile.values().len()), 0);
    for sequence in profile.sequences() {
        let (mut older, mut old) = (f64::NAN, f64::NAN);
        for &value in profile.values()[sequence].iter().filter(|value| !value.is_nan()) {
            if value == old && old == older {
                in_runs += 1;
            } else {
                steps.push((value - old).abs());
            }
            (older, old) = (old, value);
        }
    }
    // Noise-free levels leave two steps each: one to the level and one of zero.
    let moving = steps.iter().filter(|&&step| step > 0.0).count();
    let noise_free = in_runs > moving && 3 * moving < 2 * steps.len();
    if noise_free {
        MIN_NOISE
    } else {
        (median(&steps) * MAD_TO_SD / std::f64::consts::SQRT_2).max(MIN_NOISE)
    }
}
