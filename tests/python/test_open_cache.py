"""The cache of `nock.open`: used, dropped when stale, bounded, private, and safe between processes."""

import concurrent.futures
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import nock
from nock._open import text

FIXTURE = Path(__file__).with_name("fixtures") / "cache_entry_v1.arrow"


@pytest.fixture
def folder(tmp_path):
    nock.options.cache_dir = tmp_path / "cache"
    return tmp_path / "cache" / f"tables-{os.geteuid()}"


@pytest.fixture
def conversions(monkeypatch):
    """The paths that were parsed as text."""
    paths, convert = [], text.convert
    monkeypatch.setattr(
        text, "convert", lambda file, choices: paths.append(file.path) or convert(file, choices)
    )
    return paths


def csv(path, first=0, rows=3):
    path.write_text("n,s\n" + "".join(f"{first + row},x\n" for row in range(rows)))
    return path


def test_text_is_converted_once_and_its_findings_are_repeated(tmp_path, folder, conversions, caplog):
    path = tmp_path / "f"
    path.write_text("n;at\n1,5;03/04/2025\n")
    for _ in range(2):
        caplog.clear()
        with pytest.warns(UserWarning, match="dayfirst"):
            assert nock.open(path)["n"].tolist() == [1.5]
        assert "decimal=','" in caplog.text
    assert len(conversions) == 1
    assert nock.open(path, dayfirst=False)["at"][0].month == 3
    assert len(conversions) == len(os.listdir(folder)) == 2


def test_an_entry_is_dropped_when_its_source_changes_or_goes(tmp_path, folder):
    path = csv(tmp_path / "f")
    old = nock.open(path)
    status = path.stat()
    for first in range(1, 5):
        os.utime(csv(path, first), ns=(status.st_atime_ns, status.st_mtime_ns))
        assert nock.open(path)["n"][0] == first
        assert len(os.listdir(folder)) == 1
    stale = os.listdir(folder)
    path.unlink()
    nock.open(csv(tmp_path / "other"))
    assert not set(stale) & set(os.listdir(folder))
    assert old["n"].tolist() == [0, 1, 2]


def test_the_least_recently_used_go_first_and_their_frames_live_on(tmp_path, folder, conversions):
    paths = [csv(tmp_path / name, rows=5000) for name in "abc"]
    nock.open(paths[0])
    nock.options.cache_limit = limit = next(folder.iterdir()).stat().st_size * 5 // 2
    evicted = nock.open(paths[1])
    subprocess.run(["sleep", "0.02"], check=True)
    nock.open(paths[0])
    nock.open(paths[2])
    assert sum(entry.stat().st_size for entry in folder.iterdir()) <= limit
    nock.open(paths[0])
    assert conversions == list(map(str, paths))
    assert evicted["n"].sum() == 5000 * 4999 // 2


@pytest.mark.parametrize("limit", [100, 50_000])
def test_what_passes_the_limit_is_read_without_the_cache(tmp_path, folder, caplog, limit):
    nock.options.cache_limit = limit
    assert nock.open(csv(tmp_path / "f", rows=5000))["n"].sum() == 5000 * 4999 // 2
    assert "cache_limit" in caplog.text
    assert not os.listdir(folder)


def test_it_is_private_whatever_the_umask(tmp_path, folder):
    previous = os.umask(0)
    try:
        nock.open(csv(tmp_path / "f"))
    finally:
        os.umask(previous)
    assert [path.stat().st_mode & 0o777 for path in (folder.parent, folder, *folder.iterdir())] == [
        0o700,
        0o700,
        0o600,
    ]


@pytest.mark.parametrize("spoil", ["open to others", "a link", "a file"])
def test_a_folder_that_is_not_the_users_alone_is_not_used(tmp_path, folder, caplog, spoil):
    folder.parent.mkdir()
    (tmp_path / "elsewhere").mkdir(0o700)
    if spoil == "open to others":
        folder.mkdir()
        folder.chmod(0o777)
    else:
        folder.symlink_to(tmp_path / "elsewhere") if spoil == "a link" else folder.touch()
    assert nock.open(csv(tmp_path / "f"))["n"].tolist() == [0, 1, 2]
    assert "does not cache" in caplog.text
    assert not list(tmp_path.glob("**/*.arrow"))


def test_where_it_is_by_default_and_doing_without(tmp_path, monkeypatch):
    nock.options.cache_dir = None
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert len(nock.open(csv(tmp_path / "f"), cache=False)) == 3
    assert not (tmp_path / "home").exists()
    nock.open(tmp_path / "f")
    assert len(list(tmp_path.glob("home/nock/tables-*/*.arrow"))) == 1


def with_version(data, version):
    table = pa.ipc.open_file(data).read_all()
    notes = json.loads(table.schema.metadata[b"nock:cache"]) | {"version": version}
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema.with_metadata({"nock:cache": json.dumps(notes)})) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: with_version(data, 2)]
)
def test_a_damaged_entry_or_one_of_another_version_is_made_again(tmp_path, folder, conversions, damage):
    nock.open(csv(tmp_path / "f"))
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        assert nock.open(tmp_path / "f")["n"].tolist() == [0, 1, 2]
    assert len(conversions) == 2


def test_an_entry_of_version_1_is_read(tmp_path, folder, caplog):
    nock.open(csv(tmp_path / "f"))
    next(folder.iterdir()).write_bytes(FIXTURE.read_bytes())
    df = nock.open(tmp_path / "f")
    assert df.to_dict("list") == {"name": ["Zoë"], "price": [1.5], "day": [pd.Timestamp("2024-12-31")]}
    assert "sep=';'" in caplog.text


def test_threads_share_one_conversion(tmp_path, folder, conversions):
    path = csv(tmp_path / "f", rows=5000)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: len(nock.open(path)), range(4))) == [5000] * 4
    assert len(conversions) == len(os.listdir(folder)) == 1


def test_a_process_that_dies_while_converting_leaves_nothing_in_the_way(tmp_path, folder):
    paths = [csv(tmp_path / name, rows=5000) for name in "ab"]
    program = (
        "import nock, os, signal, sys; from nock._open import cache; "
        "cache.os.fsync = lambda _: (print(flush=True), signal.pause()); nock.open(sys.argv[1])"
    )
    environment = os.environ | {"NOCK_CACHE_DIR": str(folder.parent)}
    with subprocess.Popen(
        [sys.executable, "-c", program, paths[0]], stdout=subprocess.PIPE, env=environment
    ) as child:
        try:
            assert child.stdout.readline()
            nock.open(paths[1])
            assert len(list(folder.glob("*.part"))) == 1
            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                waiting = pool.submit(nock.open, paths[0])
                assert not concurrent.futures.wait([waiting], 0.1).done
                child.send_signal(signal.SIGKILL)
                assert waiting.result()["n"].sum() == 5000 * 4999 // 2
        finally:
            child.kill()
    assert sorted(entry.suffix for entry in folder.iterdir()) == [".arrow", ".arrow"]
