"""A `nock.jit` function on several ranks. Nothing here is loaded without them. See `docs/jit.md`.

| Module       | Job                                                                      |
|--------------|--------------------------------------------------------------------------|
| `shares`     | an array whose rows are shared out, and work that fails on all or none   |
| `operations` | NumPy's operations on such arrays                                        |
| `sources`    | arrays that are made in shares, and never whole                          |
| `inference`  | which variables are to be distributed                                    |
| `effects`    | whether a `prange` loop changes only what can be made alike afterwards   |
| `loop`       | a loop that meets distributed arrays, or spans the ranks                 |
| `function`   | the rewritten function, and the account of its last call                 |

The inference sees no types, so answers do not rest on it. The rewriting lets a `Share` reach only code in
this package, which checks what it is given, and otherwise gathers the array and leaves the work to NumPy.
"""
