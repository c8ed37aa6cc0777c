"""`nock.jit` and `nock.prange`. See `docs/jit.md`.

A decorated function stays Python. Each of its loops is rewritten to first offer itself to a `loop.Loop`. That
looks at the values of the moment, and runs a kernel that numba compiled for them or lets Python go on.
"""
