//! The one estimate of a profile's noise.
