"""Faults during a query: a clear error or the right answer, no leak, and the next query is right."""

import errno
import gc
import io
import os
import subprocess
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from interrupts import rows_until_interrupted
from test_nothing_is_lost import EACH_FORMAT

import nock
from differential.modes import bytes_held, settings
from nock._deferred import is_deferred
from nock._options import switches

ROWS = 60_000


def numbers(rows=ROWS):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"n": np.arange(rows), "k": random.integers(0, rows // 3, rows), "v": random.random(rows)}
    )


@pytest.fixture
def leaves_nothing(engine):
    nock.options.on_fallback = "raise"
    switches.kept_csv_bytes = 0  # as for a large file
    before = bytes_held(), len(os.listdir("/proc/self/fd"))
    yield
    gc.collect()
    assert bytes_held() <= before[0] and len(os.listdir("/proc/self/fd")) <= before[1]


class Meddler(io.BytesIO):
    """A target that runs a command when the first rows reach it, in the middle of the scan."""

    def __init__(self, command):
        super().__init__()
        self._command = command

    def write(self, data):
        if self._command and len(data) > 100:
            subprocess.run(self._command, check=True)
            self._command = None
        return super().write(data)


def scan_while(frame, command):
    nock.options.threads, switches.morsel_rows = 1, 1000
    frame[["n"]].to_csv(target := Meddler(command), index=False, header=False)
    return list(map(int, target.getvalue().split()))


def save(write, path):
    write(numbers(), path)
    if path.read_bytes().startswith(b"PAR1"):
        numbers().to_parquet(path, row_group_size=5000)


@EACH_FORMAT
def test_a_file_that_is_truncated_during_a_scan_is_an_error(leaves_nothing, tmp_path, write, read):
    save(write, path := tmp_path / "f")
    with pytest.raises(OSError, match="/f' was changed"):
        scan_while(read(path), ["truncate", "--size=100", path])
    save(write, path)
    assert read(path).n.sum() == ROWS * (ROWS - 1) // 2


@EACH_FORMAT
def test_a_file_that_is_replaced_during_a_scan_is_read_as_it_was(leaves_nothing, tmp_path, write, read):
    save(write, path := tmp_path / "f")
    write(numbers(30), tmp_path / "new")
    assert scan_while(read(path), ["mv", tmp_path / "new", path]) == list(range(ROWS))
    assert len(read(path)) == 30


@EACH_FORMAT
def test_a_full_disk_is_an_error_and_the_frame_can_be_written_elsewhere(
    leaves_nothing, tmp_path, write, read
):
    df = numbers() + 1
    with pytest.raises(OSError) as raised:
        write(df, "/dev/full")
    assert raised.value.errno == errno.ENOSPC
    write(df, tmp_path / "f")
    assert read(tmp_path / "f").n.sum() == ROWS * (ROWS + 1) // 2


OPERATORS = {
    "filter and project": lambda df: df[df.v > 0.5] * 2,
    "join": lambda df: df.merge(df, on="k"),
    "group": lambda df: df.groupby("k").v.agg(["sum", "median", "nunique"]),
    "distinct": lambda df: df.drop_duplicates("k"),
    "sort": lambda df: df.sort_values(["k", "v"]),
    "window": lambda df: df.assign(v=df.groupby("k").v.rank(), n=df.n.cumsum()),
    "concat and limit": lambda df: pd.concat([df, df]).iloc[5:-5],
}


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_ctrl_c_leaves_a_frame_that_can_be_evaluated_again(leaves_nothing, operator):
    def prepare(rows):
        results[:] = [operator(numbers(rows))]
        return lambda: nock.collect(*results)

    results = []
    with settings(batch_rows=1, morsel_rows=1):  # which makes the work slow
        rows = rows_until_interrupted("run_together", prepare, 150_000)
    result = results.pop()
    assert is_deferred(result)
    nock.collect(result)
    nock.uninstall()
    pd.testing.assert_frame_equal(result, operator(numbers(rows)))


@pytest.mark.parametrize(
    ("function", "value", "call"),
    [
        ("convert", Decimal("1.50"), lambda column: column.nunique()),
        ("convert", "text", lambda column: column.nunique()),
        ("_python_lists", ["a", "b"], lambda column: column.explode()),
    ],
    ids=["Decimals", "strings", "lists"],
)
def test_ctrl_c_is_heard_while_objects_are_read(leaves_nothing, function, value, call):
    def prepare(rows):
        objects = np.empty(rows, object)
        objects.fill(value)
        column = pd.Series(objects, dtype=object)
        return lambda: nock.collect(pd.Series(call(column)))

    rows_until_interrupted(function, prepare, 1 << 20)
