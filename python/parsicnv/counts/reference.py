"""A reference of normal samples: making, saving and opening one."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Final, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv import _core
from parsicnv.counts.bins import (
    COVARIATES,
    PLACE,
    SIGNAL_NOUNS,
    Layout,
    as_bins,
    has_values,
    off_target_bins,
    require_same_bins,
    signal_of,
    signal_values,
    sorted_bins,
    stated_x_copies,
)
from parsicnv.data.frames import Probes, natural_key
from parsicnv.data.genome import Genome
from parsicnv.data.probes import sample_name, split_samples
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed
from parsicnv.files.atomic import replacing
from parsicnv.preprocess.prepare import naming
from parsicnv.runtime.threads import Progress, runner_for

REFERENCE_FORMAT_VERSION: Final = 2
NORMALS_SCHEMA: Final[dict[str, pl.DataType]] = {
    "sample": pl.String(),
    "status": pl.String(),
    "x_copies": pl.Int64(),
    "noise": pl.Float64(),
    "changed": pl.Float64(),
}

_HEADER = "parsicnv-reference.json"
_TABLES = ("level", "spread", "patterns", "shares", "loadings", "deviations", "spreads_without")
_STATUS = {
    _core.NormalVerdict.Used: "used",
    _core.NormalVerdict.Empty: "empty",
    _core.NormalVerdict.Noisy: "noisy",
    _core.NormalVerdict.Aberrant: "aberrant",
}
_REASONS = {
    "empty": "too few bins with reads or values",
    "noisy": "far noisier than the others",
    "aberrant": "far more changes than the others",
    "repeated": "the same values as another",
}
# A sample is one of the normals if it has the same values in this share of some evenly spaced bins.
_FINGERPRINT_BINS = 512
_SAME_SAMPLE = 0.8

type Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """What normal samples show in each bin: its level, its noise, and the patterns that they share.

    Make one with `Reference.fit`, or open one with `load_reference`.

    Attributes:
        signal: The column that it was made from: `count`, `depth` or `log2`.
        bins: `chrom`, `start`, `end`, and `gc`, `mappability`, `gene` and `target` where they are known.
        normals: A row for each normal: `sample`; `status`, which is `used` or why it was set aside;
            `x_copies`; `noise`; and `changed`, the share of its bins in changes of its own.
        doubles_all_of_x: Whether it has normals with one X, and was made without knowing the
            pseudoautosomal regions. It then expects too many reads in them.
    """

    signal: str
    bins: pl.DataFrame
    normals: pl.DataFrame
    tables: _core.ReferenceTables
    fingerprints: Singles
    doubles_all_of_x: bool

    @classmethod
    def fit(
        cls,
        normals: Probes | Iterable[Probes],
        *,
        genome: Genome | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """The reference of one normal sample or of many, of either sex, all on the same bins.

        Args:
            normals: A frame with `sample`, `chrom`, `start`, `end` and `count`, `depth` or `log2`. Or several
                frames, of which a generator needs to hold only one at a time.
            genome: Names the sex chromosomes and their pseudoautosomal regions. Its `reference_sex`, or its
                `sex` by the normals' names, tells their sex where all have the same.
            threads: By default all cores. The result does not depend on it.
            progress: Called now and then with the share of the work that is done.
        """
        runner = runner_for(threads, progress)
        signal, bins, found = _collect(_samples(normals))
        # Sorting by content makes the result the same in any order, and shows a normal that was given twice.
        found.sort(key=lambda normal: (normal.digest, normal.name))
        distinct = {normal.digest: normal for normal in reversed(found)}
        kept = list(distinct.values())
        stated_x = stated_x_copies(bins, [normal.name for normal in kept], genome)
        fitted = _core.fit_reference(
            Layout.of(bins, signal, genome), [n.values for n in kept], stated_x, runner
        )
        rows: list[tuple[Any, ...]] = [
            (normal.name, _STATUS[report.verdict], report.x_copies, report.noise, report.changed)
            for normal, report in zip(kept, fitted.normals, strict=True)
        ]
        used = [_fingerprint(n.values) for n, row in zip(kept, rows, strict=True) if row[1] == "used"]
        rows += [(n.name, "repeated", None, None, None) for n in found if distinct[n.digest] is not n]
        rows.sort(key=lambda row: natural_key(row[0]))
        report = pl.DataFrame(rows, NORMALS_SCHEMA, orient="row").fill_nan(None)
        has_one_x = not report.filter(status="used", x_copies=1).is_empty()
        knows_regions = genome is not None and genome.pseudoautosomal is not None
        return cls(signal, bins, report, fitted.tables, np.array(used), has_one_x and not knows_regions)

    def __len__(self) -> int:
        """The number of normals that are used."""
        return len(self.fingerprints)

    def __repr__(self) -> str:
        return f"<{self.describe()}>"

    def describe(self) -> str:
        """What it was made from, and a line on each kind of normal that was set aside."""
        lines = [
            f"reference of {len(self)} normal{'s' * (len(self) > 1)}: {SIGNAL_NOUNS[self.signal]} in"
            f" {self.bins.height:,} bins, {np.isnan(self.tables.level).sum():,} of them masked"
        ]
        for status, reason in _REASONS.items():
            if names := self.normals.filter(status=status)["sample"].to_list():
                lines.append(f"set aside {listed(names)}: {reason}")
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        self._write(file := BytesIO())
        return _read, (BytesIO(file.getvalue()),)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the bins and of the numbers that the other tables follow from."""
        digest = hashlib.sha256(f"{self.signal}\n{self.bins.write_csv()}".encode())
        for table in (self.tables.level, self.tables.spread, self.tables.loadings, self.fingerprints):
            digest.update(table.tobytes())
        return digest.hexdigest()

    def member_like(self, values: Floats) -> int | None:
        """Which of the normals these values are, if any. Names do not tell: two files may share one."""
        own = _fingerprint(values.astype(np.float32))
        # Bins that are empty in both samples agree by chance.
        telling = (np.nan_to_num(self.fingerprints) != 0) | (np.nan_to_num(own) != 0)
        agreeing = np.isclose(self.fingerprints, own, rtol=1e-5, atol=0) & telling
        shares = agreeing.sum(axis=1) / np.maximum(telling.sum(axis=1), 1)
        return int(shares.argmax()) if len(self) > 1 and shares.max() >= _SAME_SAMPLE else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, which `load_reference` and `parsicnv call --reference` open."""
        with replacing(path) as draft, draft.open("wb") as file:
            self._write(file)

    def _write(self, file: IO[bytes]) -> None:
        header = {
            "version": REFERENCE_FORMAT_VERSION,
            "written_by": _core.__version__,
            "signal": self.signal,
            "doubles_all_of_x": self.doubles_all_of_x,
        }
        with zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has no date, so the same reference gives the same bytes.
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
            for name, frame in (("bins", self.bins), ("normals", self.normals)):
                frame.rechunk().write_parquet(parquet := BytesIO())
                archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), parquet.getvalue())
            for name in (*_TABLES, "fingerprints"):
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    np.save(entry, getattr(self.tables if name in _TABLES else self, name))


def is_reference(path: str | os.PathLike[str]) -> bool:
    """Whether the file is a saved reference, whole or cut short, and not a normal sample."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        # The name of an archive's first entry follows its first 30 bytes.
        return file.read(30 + len(_HEADER))[30:] == _HEADER.encode()


def load_reference(path: str | os.PathLike[str]) -> Reference:
    """Opens what `Reference.save` or `parsicnv reference` wrote."""
    try:
        with Path(path).open("rb") as file:
            if not is_reference(path):
                raise InputError("it is not a saved reference; make one with `parsicnv reference`")
            return _read(file)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile,
        pl.exceptions.PolarsError,
        EOFError,
        KeyError,
        NotImplementedError,
        TypeError,
        ValueError,
    ):
        raise InputError(f"{path}: the reference is damaged or cut short; copy or make it again") from None


def _read(file: IO[bytes]) -> Reference:
    with zipfile.ZipFile(file) as archive:
        header = json.loads(archive.read(_HEADER))
        if header["version"] > REFERENCE_FORMAT_VERSION:
            raise InputError(f"it needs a later parsicnv: version {header['written_by']} wrote it")
        bins, normals = (pl.read_parquet(archive.read(f"{name}.parquet")) for name in ("bins", "normals"))
        *tables, fingerprints = (np.load(archive.open(f"{name}.npy")) for name in (*_TABLES, "fingerprints"))
    reference = Reference(
        header["signal"],
        bins,
        normals,
        _core.ReferenceTables(*tables),
        fingerprints,
        header["doubles_all_of_x"],
    )
    reference.tables.check(Layout.of(bins, reference.signal, None))
    return reference


@dataclass(frozen=True, eq=False)
class _Normal:
    name: str
    values: Singles
    digest: bytes


def _samples(normals: Probes | Iterable[Probes]) -> Iterator[pl.DataFrame]:
    is_several = isinstance(normals, Iterator | Sequence) and not isinstance(normals, str)
    for frame in normals if is_several else [normals]:
        yield from map(sorted_bins, split_samples(as_bins(frame)))


def _collect(samples: Iterator[pl.DataFrame]) -> tuple[str, pl.DataFrame, list[_Normal]]:
    """The signal, the bins as the deepest normal describes them, and each normal's values."""
    found: list[_Normal] = []
    signal, first, deepest, most = "", pl.DataFrame(), pl.DataFrame(), (-1, 0.0, b"")
    for frame in samples:
        if not found:
            signal, first = signal_of(frame), frame.select(PLACE)
        with naming(name := sample_name(frame)):
            if found:
                _require_like(frame, signal, first, f"the normal {found[0].name!r}")
            values = signal_values(frame, signal).astype(np.float32)
        found.append(_Normal(name, values, hashlib.sha256(values.data).digest()))
        known = sum(has_values(frame, column) for column in COVARIATES)
        if (rank := (known, float(np.nansum(np.abs(values))), found[-1].digest)) > most:
            deepest, most = frame, rank
    if not found:
        raise InputError("there are no normals to make a reference from")
    return signal, _description(deepest), found


def _require_like(frame: pl.DataFrame, signal: str, bins: pl.DataFrame, owner: str) -> None:
    if (own := signal_of(frame)) != signal:
        raise InputError(f"it has {SIGNAL_NOUNS[own]}, but {owner} has {SIGNAL_NOUNS[signal]}")
    require_same_bins(frame, bins, owner)


def _description(frame: pl.DataFrame) -> pl.DataFrame:
    bins = frame.select(*PLACE, *(name for name in (*COVARIATES, "gene") if has_values(frame, name)))
    off_target = off_target_bins(frame)
    is_captured = off_target.any() or frame.schema.get("target") == pl.Boolean
    # The copy frees the frame of all the normals, of which this one may be a slice.
    return (bins.with_columns(target=~off_target) if is_captured else bins)[np.arange(bins.height)]


def _fingerprint(values: Singles) -> Singles:
    return values[:: -(-len(values) // _FINGERPRINT_BINS)]
