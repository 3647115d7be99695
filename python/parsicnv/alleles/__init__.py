"""Joint segmentation of log-ratios and alleles, and the fit of purity, ploidy and copy numbers."""
