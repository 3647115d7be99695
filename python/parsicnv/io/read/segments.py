"""Reading segments: this program's, and those of other tools."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from parsicnv.data.chromosomes import likely_sex_chromosomes
from parsicnv.data.frames import SEGMENT_SCHEMA, STATE
from parsicnv.errors import InputError, listed
from parsicnv.io.read import scales
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats import FORMATS, Format, shape, shows, traits
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import Coordinates, sample_names, warn_of_unplaced
from parsicnv.io.read.roles import Roles, assign, columns_are, require_place
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.reader import Table, open_table
from parsicnv.io.table.source import FilePath, Source, naming_file, stem
from parsicnv.options import check_number
from parsicnv.results.folder import ResultFolder

THRESHOLD = 0.2

_MANY, _PROBE_BASES = 500, 1_000
_BED = {"chrom": "1", "start": "2", "end": "3"}
_USUAL = {
    **{role: ROLES[role] for role in ("sample", "chrom", "start", "end", "location")},
    "value": ("segmean", "segmentmean", "log2copyratioposterior50", "meanlog2copyratio", *ROLES["value"]),
    "n_probes": ("nprobes", "nummark", "numprobes", "probes", "numpointscopyratio", "nummarkers", "markers"),
    "state": ("state", "call", "status", "type", "svtype", "event"),
    "copies": ("cn", "copynumber", "totalcn"),
}
_USUAL["value"] += ("segmedianlogr", "medianlogr", "segcn", "mean", "value")
_SEG = {"sample": "1", "chrom": "2", "start": "3", "end": "4"}
_FORMATS = (
    Format("GATK", ("contig numpointscopyratio",), one_based=True, sample=FORMATS["gatk"].sample),
    Format(
        "CNVkit", ("chromosome start end gene log2",), one_based=False, sample_suffix=r"\.(call|segmetrics)$"
    ),
    Format("SEG", ("(locstart|segmean|segmentmean|nummark)", "header above:igv"), one_based=True),
    Format("parsicnv", ("sample chrom start end (state|nprobes|log2)",), one_based=False),
    Format("SEG", ("header suffix:seg",), one_based=True),
    Format("Control-FREEC", ("shape:.iiit.* !suffix:bed",), _BED | {"copies": "4", "state": "5"}),
    Format("SEG", ("shape:..iii[in]",), _SEG | {"n_probes": "5", "value": "6"}, one_based=True),
    Format("SEG", ("shape:t.ii[in]", "shape:..ii[in] suffix:seg"), _SEG | {"value": "5"}, one_based=True),
    Format(
        "bedGraph", ("shape:.iin", "shape:.iii suffix:(bedgraph|bg)"), _BED | {"value": "4"}, one_based=False
    ),
    Format("BED", ("shape:.ii.*",), _BED | {"state": "4"}, one_based=False),
    Format("table", ("header",)),
)
_STATES = {
    "loss": r"(cn |copy |homozygous copy )?loss|<?del(etion)?>?|hom(d|del)|het(d|del|loss)|-[12]?",
    "neutral": r"neut(ral)?|normal|none|n?loh|0",
    "gain": r"(cn |copy |high copy )?gain|<?dup(lication)?>?|amp(lification)?|hlamp\d*|\+|\+?[12]",
}
_KINDS: dict[str, Kind] = {"sample": "text", "state": "text", "n_probes": "position"}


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

    Reads a result folder, SEG, CNVkit's `.cns`, GATK's segments, BED, bedGraph and plain tables. The state is
    the file's own call, or follows from its copy number, which is kept as `copy_number`. Without either, a
    segment is a loss or gain if its log2 ratio is at least `threshold` from 0. The other options are those
    of `ReadOptions`.
    """
    check_number("threshold", threshold, 0)
    options = ReadOptions(columns=columns or {}, scale=scale, one_based=one_based, sheet=sheet)
    if isinstance(path, str | Path) and Path(path).is_dir():
        return ResultFolder(path).segments
    with naming_file(path):
        file = path
        table = open_table(Source.of(file), sheet=sheet)
        if not table.names:
            return pl.DataFrame(schema=SEGMENT_SCHEMA)
        format, roles = _layout(table, file, options)
        frame = _read(table, format, roles, options, file)
        _refuse_probes(frame, table, roles, file)
        if "value" in roles:
            scale = scale or _scale(frame, table, roles, file)
            frame = frame.with_columns(log2=scales.to_log2(pl.col("value"), scale))
        if "state" in roles and not table.has_header:
            frame = _split_names(frame)
        state = _state(frame, table, roles, threshold)
        frame = (
            frame.drop("state", strict=False)
            if state is None
            else frame.with_columns(state=state.cast(STATE))
        )
        if "copies" in roles:
            frame = frame.with_columns(copy_number=pl.col("copies").round().cast(pl.Int64, strict=False))
        return frame.select(name for name in (*SEGMENT_SCHEMA, "copy_number") if name in frame.columns)


def _layout(table: Table, path: FilePath, options: ReadOptions) -> tuple[Format, Roles]:
    found = traits(table, path)
    if shows(found, "above:vcf") or shows(found, "shape:.[t_]tii....?"):
        raise InputError("segments are read from SEG, CNVkit, BED and plain tables, not from VCF or GFF")
    matches = (format for format in _FORMATS if any(shows(found, sign) for sign in format.signs))
    format = next(matches, _FORMATS[-1])
    usual = _USUAL | {role: (name,) for role, name in format.columns.items()}
    roles = assign(table, usual, options.columns)
    # IGV's rule: the sample comes first and the value last, whatever their names. R's row names do not count.
    first = 1 if len(table.names) > 1 and not table.names[0] else 0
    is_seg = format.title == "SEG" and table.has_header
    first = table.keys.index("id") if is_seg and "id" in table.keys else first
    if (is_seg or table.keys[first] == "id") and first not in roles.values():
        roles.setdefault("sample", first)
    if is_seg and (last := len(table.names) - 1) not in roles.values():
        roles.setdefault("value", last)
    if shows(found, "shape:t[ti]i chroms:2") or shows(found, "shape:tti"):
        raise InputError("this file gives the places of markers, not segments; it can serve as --probe-map")
    require_place(table, roles, hint=False)
    if "end" not in roles and "location" not in roles:
        raise InputError(f"there is no end column; {columns_are(table)}")
    if format.title == "BED" and _is_cnvkit_bed(table):
        roles |= {"sample": roles.pop("state"), "copies": 4}
    return format, roles


def _is_cnvkit_bed(table: Table) -> bool:
    """In place of a name and a score, CNVkit writes the sample and the copy number."""
    if shape(table)[3:] != "ti" or len(table.rows) < 2:
        return False
    names, numbers = set(table.top(3)), set(table.top(4))
    return len(names) == 1 and not _state_of(*names) and numbers != {"0"} and max(map(len, numbers)) <= 2


def _split_names(frame: pl.DataFrame) -> pl.DataFrame:
    """This program's BED names are `state:sample`."""
    samples = frame["state"].str.extract("^(?:loss|gain):(.+)")
    return frame if samples.has_nulls() else frame.with_columns(sample=samples)


def _read(table: Table, format: Format, roles: Roles, options: ReadOptions, path: FilePath) -> pl.DataFrame:
    """The rows that are segments, each with its `row` in the table."""
    one_based = format.one_based if options.one_based is None else options.one_based
    if options.one_based is None and format.title == "SEG" and _counts_from_zero(table, roles):
        one_based = False
    coordinates = Coordinates(table, roles, one_based)
    others = ("sample", "state", "n_probes", "value", "copies")
    frame = coordinates.read(
        {role: (roles[role], _KINDS.get(role, "number")) for role in others if role in roles}
    )
    warn_of_unplaced(frame, path)
    if "n_probes" in roles:
        hollow = (pl.col("n_probes") == 0) & (pl.col("end") < pl.col("start"))
        if count := frame.select(hollow.sum()).item():
            warnings.warn(
                f"{path}: left out {count} segments without probes that end before they start", stacklevel=3
            )
            frame = frame.with_columns(pl.when(~hollow.fill_null(False)).then("chrom"))
    coordinates.refuse_reversed(frame)
    if "sample" in roles:
        frame = frame.with_columns(sample_names(table, roles["sample"], frame)[0])
    else:
        stated = format.sample and re.search(format.sample, table.preamble)
        name = stated[1] if stated else re.sub(format.sample_suffix or "$", "", stem(path))
        frame = frame.with_columns(sample=pl.lit(name))
    return frame.with_row_index("row").drop_nulls("chrom")


def _refuse_probes(frame: pl.DataFrame, table: Table, roles: Roles, path: FilePath) -> None:
    """Each probe would pass for a segment, and its noise for a call."""
    if "value" not in roles or {"n_probes", "copies"} & roles.keys():
        return
    found = traits(table, path)
    short = frame.height > _MANY and 2 * (frame["end"] - frame["start"] < _PROBE_BASES).sum() > frame.height
    if shows(found, "(suffix:cnr|centered|log2copyratio)") or (short and "state" not in roles):
        raise InputError("this file holds probes, not segments; give it to `parsicnv call` first")


def _counts_from_zero(table: Table, roles: Roles) -> bool:
    """cBioPortal's SEG has the same header as IGV's; a start of 0, or segments that touch, give it away."""
    if "start" not in roles:
        return False
    starts, ends = table.read({role: (roles[role], "position") for role in ("start", "end")})
    return (starts == 0).any() or 4 * (starts == ends.shift()).sum() > len(starts)


def _scale(frame: pl.DataFrame, table: Table, roles: Roles, path: FilePath) -> str:
    values = frame["value"]
    if named := scales.named_in(table.names[roles["value"]]):
        return named[0]
    if scales.named_in(stem(path)) == ["log10"]:
        warnings.warn(
            f"{path}: read as log10 ratios because of its name; `scale` overrides this", stacklevel=3
        )
        return "log10"
    if (values >= 0).all() and (values % 1 == 0).all() and (values >= 2).any():
        return "copies"
    look, median = scales.look_of(values)
    # A list of gains alone has no negative value either.
    if look == "counts" or (look not in ("log", "fractions") and "state" not in roles):
        raise InputError(f"the segments' values {scales.objection(look, median)}")
    return "log2"


def _state_of(word: str) -> str | None:
    word = word.partition(":")[0].strip().lower()
    return next((state for state, words in _STATES.items() if re.fullmatch(words, word)), None)


def _state(frame: pl.DataFrame, table: Table, roles: Roles, threshold: float) -> pl.Expr | None:
    if "state" in roles and (states := _own_calls(frame, table, roles["state"])) is not None:
        return pl.col("state").replace_strict(states, default=None, return_dtype=pl.String)
    by_ratio = _by_side(pl.col("log2"), threshold) if "value" in roles else None
    if "copies" not in roles:
        return by_ratio
    by_copies = _by_side(pl.col("copies") - (2 if by_ratio is None else _ploidy()), 0.5)
    # One copy of a sex chromosome may be normal, and the file does not say.
    sexual = pl.col("chrom").is_in(list(likely_sex_chromosomes(cells.distinct(frame["chrom"]))))
    return by_copies if by_ratio is None else pl.when(sexual).then(by_ratio).otherwise(by_copies)


def _ploidy() -> pl.Expr:
    """Each sample's copy number where its log2 ratio is near 0, if that is above 2."""
    near = pl.col("copies").filter(pl.col("log2").abs() < 0.1)
    return near.median().round().over("sample").fill_null(2).clip(2)


def _own_calls(frame: pl.DataFrame, table: Table, column: int) -> dict[str, str | None] | None:
    """The state for each word in the column; None if it holds something else, as a BED name may."""
    words = cells.distinct(frame["state"])
    # GATK writes a loss as "-", which elsewhere stands for nothing.
    is_gatk = table.keys[column] == "call"
    states = {
        word: _state_of(word)
        for word in words
        if not cells.is_missing(word.strip()) or (is_gatk and word == "-")
    }
    unknown = [word for word, state in states.items() if not state]
    # Without a sign, numbers are copy numbers or a model's states.
    if all(word.strip().isdigit() for word in states) and not (is_gatk and words == ["0"]) and frame.height:
        return None
    if unknown and table.has_header and len(unknown) < len(states):
        row = frame.filter(pl.col("state") == unknown[0])["row"][0]
        raise table.fault(row, column, f"{unknown[0]!r} is none of {listed(_STATES)}")
    return None if unknown else states


def _by_side(change: pl.Expr, threshold: float) -> pl.Expr:
    return (
        pl.when((change.abs() < threshold) | (change == 0))
        .then(pl.lit("neutral"))
        .when(change < 0)
        .then(pl.lit("loss"))
        .when(change > 0)
        .then(pl.lit("gain"))
    )
