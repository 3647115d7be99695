"""What `parsicnv call` says when it has finished."""

from pathlib import Path
from typing import Any

import polars as pl

from parsicnv.calling.quality import FLAGS
from parsicnv.cli.console import counted, say
from parsicnv.errors import listed
from parsicnv.files.tsv import from_text
from parsicnv.pipeline.cohort import CohortRun

_SHOWN = 10


def print_run(run: CohortRun, folder: Path, warnings: list[str]) -> None:
    if run.reference:
        say(run.reference)
    _print_readings(run.readings, warnings)
    if run.called or run.skipped:
        with (folder / "samples.tsv").open("rb") as file:
            text = dict.fromkeys(("sample", "qc_flags"), pl.String)
            samples = pl.read_csv(file, separator="\t", schema_overrides=text, infer_schema_length=None)
        samples = samples.with_columns(from_text(pl.col("sample")))
        _print_samples(samples.filter(~pl.col("sample").is_in(run.kept)))
        _print_folder(run, folder, samples.height)
    for failure in run.failures:
        say(f"parsicnv: error: {failure}")
    if not (run.called or run.skipped) and (folder / "segments.tsv").exists():
        say(f"nothing was called, so {folder} still holds the results of an earlier run")


def _print_readings(readings: list[str], warnings: list[str]) -> None:
    """Of many files, the first of each layout is shown. Each sample's `sample.json` keeps its own."""
    layouts = {tuple(reading.splitlines()[1:3]): reading for reading in reversed(readings)}
    shown = readings if len(readings) <= 3 else [*reversed(layouts.values())][:_SHOWN]
    for reading in shown:
        say(reading)
    if len(shown) < len(readings):
        say(f"... and {counted(len(readings) - len(shown), 'more file')}")
    # A file's account has said already what its warnings say.
    told = {reading.partition(": ")[0] for reading in shown if "\n" in reading}
    untold = [message for message in warnings if message.partition(": ")[0] not in told]
    for message in untold[:_SHOWN]:
        say(f"parsicnv: warning: {message}")
    if len(untold) > _SHOWN:
        say(f"... and {counted(len(untold) - _SHOWN, 'more warning')}")


def _print_samples(samples: pl.DataFrame) -> None:
    for row in samples.head(_SHOWN).iter_rows(named=True):
        say(_sample_line(row, in_cohort=samples.height > 1))
    if samples.height > _SHOWN:
        say(f"... and {counted(samples.height - _SHOWN, 'more sample')}")
    raised = samples["qc_flags"].str.split(", ")
    for name, flag in FLAGS.items():
        if flagged := samples["sample"].filter(raised.list.contains(name)).to_list():
            say(f"flag '{name}' on {listed(flagged, _SHOWN)}: {flag.meaning}")


def _sample_line(row: dict[str, Any], *, in_cohort: bool) -> str:
    flags = (row["qc_flags"] or "").split(", ")
    if "failed" in flags:
        return f"{row['sample']}: failed"
    calls = f"{counted(row['n_losses'], 'loss', 'losses')} and {counted(row['n_gains'], 'gain')}"
    parts = [f"{calls} on {row['share_called']:.1%} of {counted(row['n_probes'], 'probe')}"]
    parts.append(f"noise {row['noise']:.3f}")
    parts.append(f"baseline at {row['shift']:+z.2f}")
    if "doubtful baseline" in flags:
        rival, chance = row["rival_shift"], row["rival_probability"]
        advice = "call it alone, into another folder, with" if in_cohort else "pass"
        parts[-1] += (
            f", or else at {rival:+.2f} (probability {chance:.0%}; if so, {advice} --center {rival:.2f})"
        )
    if row.get("sex"):
        parts.append(row["sex"])
    parts += [f"{fact} {row[fact]:.2f}" for fact in ("purity", "ploidy") if row.get(fact) is not None]
    return f"{row['sample']}: {'; '.join(parts)}"


def _print_folder(run: CohortRun, folder: Path, n_samples: int) -> None:
    if run.kept:
        kept = counted(len(run.kept), "earlier sample")
        say(f"kept {kept} in the result ({listed(run.kept, _SHOWN)}); --fresh starts afresh")
    if run.replaced:
        say(f"replaced the earlier result of {listed(run.replaced, _SHOWN)}, which came from another file")
    for report in run.removed_reports:
        say(f"removed {report.name}, which showed the earlier result")
    skipped = f" ({len(run.skipped):,} done before)" if run.skipped else ""
    written = counted(n_samples, "sample") + skipped
    say(f"wrote {written} to {folder}: see segments.tsv, or run `parsicnv report`")
