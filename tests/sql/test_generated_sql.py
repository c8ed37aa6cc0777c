"""Generated queries agree with DuckDB. `NOCK_GENERATED_QUERIES=10000` runs that many."""

import os

import duckdb

from differential.modes import modes, settings
from sql.oracle import check
from sql.queries import generate

COUNT = int(os.environ.get("NOCK_GENERATED_QUERIES", 200))
FIRST = int(os.environ.get("NOCK_GENERATED_SEED", 0))


def test_generated_queries_agree_with_duckdb(record_property):
    all_modes = list(modes(3).values())
    counts, seed = [], FIRST - 1
    while len(counts) < COUNT:
        seed += 1
        query, params, is_ordered = generate(seed)
        mode = all_modes[seed % len(all_modes)]
        try:
            with settings(**mode):
                counts.append(check(query, params, is_ordered))
        except (duckdb.InternalException, duckdb.BinderException):  # it can mistype a constant NULL
            assert seed - FIRST - len(counts) < 5 + COUNT // 200, "DuckDB fails on too many of them"
        except Exception as error:
            error.add_note(f"seed {seed}, {mode}, parameters {params}:\n{query}")
            raise
    with_rows, skipped = COUNT - counts.count(0), seed + 1 - FIRST - COUNT
    record_property(
        "summary", f"{COUNT} queries agree with DuckDB, {with_rows} with rows; it failed on {skipped} more"
    )
    assert with_rows > 0.7 * COUNT or COUNT < 100
