"""Compiles a user's Python function to engine expressions, by executing its bytecode on symbols.

Each module uses only those above it. `docs/udf.md` says what compiles.

| module                                | its job                                                     |
|---------------------------------------|-------------------------------------------------------------|
| `paths`                               | conditions, and the ways through branches                   |
| `values`                              | what a variable can hold                                    |
| `context`                             | one compilation: merging values, and noting what can fail   |
| `constants`                           | which real objects may be computed with                     |
| `numbers`, `times`, `formats`, `text` | Python's and NumPy's meaning of each kind of scalar         |
| `prelude`                             | built-in functions that loop, in Python, to be inlined      |
| `operators`, `containers`             | operators on any values; collections                        |
| `mathematics`, `regex`, `library`     | the functions that the compiler knows                       |
| `attributes`                          | attributes and methods                                      |
| `bytecode`, `steps`, `machine`        | one instruction set for all versions, and its interpreter   |
| `loops`                               | loops that become the engine's, over the pieces of a string |
| `calls`                               | calls of anything, and the entry point `Compiler`           |

Nothing here knows how pandas passes values or types results: `nock._translate.functions` does.
"""
