"""Writes a result folder. At every moment, each of its files is whole or absent."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from parsicnv.data.frames import natural_key
from parsicnv.errors import InputError
from parsicnv.files.atomic import DRAFT_PREFIX, draft_beside, refuse_input, replacing, writing
from parsicnv.files.digest import file_digest
from parsicnv.files.names import file_names, name_with_digest, safe_name
from parsicnv.methods.base import Model
from parsicnv.results import layout
from parsicnv.results.layout import MERGED_AS_TSV, MODEL, PROBES, RECORD, RUN, SAMPLES, Json, SampleRecord
from parsicnv.results.parquet import merge_as_parquet, merge_as_tsv

_LOCK = ".parsicnv-lock"
_ROW_GROUP = 2**18
# The title of every report ends like this, within the page's first lines.
_REPORT_TITLE_END, _REPORT_HEAD_BYTES = " · parsicnv</title>".encode(), 4096

_log = logging.getLogger(__name__)


class FolderWriter:
    """Adds samples to a folder, from any thread or machine, and then merges them."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()

    @contextmanager
    def claimed(self, inputs: Iterable[Path] = (), *, fresh: bool = False) -> Iterator[Json]:
        """Keeps other runs out of the folder, and yields its `run.json`, which is empty for a new folder.

        Args:
            inputs: Files that must not be among those which the results replace.
            fresh: The run will replace all results, so it does no harm if `run.json` is damaged.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; name a folder for the results")
        existed = self.path.exists()
        try:
            with self._locked():
                earlier = self._earlier_run(fresh=fresh)
                self._refuse_replacing(inputs, is_ours=earlier is not None)
                with self._in_progress(is_new=earlier is None):
                    yield earlier or {}
        finally:
            if not existed:
                with suppress(OSError):
                    self.path.rmdir()

    def add(
        self, sample: str, frames: Mapping[str, pl.DataFrame], model: Model | None, key: str, origin: Json
    ) -> None:
        """Writes one sample. Its folder appears whole or not at all."""
        draft = draft_beside(self.path / SAMPLES / "sample")
        with writing(self.path / SAMPLES / safe_name(sample)):
            draft.mkdir()
            for name, frame in frames.items():
                frame.write_parquet(
                    draft / f"{name}.parquet",
                    compression="snappy",
                    statistics=False,
                    row_group_size=_ROW_GROUP,
                )
            if model:
                (draft / MODEL).write_text(model.to_json(), encoding="utf-8")
            files = sorted(draft.iterdir())
            sizes = {file.name: file.stat().st_size for file in files}
            checksums = {file.name: file_digest(file) for file in files}
            tables = [name for name in frames if name not in layout.FRAMES]
            SampleRecord(draft, sample, key, sizes, checksums, tables, origin).write()
            self._move_into_place(draft, sample)
        _log.info("%s: written", sample)

    def finish(self, samples: Iterable[str], run: Mapping[str, object], *, fresh: bool = False) -> list[Path]:
        """Makes these samples the folder's result. All files are drafted first, and `run.json` comes last.

        Returns the reports that were removed because they showed another result. With `fresh`, the folders of
        all other samples are removed too.
        """
        names = file_names(sorted(samples, key=natural_key))
        with writing(self.path):
            records = [self._renamed(self._record_of(sample), name) for sample, name in names.items()]
        listed = {record.sample: {"folder": record.folder.name, "key": record.key} for record in records}
        is_changed = listed != (self._earlier_run(fresh=True) or {}).get("samples")
        with ExitStack() as drafts:

            def draft_of(name: str) -> Path:
                return drafts.enter_context(replacing(self.path / name))

            layout.write_run(draft_of(RUN), {**run, "samples": listed})
            merge_as_parquet([record.folder / PROBES for record in records], draft_of(PROBES))
            for table in MERGED_AS_TSV:
                part = f"{table}.parquet"
                if parts := [record.folder / part for record in records if part in record.files]:
                    merge_as_tsv(parts, draft_of(f"{table}.tsv"))
                else:
                    (self.path / f"{table}.tsv").unlink(missing_ok=True)
            stale_reports = self._remove_reports() if is_changed else []
        if fresh:
            self._remove_samples_except(listed)
        _log.info("merged the tables of %s", self.path)
        return stale_reports

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        # The system releases the lock when its process ends, so a run that was killed blocks nothing.
        lock = FileLock(self.path / _LOCK, blocking=False)
        with writing(self.path), suppress(Timeout):
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        if not lock.is_locked:
            raise InputError(f"another run is writing to {self.path}; wait for it, or name another folder")
        try:
            yield
        finally:
            with suppress(OSError):
                (self.path / _LOCK).unlink()
            lock.release()

    def _earlier_run(self, *, fresh: bool) -> Json | None:
        try:
            return layout.read_run(self.path)
        except layout.DamagedRunError:
            if not fresh:
                raise
            return {}

    def _refuse_replacing(self, inputs: Iterable[Path], *, is_ours: bool) -> None:
        taken = [path for path in layout.own_files(self.path) if path.exists()]
        if taken and not is_ours:
            raise InputError(f"{taken[0]} exists and is not from parsicnv; name another folder")
        for path in taken:
            refuse_input(path)
        if clashes := {path.resolve() for path in taken} & {path.resolve() for path in inputs}:
            raise InputError(f"the results would replace the input {clashes.pop()}; name another folder")

    @contextmanager
    def _in_progress(self, *, is_new: bool) -> Iterator[None]:
        """Marks a new folder as one of results, and at the end clears away whatever is not whole."""
        try:
            if is_new:
                with replacing(self.path / RUN) as draft:
                    layout.write_run(draft, {})
            (self.path / SAMPLES).mkdir(exist_ok=True)
            yield
        finally:
            for draft in self.path.glob(f"{SAMPLES}/{DRAFT_PREFIX}*"):
                shutil.rmtree(draft, ignore_errors=True)
            for draft in self.path.glob(f"{DRAFT_PREFIX}*"):
                draft.unlink(missing_ok=True)
            if is_new and not any(self.path.glob(f"{SAMPLES}/*")):
                with suppress(OSError):
                    (self.path / RUN).unlink(missing_ok=True)
                    (self.path / SAMPLES).rmdir()

    def _folder_for(self, sample: str) -> Path:
        """The plain name, unless the sample has a folder with a digest or another one has taken the name.

        That happens to `s1` beside `S1` where the file system ignores letter case.
        """
        plain, with_digest = (self.path / SAMPLES / name(sample) for name in (safe_name, name_with_digest))
        owner = SampleRecord.read(plain)
        return with_digest if with_digest.exists() or (owner and owner.sample != sample) else plain

    def _record_of(self, sample: str) -> SampleRecord:
        if record := SampleRecord.read(self._folder_for(sample)):
            return record
        raise InputError(f"the folder of sample {sample!r} was removed from {self.path} during the run")

    def _move_into_place(self, draft: Path, sample: str) -> None:
        target = self._folder_for(sample)
        if target.exists():
            _keep_users_files(target, draft)
            with suppress(FileNotFoundError):
                shutil.rmtree(target.rename(draft_beside(target)))
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():
                raise
            # Another worker has just taken the name.
            self._move_into_place(draft, sample)

    @staticmethod
    def _renamed(record: SampleRecord, name: str) -> SampleRecord:
        """Only when all samples are known is it clear whose names clash."""
        target = record.folder.with_name(name)
        return record if target.exists() else replace(record, folder=record.folder.rename(target))

    def _remove_reports(self) -> list[Path]:
        reports = [page for page in sorted(self.path.glob("*.htm*")) if _is_report(page)]
        for report in reports:
            report.unlink()
        return reports

    def _remove_samples_except(self, kept: Iterable[str]) -> None:
        kept = set(kept)
        for record in layout.sample_records(self.path):
            if record.sample not in kept:
                for file in record.folder.iterdir():
                    if file.name in (*record.files, RECORD):
                        file.unlink()
                # The folder stays if the user has put files of their own into it.
                with suppress(OSError):
                    record.folder.rmdir()


def _keep_users_files(old: Path, draft: Path) -> None:
    """Copies into the draft what the user has added to a sample's folder."""
    record = SampleRecord.read(old)
    ours = {*(file.name for file in draft.iterdir()), *(record.files if record else ())}
    for file in old.iterdir():
        if file.name not in ours:
            (shutil.copytree if file.is_dir() else shutil.copy2)(file, draft / file.name)


def _is_report(page: Path) -> bool:
    with suppress(OSError), page.open("rb") as file:
        return _REPORT_TITLE_END in file.read(_REPORT_HEAD_BYTES)
    return False
