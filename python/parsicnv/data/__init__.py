"""What all stages share: the frames, a sample as arrays, chromosomes and intervals."""
