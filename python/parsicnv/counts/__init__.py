"""The first stages for sequencing: from reads to counts, and from counts to log-ratios."""
