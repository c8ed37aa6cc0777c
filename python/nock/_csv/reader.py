"""Reads a text's rows into a DataFrame: all of them, or some at a time."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Sequence

import pandas as pd

from nock import _errors, _ranks
from nock import _pandas_private as private
from nock._compute import exprs, lookup
from nock._convert.outward import to_pandas
from nock._csv import columns, dates
from nock._csv import text as native
from nock._csv.arguments import Arguments
from nock._csv.layout import NoRows, read_layout
from nock._csv.requests import Request, requests_of
from nock._csv.text import ALL_ROWS, Field, Kind, Surplus, Survey, Want
from nock._decline import Decline
from nock._deferred import computed_frame, evaluate_now, new_frame
from nock._evaluate import Evaluated, Query, evaluate, is_a_range
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._native import Array, CsvText, call, memory
from nock._options import options, switches
from nock._pandas_private import IS_PANDAS_3_0
from nock._text_source import TextSource
from nock._translate.row_index import index_of_columns

_SHARE_OF_THE_LIMIT = 4
_FRACTION = re.compile(r"\s*[-+]?\d*\.\d*([eE][-+]?\d+)?\s*")


class Reader:
    """Raises Decline or EngineError if the text is bad or beyond the engine. Such a read has no effect."""

    def __init__(self, source: TextSource, arguments: Arguments) -> None:
        dialect = arguments.dialect()
        self.arguments = arguments
        self.name = source.name
        self.text = CsvText.open(source.request(), dialect, source.owner)
        self.layout = read_layout(self.text, arguments)
        self.requests = requests_of(self.layout, arguments)
        if arguments.decimal != "." and any(_FRACTION.fullmatch(cell) for cell in self._first_labels()):
            raise Decline("pandas reads a point in the index as a decimal mark, whatever `decimal` is")
        self.place = self.layout.start
        self.rows_read = 0
        self.surplus = Surplus.REFUSE if arguments.on_bad_lines == "error" else Surplus.SKIP
        if arguments.usecols is not None:
            self.surplus = Surplus.CUT
        self.block_rows = _block_rows(self.layout.width) if arguments.low_memory else ALL_ROWS

    def read(self, max_rows: int | None, may_defer: bool) -> pd.DataFrame | None:
        """The next rows, or None if there are none. They are deferred only if they are too many to keep."""
        max_rows = ALL_ROWS if max_rows is None else max_rows
        pending: list[Warning] = []
        requests = [self._with_format(request, max_rows, pending) for request in self.requests]
        found = self._survey(requests, max_rows, kept_bytes() if may_defer else ALL_ROWS, may_defer)
        self._look_at_records(found, pending)
        result = self._result(requests, found, pending) if found.rows else None
        if result is None and self.rows_read == 0:
            raise NoRows
        self.place, self.rows_read = found.end, self.rows_read + found.rows
        for warning in pending:
            warnings.warn(warning, stacklevel=_errors.user_stack_level())
        return result

    def check(self) -> None:
        """Raises what reading would, but gives no warning."""
        max_rows = self.arguments.nrows or ALL_ROWS
        requests = [self._with_format(request, max_rows, []) for request in self.requests]
        found = self._survey(requests, max_rows, 0)
        if found.rows:
            self._result(requests, found, [])

    def _first_labels(self) -> list[str]:
        return [cell for position, cell in enumerate(self.layout.first) if position in self.layout.levels]

    def _with_format(self, request: Request, max_rows: int, pending: list[Warning]) -> Request:
        if request.field.want is not Want.TIMES or (
            request.field.time_format and not self.layout.has_implicit_index
        ):
            return request
        value = dates.first_value(self.text, self.place, self.layout.width, request, max_rows, self.surplus)
        if self.layout.has_implicit_index and (value is None or value.replace(".", "").isdigit()):
            raise Decline("pandas makes numbers of an unnamed index before it makes dates")
        time_format = request.field.time_format or dates.guessed_format(
            value, self.arguments.dayfirst, pending
        )
        return request._replace(field=request.field._replace(time_format=time_format))

    def _survey(
        self, requests: list[Request], max_rows: int, kept_bytes: int, may_share: bool = False
    ) -> Survey:
        fields = [Field()] * self.layout.width
        for request in requests:
            fields[request.position] = request.field
        if self.layout.spare is not None:
            if (
                not self.arguments.na_filter
                or not self.arguments.keep_default_na
                or self.arguments.dtype is not None
            ):
                raise Decline("the rows have more fields than there are names")
            fields[-1] = Field(want=Want.INFER, null_words=(b"",))
        found = native.survey(
            self.text, self.place, fields, max_rows, self.surplus, self.block_rows, kept_bytes, may_share
        )
        if self.layout.spare is not None and found.facts.pop().kind is not Kind.NOTHING:
            raise Decline("the rows have more fields than there are names")
        return found

    def _look_at_records(self, found: Survey, pending: list[Warning]) -> None:
        """pandas 3.0 does not check the length of the first record of a block, and measures others by it."""
        arguments = self.arguments
        starts_blocks = self.rows_read > 0 or found.rows > self.block_rows
        is_measured = arguments.usecols is not None or (arguments.header is None and arguments.names is None)
        if found.has_short_records and starts_blocks and is_measured and IS_PANDAS_3_0:
            raise Decline("a record that is too short may start one of pandas' blocks")
        if found.long_records and len(self.layout.header) > 1:
            raise Decline("a record is too long, under a header of several rows")
        if IS_PANDAS_3_0 and any(record.row % self.block_rows == 0 for record in found.long_records):
            raise Decline("a record that is too long starts one of pandas' blocks")
        if arguments.on_bad_lines == "warn":
            for _, records in itertools.groupby(
                found.long_records, lambda record: record.row // self.block_rows
            ):
                lines = (
                    f"Skipping line {line + 1}: expected {self.layout.width} fields, saw {fields}\n"
                    for line, _, fields in records
                )
                pending.append(pd.errors.ParserWarning("".join(lines)))

    def _result(self, requests: list[Request], found: Survey, pending: list[Warning]) -> pd.DataFrame:
        arrays = [facts.values for facts in found.facts if facts.values is not None]
        if found.dataset is None:
            rows = Rows.in_memory(arrays, found.rows)
        else:
            rows = Rows(found.dataset.scan(range(len(requests))), found.rows)
        fields, mixed = [], []
        for request, facts, expr in zip(requests, found.facts, rows.plan.columns, strict=True):
            if found.rows > self.block_rows:
                columns.require_same_in_each_block(request, facts, self.arguments)
                mixed += [request] if columns.seems_mixed(request, facts, self.arguments) else []
            fields.append(columns.column_of(request, facts, expr, self.arguments, self.name))
        if mixed:
            pending.append(self._mixed_types(mixed))
        frame = self._arranged(
            self._categorised(Frame.numbered(rows, fields, Labels(map(str, self.layout.used))))
        )
        return _computed(frame, arrays) if found.dataset is None else new_frame(frame)

    def _mixed_types(self, mixed: list[Request]) -> Warning:
        if IS_PANDAS_3_0 and (self.arguments.usecols is not None or self.layout.has_implicit_index):
            raise Decline("pandas warns of mixed types, and may name the wrong column")
        names = ", ".join(f"{request.position}: {request.label}" for request in mixed)
        return pd.errors.DtypeWarning(
            f"Columns ({names}) have mixed types. Specify dtype option on import or set low_memory=False."
        )

    def _categorised(self, frame: Frame) -> Frame:
        for request, label in zip(self.requests, frame.labels, strict=True):
            if not isinstance(request.dtype, pd.CategoricalDtype):
                continue
            values = frame.column(label)
            frame, column = lookup.as_categories(frame, values)
            count = len(column.dtype.categories)
            if count == 0 or (IS_PANDAS_3_0 and not self._first_block_has(frame, values, count)):
                raise Decline(f"the categories of column {request.label!r} are not all in its first rows")
            frame = frame.assign(label, column)
        return frame

    def _first_block_has(self, frame: Frame, values: Column, count: int) -> bool:
        """pandas 3.0 lists the categories of each block after those of the blocks before."""
        if (frame.rows.count or 0) <= self.block_rows:
            return True
        present = frame.rows.plan.limit(0, self.block_rows).filter(
            exprs.negated(call("is_null", values.expr))
        )
        distinct = Rows(present.aggregate([values.expr], []))
        return len(evaluate_now(distinct, [Column(distinct.plan.columns[0], dtypes.STR)])[0]) == count

    def _arranged(self, frame: Frame) -> Frame:
        """`frame` has the fields in their order, labelled by their positions."""
        layout = self.layout
        if layout.levels:
            frame = index_of_columns(frame, list(map(str, layout.levels)), drop=False)
            index = frame.index.renamed(layout.level_names)
            if len(layout.levels) > 1:
                index.ranges = _ranges_among(frame, layout.levels)
        else:
            index = RowIndex.counting(frame.rows.numbered()[1], self.rows_read)
        chosen = [frame.column(str(position)) for position in layout.columns]
        return Frame(frame.rows, chosen, Labels.from_index(layout.labels), index)


def _ranges_among(frame: Frame, fields: Sequence[int]) -> dict[int, tuple[Rows, RowIndex]]:
    """pandas lists a level whose labels are evenly spaced integers as a range."""
    alone = (index_of_columns(frame, [str(field)], drop=False).index for field in fields)
    return {
        number: (frame.rows, index) for number, index in enumerate(alone) if is_a_range(frame.rows, index)
    }


def _block_rows(width: int) -> int:
    rows = 1
    while 2 * rows < private.cells_per_csv_block() // width:
        rows *= 2
    return rows


def kept_bytes() -> int:
    limit = options.memory_limit
    used = memory()[0] if _ranks.count() == 1 else 0  # all ranks must come to the same choice
    return (
        switches.kept_csv_bytes
        if limit is None
        else min(switches.kept_csv_bytes, (limit - used) // _SHARE_OF_THE_LIMIT)
    )


def _computed(frame: Frame, arrays: list[Array]) -> pd.DataFrame:
    """A column that is one of the survey's arrays as it stands is handed over, not copied."""
    places = [column.stored.position for column in frame.columns]
    taken = [arrays[place] if place is not None and place < len(arrays) else None for place in places]
    others = [column for column, array in zip(frame.columns, taken, strict=True) if array is None]
    (result,) = evaluate([Query(frame.rows, others, frame.index)])
    computed = iter(result.arrays)
    values = [
        next(computed) if array is None else to_pandas(array, column.dtype, column.missing)
        for column, array in zip(frame.columns, taken, strict=True)
    ]
    return computed_frame(frame, Evaluated(values, [None] * len(values), result.index_labels))
