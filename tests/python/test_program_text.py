"""`nock convert` and `nock head` on the messy files of `nock.open`'s tests, by way of those very tests."""

import gzip
import lzma
import warnings

import pandas as pd
import program
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import test_open
from pandas.testing import assert_frame_equal
from test_open import (  # noqa: F401
    test_a_bad_file_is_named_with_the_cause,
    test_a_header_alone,
    test_a_late_byte_may_show_the_encoding,
    test_a_late_misfit_keeps_its_column_as_text_and_is_named,
    test_a_resaved_file_gives_the_clean_table_natively,
    test_a_wide_table,
    test_any_row_or_column_may_settle_a_doubt,
    test_arguments_overrule_detection,
    test_small_and_odd_tables,
    test_spellings_of_dates,
)

pytestmark = pytest.mark.filterwarnings("error")
GUESSES = test_open.test_a_guess_names_its_choice_and_the_argument.pytestmark[0]


@pytest.fixture
def opened(tmp_path):
    """As in test_open.py, but by `nock convert`, with which `nock head` must agree."""
    said = []

    def open_contents(contents, dtype=(), **choices):
        path = tmp_path / "data"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in choices.items()]
        flags += [f"--text={name}" for name in dtype]
        result = program.run("convert", "--verbose", path, tmp_path / "out.parquet", *flags)
        head = program.run("head", "--verbose", "-n", "2", "-f", "arrows", path, *flags)
        assert (head.returncode, head.stderr) == (result.returncode, result.stderr)
        said.append(result.stderr.decode().replace("--", "").replace("na-values", "na_values"))
        if result.returncode:
            assert result.returncode == 1 and not head.stdout
            raise ValueError(said[-1])
        if "warning: " in said[-1]:
            warnings.warn(said[-1], stacklevel=2)
        table = pq.read_table(tmp_path / "out.parquet")
        assert pa.ipc.open_stream(head.stdout).read_all().equals(table[:2])
        return table.to_pandas()

    open_contents.said = lambda: "".join(said)
    return open_contents


@pytest.mark.parametrize("contents", test_open.LEFT_TO_PANDAS.values(), ids=test_open.LEFT_TO_PANDAS)
def test_rarer_containers(opened, contents):
    assert_frame_equal(opened(contents), test_open.clean(), check_exact=True)


@pytest.mark.parametrize(*GUESSES.args)
def test_a_guess_is_a_warning_with_the_flag_that_settles_it(
    opened, contents, warning, guessed, choice, settled
):
    with pytest.warns(UserWarning, match=warning):
        df = opened(contents)
    assert guessed is None or df["x"][0] == guessed
    assert opened(contents, **choice)["x"][0] == settled


def test_every_file_is_read_from_a_pipe_too():
    for contents in [*(saved for saved, _ in test_open.SAVED.values()), *test_open.LEFT_TO_PANDAS.values()]:
        assert_frame_equal(program.table("convert", data=contents).to_pandas(), test_open.clean())


def long_rows(count=60_000):
    return [(row, f"{row * 7919 % 100_003:x}\n{row * 2654435761 % 2**32:x} é") for row in range(count)]


@pytest.mark.parametrize(
    "save",
    [
        lambda df: df.to_csv(index=False).encode() + b"1,2,3,too many\n",
        lambda df: df.to_csv(index=False).encode("utf-16") + b"\0",
        lambda df: gzip.compress(df.to_csv(index=False).encode(), 1)[:-9],
        lambda df: lzma.compress(df.to_csv(index=False).encode(), format=lzma.FORMAT_XZ, preset=0)[:-9],
        lambda df: df.to_json(orient="records", lines=True).encode() + b"{",
        lambda df: df.to_json(orient="records").encode()[:-1],
    ],
    ids=["CSV", "UTF-16", "gzip", "xz", "JSON lines", "JSON array"],
)
def test_head_reads_only_the_start_of_a_long_text(save):
    df = pd.DataFrame(long_rows(), columns=["n", "s"])
    damaged_at_the_end = save(df)
    assert program.run("convert", data=damaged_at_the_end).returncode == 1
    assert_frame_equal(program.table("head", "-n", "700", data=damaged_at_the_end).to_pandas(), df[:700])


def test_head_reads_as_far_as_it_takes():
    df = pd.DataFrame(long_rows(), columns=["n", "s"])
    whole = df.to_csv(index=False) + "Total,\n"
    assert_frame_equal(program.table("head", "-n", "100000", data=whole).to_pandas(), df)
    zipped = test_open.zipped(df.to_csv(index=False), ["__MACOSX/._t.csv", "t.csv"])
    assert_frame_equal(program.table("head", data=zipped).to_pandas(), df[:10])


def test_other_encodings_are_named(opened):
    for encoding in ("shift_jis", "euc_kr", "gbk", "koi8_r"):
        assert opened("a,b\nПривет\\,1\n".encode(encoding), encoding=encoding)["a"][0] == "Привет\\"
    with pytest.raises(ValueError, match=r"cannot read the encoding .*pass the right encoding="):
        opened("a\n1\n", encoding="nothing")
