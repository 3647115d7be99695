//! From counts to log-ratios.
