"""Servers on loopback, and an environment in which no client can find any other."""

import contextlib
import os
import time
import uuid
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from remote_servers import Bucket, WebServer

from bench.remote import servers
from nock._remote import attempts, files
from nock._report import forget_fallbacks


@pytest.fixture(autouse=True)
def sealed(monkeypatch):
    servers.use_client()
    forget_fallbacks()
    monkeypatch.setattr(attempts, "FIRST_PAUSE", 0.001)
    with mock.patch.dict(os.environ, servers.sealed_environment(), clear=True):
        yield
    forget_fallbacks()
    while files._threads._idle < files._threads._count:  # requests that were given up still hold memory
        time.sleep(0.001)


@pytest.fixture(scope="session")
def s3_proxy(tmp_path_factory):
    if not servers.MINIO.exists():
        pytest.skip("there is no S3 server in build/s3; scripts/test installs one with micromamba")
    with (
        servers.s3_server(tmp_path_factory.mktemp("s3")) as port,
        contextlib.closing(servers.Proxy(port)) as proxy,
    ):
        yield port, proxy


@pytest.fixture
def bucket(s3_proxy, sealed, monkeypatch):
    import s3fs

    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    made = Bucket(f"b{uuid.uuid4().hex}", *s3_proxy)
    yield made
    made.proxy.before_request = lambda request: None


@pytest.fixture
def web(sealed):
    with WebServer() as server:
        yield server


@pytest.fixture(scope="session")
def frame():
    random, rows = np.random.default_rng(1), 20_000
    return pd.DataFrame(
        {
            "n": np.arange(rows),
            "k": random.integers(0, 3, rows),
            "x": random.integers(0, 1 << 40, rows) / 8,
            "s": random.choice(["ash", "birch, silver", "élan"], rows),
        }
    )


@pytest.fixture(scope="session")
def wide():
    """Parquet of 32 row groups with 8 columns of 128 KiB each, and its frame."""
    rows = 32 << 14
    made = pd.DataFrame(np.random.default_rng(2).random((rows, 7)), columns=list("abcdefg"))
    made["n"] = np.arange(rows)
    return made.to_parquet(row_group_size=1 << 14, compression=None, use_dictionary=False), made
