"""Compiles a user's Python function to engine expressions, by executing its bytecode on symbols.

Each module uses only those above it. `docs/udf.md` says what compiles.

| module                                | its job                                                     |
|---------------------------------------|-------------------------------------------------------------|
| `paths`                               | conditions, and the ways through branches                   |
| `values`                              | what a variable can hold                                    |
| `context`                             | one compilation: merging values, and noting what can fail   |
| `constants`                           | which real objects may be computed with                     |
| `numbers`, `times`, `formats`, `text` | Python's and NumPy's meaning of each kind of scalar         |
| `operators`, `containers`, `regex`    | operators on any values; collections; `re`                  |
| `prelude`, `library`, `attributes`    | built-in functions, in Python and as expressions; methods   |
| `bytecode`, `machine`, `calls`        | one instruction set for all versions, and its interpreter   |

Nothing here knows how pandas passes values or types results: `nock._translate.functions` does.
"""
