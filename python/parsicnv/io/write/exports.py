"""Writing calls for other tools."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from parsicnv.data.chromosomes import natural_order
from parsicnv.data.frames import SEGMENT_SCHEMA, UNNAMED_SAMPLE, natural_key, require_columns
from parsicnv.data.probes import as_frame
from parsicnv.errors import InputError, listed
from parsicnv.files.atomic import replacing
from parsicnv.files.names import safe_name
from parsicnv.io.table import FilePath
from parsicnv.io.write import writers
from parsicnv.options import check_choice
from parsicnv.results.result import Result


class Exporter(NamedTuple):
    text: Callable[[pl.DataFrame, Sequence[str]], Iterator[str]]
    suffixes: tuple[str, ...]
    needs: str
    """`log2` for a format of levels, `state` for one of calls."""
    one_sample: bool = False


EXPORTERS = {
    "seg": Exporter(writers.seg, (".seg",), "log2"),
    "cbioportal": Exporter(writers.cbioportal, (".seg",), "log2"),
    "cns": Exporter(writers.cns, (".cns",), "log2", one_sample=True),
    "bed": Exporter(writers.bed, (".bed",), "state"),
    "bedgraph": Exporter(writers.bedgraph, (".bedgraph", ".bg"), "log2", one_sample=True),
    "vcf": Exporter(writers.vcf, (".vcf",), "state"),
    "gff": Exporter(writers.gff, (".gff3", ".gff"), "state"),
}
_SCHEMA = SEGMENT_SCHEMA | {"copy_number": pl.Int64()}


def export(
    segments: Result | pl.DataFrame,
    path: FilePath,
    format: str | None = None,
    *,
    samples: Sequence[str] | None = None,
) -> list[Path]:
    """Writes a result or its segments, or only those of some `samples`, and returns the files written.

    The `format` is `seg`, `cbioportal`, `cns`, `bed`, `bedgraph`, `vcf` or `gff`; by default the path's
    suffix tells it. `path` is a folder with a file for each sample if it is one already, if it ends with a
    slash, or if there are several samples and the format holds only one (`cns`, `bedgraph`).
    """
    target = Path(path)
    exporter = _exporter(format, target)
    frame = _checked(segments.segments if isinstance(segments, Result) else segments, exporter.needs)
    names = sorted(frame["sample"].unique(), key=natural_key)
    if samples is not None:
        wanted = {samples} if isinstance(samples, str) else set(samples)
        if absent := wanted.difference(names):
            raise InputError(f"there is no sample {listed(sorted(absent))}; the samples are: {listed(names)}")
        names = [name for name in names if name in wanted]
    frame = frame.filter(pl.col("sample").is_in(names)).sort(
        pl.col("sample").cast(pl.Enum(names)),
        pl.col("chrom").cast(pl.Enum(natural_order(frame["chrom"].unique()))),
        "start",
        "end",
    )
    if not (target.is_dir() or str(path).endswith("/") or (exporter.one_sample and len(names) > 1)):
        return [_write(exporter.text(frame, names), target)]
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} is not a folder, and each sample needs a file; name a folder or one sample")
    return [
        _write(exporter.text(part, [name]), target / (safe_name(name) + exporter.suffixes[0]))
        for name, part in zip(names, frame.partition_by("sample"), strict=True)
    ]


def _exporter(format: str | None, path: Path) -> Exporter:
    if format is not None:
        check_choice("format", format, EXPORTERS)
        return EXPORTERS[format]
    for exporter in EXPORTERS.values():
        if path.name.lower().removesuffix(".gz").endswith(exporter.suffixes):
            return exporter
    raise InputError(f"{path.name!r} does not tell the format; give one of {listed(EXPORTERS)}")


def _checked(segments: pl.DataFrame, needs: str) -> pl.DataFrame:
    """With every column of the schema; those that were absent are null."""
    if not hasattr(segments, "columns"):
        raise InputError("export takes a result or a frame; read a file with read_segments first")
    segments = as_frame(segments)
    require_columns(segments, ["chrom", "start", "end", needs], "the segments")
    absent = {"sample": pl.lit(UNNAMED_SAMPLE)}
    columns = []
    for name, dtype in _SCHEMA.items():
        if name not in segments.columns:
            segments = segments.with_columns(absent.get(name, pl.lit(None, dtype)).alias(name))
        try:
            columns.append(segments[name].cast(dtype))
        except pl.exceptions.PolarsError:
            raise InputError(f"the segments' column {name} cannot be read as {dtype}") from None
    frame = pl.DataFrame(columns).with_columns(pl.when(pl.col("log2").is_finite()).then("log2"))
    placed = pl.col("start").is_between(0, pl.col("end"), closed="left")
    sound = (
        frame.select(placed & pl.all_horizontal(pl.col("sample", "chrom") != "")).to_series().fill_null(False)
    )
    if not sound.all():
        raise InputError(f"the segment in row {sound.arg_min()} lacks a name or a place, or has no length")
    return frame


def _write(text: Iterator[str], path: Path) -> Path:
    with replacing(path) as draft, draft.open("wb") as file:
        encoded = (piece.encode() for piece in text)
        file.writelines([gzip.compress(b"".join(encoded), mtime=0)] if path.suffix == ".gz" else encoded)
    return path
