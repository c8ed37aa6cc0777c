"""Rows with a schema, into frames and out again."""

import dataclasses
import datetime
import decimal
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Optional
from unittest import mock

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from apache_beam.utils.timestamp import DateTime, Timestamp
from pipelines import elements, pipeline

from nock.beam import read_gbq, to_dataframe, to_pcollection

# ruff: noqa: UP045


class Point(NamedTuple):
    x: int
    tag: Optional[str]


class Every(NamedTuple):
    byte: np.int8
    short: Optional[np.int16]
    int: np.int32
    long: int
    single: np.float32
    double: Optional[float]
    flag: bool
    maybe: Optional[bool]
    text: str
    data: Optional[bytes]
    instant: Timestamp
    wall: Optional[DateTime]
    day: datetime.date
    money: decimal.Decimal
    span: Optional[datetime.timedelta]
    numbers: Sequence[Optional[np.int64]]
    table: Mapping[str, float]
    point: Optional[Point]
    path: Sequence[Point]
    anything: Any


FULL = Every(
    *(127, 7, 2**31 - 1, -(2**63), 1.5, 2.25, True, False, "é\0", b"\xff", Timestamp(-1, 5), DateTime(3, 4)),
    *(datetime.date(1, 1, 1), decimal.Decimal("-12.000000001"), datetime.timedelta(-3, 1, 2), [1, None]),
    *({"a": 1.0}, Point(1, None), [Point(2, "z"), Point(3, None)], {1, 2}),
)
SPARSE = FULL._replace(
    byte=np.int8(1), flag=np.False_, text="", numbers=[], table={}, path=[], money=decimal.Decimal("1E+3")
)._replace(**dict.fromkeys(["short", "double", "maybe", "data", "wall", "span", "point", "anything"]))


def frame_of(rows, element_type, own=None):
    own = own or pipeline()
    places = own | beam.Create(range(len(rows)), reshuffle=False)
    return to_dataframe(places | beam.Map(lambda place: rows[place]).with_output_types(element_type))


def test_every_type_has_its_dtype_and_comes_back_as_it_was():
    df = frame_of([FULL, SPARSE] * 9, Every)
    assert list(map(str, df.dtypes))[:15] == [
        *("int8", "Int16", "int32", "int64", "float32", "float64", "bool", "boolean", "str", "object"),
        *("datetime64[us, UTC]", "datetime64[us]", "object", "object", "timedelta64[us]"),
    ]
    rows = to_pcollection(df[df.long < 0]) | beam.Reshuffle()
    assert sorted(elements(rows), key=lambda row: row.byte) == [SPARSE] * 9 + [FULL] * 9


@dataclasses.dataclass
class Visit:
    when: Optional[datetime.datetime]
    pages: "int"


def test_dataclasses_and_the_dtypes_that_beam_lacks():
    df = frame_of([Visit(datetime.datetime(1960, 1, 2, 3, 4, 5, 6), 200), Visit(pd.NaT, 1)], Visit)
    df = df.assign(size=pd.cut(df.pages, [0, 9, 999]), small=df.pages.astype("uint8"), year=df.when.dt.year)
    assert sorted(elements(to_pcollection(df)), key=lambda row: row.pages) == [
        (None, 1, "(0, 9]", 1, None),
        (DateTime.from_datetime(datetime.datetime(1960, 1, 2, 3, 4, 5, 6)), 200, "(9, 999]", 200, 1960),
    ]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"long": "1"}, "'long' is declared as int64, but a row has '1' .str., which is of another type"),
        ({"flag": None}, "'flag' .* only an Optional field can hold"),
        ({"text": None}, "'text' .* only an Optional field can hold"),
        ({"byte": 128}, "'byte' .* out of its range"),
        ({"text": "\ud800"}, "'text' .* not valid Unicode"),
        ({"money": decimal.Decimal("1E-10")}, "'money' .* does not fit its digits"),
        ({"path": [Point(1.5, None)]}, r"'path\[\].x' is declared as int64"),
        ({"point": 3}, "'point' .* has no field 'x'"),
    ],
)
def test_a_value_of_the_wrong_type_names_its_field(change, complaint):
    with pytest.raises(Exception, match=complaint):
        elements(to_pcollection(frame_of([FULL, FULL._replace(**change)], Every)))


def test_nanoseconds_are_not_cut_off():
    with pytest.raises(Exception, match=r"'when' .* cannot hold exactly"):
        elements(to_pcollection(frame_of([Visit(pd.Timestamp(1), 1)], Visit)))


def test_rows_need_a_schema_and_fields_need_names():
    with pytest.raises(TypeError, match="have no schema"):
        to_dataframe(pipeline() | beam.Create([{"a": 1}]))
    with pytest.raises(ValueError, match="'a b' cannot name a field"):
        to_pcollection(frame_of([Point(1, "a")], Point).rename(columns={"x": "a b"}))


def test_read_gbq_asks_beams_source_for_rows():
    rows = beam.Create([Point(1, "a"), Point(2, None), Point(4, "a")]).with_output_types(Point)
    with mock.patch.object(beam.io, "ReadFromBigQuery", return_value=rows) as source:
        df = pipeline() | read_gbq("points", "data", "project", True, selected_fields=["x", "tag"])
    source.assert_called_once_with(
        table="points", dataset="data", project="project", method="DIRECT_READ", output_type="BEAM_ROW",
        selected_fields=["x", "tag"],
    )  # fmt: skip
    assert elements(to_pcollection(df.groupby("tag", as_index=False).x.sum())) == [("a", 5)]
