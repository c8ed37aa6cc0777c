/* Opening files as plans, and saving plans as files, for the hosts that have no pandas to imitate: SQL, the C
 * library and `nock.open`. docs/open.md says what is detected, and docs/datasets.md how files are united. */
#pragma once

#include "exec/execute.h"
#include "fs/filesystem.h"
#include "fs/output.h"

/* Both as the user wrote them. Names and words match in any case. An unknown name, or a value that does not
 * suit it, is NK_INVALID. Flags are "true" or "false"; a NULL value is "true". */
typedef struct {
    const char *name;
    const char *value;
} nk_file_setting;

typedef enum {
    NK_FINDING_PLAIN,   /* what any reader would assume */
    NK_FINDING_UNUSUAL, /* worth telling the user */
    NK_FINDING_GUESS,   /* one of two possible readings */
} nk_finding_kind;

/* Zeroed, it detects everything. */
typedef struct {
    /* format (parquet, arrow, csv, json), sep, encoding, skiprows, header, skipfooter, decimal, thousands,
     * dayfirst, yearfirst, parse_dates, keep_default_na; and, each as often as wanted, na_values (a word for
     * a missing value) and text (a column that stays text). */
    int setting_count;
    const nk_file_setting *settings;
    /* NULL for local files. Another's paths each name one file, since it cannot be listed. */
    const nk_filesystem *filesystem;
    /* If positive, only so many first rows are wanted. Text may then be read no further than it takes. */
    int64_t first_rows;
    /* May be NULL. Told what was detected in each text file, on the calling thread. */
    void (*report)(void *host, const char *path, nk_finding_kind kind, const char *text);
    void *host;
} nk_open_options;

/* Each path is a file, a folder or a glob. The plan's fields have the columns' names. Parquet and Arrow files
 * have only their footers read; text is read through, to settle its types. `options` may be NULL. */
NK_CHECKED nk_status nk_open_paths(nk_ctx *ctx, int count, const char *const *paths,
                                   const nk_open_options *options, nk_plan **out);
/* Takes over `file`, even on failure. */
NK_CHECKED nk_status nk_open_file(nk_ctx *ctx, nk_file *file, const nk_open_options *options, nk_plan **out);
/* Reads what is left of a pipe or a file, which stays open. `name` is for messages. */
NK_CHECKED nk_status nk_open_descriptor(nk_ctx *ctx, int descriptor, const char *name,
                                        const nk_open_options *options, nk_plan **out);

typedef struct {
    /* format: parquet, arrow, arrows (a stream), csv, tsv, json (an array), jsonl or table (for people).
     *   Else the suffix decides.
     * compression: none, gzip or zstd for text, where ".gz" and ".zst" also ask for it; those, snappy, lz4
     *   or brotli for Parquet; none, lz4 or zstd for Arrow. compression_level goes with it.
     * sep (or delimiter), header and null (the text of one) for CSV; row_group_size for Parquet; max_rows,
     * max_width (0 for no limit) and color for a table. */
    int setting_count;
    const nk_file_setting *settings;
    nk_query_options query;
} nk_save_options;

/* These run the plan without holding its result, and count its rows in `rows`, which may be NULL. The file is
 * replaced whole or not at all. */
NK_CHECKED nk_status nk_save_path(nk_ctx *ctx, nk_plan *plan, const char *path,
                                  const nk_save_options *options, int64_t *rows);
/* The descriptor stays open. The format is CSV unless it is named. A terminal gets only text, with its
 * control characters escaped. */
NK_CHECKED nk_status nk_save_descriptor(nk_ctx *ctx, nk_plan *plan, int descriptor, const char *name,
                                        const nk_save_options *options, int64_t *rows);
/* Commits the output, whose `path` gives the suffix. */
NK_CHECKED nk_status nk_save_output(nk_ctx *ctx, nk_plan *plan, nk_output *output,
                                    const nk_save_options *options, int64_t *rows);
