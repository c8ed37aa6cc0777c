"""The examples print under nock what they print under pandas, and their functions compile."""

import re
import runpy
from pathlib import Path

import pytest

import nock
from differential.modes import on_engine
from nock._report import forget_fallbacks

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["pricing_rules", "text_cleanup"])
def test_an_example(name, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [name, "500"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    expected = capsys.readouterr().out
    with on_engine(on_fallback="allow"):
        forget_fallbacks()
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
        assert [fallback.reason for fallback in nock.fallbacks()] == []
    assert capsys.readouterr().out == expected


def test_the_manual(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/udf.md").read_text(), re.DOTALL)
    with on_engine(on_fallback="allow"):
        forget_fallbacks()
        exec(compile(code, "shop.py", "exec"), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)
