"""The result folder: one subfolder for each sample, the samples' tables merged, and `run.json`."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv.data.frames import natural_key
from parsicnv.errors import InputError
from parsicnv.files.atomic import DRAFT_PREFIX, draft_beside, replacing, writing
from parsicnv.files.names import safe_name
from parsicnv.files.tsv import dump_tsv
from parsicnv.methods.registry import load_model
from parsicnv.results.result import Result
from parsicnv.runtime.forks import refuse_dead_pool

FORMAT = "parsicnv-result"
FORMAT_VERSION = 1

_RUN, _SAMPLES, _PROBES = "run.json", "samples", "probes.parquet"
_RECORD, _MODEL = "sample.json", "model.json"
_FRAMES = ("segments", "probes", "samples")
_MERGED_AS_TSV = ("segments", "samples", "events", "diagnostics")
OUR_NAMES = (_RUN, _SAMPLES, _PROBES, *(f"{name}.tsv" for name in _MERGED_AS_TSV))
_MERGED_ROWS = 200_000
_ROW_GROUP = 2**20

Record = dict[str, Any]


def load_result(path: str | PathLike[str], samples: Iterable[str] | None = None) -> Result:
    """Reads all samples, or the named ones, that `parsicnv call` of this or any earlier release wrote."""
    folder = ResultFolder(path)
    names = folder.run["samples"] if samples is None else [samples] if isinstance(samples, str) else samples
    if not (ordered := sorted(set(names), key=natural_key)):
        raise InputError("name a sample to load, or pass None for all")
    return Result.concat([folder.load(name) for name in ordered])


class ResultFolder:
    """Reads a finished run one sample at a time."""

    def __init__(self, path: str | PathLike[str]) -> None:
        refuse_dead_pool()
        self.path = Path(path)
        self.run = _read_run(self.path) or {}
        """The content of `run.json`."""
        if not self.run:
            raise InputError(f"{path} is not a result folder: it has no {_RUN} of parsicnv")
        if not self.run.get("samples"):
            raise InputError(f"the run in {path} has not finished; start it again to go on")

    @cached_property
    def samples(self) -> pl.DataFrame:
        """One row a sample."""
        rows = (self._frame(self._folder(name)[0], "samples") for name in self.run["samples"])
        return pl.concat(rows, how="diagonal_relaxed", rechunk=True)

    @cached_property
    def segments(self) -> pl.DataFrame:
        """The segments of all samples, with all their columns."""
        rows = (self._frame(self._folder(name)[0], "segments") for name in self.run["samples"])
        return pl.concat(rows, how="diagonal_relaxed", rechunk=True)

    def load(self, sample: str) -> Result:
        folder, record = self._folder(sample)
        segments, probes, samples = (self._frame(folder, name) for name in _FRAMES)
        models = {sample: load_model(folder / _MODEL)} if _MODEL in record["files"] else {}
        return Result(
            segments, probes, samples, models, {name: self._frame(folder, name) for name in record["tables"]}
        )

    def _folder(self, sample: str) -> tuple[Path, Record]:
        if sample not in self.run["samples"]:
            raise InputError(f"{self.path} has no sample {sample!r}")
        # The name on record, not today's rule for names, so that older folders open.
        folder = self.path / _SAMPLES / Path(self.run["samples"][sample]["folder"]).name
        record = _whole_record(folder)
        if not record or record["key"] != self.run["samples"][sample]["key"]:
            raise InputError(
                f"{folder} is missing, damaged, or from a run that did not finish; run the call again"
            )
        return folder, record

    @staticmethod
    def _frame(folder: Path, name: str) -> pl.DataFrame:
        try:
            return _scan(folder / f"{name}.parquet").collect()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"cannot read {folder / name}.parquet: {error}") from None


class FolderWriter:
    """Adds samples to a folder, from any thread or machine, and then merges them."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()

    @contextmanager
    def claimed(self, inputs: Iterable[Path]) -> Iterator[None]:
        """Marks the folder as ours, and at the end clears away whatever is not whole."""
        existed, ours = self.path.exists(), _read_run(self.path) is not None
        if existed and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; name a folder for the results")
        taken = [self.path / name for name in OUR_NAMES if (self.path / name).exists()]
        if taken and not ours:
            raise InputError(f"{taken[0]} exists and is not from parsicnv; name another folder")
        if clashes := {path.resolve() for path in taken} & {path.resolve() for path in inputs}:
            raise InputError(f"the results would replace the input {clashes.pop()}; name another folder")
        try:
            if not ours:
                with replacing(self.path / _RUN) as draft:
                    _write_run(draft, {})
            (self.path / _SAMPLES).mkdir(exist_ok=True)
            yield
        finally:
            self._remove_drafts()
            if not ours and not any(self.path.glob(f"{_SAMPLES}/*")):
                self._withdraw(remove_folder=not existed)

    def records(self) -> Iterator[Record]:
        """Of the samples that are whole."""
        for folder in (self.path / _SAMPLES).iterdir():
            if (record := _whole_record(folder)) and folder.name == safe_name(record["sample"]):
                yield record

    def add(self, result: Result, record: Record) -> None:
        """Writes one sample. Its folder appears whole or not at all."""
        target = self._folder(record["sample"])
        draft = draft_beside(target)
        with writing(target):
            draft.mkdir()
            for name, frame in {**{name: getattr(result, name) for name in _FRAMES}, **result.tables}.items():
                frame.write_parquet(
                    draft / f"{name}.parquet", compression="lz4", statistics=False, row_group_size=_ROW_GROUP
                )
            for model in result.models.values():
                (draft / _MODEL).write_text(model.to_json(), encoding="utf-8")
            files = {file.name: file.stat().st_size for file in sorted(draft.iterdir())}
            _write_json(draft / _RECORD, record | {"files": files, "tables": list(result.tables)})
            self._swap(draft, target)

    def finish(self, keys: Mapping[str, str], run: Mapping[str, object]) -> None:
        """Merges the samples that `keys` names. All files are drafted first, and `run.json` comes last."""
        names = sorted(keys, key=natural_key)
        folders = [self._folder(name) for name in names]
        samples = {name: {"folder": safe_name(name), "key": keys[name]} for name in names}
        with ExitStack() as drafts:
            _write_run(drafts.enter_context(replacing(self.path / _RUN)), {**run, "samples": samples})
            _merge_probes(
                [folder / _PROBES for folder in folders], drafts.enter_context(replacing(self.path / _PROBES))
            )
            for name in _MERGED_AS_TSV:
                if parts := [part for folder in folders if (part := folder / f"{name}.parquet").exists()]:
                    _merge_as_tsv(parts, drafts.enter_context(replacing(self.path / f"{name}.tsv")))
                else:
                    (self.path / f"{name}.tsv").unlink(missing_ok=True)

    def _folder(self, sample: str) -> Path:
        return self.path / _SAMPLES / safe_name(sample)

    @staticmethod
    def _swap(draft: Path, target: Path) -> None:
        if target.exists():
            if not (target / _RECORD).exists() and any(target.iterdir()):
                raise InputError(f"{target} exists and is not from parsicnv")
            old = _read_json(target / _RECORD) or {}
            ours = {*(file.name for file in draft.iterdir()), *old.get("files", ())}
            for file in target.iterdir():
                if file.name not in ours:
                    # The user's own files stay.
                    (shutil.copytree if file.is_dir() else shutil.copy2)(file, draft / file.name)
            with suppress(FileNotFoundError):
                shutil.rmtree(target.rename(draft_beside(target)))
        try:
            draft.rename(target)
        except OSError:
            # Another worker has just written a sample of this name, which the cohort's run sorts out.
            if not target.exists():
                raise

    def _remove_drafts(self) -> None:
        for draft in self.path.glob(f"{_SAMPLES}/{DRAFT_PREFIX}*"):
            shutil.rmtree(draft, ignore_errors=True)
        for draft in self.path.glob(f"{DRAFT_PREFIX}*"):
            draft.unlink(missing_ok=True)

    def _withdraw(self, *, remove_folder: bool) -> None:
        with suppress(OSError):
            (self.path / _SAMPLES).rmdir()
        with suppress(OSError):
            (self.path / _RUN).unlink(missing_ok=True)
            if remove_folder:
                self.path.rmdir()


def _merge_probes(parts: list[Path], target: Path) -> None:
    if len(parts) == 1:
        shutil.copyfile(parts[0], target)
        return
    merged = pl.scan_parquet(
        parts, glob=False, hive_partitioning=False, schema=_schema(parts), missing_columns="insert"
    )
    merged.sink_parquet(target, compression="lz4", statistics=True)


def _merge_as_tsv(parts: list[Path], target: Path) -> None:
    empty = pl.DataFrame(schema=_schema(parts))
    with target.open("wb") as file:
        held, rows = [empty], 0
        for number, part in enumerate(parts, 1):
            held.append(_scan(part).collect())
            rows += held[-1].height
            if rows > _MERGED_ROWS or number == len(parts):
                dump_tsv(pl.concat(held, how="diagonal_relaxed"), file, header=not file.tell())
                held, rows = [empty], 0


def _schema(parts: list[Path]) -> pl.Schema:
    """Of all the parts together."""
    distinct = dict.fromkeys(tuple(_scan(part).collect_schema().items()) for part in parts)
    return pl.concat(
        (pl.DataFrame(schema=dict(schema)) for schema in distinct), how="diagonal_relaxed"
    ).schema


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def _whole_record(folder: Path) -> Record | None:
    """A sample's record, if each of its files is there and has the size that it was written with."""
    record = _read_json(folder / _RECORD) or {}
    with suppress(OSError, AttributeError):
        complete = record.keys() >= {"sample", "key", "samples_in_input", "files", "tables"}
        if complete and all((folder / name).stat().st_size == size for name, size in record["files"].items()):
            return record
    return None


def _read_run(folder: Path) -> Record | None:
    run = _read_json(folder / _RUN)
    if run is None or run.get("format") != FORMAT:
        return None
    if run.get("version") != FORMAT_VERSION:
        raise InputError(f"{folder} has format version {run.get('version')!r}, which needs a newer parsicnv")
    return run


def _write_run(path: Path, content: Mapping[str, object]) -> None:
    _write_json(path, {"format": FORMAT, "version": FORMAT_VERSION, **content})


def _read_json(path: Path) -> Record | None:
    with suppress(OSError, ValueError):
        content = json.loads(path.read_bytes())
        return content if isinstance(content, dict) else None
    return None


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
