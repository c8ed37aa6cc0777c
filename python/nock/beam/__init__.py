"""pandas code as a step of an Apache Beam pipeline. See `docs/beam.md`. Importing this turns nock on."""

from __future__ import annotations

import importlib.util as _util

from nock import _elsewhere, _install

if _util.find_spec("apache_beam") is None:
    raise ModuleNotFoundError("nock.beam needs Apache Beam: pip install 'nock[beam]'", name="apache_beam")
_install.turn_on("nock.beam")

from nock.beam._bigquery import read_gbq  # noqa: E402
from nock.beam._carrier import BeamCarrier as _BeamCarrier  # noqa: E402
from nock.beam._collect import collect  # noqa: E402
from nock.beam._convert import to_dataframe, to_pcollection  # noqa: E402
from nock.beam._files import read_csv, read_parquet  # noqa: E402
from nock.beam._kafka import read_kafka  # noqa: E402
from nock.beam._rejects import rejected  # noqa: E402
from nock.beam._sinks import to_csv, to_parquet  # noqa: E402
from nock.beam._transform import DataframeTransform  # noqa: E402

_elsewhere.carrier = _BeamCarrier()

__all__ = [
    "DataframeTransform",
    "collect",
    "read_csv",
    "read_gbq",
    "read_kafka",
    "read_parquet",
    "rejected",
    "to_csv",
    "to_dataframe",
    "to_parquet",
    "to_pcollection",
]
