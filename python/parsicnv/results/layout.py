"""What a result folder holds: a subfolder for each sample, the samples' tables merged, and `run.json`.

Format version 2 adds a checksum for each file of a sample. Folders of version 1 are checked by size alone.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from parsicnv.errors import InputError
from parsicnv.files.digest import file_digest

FORMAT = "parsicnv-result"
FORMAT_VERSION = 2

RUN, SAMPLES, PROBES = "run.json", "samples", "probes.parquet"
RECORD, MODEL = "sample.json", "model.json"
FRAMES = ("segments", "probes", "samples")
MERGED_AS_TSV = ("segments", "samples", "events", "diagnostics", "solutions")
MERGED_FILES = (RUN, PROBES, *(f"{name}.tsv" for name in MERGED_AS_TSV))

type Json = dict[str, Any]


@dataclass(frozen=True)
class SampleRecord:
    """The content of `sample.json`: what a sample's folder holds, and where that came from."""

    folder: Path
    sample: str
    key: str
    """Changes with anything that could change the sample's result."""
    files: Mapping[str, int]
    """Each file's size."""
    checksums: Mapping[str, str]
    tables: list[str]
    origin: Json
    """What the run noted of the sample's input and settings."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None where the folder has no usable record."""
        content = _read_json(folder / RECORD) or {}
        content.setdefault("checksums", {})
        kinds = {"sample": str, "key": str, "files": dict, "checksums": dict, "tables": list}
        if not all(isinstance(content.get(name), kind) for name, kind in kinds.items()):
            return None
        own = {name: content.pop(name) for name in kinds}
        return cls(folder, origin=content, **own)

    def write(self) -> None:
        own = {"files": self.files, "checksums": self.checksums, "tables": self.tables}
        _write_json(self.folder / RECORD, {"sample": self.sample, "key": self.key, **self.origin, **own})

    def is_whole(self) -> bool:
        return bool(self.files) and all(map(self.holds, self.files))

    def holds(self, name: str) -> bool:
        """Whether this file is as it was written."""
        path = self.folder / name
        try:
            if path.stat().st_size != self.files.get(name):
                return False
            return name not in self.checksums or file_digest(path) == self.checksums[name]
        except OSError:
            return False


def sample_records(folder: Path) -> Iterator[SampleRecord]:
    """The records in a result folder, also those of samples that are damaged or in no finished run."""
    return filter(None, map(SampleRecord.read, sorted(folder.glob(f"{SAMPLES}/[!.]*"))))


def own_files(folder: Path) -> list[Path]:
    """The files of a result folder that a run may replace."""
    return [*(folder / name for name in MERGED_FILES), *folder.glob(f"{SAMPLES}/*/*.parquet")]


def read_run(folder: Path) -> Json | None:
    """The content of `run.json`, or None if the folder is not one of results."""
    run = _read_json(folder / RUN) or {}
    if run.get("format") != FORMAT and not any(sample_records(folder)):
        return None
    version, samples = run.get("version"), run.get("samples", {})
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}, which needs a newer parsicnv")
    if version not in range(1, FORMAT_VERSION + 1) or not _lists_samples(samples):
        raise DamagedRunError(
            f"{folder / RUN} is missing or damaged; start the folder afresh with `parsicnv call --fresh`"
        )
    return run


class DamagedRunError(InputError):
    """A folder holds results, but no `run.json` that says which."""


def write_run(path: Path, content: Mapping[str, object]) -> None:
    _write_json(path, {"format": FORMAT, "version": FORMAT_VERSION, **content})


def _lists_samples(samples: object) -> bool:
    return isinstance(samples, dict) and all(
        isinstance(entry, dict) and all(isinstance(entry.get(name), str) for name in ("folder", "key"))
        for entry in samples.values()
    )


def _read_json(path: Path) -> Json | None:
    with suppress(OSError, ValueError, RecursionError):
        content = json.loads(path.read_bytes())
        return content if isinstance(content, dict) else None
    return None


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
