/* The inside of nk_group_states. States lie in an array per accumulator. Rows are counted once per group, and
 * a column's nulls only from its first null on, so counting the values of a column without nulls is free. */
#pragma once

#include "exec/group_states.h"

struct nk_group_states {
    const nk_state_layout *layout;
    int64_t count;
    int64_t capacity;
    int64_t filled;  /* the groups that have had their first rows */
    int64_t *rows;   /* NULL until they must be counted */
    int64_t **nulls; /* per input; NULL while it has none */
    char **slots;
    nk_state_memory memory;
};
