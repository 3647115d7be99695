"""What commands show: messages and progress on standard error, tables on standard output or in a file."""

import argparse
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import polars as pl
    from rich.progress import Progress

_SECONDS_BEFORE_PROGRESS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="TSV", help="by default, standard output")


def emit(table: pl.DataFrame | Iterable[pl.DataFrame], path: Path | None) -> None:
    """Writes a table, which may come in parts, to the file or else to standard output."""
    from parsicnv.files.tsv import dump_tsv, write_tsv

    if path:
        write_tsv(table, path)
    else:
        sys.stdout.flush()
        dump_tsv(table, sys.stdout.buffer)


class ProgressBar:
    """Pass it as `progress`. After a second, a terminal gets a bar, and a log a line now and then."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._due = time.monotonic() + _SECONDS_BEFORE_PROGRESS
        self._bar: Progress | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, share: float) -> None:
        # Samples that run at once report from their own threads.
        with self._lock:
            self._show(share)

    def _show(self, share: float) -> None:
        if time.monotonic() < self._due:
            return
        if sys.stderr.isatty():
            self._bar = self._bar or _start_bar()
            self._bar.update(self._bar.task_ids[0], completed=share, description=self.label)
        else:
            say(f"{self.label}: {share:.0%}")
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES


def _start_bar() -> Progress:
    from rich import console, progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
    bar.add_task("", total=1)
    bar.start()
    return bar
