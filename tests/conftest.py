import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from parsicnv.cli import main

# A shell starts its background jobs with Ctrl-C ignored, and the tests that send it would never end.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--refresh-docs", action="store_true", help="write the examples' output into the manual")


def pytest_collection_modifyitems(items):
    for item in items:
        if "reference_data" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real profiles, files and annotations that cannot be part of this repository."""
    folder = os.environ.get("PARSICNV_REFERENCE_DATA")
    if not folder:
        pytest.skip("PARSICNV_REFERENCE_DATA is not set")
    if not Path(folder, "truth").is_dir():
        pytest.fail(f"PARSICNV_REFERENCE_DATA names {folder}, which does not hold the reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def coriell_file(repository):
    return repository / "data" / "coriell.tsv"


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, checks its exit status, and returns its `.out` and `.err`."""

    def run(*arguments, status=0):
        capfd.readouterr()
        found = main([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run
