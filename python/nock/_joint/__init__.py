"""Writing when several ranks run the program. Without them, only checkpoints use any of this.

| Module       | Job                                                                   |
|--------------|-----------------------------------------------------------------------|
| `agreement`  | which rank writes where, and how all come to the same outcome         |
| `files`      | the engine's writers, in shares or by one rank                        |
| `partitions` | `partition_cols`                                                      |
| `calls`      | the gates of pandas' writers, so that what pandas writes is written once; and of `read_sql` |

Whatever evaluates a deferred frame, as `_hazards` does, is done by all ranks before any of them works alone.
"""
