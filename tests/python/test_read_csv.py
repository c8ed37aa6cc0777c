"""`read_csv` gives pandas' frame, or pandas' error. The generated tests mix the options."""

import csv
import gzip
import io
import logging
import os
import random
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nock
from differential.compare import assert_agrees
from differential.modes import on_engine
from nock._deferred import is_deferred
from nock._report import forget_fallbacks

TEXT = (
    "id,price,note,day,flag\n"
    '1,2.5,"a, ""b""\nc",2024-02-29,True\n'
    "2,,naïve,2024-03-01,False\n"
    "\n"
    "4,-1e3,NA,,True\n"
    "8,7,café,2024-12-31,False\n"
)
MODES = ({}, {"morsel_rows": 1, "threads": 4}, {"morsel_rows": 2, "kept_csv_bytes": 0})
NATIVE = {
    "defaults": (TEXT, {}),
    "sep": ("a;b\n1;x,y\n", {"sep": ";"}),
    "whitespace": (" a  b\n1\t 2 \n\n 3 4\n", {"sep": r"\s+"}),
    "line endings": ("a,b\r\n1,x\r2,y\n3,z", {}),
    "no header": (TEXT, {"header": None}),
    "later header": ("title\n" + TEXT, {"header": 1}),
    "two header rows": (",x,x\n,a,b\nkey,,\nk,1,2\n", {"header": [0, 1], "index_col": 0}),
    "blank and repeated names": (",a,a\n1,2,3\n", {}),
    "short header": ("a\nx,1\ny,2\n", {}),
    "short rows": ("a,b,c\n1\n2,3,4\n", {}),
    "trailing separators": ("a,b\n1,2,\n3,4,\n", {"index_col": False}),
    "names": (TEXT, {"names": list("vwxyz"), "header": 0}),
    "usecols": (TEXT, {"usecols": ["note", "id"]}),
    "usecols by function": (TEXT, {"usecols": lambda name: "a" in name}),
    "index_col": (TEXT, {"index_col": ["flag", "id"]}),
    "dtype": (TEXT, {"dtype": {"id": "int8", "price": "float32", "note": "category", "flag": "boolean"}}),
    "dtype for all": (TEXT, {"dtype": str}),
    "unsigned": ("a\n1\n18446744073709551615\n", {}),
    "booleans with nulls": ("a,b\nTrue,1\n,2\n", {}),
    "true_values": ("a\nyes\nno\nTrue\n", {"true_values": ["yes"], "false_values": ["no"]}),
    "parse_dates": (TEXT, {"parse_dates": ["day"]}),
    "dates in the index": (TEXT, {"parse_dates": True, "index_col": "day"}),
    "date_format": ("a\n01 Mar 24\n", {"parse_dates": ["a"], "date_format": "%d %b %y"}),
    "dayfirst": ("a\n03/04/2025\n4/5/2025\n", {"parse_dates": ["a"], "dayfirst": True}),
    "offsets": ("a\n2024-01-01T10:00:00+05:30\n", {"parse_dates": ["a"]}),
    "late nanoseconds": ("a\n2024-01-01 10:00:00.5\n2024-01-01 10:00:00.123456789\n", {"parse_dates": [0]}),
    "not all dates": ("a\n2024-01-01\n2024-01-02\nsoon\n", {"parse_dates": ["a"]}),
    "na_values": (TEXT, {"na_values": {"id": [2], "note": "café"}}),
    "keep_default_na": (TEXT, {"keep_default_na": False}),
    "skiprows": ('"two\nlines"\n' + TEXT, {"skiprows": 1}),
    "skiprows as a list": (TEXT, {"skiprows": [2, 4]}),
    "nrows": (TEXT + '"never closed', {"nrows": 3}),
    "comment": ("# about\na,b\n1,2# why\n#3,4\n", {"comment": "#"}),
    "thousands and decimal": ("a;b\n1.234,5;1.000\n", {"sep": ";", "thousands": ".", "decimal": ","}),
    "escapes": ("a,b\nx\\,y,'it\\'s'\n", {"escapechar": "\\", "quotechar": "'", "doublequote": False}),
    "no quoting": ('a,b\n"x,y"\n', {"quoting": csv.QUOTE_NONE}),
    "on_bad_lines": ("a,b\n1,2\n3,4,5\n6,7\n", {"on_bad_lines": "skip"}),
    "dates as well as dtype": (TEXT, {"parse_dates": ["day"], "dtype": str}),
    "nullable": (TEXT, {"dtype_backend": "numpy_nullable"}),
    "pyarrow": (TEXT, {"dtype_backend": "pyarrow"}),
}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(TEXT)
    forget_fallbacks()
    return path


def assert_native(source, modes=MODES, **arguments):
    expected = pd.read_csv(source(), **arguments)
    for mode in modes:
        with on_engine(**mode):
            calls = nock.stats().native_calls
            actual = pd.read_csv(source(), **arguments)
            assert nock.stats().native_calls == calls + 1
        assert_agrees(actual, expected)
    return actual, expected


@pytest.mark.parametrize(("text", "arguments"), NATIVE.values(), ids=NATIVE)
def test_options(file, text, arguments):
    file.write_bytes(text.encode())
    assert_native(lambda: file, **arguments)


def test_read_table(file):
    file.write_text("a\tb\n1\tx,y\n")
    with on_engine():
        assert pd.read_table(file).to_dict("list") == {"a": [1], "b": ["x,y"]}


@pytest.mark.parametrize(
    ("written", "given"),
    [("utf-8-sig", None), *((name, name) for name in ("utf-8-sig", "latin-1", "cp1252", "utf-16"))],
)
def test_encodings(file, written, given):
    file.write_bytes(TEXT.encode(written))
    assert_native(lambda: file, encoding=given)


def test_a_long_text_in_cp1252(file):
    rows = (f"{'x' * (row % 200)}é€,{row}\n" for row in range(3000))
    file.write_bytes("".join(rows).encode("cp1252"))
    assert_native(lambda: file, [{}], encoding="cp1252")


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_compression(file, suffix):
    packed = file.with_suffix(suffix)
    data = TEXT.encode()
    packed.write_bytes(gzip.compress(data) if suffix == ".gz" else pa.compress(data, "zstd", asbytes=True))
    expected = pd.read_csv(file)
    with on_engine():
        assert_agrees(pd.read_csv(packed), expected)


def test_file_objects(file):
    assert_native(lambda: io.StringIO(TEXT))
    assert_native(lambda: io.BytesIO(TEXT.encode()))
    with file.open() as opened:
        assert_native(lambda: opened.seek(0) or (opened.readline() and opened), header=None)


@pytest.mark.filterwarnings("ignore:The 'float_precision'")
@pytest.mark.parametrize("thousands", [None, "_"])
@pytest.mark.parametrize("precision", [None, "high", "legacy", "round_trip"])
def test_floats_have_pandas_bits(precision, thousands):
    source = random.Random(0)
    values = (source.uniform(-1, 1) * 10.0 ** source.randint(-30, 30) for _ in range(2000))
    text = "a\n" + "\n".join(format(value, source.choice(["", ".3f", ".24f", ".19e"])) for value in values)
    actual, expected = assert_native(
        lambda: io.StringIO(text), [{}], float_precision=precision, thousands=thousands
    )
    assert actual.a.to_numpy().tobytes() == expected.a.to_numpy().tobytes()


def test_chunks_are_typed_one_by_one(file):
    expected = list(pd.read_csv(file, chunksize=2, parse_dates=["day"]))
    with on_engine(), pd.read_csv(file, chunksize=2, parse_dates=["day"]) as reader:
        assert type(reader).__module__.startswith("nock")
        assert isinstance(reader, pd.io.parsers.TextFileReader)
        assert_agrees(list(reader), expected)
    with on_engine(), pd.read_csv(file, iterator=True, nrows=3) as reader:
        assert reader.get_chunk(1).id.tolist() == [1]
        assert reader.get_chunk().id.to_dict() == {1: 2, 2: 4}
    with pytest.raises(ValueError, match="closed file"):
        reader.read(1)


def test_pandas_takes_over_from_a_chunk_that_is_declined():
    text = "a\n1\n2\n3\n123456789012345678901234567890\n5\n"
    expected = list(pd.read_csv(io.StringIO(text), chunksize=2))
    forget_fallbacks()
    with on_engine(on_fallback="allow"):
        assert_agrees(list(pd.read_csv(io.StringIO(text), chunksize=2)), expected)
    assert [fallback.call for fallback in nock.fallbacks()] == ["pandas.read_csv"]


def _in_blocks(first, second):
    """One column of two of pandas' blocks, which have 1,024 rows when there are 1,000 fields."""
    padding = "," * 999
    return io.StringIO("".join(f"{cell}{padding}\n" for cell in ["a", *[first] * 1024, *second]))


def test_types_are_inferred_over_the_whole_file():
    assert assert_native(lambda: _in_blocks("1", ["2.5"]), [{}], usecols=[0])[0].a.dtype == np.float64
    assert_native(lambda: _in_blocks("x", ["1", "y"]), [{}], usecols=[0])
    assert_native(lambda: _in_blocks("01", ["x"]), [{}], usecols=[0], low_memory=False)


def test_a_column_that_pandas_leaves_mixed_is_declined(engine):
    with pytest.warns(pd.errors.DtypeWarning):
        values = pd.read_csv(_in_blocks("01", ["x"]), usecols=[0]).a
    assert "mixed types" in nock.fallbacks()[0].reason
    assert (values.iloc[0], values.iloc[-1]) == (1, "x")


def test_a_block_of_nulls_among_text_gives_pandas_warning():
    def warnings_of_reading():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return pd.read_csv(_in_blocks("", ["x"])).iloc[:, :2], [str(item.message) for item in caught]

    expected = warnings_of_reading()
    with on_engine():
        assert_agrees(warnings_of_reading(), expected)
    assert "mixed types" in expected[1][0]


def test_bad_lines_are_warned_of_on_the_users_line():
    with (
        on_engine(),
        pytest.warns(pd.errors.ParserWarning, match="line 3: expected 2 fields, saw 3") as caught,
    ):
        assert pd.read_csv(io.StringIO("a,b\n1,2\n3,4,5\n"), on_bad_lines="warn").shape == (1, 2)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("data", "arguments", "error", "place"),
    [
        (b"a,b\n1,2\n\n3,4,5\n", {}, pd.errors.ParserError, "line 4, column 3"),
        (b'a,b\n1,2\n3,"4\n', {}, pd.errors.ParserError, "line 3, column 2"),
        (b"a,b\n1,2\n3,caf\xe9\n", {}, UnicodeDecodeError, "line 3, column 2"),
        (b"a,b\n1,2\n\n3,x\n", {"dtype": {"b": float}}, ValueError, "line 4, column 'b'"),
        (b"a,b\n1,2\n3,\n", {"dtype": {"b": int}}, ValueError, "line 3, column 'b'"),
    ],
)
@pytest.mark.parametrize(
    "mode", [{}, {"min_rows": 100_000}, {"kept_csv_bytes": 0}], ids=["kept", "small", "large"]
)
def test_errors_are_pandas_own_and_name_the_place(file, mode, data, arguments, error, place):
    file.write_bytes(data)
    with pytest.raises(error) as in_pandas:
        pd.read_csv(file, **arguments)
    with on_engine(**mode), pytest.raises(error, match=f"{place} of '.*table.csv'") as in_nock:
        pd.read_csv(file, **arguments)
    assert in_nock.type is in_pandas.type
    assert str(in_nock.value).startswith(str(in_pandas.value).rstrip())


@pytest.mark.parametrize("min_rows", [0, 100_000])
def test_a_misread_that_ends_in_an_error_is_logged(file, caplog, min_rows):
    file.write_text("a;b\n1;2\n3;4,5\n")
    with on_engine(min_rows=min_rows), pytest.raises(pd.errors.ParserError):
        pd.read_csv(file)
    assert ["semicolons" in message for message in caplog.messages] == [True]


def test_a_header_alone_is_no_fallback():
    with on_engine():
        assert pd.read_csv(io.StringIO("a,b\n")).shape == (0, 2)
        assert pd.read_csv(io.StringIO(TEXT), nrows=0).shape == (0, 5)


def test_empty_and_missing_files_raise_as_in_pandas(file, engine):
    file.write_text("\n")
    with pytest.raises(pd.errors.EmptyDataError):
        pd.read_csv(file)
    with pytest.raises(FileNotFoundError):
        pd.read_csv(file.with_name("missing.csv"))


@pytest.fixture
def large(file):
    """Larger than the memory limit that the tests set."""
    file.write_text(
        "key,value,text\n" + "".join(f"{row},{row / 4},row number {row}\n" for row in range(200_000))
    )
    return file


def test_a_file_beyond_the_memory_limit_is_scanned_with_pushdown(large):
    with on_engine(memory_limit="5MB", threads=2):
        frame = pd.read_csv(large)
        assert is_deferred(frame)
        assert frame.value.sum() == 199_999 * 200_000 / 8
        chosen = frame[frame.key >= 199_998][["value"]]
        assert "text" not in nock.explain(chosen)
        before = nock.stats().bytes_read
        assert chosen.value.to_dict() == {199_998: 49_999.5, 199_999: 49_999.75}
        assert 0 < nock.stats().bytes_read - before < large.stat().st_size / 10


@pytest.mark.parametrize("kept_bytes", [0, 1 << 20])
@pytest.mark.parametrize(
    "destroy",
    [lambda path: path.write_text("other"), lambda path: os.truncate(path, 0), os.remove],
    ids=["overwrite", "truncate", "remove"],
)
def test_destroying_the_file_loses_nothing(file, destroy, kept_bytes):
    expected = pd.read_csv(file)
    with on_engine(kept_csv_bytes=kept_bytes):
        frame = pd.read_csv(file)
        assert is_deferred(frame) == (kept_bytes == 0)
        destroy(file)
        assert_agrees(frame, expected)


def test_the_result_can_be_written_to(file):
    with on_engine():
        frame = pd.read_csv(file, parse_dates=["day"])
    frame.iloc[0] = frame.iloc[1]
    assert frame.id.tolist() == [2, 2, 4, 8]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("min_rows", [0, 100_000])
@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("a;b\n1;2\n", {}, "semicolons; pass sep=';'"),
        ("a;b\n1,5;2\n", {}, "semicolons"),
        ("a\tb\n1\t2\n", {}, "tabs"),
        ("1|2|3\n", {"header": None}, "bars"),
        ("Sales,,\na,b,c\n1,2,3\n", {}, "title"),
        ("Sales\na,b,c\n1,2,3\n", {}, "title"),
        ("sep=;\na;b\n", {}, "names the separator"),
        ("\ufeffa,b\n1,2\n", {"encoding": "latin-1"}, "byte order mark"),
        ("a;b\nx;1,5\n", {"sep": ";"}, "decimal=','"),
        (TEXT, {}, None),
        ("note\nfirst; second\n", {}, None),
        (",a\n0,1\n", {}, None),
    ],
)
def test_a_plain_misread_is_logged(file, caplog, min_rows, text, arguments, cause):
    file.write_text(text)
    expected = pd.read_csv(file, **arguments)
    with on_engine(min_rows=min_rows), caplog.at_level(logging.WARNING, "nock"):
        assert_agrees(pd.read_csv(file, **arguments), expected)
    assert [cause in message and str(file) in message for message in caplog.messages] == [True] * bool(cause)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize(("labels", "is_range"), [("123", True), ("321", True), ("213", False), ("7", False)])
def test_a_level_of_evenly_spaced_integers_is_a_range(labels, is_range):
    text = "a,b,v\n" + "".join(f"x,{label},1\n" for label in labels)
    level = pd.read_csv(io.StringIO(text), index_col=[0, 1]).index.levels[1]
    assert list(level) == sorted(map(int, labels))
    assert isinstance(level, pd.RangeIndex) == is_range
    assert nock.fallbacks() == []


@pytest.mark.parametrize(
    "arguments", [{}, {"encoding": "cp1252"}, {"engine": "python"}, {"encoding": "utf-16-le"}], ids=str
)
@pytest.mark.parametrize("min_rows", [0, 100_000])
def test_a_wrong_encoding_gets_a_note_of_the_file_and_line(tmp_path, min_rows, arguments):
    good = "a,b\n" + "1,x\n" * 20_000
    is_wide = arguments.get("encoding") == "utf-16-le"
    data = good.encode("utf-16-le") + b"\x00\xdc1\x00" if is_wide else good.encode() + b"2,caf\x81\n"
    path = tmp_path / "prices.csv.gz"
    path.write_bytes(gzip.compress(data))
    with on_engine(min_rows=min_rows, on_fallback="allow"), pytest.raises(UnicodeDecodeError) as caught:
        pd.read_csv(path, **arguments)
    (note,) = caught.value.__notes__
    assert note.startswith(f"line 20002 of '{path}' is not {arguments.get('encoding', 'utf-8')} text")
