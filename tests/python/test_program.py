"""The `nock` program: its commands, its outputs, and its manners in a shell."""

import contextlib
import datetime
import gzip
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
import unicodedata
from decimal import Decimal
from pathlib import Path

import arrow_samples
import numpy as np
import pandas as pd
import program
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from program import PROGRAM, on_screen, output, run
from pyarrow import feather

import nock

CSV = "region,amount,day\nnorth,1.5,2025-03-14\nsouth,200.0,2025-03-15\nnorth,,2025-03-16\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(CSV)
    output("convert", "sales.csv", "sales.parquet")


@pytest.fixture
def long_file():
    pq.write_table(pa.table({"n": np.arange(400_000)}), "long.parquet")
    return "long.parquet"


def test_sql_comes_from_an_argument_a_file_or_a_pipe():
    query = "-- a comment; a=b\nselect count(*) as n from 'sales.parquet'"
    Path("q.sql").write_text("\ufeff" + query + ";\n")
    for words in ([query], ["--", query], ["q.sql"], ["--file", "q.sql"]):
        assert output("sql", *words) == "n\n3\n"
    assert output("sql", data=query) == output("sql", "-", data=query) == "n\n3\n"


def test_sql_reads_a_pipe_named_files_and_parameters():
    total = "select region, sum(amount) as total from {} group by region order by region"
    expected = "region,total\nnorth,1.5\nsouth,200.0\n"
    assert output("sql", total.format("'-'"), data=CSV) == expected
    assert output("sql", total.format("t"), "-t", "t=-", "--sep=!", data=CSV.replace(",", "!")) == expected
    query = "select region from 'sales.csv' where amount > $least and region <> $not"
    assert output("sql", query, "-p", "least=2", "-p", "not=x' or 'a'='a") == "region\nsouth\n"
    assert output("sql", "select $1 as v", "-p", "=a=b") == "v\na=b\n"
    scaled = "select 10.00 * $rate as tax, 7 > $rate as more"
    assert output("sql", scaled, "-p", "rate=0.075") == "tax,more\n0.75000,true\n"
    output("sql", "copy (select count(*) n from $1) to $2", "-p", "sales.csv", "-p", "it's; --.csv")
    assert Path("it's; --.csv").read_text() == "n\n3\n"


def test_a_script_runs_until_its_first_failure():
    script = "copy (select 1 as a) to 'a.csv'; select * from 'a.csv'; select 2 as b"
    assert output("sql", script) == "a\n1\nb\n2\n"
    assert output("sql", script, "-o", "last.jsonl") == "" and Path("last.jsonl").read_text() == '{"b":2}\n'
    result = run("sql", "select 1 as a; select regoin from 'sales.csv'; copy (select 1) to 'never.csv'")
    assert (result.returncode, result.stdout) == (1, b"a\n1\n") and b"regoin" in result.stderr
    assert not os.path.exists("never.csv")
    plan = output("sql", "explain select region from 'sales.parquet' where amount > 2")
    assert "sales.parquet" in plan and not plan.startswith('"')


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.parquet", pd.read_parquet),
        ("o.feather", pd.read_feather),
        ("o.arrows", lambda name: pa.ipc.open_stream(name).read_pandas()),
        ("o.CSV.gz", lambda name: pd.read_csv(name, parse_dates=["day"])),
        ("o.tsv.zst", lambda name: pd.read_csv(pa.input_stream(name), sep="\t", parse_dates=["day"])),
        ("o.json", lambda name: pd.DataFrame(json.loads(Path(name).read_text()))),
        ("o.jsonl", lambda name: pd.DataFrame(map(json.loads, Path(name).read_text().splitlines()))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_suffix_chooses_the_format(name, read):
    assert output("convert", "sales.parquet", name) == ""
    pd.testing.assert_frame_equal(read(name).astype({"day": "M8[us]"}), pd.read_parquet("sales.parquet"))
    assert output("convert", name) == output("convert", data=Path(name).read_bytes()) == CSV


def test_options_of_writing():
    words = ["--out-sep=;", "--out-header=false", "--null", "?"]
    assert output("convert", "sales.parquet", *words).splitlines()[1:] == [
        "south;200.0;2025-03-15",
        "north;?;2025-03-16",
    ]
    output("convert", "sales.csv", "o", "-f", "parquet", "--compression", "zstd", "--row-group-size", "2")
    footer = pq.read_metadata("o")
    assert (footer.num_row_groups, footer.row_group(0).column(0).compression) == (2, "ZSTD")
    assert gzip.decompress(run("convert", "sales.csv", "--compression=gzip").stdout).decode() == CSV
    assert output("head", "-n", "0", "sales.csv") == "region,amount,day\n"
    assert json.loads(output("head", "-n0", "-fjson", "sales.csv")) == []
    output("convert", "sales.csv", "sales.csv", "--out-sep", "tab")
    assert Path("sales.csv").read_text() == CSV.replace(",", "\t")


def test_types_survive_parquet_and_arrow():
    names = ["uint64", "float32", "string", "binary", "date32", "zoned", "duration", "decimal"]
    table = pa.table(
        {name: arrow_samples.FLAT[name] for name in names} | {"list": arrow_samples.NESTED["list"]}
    )
    feather.write_feather(table, "a.arrow")
    output("convert", "a.arrow", "a.parquet")
    assert pq.read_table("a.parquet").equals(table) and program.table("convert", "a.parquet").equals(table)


def test_every_value_is_written_to_text_exactly():
    same = {
        **arrow_samples.NESTED,
        **arrow_samples.RARE,
        **arrow_samples.FLAT,
        "thirds": [1 / 3, 1e-300, 1e22],
    }
    spelled = {
        "binary": ["\\xff", "\\x", "\\x" + "61" * 20],
        "fixed binary": ["\\x616263", "\\x000000", "\\x78797a"],
        "date32": ["1969-12-31", "1970-01-01", "2024-10-04"],
        "date64": ["1969-12-31", "1970-01-01", "1970-01-02"],
        "time32": ["00:00:00", "01:02:03", "23:59:59"],
        "float64": [None, 3, 0.1],
        "uuid": ["30313233-3435-3637-3839-616263646566", None, "00000000-0000-0000-0000-000000000000"],
        "seconds": ["1969-12-31T23:59:59", "1970-01-01T00:00:00", "2001-09-09T01:46:40"],
        "zoned": [f"{time}Z" for time in np.array([-1, 0, 10**18], "M8[ns]").astype(str)],
        "duration": ["P-1DT23H59M59.999S", "P0DT0H0M0S", "P0DT0H0M0.005S"],
        "interval": [
            {"months": 1, "days": 2, "nanoseconds": 3},
            None,
            {"months": -4, "days": 5, "nanoseconds": 2**40},
        ],
    }
    spelled |= {"time64": spelled["time32"], "binary view": spelled["binary"]}
    same["inner"] = [[{"at": datetime.datetime(2025, 3, 4, tzinfo=datetime.UTC), "d": Decimal("0.10")}]] * 3
    spelled["inner"] = [[{"at": "2025-03-04T00:00:00.000000Z", "d": 0.1}]] * 3
    table = pa.table(same)
    feather.write_feather(table, "all.arrow")
    records = json.loads(output("convert", "all.arrow", "-f", "json"))
    for name in same:
        expected = spelled.get(name) or json.loads(json.dumps(table[name].to_pylist(), default=float))
        assert [record[name] for record in records] == expected, name
    output("convert", "all.arrow", "all.csv")
    cells = pd.read_csv("all.csv", dtype=str, keep_default_na=False)
    assert cells.loc[
        0, ["gappy list", "struct", "time32", "binary", "decimal", "bool", "zoned"]
    ].tolist() == [
        *("[1,null]", '{"a":1,"b":"x"}', "00:00:00", "\\xff", "-0.05", "true"),
        "1970-01-01 00:59:59.999999999+01:00",
    ]
    assert len(output("head", "-f", "table", "all.arrow").splitlines()) == 5


def test_nested_json_becomes_lists_and_structs_or_else_stays_text():
    records = [
        {"l": [1, None, 2.5], "s": {"é\n": "x", "in": [{"b": True}, {"c": [[]]}]}, "mixed": [1], "empty": {}},
        {"l": [], "s": {"in": None, "n": -(2**63)}, "mixed": ["a"], "either": 1},
        {"l": None, "either": "a", "wide": {str(key): key for key in range(1001)}},
    ] * 3
    Path("n.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    result = run("convert", "n.jsonl", "n.parquet")
    for table in (pq.read_table("n.parquet"), program.table("convert", "n.jsonl")):
        for name in ("l", "s"):
            assert table[name].to_pylist() == pa.array([record.get(name) for record in records]).to_pylist()
        for name in ("mixed", "empty", "either", "wide"):
            assert [text and json.loads(text) for text in table[name].to_pylist()] == [
                r.get(name) for r in records
            ]
            assert f"'{name}' stays JSON text" in result.stderr.decode()
    assert output("sql", "select l from 'n.jsonl' where either = '1' limit 1", "-f", "jsonl") == '{"l":[]}\n'
    assert program.table("head", "n.jsonl", "--text", "l")["l"][0].as_py() == "[1, null, 2.5]"


def test_json_leaves_slashes_alone():
    Path("u.jsonl").write_text(line := '{"a/b":"x/y","l":[{"c/d":"/"}]}\n')
    assert output("convert", "u.jsonl", "-f", "jsonl") == line


def test_a_pipe_longer_than_the_memory_limit_goes_to_disk():
    words = ["sql", "select count(*) n from '-'", "--memory-limit=16MB", "--threads=1", "--spill-dir=."]
    assert output(*words, data=b"text\n" + (b"x" * 99 + b"\n") * 240_000) == "n\n240000\n"
    assert sorted(os.listdir()) == ["sales.csv", "sales.parquet"]


def test_schema():
    assert (
        output("schema", "sales.parquet") == "column,type\nregion,string\namount,float64\nday,timestamp[us]\n"
    )
    late = "n\n" + "1\n" * 300_000 + "x\n"
    assert json.loads(output("schema", "-f", "json", data=late)) == [{"column": "n", "type": "string"}]


@pytest.mark.filterwarnings("ignore:.*ambiguous")
def test_folders_globs_and_lists_are_one_table_as_in_nock_dataset():
    for folder, name, contents in [
        ("year=2024/land=S%C3%A3o", "a.csv", "code,at,n\n007,03/04/2025,1\n"),
        ("year=2025/land=x", "b.csv", "code;at;n\nA12;13/04/2025;2,5\n"),
        ("year=2025/land=x", "empty.csv", ""),
        ("year=2025/land=x", "_SUCCESS", "done"),
        ("year=__HIVE_DEFAULT_PARTITION__", "c.jsonl", '{"n": 3, "more": true}\n'),
    ]:
        Path("data", folder).mkdir(parents=True, exist_ok=True)
        Path("data", folder, name).write_text(contents)
    pq.write_table(pa.table({"n": pa.array([4], pa.int8())}), "data/z.parquet")
    for paths in (["data"], ["data/**/*.csv"], ["data/year=2024", "data/z.parquet"]):
        expected = nock.dataset(paths[0] if len(paths) == 1 else paths).to_table()
        assert program.table("convert", "-o", "-", *paths).to_pydict() == expected.to_pydict()
    assert program.table("head", "-n", "2", "data").select(["code", "year", "land"]).to_pydict() == {
        "code": ["007", "A12"],
        "year": [2024, 2025],
        "land": ["São", "x"],
    }
    pq.write_table(pa.table({"n": [2**60 + 1]}), "data/z.parquet")
    assert re.search(rb"z\.parquet.*too large", run("convert", "data").stderr)


def width_of(line):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in line)


def test_a_table_is_aligned_whatever_its_characters():
    words = ["plain", "日本語", "e\u0301", "👍", "👍🏽", "👩‍👩‍👧", "❤️", None]
    pq.write_table(pa.table({"名前": words, "n": [1, 22, 333, 4, 5, 6, 7, None]}), "t.parquet")
    assert output("convert", "t.parquet", "-f", "table").splitlines() == [
        *(
            "名前       n",
            "------  ----",
            "plain      1",
            "日本語    22",
            "e\u0301        333",
            "👍         4",
        ),
        *("👍🏽         5", "👩‍👩‍👧         6", "❤️         7", "null    null"),
    ]


@pytest.mark.parametrize("words", [[], ["-f", "csv"], ["-f", "jsonl"], ["--text", "\x1b]0;x\x07"]])
def test_no_control_character_reaches_a_terminal(words):
    name = "\x1b[2J.csv"
    Path(name).write_text('\x1b[1mname;n\n"\x1b[31m\r\x9b\x7f\u202e";1,5\n' + "plain;2,5\n" * 30)
    for status, shown in (on_screen("head", name, *words), on_screen("sql", f"select x from '{name}'")):
        assert "\\x1b" in shown and not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown), status
    assert "\x1b[31m\r\x9b" in output("head", name)


def test_a_terminal_gets_a_table_that_fits_and_a_pipe_gets_all(long_file):
    status, shown = on_screen("convert", long_file)
    assert status == 0 and shown.splitlines()[-2:] == ["39", "(the first 40 of 400000 rows)"]
    assert len(on_screen("head", "-n", "50", long_file)[1].splitlines()) == 52
    assert output("convert", long_file, "-f", "table").splitlines()[2::199_999] == [
        "     0",
        "199999",
        "399998",
    ]
    pq.write_table(pa.table({f"c{i}": ["日本語" * 20, None] for i in range(5)}), "wide.parquet")
    *lines, last = on_screen("head", "wide.parquet", width=50)[1].splitlines()
    assert last == "(the first 3 of 5 columns)" and 45 < max(map(width_of, lines)) <= 50
    assert "\x1b[2mnull" in on_screen("head", "wide.parquet", NO_COLOR="")[1]
    piped = output("head", "wide.parquet", "-f", "table", env={"TERM": "xterm"})
    assert piped.count("日本語") == 100 and "\x1b" not in piped
    status, shown = on_screen("head", "wide.parquet", "-f", "parquet")
    assert status == 2 and "is a terminal" in shown
    assert on_screen("head")[0] == on_screen("sql")[0] == 2


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "Usage"),
        ("haed sales.csv", 2, "no command 'haed'"),
        ("head --ro 2 sales.csv", 2, "no option --ro"),
        ("head sales.csv -n", 2, "-n needs a value"),
        ("head -n=x sales.csv", 2, "number of rows"),
        ("head --dayfirst=maybe sales.csv", 2, "true or false"),
        ("head --threads 0 sales.csv", 2, "1 to 256"),
        ("convert sales.csv o.xlsx", 2, "names no format"),
        ("convert sales.csv o.parquet --out-sep=;", 2, "no setting 'sep'"),
        ("convert sales.csv sales.csv sales.parquet", 2, "with -o"),
        ("sql select 1", 2, "one argument"),
        ("sql --sep=; q.sql", 1, "cannot read 'q.sql'"),
        ("head nothing.csv", 1, "No such file"),
        ("head *.json", 1, "no file matches"),
        ("head --from parquet sales.csv", 1, "Parquet"),
        ("convert sales.csv nowhere/o.csv", 1, "No such file"),
        ("convert sales.csv -f csv /dev/full", 1, "No space left"),
        ("convert sales.csv --memory-limit 1KB", 1, "limit"),
        ("sql selec", 1, "selec"),
    ],
)
def test_a_failure_has_a_status_and_a_cause(words, status, message):
    result = run(*words.split())
    assert (result.returncode, result.stdout) == (status, b"") and message in result.stderr.decode()
    assert sorted(os.listdir()) == ["sales.csv", "sales.parquet"]


def test_a_closed_pipe_ends_it_quietly(long_file):
    for restores_signals, status in ((True, -signal.SIGPIPE), (False, 128 + signal.SIGPIPE)):
        with subprocess.Popen(
            [PROGRAM, "convert", long_file], stdout=-1, stderr=-1, restore_signals=restores_signals
        ) as child:
            assert child.stdout.readline() == b"n\n"
            child.stdout.close()
            assert (child.wait(), child.stderr.read()) == (status, b"")


def test_pipes_of_all_kinds(long_file):
    def shell(line):
        return subprocess.check_output(
            ["bash", "-c", line.replace("nock", str(PROGRAM))], timeout=60
        ).decode()

    assert shell("(echo a,b; yes 1,x) | nock head -n 2") == "a,b\n1,x\n1,x\n"
    assert shell("nock convert <(cat sales.csv)") == shell("nock convert < sales.parquet") == CSV
    assert shell("(read -r _; nock convert --header=false -q) < sales.csv").count("\n") == 4
    assert shell("nock convert sales.csv >&- 2>&-; echo $?") == "1\n"
    huge = f"select a.n from '{long_file}' a, (select n from '{long_file}' limit 50) b"
    assert len(shell(f'nock sql "{huge}" --memory-limit 100MB --threads 2 | head -n 3').split()) == 3


def has_draft(child):
    with contextlib.suppress(OSError):  # a descriptor may be closed while they are looked at
        targets = map(os.readlink, Path(f"/proc/{child.pid}/fd").iterdir())
        return any(re.search(r"/(#\d+ \(deleted\)|\.nock-\w+)$", target) for target in targets)
    return False


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_a_signal_leaves_the_old_file_and_nothing_else(long_file, number):
    slow = f"select count(*) from '{long_file}' a, '{long_file}' b where a.n + b.n < 0"
    before = sorted(os.listdir())
    with subprocess.Popen([PROGRAM, "sql", slow, "-o", "sales.csv", "--threads=1"], stderr=-1) as child:
        while child.poll() is None and not has_draft(child):
            pass
        child.send_signal(number)
        assert (child.wait(10), child.stderr.read()) == (-number, b"")
    assert sorted(os.listdir()) == before and Path("sales.csv").read_text() == CSV


@pytest.mark.parametrize("pause", [0, 0.05], ids=["at work", "waiting"])
def test_ctrl_c_ends_a_wait_for_input_or_for_a_reader(long_file, pause):
    def assert_interrupted(child):
        time.sleep(pause)
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == -signal.SIGINT

    with subprocess.Popen([PROGRAM, "convert", "-", "o.csv"], stdin=-1) as child:
        child.stdin.write(b"1\n" * (1 << 17))
        child.stdin.flush()
        assert_interrupted(child)
    assert not os.path.exists("o.csv")
    with subprocess.Popen([PROGRAM, "convert", long_file], stdout=-1) as child:
        child.stdout.readline()
        assert_interrupted(child)
    os.mkfifo("pipe.csv")
    with subprocess.Popen([PROGRAM, "convert", long_file, "pipe.csv"]) as child, open("pipe.csv") as reader:
        reader.readline()
        assert_interrupted(child)
    with subprocess.Popen([PROGRAM, "sql"], stdin=-1) as child:
        child.stdin.write(b" " * (1 << 18))
        child.stdin.flush()
        assert_interrupted(child)
    Path("plans.sql").write_text(f"explain select n from '{long_file}';" * 2000)
    with subprocess.Popen([PROGRAM, "sql", "plans.sql"], stdout=-1) as child:
        child.stdout.read(1)
        assert_interrupted(child)


def test_a_full_disk_leaves_the_old_file(long_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = run("convert", long_file, "sales.csv", preexec_fn=limit)
    assert result.returncode == 1 and b"cannot write 'sales.csv'" in result.stderr
    assert Path("sales.csv").read_text() == CSV


def test_long_work_shows_a_bar_in_a_terminal_and_then_removes_it(long_file):
    os.mkfifo("slow.csv")
    screen, side = program.new_terminal()
    words = [PROGRAM, "convert", long_file, "slow.csv"]
    with subprocess.Popen(words, stdout=side, stderr=side, env={}) as child, open("slow.csv", "rb") as reader:
        os.close(side)
        time.sleep(2.1)
        assert len(reader.read().split()) == 400_001
        shown = program.read_screen(screen)
    assert (
        re.fullmatch(r"(\rnock \[#* +\] +\d+% [1-9]\d* s\x1b\[K)+\r\x1b\[K", shown) and child.returncode == 0
    )


def test_run_hands_over_to_python(tmp_path):
    (tmp_path / "python").write_text('#!/bin/sh\nprintf "%s|" "$@"; exit 7')
    (tmp_path / "python").chmod(0o755)
    result = run("run", "--report", "a b.py", "--help", env={"NOCK_PYTHON": "./python"})
    assert (result.returncode, result.stdout) == (7, b"-m|nock|--report|a b.py|--help|")
    assert run("run", "a.py", env={"PATH": "/nowhere"}).returncode == 127


def assert_examples_run(lines):
    Path("export.csv").write_text(CSV.replace(",", ";"))
    Path("report.sql").write_text("select 1")
    Path("analysis.py").write_text("import sys; assert 'nock' in sys.modules")
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.defpath}", "NOCK_PYTHON": sys.executable}
    environment["PYTHONPATH"] = str(Path(nock.__file__).parents[1])
    assert len(lines) > 2
    subprocess.run(["bash", "-eo", "pipefail", "-c", "\n".join(lines)], env=environment, check=True)


def test_each_command_has_help_whose_examples_run():
    assert re.fullmatch(r"nock \d+\.\d+\.\d+\n", output("--version"))
    helps = [
        output("--help"),
        *(output(name, "--help") for name in ("convert", "sql", "schema", "head", "run")),
    ]
    assert output("help", "head") == output("head", "sales.csv", "-h") == helps[4]
    examples = [text.split("Examples:\n")[1].split("\n\n")[0].strip().splitlines() for text in helps]
    assert_examples_run([line for lines in examples for line in lines if "--report" not in shlex.split(line)])


def test_the_examples_of_the_manual_run_and_it_lists_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    assert_examples_run("".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)).splitlines())
    flags = re.findall(
        r"^  (?:-\w,|   ) (--[\w-]+)", output("sql", "-h") + output("head", "-h"), re.MULTILINE
    )
    assert len(flags) > 30 and not [flag for flag in flags if f"`{flag}" not in manual]
