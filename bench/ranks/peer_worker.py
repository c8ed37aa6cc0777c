"""Runs one peer, in its own environment: `python -m bench.ranks.peer_worker PEER FOLDER`.

The folder's `tasks.json` says what to do. Each task leaves its seconds or its error in `<name>.json`, and a
query its answer in `<name>.parquet`. Each first runs on a small input, so that imports are not timed.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from bench.ranks import peer_queries
from bench.ranks.peer_engines import PEERS, Peer


def _run(peer: Peer, name: str, arguments: list[Any]) -> Any:
    if name == "sort":
        return peer.sort(*arguments)
    peer.folder, peer.scale = arguments
    return getattr(peer_queries, name)(peer)


def main() -> None:
    peer, folder = PEERS[sys.argv[1]](), Path(sys.argv[2])
    with peer.started():
        (folder / "started").touch()
        for name, (small, full) in json.loads((folder / "tasks.json").read_text()).items():
            outcome: dict[str, Any]
            try:
                _run(peer, name, small)
                start = time.perf_counter()
                answer = _run(peer, name, full)
                outcome = {"seconds": time.perf_counter() - start}
                if answer is not None:
                    answer.reset_index(drop=True).to_parquet(folder / f"{name}.parquet", index=False)
            except Exception as error:
                outcome = {"error": f"{type(error).__name__}: {error}"}
            (folder / f"{name}.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main()
