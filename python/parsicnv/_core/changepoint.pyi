from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.methods.cbs import CBS

class CircularSegments:
    starts: Indices
    means: Floats
    p_values: Floats

def segment_circular(sample: Sample, method: CBS, runner: Runner) -> CircularSegments: ...
def segment_least_squares(sample: Sample, penalty: float, runner: Runner) -> Indices: ...
