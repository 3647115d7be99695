//! Methods that cut a profile into segments of constant level.

pub mod cbs;
pub mod least_squares;

mod series;

pub use series::Series;
