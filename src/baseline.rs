//! The log-ratio of the unchanged part of a genome.
