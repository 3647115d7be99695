"""The package's source as syntax trees, for the tests that check its structure."""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import parsicnv

PACKAGE = Path(parsicnv.__file__).parent


@cache
def modules():
    """Each module's tree by its full name."""
    names = {
        file: ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for file in PACKAGE.rglob("*.py")
    }
    return {name.removesuffix(".__init__"): ast.parse(file.read_bytes()) for file, name in names.items()}


@cache
def imported_names(module):
    """The full name behind each name that a module imports, also inside functions or for types alone."""
    is_package = PACKAGE.parent.joinpath(*module.split(".")).is_dir()
    package, found = module if is_package else module.rpartition(".")[0], {}
    for node in ast.walk(modules()[module]):
        if isinstance(node, ast.Import):
            found |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            found |= {alias.asname or alias.name: f"{source}.{alias.name}" for alias in node.names}
    return {name: full for name, full in found.items() if full.startswith("parsicnv")}


def imported_modules(module):
    targets = imported_names(module).values()
    return {full if full in modules() else full.rpartition(".")[0] for full in targets} & modules().keys()
