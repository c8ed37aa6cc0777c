/* nock's C library: a query engine over files, Arrow data and your own sources, without Python.
 *
 *     cc program.c $(pkg-config --cflags --libs nock)
 *
 * A session holds settings, a memory pool and names. A relation is a query that has been checked and typed
 * but not run. Relations come from files, Arrow streams, sources and SQL, and from other relations. They run
 * when they are streamed, written or analysed, and again each time.
 *
 * Errors. A call that can fail returns an nk_code. After a failure its outputs hold nothing to release and
 * `*problem`, unless that is NULL, says why. The library never prints, exits or aborts because of its input.
 *
 * Ownership. Arguments are borrowed for the call, unless a comment says that it takes them. Every session
 * and relation that you receive is yours to free, in any order: each keeps alive what it depends on. So do
 * the Arrow structs that you receive, which end by their own `release`.
 *
 * Threads. Any function may be called from any thread, at the same time as any other and on the same
 * objects, but for freeing an object that another call is still using. An Arrow stream is for one thread at
 * a time. Your callbacks are called from the engine's threads, several at once, and must not unwind (by
 * longjmp or a C++ exception). A forked child may start new queries, but not read a stream begun before. SQL
 * that is nested as deeply as the limits allow needs 4 MiB of the calling thread's stack.
 *
 * Compatibility. A program built against this header works with every later libnock.so.0. Enums and lists of
 * options may grow. So may the structs that start with `size`, at their end: set it to their sizeof, and zero
 * what you do not use. All other structs are fixed. Text is UTF-8 and ends in a zero byte. */
#ifndef NOCK_H
#define NOCK_H

#include <stddef.h>
#include <stdint.h>

#define NK_VERSION "0.1.0"

#if defined(__GNUC__)
#define NK_API __attribute__((visibility("default")))
#define NK_MUST_CHECK __attribute__((warn_unused_result))
#else
#define NK_API
#define NK_MUST_CHECK
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Arrow's C data and stream interfaces, whose layout and guards its specification fixes ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4
struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};
struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* ---- Errors ---- */

typedef enum nk_code {
    NK_SUCCESS = 0,
    NK_ERROR_MEMORY = 1,        /* the system or a session's limit refused memory */
    NK_ERROR_INVALID = 2,       /* a bad argument or option, bad syntax, an unknown name */
    NK_ERROR_TYPE = 3,          /* no such operation for these types */
    NK_ERROR_VALUE = 4,         /* a value cannot be parsed or converted */
    NK_ERROR_OVERFLOW = 5,      /* a result left its type's range */
    NK_ERROR_ZERO_DIVISION = 6, /* a division by zero */
    NK_ERROR_IO = 7,            /* the operating system refused, or a file changed while in use */
    NK_ERROR_CORRUPT = 8,       /* a file breaks its format's rules */
    NK_ERROR_UNSUPPORTED = 9,   /* valid, but beyond the engine or one of its limits */
    NK_ERROR_CANCELLED = 10
} nk_code;

/* A callback fails by returning a code other than NK_SUCCESS, with a message in the problem that it is
 * given. Both come out of the call that ran it. */
typedef struct nk_problem {
    nk_code code;
    int system_errno; /* behind an NK_ERROR_IO, else 0 */
    char message[1024];
} nk_problem;

/* The version of the library that is running; NK_VERSION is that of this header. */
NK_API const char *nk_version(void);

/* ---- Sessions ---- */

typedef struct nk_session nk_session;
typedef struct nk_relation nk_relation;

/* `parent` may be NULL. A child starts with its parent's settings, sees its tables and all it has registered,
 * counts against its memory limit too, and is cancelled with it. A child costs one small allocation, so make
 * one for each request that needs a limit, a cancel or names of its own. */
NK_API NK_MUST_CHECK nk_code nk_session_new(nk_session *parent, nk_session **out, nk_problem *problem);
NK_API void nk_session_free(nk_session *session); /* accepts NULL */

/*     threads        1 to 256; at first, the cores that the process may use
 *     memory_limit   of the session's own pool: bytes, a size such as "512MB" or "2GiB", or "none".
 *                    Without a parent it starts at 80% of the machine's or the container's memory.
 *     spill_dir      where queries that pass the limit put their rows; "" for $TMPDIR. All sessions share it.
 *     optimize       "true" or "false" */
NK_API NK_MUST_CHECK nk_code nk_session_set(nk_session *session, const char *option, const char *value,
                                            nk_problem *problem);
/* The bytes that the session and its children hold, and the most they have held. Either may be NULL. */
NK_API void nk_session_memory(const nk_session *session, int64_t *current, int64_t *peak);

/* Makes the session's running and future queries fail with NK_ERROR_CANCELLED, until it is resumed. It
 * returns at once, and may be called from a signal handler. */
NK_API void nk_session_cancel(nk_session *session);
NK_API void nk_session_resume(nk_session *session);

typedef enum nk_note_kind {
    NK_NOTE_PLAIN = 0,   /* what any reader would assume */
    NK_NOTE_UNUSUAL = 1, /* worth telling the user */
    NK_NOTE_GUESS = 2    /* one of two possible readings */
} nk_note_kind;
typedef void (*nk_listener)(void *data, const char *path, nk_note_kind kind, const char *note);

/* Tells `listener` what is detected in each text file that the session opens (its encoding, its separator,
 * the order of its dates), on the thread that opens it. NULL stops that. Here and for a watcher, `data` stays
 * yours, and is in use until the calls that have begun, and the children made meanwhile, have ended. */
NK_API void nk_session_listen(nk_session *session, nk_listener listener, void *data);

typedef void (*nk_watcher)(void *data, double share);

/* Calls `watcher` often while a call of the session reads text, writes or analyses, on the thread of that
 * call. `share` is an estimate, from 0 to 1, of how much of the step in hand is done; a call may have several
 * steps. It is negative if that is unknown, and before anything is written to a terminal. NULL stops that. */
NK_API void nk_session_watch(nk_session *session, nk_watcher watcher, void *data);

/* Gives a relation a name in SQL, in place of any that had it. NULL removes the name. */
NK_API NK_MUST_CHECK nk_code nk_session_set_table(nk_session *session, const char *name,
                                                  const nk_relation *relation, nk_problem *problem);

/* ---- Making relations ---- */

/* A file, folder or glob of Parquet, Arrow, CSV or JSON lines, or "-" for standard input. `options` is NULL,
 * or names and values in turn and then NULL: {"format", "csv", NULL}. The manual lists them. */
NK_API NK_MUST_CHECK nk_code nk_relation_open(nk_session *session, const char *path,
                                              const char *const *options, nk_relation **out,
                                              nk_problem *problem);
/* Several of them, and then NULL, as one table. Columns are matched by name. */
NK_API NK_MUST_CHECK nk_code nk_relation_open_all(nk_session *session, const char *const *paths,
                                                  const char *const *options, nk_relation **out,
                                                  nk_problem *problem);

/* Takes the stream, even on failure, and reads it to its end. Its arrays are kept, not copied. */
NK_API NK_MUST_CHECK nk_code nk_relation_from_stream(nk_session *session, struct ArrowArrayStream *stream,
                                                     nk_relation **out, nk_problem *problem);

/* The value of a parameter in SQL: `$name`, or without a name the next of `$1`, `$2`... or of the `?`s. */
typedef enum nk_argument_kind {
    NK_ARGUMENT_NULL = 0,
    NK_ARGUMENT_BOOL = 1,    /* `integer`, 0 for false */
    NK_ARGUMENT_INTEGER = 2, /* `integer` */
    NK_ARGUMENT_REAL = 3,    /* `real` */
    NK_ARGUMENT_TEXT = 4,    /* `bytes`, up to a zero; like a quoted literal, it can be a date or decimal */
    NK_ARGUMENT_BINARY = 5   /* `bytes`, of length `integer` */
} nk_argument_kind;

typedef struct nk_argument {
    nk_argument_kind kind;
    int64_t integer;
    double real;
    const char *bytes;
    const char *name;
} nk_argument;

/* One statement, over the session's tables and over quoted paths. A query is only planned. EXPLAIN gives its
 * lines as rows. COPY runs now, and gives the number of rows written as one row. */
NK_API NK_MUST_CHECK nk_code nk_relation_sql(nk_session *session, const char *sql, int argument_count,
                                             const nk_argument *arguments, nk_relation **out,
                                             nk_problem *problem);

typedef enum nk_statement_kind {
    NK_STATEMENT_QUERY = 0,
    NK_STATEMENT_COPY = 1,
    NK_STATEMENT_EXPLAIN = 2
} nk_statement_kind;

/* Statements separated by semicolons, one after another until the first failure. `each` is called on this
 * thread, and borrows what nk_relation_sql would give. It may be NULL. */
NK_API NK_MUST_CHECK nk_code nk_session_run(nk_session *session, const char *sql, int argument_count,
                                            const nk_argument *arguments,
                                            nk_code (*each)(void *data, nk_statement_kind kind,
                                                            const nk_relation *result, nk_problem *problem),
                                            void *data, nk_problem *problem);

NK_API void nk_relation_free(nk_relation *relation); /* accepts NULL */

/* ---- Building plans ----
 *
 * Each step gives a new relation in the session of its first input, and the whole chain is optimised as one
 * plan. Expressions are SQL, and so are code: pass values that come from outside as arguments. For the
 * steps that take none, put the value in a column with nk_relation_select. */

/* "price > $1 and region is not null" */
NK_API NK_MUST_CHECK nk_code nk_relation_filter(const nk_relation *input, const char *condition,
                                                int argument_count, const nk_argument *arguments,
                                                nk_relation **out, nk_problem *problem);
/* "*, price * quantity as total", or "distinct region" */
NK_API NK_MUST_CHECK nk_code nk_relation_select(const nk_relation *input, const char *columns,
                                                int argument_count, const nk_argument *arguments,
                                                nk_relation **out, nk_problem *problem);
/* The keys ("region, year", or NULL for one row in all), then the aggregates ("sum(total) as total"). */
NK_API NK_MUST_CHECK nk_code nk_relation_group(const nk_relation *input, const char *keys,
                                               const char *aggregates, nk_relation **out,
                                               nk_problem *problem);
/* "total desc nulls last, region". Ties keep their order. */
NK_API NK_MUST_CHECK nk_code nk_relation_sort(const nk_relation *input, const char *keys, nk_relation **out,
                                              nk_problem *problem);
/* `count` rows from row `offset` on; a negative count is all the rest. */
NK_API NK_MUST_CHECK nk_code nk_relation_limit(const nk_relation *input, int64_t offset, int64_t count,
                                               nk_relation **out, nk_problem *problem);
/* `kind` is "inner", "left", "right", "full", "semi" or "anti". In `condition` the inputs are called l and
 * r: "l.customer = r.id". */
NK_API NK_MUST_CHECK nk_code nk_relation_join(const nk_relation *left, const nk_relation *right,
                                              const char *kind, const char *condition, nk_relation **out,
                                              nk_problem *problem);
/* The rows of `first`, then those of `second`, as UNION ALL gives them. */
NK_API NK_MUST_CHECK nk_code nk_relation_concat(const nk_relation *first, const nk_relation *second,
                                                nk_relation **out, nk_problem *problem);

/* ---- Looking at relations, and running them ---- */

NK_API int nk_relation_column_count(const nk_relation *relation);
/* These two last as long as the relation, and are NULL if there is no such column. A type is bool, int8 to
 * int64, uint8 to uint64, float32, float64, string, binary, date, "decimal(12, 2)", "duration[ms]",
 * "timestamp[us]", "timestamp[ns, UTC]", a name from nk_session_register_type, or else "arrow[...]". */
NK_API const char *nk_relation_column_name(const nk_relation *relation, int column);
NK_API const char *nk_relation_column_type(const nk_relation *relation, int column);
/* A struct with a field for each column. Strings and binaries have 64-bit offsets. */
NK_API NK_MUST_CHECK nk_code nk_relation_schema(const nk_relation *relation, struct ArrowSchema *out,
                                                nk_problem *problem);

/* The rows in order, in batches of `batch_rows` (0 for 65,536) and a shorter last one. The query starts at
 * the first get_next, keeps only a few batches ahead, and is stopped by release. Batches may outlive the
 * stream. A failure is an errno from get_next (ECANCELED, ENOMEM, EIO or EINVAL), with get_last_error. */
NK_API NK_MUST_CHECK nk_code nk_relation_stream(const nk_relation *relation, int64_t batch_rows,
                                                struct ArrowArrayStream *out, nk_problem *problem);

/* Writes the rows to a file, or to standard output for "-", as the option "format" or else the path's ending
 * says: parquet, arrow, csv, jsonl and so on. A file is replaced whole or not at all. `rows` may be NULL. */
NK_API NK_MUST_CHECK nk_code nk_relation_write(const nk_relation *relation, const char *path,
                                               const char *const *options, int64_t *rows,
                                               nk_problem *problem);

/* The optimised plan, for people to read. Unless `analyze` is 0 it is run, and each step shows its rows, time
 * and memory. */
NK_API NK_MUST_CHECK nk_code nk_relation_explain(const nk_relation *relation, int analyze, char **out,
                                                 nk_problem *problem);
NK_API void nk_explanation_free(char *explanation); /* accepts NULL */

/* ---- Extending the engine ----
 *
 * These calls copy the struct and take its `data`, even on failure: `release(data)`, unless it is NULL, is
 * called once, on any thread, when nothing can use it any more. Registering a name again replaces it for the
 * relations that are made afterwards. */

/* A plain C function, cast to this type. Each bool or number in its signature is the C type of that name, a
 * date is int32_t days since 1970, and a timestamp or duration is int64_t units. A string or binary argument
 * is two, (const char *, int64_t length). At most 6 in all may be other than float or double. */
typedef void (*nk_plain_function)(void);

/* A function of 1 to 8 arguments. Its result must depend on them alone: the engine skips, repeats and
 * reorders calls as it likes. It never sees a row in which an argument is null. For a scalar function such a
 * row gives a null; an aggregate leaves it out, and gives a null for a group that has no other.
 *
 * Set one of `row`, `batch`, `update` and `groups`. The first two make a scalar function, the others an
 * aggregate. Arrow arguments are borrowed, and are laid out as nk_relation_schema would say. The engine takes
 * `out`, which is laid out likewise and may have nulls. */
typedef struct nk_function_callbacks {
    size_t size;
    const char *name;
    const char *const *arguments; /* types, as from nk_relation_column_type, and then NULL */
    const char *result;
    void *data;
    void (*release)(void *data);

    /* result f(arguments...) */
    nk_plain_function row;
    /* Gives a value for each of `rows` rows. */
    nk_code (*batch)(void *data, int64_t rows, const struct ArrowArray *arguments, struct ArrowArray *out,
                     nk_problem *problem);

    /* Each group has states of `state_size` bytes, which start as zeros, are aligned to 8, and are moved and
     * dropped without notice. Rows reach them in any order. */
    size_t state_size;
    nk_plain_function update;                      /* void f(void *state, arguments...) */
    void (*merge)(void *state, const void *other); /* adds the rows that `other` has seen */
    nk_plain_function finish;                      /* result f(const void *state) */
    /* Gives a value for each of `count` whole groups. Group g is the rows from offsets[g] up to
     * offsets[g + 1], in the input's order, and is never empty. */
    nk_code (*groups)(void *data, int64_t count, const int64_t *offsets, const struct ArrowArray *arguments,
                      struct ArrowArray *out, nk_problem *problem);
} nk_function_callbacks;

/* Makes it callable in the session's SQL, where it hides a built-in function of the same name. */
NK_API NK_MUST_CHECK nk_code nk_session_register_function(nk_session *session,
                                                          const nk_function_callbacks *function,
                                                          nk_problem *problem);

/* Names an Arrow type, so that functions can take and give it. Columns of any Arrow type pass through plans
 * without this. If its metadata makes it an extension type, SQL also gains `name(x)`, which marks a value of
 * its storage type as one, and `name_storage(x)`, which gives that back, to compare, group or compute on. */
NK_API NK_MUST_CHECK nk_code nk_session_register_type(nk_session *session, const char *name,
                                                      const struct ArrowSchema *type, nk_problem *problem);

/* Where paths that start with "<scheme>://" lead. Callbacks get the whole path. Leave out the first three
 * for a filesystem that is only written, or the next three for one that is only read. */
typedef struct nk_filesystem_callbacks {
    size_t size;
    const char *scheme;
    void *data;
    void (*release)(void *data);

    /* A file must keep its size and its bytes until it is closed. `read` fills all of `out`, with a range
     * that lies within the file. */
    nk_code (*open)(void *data, const char *path, void **file, int64_t *size, nk_problem *problem);
    nk_code (*read)(void *file, int64_t offset, int64_t length, void *out, nk_problem *problem);
    void (*close)(void *file);

    /* Appends come in order, one at a time. `finish` comes once for each successful `create`: with `keep` 1
     * if the file is complete, and 0 if it should be discarded. */
    nk_code (*create)(void *data, const char *path, void **file, nk_problem *problem);
    nk_code (*append)(void *file, const void *bytes, int64_t length, nk_problem *problem);
    nk_code (*finish)(void *file, int keep, nk_problem *problem);
} nk_filesystem_callbacks;

NK_API NK_MUST_CHECK nk_code nk_session_register_filesystem(nk_session *session,
                                                            const nk_filesystem_callbacks *filesystem,
                                                            nk_problem *problem);

/* A table that the engine reads on demand, in parallel, and only in the columns and parts that a query
 * needs. It may be larger than memory. */
typedef struct nk_source_callbacks {
    size_t size;
    const char *name;                 /* for plans and messages */
    const struct ArrowSchema *schema; /* a struct with a field for each column */
    int part_count;
    const int64_t *part_rows;
    void *data;
    void (*release)(void *data);

    /* Gives one column of one part, of its field's type, and the same each time. The engine takes `out`. */
    nk_code (*read)(void *data, int part, int column, struct ArrowArray *out, nk_problem *problem);
} nk_source_callbacks;

NK_API NK_MUST_CHECK nk_code nk_relation_from_source(nk_session *session, const nk_source_callbacks *source,
                                                     nk_relation **out, nk_problem *problem);

/* ---- The object store ----
 *
 * Named objects in shared memory, which any process of the same user gets without a copy. An object is a tree
 * of items, and cannot change once it is sealed. Calls that wait are cancelled with the store's session. */

typedef struct nk_object_store nk_object_store;
typedef struct nk_object nk_object;

typedef enum nk_item_kind {
    NK_ITEM_NULL = 0,
    NK_ITEM_BOOL = 1,    /* `integer`, 0 for false */
    NK_ITEM_INTEGER = 2, /* `integer` */
    NK_ITEM_REAL = 3,    /* `real` */
    NK_ITEM_TEXT = 4,    /* `data`, of length `integer`; in an object, a zero byte follows */
    NK_ITEM_BYTES = 5,   /* `data`, of length `integer` */
    NK_ITEM_TENSOR = 6,  /* `data`, `type`, `dimensions` and `shape`; the last axis varies fastest */
    NK_ITEM_TABLE = 7,   /* `stream` to put it, and nk_object_stream to get it */
    NK_ITEM_LIST = 8,    /* `items` */
    NK_ITEM_DICT = 9     /* `items`, each with a `key` */
} nk_item_kind;

typedef struct nk_item nk_item;
struct nk_item {
    size_t size;
    nk_item_kind kind;
    const char *key;
    /* NULL, or what Python makes of the item, such as "tuple" or "frame". An item of any kind may then have
     * `items` that tell Python the rest. */
    const char *note;
    int64_t integer;
    double real;
    const void *data;
    const char *type; /* bool, int8 to int64, uint8 to uint64, float16 to float64, complex64 or complex128 */
    int dimensions;
    const int64_t *shape;
    struct ArrowArrayStream *stream; /* of structs; it is read to its end, and stays yours to release */
    int64_t count;
    const nk_item *const *items;
};

/* `options` are as for nk_relation_open: "dir", "capacity" and "disk_dir". Those left out come from
 * NOCK_STORE_DIR, NOCK_STORE_CAPACITY and NOCK_STORE_DISK_DIR, or else are the manual's defaults. */
NK_API NK_MUST_CHECK nk_code nk_object_store_open(nk_session *session, const char *const *options,
                                                  nk_object_store **out, nk_problem *problem);
NK_API void nk_object_store_free(nk_object_store *store); /* accepts NULL; objects may outlive it */

/* Copies the tree into a new object, and seals that. Unless `replace` is set, a name that is taken is
 * NK_ERROR_IO with EEXIST. */
NK_API NK_MUST_CHECK nk_code nk_object_store_put(nk_object_store *store, const char *name,
                                                 const nk_item *root, int replace, nk_problem *problem);
/* The same in two steps. Between them nobody else sees the object, and you may write to the `data` of its
 * tensors, which is zeros where it was given as NULL. Freeing it before it is sealed discards it. */
NK_API NK_MUST_CHECK nk_code nk_object_store_create(nk_object_store *store, const char *name,
                                                    const nk_item *root, int replace, nk_object **out,
                                                    nk_problem *problem);
NK_API NK_MUST_CHECK nk_code nk_object_store_seal(nk_object_store *store, nk_object *object,
                                                  nk_problem *problem);

/* Waits up to `seconds` for the name to be sealed, or for ever if that is negative. If it is not, the code is
 * NK_ERROR_IO with ENOENT. The object is pinned until it is freed, and its streams and arrays released. */
NK_API NK_MUST_CHECK nk_code nk_object_store_get(nk_object_store *store, const char *name, double seconds,
                                                 nk_object **out, nk_problem *problem);
NK_API const nk_item *nk_object_root(const nk_object *object); /* the tree lasts as long as the object */
/* The batches of one of the object's tables, in place. */
NK_API NK_MUST_CHECK nk_code nk_object_stream(nk_object *object, const nk_item *table,
                                              struct ArrowArrayStream *out, nk_problem *problem);
NK_API void nk_object_free(nk_object *object); /* accepts NULL */

/* The name goes at once, and the memory when nobody uses it. A missing name is NK_ERROR_IO with ENOENT. */
NK_API NK_MUST_CHECK nk_code nk_object_store_delete(nk_object_store *store, const char *name,
                                                    nk_problem *problem);
/* Deletes every object that is not pinned, and counts them and their bytes. Either output may be NULL. */
NK_API NK_MUST_CHECK nk_code nk_object_store_clean(nk_object_store *store, int64_t *objects, int64_t *bytes,
                                                   nk_problem *problem);
/* A row for each object, by name: name, kind, bytes, on_disk, pinned, created and used. */
NK_API NK_MUST_CHECK nk_code nk_object_store_list(nk_object_store *store, nk_relation **out,
                                                  nk_problem *problem);

#ifdef __cplusplus
}
#endif

#endif
