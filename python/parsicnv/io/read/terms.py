"""Reading which genes have which functional terms."""

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import first_of
from parsicnv.io.read.roles import describe_columns
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, Table, cells, naming_file

_NAMES = {
    "gene": "gene geneid genestableid ensemblgeneid locus locusid locusname agi genename genesymbol symbol",
    "term": "term termname goterm gotermname goname goslim goslimterm pathway category function",
    "term_id": "termid goid gotermaccession goaccession pathwayid go goids goterms terms",
    "qualifier": "qualifier",
}
_KNOWN = {name for names in _NAMES.values() for name in names.split()}
_GAF = {"gene": 1, "symbol": 2, "qualifier": 3, "term": 4, "synonyms": 10}
_GO_ID = r"GO:\d{7}"


def read_terms(path: FilePath) -> pl.DataFrame:
    """One row for each `gene` and `term`, from a GAF file or a table.

    A table's header names the gene and the term; where it has terms' names and ids, the ids become `term_id`.
    Without such a header the genes come first, beside GO ids or one other column. GAF gives each gene's
    symbol and synonyms as `aliases`. Statements with the qualifier NOT are left out.
    """
    with naming_file(path):
        table, roles = _open(Source.of(path))
        text = table.read({role: (column, "text") for role, column in roles.items()})
        tidy = (pl.col(role).str.replace_all(r"\s+", " ").str.strip_chars() for role in roles)
        terms = text.select(pl.when(~cells.missing(cell)).then(cell) for cell in tidy)
        if "qualifier" in roles:
            terms = terms.filter(~pl.col("qualifier").str.contains(r"(^|\|)NOT(\||$)").fill_null(False))
        if "term_id" in roles:
            terms = terms.with_columns(pl.coalesce("term", "term_id"))
        terms = terms.drop_nulls(["gene", "term"]).unique(["gene", "term"], keep="first", maintain_order=True)
        if terms.is_empty():
            raise InputError("no row has both a gene and a term")
        if roles is _GAF:
            aliases = pl.concat_str("symbol", "synonyms", separator="|", ignore_nulls=True).str.split("|")
            return terms.select("gene", "term", aliases=aliases)
        # One cell may list all of a gene's GO ids.
        term = pl.col("term")
        listed = pl.when(term.str.contains(rf"^({_GO_ID}[,;| ]*)+$")).then(term.str.extract_all(_GO_ID))
        return terms.select("gene", listed.otherwise(pl.concat_list(term)), "^term_id$").explode("term")


def _open(source: Source) -> tuple[Table, dict[str, int]]:
    """The table and the column for each role, found by the header or else by the content."""
    table = open_table(source, known=_KNOWN)
    found = {role: first_of(table.keys, names.split()) for role, names in _NAMES.items()}
    roles = {role: column for role, column in found.items() if column is not None}
    if "term" not in roles and "term_id" in roles:
        roles["term"] = roles.pop("term_id")
    if "gene" in roles and "term" in roles:
        return table, roles
    bare = open_table(source, header=False)
    bare.require_rows()
    filled = [column for column in range(len(bare.names)) if bare.top(column)]
    go_ids = [column for column in filled if any(cell.startswith("GO:") for cell in bare.top(column))]
    if go_ids[:1] == [_GAF["term"]] and len(bare.names) > _GAF["synonyms"]:
        return bare, _GAF
    if len(filled) == 2 or (go_ids and len(filled) > 2):
        term = (go_ids or filled[1:])[0]
        return bare, {"gene": next(column for column in filled if column != term), "term": term}
    raise InputError(
        f"this is no GAF file, and no table with the columns gene and term; {describe_columns(table)}"
    )
