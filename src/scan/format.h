/* What a format gives the scanner. A dataset is a list of fragments (files, or a table); a fragment is a list
 * of scan tasks (runs of rows that have statistics and can be read on their own, such as row groups).
 * A new format is one file that fills in an nk_format. */
#pragma once

#include "fs/remote.h"
#include "kernel/pieces.h"
#include "kernel/string_set.h"
#include "scan/dataset.h"

typedef struct nk_format nk_format;

/* A format puts this first in a struct of its own. Immutable. */
typedef struct {
    const nk_format *format;
    const char *name;
    int column_count;
    const nk_field *fields;
    const char *const *unsupported; /* for each column, NULL or why it cannot be read; may be NULL */
    int task_count;
    bool is_remote; /* whether any of its tasks may have a task_range */
} nk_fragment;

typedef struct {
    const nk_fragment *fragment;
    int index;     /* within the fragment */
    int64_t start; /* the position of its first row in the dataset */
    int64_t rows;  /* at least 1 */
} nk_scan_task;

/* Part of a task that has statistics of its own, such as a page. It ends where the next begins. */
typedef struct {
    int64_t first_row;
    nk_column_stats stats;
} nk_scan_zone;

struct nk_format {
    nk_status (*open)(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_fragment **out);
    void (*close)(nk_fragment *fragment);
    /* May be NULL. */
    bool (*metadata)(const nk_fragment *fragment, const char *key, const char **value, int64_t *length);
    /* May be NULL. Adds all that its values depend on, but for their types. */
    nk_status (*digest)(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest);

    int64_t (*task_rows)(const nk_fragment *fragment, int task);
    /* What is certain without reading anything; `distinct` is ignored. */
    nk_column_stats (*task_stats)(const nk_scan_task *task, int column);
    /* An estimate of the task's distinct values, or -1. It may read a little. */
    nk_status (*task_distinct)(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out);
    /* May be NULL. About the bytes of a column of strings or of a carried type, without reading anything. */
    double (*task_text_bytes)(const nk_scan_task *task, int column);
    /* For a format whose vectors point into a mapped file, else NULL. Fails if the file has changed. */
    nk_status (*task_unchanged)(nk_ctx *ctx, const nk_scan_task *task);

    /* These three may be NULL, and may read a little. The zones ascend from row 0, in ctx->scratch; there may
     * be none. */
    nk_status (*task_zones)(nk_ctx *ctx, const nk_scan_task *task, int column, nk_scan_zone **out,
                            int64_t *count);
    /* False only if the column has none of the values, which are valid. */
    nk_status (*task_may_contain)(nk_ctx *ctx, const nk_scan_task *task, int column, int count,
                                  const nk_scalar *values, bool *out);
    /* For a column of strings or bytes; see scan/categories.h. */
    nk_status (*task_categories)(nk_ctx *ctx, const nk_scan_task *task, int column, nk_arena *arena,
                                 nk_string_set *set, bool *same);

    /* For a remote fragment. Where one of the parts of a column lies, which count from 0. Returns the file,
     * or NULL if there is no such part or it is not remote. */
    const nk_file *(*task_range)(const nk_scan_task *task, int column, int part, nk_range *out);

    /* May be NULL. Makes later reads check the task's checksums; only for a dataset that is not yet shared.
     */
    void (*task_verify)(const nk_scan_task *task);

    /* A source is one column of one task, as `type`. It holds what the threads reading it share, and does
     * no work until one of them needs it. */
    nk_status (*source_new)(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out);
    void (*source_free)(void *source);
    /* May be NULL. Does that shared work now, unless it is done or another thread is doing it. */
    nk_status (*source_prepare)(nk_ctx *ctx, void *source);

    /* A reader is one thread's position and buffers, in reader_size bytes that start zeroed. It is attached
     * to one source after another, and may outlive them. */
    int64_t reader_size;
    /* May be NULL, and may go uncalled. It offers a reader of the same thread, itself perhaps, in which the
     * columns of a task can keep what they have in common. The leader need never be attached. */
    void (*reader_follow)(void *reader, void *leader);
    void (*reader_attach)(void *reader, void *source);
    /* Rows count from the task's first, and are cheapest in ascending order. The vector lasts until the
     * reader's next read, or until ctx->scratch is rewound. */
    nk_status (*read)(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out);
    void (*reader_destroy)(void *reader); /* may be NULL */
};

NK_INLINE void nk_fragment_close(nk_fragment *fragment)
{
    if (fragment)
        fragment->format->close(fragment);
}
NK_DEFINE_AUTO(nk_fragment, nk_fragment_close)

extern const nk_format nk_parquet_format;
NK_CHECKED nk_status nk_table_fragment_new(nk_ctx *ctx, nk_table *table, nk_fragment **out);

/* Takes over the fragment, even on failure. */
NK_CHECKED nk_status nk_dataset_of_fragment(nk_ctx *ctx, nk_fragment *fragment, nk_dataset **out);
/* Both open the files on all threads. The second makes a dataset of each, whatever their schemas. */
NK_CHECKED nk_status nk_dataset_open(nk_ctx *ctx, const nk_filesystem *filesystem, const nk_format *format,
                                     int count, const char *const *paths, nk_dataset **out);
NK_CHECKED nk_status nk_dataset_open_each(nk_ctx *ctx, const nk_filesystem *filesystem,
                                          const nk_format *format, int count, const char *const *paths,
                                          nk_dataset **out);
/* Makes the positions of its rows count from `first`; only for a dataset that is not yet shared. */
void nk_dataset_number_from(nk_dataset *dataset, int64_t first);
const nk_format *nk_dataset_format(const nk_dataset *dataset);
const nk_fragment *nk_dataset_first_fragment(const nk_dataset *dataset);
/* In row order, without the empty ones. */
const nk_scan_task *nk_dataset_tasks(const nk_dataset *dataset, int64_t *count);
/* The format's task_stats, in the type that the dataset gives the column. */
nk_column_stats nk_dataset_task_stats(const nk_dataset *dataset, const nk_scan_task *task, int column);
