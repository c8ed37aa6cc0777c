"""The store as processes share it: names, waiting, pins, eviction, clients that die, and who has access."""

import contextlib
import gc
import os
import re
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import program
import pyarrow as pa
import pytest

import nock
from nock import store

pytestmark = pytest.mark.usefixtures("private_store")

ROOT = Path(__file__).parents[2]
UNIT = 100 * 4096


def block(value=0, units=1):
    """An array whose object takes so many units of the capacity."""
    return np.full(units * UNIT - 4096, value, np.uint8)


def where(flag):
    return [entry.name for entry in store.list() if getattr(entry, flag)]


def python(code, **keywords):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, text=True, **keywords)


def test_objects_are_put_listed_replaced_and_deleted():
    store.put("b", pd.DataFrame({"a": [1]}))
    store.put("a", np.ones(2))
    assert [entry[:2] for entry in store.list()] == [("a", "tensor"), ("b", "frame")]
    old = store.get("a")
    with pytest.raises(FileExistsError, match="already has an object 'a'"):
        store.put("a", 1)
    store.put("a", np.zeros(3), replace=True)
    new = store.get("a")
    store.delete("a")
    store.delete("a", missing_ok=True)
    assert (
        (old.tolist(), new.tolist()) == ([1, 1], [0, 0, 0])
        and store.contains("b")
        and not store.contains("a")
    )
    for call in (store.get, store.delete):
        with pytest.raises(KeyError, match="'a'"):
            call("a")
    (entry,) = store.list()
    assert entry.created <= entry.used and entry.used.utcoffset().total_seconds() == 0


def test_names_stay_text(private_store):
    names = [
        ".",
        "..",
        "../x",
        "/etc/x",
        "a/b",
        "a%2Fb",
        "%",
        "a\nb",
        "-x",
        "nock-state",
        "é" * 120,
        "x.nock-draft",
        "'; $(x)",
    ]
    for name in names:
        store.put(name, name)
    assert (
        [entry.name for entry in store.list()] == sorted(names) == [store.get(name) for name in sorted(names)]
    )
    assert (
        list(private_store.parent.iterdir()) == [private_store]
        and len(list(private_store.iterdir())) == len(names) + 1
    )
    for name, message in [
        ("", "not empty"),
        ("x" * 241, "at most 240"),
        ("/" * 81, "at most 240"),
        ("a\0", "null"),
        ("\ud800", "surrog"),
    ]:
        with pytest.raises(ValueError, match=message):
            store.put(name, 1)
    with pytest.raises(TypeError, match="a str, not int"):
        store.get(1)


def test_a_draft_is_filled_in_place_and_cannot_change_once_sealed():
    with store.create("x", (2, 2), "M8[s]") as array:
        assert not array.view("i8").any() and store.list() == []
        array[:] = 5
    array[0] = 9
    assert store.get("x").view("i8").tolist() == [[5, 5], [5, 5]] and array.view("i8").sum() == 28
    with pytest.raises(ZeroDivisionError), store.create("y", 3):
        raise ZeroDivisionError
    first, second = store.create("z", 1), store.create("z", 1)
    first.array[0] = 1
    first.seal()
    with pytest.raises(FileExistsError):
        second.seal()
    with pytest.raises(ValueError, match="sealed or discarded"):
        first.seal()
    assert [entry.name for entry in store.list()] == ["x", "z"] and store.get("z").tolist() == [1]


def test_get_waits_for_the_seal():
    with pytest.raises(TimeoutError, match=r"no object 'x' after 0\.01 seconds"):
        store.get("x", timeout=0.01)
    with pytest.raises(ValueError, match="timeout"):
        store.get("x", timeout=-1)
    with ThreadPoolExecutor(2) as pool:
        with store.create("x", 1) as array:
            waiting = [pool.submit(store.get, "x", timeout=timeout) for timeout in (None, 600)]
            array[0] = 4
        assert [each.result().tolist() for each in waiting] == [[4], [4]]


def test_a_signal_ends_a_wait():
    def interrupt(number, frame):
        if (
            frame.f_globals["__name__"] == "nock.store"
            and frame.f_code.co_name == "_call"
            and not done.is_set()
        ):
            done.set()
            raise KeyboardInterrupt

    def send():
        while not done.wait(0.02):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    done, sender = threading.Event(), threading.Thread(target=send)
    previous = signal.signal(signal.SIGUSR1, interrupt)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            store.get("never", timeout=None)
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # which drops any that is on its way
        signal.signal(signal.SIGUSR1, previous)


def test_an_object_is_pinned_while_any_part_of_it_is_in_use():
    store.put(
        "x", {"frame": pd.DataFrame({"a": [1.5, 2], "s": ["a", "b"]}), "table": pa.table({"a": [1, 2]})}
    )
    for pick in (
        lambda x: x["frame"].a.to_numpy()[1:],
        lambda x: x["frame"].s,
        lambda x: x["table"]["a"][1:],
    ):
        part = pick(store.get("x"))
        gc.collect()
        assert where("pinned") == ["x"] and store.clean() == 0
        del part
        gc.collect()
        assert where("pinned") == []
    assert store.clean() == 1 and store.list() == []


def test_the_least_recently_used_go_to_disk_and_pinned_ones_stay():
    nock.options.store_capacity = 3 * UNIT
    for value, name in enumerate("abc"):
        store.put(name, block(value))
    store.get("a")
    store.put("d", block(3))
    assert where("on_disk") == ["b"]
    held = [store.get("c")]
    store.get("d"), store.get("a")
    store.put("e", block(4))
    assert where("on_disk") == ["b", "d"]
    store.put(
        "f", block(5, units=3)
    )  # which would need the pinned one's room too, so nothing is evicted for it
    assert where("on_disk") == ["b", "d", "f"]
    assert [set(store.get(name)[::999]) for name in "abcdef"] == [{value} for value in range(6)] and held[0][
        0
    ] == 2
    with pytest.raises(FileExistsError):
        store.put("b", 1)
    store.delete("e")
    store.put("b", 1, replace=True)
    store.put("a", block(6, units=4), replace=True)
    store.delete("d")
    assert (store.get("b"), store.get("a")[0], where("on_disk")) == (1, 6, ["a", "f"])
    assert sorted(path.name for path in Path(nock.options.store_disk_dir).glob("*/*")) == ["a.nock", "f.nock"]


def test_drafts_count_against_the_capacity():
    nock.options.store_capacity = 2 * UNIT
    drafts = [store.create(name, block().shape, "u1") for name in "abc"]
    drafts[0].discard()
    drafts[1].seal()
    drafts[2].seal()
    store.put("d", block())
    assert [(entry.name, entry.on_disk) for entry in store.list()] == [
        ("b", False),
        ("c", True),
        ("d", False),
    ]


def test_a_write_that_is_refused_names_the_cause_and_loses_nothing(private_store):
    nock.options.store_capacity = UNIT
    store.put("a", block(1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (UNIT // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write .* KiB of the store to '.*': File too large"):
            store.put("b", block(2))
        # If it tried for the room, and so began to fill the disk, the limit would be the cause.
        with pytest.raises(OSError, match="No space left"):
            store.create("c", 2**50, "uint8")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [entry.name for entry in store.list()] == ["a"] and store.get("a").all()
    assert not list(Path(nock.options.store_disk_dir).glob("*/*"))


def test_another_process_shares_objects_and_its_death_releases_all_it_holds(private_store):
    nock.options.store_capacity = 2 * UNIT
    store.put("frame", pd.DataFrame({"a": [1, 2], "s": ["x", None]}))
    code = f"""
import os, nock
with nock.store.create("helped", 1) as array:
    if not os.fork():
        array[0] = 3
        os._exit(0)
    os.wait()
assert nock.store.get("helped")[0] == 3
nock.store.delete("helped")
frame = nock.store.get("frame")
frame.loc[0, "a"] = 10
nock.store.put("answer", frame.a.sum())
draft = nock.store.create("half made", {UNIT}, "u1")
draft.array[0] = 1
print("ready", flush=True)
input()
"""
    with python(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == "ready\n" and where("pinned") == ["frame"]
            assert store.get("answer") == 12 and store.get("frame").a.tolist() == [1, 2]
        finally:
            child.kill()
    gc.collect()
    assert sorted(path.name for path in private_store.iterdir()) == [
        "answer.nock",
        "frame.nock",
        "nock-state",
    ]
    store.put("all the room", block(units=2))
    assert (where("pinned"), where("on_disk")) == ([], ["answer", "frame"])


def test_clients_that_are_killed_at_random_lose_no_sealed_object(tmp_path):
    code = f"""
from pathlib import Path
from bench.store import storm
outcome = storm.run(Path({str(tmp_path / "ledger")!r}), clients=8, least_kills=20)
assert not outcome.faults and outcome.events["sealed"] > 200, outcome.summary()
"""
    with python(code, start_new_session=True) as child:
        try:
            assert child.wait(300) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def test_threads_that_race_for_a_name_have_one_winner():
    def attempt(value):
        with contextlib.suppress(FileExistsError):
            store.put("x", block(value))
            return value

    with ThreadPoolExecutor(4) as pool:
        (winner,) = [value for value in pool.map(attempt, range(8)) if value is not None]
    assert set(store.get("x")[::999]) == {winner}


def test_only_the_user_has_access(private_store, tmp_path):
    nock.options.store_capacity = UNIT
    mask = os.umask(0)
    try:
        store.put("a", block())
        store.put("b", block())
    finally:
        os.umask(mask)
    made = list(private_store.parent.rglob("*"))
    assert len(made) == 6 and not [path for path in made if path.stat().st_mode & 0o077]
    (tmp_path / "link").symlink_to(private_store)
    (tmp_path / "file").touch()
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o750)
    for name, message in [
        ("link", "a symbolic link"),
        ("file", "not a folder"),
        ("open", "other users have access"),
    ]:
        nock.options.store_dir = tmp_path / name
        for call in (store.list, lambda: store.get("b"), lambda: store.put("c", 1)):
            with pytest.raises(PermissionError, match=message):
                call()
    assert b"a symbolic link" in program.run("store", env={"NOCK_STORE_DIR": f"{tmp_path}/link/./"}).stderr


def test_links_and_other_files_in_the_folder_are_left_alone(private_store, tmp_path):
    store.put("a", 1)
    (private_store / "a.nock").rename(tmp_path / "outside")
    before = (tmp_path / "outside").read_bytes()
    (private_store / "a.nock").symlink_to(tmp_path / "outside")
    (private_store / "notes.txt").touch()
    with pytest.raises(OSError, match="symbolic links"):
        store.get("a")
    assert store.list() == [] and store.clean() == 0
    store.put("a", 2)
    assert (
        store.get("a") == 2
        and (tmp_path / "outside").read_bytes() == before
        and (private_store / "notes.txt").exists()
    )


def test_damaged_and_newer_objects_are_errors_and_can_be_deleted(private_store):
    store.put("a", (np.ones(99),))
    whole = (private_store / "a.nock").read_bytes()
    for data, error, message in [
        (b"", OSError, "'a' in the store is damaged"),
        (whole[:-1], OSError, "'a' in the store is damaged"),
        (whole[:8] + b"\2" + whole[9:], NotImplementedError, "has format 2, and this nock knows only 1"),
        (whole.replace(b"tuple", b"later"), NotImplementedError, "'later', which this version"),
    ]:
        store.delete("a")
        (private_store / "a.nock").write_bytes(data)
        with pytest.raises(error, match=message):
            store.get("a")
        assert len(store.list()) == 1
    (private_store / "nock-state").write_bytes(b"nonsense" * 9)
    with pytest.raises(OSError, match="nock-state' is damaged; remove it"):
        store.put("b", 1)
    (private_store / "nock-state").unlink()
    store.put("b", 1)


def test_clean_removes_what_was_evicted_before_the_machine_last_started():
    nock.options.store_capacity = 1
    store.put("a", 1)
    (own,) = Path(nock.options.store_disk_dir).iterdir()
    machine = own.name.split("-")[2]
    names = [
        f"nock-store-{machine}-00000002-old",
        f"nock-store-{machine}-00000000-lasting",
        "nock-store-x-00000002-far",
    ]
    for name in names:
        own.with_name(name).mkdir(0o700)
        (own.with_name(name) / "x.nock").touch()
    assert store.clean() == 1
    assert {path.name for path in own.parent.iterdir()} == {own.name, *names[1:]}


def test_the_program_puts_lists_gets_deletes_and_cleans(path, table):
    program.output("store", "put", "sales", path)
    assert b"already has an object 'sales'" in program.run("store", "put", "sales", path).stderr
    program.output("store", "put", "--replace", "sales", path)
    store.put("used\x1b", np.ones(3))
    store.put("other", 1)
    held = store.get("sales"), store.get("used\x1b")
    pd.testing.assert_frame_equal(held[0].to_pandas(), table)
    assert program.table("store", "get", "sales").to_pydict() == held[0].to_pydict()
    assert program.table("store").to_pylist() == [entry._asdict() for entry in store.list()]
    assert "used\\x1b" in program.on_screen("store", "list", width=200)[1]
    assert re.fullmatch(r"deleted 1 object, \d+ bytes\n", program.output("store", "clean"))
    for words, status, message in [
        (["get", "used\x1b"], 1, b"not a table"),
        (["delete", "other", "sales", "used\x1b"], 1, b"the store has no object 'other'"),
        (["clean", "sales"], 2, b"takes no argument"),
        (["wash"], 2, b"choose list, clean"),
    ]:
        result = program.run("store", *words)
        assert result.returncode == status and message in result.stderr
    assert program.output("store") == "name,kind,bytes,on_disk,pinned,created,used\n"
    assert (
        b"NOCK_STORE_CAPACITY takes a size"
        in program.run("store", env=os.environ | {"NOCK_STORE_CAPACITY": "x"}).stderr
    )


def test_the_manuals_examples_run(tmp_path, table, monkeypatch):
    page = (ROOT / "docs" / "store.md").read_text()
    monkeypatch.chdir(tmp_path)
    table.rename(columns={"v": "amount"}).to_parquet("sales.parquet")
    blocks = {
        kind: re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("python", "c", "text", "sh")
    }
    exec("\n".join(blocks["python"]), {})
    Path("total.c").write_text(*blocks["c"])
    built = program.PROGRAM.parent
    flags = [
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{built}",
        f"-Wl,-rpath,{built}",
    ]
    subprocess.run(["cc", "total.c", *flags, "-lnock"], check=True)
    assert [subprocess.check_output(["./a.out"], text=True)] == blocks["text"]
    assert store.get("totals").tolist() == [3, 12]
    helped = program.output("store", "--help").split("Examples:\n")[1].split("\n\n")[0]
    for script in (blocks["sh"][0], helped):
        subprocess.run(
            ["sh", "-ec", script],
            env=os.environ | {"PATH": f"{built}:{os.defpath}"},
            check=True,
            capture_output=True,
        )
