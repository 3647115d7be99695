from parsicnv.data.sample import Floats, Indices, Mask, Sample

MIN_NOISE: float

class GenomeLevel:
    log2: float
    share: float

class Baseline:
    log2: float
    rival_log2: float | None
    rival_probability: float

class SegmentSummaries:
    medians: Floats
    robust_means: Floats
    standard_errors: Floats
    z_scores: Floats

def median(values: Floats) -> float: ...
def shifted(values: Floats, shift: float) -> Floats: ...
def noise(sample: Sample, sequences: Mask | None = None, lag: int = 1) -> float: ...
def genome_levels(sample: Sample, sequences: Mask, lowest: float) -> list[GenomeLevel]: ...
def baseline_among(levels: list[GenomeLevel]) -> Baseline: ...
def summarize_segments(
    sample: Sample, starts: Indices, stops: Indices, baseline: float, noise: float
) -> SegmentSummaries: ...
