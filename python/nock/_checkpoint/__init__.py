"""`nock.checkpoint`. `docs/checkpoints.md` gives the promises and the format.

A checkpoint holds only what the engine computes. Labels, dtypes and whatever stays with pandas come from the
frame that the program has built again, so nothing is unpickled, and nothing is lost in translation.

| Module      | Job                                                         |
|-------------|-------------------------------------------------------------|
| `call`      | reusing or writing one, with any number of ranks            |
| `restating` | a frame, over stored tables in place of its plans           |
| `tables`    | one plan's rows as a Parquet file, and back                 |
| `folder`    | the manifest, and committing it                             |
"""
