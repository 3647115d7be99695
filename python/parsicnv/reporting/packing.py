"""The report's data as compressed blocks of text, which data.js unpacks when they are needed."""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Generator, Iterator
from typing import Any, Final, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from parsicnv.analysis.recurrence import frequency
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.layout import Layout
from parsicnv.data.sample import Floats, Indices
from parsicnv.plot.pixels import highest_by_column
from parsicnv.results.result import Result


class Encoding(NamedTuple):
    """Numbers are stored as whole steps, as fine as a plot can show them."""

    level_steps: int = 100
    level_zero: int = 128
    """The stored value of a log-ratio of 0. With it, most probes differ only in their lower byte."""
    missing: int = -(2**15)
    share_steps: int = 100
    """Probabilities and allele fractions are stored in percent."""


class Block(NamedTuple):
    id: str
    text: str


ENCODING: Final = Encoding()

# So many probes on each side of a breakpoint are always kept. They are those that a click on a call shows.
FLANKING_PROBES: Final = 20

_FREQUENCY_COLUMNS = 1400
_GENE_COLUMNS = r"^(name|id|strand|start|end)$"


class Packer:
    """All samples are placed on one layout, and those on the same array share one block of positions.

    A sample with more than `most_probes` keeps them at even steps, and keeps all near each breakpoint.
    """

    def __init__(self, layout: Layout, most_probes: int) -> None:
        self._layout, self._most_probes = layout, most_probes
        self._written: set[str] = set()

    def cohort(self, samples: pl.DataFrame, segments: pl.DataFrame, genes: pl.DataFrame | None) -> Block:
        layout = self._layout
        chromosomes = {
            "name": layout.names,
            "key": list(map(chrom_key, layout.names)),
            "offset": layout.edges[:-1],
            "length": layout.lengths,
        }
        return _json_block(
            "whole-cohort",
            samples=_columns(samples, digits=6),
            chromosomes=pl.DataFrame(chromosomes).select(pl.all().implode()).write_ndjson(),
            frequency=_columns(self._frequency(segments, samples.height)) if samples.height > 1 else "null",
            genes="null" if genes is None else _columns(self._genes(genes)),
        )

    def segments(self, number: int, segments: pl.DataFrame) -> Block:
        """They stand apart from the probes, since a search across the cohort reads them all."""
        # The page finds each call's genes itself, which spares listing thousands of them in every sample.
        numbered = segments.drop("sample", "genes", strict=False).with_columns(
            chrom=self._layout.numbers(segments)
        )
        return _json_block(f"segments-{number}", segments=_columns(numbered))

    def sample(self, number: int, result: Result, alleles: pl.DataFrame | None, html: str) -> Iterator[Block]:
        x, rows = self._placed(result.probes)
        stride, is_near = self._stride(len(x)), np.zeros(len(x), np.bool_)
        if stride > 1:
            edges = np.searchsorted(x, np.concatenate(self._layout.place(result.segments)))
            is_near[np.add.outer(edges, np.arange(-FLANKING_PROBES, FLANKING_PROBES)).clip(0, len(x) - 1)] = (
                True
            )
            rows = rows[is_near | (np.arange(len(x)) % stride == 0)]
            yield _array_block(f"near-breakpoint-{number}", [is_near])
        level = pl.col("centered").fill_nan(None) * ENCODING.level_steps + ENCODING.level_zero
        level = level.round().clip(ENCODING.missing + 1, -ENCODING.missing - 1).fill_null(ENCODING.missing)
        shares = [_in_steps(name) for name in ("p_loss", "p_gain") if name in result.probes.columns]
        columns = result.probes.select(
            level.cast(pl.Int16), pl.col("state").to_physical().cast(pl.UInt8), *shares
        )
        yield _array_block(f"probes-{number}", [column.to_numpy()[rows] for column in columns])
        positions = {"probes": (yield from self._positions(x))}
        if alleles is not None:
            sites = alleles.gather_every(self._stride(alleles.height))
            (x, rows), fractions = self._placed(sites), sites.select(_in_steps("baf"))
            yield _array_block(f"alleles-{number}", [fractions.to_series().to_numpy()[rows]])
            positions["alleles"] = yield from self._positions(x)
        yield _json_block(
            f"details-{number}", positions=json.dumps(positions), stride=str(stride), html=json.dumps(html)
        )

    def _stride(self, count: int) -> int:
        return max(math.ceil(count / self._most_probes), 1)

    def _placed(self, frame: pl.DataFrame) -> tuple[Floats, Indices]:
        """The rising x of the rows that lie on the layout, and those rows. The others sort to the end."""
        x = np.add(*self._layout.place(frame)) // 2
        rows = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
        return x[rows], rows

    def _positions(self, x: Floats) -> Generator[Block, None, str]:
        """Yields the block of these positions unless it is written already, and returns its id."""
        steps = np.diff(x, prepend=0).astype("<f8")
        name = f"positions-{hashlib.sha256(steps.data).hexdigest()[:16]}"
        if name not in self._written:
            self._written.add(name)
            yield _array_block(name, [steps])
        return name

    def _frequency(self, segments: pl.DataFrame, n_samples: int) -> pl.DataFrame:
        """The highest number of samples with a loss, and with a gain, in each column of the plot."""
        # The page shows no significance, so it needs no rotations.
        track = frequency(segments, n_samples=n_samples, rotations=1).track
        limits, (start, end) = (0, self._layout.edges[-1]), self._layout.place(track)
        counts = {state: track[f"n_{state}"].cast(pl.Float64).to_numpy() for state in ("loss", "gain")}
        return pl.DataFrame(
            {
                state: highest_by_column(limits, start, end, own, _FREQUENCY_COLUMNS)
                for state, own in counts.items()
            }
        ).cast(pl.Int64)

    def _genes(self, genes: pl.DataFrame) -> pl.DataFrame:
        """The named genes on the layout's chromosomes, in its order. Rows of one gene are merged."""
        name = pl.coalesce(pl.col("^(name|id)$").cast(pl.String), pl.lit(None, pl.String))
        numbered = genes.select(pl.col(_GENE_COLUMNS), chrom=self._layout.numbers(genes)).with_columns(
            name=name
        )
        named = numbered.filter(pl.col("chrom") >= 0).drop_nulls("name")
        merged = named.group_by(pl.exclude("start", "end")).agg(pl.min("start"), pl.max("end"))
        return merged.sort("chrom", "start", pl.exclude("chrom", "start"))


def _in_steps(share: str) -> pl.Expr:
    return (pl.col(share).fill_nan(0).fill_null(0).clip(0, 1) * ENCODING.share_steps).round().cast(pl.UInt8)


def _columns(frame: pl.DataFrame, digits: int = 4) -> str:
    """A JSON object with a list for each column."""
    plain = frame.with_columns(cs.float().round_sig_figs(digits), cs.enum().cast(pl.String))
    return plain.select(pl.all().implode()).write_ndjson()


def _json_block(name: str, **fields: str) -> Block:
    """A JSON object whose fields are JSON already. Higher effort saves a few percent in far more time."""
    text = "{" + ",".join(f'"{key}":{value}' for key, value in fields.items()) + "}"
    return Block(name, base64.b64encode(zlib.compress(text.encode(errors="replace"), 3)).decode())


def _array_block(name: str, arrays: list[NDArray[Any]]) -> Block:
    """Stores each array's first bytes, then its second bytes and so on, which compress far better apart."""
    # Noise does not repeat itself, so only runs are looked for.
    compressor, content = zlib.compressobj(strategy=zlib.Z_RLE), b""
    for values in arrays:
        for plane in values.view(np.uint8).reshape(len(values), values.itemsize).T:
            content += compressor.compress(plane.tobytes()) + compressor.flush(zlib.Z_BLOCK)
    return Block(name, base64.b64encode(content + compressor.flush()).decode())
