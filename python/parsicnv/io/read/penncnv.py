"""Reading the calls that PennCNV writes, one a line, as in a `.rawcnv` file."""

import re

import polars as pl

from parsicnv.data.chromosomes import likely_sex_chromosomes
from parsicnv.data.frames import STATE
from parsicnv.errors import InputError
from parsicnv.io.table import Source

# A spreadsheet may have put commas, semicolons or quotes between the fields.
_GAP = r'[\s,;"]+'
_CALL = _GAP.join(
    [
        r'^"?(?<chrom>[^\s:]+):(?<start>\d{1,15})-(?<end>\d{1,15})',
        r"numsnp=(?<n_probes>\d{1,15})",
        r"length=[\d,]+",
        r"state\d,cn=(?<copy_number>\d{1,3})",
        rf"(?<sample>.+?)(?:{_GAP}startsnp=|{_GAP}conf=|$)",
    ]
)


def read_penncnv_calls(source: Source) -> pl.DataFrame:
    """The calls with `state`, `n_probes`, `copy_number` and `loh`. Samples are named after signal files."""
    lines = source.numbered_lines().filter(~pl.col("text").str.contains(r'^(#|NOTICE:|[\s,;"]*$)'))
    calls = lines["text"].str.extract_groups(_CALL).struct.unnest()
    calls = calls.with_columns(pl.exclude("chrom", "sample").cast(pl.Int64))
    if len(faulty := lines.filter(calls["chrom"].is_null() | (calls["end"] < calls["start"].clip(1)))):
        raise InputError(f"line {faulty['line'][0]}: {faulty['text'][0][:60]!r} is not a call of PennCNV")
    copies = pl.col("copy_number")
    # Only changes are listed: two copies are a gain on a man's X, and elsewhere a loss of heterozygosity.
    on_sex_chromosome = pl.col("chrom").is_in(list(likely_sex_chromosomes(calls["chrom"].unique().to_list())))
    state = (
        pl.when(copies < 2).then(pl.lit("loss")).when((copies > 2) | on_sex_chromosome).then(pl.lit("gain"))
    )
    calls = calls.select(
        pl.col("sample").replace(_sample_names(calls["sample"].unique().to_list())),
        "chrom",
        (pl.col("start") - 1).clip(0),
        "end",
        state.otherwise(pl.lit("neutral")).cast(STATE).alias("state"),
        "n_probes",
        copies,
    )
    is_loh = calls["state"] == "neutral"
    return calls.with_columns(loh=is_loh | (copies == 1)) if is_loh.any() else calls


def _sample_names(files: list[str]) -> dict[str, str]:
    """The files without their folders and suffixes, unless only those tell them apart."""
    names = {file: re.sub(r"^.*[/\\]|(\.(txt|tsv|csv|gz))+$", "", file) or file for file in files}
    return names if len(set(names.values())) == len(files) else {}
