"""The stage before segmenting: genome order, gaps, empty bins, the baseline and the sex chromosomes."""
