"""Decides what a run must call, and what it takes over from the folder's earlier runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from parsicnv.data.frames import natural_key
from parsicnv.errors import InputError, listed
from parsicnv.files.digest import json_digest
from parsicnv.pipeline.inputs import Input
from parsicnv.pipeline.settings import Settings, identity_of
from parsicnv.results.layout import Json, SampleRecord, sample_records

AFRESH = "start afresh with --fresh (fresh=True in Python)"


@dataclass(frozen=True)
class Task:
    """One input, and which of its samples the folder has already."""

    files: Input
    size: int
    key: str
    """Changes with the input's content, and with any setting that all its samples share."""
    described: list[Json] = field(compare=False)
    """Each file's path and checksum, and how it is read."""
    done: tuple[str, ...] = ()
    is_finished: bool = False

    @classmethod
    def of(cls, files: Input, settings: Settings) -> Self:
        identities = {path: identity_of(path) for path in files}
        contents = sorted((path.name, json_digest(identity)) for path, identity in identities.items())
        described = [
            {"path": str(path), **own, "reading": settings.reading} for path, own in identities.items()
        ]
        size = sum(path.stat().st_size for path in files if path.is_file())
        return cls(files, size, json_digest([settings.digest, settings.reading, contents]), described)

    @property
    def path(self) -> Path:
        """Stands for the input in messages."""
        return self.files[0]

    def origin_of(self, sample: str, settings: Settings) -> Json:
        """What a sample's record notes, so that a later run can tell whether it is still current."""
        return {
            "inputs": self.described,
            "input_key": self.key,
            "settings_digest": settings.digest,
            "facts": settings.facts_of(sample),
        }


class EarlierSamples:
    """The samples that a folder holds when a run starts."""

    def __init__(self, folder: Path, run: Json, settings: Settings, *, fresh: bool) -> None:
        self._folder, self._settings = folder, settings
        self._in_result = [] if fresh else list(run.get("samples", ()))
        records = [] if fresh else sample_records(folder)
        self.records = {record.sample: record for record in records if record.is_whole()}
        self._by_input: dict[object, list[SampleRecord]] = defaultdict(list)
        for record in self.records.values():
            if record.origin.get("facts") == settings.facts_of(record.sample):
                self._by_input[record.origin.get("input_key")].append(record)

    def resumed(self, task: Task) -> Task:
        """The task without the samples that were called from the same input, with the same settings."""
        records = self._by_input.get(task.key, [])
        done = tuple(sorted((record.sample for record in records), key=natural_key))
        is_finished = bool(records) and len(records) == records[0].origin.get("samples_in_input")
        return replace(task, done=done, is_finished=is_finished)

    def kept(self, among_inputs: Collection[str]) -> list[str]:
        """The samples of the earlier result that stay in it although no input has them."""
        return [name for name in self._in_result if name not in among_inputs and self._fits(name)]

    def refuse_losing_any(self, tasks: Iterable[Task], samples_of: Callable[[Task], Iterable[str]]) -> None:
        """Stops the run before it writes, if a sample could neither stay in the result nor be called anew."""
        at_risk = {name for name in self._in_result if not self._fits(name)}
        for task in tasks:
            if at_risk:
                at_risk -= set(samples_of(task))
        if damaged := sorted(at_risk - self.records.keys(), key=natural_key):
            raise InputError(
                f"{self._folder} holds damaged samples that are not among the inputs ({listed(damaged)}); "
                f"give their files too, or {AFRESH}"
            )
        if at_risk:
            raise InputError(
                f"{self._folder} holds samples that were called with other settings or by another release, "
                f"and are not among the inputs ({listed(sorted(at_risk, key=natural_key))}); give their "
                f"files too, name another folder, or {AFRESH}"
            )

    def replaced(self, sources: Mapping[str, Task]) -> list[str]:
        """The samples that were called anew from another file than before."""

        def had_another_file(name: str, task: Task) -> bool:
            earlier = self.records[name].origin.get("inputs", []) if name in self.records else []
            now, before = (
                {file.get(mark) for file in files for mark in ("path", "sha256", "fingerprint")} - {None}
                for files in (task.described, earlier)
            )
            return bool(before) and now.isdisjoint(before)

        return [name for name, task in sources.items() if had_another_file(name, task)]

    def _fits(self, sample: str) -> bool:
        """Whether the sample's result can stand beside those of this run."""
        if not (record := self.records.get(sample)):
            return False
        # A purity or sex given for all inputs says nothing of earlier samples; a row of the sample sheet
        # does.
        facts = record.origin.get("facts") or {}
        agrees = all(facts.get(fact) == value for fact, value in self._settings.facts_by_name(sample).items())
        return agrees and record.origin.get("settings_digest") == self._settings.digest
