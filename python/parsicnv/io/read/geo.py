"""GEO's files: SOFT samples, platforms and families, and series matrices."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats.arrays import GEO
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.probe_table import ProbeTable
from parsicnv.io.read.reading import Reading, merge_readings
from parsicnv.io.read.roles import assign, has_place
from parsicnv.io.read.scales import logarithms_in
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import Source, Table

_BEFORE_ENTITY = re.compile(rb"\n(?=\^)")
_FIRST_ROW = re.compile(rb'(?m)^(?!\xef\xbb\xbf|"?[\^!#])[ \t]*\S')
_TABLE_END = re.compile(rb'\n"?!\w+_table_end', re.IGNORECASE)
_ABOUT_CALLING = re.compile(r"aberra|threshold|cut-?off|\bcall(s|ed|ing)?\b|\bADM|[<>]", re.IGNORECASE)


@dataclass(frozen=True)
class _Entity:
    """A platform, a sample or a series: lines that describe it, and then perhaps a table."""

    description: str
    table: Table

    @property
    def kind(self) -> str:
        found = re.search(r"(?m)^\W?\^(\w+)", self.description)
        return found[1].lower() if found else ""

    @property
    def name(self) -> str:
        return self.attribute(r"\^\w+")

    def attribute(self, label: str, between: str = " ") -> str:
        """The text of the lines with this label."""
        lines = re.findall(rf'(?im)^\W?{label}"?[ \t]*[=\t](.*)', self.description)
        return between.join(line.strip().strip('"') for line in lines)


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
        raise InputError(f"the name that was given is for one sample, and this file has {len(samples)}")
    maps: dict[str, ProbeMap | None] = {}
    readings = []
    for sample in samples:
        platform = " ".join(dict.fromkeys(sample.attribute("!sample_platform_id").replace('"', "").split()))
        if platform not in maps:
            maps[platform] = probe_map or _own_map(sample, platform, platforms, options)
        readings.append(_read_sample(path, sample, options, maps[platform]))
    names = Counter(name for reading in readings for name in reading.samples)
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"several samples are called {listed(twice)}")
    return merge_readings(readings)


def _entities(source: Source) -> Iterator[_Entity]:
    lines_before = 0
    for part in _BEFORE_ENTITY.split(source.read()):
        first, last = _FIRST_ROW.search(part), _TABLE_END.search(part)
        start, stop = first.start() if first else len(part), last.start() + 1 if last else len(part)
        table = Source(part[start:stop], lines_before + part.count(b"\n", 0, start))
        yield _Entity("".join(Source(part[:start]).lines()), open_table(table, header=True))
        lines_before += part.count(b"\n") + 1


def _own_map(
    sample: _Entity, platform: str, platforms: dict[str, Table], options: ReadOptions
) -> ProbeMap | None:
    """The places from the file's own platform, or None if the sample's table has places itself."""
    only_platform = next(iter(platforms.values())) if len(platforms) == 1 and not platform else None
    table = platforms.get(platform) or only_platform
    if table and table.rows:
        try:
            return ProbeMap.read(table, GEO, options)
        except InputError as error:
            raise InputError(f"GEO platform {platform}: {error}; pass another --probe-map FILE") from None
    if has_place(assign(sample.table, ROLES, {})):
        return None
    its_platform = f"its platform {platform}".strip()
    raise InputError(f"this GEO file has no positions; pass the table of {its_platform} as --probe-map FILE")


def _read_sample(path: str, sample: _Entity, options: ReadOptions, probe_map: ProbeMap | None) -> Reading:
    columns = dict(options.columns)
    if "value" in sample.table.keys:
        columns.setdefault("value", ["VALUE"])
    definition = sample.attribute("#" + re.escape(columns.get("value", ["VALUE"])[0]))
    scale = options.scale or _stated_scale(definition, sample.attribute("!sample_data_processing", "; "))
    name = options.sample_name or (sample.name if sample.kind == "sample" else None)
    options = replace(options, columns=columns, sample_name=name)
    reading = ProbeTable(path, sample.table, GEO, options, probe_map, scale).read()
    if not definition:
        return reading
    return replace(reading, notes=(f"GEO describes the values as {definition[:200]!r}", *reading.notes))


def _stated_scale(definition: str, processing: str) -> str:
    """The column's own description comes first, and then the account of how the data were processed."""
    # Thresholds for calls are given in log2 by habit, whatever the scale of the deposited values.
    clauses = [clause for clause in re.split(r"[.;]\s|\t", processing) if not _ABOUT_CALLING.search(clause)]
    named = logarithms_in(definition) or logarithms_in("; ".join(clauses))
    if len(named) != 1:
        quoted = f"; it says {(definition or processing)[:200]!r}" if definition or processing else ""
        raise InputError(
            f"this GEO file does not name one logarithm for its values{quoted};"
            " pass --scale log2, log10, ln or linear"
        )
    return named[0]
