"""Functions that users register, which run inside the engine's pipelines. See `docs/jit.md`."""
