"""Bodo and Dask, each on two processes of one thread. This runs in the peer's own environment."""

import abc
import contextlib
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

WORKERS = 2
_WORKER_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (WORKERS + 1)
# Otherwise Dask finds its own address by asking for the route to a public one.
_KEEP_TO_LOOPBACK = "import distributed.utils\ndistributed.utils.get_ip.__defaults__ = ('127.0.0.1', 80)\n"


class Peer(abc.ABC):
    """What the peers spell differently. Names of columns are parted by spaces."""

    folder: str
    scale: float

    def read(self, table: str, columns: str) -> Any:
        return self.read_file(f"{self.folder}/{table}.parquet", columns.split())

    @abc.abstractmethod
    def started(self) -> contextlib.AbstractContextManager[None]: ...

    @abc.abstractmethod
    def read_file(self, path: str, columns: list[str] | None = None) -> Any: ...

    @abc.abstractmethod
    def group(self, rows: Any, keys: str, are_many: bool = False, **aggregates: tuple[str, str]) -> Any: ...

    @abc.abstractmethod
    def among(self, rows: Any, key: str, others: Any, other_key: str) -> Any:
        """A semi-join."""

    @abc.abstractmethod
    def fetch(self, rows: Any) -> pd.DataFrame: ...

    @abc.abstractmethod
    def value(self, scalar: Any) -> Any: ...

    @abc.abstractmethod
    def sort(self, source: str, target: str) -> None:
        """Into a folder of files, each of which holds a range of the keys."""


class Bodo(Peer):
    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        from bodo.pandas.utils import BodoLibFallbackWarning
        from bodo.spawn.spawner import get_spawner

        warnings.simplefilter("error", BodoLibFallbackWarning)  # or it would be pandas that is timed
        get_spawner()
        os.nice(19)  # this process polls while it waits, and must leave the cores to the workers
        yield

    def read_file(self, path: str, columns: list[str] | None = None) -> Any:
        import bodo.pandas

        rows = bodo.pandas.read_parquet(path)
        return rows[columns] if columns else rows

    def group(self, rows: Any, keys: str, are_many: bool = False, **aggregates: tuple[str, str]) -> Any:
        named = {name: pd.NamedAgg(*aggregate) for name, aggregate in aggregates.items()}
        return rows.groupby(keys.split(), as_index=False).agg(**named)

    def among(self, rows: Any, key: str, others: Any, other_key: str) -> Any:
        return rows[rows[key].isin(others[other_key])]

    def fetch(self, rows: Any) -> pd.DataFrame:
        rows.execute_plan()
        return pd.DataFrame(rows)

    def value(self, scalar: Any) -> Any:
        return scalar.get_value() if hasattr(scalar, "get_value") else scalar

    def sort(self, source: str, target: str) -> None:
        self.read_file(source).sort_values("key").to_parquet(target)


class Dask(Peer):
    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        import dask
        from distributed import Client, LocalCluster

        exec(_KEEP_TO_LOOPBACK)
        with (
            tempfile.TemporaryDirectory() as folder,
            dask.config.set({"temporary-directory": folder}),
            LocalCluster(
                n_workers=WORKERS,
                threads_per_worker=1,
                memory_limit=_WORKER_MEMORY,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",  # the scheduler's own HTTP server, which is always there
                scheduler_kwargs={"dashboard": False},
                worker_dashboard_address=None,
                preload=[_KEEP_TO_LOOPBACK],
                silence_logs=logging.ERROR,
            ) as cluster,
            Client(cluster),
        ):
            yield

    def read_file(self, path: str, columns: list[str] | None = None) -> Any:
        import dask.dataframe

        return dask.dataframe.read_parquet(path, columns=columns)

    def group(self, rows: Any, keys: str, are_many: bool = False, **aggregates: tuple[str, str]) -> Any:
        groups = rows.groupby(keys.split())
        if not are_many:
            return groups.agg(**aggregates, split_out=1).reset_index()
        # Dask's optimiser loses the key if a filter follows its own `reset_index`.
        return groups.agg(**aggregates, split_out=True).map_partitions(pd.DataFrame.reset_index)

    def among(self, rows: Any, key: str, others: Any, other_key: str) -> Any:
        return rows.merge(others[[other_key]], left_on=key, right_on=other_key, how="leftsemi")

    def fetch(self, rows: Any) -> pd.DataFrame:
        return rows if isinstance(rows, pd.DataFrame) else rows.compute()

    def value(self, scalar: Any) -> Any:
        return scalar.compute()

    def sort(self, source: str, target: str) -> None:
        self.read_file(source).sort_values("key").to_parquet(target, write_index=False)


PEERS: dict[str, type[Peer]] = {"bodo": Bodo, "dask": Dask}
