"""What goes over the wire, and what happens when the other end fails or changes."""

import io
import itertools
import multiprocessing
import os
import re
import signal
import threading

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from remote_servers import FORBIDDEN, UNAVAILABLE, is_range

import nock
from bench.remote import servers
from differential.modes import on_engine, settings
from nock._remote import attempts

CHUNK = 128 << 10  # of one column in one of the 32 row groups of `wide`
PATIENCE = 120  # seconds; only a failure waits this long


def by_the_client(options):
    """With an option that a signed URL knows nothing of, all requests are s3fs's own."""
    return options | {"default_block_size": 5 << 20}


def test_only_the_needed_ranges_are_fetched_and_neighbours_together(bucket, wide):
    data, frame = wide
    url, proxy = bucket.put("t.parquet", data), bucket.proxy
    with on_engine():
        rows = pd.read_parquet(url, storage_options=bucket.options)
        assert len(proxy.requests) == 1  # for its size and its footer together
        proxy.reset_counts()
        assert (rows.a + rows.b + rows.g).sum() == pytest.approx((frame.a + frame.b + frame.g).sum())
        assert 3 * 32 * CHUNK < proxy.bytes_answered < 1.05 * 3 * 32 * CHUNK
        assert len(proxy.requests) == 2 * 32
        proxy.reset_counts()
        assert rows[rows.n.between(100_000, 100_009)].c.tolist() == frame.c[100_000:100_010].tolist()
        assert proxy.bytes_answered < 4.2 * CHUNK
        proxy.reset_counts()
        assert rows.d.iloc[300_000:300_005].tolist() == frame.d[300_000:300_005].tolist()
        assert proxy.bytes_answered < 1.1 * CHUNK
        proxy.reset_counts()
        with settings(threads=1):
            assert rows.e[rows.e > 0.5].head(3).tolist() == frame.e[frame.e > 0.5].head(3).tolist()
        assert proxy.bytes_answered < 4 * CHUNK


def test_many_requests_are_in_flight_for_one_thread(web, wide):
    data, frame = wide
    with on_engine(threads=1):
        rows = pd.read_parquet(web.put("t.parquet", data))
        meeting = threading.Barrier(32)
        web.on_request = lambda handler: meeting.wait(PATIENCE)
        assert rows.c.sum() == pytest.approx(frame.c.sum())


def test_the_footers_of_a_folder_are_fetched_together(bucket, frame):
    for number in range(8):
        bucket.put(f"t/{number}.parquet", frame.head().to_parquet())
    meeting = threading.Barrier(8)

    def meet(request):
        if is_range(request) and ".parquet" in request:
            meeting.wait(PATIENCE)

    bucket.proxy.before_request = meet
    with on_engine(threads=1):
        assert len(pd.read_parquet(bucket.url("t"), storage_options=bucket.options)) == 40


@pytest.mark.parametrize("group_rows", [1 << 14, 1 << 20])
def test_readahead_is_charged_and_bounded(web, wide, group_rows):
    frame, limit = wide[1], 24 << 20
    data = frame.to_parquet(
        row_group_size=group_rows, compression=None, use_dictionary=False, data_page_size=1 << 15
    )
    url = web.put("t.parquet", data)
    with on_engine(threads=1):
        rows = pd.read_parquet(url)
        with settings(memory_limit=nock.memory().current + limit):
            assert sum(rows[name] for name in frame).sum() == pytest.approx(frame.to_numpy().sum())
        assert limit / 32 < nock.memory().queries[-1].peak < limit / 3 < len(data)
        assert sum(web.bytes_sent) < 1.05 * len(data)


def test_transient_failures_are_retried_with_growing_pauses(bucket, frame, monkeypatch):
    pauses = []
    monkeypatch.setattr(attempts, "time", type("Clock", (), {"sleep": pauses.append, "monotonic": int}))
    url = bucket.put("t.parquet", frame.to_parquet())
    with on_engine():
        for options in (bucket.options, by_the_client(bucket.options)):
            faults = [UNAVAILABLE, b""]
            bucket.proxy.before_request = lambda request, faults=faults: faults.pop() if faults else None
            rows = pd.read_parquet(url, storage_options=options)
            assert not faults
            pauses.clear()
            faults += [UNAVAILABLE, 2000, UNAVAILABLE, UNAVAILABLE]
            assert rows.x.sum() == frame.x.sum() and not faults
            assert len(pauses) == 4 and pauses == sorted(pauses) and pauses[3] >= 4 * pauses[0]
            faults += [UNAVAILABLE]
            frame.to_csv(bucket.url("t.csv"), storage_options=options)
            assert bucket.get("t.csv").decode() == frame.to_csv() and not faults

        pauses.clear()
        bucket.proxy.before_request = lambda request: FORBIDDEN
        with pytest.raises(PermissionError, match=r"cannot read 's3://.*/t.parquet' \("):
            rows.n.sum()
        assert not pauses


def test_a_signed_url_that_is_refused_is_done_without(bucket, frame):
    url = bucket.put("t.parquet", frame.to_parquet())
    bucket.proxy.before_request = lambda request: FORBIDDEN if "X-Amz-Signature=" in request else None
    with on_engine():
        assert_frame_equal(pd.read_parquet(url, storage_options=bucket.options), frame)
    assert (
        sum("X-Amz-Signature=" in request for request in bucket.proxy.requests) == 2
    )  # to open, and to read


def test_an_object_that_changes_or_goes_is_an_error(bucket, web, frame):
    plain = {"compression": None, "use_dictionary": False}
    old, new = frame.to_parquet(**plain), frame.assign(x=frame.x + 1).to_parquet(**plain)
    assert len(old) == len(new)
    places = [(web, None), (bucket, bucket.options), (bucket, by_the_client(bucket.options))]
    with on_engine():
        for (server, options), after in itertools.product(places, (new, b"short", None)):
            rows = pd.read_parquet(server.put("t.parquet", old), storage_options=options)
            if after is not None:
                server.put("t.parquet", after)
            else:
                web.files.clear()
                bucket.call("delete_object", Key="t.parquet")
            with pytest.raises(OSError, match=r"t.parquet': it was changed after it was opened"):
                rows.x.sum()

        text = frame.to_csv()
        web.requests.clear()
        web.on_request = lambda handler: len(web.requests) > 1 and web.put("t.csv", text[::-1])
        with pytest.raises(OSError, match=r"t.csv': it was changed after it was opened"):
            pd.read_csv(web.put("t.csv", text))


def test_a_deferred_read_outlives_the_programs_own_writes(bucket, frame):
    import s3fs

    url, options, other = bucket.url("t/t.parquet"), {"storage_options": bucket.options}, frame.head(3)
    client = s3fs.S3FileSystem(**bucket.options)

    def by_an_open_file():
        with client.open(url, "wb") as file:
            file.write(b"other")

    changes = [
        lambda: pd.read_parquet(url, **options).query("k == 1").to_parquet(url, **options),
        lambda: other.to_parquet(url, **options),  # pandas writes what is small
        lambda: other.to_csv(url, **options),
        lambda: nock.sql(f"COPY (SELECT 1) TO '{url}'", **options),
        by_an_open_file,
        lambda: client.pipe(f"{bucket.name}/t/t.parquet", b"other"),
        lambda: client.rm(bucket.url("t/*.parquet")),
        lambda: client.mv(url, bucket.url("elsewhere")),
    ]
    data = frame.to_parquet()
    nock.install()
    for change in changes:
        bucket.put("t/t.parquet", data)
        rows, dataset = pd.read_parquet(url, **options), nock.dataset(bucket.url("t"), **options)
        client.invalidate_cache()
        assert url in nock.explain(rows)
        change()
        assert bucket.keys() != ["t/t.parquet"] or bucket.get("t/t.parquet") != data
        assert_frame_equal(rows, frame)
        assert dataset.to_pandas().x.sum() == frame.x.sum()


def test_a_server_that_stops_in_mid_read_gives_an_error_and_no_result(bucket, web, wide, frame, tmp_path):
    url, proxy = bucket.put("t.parquet", wide[0]), bucket.proxy
    with on_engine():
        rows = pd.read_parquet(url, storage_options=bucket.options)
        numbers = itertools.count()
        proxy.before_request = lambda request: None if (n := next(numbers)) < 9 else 5000 if n < 20 else b""
        with pytest.raises(ConnectionError, match=r"cannot read 's3://.*/t.parquet' in 6 attempts \("):
            rows[["a"]].to_csv(tmp_path / "copy.csv")
        assert not list(tmp_path.iterdir())
        proxy.before_request = lambda request: None
        assert rows.a.sum() == pytest.approx(wide[1].a.sum())

        web.most_bytes = 100_000
        for web.has_ranges, read in ((True, pd.read_csv), (False, nock.open)):
            with pytest.raises(ConnectionError, match=r"t.csv' in 6 attempts .*the server stopped after"):
                read(web.put("t.csv", frame.to_csv()))


def test_a_server_that_stops_in_mid_write_gives_an_error_and_keeps_the_old_object(bucket, wide, tmp_path):
    url, options = bucket.put("t.parquet", b"old"), {"storage_options": bucket.options}
    plain = {"compression": None, "use_dictionary": False}
    with on_engine(spill_dir=tmp_path):
        bucket.proxy.before_request = lambda request: b""
        with pytest.raises(ConnectionError, match=r"cannot write 's3://.*/t.parquet' in 6 attempts \("):
            wide[1].head().to_parquet(url, **options)
        bucket.proxy.before_request = lambda request: FORBIDDEN if "partNumber=3" in request else None
        with pytest.raises(OSError, match=r"cannot write 's3://.*/t.parquet'"):
            wide[1].to_parquet(url, **plain, **options)
        assert any("partNumber=1" in request for request in bucket.proxy.requests)
        assert bucket.get("t.parquet") == b"old" and "Uploads" not in bucket.call("list_multipart_uploads")

        bucket.proxy.before_request = lambda request: (
            FORBIDDEN if re.match(r"PUT \S*n%3D3", request) else None
        )
        with pytest.raises(PermissionError, match=r"cannot write 's3://.*/parts/n=3/"):
            wide[1].head(6).to_parquet(bucket.url("parts"), partition_cols=["n"], **options)
        with pytest.raises(ValueError, match="convert"):
            wide[1].head().assign(a=float("nan")).astype({"a": "int64"}).to_csv(
                bucket.url("t.csv"), **options
            )
    assert bucket.keys() == ["t.parquet"] and not list(tmp_path.iterdir())


def test_a_killed_server_is_an_error(frame, tmp_path, s3_proxy):
    import s3fs

    with on_engine():
        with servers.s3_server(tmp_path) as port:
            options = servers.storage_options(port)
            s3fs.S3FileSystem(**options).mkdir("box")
            frame.to_parquet("s3://box/t.parquet", storage_options=options)
            rows = pd.read_parquet("s3://box/t.parquet", storage_options=options)
        with pytest.raises(ConnectionError, match=r"cannot read 's3://box/t.parquet' in \d attempts"):
            rows.x.sum()


@pytest.mark.parametrize("last_only", [False, True])
def test_ctrl_c_ends_the_wait_for_a_silent_server(web, wide, last_only):
    """Also if only another of the engine's threads is left waiting."""
    data, frame = wide
    first, is_over, gave_up = threading.Lock(), threading.Event(), threading.Event()

    def stall(handler):
        if not last_only or int(re.search(r"\d+", handler.headers["Range"])[0]) > len(data) * 31 / 32:
            if first.acquire(blocking=False):
                is_over.wait(0.2)  # by when the other row groups are most likely done
                os.kill(os.getpid(), signal.SIGUSR1)
            if not is_over.wait(PATIENCE / 4):
                gave_up.set()

    def interrupt(*_):
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with on_engine(threads=2):
            column = pd.read_parquet(web.put("t.parquet", data)).c
            web.on_request = stall
            with pytest.raises(KeyboardInterrupt):
                column.sum()
            assert not gave_up.is_set()
            is_over.set()
            assert column.sum() == pytest.approx(frame.c.sum())
    finally:
        is_over.set()
        signal.signal(signal.SIGUSR1, usual)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_reads_what_its_parent_opened(bucket, frame):
    url = bucket.put("t.parquet", frame.to_parquet())
    with on_engine():
        both = [
            pd.read_parquet(url, storage_options=o) for o in (bucket.options, by_the_client(bucket.options))
        ]

        def check():
            assert [rows.x.sum() for rows in both] == [frame.x.to_numpy().sum()] * 2

        child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
        child.start()
        child.join(PATIENCE)
        assert child.exitcode == 0
        check()


def test_text_that_is_read_in_chunks_or_scanned_is_fetched_once(web, frame):
    url = web.put("t.csv", frame.to_csv(index=False))
    with on_engine(kept_csv_bytes=0):
        rows = pd.read_csv(url)
        assert (rows.x.sum(), rows.n.sum()) == (frame.x.sum(), frame.n.sum())
        assert len(web.requests) == 2
        assert_frame_equal(
            pd.concat(pd.read_csv(url, chunksize=7000)), pd.read_csv(io.BytesIO(web.files["/t.csv"]))
        )
