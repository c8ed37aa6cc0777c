"""pandas' own tests have addresses of servers on localhost, which our runner must not let them reach."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pandas as pd
import pytest

from pandas_suite import plugin


def test_each_of_their_connections_needs_a_client_that_cannot_be_imported():
    source = (Path(pd.__file__).parent / "tests/io/test_sql.py").read_text(encoding="utf-8")
    connecting = [function for function in source.split("\ndef ") if "localhost" in function]
    assert connecting
    for function in connecting:
        needed = ["MySQLdb"] if '"mysql://' in function else re.findall(r'importorskip\("(\w+)', function)
        assert set(needed) & set(plugin.CLIENTS), function
    with mock.patch.dict(sys.modules):
        plugin.pytest_configure(SimpleNamespace(workerinput={}))
        for client in plugin.CLIENTS:
            with pytest.raises(pytest.skip.Exception):
                pytest.importorskip(client)
