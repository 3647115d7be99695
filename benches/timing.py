"""What the benchmark scripts share."""

import time


def best_time(job, budget=0.5):
    """The least seconds of as many runs as fit in the budget, and of one at least."""
    times = []
    while sum(times) < budget:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)
