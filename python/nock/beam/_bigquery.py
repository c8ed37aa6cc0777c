"""BigQuery's tables as frames, through Beam's own source."""

from __future__ import annotations

from typing import Any

import apache_beam as beam

from nock.beam._convert import to_dataframe


def read_gbq(
    table: str,
    dataset: str | None = None,
    project_id: str | None = None,
    use_bqstorage_api: bool = False,
    **options: Any,
) -> beam.PTransform:
    """`pipeline | read_gbq("project:dataset.table")` is a deferred DataFrame of the table.

    It needs `apache-beam[gcp]`. Further options, such as `selected_fields`, go to `beam.io.ReadFromBigQuery`.
    """
    if not isinstance(table, str) or not table:
        raise ValueError(f"read_gbq takes the name of a table, not {table!r}")
    method = "DIRECT_READ" if use_bqstorage_api else "EXPORT"
    return _ReadTable({"table": table, "dataset": dataset, "project": project_id, "method": method} | options)


class _ReadTable(beam.PTransform):
    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        self._options = options

    def default_label(self) -> str:
        return f"ReadGbq({self._options['table']})"

    def expand(self, begin: Any) -> Any:
        return to_dataframe(begin | beam.io.ReadFromBigQuery(output_type="BEAM_ROW", **self._options))
