"""What a fit adds to `result.samples` and `result.tables`."""

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.alleles.sites import Sites
from parsicnv.data.facts import SampleFacts
from parsicnv.data.sample import Sample

_SOLUTION_COLUMNS = ("purity", "ploidy", "compression", "log_likelihood", "probability")


def fit_summary(found: _core.AlleleAnalysis, facts: SampleFacts) -> dict[str, object]:
    """Stated values stand as they are. Where no tumour shows, the estimates are null."""
    figures: dict[str, float | None] = dict.fromkeys(
        ["purity", "purity_low", "purity_high", "ploidy", "ploidy_low", "ploidy_high", "compression"]
    )
    if fit := found.tumour:
        best = fit.solutions[0]
        figures |= {
            "purity": best.purity,
            "ploidy": facts.ploidy or best.ploidy,
            "compression": best.compression,
        }
        if facts.purity in (None, "estimate"):
            figures["purity_low"], figures["purity_high"] = fit.purity_interval
        if facts.ploidy is None:
            figures["ploidy_low"], figures["ploidy_high"] = fit.ploidy_interval
    summary: dict[str, object] = dict(figures)
    if found.sites:
        summary |= {"n_heterozygous": int(found.sites.heterozygous.sum()), "baf_noise": found.sites.noise}
    return summary


def fit_tables(fit: _core.PurityFit) -> dict[str, pl.DataFrame]:
    solutions = fit.solutions
    grid = {
        "purity": fit.grid_purities,
        "ploidy": fit.grid_ploidies,
        "log_likelihood": fit.grid_log_likelihoods,
    }
    return {
        "solutions": pl.DataFrame(
            {name: [getattr(one, name) for one in solutions] for name in _SOLUTION_COLUMNS}
        ),
        "purity_grid": pl.DataFrame(grid),
    }


def site_table(sample: Sample, sites: Sites, fit: _core.SiteFit) -> pl.DataFrame:
    """The sites that the fit used: with a normal the heterozygous ones, and otherwise all."""
    used = fit.used
    sizes = np.diff(np.searchsorted(sites.probes[used], sample.offsets))
    positions = sites.positions[used]
    return pl.DataFrame(
        {
            "chrom": pl.Series(sample.chroms).gather(np.repeat(np.arange(len(sizes)), sizes)),
            "start": positions,
            "end": positions + 1,
            "baf": sites.sample.at(used).astype(np.float32),
            "heterozygous": fit.heterozygous,
        }
    )
