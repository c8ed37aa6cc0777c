/* Run-time join filters on their way from a join's build side down to the scans under its probe side.
 *
 * A hint says that rows whose value in a column is not among some keys will be dropped further up, so any
 * operator may drop them sooner. Scans may apply a hint to only some of their rows. */
#pragma once

#include "kernel/key_filter.h"

/* One key column of a build side. Its filter is only made if it reaches a scan that can use it. */
typedef struct {
    nk_vector keys;
    nk_arena memory;
    nk_key_filter filter;
    bool built;
    bool is_of_all_ranks; /* so the hint holds wherever a row is sent */
} nk_build_keys;

typedef struct {
    int column;
    nk_build_keys *keys;
    /* An expression above can fail. Then doomed rows may vanish, but no value of one may change: a partial
     * sum or a lost match could raise an error that the query does not have. */
    bool exposed;
} nk_key_hint;

enum {
    NK_MAX_KEY_HINTS = 8
};

typedef struct {
    int count;
    nk_key_hint items[NK_MAX_KEY_HINTS];
} nk_key_hints;

/* Adds `hint`, on `column`, if there is room. */
NK_INLINE void nk_key_hints_add(nk_key_hints *hints, nk_key_hint hint, int column)
{
    hint.column = column;
    if (hints->count < NK_MAX_KEY_HINTS)
        hints->items[hints->count++] = hint;
}

/* The hints for the input of groups whose first columns are its `keys`, or its first columns if that is NULL.
 */
NK_INLINE nk_key_hints nk_hints_on_keys(const nk_key_hints *above, int key_count, const int *keys)
{
    nk_key_hints hints = {0};
    for (int i = 0; i < above->count; i++) {
        const nk_key_hint hint = above->items[i];
        if (hint.column < key_count && !hint.exposed)
            nk_key_hints_add(&hints, hint, keys ? keys[hint.column] : hint.column);
    }
    return hints;
}
