"""GEO's files: SOFT samples, platforms and families, and series matrices."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.read import scales
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats import FORMATS
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.probe_table import ProbeTable
from parsicnv.io.read.reading import Reading
from parsicnv.io.read.roles import assign, has_place
from parsicnv.io.table.reader import Table, TextTable
from parsicnv.io.table.source import Source

GEO = FORMATS["geo"]

_ENTITY = re.compile(rb"\n(?=\^)")
_FIRST_ROW = re.compile(rb'(?m)^(?!\xef\xbb\xbf|"?[\^!#])[ \t]*\S')
_TABLE_END = re.compile(rb'\n"?!\w+_table_end', re.IGNORECASE)


@dataclass(frozen=True)
class _Entity:
    """A platform, a sample or a series: lines that describe it, then perhaps a table."""

    about: str
    table: Table

    @property
    def kind(self) -> str:
        found = re.search(r"(?m)^\W?\^(\w+)", self.about)
        return found[1].lower() if found else ""

    @property
    def name(self) -> str:
        return self.says(r"\^\w+")

    def says(self, label: str) -> str:
        """The text of the lines with this label."""
        lines = re.findall(rf'(?im)^\W?{label}"?[ \t]*[=\t](.*)', self.about)
        return " ".join(line.strip().strip('"') for line in lines)


def platform_table(source: Source) -> Table:
    """The table of the platform in a SOFT file."""
    platforms = [entity for entity in _entities(source) if entity.kind == "platform"]
    if len(platforms) != 1:
        raise InputError(f"a probe map must describe one platform; this GEO file has {len(platforms)}")
    return platforms[0].table


def read_geo(path: str, source: Source, options: ReadOptions, probe_map: ProbeMap | None) -> Reading:
    entities = list(_entities(source))
    platforms = {entity.name: entity.table for entity in entities if entity.kind == "platform"}
    samples = [entity for entity in entities if entity.kind != "platform" and entity.table.rows]
    if not samples and platforms:
        raise InputError(
            "this is a GEO platform, which has no values; it can serve as --probe-map for its samples"
        )
    if not samples:
        raise InputError("this GEO file's table is empty; the values are probably in its supplementary files")
    if options.sample_name and len(samples) > 1:
        raise InputError(f"--sample-name is for one sample, and this file has {len(samples)}")
    maps: dict[str, ProbeMap | None] = {}
    readings = []
    for sample in samples:
        platform = " ".join(dict.fromkeys(sample.says("!sample_platform_id").replace('"', "").split()))
        if platform not in maps:
            maps[platform] = probe_map or _own_map(sample, platform, platforms, options)
        readings.append(_read_sample(path, sample, options, maps[platform]))
    return _merged(readings)


def _entities(source: Source) -> Iterator[_Entity]:
    line = 0
    for part in _ENTITY.split(source.read()):
        first, last = _FIRST_ROW.search(part), _TABLE_END.search(part)
        start, stop = first.start() if first else len(part), last.start() + 1 if last else len(part)
        table = Source(part[start:stop], line + part.count(b"\n", 0, start))
        yield _Entity("".join(Source(part[:start]).lines()), TextTable(table, header=True))
        line += part.count(b"\n") + 1


def _own_map(
    sample: _Entity, platform: str, platforms: dict[str, Table], options: ReadOptions
) -> ProbeMap | None:
    table = platforms.get(platform) or (
        next(iter(platforms.values())) if len(platforms) == 1 and not platform else None
    )
    if table and table.rows:
        try:
            return ProbeMap.read(table, GEO, options)
        except InputError as error:
            raise InputError(f"GEO platform {platform}: {error}; or pass --probe-map FILE") from None
    if has_place(assign(sample.table, ROLES, {})):
        return None
    raise InputError(
        f"this GEO file has no positions; pass the table of its platform {platform}".strip()
        + " as --probe-map FILE"
    )


def _read_sample(path: str, sample: _Entity, options: ReadOptions, probe_map: ProbeMap | None) -> Reading:
    columns = dict(options.columns)
    if "value" in sample.table.keys:
        columns.setdefault("value", ["VALUE"])
    column = re.escape(columns.get("value", ["VALUE"])[0])
    definition = sample.says(f"#{column}")
    scale = options.scale or _stated_scale(definition, sample.says("!sample_data_processing"))
    name = options.sample_name or (sample.name if sample.kind == "sample" else None)
    notes = [f"GEO describes the values as {definition[:200]!r}"] if definition else []
    options = replace(options, columns=columns, sample_name=name)
    return ProbeTable(path, sample.table, GEO, options, probe_map, scale, notes).read()


def _stated_scale(definition: str, processing: str) -> str:
    named = scales.named_in(definition) or scales.named_in(processing)
    if len(named) != 1:
        said = f"; it says {(definition or processing)[:200]!r}" if definition or processing else ""
        raise InputError(
            f"this GEO file does not name one logarithm for its values{said}; pass --scale log2, log10, ln"
            " or linear"
        )
    return named[0]


def _merged(readings: list[Reading]) -> Reading:
    samples = [sample for reading in readings for sample in reading.samples]
    if twice := [name for name, count in Counter(samples).items() if count > 1]:
        raise InputError(f"several samples are called {listed(twice)}")
    return replace(
        readings[0],
        probes=pl.concat([reading.probes for reading in readings], how="diagonal", rechunk=False),
        scale=" or ".join(dict.fromkeys(reading.scale for reading in readings)),
        samples=tuple(samples),
        left_out=sum((Counter(reading.left_out) for reading in readings), Counter()),
        notes=tuple(dict.fromkeys(note for reading in readings for note in reading.notes))[:3],
    )
