"""Reading annotation: genes, transposons, cytobands and plain regions."""

import re
from urllib.parse import unquote

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import KNOWN, ROLES
from parsicnv.io.read.formats.base import BED_COLUMNS, Format, Traits, first_match
from parsicnv.io.read.places import PLACE, Coordinates, drop_unplaced
from parsicnv.io.read.roles import assign, require_place
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Kind, Source, Table, cells, naming_file

_USUAL_NAMES = {role: ROLES[role] for role in ("chrom", "start", "end", "position", "location")} | {
    "name": ("name", "genename", "genesymbol", "gene", "symbol", "name2", "repname", "label", "gaptype"),
    "id": ("id", "geneid", "genestableid"),
    "type": ("type", "featuretype"),
    "strand": ("strand",),
}
_BED = BED_COLUMNS | {"name": "4"}
_TAIR = {
    "name": "transposonname",
    "start": "transposonminstart",
    "end": "transposonmaxend",
    "strand": "orientationis5prime",
    "superfamily": "transposonsuperfamily",
    "family": "transposonfamily",
}
_GFF = {"chrom": "1", "type": "3", "start": "4", "end": "5", "strand": "7", "attributes": "9"}
# UCSC's database tables are published without a header, and most begin with an index column called bin.
_UCSC_BED = {"chrom": "2", "start": "3", "end": "4", "name": "5", "strand": "7"}
_UCSC_GAPS = _UCSC_BED | {"name": "8"}
_UCSC_GENES = {"id": "2", "chrom": "3", "strand": "4", "start": "5", "end": "6", "name": "13"}
_REFFLAT = _UCSC_GENES | {"name": "1"}
_UCSC_REPEATS = {"chrom": "6", "start": "7", "end": "8", "strand": "10", "name": "11", "family": "13"}


def _has_stains(file: Traits) -> bool:
    return file.has_shape(".....+") and any(map(_STAIN.fullmatch, file.table.top(4)))


def _is_interval_list(file: Traits) -> bool:
    """Picard's list of targets is like BED, but 1-based, with the strand before the name."""
    return file.has_shape(".ii.*") and (file.starts_with(r"@(HD|SQ)\s") or file.has_suffix("interval_list"))


def _is_gff(file: Traits) -> bool:
    return file.has_shape("..tii...*") or (file.has_suffix("gff3?|gtf") and not file.table.has_header)


# A format's title is the features' type, where no column gives one.
_FORMATS = (
    Format("transposable_element", lambda file: file.has_columns("transposonname"), _TAIR, one_based=True),
    Format("cytoband", lambda file: file.has_columns("giestain"), {"stain": "giestain"}),
    Format("cytoband", _has_stains, _BED | {"stain": "5"}),
    Format("region", _is_interval_list, BED_COLUMNS | {"strand": "4", "name": "5"}, one_based=True),
    Format("region", _is_gff, _GFF, one_based=True),
    Format("gap", lambda file: file.has_shape("itii.t.t.*"), _UCSC_GAPS),
    Format("region", lambda file: file.has_shape("itii.*"), _UCSC_BED),
    Format("transcript", lambda file: file.has_shape("itt[t_]iiiii.*"), _UCSC_GENES),
    Format("transcript", lambda file: file.has_shape("ttt[t_]iiiii.*"), _REFFLAT),
    Format("transcript", lambda file: file.has_columns("txstart", "name2"), {"name": "name2", "id": "name"}),
    Format("gene", lambda file: file.has_columns("chromosomescaffoldname"), one_based=True),
    Format("repeat", lambda file: file.has_shape("iiiiitii.[t_]ttt.*"), _UCSC_REPEATS),
    Format("region", lambda file: file.starts_with_locations, {"location": "1", "name": "2"}),
    Format("region", lambda file: not file.table.has_header, _BED | {"strand": "6"}),
    Format("region", lambda file: file.starts_with(r"@(HD|SQ)\s"), one_based=True),
    Format("region"),
)
_STRANDS = {"+": "+", "-": "-", "true": "+", "false": "-", "1": "+", "-1": "-"}
_STANDARD_TEXT = ("name", "id", "type", "strand")
_FURTHER_TEXT = ("superfamily", "family", "stain")
_NAMES_TO_JUDGE = 1_000
_STAIN = re.compile(r"gneg|gpos\d*|acen|gvar|stalk")
_REFSEQ_HUMAN = {f"NC_{number:06}": str(number) for number in range(1, 23)} | {
    "NC_000023": "X",
    "NC_000024": "Y",
    "NC_012920": "MT",
}


def read_features(path: FilePath) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `name`, `id`, `type` and `strand`, with null for what the file does not tell.

    Reads GFF3, GTF, BED, UCSC's tables (cytobands add `stain`), TAIR's transposons (adding `superfamily`
    and `family`) and any table whose header names a chromosome, a start and an end.
    """
    with naming_file(path):
        table = _open(Source.of(path))
        table.require_rows()
        file = Traits(table, path)
        if file.is_vcf:
            raise InputError("this is a VCF file; features are read from GFF3, GTF, BED and plain tables")
        format = first_match(_FORMATS, file)
        roles = assign(table, _USUAL_NAMES | {role: (name,) for role, name in format.columns.items()}, {})
        if format.columns is _TAIR and "name" in roles:
            roles["chrom"] = roles["name"]
            roles.pop("location", None)
        require_place(table, roles)
        kind: Kind = "text"
        texts = {
            role: (roles[role], kind)
            for role in (*_STANDARD_TEXT, *_FURTHER_TEXT, "attributes")
            if role in roles
        }
        pattern = r"(?i)^\s*AT(.)TE" if format.columns is _TAIR else None
        coordinates = Coordinates(table, roles, format.one_based, chrom_pattern=pattern)
        frame = coordinates.read(texts)
        coordinates.refuse_reversed(frame)
        frame = drop_unplaced(frame, path, "feature")
        if texts:
            frame = frame.with_columns(pl.col(*texts).str.strip_chars().replace(["", "."], None))
        return _with_standard_columns(frame, format)


def _open(source: Source) -> Table:
    """GFF3 may end with the sequences themselves, which are cut off."""
    table = open_table(source, known=KNOWN | set(_TAIR.values()))
    if table.preamble.startswith("##gff") and (end := re.search(rb"\n(##FASTA|>)", text := source.read())):
        return open_table(Source(text[: end.start() + 1]))
    return table


def _with_standard_columns(frame: pl.DataFrame, format: Format) -> pl.DataFrame:
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(role) for role in _STANDARD_TEXT if role not in frame.columns
    )
    if "attributes" in frame.columns:
        frame = _with_attributes(frame)
    if frame["name"].head(_NAMES_TO_JUDGE).str.contains("ref|", literal=True).any():
        frame = frame.with_columns(_gene_symbols(pl.col("name")))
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
        *(role for role in _FURTHER_TEXT if role in frame.columns),
    )


def _gene_symbols(name: pl.Expr) -> pl.Expr:
    """The genes among Agilent's names for a target, as in `ref|ERBB2,ref|NM_004448,ens|ENST00000269571`."""
    symbols = name.str.extract_all(r"ref\|[^,]+").list.eval(
        pl.element().filter(~pl.element().str.contains(r"\|[NX][MR]_")).str.strip_prefix("ref|")
    )
    is_listed = name.str.contains("|", literal=True)
    return pl.when(is_listed).then(symbols.list.join(",").replace("", None)).otherwise(name)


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
    """NCBI calls chromosomes by accession; their own rows give the usual names. Human ones need none."""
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
