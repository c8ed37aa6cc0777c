"""Checkpoints of remote files, and writing to a store under several ranks."""

import io
import os

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import nock
from ranks.launch import run_ranks


def test_a_checkpoint_is_reused_while_the_version_stays(web, wide, tmp_path):
    def tables_after_a_run():
        rows = pd.read_parquet(f"http://{web.server_address[0]}:{web.server_address[1]}/wide.parquet")
        assert nock.checkpoint(rows[["n"]].query("n < 3"), tmp_path)["n"].tolist() == [0, 1, 2]
        return sorted(os.listdir(tmp_path))

    web.files["/wide.parquet"] = wide[0]
    nock.install()
    first = tables_after_a_run()
    assert tables_after_a_run() == first
    web.headers["ETag"] = '"another"'
    assert tables_after_a_run() != first


@pytest.mark.skipif(os.environ.get("NOCK_TEST_EXHAUSTIVE") != "1", reason="it starts several processes")
def test_one_rank_uploads(bucket, frame, tmp_path):
    url = bucket.put("in.parquet", frame.to_parquet(row_group_size=1000))
    uploads = []
    bucket.proxy.before_request = lambda request: uploads.append(request) if "PUT " in request[:4] else None
    script = f"""
        from bench.remote import servers
        servers.use_client()
        import nock.pandas as pd

        options = {{"storage_options": {bucket.options!r}}}
        rows = pd.read_parquet({url!r}, **options)
        rows.to_parquet({bucket.url("out.parquet")!r}, **options)
        rows.to_parquet({bucket.url("parts")!r}, partition_cols=["k"], **options)
        rows.to_pickle({bucket.url("out.pickle")!r}, **options)
        assert len(pd.read_parquet({bucket.url("parts")!r}, **options)) == len(rows)
    """
    done = run_ranks(2, script, cwd=tmp_path, env={"NOCK_MIN_ROWS": "0"})
    assert done.returncode == 0, done.stderr
    assert len(uploads) == len(bucket.keys()) - 1 == 5
    assert_frame_equal(pd.read_parquet(io.BytesIO(bucket.get("out.parquet"))), frame)
    assert_frame_equal(pd.read_pickle(io.BytesIO(bucket.get("out.pickle"))), frame)
