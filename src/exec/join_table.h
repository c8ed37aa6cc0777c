/* A join's index of its build side, from keys to the rows that have them, in those rows' order. */
#pragma once

#include "column/vector.h"

typedef struct nk_join_table nk_join_table;

/* Borrows `keys`, flat columns of `rows` rows, for its life. With no key, every row matches. */
NK_CHECKED nk_status nk_join_table_new(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows,
                                       bool nulls_equal, nk_join_table **out);
void nk_join_table_free(nk_join_table *table);
NK_DEFINE_AUTO(nk_join_table, nk_join_table_free)

/* Whether it is known that no two rows share a key. */
bool nk_join_table_unique(const nk_join_table *table);

/* The progress of one batch through its matches. Its memory is in ctx->scratch. */
typedef struct {
    const nk_join_table *table;
    const nk_vector *keys;
    const uint64_t *words;
    int64_t count; /* of the rows that may have a match */
    uint32_t *rows;
    uint32_t *slots;
    uint8_t *equal;
    int64_t next;
    int64_t taken;              /* entries of the next row's bucket that are behind us */
    const uint32_t *run_starts; /* if not NULL, `keys` has a row for each run of equal keys */
} nk_join_probe;

/* `keys` are flat. */
NK_CHECKED nk_status nk_join_probe_start(nk_ctx *ctx, const nk_join_table *table, const nk_vector *keys,
                                         int64_t rows, nk_join_probe *out);

NK_INLINE bool nk_join_probe_done(const nk_join_probe *probe)
{
    return probe->next == probe->count;
}

/* Writes up to settings.batch_rows more matching pairs, by probe row and then build row; returns how many. */
int64_t nk_join_probe_next(const nk_ctx *ctx, nk_join_probe *probe, uint32_t *probe_rows,
                           uint32_t *build_rows);
/* Instead, writes only the first match of each row that has one, all at once. */
int64_t nk_join_probe_firsts(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows);
