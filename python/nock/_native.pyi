"""The C extension: the engine's types, expressions, plans and arrays, and the gates.

`docs/functions.md` lists the scalar and aggregate functions, and `src/plan/plan.h` defines each node's
rows and their order.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, final

MAX_THREADS: int
MAX_BATCH_ROWS: int
MOST_FILES_HELD_TOGETHER: int
MOST_PIECES: int
PIECE_SHIFT: int
STORE_MAX_DEPTH: int

class PlanError(Exception):
    """The engine refuses to build an expression or a node: wrong types, or something it cannot do."""

class EngineError(Exception):
    """Reading or running failed. `args` is (status, message, tag, errno)."""

@final
class Type:
    """Names: bool, int8 to int64, uint8 to uint64, float32, float64, date, timestamp, duration, decimal,
    string, binary. Units: s, ms, us, ns. Types compare and hash by value."""

    def __new__(
        cls,
        name: str,
        *,
        unit: str | None = None,
        zone: str | None = None,
        precision: int = 0,
        scale: int = 0,
    ) -> Type: ...
    @staticmethod
    def carry(arrow_type: Any, /) -> Type | None:
        """The carried type (named "arrow") for anything with an Arrow schema. None if it passes a limit."""
    def __arrow_c_schema__(self) -> object: ...
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str:
        """b, i, u, f, M (timestamp), m (duration), U (string), S (binary), D (date), d (decimal) or
        V (carried)."""
    @property
    def width(self) -> int:
        """Bytes."""
    @property
    def unit(self) -> str | None: ...
    @property
    def zone(self) -> str | None: ...
    @property
    def precision(self) -> int: ...
    @property
    def scale(self) -> int: ...

@final
class Expr:
    """Expressions compare and hash by structure. Get a column from `Plan.columns`."""

    @property
    def type(self) -> Type: ...
    @property
    def depth(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def can_fail(self) -> bool: ...
    @property
    def position(self) -> int | None:
        """Which column it is, if it is a plain column."""
    @property
    def function(self) -> str | None:
        """The function's name, if it is a call."""
    @property
    def arguments(self) -> tuple[Expr, ...]: ...
    @property
    def is_literal(self) -> bool: ...
    @property
    def value(self) -> bool | int | float | bytes | None:
        """Of a literal bool, float, string (as UTF-8), time, or int16 to int64. Otherwise None."""

def literal(type: Type, value: bool | int | float | str | bytes | None, /) -> Expr:
    """None is a null. Dates, timestamps, durations and decimals are given as their stored integers.

    A value that the type cannot hold is a PlanError; a float32 is rounded.
    """

def call(function: str, /, *arguments: Expr, type: Type | None = None, tag: int = 0) -> Expr:
    """`type` is the result of a cast. `tag` comes from `nock._errors.may_fail`."""

def column_at(position: int, type: Type, /) -> Expr: ...
def quote(body: Expr, item: Expr, /) -> Expr:
    """The literal that a loop takes as its body. It reads no column but `item`, which is of strings."""

def unicode_table(name: str, /) -> str:
    """One of those in `python/binding/unicode_tables.py`."""

def substitute(exprs: Sequence[Expr], replacements: Sequence[Expr], /) -> tuple[Expr, ...]:
    """Each expression, with `replacements[i]` in place of column i."""

@final
class Function:
    """A user's function. Without `addresses`, `code` is called as `nock._functions.batches.Caller` says. With
    them it is only kept alive: they are of the function or update, merge and finish; then a state's size."""

    def __new__(
        cls,
        name: str,
        arguments: Sequence[Type],
        result: Type,
        is_aggregate: bool,
        gives_no_null: bool,
        code: object,
        addresses: tuple[int, int, int, int] | None,
        /,
    ) -> Function: ...
    def call(self, arguments: Sequence[Expr], /) -> Expr:
        """The call; for an aggregate, the one argument to give to `Plan.aggregate`."""

def stop_functions() -> None:
    """Waits for the calls of Python functions that are running, and refuses all later ones."""

def execute_matrix(plan: Plan, in_shares: bool, settings: tuple[int, int, int, bool], /) -> tuple[Array, int]:
    """The plan's columns end to end, and the bytes read."""

@final
class Plan:
    """Keys and arguments are any expressions over the input; they add no columns to the result."""

    @property
    def columns(self) -> tuple[Expr, ...]:
        """A plain column expression for each of its columns."""
    @property
    def depth(self) -> int: ...
    @property
    def kind(self) -> str:
        """That of its top node, as in `nk_plan_kind`: "scan", "row_number"."""
    @property
    def is_aggregate(self) -> bool: ...
    @property
    def inputs(self) -> tuple[Plan, ...]: ...
    @property
    def dataset(self) -> Dataset | None:
        """What it scans, if it is a scan."""
    def may_be_null(self, expr: Expr, /) -> bool:
        """False only if `expr`, over this plan, is never null."""
    def filter(self, predicate: Expr, /) -> Plan: ...
    def project(self, exprs: Sequence[Expr], /) -> Plan: ...
    def join(
        self,
        right: Plan,
        kind: Literal["inner", "left", "right", "full", "semi", "anti", "mark"],
        left_keys: Sequence[Expr],
        right_keys: Sequence[Expr],
        nulls_equal: bool,
        /,
    ) -> Plan:
        """The left columns; then the right ones, or a mark, or for semi and anti nothing. No keys: cross."""
    def aggregate(
        self,
        keys: Sequence[Expr],
        aggregations: Sequence[tuple[str | Function, Expr | None] | tuple[str, Expr, float]],
        /,
    ) -> Plan:
        """The keys, then a column for each (function, argument[, option]). `count_rows` takes None."""
    def distinct(self, keys: Sequence[Expr], keep: str, /) -> Plan:
        """`keep` is "first", "last" or "none"."""
    def sort(self, keys: Sequence[tuple[Expr, bool, bool]], /) -> Plan:
        """Each key is (expression, descending, nulls first)."""
    def limit(self, offset: int, count: int | None, /) -> Plan: ...
    def row_number(self) -> Plan: ...
    def window(
        self, keys: Sequence[Expr], order: Sequence[tuple[Expr, bool, bool]], calls: Sequence[Expr], /
    ) -> Plan:
        """Appends a column for each call of a window function. `order` is as for `sort`."""
    def explode(self, lists: Sequence[Expr], /) -> Plan:
        """A row for each place in the longest list, and at least one; appends each list's item, or a null."""

def count_items(objects: Any, na: object, /) -> int | None:
    """The rows that an array of lists, tuples and plain scalars explodes to; None for other objects."""

def fill_items(objects: Any, items: Any, rows: Any, filler: object, /) -> None:
    """Writes each of those rows' item, `filler` for an empty list, and its position in `objects`."""

def pack_rows(rows: list[Any], shape: tuple[Any, ...], /) -> tuple[Any, ...]:
    """Arrow's layout for values of a `nock.beam._forms.Shape`: the length, the nulls' count, the buffers of
    validity, values and text, and the same for each child."""

def unpack_rows(capsules: tuple[object, object], shape: tuple[Any, ...], /) -> list[Any]:
    """The values of an Arrow array, given its schema's capsule and its own."""

def parse_messages(
    messages: tuple[bytes | None, ...],
    columns: tuple[tuple[str, Type, bool, Type, bool], ...],
    separator: bytes,
    null_words: tuple[bytes, ...],
    /,
) -> tuple[int, list[Array], list[tuple[int, str]]]:
    """The rows and arrays of `src/format/messages/messages.h`, and each bad message's place and fault. A
    column has the members of `nk_message_column`, with a duration's type for the unit."""

def concat(plans: Sequence[Plan], /) -> Plan: ...
def json_open(request: tuple[Any, ...], /) -> tuple[object, int]:
    """The text of a `TextSource`, and its size. The source's owner must outlive it."""

def json_skip(text: object, start: int, count: int, returns_end_lines: bool, /) -> tuple[int, bool]: ...
def json_bytes(text: object, start: int, end: int, /) -> bytes: ...
def json_survey(
    text: object,
    start: int,
    end: int,
    precise_floats: bool,
    skips_mark: bool,
    threads: int,
    morsel_rows: int,
    /,
) -> tuple[object, int, list[tuple[Any, ...]]]:
    """The survey, its rows, and for each key the fields of `nock._json.facts.Facts`."""

def json_dataset(survey: object, readings: Sequence[tuple[int, Type, int]], owner: object, /) -> Dataset:
    """For each key, the fields of an `nk_json_column`."""

def json_box(
    texts: Array, places: Array, objects: Any, unboxed: object, null: object, absent: object, precise: bool, /
) -> None:
    """Where `objects[place]` is `unboxed`, puts there what the text says."""

@final
class Buffer:
    """Memory of the engine's, which NumPy can take over."""

@final
class Array:
    """A column at rest. Two are equal if they are views of the same memory."""

    @staticmethod
    def from_buffer(
        type: Type, values: Any, owner: object, mask: Any, sentinel: int | None, /
    ) -> Array | None:
        """Borrows a strided buffer, and `owner` with it. None if it is not aligned."""
    @staticmethod
    def from_arrow(stream: Any, owner: object, /) -> Array | None: ...
    def owned_by(self, owner: object, /) -> Array:
        """The same values, keeping this owner alive."""
    @staticmethod
    def from_objects(objects: Any, owner: object, na: object, text: bool, /) -> tuple[Array, object] | None:
        """Converts objects of one kind (strings, if `text`). Gives the one object that stands for a missing
        value too, which is None, `na` or a NaN; a NaN if there is none. None if they are anything else."""
    @staticmethod
    def spelled(
        objects: Any,
        owner: object,
        missing: tuple[object, ...],
        classes: tuple[type, ...],
        places: int,
        is_ascii: bool,
        /,
    ) -> Array | None:
        """The text of each object, as `python/binding/spell_objects.h` describes, or None."""
    @property
    def type(self) -> Type: ...
    @property
    def owner(self) -> object: ...
    @property
    def null_count(self) -> int:
        """-1 if it is unknown."""
    def __len__(self) -> int: ...

    # For results only.
    def values(self, fill: float, /) -> Any:
        """Its own writable buffer, with `fill` written under the nulls."""
    def mask(self) -> Any:
        """A writable buffer with a byte for each row, 1 for a null."""
    def fill_objects(self, objects: Any, missing: object, /) -> None: ...
    def unpack(self, threads: int, /) -> object:
        """Values of a carried type, as the capsule of an Arrow stream."""
    def with_short_offsets(self) -> Array:
        """Strings with offsets of 32 bits, if they fit."""
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

@final
class Dataset:
    @staticmethod
    def from_arrays(arrays: Sequence[Array], rows: int, names: tuple[str, ...] = ..., /) -> Dataset: ...
    @staticmethod
    def from_parquet(paths: Sequence[bytes], owner: object, threads: int, /) -> Dataset: ...
    @property
    def owner(self) -> object:
        """What `from_parquet` was given, or a tuple of the arrays."""
    @property
    def rows(self) -> int: ...
    def fields(self) -> list[tuple[str, Type | None, bool, str | None]]:
        """For each column: its name, its type, whether it may hold nulls, and why it cannot be read."""
    def null_count(self, column: int, /) -> int:
        """From statistics; -1 if they do not say."""
    def metadata(self, key: str, /) -> bytes | None: ...
    def retype(self, column: int, type: Type, /) -> Dataset: ...
    def scan(self, columns: Sequence[int] | None = None, /) -> Plan: ...

def postgres_column(
    readers: tuple[int, ...], result: int, column: int, rows: int, width: int, epoch: int, /
) -> tuple[bytes, ...]:
    """Arrow's buffers, given the addresses of PQgetvalue, PQgetlength and PQgetisnull, and of a PGresult."""

def served_dataset(server: object, name: str, schema: object, estimated_rows: int, /) -> Dataset:
    """A table of `src/scan/served.h`, given a `nock._served.Server` and the capsule of its schema."""

def open_parquet_bytes(contents: bytes, name: bytes, /) -> Dataset: ...
def list_categories(dataset: Dataset, column: int, /) -> tuple[bytes, bytes, bool]:
    """Their 64-bit offsets, their bytes, and whether every row group has just these as its dictionary."""

def verify_checksums(dataset: Dataset, /) -> None:
    """Makes a dataset that was just opened check its pages when it reads them."""

def task_lengths(dataset: Dataset, /) -> list[int]:
    """The rows of each row group that has any."""

def schema_metadata(capsule: object, /) -> list[tuple[bytes, bytes]]:
    """The metadata of an Arrow schema in its order, repeated keys included."""

def open_each_parquet(
    paths: Sequence[bytes], owner: object, settings: tuple[int, int, int, bool], /
) -> list[Dataset]:
    """A dataset for each file, opened on all threads."""

def open_ipc(path: bytes, owner: object, as_codes: bool, file_count: int = 1, /) -> Dataset:
    """An Arrow file or stream. An `owner` that is bytes is the file itself, and `path` only names it.
    `as_codes` chooses between the two formats of `src/scan/ipc_format.h`. `file_count` is how many are
    opened together, which decides whether each holds a descriptor."""

def describe_ipc(dataset: Dataset, /) -> tuple[object, bool, bytes, bytes]:
    """The capsule of its schema, whether it is a stream, and as int64s: the rows of each batch, and the nulls
    of the fields inside each column."""

def ipc_editions(dataset: Dataset, column: int, /) -> list[tuple[int, tuple[object, object]]]:
    """For each run of batches with one dictionary: its first code, and the capsules of its entries."""

def copy_ipc_column(dataset: Dataset, column: int, /) -> list[tuple[object, object]]:
    """The capsules of an array for each batch. Like those above, they must be validated."""

def unite(
    fields: Sequence[tuple[str, Type | None]],
    key_count: int,
    parts: Sequence[tuple[Dataset, tuple[tuple[int, Expr | None], ...], tuple[Expr, ...]]],
    owner: object,
    /,
) -> Dataset:
    """The rows of the parts under one schema, as `src/scan/union.h` describes. A part is a dataset; for each
    field before the keys, its column there (or -1) and a conversion; and its keys, as literals. A field that
    cannot be read has no type. `owner` must keep the parts alive."""

def conversion(stored: Type, wanted: Type, tags: tuple[int, int], /) -> Expr | None:
    """For `unite`, as `src/open/widen.h` describes."""

_Files = tuple[tuple[bytes, Dataset, tuple[Expr, ...]], ...]

def clashing_columns(files: _Files, /) -> set[str]:
    """Those for which no type holds the values of all the files. A file is a path, a dataset and its keys."""

def unite_files(
    files: _Files, keys: tuple[tuple[str, Type], ...], tags: tuple[int, int], owner: object, /
) -> Dataset:
    """With all their columns, as `src/open/unite.h` describes."""

def list_files(path: bytes, is_glob: bool, whole_path: bool, /) -> list[tuple[str, str]]:
    """The paths in a folder or of a glob, and their folders, as `src/open/listing.h` describes."""

def partition_keys(
    folders: tuple[bytes, ...], integers: Type, /
) -> list[tuple[str, Type, list[str | None], list[int | str | None]]]:
    """Each key's name and type, and for each file its text and its value."""

def binary_format(path: bytes, /) -> str | None:
    """Either "parquet" or "ipc"; None for what may be text."""

def prepare_sql(
    text: str,
    table_names: tuple[str, ...],
    table: Callable[[str], tuple[Plan, tuple[str, ...]]],
    file: Callable[[str, list[tuple[str, str]]], tuple[Plan, tuple[str, ...]]],
    functions: dict[str, Function],
    parameters: tuple[tuple[str | None, Expr], ...],
    /,
) -> tuple[Literal["query", "copy", "explain"], Plan, list[str], bool, str | None, list[tuple[str, str]]]:
    """The members of `nk_sql_statement`, with the columns' names after the plan. An `EngineError` has the
    offset of the mistake in place of a tag."""

def save(
    plan: Plan,
    path: bytes,
    names_and_values: tuple[str, ...],
    settings: tuple[int, int, int, bool],
    target: _Target | None = None,
    /,
) -> tuple[int, int]:
    """The rows written, and the bytes read. A `target` takes the file's place, and is not committed."""

def open_text(
    path: bytes,
    choices: tuple[tuple[str, str], ...],
    decoder: Callable[[bytes, bool, bool], str] | None,
    kept_bytes: int,
    owner: object,
    settings: tuple[int, int, int, bool],
    /,
) -> tuple[tuple[Any, ...], int]:
    """A table of `src/open/text/table.h`, and the bytes read. The table is a plan, the dataset under it, its
    rows, whether it is JSON, each column's name and whether it holds JSON, what is proven, and findings."""

def execute(
    plans: Sequence[Plan], keep: Sequence[Plan], settings: tuple[int, int, int, bool], /
) -> tuple[list[tuple[int, list[Array]]], int]:
    """The rows and columns of each plan, and the bytes read. `settings` is (threads, batch rows, morsel
    rows, optimise). Other threads run meanwhile, and so do signal handlers."""

@final
class Batches:
    """A query that starts at once, keeps a few batches ahead of `next`, and is cancelled when dropped."""

    def __new__(cls, plan: Plan, batch_rows: int, settings: tuple[int, int, int, bool], /) -> Batches: ...
    def next(self) -> tuple[int, list[tuple[object, object]]] | None:
        """A number of rows, and the Arrow schema and array capsules of each column. None at the end."""
    def run_ahead(self) -> None:
        """Finishes the query, and holds the rest of its rows."""
    def take_bytes_read(self) -> int: ...

@final
class Request:
    """The engine's next request for remote bytes; making one waits for it. Its buffer takes the answer."""

    def place(self) -> tuple[int, int]:
        """The number in the object's locator, and the offset."""
    def is_wanted(self) -> bool: ...
    def finish(self, errno: int = 0, failure: bytes = ..., /) -> None: ...

@final
class Output:
    """A local file that is replaced on `commit`; `src/fs/output.h` has the rules."""

    def __new__(cls, path: bytes, append: bool, /) -> Output: ...
    def write(self, data: bytes, /) -> int: ...
    def commit(self, before_overwriting: Callable[[], object], in_place: bool, /) -> None: ...
    def has_draft(self) -> bool:
        """Whether it is written beside the file, and then renamed."""
    def start_over(self) -> None:
        """Empties that draft."""
    def close(self) -> None:
        """Discards what was not committed."""

# A tuple is this rank's share of a file: the members of `nk_share_options`.
_Target = Output | Callable[[bytes], object] | tuple[bytes, Output | None, bool]

def write(
    plan: Plan,
    format: str,
    options: object,
    target: _Target | None,
    compression: tuple[str, int] | None,
    settings: tuple[int, int, int, bool],
    in_shares: bool = False,
    /,
) -> int:
    """Runs the plan into a writer of `python/binding/writers.c`, and returns the bytes read."""

def explain(plan: Plan, analyze: bool, settings: tuple[int, int, int, bool], /) -> tuple[str, int]: ...
def digest(plans: Sequence[Plan], folder_of_copies: bytes, threads: int, /) -> bytes | None:
    """As `src/plan/digest.h` describes; None if it is in doubt."""

def serialize(
    plan: Plan, stops: Sequence[Plan], /
) -> tuple[bytes, list[tuple[Dataset, bool, list[int]]], list[int]]:
    """As in `src/plan/serial.h`: the bytes; for each input after the stops its dataset, whether a scan of it
    is split, and the columns read; and the tags. The datasets are new objects: see `dataset_key`."""

def deserialize(
    data: bytes, inputs: Sequence[Dataset], ranges: Sequence[tuple[int, int]] | None = None, /
) -> Plan:
    """`ranges` are the rows of each input that split scans read."""

def dataset_key(dataset: Dataset, /) -> int:
    """The same for two objects of one dataset of the engine's, for as long as it lives."""

def number_from(dataset: Dataset, first: int, /) -> None:
    """Makes the positions of a new dataset's rows count from `first`."""

def save_groups(aggregate: Plan, /) -> Plan:
    """Its partial groups, as in `src/plan/saved_layout.h`. Such a plan must not be optimised."""

def merge_groups(states: Plan, saved: Plan, finishes: bool = True, /) -> Plan:
    """The finished groups, in no order, of rows that `saved` gave; or unless it `finishes`, as few such rows
    as can hold them. Such a plan must not be optimised."""

def describe_step(plan: Plan, /) -> tuple[int, tuple[Plan, ...], tuple[Any, ...]]:
    """Of the top node of a plan as it was built: its identity, its inputs in the engine, and what
    `nock.beam._nodes` lists for its kind. Such an input has no true `inputs` or `dataset`."""

def cut_stages(
    plans: Sequence[Plan],
    sources: tuple[tuple[Dataset, bool], ...],
    parts: int,
    least_split_rows: int,
    collects: bool,
    /,
) -> tuple[list[tuple[Plan, bool, bool, str | None, list[tuple[str, int, Dataset]]]], list[int]]:
    """The stages and the results of `src/stage/stages.h`, whose structs these tuples follow."""

def execute_piece(
    plan: Plan, piece: int, pieces: int, settings: tuple[int, int, int, bool], /
) -> tuple[int, list[Array]]:
    """Runs the plan as it is. See `src/exec/piece.h`."""

def ascends(integers: Any, /) -> bool:
    """Whether no value of a contiguous buffer of int64 is less than the one before it."""

def are_distinct(integers: Any, /) -> bool | None:
    """None if they are too far apart for a quick answer."""

def number_densely(integers: Any, sort: bool, codes: Any, distinct: Any, /) -> int:
    """`nk_survey_codes` of `src/kernel/survey.h`, into buffers of int32 and int64."""

@final
class Stored:
    """An object of the store, mapped. It is a buffer of all its bytes."""

    def build(self, make: Callable[[int, str | None, Any, list[Any]], Any], /) -> Any:
        """Calls `make(kind, note, payload, parts)` for each item but a plain scalar, from the leaves up.

        A payload is a scalar, the arguments of `ndarray`, the capsule of a stream, or a dict's keys.
        """
    def seal(self) -> None: ...

_StoreSettings = tuple[bytes, bytes, int]  # the folder, that for evictions, the capacity; empty for a default

def store_create(
    settings: _StoreSettings, name: str, item: Any, replace: bool, seal: bool, /
) -> Stored | None:
    """An item is a scalar, or (kind, note, payload, items). A tensor's is (type, shape, address, owner)."""

def store_get(settings: _StoreSettings, name: str, seconds: float, /) -> Stored | None: ...
def store_delete(settings: _StoreSettings, name: str, /) -> bool: ...
def store_clean(settings: _StoreSettings, /) -> int: ...
def store_list(settings: _StoreSettings, /) -> list[tuple[str, str, int, bool, bool, int, int]]: ...
def default_settings() -> tuple[int, int, int]: ...
def memory() -> tuple[int, int]:
    """The bytes held now, and at the peak."""

def query_memory() -> list[tuple[int, str, int, int, int, int]]:
    """Each recent query and then its operators: depth, name, current, peak, spilled, whether it runs."""

def bytes_spilled() -> int: ...
def default_memory_limit() -> int: ...
def set_spill_bytes(most: int, /) -> None: ...
def set_spill_dir(folder: str | None, /) -> None: ...
def reset_peak_memory() -> None: ...
def set_progress_bar(make: Callable[[], object] | None, delay: float, /) -> None:
    """Work on the main thread that lasts longer than `delay` seconds makes one, and then calls its
    `draw(share, seconds)` ten times a second and at last its `erase()`."""

def set_memory_limit(limit: int | None, /) -> None: ...
def set_zone_directories(directories: bytes, /) -> None: ...
def measure_workload(on: bool, /) -> tuple[int, int, int]:
    """The fields of nk_workload, in src/base/workload.h."""

def use_baseline_kernels(baseline: bool, /) -> None: ...
def listen_for_file_changes(callback: Callable[[str, tuple[Any, ...]], None], /) -> None:
    """Passes on the audit events of writing, truncating, removing, renaming and touching, from now on."""

GATE_ALWAYS: int
GATE_DEFERRED_ONLY: int
GATE_ANY_CALLER: int
GATE_KEYED: int
GATE_CONTAINERS: int
GATE_STAND_IN: int
GATE_WRITES: int
GATE_IN_PLACE: int
GATE_SENTRY: int
GATE_BRISK: int
GATE_CASTS: int
GATE_LIGHT: int
GATE_VIEWS: int
GATE_INDEX: int

@final
class CsvText:
    """An open CSV text. `nock._csv.text` describes the tuples."""

    @staticmethod
    def open(request: tuple[Any, ...], dialect: tuple[Any, ...], owner: object, /) -> CsvText: ...
    @property
    def start(self) -> tuple[int, int]: ...
    def record(self, place: tuple[int, int], /) -> tuple[list[str] | None, tuple[int, int]]: ...
    def survey(
        self,
        place: tuple[int, int],
        fields: tuple[Any, ...],
        max_rows: int,
        surplus: int,
        block_rows: int,
        kept_bytes: int,
        threads: int,
        morsel_rows: int,
        may_share: bool,
        /,
    ) -> tuple[int, tuple[int, int], list[tuple[Any, ...]], Dataset | None, bool, bytes, int]: ...

@final
class Gate:
    """Stands in for `function`; `python/binding/gate.h` explains the flags."""

    def __new__(
        cls,
        function: Callable[..., Any],
        handler: Callable[..., Any],
        path: str,
        flags: int,
        subject: str | None,
        chained_warning: str | None,
        /,
    ) -> Gate: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

@final
class AttributeGate:
    def __new__(cls, original: object, getter: Gate, setter: Gate | None, /) -> AttributeGate: ...
    def __get__(self, obj: object, cls: type | None = None, /) -> Any: ...

def prepare_gates(frame_class: type, pass_class: type, chained_warning: type[Warning], /) -> None: ...
def add_detour(function: object, make_gate: Callable[[Callable[..., Any]], Gate], /) -> bool:
    """Sends its calls for good through a gate, made from a direct way to call it. False if that cannot be."""

def open_gates(is_open: bool, /) -> None: ...
def set_min_rows(rows: int, brisk_rows: int, light_rows: int, /) -> None: ...

TICKETS: int

def is_launched() -> bool:
    """Whether an MPI launcher has started this process as one of several."""

def join_ranks(*folders: bytes) -> None:
    """Waits for all ranks. The library is looked for in the one or two `folders` too."""

def leave_ranks(cause: bytes, is_consequence: bool, digest: int, /) -> bool:
    """As `nk_job_fail` in `python/binding/job.h`. Errors that are alike have the same digest."""

def cause_of_others() -> str | None: ...
def rank() -> int: ...
def rank_count() -> int: ...
def ranks_are_joined() -> bool: ...
def work_alone(begins: bool, /) -> None: ...
def set_least_shared_rows(rows: int, /) -> None: ...
def all_gather(what: str, payload: bytes | memoryview, /) -> list[bytes]: ...
def gather_count() -> int:
    """How many exchanges have brought all their rows to one rank."""

def shuffle_totals() -> tuple[int, int]:
    """Exchanges of rows, and bytes sent to other ranks."""
