"""Imports point one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import parsicnv as pc

PACKAGE = Path(pc.__file__).parent
# From the top. Whatever is not named is a foundation.
LAYERS = [
    {"__main__", "cli"},
    {"cohort", "selection", "reporting"},
    {"calling", "assemble", "folder", "plot", "views"},
    {"methods", "analysis"},
    {"io", "prepare", "simulation"},
]


def imports():
    """Between the package's top-level parts, as they are loaded."""
    found = {}
    for file in PACKAGE.rglob("*.py"):
        part = Path(file.relative_to(PACKAGE).parts[0]).stem
        used = re.findall(
            r"^from parsicnv(?:\.| import )(\w+)", file.read_text(encoding="utf-8"), re.MULTILINE
        )
        found.setdefault(part, set()).update(set(used) - {part})
    return found


def depth(part):
    return next((at for at, layer in enumerate(LAYERS) if part in layer), len(LAYERS))


def test_no_part_imports_from_a_layer_above_it_or_in_a_circle():
    graph = imports()
    assert "cohort" in graph["cli"]
    assert not [
        (part, used) for part, all_used in graph.items() for used in all_used if depth(used) < depth(part)
    ]
    TopologicalSorter(graph).prepare()


def test_what_follows_calling_knows_nothing_of_the_methods():
    graph = imports()
    assert not [part for part in ("io", "analysis", "plot") if "methods" in graph[part]]
