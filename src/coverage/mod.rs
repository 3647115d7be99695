//! From reads to counts.
