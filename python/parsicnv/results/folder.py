"""Reads a result folder of this or any earlier release."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import polars as pl

from parsicnv.data.frames import Samples, chosen_samples
from parsicnv.data.genes import probe_genes
from parsicnv.errors import InputError
from parsicnv.methods.registry import load_model
from parsicnv.results.layout import FRAMES, MODEL, PROBES, RUN, SAMPLES, SampleRecord, read_run
from parsicnv.results.parquet import scan
from parsicnv.results.result import CHROMOSOMES, Result, stack
from parsicnv.runtime.forks import refuse_dead_pool


def load_result(path: str | PathLike[str], samples: Samples = None) -> Result:
    """Reads what `parsicnv call` or `Result.save` wrote: all samples, or those that are named."""
    folder = ResultFolder(path)
    return Result.concat([folder.load(name) for name in chosen_samples(folder.names, samples)])


class ResultFolder:
    """Reads a finished run one sample at a time.

    Attributes:
        run: The content of `run.json`.
        names: The samples' names, in natural order.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        refuse_dead_pool()
        self.path = Path(path)
        self.run = read_run(self.path) or {}
        if not self.run:
            raise InputError(f"{path} is not a result folder: it has no {RUN} of parsicnv")
        self.names: list[str] = list(self.run.get("samples", ()))
        if not self.names:
            raise InputError(f"the run in {path} has not finished; start it again to go on")

    @cached_property
    def samples(self) -> pl.DataFrame:
        """One row a sample."""
        return stack(self.frame(name, "samples") for name in self.names).rechunk()

    @cached_property
    def segments(self) -> pl.DataFrame:
        """The segments of all samples."""
        return stack(self.frame(name, "segments") for name in self.names).rechunk()

    @cached_property
    def genes(self) -> pl.DataFrame | None:
        """The genes that the probes of any sample name, as features; None if they name none."""
        records = (record for record in map(self._record, self.names) if _names_genes(record))
        parts = [
            scan(_checked(record, PROBES).absolute()).select("chrom", "start", "end", "gene")
            for record in records
        ]
        return probe_genes(pl.concat(parts, how="vertical_relaxed")) if parts else None

    @cached_property
    def chromosome_lengths(self) -> dict[str, int]:
        """As the inputs or the FASTA file stated them; empty where they did not."""
        stating = (name for name in self.names if CHROMOSOMES in self._record(name).tables)
        return {
            chrom: length for name in stating for _, chrom, length in self.frame(name, CHROMOSOMES).rows()
        }

    def load(self, sample: str) -> Result:
        """One sample's whole result."""
        record = self._record(sample)
        segments, probes, samples = (_read_frame(record, name) for name in FRAMES)
        models = {sample: load_model(_checked(record, MODEL))} if MODEL in record.files else {}
        tables = {name: _read_frame(record, name) for name in record.tables}
        return Result(segments, probes, samples, models, tables)

    def frame(self, sample: str, name: str) -> pl.DataFrame:
        """One frame of one sample: `segments`, `probes`, `samples`, or one of its further tables."""
        return _read_frame(self._record(sample), name)

    def _record(self, sample: str) -> SampleRecord:
        if not (entry := self.run["samples"].get(sample)):
            raise InputError(f"{self.path} has no sample {sample!r}")
        # The name on record serves, not today's rule for names, so that older folders open.
        folder = self.path / SAMPLES / Path(entry["folder"]).name
        record = SampleRecord.read(folder)
        if not record or record.key != entry["key"]:
            raise InputError(
                f"{folder} is missing, damaged, or from a run that did not finish; run the call again"
            )
        return record


def _checked(record: SampleRecord, name: str) -> Path:
    if not record.holds(name):
        raise InputError(f"{record.folder / name} is missing or damaged; run the call again")
    return record.folder / name


def _names_genes(record: SampleRecord) -> bool:
    """Only the file's footer is read. One that is damaged counts too, so that its check names it."""
    try:
        return "gene" in scan(record.folder.absolute() / PROBES).collect_schema()
    except OSError, pl.exceptions.PolarsError:
        return True


def _read_frame(record: SampleRecord, name: str) -> pl.DataFrame:
    path = _checked(record, f"{name}.parquet")
    try:
        return scan(path.absolute()).collect()
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} is damaged; run the call again ({error})") from None
