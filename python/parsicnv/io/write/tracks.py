"""Calls and levels for genome browsers and interval tools: BED, bedGraph and GFF3."""

from collections.abc import Iterator
from urllib.parse import quote

import polars as pl

from parsicnv.io.write.content import (
    END,
    LOG2,
    START,
    STATE,
    Content,
    as_lines,
    chrom_field,
    each_name,
    in_genome_order,
    one_field,
    percent_encoded,
)


def bed(content: Content) -> Iterator[str]:
    calls = _calls(content)
    name = STATE + ":" + each_name(calls, "sample", one_field)
    score = (pl.col("log2").abs() * 1000).round().clip(0, 1000).cast(pl.Int64).fill_null(0)
    yield as_lines(calls.select(chrom_field(calls), START, END, name, score, strand=pl.lit(".")))


def bedgraph(content: Content) -> Iterator[str]:
    name = percent_encoded("".join(content.samples), r'["\\\x00-\x1f\x7f]')
    yield f'track type=bedGraph name="{name}"\n'
    yield as_lines(content.segments.select(chrom_field(content.segments), START, END, LOG2))


def gff(content: Content) -> Iterator[str]:
    calls = _calls(content)
    sample = each_name(calls, "sample", lambda name: quote(name, safe=""))
    attributes = [
        pl.format("ID=cnv{}", pl.int_range(1, pl.len() + 1)),
        pl.format("Name={}:{}", STATE, sample),
        pl.format("sample={}", sample),
        pl.format("log2={}", LOG2),
        *(pl.format(name + "={}", name) for name in ("n_probes", "copy_number", "minor_copy_number")),
    ]
    yield "##gff-version 3\n"
    yield as_lines(
        calls.select(
            each_name(calls, "chrom", lambda name: quote(name, safe=":^*$@!+?|")),
            source=pl.lit("parsicnv"),
            type="copy_number_" + STATE,
            start=START + 1,
            end=END,
            **dict.fromkeys(("score", "strand", "phase"), pl.lit(".")),
            attributes=pl.concat_str(attributes, separator=";", ignore_nulls=True),
        )
    )


def _calls(content: Content) -> pl.DataFrame:
    return in_genome_order(content.segments.filter(STATE != "neutral"))
