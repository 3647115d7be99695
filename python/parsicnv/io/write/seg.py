"""SEG files for IGV, GISTIC2 and cBioPortal, and GISTIC2's file of markers."""

import warnings
from collections.abc import Iterator

import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.errors import InputError, listed
from parsicnv.files.tsv import as_text
from parsicnv.io.write.content import (
    END,
    LOG2,
    START,
    Content,
    as_lines,
    chrom_field,
    each_name,
    in_genome_order,
    one_field,
    percent_encoded,
)
from parsicnv.io.write.lengths import HUMAN_CHROMOSOMES, cut_at_human_ends

# By default GISTIC2 leaves out any sample that has more.
GISTIC_MAX_SEGMENTS = 2_500

_CBIOPORTAL_NAMES = {name.lower(): name for name in HUMAN_CHROMOSOMES} | {"23": "X", "24": "Y", "xy": "X"}


def seg(content: Content) -> Iterator[str]:
    segments = content.segments
    _refuse_overlaps(segments)
    counts = segments.group_by("sample", maintain_order=True).len()
    if crowded := counts.filter(pl.col("len") > GISTIC_MAX_SEGMENTS)["sample"].to_list():
        warnings.warn(
            f"GISTIC2 leaves out samples with over {GISTIC_MAX_SEGMENTS:,} segments unless its -maxseg is"
            f" raised: {listed(crowded)}",
            stacklevel=2,
        )
    yield _seg_lines(segments, START + 1, pl.col("n_probes"))


def cbioportal(content: Content) -> Iterator[str]:
    """Its validator takes only chromosomes 1 to 22, X and Y, places within them, and whole probe counts."""
    _refuse_overlaps(content.segments)
    segments = _on_cbioportal_chromosomes(content.segments)
    if not content.lengths:
        segments = cut_at_human_ends(segments)
    yield _seg_lines(segments, START, pl.col("n_probes").fill_null(1))


def gistic_markers(content: Content) -> Iterator[str]:
    """A marker at each measured probe's first base, and at each segment's ends, which GISTIC2 looks up."""
    if content.probes_of is None:
        raise InputError("markers are written from a result or its folder, since segments lack the probes")
    segments = content.segments
    places = pl.concat([segments.select("chrom", START + 1), segments.select("chrom", start=END)]).unique()
    previous = None
    for sample in content.samples:
        probes = content.probes_of(sample).drop_nulls("log2").select("chrom", START + 1)
        # The samples of one platform mostly have the same probes.
        if previous is None or not probes.equals(previous):
            places, previous = pl.concat([places, probes]).unique(), probes
    places = in_genome_order(places)
    chrom = chrom_field(places)
    yield as_lines(
        places.select(as_text(pl.format("{}:{}", chrom, START)).alias("name"), as_text(chrom), START)
    )


def _on_cbioportal_chromosomes(segments: pl.DataFrame) -> pl.DataFrame:
    keys = {name: chrom_key(name) for name in segments["chrom"].unique()}
    # Beside an X, 23 is an autosome of another species, or means something that the file does not say.
    known = {key: name for key, name in _CBIOPORTAL_NAMES.items() if key not in ("23", "24")}
    known = known if {"x", "y"} & {*keys.values()} or "23" not in keys.values() else _CBIOPORTAL_NAMES
    renamed = segments.with_columns(
        pl.col("chrom").replace_strict(
            {name: known.get(key) for name, key in keys.items()}, return_dtype=pl.String
        ),
        original="chrom",
    )
    # Illumina's XY is the pseudoautosomal part of X. It is kept where X has no segment of its own.
    is_xy = pl.col("original").is_in([name for name, key in keys.items() if key == "xy"])
    on_x = renamed.filter(pl.col("chrom") == "X", ~is_xy).select("sample", x_start=START, x_end=END)
    numbered = renamed.with_row_index("row")
    clashes = (
        numbered.filter(is_xy).join(on_x, "sample").filter(pl.col("x_end") > START, pl.col("x_start") < END)
    )
    is_left_out = pl.col("chrom").is_null() | pl.col("row").is_in(clashes["row"].implode())
    left_out = numbered.filter(is_left_out)["original"].unique(maintain_order=True)
    kept = numbered.filter(~is_left_out)
    if len(left_out):
        message = f"cBioPortal takes only chromosomes 1 to 22, X and Y, and so not {listed(left_out)}"
        if kept.is_empty():
            raise InputError(message)
        warnings.warn(f"{message}; {segments.height - kept.height:,} segments are left out", stacklevel=2)
    return in_genome_order(kept, pl.col("sample").rle_id())


def _refuse_overlaps(segments: pl.DataFrame) -> None:
    follows = (pl.col("sample") == pl.col("sample").shift()) & (pl.col("chrom") == pl.col("chrom").shift())
    for sample, chrom, start in segments.filter(follows, END.shift() > START)[
        "sample", "chrom", "start"
    ].rows():
        raise InputError(
            f"sample {sample!r} has segments that overlap at {chrom}:{start + 1}, which SEG forbids"
        )


def _seg_lines(segments: pl.DataFrame, start: pl.Expr, n_probes: pl.Expr) -> str:
    # Readers take a line that starts with # for a comment, and a quote for the start of a quoted field.
    names = each_name(segments, "sample", lambda name: percent_encoded(one_field(name), '^[#"]'))
    columns = {
        "ID": as_text(names),
        "chrom": as_text(chrom_field(segments)),
        "loc.start": start,
        "loc.end": END,
        "num.mark": n_probes,
        "seg.mean": LOG2,
    }
    return as_lines(segments.select(**columns), header=True)
