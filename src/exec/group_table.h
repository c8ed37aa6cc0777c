/* Numbers the distinct keys that one thread sees, from 0 in order of appearance, and keeps a copy of each. */
#pragma once

#include "column/vector.h"

typedef struct nk_group_table nk_group_table;

/* With no key there is one group, from the start. */
NK_CHECKED nk_status nk_group_table_new(nk_ctx *ctx, int key_count, const nk_type *types,
                                        nk_group_table **out);
void nk_group_table_free(nk_group_table *table);
NK_DEFINE_AUTO(nk_group_table, nk_group_table_free)

/* Writes each row's group, adding the keys that are new. `keys` may have any shape. */
NK_CHECKED nk_status nk_group_table_find(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys,
                                         int64_t rows, uint32_t *groups);
int64_t nk_group_table_count(const nk_group_table *table);
/* A flat column per key, with a row per group; valid until the next find. */
const nk_vector *nk_group_table_keys(const nk_group_table *table);
/* Whether there is one integer key that has so far only ascended, and if so its first and last values. */
bool nk_group_table_ascends(const nk_group_table *table, int64_t *first, int64_t *last);
/* Frees what only speeds up finding, which builds it again. */
void nk_group_table_seal(nk_group_table *table);
/* From now on an empty table takes every key for a new one. It is given room for `capacity`. */
NK_CHECKED nk_status nk_group_table_make_list(nk_ctx *ctx, nk_group_table *table, int64_t capacity);
