"""A pytest plugin for pandas' tests: picks a share of them, installs nock, and logs what each one did."""

import json
import linecache
import sys
import zlib

import pytest

# pandas' tests would use these to reach a server on localhost. Without them those are skipped, whatever
# their marks.
CLIENTS = ("MySQLdb", "adbc_driver_postgresql", "psycopg", "psycopg2", "pymysql")


def pytest_addoption(parser):
    parser.addoption("--nock-log", help="the file that gets a line of JSON for each test")
    parser.addoption("--nock-off", action="store_true", help="leave pandas alone")
    parser.addoption("--nock-every", type=int, default=1, help="run one test in so many")
    parser.addoption("--nock-only", help="a file that names the tests to run")


def pytest_configure(config):
    sys.modules.update(dict.fromkeys(CLIENTS))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Log(config.getoption("nock_log")))


def pytest_collection_modifyitems(config, items):
    every, only = config.getoption("nock_every"), config.getoption("nock_only")
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % every == 0]
    if only:
        with open(only, encoding="utf-8") as file:
            wanted = set(json.load(file))
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_sessionstart(session):
    if not session.config.getoption("nock_off"):
        import nock

        nock.options.min_rows = 0
        nock.install()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if item.config.getoption("nock_off"):
        return (yield)
    import nock
    from nock import _report

    _report.forget_fallbacks()
    before = nock.stats().native_calls
    try:
        return (yield)
    finally:
        item.user_properties.append(("native", nock.stats().native_calls - before))
        item.user_properties.append(("fallbacks", [(f.call, f.reason) for f in nock.fallbacks()]))


class Log:
    def __init__(self, path):
        self.file = open(path, "w", encoding="utf-8")  # noqa: SIM115

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            self.write(report, **dict(report.user_properties))

    def pytest_collectreport(self, report):
        if report.failed:
            self.write(report)

    def write(self, report, **details):
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            details["message"] = (crash.message if crash else str(report.longrepr)[-300:])[:600]
            details["line"] = linecache.getline(crash.path, crash.lineno).strip() if crash else ""
        print(json.dumps({"test": report.nodeid, "outcome": report.outcome, **details}), file=self.file)

    def pytest_unconfigure(self):
        self.file.close()
