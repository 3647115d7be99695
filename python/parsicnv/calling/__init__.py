"""The stage after segmenting: what each level means, as states, copy numbers and quality flags."""
