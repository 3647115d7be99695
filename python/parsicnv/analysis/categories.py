"""Sorts features into the categories that `enrich` tests."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parsicnv.data.frames import require_columns
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError, listed

# Ensembl and NCBI put the kind of feature before its id.
_ID_PREFIX = r"^gene[:-]"


@dataclass(frozen=True, eq=False)
class Categories:
    """Which features belong to which categories. A feature may belong to several."""

    table: pl.DataFrame
    """One row a category: its name as `category`, and perhaps a `term_id`."""
    features: pl.DataFrame
    feature: Indices
    category: Indices
    """With `feature`, the rows of each membership."""


def by_column(features: pl.DataFrame, column: str) -> Categories:
    require_columns(features, [column], "the features")
    features = features.filter(pl.col(column).is_not_null())
    if features.is_empty():
        raise InputError(f"no feature has a {column}; name another column to sort them by, or give terms")
    members = features.select(category=pl.col(column).cast(pl.String)).with_row_index("feature")
    return _categories(features, members)


def by_terms(features: pl.DataFrame, terms: pl.DataFrame) -> Categories:
    """Genes that have a term. All of a gene's rows on one chromosome, such as its exons, make one feature."""
    if not isinstance(terms, pl.DataFrame):
        raise InputError("terms must be a frame with gene and term; read a file with read_terms first")
    require_columns(terms, ["gene", "term"], "the terms")
    terms = terms.cast({"gene": pl.String, "term": pl.String}).drop_nulls(["gene", "term"])
    labels = [column for column in ("id", "name") if column in features.columns]
    place = "chrom", "start", "end", pl.int_range(pl.len()).alias("row")
    keyed = [features.select(*place, key=_key(pl.col(column))) for column in labels]
    if not keyed:
        raise InputError("the features have no name or id by which to find their terms")
    places = pl.concat(keyed).drop_nulls("key")
    genes = _known_names(terms, places["key"]).join(places, on="key")
    if genes.is_empty():
        theirs, ours = listed(terms["gene"].unique(maintain_order=True)), listed(places["key"])
        raise InputError(f"the terms and the features have no gene in common: {theirs} against {ours}")
    # A gene is known by its first row, whether the terms use its name, its id or both.
    genes = genes.with_columns(pl.min("row").over("key", "chrom"))
    spans = genes.group_by("row").agg(pl.first("chrom"), pl.min("start"), pl.max("end")).sort("row")
    members = genes.select("gene", feature=pl.col("row").rank("dense") - 1).unique().join(terms, on="gene")
    return _categories(spans, members.select("feature", pl.col("term").alias("category"), "^term_id$"))


def _known_names(terms: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """Each gene with the first of its names that the features use."""
    genes = terms.unique("gene", keep="first", maintain_order=True)
    names = [genes.select("gene", key="gene")]
    if "aliases" in terms.columns:
        names.append(genes.select("gene", key="aliases").explode("key"))
    found = pl.concat(names).with_columns(_key(pl.col("key"))).filter(pl.col("key").is_in(known.implode()))
    return found.unique("gene", keep="first")


def _key(name: pl.Expr) -> pl.Expr:
    return name.cast(pl.String).str.replace(_ID_PREFIX, "").str.to_uppercase()


def _categories(features: pl.DataFrame, members: pl.DataFrame) -> Categories:
    table = members.drop("feature").group_by("category").min().sort("category")
    numbers = pl.col("category").cast(pl.Enum(table["category"])).to_physical()
    pairs = members.select(numbers.cast(pl.Int64) * features.height + pl.col("feature")).to_series()
    category, feature = np.divmod(pairs.unique().sort().to_numpy(), features.height)
    return Categories(table, features, feature, category)
