"""Reading annotation: genes, transposons, cytobands and plain regions."""

import re
from urllib.parse import unquote

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import KNOWN, ROLES
from parsicnv.io.read.formats import Format, shows, traits
from parsicnv.io.read.places import PLACE, Coordinates, warn_of_unplaced
from parsicnv.io.read.roles import assign, require_place
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.reader import Table, open_table
from parsicnv.io.table.source import FilePath, Source, naming_file

_USUAL = {role: ROLES[role] for role in ("chrom", "start", "end", "position", "location")} | {
    "name": ("name", "genename", "genesymbol", "gene", "symbol", "name2", "repname", "label", "gaptype"),
    "id": ("id", "geneid", "genestableid"),
    "type": ("type", "featuretype"),
    "strand": ("strand",),
}
_BED = {"chrom": "1", "start": "2", "end": "3", "name": "4"}
_TAIR = {
    "name": "transposonname",
    "start": "transposonminstart",
    "end": "transposonmaxend",
    "strand": "orientationis5prime",
    "superfamily": "transposonsuperfamily",
    "family": "transposonfamily",
}
_GFF = {"chrom": "1", "type": "3", "start": "4", "end": "5", "strand": "7", "attributes": "9"}
# The title is the features' type, where no column gives one.
_FORMATS = (
    Format("transposable_element", ("transposonname",), _TAIR, one_based=True),
    Format("cytoband", ("giestain",), {"stain": "giestain"}),
    Format("cytoband", ("stains",), _BED | {"stain": "5"}),
    Format("region", ("shape:..tii...*", "suffix:(gff3?|gtf) !header"), _GFF, one_based=True),
    Format("region", ("!header",), _BED | {"strand": "6"}),
    Format("region", ("header",)),
)
_STRANDS = {"+": "+", "-": "-", "true": "+", "false": "-", "1": "+", "-1": "-"}
_TEXT = ("name", "id", "type", "strand")
_FURTHER = ("superfamily", "family", "stain")
_STAIN = re.compile(r"gneg|gpos\d*|acen|gvar|stalk")
_REFSEQ_HUMAN = {f"NC_{number:06}": str(number) for number in range(1, 23)} | {
    "NC_000023": "X",
    "NC_000024": "Y",
    "NC_012920": "MT",
}


def read_features(path: FilePath) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `name`, `id`, `type` and `strand`, with null for what the file does not tell.

    Reads GFF3, GTF, BED, UCSC's cytobands (adding `stain`), TAIR's transposons (adding `superfamily` and
    `family`) and any table whose header names a chromosome, a start and an end.
    """
    with naming_file(path):
        table = _open(Source.of(path))
        table.require_rows()
        format = _recognise(table, path)
        roles = assign(table, _USUAL | {role: (name,) for role, name in format.columns.items()}, {})
        if format.columns is _TAIR and "name" in roles:
            roles["chrom"] = roles["name"]
            roles.pop("location", None)
        require_place(table, roles, hint=False)
        kind: Kind = "text"
        texts = {role: (roles[role], kind) for role in (*_TEXT, *_FURTHER, "attributes") if role in roles}
        pattern = r"(?i)^\s*AT(.)TE" if format.columns is _TAIR else None
        coordinates = Coordinates(table, roles, format.one_based, chrom_pattern=pattern)
        frame = coordinates.read(texts)
        coordinates.refuse_reversed(frame)
        warn_of_unplaced(frame, path)
        frame = frame.drop_nulls("chrom")
        if frame.is_empty():
            raise InputError("no feature has a chromosome and a position")
        if texts:
            frame = frame.with_columns(pl.col(*texts).str.strip_chars().replace(["", "."], None))
        return _described(frame, format)


def _open(source: Source) -> Table:
    table = open_table(source, known=KNOWN | set(_TAIR.values()))
    if table.preamble.startswith("##gff") and (end := re.search(rb"\n(##FASTA|>)", text := source.read())):
        return open_table(Source(text[: end.start() + 1]))
    return table


def _recognise(table: Table, path: FilePath) -> Format:
    found = traits(table, path)
    if shows(found, "above:vcf"):
        raise InputError("this is a VCF file; features are read from GFF3, GTF, BED and plain tables")
    if not table.has_header and len(table.names) >= 5 and any(map(_STAIN.fullmatch, table.top(4))):
        found += "\nstains"
    return next(format for format in _FORMATS if any(shows(found, sign) for sign in format.signs))


def _described(frame: pl.DataFrame, format: Format) -> pl.DataFrame:
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(role) for role in _TEXT if role not in frame.columns
    )
    if "attributes" in frame.columns:
        frame = _with_attributes(frame)
    chrom, name = pl.col("chrom"), pl.col("name")
    if format.columns is _TAIR:
        chrom = ("Chr" + chrom).alias("chrom")
    return frame.select(
        chrom,
        *PLACE[1:],
        pl.coalesce(name, "id"),
        pl.coalesce("id", name),
        pl.col("type").fill_null(format.title),
        pl.col("strand").str.to_lowercase().replace_strict(_STRANDS, default=None, return_dtype=pl.String),
        *(role for role in _FURTHER if role in frame.columns),
    )


def _with_attributes(frame: pl.DataFrame) -> pl.DataFrame:
    """Names and ids from GFF3's `tag=value` or GTF's `tag "value"`."""

    def first(*tags: str) -> pl.Expr:
        return pl.coalesce(
            pl.col("attributes").str.extract(rf'(?:^|;)\s*{tag}[= ]"?([^;"]+)') for tag in tags
        )

    is_gene = pl.col("type").str.ends_with("gene")
    frame = frame.with_columns(
        name=first("Name", "gene_name", "gene"),
        id=pl.when(is_gene).then(first("gene_id", "ID")).otherwise(first("ID", "transcript_id", "gene_id")),
    )
    return frame.with_columns(
        _named_chromosomes(frame), *(_unescaped(frame[name]) for name in ("name", "id"))
    )


def _named_chromosomes(frame: pl.DataFrame) -> pl.Series:
    """NCBI calls chromosomes by accession; their own rows give the usual names, and we know the human."""
    names = {name: unquote(name) for name in cells.distinct(frame["chrom"])}
    names |= {name: _REFSEQ_HUMAN[name[:9]] for name in names if name.partition(".")[0] in _REFSEQ_HUMAN}
    whole = frame.filter(pl.col("chrom").str.starts_with("NC_"), pl.col("type") == "region")
    stated = whole.select(
        "chrom", pl.col("attributes").str.extract(r"(?:^|;)chromosome=([^;]+)")
    ).drop_nulls()
    return frame["chrom"].replace(names | dict(stated.iter_rows()))


def _unescaped(column: pl.Series) -> pl.Series:
    escaped = column.filter(column.str.contains("%", literal=True)).unique()
    return column.replace({text: unquote(text) for text in escaped}) if len(escaped) else column
