//! Allele fractions: joint segmentation, purity and ploidy.
