"""A sample's data as blocks of text, which data.js unpacks when the sample is opened."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from parsicnv.data.layout import Layout

LEVEL_STEPS = 500
"""Log-ratios are kept as 16-bit multiples of one over this."""
MISSING = -(2**15)

# Higher levels save a few percent and take several times as long.
_EFFORT = 2
_SEGMENT_COLUMNS = r"^(start|end|state|n_probes|log2)$"


class Packer:
    """Samples on the same array share one block of positions."""

    def __init__(self) -> None:
        self._places: set[str] = set()

    def blocks(
        self,
        number: int,
        probes: pl.DataFrame,
        segments: pl.DataFrame,
        calls: pl.DataFrame,
        texts: Mapping[str, object],
    ) -> Iterator[tuple[str, str]]:
        """Each block's id and text. The probes are in genome order."""
        layout = Layout([probes])
        steps = np.diff(np.add(*layout.place(probes)) // 2, prepend=0).astype("<f8")
        places = f"places-{hashlib.sha256(steps.data).hexdigest()[:16]}"
        if places not in self._places:
            self._places.add(places)
            yield places, _packed(_planes(steps))
        chrom = pl.col("chrom").cast(pl.Enum(layout.names)).to_physical()
        chromosomes = {
            "name": layout.names,
            "offset": layout.edges[:-1].astype(int),
            "length": layout.lengths,
        }
        summary = {
            "chromosomes": _columns(pl.DataFrame(chromosomes)),
            "segments": _columns(segments.select(chrom, pl.col(_SEGMENT_COLUMNS))),
            "calls": _columns(calls.with_columns(chrom)),
            **{name: json.dumps(text) for name, text in {**texts, "places": places}.items()},
        }
        yield (
            f"summary-{number}",
            _packed(("{" + ",".join(f'"{k}":{v}' for k, v in summary.items()) + "}").encode()),
        )
        yield f"probes-{number}", _packed(b"".join(map(_planes, _probe_arrays(probes))))


def _probe_arrays(probes: pl.DataFrame) -> list[NDArray[Any]]:
    """The level, the state and, where there are any, the probabilities of loss and gain in percent."""
    level = (pl.col("centered") * LEVEL_STEPS).round().clip(MISSING + 1, -MISSING - 1).fill_nan(None)
    percents = (pl.col("^p_(loss|gain)$").fill_nan(0).fill_null(0) * 100).round().cast(pl.UInt8)
    columns = probes.select(
        level.fill_null(MISSING).cast(pl.Int16), pl.col("state").to_physical().cast(pl.UInt8), percents
    )
    order = [name for name in ("centered", "state", "p_loss", "p_gain") if name in columns.columns]
    return [columns[name].to_numpy() for name in order]


def _columns(frame: pl.DataFrame) -> str:
    """A JSON object with a list for each column."""
    plain = frame.with_columns(cs.float().round_sig_figs(4), cs.enum().cast(pl.String))
    return plain.select(pl.all().implode()).write_ndjson()


def _planes(values: NDArray[Any]) -> bytes:
    """All first bytes, then all second bytes: they compress far better apart."""
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1).T.tobytes()


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, _EFFORT)).decode()
