"""Every test starts with plain pandas and nock's own settings, and leaves them so."""

import gc
import signal
import zlib

import pytest
from hypothesis.internal.conjecture import providers

import nock
from differential.modes import settings
from nock import _install

_install.load()  # tests of what comes before start a process of their own

# A shell starts its background jobs with SIGINT ignored. Children inherit that, but not a handler.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)

# Hypothesis also draws literals from whichever of our modules are imported, so that a seed's examples
# would change with every edit and with the order of the tests.
assert hasattr(providers, "_get_local_constants")
providers._get_local_constants = lambda: providers._local_constants


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, metavar="N", help="run a fixed one in N of the tests")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % config.getoption("every") == 0]


def pytest_collection_finish():
    # The leak checks collect garbage, which is slow if it walks every imported module.
    gc.collect()
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """Prints what tests recorded with `record_property("summary", text)`."""
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, text in report.user_properties:
            if name == "summary":
                terminalreporter.write_line(text)


@pytest.fixture(scope="session")
def cache_of_tests(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def plain_pandas(cache_of_tests):
    nock.uninstall()
    with settings(cache_dir=cache_of_tests):
        yield
    nock.uninstall()
