"""`nock.open` gives the clean file's table however the file was saved, or a message that names the cause."""

import bz2
import gzip
import io
import logging
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import nock
from nock._deferred import is_deferred
from nock._options import switches

pytestmark = pytest.mark.filterwarnings("error")


def clean():
    return pd.DataFrame(
        {
            "id": [1, 2, 3, 4],
            "name": ["Zoë", "Müller, Jörg", 'a "b"; c', None],
            "price": [1234.5, -0.25, np.nan, 1234567.125],
            "day": pd.to_datetime(["2025-03-04", "2024-12-31", None, "1999-01-02"]).as_unit("us"),
            "paid": [True, False, True, True],
        }
    )


def text(**keywords):
    return clean().to_csv(index=False, **keywords)


def zipped(data, names=("t.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture
def opened(tmp_path, caplog):
    """Opens a file of these contents on the engine. `opened.said()` is what was logged."""
    caplog.set_level(logging.INFO, "nock")
    nock.options.min_rows = 0

    def open_contents(contents, **choices):
        path = tmp_path / "data"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return nock.collect(nock.open(path, **choices))

    open_contents.said = lambda: caplog.text
    return open_contents


SAVED = {
    "clean": (text(), "sep=','"),
    "semicolons": (text(sep=";"), "sep=';'"),
    "tabs": (text(sep="\t"), r"sep='\t'"),
    "bars": (text(sep="|"), "sep='|'"),
    "Excel's hint": ("sep=;\n" + text(sep=";"), "dates like"),
    "spaces after commas": (text().replace(",", ", ").replace("Müller,  ", "Müller, "), "sep=','"),
    "all quoted": (text(quoting=1), "sep=','"),
    "mark": (text().encode("utf-8-sig"), "utf-8-sig"),
    "CRLF": (text(lineterminator="\r\n"), "sep=','"),
    "CR": ("Title\r\r" + text(lineterminator="\r"), "skiprows=2"),
    "UTF-16": (text(sep="\t", lineterminator="\r\n").encode("utf-16"), "encoding='utf-16'"),
    "UTF-16 without a mark": (text().encode("utf-16-be"), "encoding='utf-16-be'"),
    "cp1252": (text().encode("cp1252"), "encoding='cp1252'"),
    "blank lines": ("\n\n" + text(lineterminator="\n\n"), "sep=','"),
    "empty rows": (",,,,\n" + text(lineterminator="\n,,,,\n"), "5 empty rows"),
    "title": ("Sales report\n" + text(), "'Sales report' (skiprows=1)"),
    "titles with commas": ("Sales, by day\nFrom:,2025-01-01\n\n" + text(sep=";"), "skiprows=3"),
    "padded titles": ("Sales,,,,\nFrom:,2025-01-01,to,,\n,,,,\n" + text(), "skiprows=3"),
    "comments": ("# a, b, c, d, e\n" + text(), "skiprows=1"),
    "remarks below": (text() + "\nSource: the ledger\n4 rows\n", "skipfooter=2"),
    "totals": (text() + "Total,,1235801.375,,\n", "'Total' (skipfooter=1)"),
    "trailing separators": (text(lineterminator=",\n"), "without a name or a value"),
    "decimal commas": (text(sep=";", decimal=","), "decimal=','"),
    "quoted decimal commas": (text(decimal=","), "decimal=','"),
    "thousands": (text(float_format="{:,}".format), "thousands=','"),
    "German": (
        text(sep=";", date_format="%d.%m.%Y", float_format=lambda x: f"{x:,}".translate({44: 46, 46: 44})),
        "decimal=',', thousands='.'",
    ),
    "French": (
        text(sep=";", float_format=lambda x: f"{x:,}".translate({44: 0x202F, 46: 44, 45: 0x2212})),
        "thousands=' '",
    ),
    "day first": (text(date_format="%d/%m/%Y"), "dayfirst=True"),
    "month first": (text(date_format="%-m/%-d/%y"), "dayfirst=False"),
    "month names": (text(date_format="%d-%b-%Y"), "dates like '04-Mar-2025'"),
    "long dates": (text(date_format="%A, %B %-d, %Y %I:%M %p"), "dates like"),
    "gzip": (gzip.compress(text(sep=";").encode("utf-16")), "gzip"),
    "zstd": (pa.compress(text().encode(), "zstd", asbytes=True), "zstd"),
    "JSON lines": (clean().to_json(orient="records", lines=True, date_format="iso"), "JSON lines"),
}
LEFT_TO_PANDAS = {
    "bz2": bz2.compress(text().encode()),
    "xz": lzma.compress(text().encode()),
    "zip": zipped(text()),
    "UTF-32": text().encode("utf-32"),
    "JSON array": clean().to_json(orient="records", date_format="iso", indent=1),
}


@pytest.mark.parametrize(("contents", "said"), SAVED.values(), ids=SAVED)
def test_a_resaved_file_gives_the_clean_table_natively(opened, contents, said):
    nock.options.on_fallback = "raise"
    switches.kept_csv_bytes = 0  # as for a large file
    actual = opened(contents)
    nock.uninstall()
    assert_frame_equal(actual, clean(), check_exact=True)
    assert said in opened.said()
    assert "misread" not in opened.said()


@pytest.mark.parametrize("contents", [*LEFT_TO_PANDAS.values(), SAVED["German"][0]])
@pytest.mark.parametrize("cache", [True, False])
def test_so_it_does_where_pandas_does_the_reading(opened, contents, cache):
    nock.options.min_rows = 100_000
    actual = opened(contents, cache=cache)
    nock.uninstall()
    assert_frame_equal(actual, clean(), check_exact=True)


def test_only_what_is_unusual_is_logged_as_a_warning(opened, caplog):
    opened(text())
    opened(text(sep=";", decimal=","), sep=";", decimal=",")
    assert {record.levelname for record in caplog.records} == {"INFO"}
    opened(text(sep=";"))
    assert caplog.records[-1].levelname == "WARNING"


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("name\nAda Byron\nSmith, J\nKim\nLee\n", {"name": ["Ada Byron", "Smith, J", "Kim", "Lee"]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("Names\n\na,b\nx,y\n", {"a": ["x"], "b": ["y"]}),
        ("Sales, Q1\n\na,b\nx,1\ny,2\n", {"a": ["x", "y"], "b": [1, 2]}),
        ("Staff, 2024\n\na,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b\nx,1\n,\nNew York,\n", {"a": ["x", "New York"], "b": [1, np.nan]}),
        ("a,tags\n1,x|y\n2,z|w\n", {"a": [1, 2], "tags": ["x|y", "z|w"]}),
        ("a;b\nx;1,5\ny;2,5\n", {"a": ["x", "y"], "b": [1.5, 2.5]}),
        ("1,x\n2,y\n3,z\n", {"column_1": [1, 2, 3], "column_2": ["x", "y", "z"]}),
        ("land,2023,2024\nx,5,6\ny,7,8\n", {"land": ["x", "y"], "2023": [5, 7], "2024": [6, 8]}),
        (",a\n0,5\n1,6\n", {"Unnamed: 0": [0, 1], "a": [5, 6]}),
        ("#,a,a\n1,5,\n2,6,\n", {"#": [1, 2], "a": [5, 6], "a.1": [np.nan] * 2}),
        ("a b\n 1   2.5\n30   4.5 \n", {"a": [1, 30], "b": [2.5, 4.5]}),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", {"Unnamed: 0": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
        ('"a\nb",c\n"1\n\n2",3\n', {"a\nb": ["1\n\n2"], "c": [3]}),
        ("a,b\n1,2\n3\n", {"a": [1, 3], "b": [2, np.nan]}),
        (
            "v,tel\n1.2.10,555 123 456\n1.3.11,555 654 321\n",
            {"v": ["1.2.10", "1.3.11"], "tel": ["555 123 456", "555 654 321"]},
        ),
        ("a;b\n1.234;0,5\n12;1,5\n", {"a": [1234, 12], "b": [0.5, 1.5]}),
        ("a;b\n1.234;0.5\n12;1.5\n", {"a": [1.234, 12], "b": [0.5, 1.5]}),
        ("a,b\n123456789012345678901234,1\n", {"a": ["123456789012345678901234"], "b": [1]}),
    ],
)
def test_small_and_odd_tables(opened, contents, expected):
    actual = opened(contents)
    nock.uninstall()
    assert_frame_equal(actual, pd.DataFrame(expected), check_exact=True)


def test_a_wide_table(opened):
    nock.options.min_rows = 100_000
    df = opened(";".join(f"c{place}" for place in range(2100)) + "\n" + "7;" * 2099 + "0,5\n")
    assert df.shape == (1, 2100) and df.iloc[0, -1] == 0.5


def test_a_title_may_end_its_line_unlike_the_rows(opened):
    assert opened("Sales\nQ1\r\ra,b\r1,x\r2,y\r")["a"].tolist() == [1, 2]


def test_a_header_alone(opened):
    df = opened("a;b\n")
    assert df.columns.tolist() == ["a", "b"] and df.empty


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        ("2025/3/4 5:06", "2025-03-04 05:06"),
        ("31.12.99 23:59:59,5", "1999-12-31 23:59:59.5"),
        ("4. März 2025", "2025-03-04"),
        ("4 févr. 2025", "2025-02-04"),
        ("March 3rd, 2025 12:30 am", "2025-03-03 00:30"),
        ("04MAR2025", "2025-03-04"),
        ("99-12-31", "1999-12-31"),
        ("Tue, 04 Mar 2025 10:00:00 +0530", "2025-03-04 04:30Z"),
        ("2025-03-04T10:00:00.123456789Z", "2025-03-04 10:00:00.123456789Z"),
        ("2025-02-29", None),
        ("2025-03-04 24:00", None),
        ("3/4-2025", None),
        ("4 jui 2025", None),
    ],
)
def test_spellings_of_dates(opened, spelled, expected):
    assert opened(f"n|at\n1|{spelled}\n")["at"][0] == (pd.Timestamp(expected) if expected else spelled)


@pytest.mark.parametrize(
    ("contents", "warning", "guessed", "choice", "settled"),
    [
        (
            "n,x\n1,03/04/2025\n",
            r"'03/04/2025' in the column 'x' is ambiguous.*month first.*dayfirst=True",
            pd.Timestamp("2025-03-04"),
            {"dayfirst": True},
            pd.Timestamp("2025-04-03"),
        ),
        (
            "n,x\n1,03.04.2025\n",
            "day first",
            pd.Timestamp("2025-04-03"),
            {"dayfirst": False},
            pd.Timestamp("2025-03-04"),
        ),
        ('n,x\n1,"1,234"\n', "thousands separator.*decimal=','", 1234, {"decimal": ","}, 1.234),
        ("n;x\n1;1.234\n", "decimal mark", 1.234, {"thousands": "."}, 1234),
        ("n;m,x\n1;a,b\n", "chose sep=';'.*sep=','", None, {"sep": ","}, "b"),
    ],
)
def test_a_guess_names_its_choice_and_the_argument(opened, contents, warning, guessed, choice, settled):
    with pytest.warns(UserWarning, match=warning) as caught:
        df = opened(contents)
    assert caught[0].filename == __file__
    assert guessed is None or df["x"][0] == guessed
    assert opened(contents, **choice)["x"][0] == settled


def test_any_row_or_column_may_settle_a_doubt(opened):
    assert opened("n,x\n" + "1,03/04/2025\n" * 30000 + "2,13/04/2025\n")["x"][0].month == 4
    assert opened("x,y\n03/04/2025,13/04/2025\n")["x"][0].month == 4
    assert opened("n;x\n" + "1;12\n" * 60000 + "2;1.234\n3;1.234,5\n")["x"].tolist()[-3:] == [
        12,
        1234,
        1234.5,
    ]
    assert opened("n,x\n1,04/04/2025\n")["x"][0].day == 4


def test_a_late_misfit_keeps_its_column_as_text_and_is_named(opened):
    df = opened("d;n;m\n" + "2025-01-01;1,5;$3\n" * 20000 + "soon;-;$4\n")
    assert df.iloc[-1].tolist() == ["soon", "-", "$4"]
    assert "'d' stays text, since 'soon' in row 20000" in opened.said()
    assert "'n' stays text, since '-' in row 20000" in opened.said()
    assert "'m' stays text, for the units in '$3'" in opened.said()
    assert opened("n;m\n1,5;1\n-;2\n", na_values="-")["n"].dtype == "float64"


def test_a_late_byte_may_show_the_encoding(opened):
    start = b"n,name\n" + b"1,plain\n" * ((256 << 10) // 8)
    assert opened(start + b"2,caf\xe9\n")["name"].iloc[-1] == "café"
    assert "encoding='cp1252'" in opened.said()
    with pytest.raises(ValueError, match=r"does not stay so, near .*caf.*encoding="):
        opened(start.replace(b"name", "né".encode()) + b"2,caf\xe9\n")


def test_arguments_overrule_detection(opened):
    contents = "x\nzip,at,land\n01234,2025-01-01,NA\n9,9,9\n".encode("cp1251")
    df = opened(
        contents,
        skiprows=1,
        skipfooter=1,
        dtype={"zip": str},
        parse_dates=False,
        keep_default_na=False,
        encoding="cp1251",
    )
    assert df.to_numpy().tolist() == [["01234", "2025-01-01", "NA"]]
    assert opened("1,2\n3,4\n", header=True).columns.tolist() == ["1", "2"]
    assert len(opened("a,b\nc,d\n", header=False)) == 2
    assert opened("n,x\n1,25-03-04\n", yearfirst=True)["x"][0] == pd.Timestamp("2025-03-04")


@pytest.mark.parametrize(
    ("contents", "choices", "message"),
    [
        ("", {}, "empty"),
        (",,\n\n", {}, "empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "line 3 .* has 3 fields"),
        ("a,b\n" + "1,2\n" * 1000 + "3,4,5\n", {}, "line 1002"),
        ('a,b\n1,2\n3,"4\n', {}, "EOF inside string"),
        ("n,x\n1,12/31/2025\n", {"dayfirst": True}, "'12/31/2025' in row 0 of the column 'x'.*dayfirst=True"),
        (b"a\n\xe9\n", {"encoding": "utf-8"}, "not in utf-8"),
        (bytes(range(256)) * 4, {}, "not text"),
        (zipped("", ["[Content_Types].xml", "xl/a"]), {}, "read_excel"),
        (zipped("a", ["a", "b"]), {}, "2 files"),
        ('// export\n{"a": 1, "b": 2}\n', {}, "JSON records below"),
        ('```json\n[\n{"a": 1, "b": 2}]\n```', {}, "JSON records below"),
        ("<!DOCTYPE html><html>", {}, "HTML"),
        ('{\n "a": [1]\n}', {}, "JSON document"),
        ('{"a": 1}\n{"a": \n', {}, "line 2"),
        (gzip.compress(text().encode(), mtime=0)[:-12], {}, "gzip"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_file_is_named_with_the_cause(opened, contents, choices, message):
    with pytest.raises((ValueError, OSError), match=message) as raised:
        opened(contents, **choices)
    assert "/data'" in str(raised.value)


def test_wrong_arguments(tmp_path):
    with pytest.raises(FileNotFoundError):
        nock.open(tmp_path / "nothing.csv")
    with pytest.raises(TypeError, match="StringIO"):
        nock.open(io.StringIO("a"))
    with pytest.raises(TypeError, match="seperator"):
        nock.open("f", seperator=";")
    for name, value in {
        "sep": ";;",
        "encoding": "hex",
        "dayfirst": 1,
        "dtype": {"a": int},
        "skiprows": -1,
    }.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            nock.open("f", **{name: value})


def arrow_stream(df, path):
    table = pa.Table.from_pandas(df)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write(table)


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather, arrow_stream])
def test_binary_formats_are_known_by_their_contents(tmp_path, write):
    expected = clean().astype({"name": "category"}).set_index("id")
    write(expected, tmp_path / "misnamed.csv")
    df = nock.open(tmp_path / "misnamed.csv")
    assert is_deferred(df)
    assert_frame_equal(df, expected)


def test_booleans_with_gaps_are_the_same_from_json_and_csv(opened):
    nock.options.on_fallback = "raise"
    from_json = opened('{"b": true, "n": 1}\n{"b": null, "n": 2}\n')
    nock.uninstall()
    assert_frame_equal(from_json, pd.DataFrame({"b": [True, np.nan], "n": [1, 2]}))
    assert opened("b,n\nTrue,1\n,2\n")["b"].tolist() == [True, np.nan]


def test_nested_json_keeps_its_objects(opened):
    df = opened('{"a": [1, 2], "at": "2025-03-04", "n": "1,5"}\n{"a": {"b": null}, "at": null}\n')
    assert df["a"].tolist() == [[1, 2], {"b": None}]
    assert df["at"][0] == pd.Timestamp("2025-03-04") and df["n"][0] == "1,5"


@pytest.mark.parametrize("write", [lambda df, path: df.to_csv(path, index=False), pd.DataFrame.to_parquet])
def test_a_column_is_loaded_only_when_it_is_used(tmp_path, write):
    write(pd.DataFrame(np.arange(400_000).reshape(-1, 20)).add_prefix("c"), tmp_path / "wide")
    nock.open(tmp_path / "wide")
    before = nock.stats().bytes_read, nock.memory().current
    df = nock.open(tmp_path / "wide")
    assert df.shape == (20_000, 20)
    column = nock.collect(df["c3"] + 1)
    assert column.iloc[-1] == 399_984 and is_deferred(df)
    assert nock.stats().bytes_read - before[0] < 300_000
    assert nock.memory().current - before[1] < 500_000


def test_python_decodes_the_encodings_in_which_iconv_may_differ(opened):
    contents = ("a,b\n" + "表\\,1\n" * 40_000).encode("shift_jis")
    assert set(opened(contents, encoding="sjis")["a"]) == {"表\\"}
    with pytest.raises(ValueError, match=r"/data' is not in shift_jis .*encoding="):
        opened(contents + b"\x81", encoding="sjis")
