"""Every reader and writer takes a URL, and gives pandas' answer."""

import base64
import gzip
import http.client
import io
import json
import logging
import re
import ssl
import subprocess
import sys
import traceback
import urllib.error
from pathlib import Path
from urllib.parse import quote

import h5py
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from remote_servers import WebServer

import nock
from bench.remote import servers
from differential.modes import on_engine

FORMATS = {
    "t.parquet": ("parquet", {"row_group_size": 3000}, {}),
    "t.feather": ("feather", {}, {}),
    "t.csv": ("csv", {"index": False}, {}),
    "t.csv.gz": ("csv", {"index": False}, {}),
    "t.jsonl": ("json", {"orient": "records", "lines": True}, {"lines": True}),
}


def write(frame, name, target, **more):
    kind, arguments, _ = FORMATS[name]
    getattr(frame, f"to_{kind}")(target, **arguments, **more)


def read(name, source, **more):
    kind, _, arguments = FORMATS[name]
    return getattr(pd, f"read_{kind}")(source, **arguments, **more)


def contents(frame, name, folder):
    write(frame, name, folder / name)
    return (folder / name).read_bytes()


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_goes_to_s3_and_back(bucket, frame, name):
    url, options = bucket.url(f"a folder/{name}"), {"storage_options": bucket.options}
    with on_engine():
        write(frame, name, url, **options)
        ours = nock.collect(read(name, url, **options))
        opened = nock.open(url, **options).x.sum()
        counted = nock.sql(f"SELECT count(*) FROM '{url}' WHERE k = 1", **options).iloc[0, 0]
    assert_frame_equal(ours, read(name, url, **options))
    assert_frame_equal(ours, frame)
    assert (opened, counted) == (frame.x.sum(), (frame.k == 1).sum())
    assert bucket.keys() == [f"a folder/{name}"]


@pytest.mark.parametrize("lacks", ["nothing", "has_ranges", "has_versions"])
def test_each_format_is_read_from_a_web_server(web, frame, tmp_path, lacks):
    setattr(web, lacks, False)
    web.needs = {"X-Token": "made-up"}
    for name in FORMATS:
        url = web.put(name, contents(frame, name, tmp_path))
        with on_engine():
            ours = nock.collect(read(name, url.replace(name, f"moved/{name}"), storage_options=web.needs))
            assert nock.open(url, storage_options=web.needs).x.sum() == frame.x.sum()
        assert_frame_equal(ours, frame)


def test_https_needs_a_certificate_that_is_trusted(frame, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    named = ["-addext", f"subjectAltName=IP:{servers.HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([*words.split(), *named], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    web = WebServer()
    web.socket, web.scheme = context.wrap_socket(web.socket, server_side=True), "https"
    url = web.put("t.parquet", frame.to_parquet())
    with web, on_engine():
        with pytest.raises(OSError, match=r"t.parquet' \(.*CERTIFICATE_VERIFY_FAILED"):
            nock.open(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setattr("urllib.request._opener", None)  # which may have loaded the certificates
        assert pd.read_parquet(url).x.sum() == frame.x.sum()


def test_a_small_file_on_the_web_takes_one_request_and_may_be_compressed_by_its_server(web):
    url = web.put("t.csv", gzip.compress(b"a,b\n1,2\n"))
    web.headers = {"Content-Encoding": "gzip"}
    with on_engine():
        ours = nock.collect(pd.read_csv(url))
    assert len(web.requests) == 1
    assert_frame_equal(ours, pd.read_csv(url))


@pytest.mark.parametrize("scheme", ["gs", "abfs", "hdfs"])
def test_other_stores_go_through_fsspec(frame, scheme, monkeypatch):
    """Their clients are stood in for by fsspec's own in memory."""
    from fsspec.implementations.memory import MemoryFileSystem

    class StandIn(MemoryFileSystem):
        protocol, store, pseudo_dirs = scheme, {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix(f"{scheme}://").removeprefix("node:8020"))

    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, scheme, StandIn)
    root, options = (
        f"{scheme}://{'node:8020/' * (scheme == 'hdfs')}box",
        {"storage_options": {"token": "none"}},
    )
    with on_engine():
        for name in ("t.parquet", "t.csv"):
            write(frame, name, f"{root}/{name}", **options)
            assert_frame_equal(read(name, f"{root}/{name}", **options), frame)
        assert sorted(StandIn.store) == ["/box/t.csv", "/box/t.parquet"]
        assert nock.dataset(f"{root}/*.parquet", **options).files == [f"{root}/t.parquet"]
        kept = pd.read_parquet(f"{root}/t.parquet", **options)
        StandIn().rm("/box", recursive=True)
        assert_frame_equal(kept, frame)
        frame.to_parquet(f"{root}/t.parquet", **options)
        lost = pd.read_parquet(f"{root}/t.parquet", **options)
        StandIn.store["/box/t.parquet"].write(b"longer" * len(frame) * 9)
        with pytest.raises(OSError, match="was changed after it was opened"):
            lost.x.sum()


def test_hdf5_is_fetched_column_by_column(web, wide, tmp_path):
    frame = wide[1]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "abc":
            file.create_dataset(f"t/{name}", data=frame[name], chunks=(5000,) if name == "c" else None)
    url = web.put("a.h5", (tmp_path / "a.h5").read_bytes())
    with on_engine():
        table = nock.open(f"{url}?token=made-up-token")
        assert table.b.max() == frame.b.max()
        assert sum(web.bytes_sent) < 1.2 * frame.b.nbytes
        assert "made-up" not in nock.explain(table)
        assert_frame_equal(nock.collect(table.iloc[9:-9]), frame[["a", "b", "c"]].iloc[9:-9])
        lost = nock.open(web.put("unnamed", web.files["/a.h5"]), table="t")
        web.files["/unnamed"] += b"longer"
        with pytest.raises(OSError, match="was changed after it was opened"):
            lost.a.sum()


def test_partitions_are_written_listed_and_pruned(bucket, frame):
    url, options = bucket.url("table"), {"storage_options": bucket.options}
    frame = frame.astype({"s": "category"})
    bucket.put("table/k=1/stale.parquet", b"")
    bucket.put("table/_SUCCESS", b"")
    with on_engine():
        frame.to_parquet(url, partition_cols=["k"], existing_data_behavior="delete_matching", **options)
        ours = nock.collect(pd.read_parquet(url, **options))
        assert len(nock.open(f"{url}/k=[02]/*.parquet", **options)) == (frame.k != 1).sum()
        bucket.proxy.reset_counts()
        chosen = nock.dataset(url, filters=[("k", "=", 2)], **options)
        assert chosen.to_pandas().x.sum() == frame.x[frame.k == 2].sum()
        assert not any(re.search("k(=|%3D)[01]", request) for request in bucket.proxy.requests)
        nock.sql(f"COPY (SELECT DISTINCT k FROM t ORDER BY k) TO '{url}.csv'", t=f"{url}/", **options)
    assert_frame_equal(ours, pd.read_parquet(url, **options))
    assert len(ours) == len(frame) and "table/k=1/stale.parquet" not in bucket.keys()  # noqa: SIM118
    assert bucket.get("table.csv") == b"k\n0\n1\n2\n"


def test_a_listing_goes_on_past_its_first_page(bucket, monkeypatch):
    import s3fs

    for number in range(7):
        bucket.put(f"many/{number}.csv", f"n\n{number}\n")
    get_s3 = s3fs.S3FileSystem.get_s3

    def ask_for_short_pages(params, **_):
        params["MaxKeys"] = 3

    async def with_short_pages(self, *arguments):
        client = await get_s3(self, *arguments)
        client.meta.events.register("provide-client-params.s3.ListObjectsV2", ask_for_short_pages, "short")
        return client

    monkeypatch.setattr(s3fs.S3FileSystem, "get_s3", with_short_pages)
    own = bucket.options | {"skip_instance_cache": True}
    assert nock.open(bucket.url("many"), storage_options=own).n.tolist() == list(range(7))
    assert sum("continuation-token" in request for request in bucket.proxy.requests) >= 2


def test_what_cannot_be_opened_raises_what_pandas_raises(bucket, web, tmp_path):
    wrong = bucket.options | {"secret": "made-up-and-wrong"}
    for name in ("t.parquet", "t.csv", "t.feather", "t.jsonl"):
        calls = [
            (bucket.url("missing"), bucket.options),
            (bucket.put(name, b""), bucket.options),
            (bucket.put(f"damaged/{name}", b"\xff\x00PAR1" * 9), bucket.options),
            (web.url("missing"), None),
            (tmp_path / name, {"key": "k"}),
        ]
        for source, options in calls:
            outcomes = []
            for is_on in (False, True):
                (nock.install if is_on else nock.uninstall)()
                try:
                    outcomes.append(read(name, source, storage_options=options).shape)
                except Exception as error:
                    outcomes.append(type(error))
            assert outcomes[0] == outcomes[1], (name, source)
    with pytest.raises(PermissionError):
        pd.read_csv(bucket.url("t.csv"), storage_options=wrong)
    with pytest.raises(PermissionError, match=r"cannot open 's3://.*/t.csv'"):
        nock.open(bucket.url("t.csv"), storage_options=wrong)
    with pytest.raises(FileNotFoundError, match="No file matches"):
        nock.dataset(bucket.url("*.orc"), storage_options=bucket.options)
    with pytest.raises(ValueError, match=r"nock cannot open 'gopher://x/y': it opens local files"):
        nock.open("gopher://user:password@x/y")
    with pytest.raises(OSError, match="a web server can only be read"):
        nock.sql(f"COPY (SELECT 1) TO '{web.url('t.csv')}'")


def test_a_public_bucket_is_read_without_credentials_as_in_pandas(bucket):
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{bucket.name}/*",
    }
    bucket.call("put_bucket_policy", Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
    url, wrong = bucket.put("t.csv", "a\n1\n"), bucket.options | {"secret": "made-up-and-wrong"}
    with on_engine():
        ours = nock.collect(pd.read_csv(url, storage_options=wrong))
    assert_frame_equal(ours, pd.read_csv(url, storage_options=wrong))


def test_a_missing_client_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"'s3://b/t.csv' needs the package s3fs"):
        nock.open("s3://b/t.csv", storage_options=servers.storage_options(9))


def test_credentials_in_a_url_are_used_and_never_shown(bucket, web, frame, caplog):
    caplog.set_level(logging.DEBUG, "nock")
    web.needs = {"Authorization": "Basic " + base64.b64encode(b"someone:made/up+secret").decode()}
    secret = quote(servers.SECRET, safe="")
    query = f"?region={servers.REGION}&scheme=http&endpoint_override={servers.HOST}:{bucket.proxy.port}"
    data = frame.to_parquet()
    on_s3 = bucket.put("t.parquet", data).replace("//", f"//{servers.KEY}:{secret}@") + query
    on_web = web.put("t.parquet", data).replace("//", f"//someone:{secret}@") + "?signature=made-up-signature"
    said = []

    def fails(call):
        with pytest.raises((OSError, ValueError, http.client.InvalidURL)) as caught:
            call()
        said.extend(traceback.format_exception(caught.value.with_traceback(None)))
        said.append(repr(caught.value) + str(getattr(caught.value, "url", "")))

    with on_engine(on_fallback="allow"):
        for url in (on_s3, on_web):
            rows = pd.read_parquet(url)
            said += [
                nock.explain(rows),
                *nock.dataset(url).files,
                *nock.sql(f"EXPLAIN SELECT n FROM '{url}'").plan,
            ]
            assert "/t.parquet" in said[-1] and rows.x.sum() == frame.x.sum()
            fails(lambda url=url: nock.open(url.replace("t.parquet", "missing")))
            for before in range(0, 90, 9):  # the text around a mistake is cut at each side
                fails(lambda url=url, before=before: nock.sql(f"SELECT nothing {' ' * before}FROM '{url}'"))
                fails(
                    lambda url=url, before=before: nock.sql(
                        f"SELECT n FROM '{url}' WHERE {' ' * before}nothing"
                    )
                )
        assert not nock.fallbacks()
        web.files.clear()
        fails(lambda: rows.n.sum())
        web.needs, signed = {}, "?signature=made-up-signature"
        fails(lambda: pd.read_csv(web.url("missing") + signed))
        fails(lambda: pd.read_csv(web.put("latin.csv", b"a\n\xe9\n") + signed))
        fails(lambda: pd.read_json(web.url("with space") + signed, lines=True))
        fails(lambda: nock.open(web.url("t"), storage_options={"Authorization": "Bearer made-up-token\n"}))
        pd.read_csv(web.put("semicolons.csv", "a;b\n1;2\n") + signed, converters={})
        pd.read_parquet(web.put("t.parquet", data) + signed, columns=["n", "n"])
    assert "semicolons.csv' seems to be misread" in caplog.text and len(nock.fallbacks()) == 2
    everything = "\n".join([*said, caplog.text, repr(nock.fallbacks())])
    assert not re.findall(r".*(?:made|up[-+%]|someone|secret|signature|token).*", everything)


def test_the_manuals_example_runs(bucket, frame):
    page = (Path(__file__).parents[2] / "docs" / "remote.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("s3://shop/", bucket.url(""))
    sales = frame.rename(columns={"k": "year", "x": "price", "s": "product"}).eval("year = year + 2023")
    bucket.put("sales.parquet", sales.to_parquet())
    exec(re.sub(r"(?m)^options = .*", "", code), {"options": bucket.options})
    totals = pd.read_csv(io.BytesIO(bucket.get("totals.csv")))
    assert totals.price.sum() == sales.price[sales.year == 2025].sum()


def test_pandas_error_for_a_web_server_is_kept(web):
    with on_engine(), pytest.raises(urllib.error.HTTPError, match="404"):
        pd.read_parquet(web.url("missing"))
    assert len(web.requests) == 2  # one by nock and one by pandas: it is not transient
