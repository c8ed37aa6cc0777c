"""The 22 queries, in three spellings and on both dtype backends, give pandas' answer with no fallback."""

import functools

import pyarrow as pa
import pytest

import nock
from bench.tpch import data
from bench.tpch.answers import assert_exact, assert_same_values
from bench.tpch.engines import ENGINES, Job, force
from bench.tpch.spellings import SPELLINGS, load_query
from bench.tpch.tables import BACKENDS, QUERIES, Tables
from bench.worker import PEERS
from differential.modes import in_every_mode, on_engine, settings
from differential.reference import once_for_all_ranks, reference_pandas
from nock import _ranks

# Small, yet every query has rows to show.
SCALE = 0.02
# What q11 divides its threshold by. The true scale would leave it no rows.
NOMINAL_SCALE = 1.0

each_query = pytest.mark.parametrize("number", QUERIES, ids="q{}".format)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return _ranks.on_first("making data", lambda: data.generate(SCALE, tmp_path_factory.mktemp("tpch")))


@functools.cache
def pandas_answer(folder, number, spelling, backend):
    query = load_query(SPELLINGS[spelling], number)
    with reference_pandas():
        return once_for_all_ranks(lambda: query(Tables(folder, NOMINAL_SCALE, backend)))


def check_nock(folder, number, spelling, backend, **mode):
    expected = pandas_answer(folder, number, spelling, backend)
    queries_before = nock.stats().queries
    with on_engine(**mode):
        actual = force(load_query(SPELLINGS[spelling], number)(Tables(folder, NOMINAL_SCALE, backend)))
    assert nock.stats().queries > queries_before
    assert_exact(actual, expected)


@each_query
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_nock_gives_pandas_answer(folder, spelling, backend, number):
    check_nock(folder, number, spelling, backend)


@each_query
@pytest.mark.parametrize("backend", BACKENDS)
def test_no_mode_changes_the_answer(folder, backend, number):
    in_every_mode(functools.partial(check_nock, folder, number, "naive", backend), f"{backend} {number}")


@each_query
def test_spellings_ask_the_same_question(folder, number):
    naive = pandas_answer(folder, number, "naive", "default")
    assert naive.astype(bool).any(axis=None), "the answer is empty or zero, which proves little"
    for spelling in SPELLINGS:
        for backend in BACKENDS:
            assert_same_values(pandas_answer(folder, number, spelling, backend), naive)


@each_query
def test_standard_sql_gives_duckdbs_answer(folder, number):
    job = Job(Tables(folder, NOMINAL_SCALE), SPELLINGS["naive"], number)
    with settings():
        (ours,), (theirs,) = ENGINES["nock-sql"](job, 2), ENGINES["duckdb"](job, 2)
        assert_same_values(ours(), theirs())


@each_query
@pytest.mark.parametrize("peer", PEERS)
def test_peers_ask_the_same_question(folder, peer, number):
    threads = pytest.importorskip("polars").thread_pool_size()
    for run in ENGINES[peer](Job(Tables(folder, NOMINAL_SCALE), SPELLINGS["naive"], number), threads):
        assert_same_values(pa.table(run()), pandas_answer(folder, number, "naive", "default"))
