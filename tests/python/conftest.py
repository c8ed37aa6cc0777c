"""Fixtures for the front end's tests."""

import pandas as pd
import pytest

import nock
from nock._report import forget_fallbacks


@pytest.fixture
def engine(plain_pandas):
    """nock is installed, and takes data of any size."""
    nock.options.min_rows = 0
    forget_fallbacks()
    nock.install()


@pytest.fixture
def table(plain_pandas):
    return pd.DataFrame(
        {"k": [3, 1, 2, 1, 3, 3], "v": [0.5, 1.5, None, 3.5, 4.5, 5.5], "s": ["c", "a", None, "a", "c", "e"]}
    )


@pytest.fixture
def path(table, tmp_path):
    """`table`, in a file."""
    file = tmp_path / "table.parquet"
    table.to_parquet(file, row_group_size=4)
    forget_fallbacks()
    return file


@pytest.fixture
def private_store(plain_pandas, tmp_path, monkeypatch):
    """The folder of a new store, for this process and its children."""
    (tmp_path / "store").mkdir()
    for option, name in (("store_dir", "memory"), ("store_disk_dir", "disk")):
        monkeypatch.setenv(f"NOCK_{option.upper()}", str(tmp_path / "store" / name))
        setattr(nock.options, option, tmp_path / "store" / name)
    monkeypatch.delenv("NOCK_STORE_CAPACITY", raising=False)
    nock.options.store_capacity = None
    return tmp_path / "store" / "memory"
