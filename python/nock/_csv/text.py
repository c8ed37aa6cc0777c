"""The engine's CSV text, and the tuples that it takes and gives. src/format/csv explains each field."""

from __future__ import annotations

import enum
import struct
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from nock._native import Array, CsvText, Dataset
from nock._options import options, switches
from nock._report import totals

Place: TypeAlias = tuple[int, int]  # an offset, and the lines before it
ALL_ROWS = 2**62


class Rounding(enum.IntEnum):
    NEAREST = 0
    SIGNIFICANT_17 = 1
    DIGITS_17 = 2
    ALL_DIGITS = 3


class Want(enum.IntEnum):
    IGNORE = 0
    INFER = 1
    INTEGERS = 2
    FLOATS = 3
    BOOLEANS = 4
    TIMES = 5
    TEXT = 6


class Kind(enum.IntEnum):
    NOTHING = 0
    INTEGERS = 1
    FLOATS = 2
    BOOLEANS = 3
    TIMES = 4
    TEXT = 5


class Surplus(enum.IntEnum):
    REFUSE = 0
    SKIP = 1
    CUT = 2


class Dialect(NamedTuple):
    """A NUL stands for no character."""

    separator: bytes
    terminator: bytes
    quote: bytes
    escape: bytes
    comment: bytes
    double_quote: bool
    skip_initial_space: bool
    skip_blank_lines: bool
    doubts_indents: bool
    skip_first: int
    skip_lines: bytes  # ascending int64s
    decimal: bytes
    thousands: bytes
    rounding: Rounding
    infers_no_integers: bool
    true_words: tuple[bytes, ...]
    false_words: tuple[bytes, ...]


class Field(NamedTuple):
    name: bytes = b""
    want: Want = Want.IGNORE
    null_words: tuple[bytes, ...] = ()
    null_numbers: bytes = b""  # doubles
    time_format: str = ""


class Facts(NamedTuple):
    kind: Kind
    nulls: int
    least: int
    greatest: int
    past_signed: int
    has_negatives: bool
    is_odd: bool  # it has a number that pandas reads differently from version to version
    depends_on_company: bool
    other_blocks: int
    null_blocks: int
    full_blocks: int
    misfit_line: int
    misfit: str
    values: Array | None


class LongRecord(NamedTuple):
    line: int
    row: int
    fields: int


class Survey(NamedTuple):
    """`facts` and the dataset have the fields that were not ignored. Either it or their values are there."""

    rows: int
    end: Place
    facts: list[Facts]
    dataset: Dataset | None
    has_short_records: bool
    long_records: list[LongRecord]


def survey(
    text: CsvText,
    place: Place,
    fields: Sequence[Field],
    max_rows: int,
    surplus: Surplus,
    block_rows: int = ALL_ROWS,
    kept_bytes: int = ALL_ROWS,
    may_share: bool = False,
) -> Survey:
    """If it `may_share`, several ranks survey a long text together, and keep none of its values."""
    rows, end, facts, dataset, has_short_records, long_records, bytes_read = text.survey(
        place,
        tuple(fields),
        max_rows,
        surplus,
        block_rows,
        kept_bytes,
        options.threads,
        switches.morsel_rows,
        may_share and max_rows == ALL_ROWS,
    )
    totals.bytes_read += bytes_read
    return Survey(
        rows,
        end,
        [Facts(Kind(kind), *rest) for kind, *rest in facts],
        dataset,
        has_short_records,
        list(map(LongRecord._make, struct.iter_unpack("3q", long_records))),
    )
