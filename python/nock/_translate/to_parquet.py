"""`DataFrame.to_parquet`: runs the plan straight into a file, or into a folder of partitions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default

from nock import _write
from nock._convert.arrow_table import arrow_table
from nock._decline import Decline
from nock._parquet import write_options, write_partitions
from nock._parquet.engine import warn_if_auto
from nock._registry import translates
from nock._remote import urls


@translates("DataFrame.to_parquet")
def to_parquet(
    obj: pd.DataFrame,
    /,
    path: Any = None,
    *,
    engine: object = no_default,
    compression: object = "snappy",
    index: object = None,
    partition_cols: object = None,
    storage_options: object = None,
    filesystem: object = None,
    **kwargs: Any,
) -> bytes | None:
    if filesystem is not None:
        raise Decline("filesystem is not supported")
    is_automatic = engine is no_default or engine == "auto"
    if (pd.get_option("io.parquet.engine") if is_automatic else engine) not in ("auto", "pyarrow"):
        raise Decline("the engine is not pyarrow")
    if not (index is None or isinstance(index, bool)):
        raise Decline("`index` is not a bool")
    table = arrow_table(obj, index)
    options = kwargs | {"compression": compression}
    result = None
    with _as_pyarrow():
        if partition_cols is None:
            request = write_options.request(table, range(len(table.fields)), obj.attrs, options)
            with _write.staged(path, storage_options, is_parquet=True) as target:
                result = _write.write(table.plan, "parquet", request, target)
        else:
            with _staged_folder(path, storage_options, options) as target:
                write_partitions.write(table, target, partition_cols, obj.attrs, options)
    warn_if_auto(engine)
    return result


def _staged_folder(
    path: Any, storage_options: object, options: dict[str, Any]
) -> contextlib.AbstractContextManager[Any]:
    if not urls.takes_options(path, storage_options):
        return contextlib.nullcontext(path)
    from nock._remote.uploading import staged_folder

    has_own_names = options.get("basename_template") is not None
    return staged_folder(path, storage_options, options.get("existing_data_behavior"), has_own_names)


@contextlib.contextmanager
def _as_pyarrow() -> Iterator[None]:
    """A timestamp that the chosen unit cannot hold raises pyarrow's kind of ValueError."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError or not str(error).endswith("unit of the file"):
            raise
        raise pa.ArrowInvalid(str(error)) from None
