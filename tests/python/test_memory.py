"""The memory limit, and spilling, as a program sees them."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nock
from differential.compare import assert_agrees
from differential.modes import bytes_held, on_engine, settings
from differential.reference import reference_pandas

ROWS = 400_000
# Less than the table, and less than any of the programs below needs for its work.
ROOM = 6 << 20


@pytest.fixture(scope="module")
def table():
    """One key holds half the rows."""
    random = np.random.default_rng(0)
    keys = np.where(random.random(ROWS) < 0.5, 7, random.integers(0, 10 * ROWS, ROWS) * 1009)
    return pd.DataFrame({"k": keys, "v": random.normal(size=ROWS), "n": random.integers(0, 2**40, ROWS)})


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "table.parquet"
    table.to_parquet(path, row_group_size=20_000, use_dictionary=False, data_page_size=1 << 15)
    return path


def short_of_memory(room=ROOM, **changes):
    return on_engine(
        threads=2, batch_rows=1024, morsel_rows=4096, memory_limit=bytes_held() + room, **changes
    )


PROGRAMS = {
    "sort": lambda df: df.sort_values(["k", "v"]),
    "distinct": lambda df: df.drop_duplicates("k", keep="last"),
    "group-by": lambda df: df.groupby("k", sort=False).agg({"v": ["sum", "median"], "n": "nunique"}).iloc[1:],
    "join": lambda df: df[df["k"] % 2 == 0].merge(df, on="k", how="outer"),
    "partitions": lambda df: df.assign(r=df.groupby("k")["v"].rank(), s=df.groupby("k")["v"].cumsum()),
    "one partition": lambda df: df.assign(r=df["v"].rolling(9).mean(), s=df["v"].cumsum(), t=df["n"].shift()),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_work_beyond_the_limit_spills_and_streams_out(name, table, path):
    def program(df):
        result = PROGRAMS[name](df).reset_index(drop=True)
        return result.set_axis([f"c{i}" for i in range(len(result.columns))], axis=1)

    with reference_pandas():
        expected = program(table)
    spilled = nock.stats().bytes_spilled
    descriptors = len(os.listdir("/proc/self/fd"))
    with short_of_memory():
        batches = [
            batch.to_pandas().copy() for batch in nock.to_batches(program(pd.read_parquet(path)), 8192)
        ]
    assert nock.stats().bytes_spilled > spilled
    assert_agrees(pd.concat(batches, ignore_index=True), expected)
    bytes_held()
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize("source", ["memory", "parquet", "feather", "csv", "json"])
def test_long_strings_are_sorted_and_written_in_shorter_batches(source, tmp_path):
    """All the rows would be one batch, and take twice the room."""
    texts = pd.DataFrame({"n": np.random.default_rng(0).permutation(2400)})
    texts["s"] = "#" + texts["n"].astype(str).str.zfill(5) * 4000
    options = {
        "parquet": ({"write_batch_size": 16}, {}),
        "feather": ({"compression": "uncompressed"}, {}),
        "csv": ({"index": False}, {}),
        "json": ({"orient": "records", "lines": True}, {"lines": True}),
    }
    if source != "memory":
        with on_engine() if source in ("csv", "json") else contextlib.nullcontext():
            getattr(texts, f"to_{source}")(tmp_path / "texts", **options[source][0])
    target = "feather" if source == "parquet" else "parquet"
    with on_engine(threads=1, memory_limit=bytes_held() + (24 << 20)):
        read = getattr(pd, f"read_{source}", None)
        frame = read(tmp_path / "texts", **options[source][1]) if read else texts
        getattr(frame.sort_values("n", ignore_index=True), f"to_{target}")(tmp_path / "result")
    found = getattr(pd, f"read_{target}")(tmp_path / "result")
    assert found.equals(texts.sort_values("n", ignore_index=True))


def test_products_of_a_large_group_spill(table, path):
    def products(df):
        return (1 + df["v"] / 1000).groupby(df["k"] % 5).prod()

    spilled = nock.stats().bytes_spilled
    with on_engine(threads=2, spill_bytes=1 << 20):
        found = nock.collect(products(pd.read_parquet(path)))
    assert nock.stats().bytes_spilled > spilled
    assert_agrees(found, products(table))


def test_string_agg_spills_and_keeps_the_order_of_the_rows(table, path):
    spilled = nock.stats().bytes_spilled
    with on_engine(threads=2, spill_bytes=1 << 20):
        query = f"select string_agg((n % 10)::varchar, '') s from '{path}' group by k % 5 order by k % 5"
        found = nock.sql(query)["s"].tolist()
    assert nock.stats().bytes_spilled > spilled
    assert found == ["".join(map(str, digits)) for _, digits in (table["n"] % 10).groupby(table["k"] % 5)]


def test_a_result_that_is_too_large_says_so_and_can_still_be_written(table, path, tmp_path):
    with short_of_memory():
        frame = pd.read_parquet(path)
        frame = frame[frame["n"] >= 0].reset_index(drop=True)
        with pytest.raises(
            MemoryError, match=r"400000 rows and takes about 9\.2 MiB.*limit is 6\.\d MiB.*to_parquet"
        ):
            nock.collect(frame)
        frame.to_parquet(tmp_path / "result")
    assert_agrees(pd.read_parquet(tmp_path / "result"), table)


def test_dates_are_written_without_running_the_plan_for_each_column(tmp_path):
    days = pd.date_range("2020", periods=50).date
    dates = pd.DataFrame({"a": days, "b": days[::-1], "c": [None, *days[1:]]})
    dates.to_parquet(tmp_path / "dates")
    with on_engine():
        frame = pd.read_parquet(tmp_path / "dates").drop_duplicates(ignore_index=True)
        queries = nock.stats().queries
        frame.to_parquet(tmp_path / "result")
        assert nock.stats().queries - queries == 2
        assert nock.collect(frame.head(1))["b"].tolist() == [days[-1]]
    assert_agrees(pd.read_parquet(tmp_path / "result"), dates)


def test_memory_and_explain_show_each_query_and_operator(path):
    with short_of_memory():
        text = nock.explain(pd.read_parquet(path).sort_values("v").iloc[200_000:200_005], analyze=True)
        query = nock.memory().queries[-1]
    sort = next(operator for operator in query.operators if operator.name == "sort")
    assert not query.running and ROOM >= query.peak >= sort.peak > 0
    assert query.spilled >= sort.spilled > 1 << 20
    assert f"spilled={sort.spilled / 2**20:.1f}MiB" in text
    assert f"peak memory {query.peak / 2**20:.1f}MiB" in text


def test_a_running_query_is_listed_and_does_not_hold_up_others(table, path):
    with short_of_memory(16 << 20):
        reader = nock.to_batches(pd.read_parquet(path), 1000)
        reader.read_next_batch()
        assert sum(query.running for query in nock.memory().queries) == 1
        assert pd.read_parquet(path)["n"].max() == table["n"].max()
        reader.close()


def test_a_kept_result_spills(table, path):
    with on_engine(spill_bytes=100_000):
        totals = pd.read_parquet(path).groupby("k", as_index=False, sort=False)["n"].max()
        most = totals["n"].max()
        assert len(nock.collect(totals[totals["n"] == most])) == 1
        assert "a spill file" in nock.explain(totals[totals["n"] > most // 2])
        found = nock.collect(totals[totals["n"] > most // 2])
    expected = table.groupby("k", as_index=False, sort=False)["n"].max()
    assert_agrees(found, expected[expected["n"] > most // 2])


def test_threads_share_the_limit(table, path):
    def middle(column):
        return pd.read_parquet(path).sort_values(column)["n"].iloc[200_000:200_003].tolist()

    columns = ["v", "n"] * 3
    expected = {name: table.sort_values(name)["n"].iloc[200_000:200_003].tolist() for name in set(columns)}
    with short_of_memory(), ThreadPoolExecutor(len(columns)) as threads:
        assert list(threads.map(middle, columns)) == [expected[name] for name in columns]


def test_a_spill_folder_that_cannot_be_used_is_named(path, tmp_path):
    with short_of_memory(16 << 20, spill_dir=tmp_path / "missing"):
        frame = pd.read_parquet(path).sort_values("v")
        with pytest.raises(FileNotFoundError, match=r"cannot spill .* in '.*missing'.*spill_dir"):
            frame.to_parquet(tmp_path / "result")
        assert os.listdir(tmp_path) == []
        with settings(spill_dir=tmp_path):
            frame.to_parquet(tmp_path / "result")
    assert os.listdir(tmp_path) == ["result"]


def test_spill_files_are_private_survive_a_full_disk_and_never_have_a_name(path, tmp_path):
    script = f"""
        import os, resource, sys, nock, nock.pandas as pd
        assert 0 < nock.options.memory_limit <= 0.8 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        nock.options.memory_limit, nock.options.threads = "8MiB", 1
        frame = pd.read_parquet({str(path)!r}).sort_values("v", ignore_index=True)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
        try:
            nock.to_batches(frame).read_next_batch()
        except OSError as error:
            print(str(error).splitlines()[0], flush=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        reader = nock.to_batches(frame, 1000)
        print(len(reader.read_next_batch()), flush=True)
        sys.stdin.read()
    """
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "NOCK_SPILL_DIR": str(tmp_path)},
    ) as child:
        assert f"in '{tmp_path}': File too large; make room there" in child.stdout.readline()
        assert child.stdout.readline() == "1000\n"
        links = [
            link for link in Path(f"/proc/{child.pid}/fd").iterdir() if str(tmp_path) in os.readlink(link)
        ]
        assert 1 <= len(links) <= 4
        assert {(link.stat().st_nlink, link.stat().st_mode & 0o777) for link in links} == {(0, 0o600)}
        child.send_signal(signal.SIGKILL)
    assert os.listdir(tmp_path) == []


def test_the_pages_of_a_mapped_file_do_not_stay_resident(tmp_path):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[2]) * os.sysconf("SC_PAGESIZE")

    numbers = pd.DataFrame({"n": np.arange(8 << 20)})
    numbers.to_feather(tmp_path / "numbers", compression="uncompressed")
    with short_of_memory():
        frame = pd.read_feather(tmp_path / "numbers")
        before = resident()
        assert (frame["n"] % 7).max() == 6
        assert resident() - before < numbers["n"].nbytes / 2


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/memory.md").read_text(), re.DOTALL
    )
    with on_engine(threads=2):
        exec(code, {})
    assert re.search(r"^sort [1-9]\d* [1-9]", capsys.readouterr().out, re.MULTILINE)
