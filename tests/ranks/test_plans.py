"""What the ranks exchange for each kind of step, and that the answer is pandas'."""

import json
import re
from pathlib import Path

import pytest

from ranks.launch import run_ranks
from ranks.shared_cases import CASES, write_tables


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    write_tables(folder)
    job = run_ranks(3, "import ranks.shared_cases as cases; cases.run_all()", cwd=folder)
    assert job.returncode == 0, job.stderr
    return [json.loads(Path(folder, f"{rank}.json").read_text()) for rank in range(3)]


def test_each_step_exchanges_what_it_must(outcomes):
    faults = []
    for code, wanted, unwanted in CASES:
        plan = outcomes[0][code]["plan"]
        faults += [f"{code}: {each[code]['error']}" for each in outcomes if each[code]["error"]]
        faults += [f"{code}: no {part!r} in\n{plan}" for part in wanted if part not in plan]
        faults += [f"{code}: {part!r} in\n{plan}" for part in ["gather on", *unwanted] if part in plan]

    def total(code, name):
        return sum(each[code][name] for each in outcomes)

    faults += [fault for each in outcomes for fault in each["sql"]]
    assert not faults, "\n".join(faults)
    by_name = {name: code for code, *_ in CASES for name in code.split("  # ")[1:]}
    assert total(by_name["keyed once"], "shuffles") == 3 * 2
    assert total(by_name["filtered"], "bytes") < 0.85 * total(by_name["unfiltered"], "bytes")
    assert total(by_name["stored in order"], "bytes") < 0.1 * total(by_name["unfiltered"], "bytes")
    assert total(by_name["folded"], "bytes") < 0.05 * total(by_name["unfiltered"], "bytes")
    assert total(by_name["one value lent"], "bytes") < 0.05 * total(by_name["unfiltered"], "bytes")
    narrow, wide = outcomes[0]["kept"]
    assert wide < 0.1 * narrow, "a frame is kept only if its copies are cheap"
    hot = [each[by_name["hot group"]]["plan"] for each in outcomes]
    received = [int(re.search(r"shuffle by hash.*rows=(\d+)", plan)[1]) for plan in hot]
    assert max(received) < 1.2 * min(received)
