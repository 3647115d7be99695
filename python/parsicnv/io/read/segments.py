"""Reading segments: this program's, and those of other tools."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from parsicnv.data.chromosomes import likely_sex_chromosomes
from parsicnv.data.frames import SEGMENT_SCHEMA, STATE
from parsicnv.errors import InputError
from parsicnv.io.read import scales
from parsicnv.io.read.formats import bins
from parsicnv.io.read.formats.base import Format, Traits, chromosome_lengths
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.penncnv import read_penncnv_calls
from parsicnv.io.read.places import Coordinates, drop_unplaced, sample_names
from parsicnv.io.read.roles import Roles
from parsicnv.io.read.segment_formats import base_evidence, recognise_segments
from parsicnv.io.read.segment_states import segment_states
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Kind, NeedsOptionError, Source, cells, naming_file
from parsicnv.options import check_choice, check_number
from parsicnv.results.folder import ResultFolder

THRESHOLD = 0.2

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("sample", "state", "class", "genes", "loh"), "text"),
    **dict.fromkeys(
        ("copies", "major", "minor", "baf", "cell_fraction", "confidence", "normal_log2"), "number"
    ),
    **dict.fromkeys(("n_probes", "start_low", "start_high", "end_low", "end_high"), "position"),
    "value": "logarithm",
}
_FURTHER_COLUMNS = (
    *("class", "confidence", "start_low", "start_high", "end_low", "end_high", "normal_log2"),
    *("copy_number", "minor_copy_number", "loh", "cell_fraction", "baf", "genes"),
)
# More rows than this, most of them shorter than that, are probes.
_MANY_ROWS, _PROBE_BASES = 500, 1_000


class SegmentFile(NamedTuple):
    segments: pl.DataFrame
    chromosome_lengths: Mapping[str, int]
    """The lengths that the file states, as GATK's files do."""


def read_segments(
    path: FilePath,
    *,
    threshold: float = THRESHOLD,
    scale: str | None = None,
    one_based: bool | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """`sample`, `chrom`, `start`, `end`, and `state`, `n_probes` and `log2` as far as the file tells them.

    Reads a result folder, SEG, CNVkit's `.cns`, GATK's segments, PennCNV's calls, BED, bedGraph and plain
    tables. The state is the file's own call, or follows from its copy number, which is kept as `copy_number`
    with any `minor_copy_number`. Without either, a segment is a loss or gain if its log2 ratio is at least
    `threshold` from 0. The other options are those of `ReadOptions`.
    """
    options = ReadOptions(columns=columns or {}, scale=scale, one_based=one_based, sheet=sheet)
    if isinstance(path, str | Path) and Path(path).is_dir():
        return ResultFolder(path).segments
    return read_segment_file(path, options, threshold).segments


def read_segment_file(path: FilePath, options: ReadOptions, threshold: float = THRESHOLD) -> SegmentFile:
    """Like `read_segments`, with all reading options and the chromosomes' lengths."""
    check_number("threshold", threshold, 0)
    check_choice("the scale of segments", options.scale or "log2", scales.RATIO_SCALES)
    with naming_file(path):
        file = Traits(open_table(Source.of(path), sheet=options.sheet), path)
        if not file.table.names:
            # A list of calls may be empty, but these formats have a header even then.
            if file.has_suffix("seg|cns|tsv|csv"):
                raise InputError("the file is empty")
            return SegmentFile(pl.DataFrame(schema=SEGMENT_SCHEMA), {})
        if file.starts_with(r"\S+\s+numsnp="):
            return SegmentFile(read_penncnv_calls(file.table.source), {})
        return SegmentFile(_read_table(file, options, threshold), chromosome_lengths(file.table))


def _read_table(file: Traits, options: ReadOptions, threshold: float) -> pl.DataFrame:
    format, roles = recognise_segments(file, options.columns)
    frame = _read_rows(file, format, roles, options)
    _refuse_probes(frame, file, roles)
    if "value" in roles:
        log2 = scales.to_log2(pl.col("value"), options.scale or _settle_scale(frame, file, roles))
        # An infinite mean is the deepest loss or the highest gain, and no tool reads it.
        no_reads = dict.fromkeys((-float("inf"), scales.LOG2_OF_SMALLEST_FLOAT), scales.LOG2_OF_ZERO)
        frame = frame.with_columns(log2=log2.replace(no_reads | {float("inf"): -scales.LOG2_OF_ZERO}))
    if "baf" in roles:
        # Some tools give the commoner allele's fraction, and ours is the rarer one's.
        baf = pl.col("baf")
        frame = frame.with_columns(pl.when(baf.is_between(0.5, 1)).then(1 - baf).otherwise(baf).alias("baf"))
    if "state" in roles and not file.table.has_header:
        # This program's BED names are `state:sample`.
        samples = frame["state"].str.extract("^(?:loss|gain):(.+)")
        frame = frame if samples.has_nulls() else frame.with_columns(sample=samples)
    frame = _with_copy_numbers(frame)
    state = segment_states(frame, file.table, roles, threshold)
    frame = (
        frame.drop("state", strict=False) if state is None else frame.with_columns(state=state.cast(STATE))
    )
    if "state" in frame.columns:
        frame = _without_unmeasured(frame, file.path)
    if "genes" in frame.columns:
        frame = frame.with_columns(pl.when(~cells.missing(pl.col("genes"))).then("genes"))
    further = [name for name in _FURTHER_COLUMNS if name in frame.columns and frame[name].count()]
    return frame.select(*(name for name in SEGMENT_SCHEMA if name in frame.columns), *further)


def _read_rows(file: Traits, format: Format, roles: Roles, options: ReadOptions) -> pl.DataFrame:
    """The rows that are segments, each with its `row` in the table."""
    table, is_stated = file.table, options.one_based is not None
    coordinates = Coordinates(
        table,
        roles,
        one_based=options.one_based if is_stated else format.one_based,
        unit=options.position_unit,
        renames=options.rename_chroms,
        evidence=None if is_stated else base_evidence(format),
        needs_end=True,
    )
    frame = coordinates.read({role: (roles[role], kind) for role, kind in _KINDS.items() if role in roles})
    # CNVkit leaves such rows where its filters have removed every probe of a segment.
    n_probes = pl.col("n_probes") if "n_probes" in roles else pl.lit(None, pl.Int64)
    is_hollow = ((n_probes == 0) & (pl.col("end") < pl.col("start"))).fill_null(False)
    coordinates.refuse_reversed(frame.with_columns(pl.when(~is_hollow).then("chrom")))
    if "sample" in roles:
        frame = frame.with_columns(sample_names(table, roles["sample"], frame)[0])
    else:
        frame = frame.with_columns(sample=pl.lit(format.sample_of(table, file.path)))
    placed = drop_unplaced(frame.with_row_index("row"), file.path, "segment")
    frame = placed.filter(~is_hollow)
    if count := placed.height - frame.height:
        warnings.warn(
            f"{file.path}: left out {count} segments without probes that end before they start", stacklevel=5
        )
    return frame


def _without_unmeasured(frame: pl.DataFrame, path: FilePath) -> pl.DataFrame:
    """Callers list the stretches that they could not measure, and these are no segments."""
    if frame.height and not frame["state"].count():
        raise InputError("no segment has a value, a copy number or a call")
    measured = frame.filter(pl.any_horizontal(pl.col("^(state|log2)$").is_not_null()))
    if count := frame.height - measured.height:
        warnings.warn(f"{path}: left out {count:,} segments without a value", stacklevel=5)
    return measured


def _with_copy_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds whole copy numbers and the loss of heterozygosity, from whichever alleles the file gives."""
    present = set(frame.columns)
    if "copies" not in present and {"major", "minor"} <= present:
        frame = frame.with_columns(copies=pl.col("major") + pl.col("minor"))
    if "loh" in present:
        frame = frame.with_columns(loh=cells.is_true(pl.col("loh")))
    if "copies" not in frame.columns:
        return frame
    frame = frame.with_columns(copy_number=pl.col("copies").round().clip(0).cast(pl.Int64, strict=False))
    if "minor" not in present:
        return frame
    minor = pl.min_horizontal("minor", pl.col("copies") - pl.col("minor")).round().clip(0)
    frame = frame.with_columns(
        minor_copy_number=pl.when(pl.col("minor").is_not_null()).then(minor).cast(pl.Int64, strict=False)
    )
    if "loh" in present:
        return frame
    # A man has one allele of X and Y to begin with, and the file does not give the sex.
    is_autosomal = ~pl.col("chrom").is_in(list(likely_sex_chromosomes(cells.distinct(frame["chrom"]))))
    is_loh = (pl.col("minor_copy_number") == 0) & (pl.col("copy_number") > 0)
    return frame.with_columns(loh=pl.when(is_autosomal).then(is_loh))


def _refuse_probes(frame: pl.DataFrame, file: Traits, roles: Roles) -> None:
    """Each probe would pass for a segment, and its noise for a call."""
    are_bins = bins.ICHORCNA.matches(file) or bins.WISECONDORX.matches(file) or bins.HMMCOPY.matches(file)
    if "value" in roles and not {"n_probes", "copies"} & roles.keys():
        are_short = 2 * (frame["end"] - frame["start"] < _PROBE_BASES).sum() > frame.height > _MANY_ROWS
        are_bins |= file.has_suffix("cn[rn]") or file.has_columns("centered|log2copyratio")
        are_bins |= are_short and "state" not in roles
    if are_bins and "n_probes" not in roles:
        raise InputError("this file holds probes, not segments; give it to `parsicnv call` first")


def _settle_scale(frame: pl.DataFrame, file: Traits, roles: Roles) -> str:
    values = frame["value"]
    if named := scales.logarithms_in(file.table.names[roles["value"]]):
        return named[0]
    if scales.is_named_log10(file.path):
        warnings.warn(
            f"{file.path}: read as log10 ratios because of its name; `scale` overrides this", stacklevel=5
        )
        return "log10"
    if (values >= 0).all() and (values % 1 == 0).all() and (values >= 2).any():
        return "copies"
    kind, median = scales.appearance_of(values)
    # A list of gains alone has no negative value either, but it says that they are gains.
    if kind == "counts" or (kind not in ("log", "fractions") and "state" not in roles):
        raise NeedsOptionError(
            f"the segments' values are hardly ever negative and centre on {median:.3g}, unlike log-ratios",
            "scale",
            mend="state their scale to `parsicnv export`, which converts the file, or to read_segments",
        )
    if "state" not in roles and values.count() > 2 and (values > THRESHOLD).all():
        warnings.warn(
            f"{file.path}: as log2 ratios, all segments are gains; if they are plain ratios or copy numbers,"
            " state their scale",
            stacklevel=5,
        )
    return "log2"
