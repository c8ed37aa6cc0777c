/* Plans as bytes, for another process to run. The bytes hold no rows: what a plan scans are its numbered
 * inputs, to which the reader binds datasets of its own.
 *
 * After "nkpl" and the version come a count of nodes, and the nodes, each after those that it reads. All
 * numbers are zigzag varints, and a list or a text follows its length. Functions go by name. Names of columns
 * and estimates are left out. */
#pragma once

#include "plan/plan.h"

#define NK_SERIAL_MAGIC "nkpl"

enum {
    NK_SERIAL_VERSION = 1,
    /* In place of an nk_expr_kind. */
    NK_SERIAL_NO_EXPR = -1,
    NK_SERIAL_QUOTATION = -2,
};

typedef struct {
    nk_dataset *dataset; /* borrowed; NULL for one of the writer's `stops` */
    bool is_split;       /* some scan of it is */
    bool *used;          /* for each of the dataset's columns, whether it is read */
} nk_serial_input;

typedef struct {
    char *bytes;
    int64_t length;
    nk_serial_input *inputs;
    int64_t input_count;
    int32_t *tags; /* of its expressions; they may repeat */
    int64_t tag_count;
} nk_serial;

void nk_serial_destroy(nk_serial *serial);
/* `NK_AUTO_SERIAL serial = {0};` */
#define NK_AUTO_SERIAL __attribute__((cleanup(nk_serial_destroy))) nk_serial

/* The nodes in `stops` are written as scans of the first inputs. NK_UNSUPPORTED for an exchange, or a
 * function that was registered in this process. `out` starts zeroed, and needs destroying even if this fails.
 */
NK_CHECKED nk_status nk_plan_serialize(nk_ctx *ctx, const nk_plan *plan, int stop_count,
                                       nk_plan *const *stops, nk_serial *out);

typedef struct {
    nk_dataset *dataset;
    /* The positions that its split scans read. */
    int64_t first_row;
    int64_t end_row;
} nk_bound_input;

/* Any bytes give either a well-typed plan or an error: NK_UNSUPPORTED for another version, NK_TYPE if an
 * input has other types than were written, and otherwise mostly NK_CORRUPT. */
NK_CHECKED nk_status nk_plan_deserialize(nk_ctx *ctx, const void *bytes, int64_t length, int input_count,
                                         const nk_bound_input *inputs, nk_plan **out);
