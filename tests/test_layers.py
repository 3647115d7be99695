"""Imports point one way, also those inside functions."""

from graphlib import TopologicalSorter

from reference.source import PACKAGE, imported_modules, modules

# From the bottom, as in docs/architecture.md. A layer imports only from those before it.
LAYERS = [
    "errors",
    "display",
    "options",
    "runtime",
    "files",
    "data",
    "simulation",
    "preprocess",
    "methods",
    "results",
    "io.table",
    "io.read",
    "io.write",
    "io",
    "counts",
    "alleles",
    "calling",
    "analysis",
    "pipeline",
    "plot",
    "reporting",
    "cli",
    "__main__",
]


def layer_of(module):
    path = module.removeprefix("parsicnv.") + "."
    return next(at for at, layer in enumerate(LAYERS) if path.startswith(layer + "."))


def imports():
    return {module: imported_modules(module) - {"parsicnv"} for module in modules() if module != "parsicnv"}


def test_imports_inside_functions_are_seen():
    assert "parsicnv.pipeline.cohort" in imports()["parsicnv.cli.call"]


def test_no_module_imports_from_a_layer_above_its_own():
    pairs = ((module, used) for module, all_used in imports().items() for used in all_used)
    assert not [(module, used) for module, used in pairs if layer_of(used) > layer_of(module)]


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(imports()).prepare()


def test_few_modules_lie_outside_the_stages():
    assert len(list(PACKAGE.glob("*.py"))) <= 6


def test_the_architecture_page_describes_every_folder(repository):
    page = (repository / "docs" / "architecture.md").read_text(encoding="utf-8")
    folders = [file.parent.name for file in PACKAGE.glob("*/__init__.py")]
    assert not [folder for folder in folders if f"`{folder}/`" not in page]
