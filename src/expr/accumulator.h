/* The running states behind aggregate functions: update, merge, and (in the function) finish.
 *
 * States lie in an array, one per group, and start as zero bytes. Accumulators never see a null: the caller
 * drops those rows and counts them. Functions that name the same accumulator on one column share its state.
 */
#pragma once

#include "column/vector.h"
#include "expr/aggregate.h"

/* Where states keep what does not fit in them. It must outlive every state merged from them. */
typedef struct {
    nk_arena arena;
    char *next;
    char *end;
} nk_state_memory;

/* Aligned to 16 bytes and not padded; NULL, with the error set, on failure. */
NK_CHECKED void *nk_state_alloc(nk_ctx *ctx, nk_state_memory *memory, int64_t bytes);
/* Repoints a long string to a copy in `memory`. */
NK_CHECKED nk_status nk_state_keep_string(nk_ctx *ctx, nk_state_memory *memory, nk_string *string);

typedef struct nk_accumulator nk_accumulator;

typedef struct {
    nk_vector values;        /* flat, without nulls */
    const uint32_t *groups;  /* each row's state */
    const int64_t *ordinals; /* ascending with the rows' order, for the functions that need it */
    nk_state_memory *memory;
    const nk_accumulator *accumulator;
} nk_update;

typedef struct {
    nk_type type;
    int64_t count;
    const void *from; /* these states are spent afterwards */
    const uint32_t *from_groups;
    const uint32_t *groups;
    const nk_accumulator *accumulator;
} nk_merge;

/* What a state is made of, which is all that spilling needs to know in order to save and restore it. */
typedef enum {
    NK_STATE_WORDS,  /* 8-byte words, with no pointer among them */
    NK_STATE_PICKED, /* the same, but for an argument of bytes the first two are a string */
    NK_STATE_LIST,   /* the head of a list: see expr/value_list.h */
    NK_STATE_SET,    /* the same, and the result is the number of distinct values in it */
} nk_state_form;

struct nk_accumulator {
    int size;
    nk_status (*update)(nk_ctx *ctx, void *states, const nk_update *update);
    /* Optional, and faster: updates one state with all the values. */
    nk_status (*reduce)(nk_ctx *ctx, void *state, const nk_vector *values);
    nk_status (*merge)(nk_ctx *ctx, void *states, const nk_merge *merge);
    nk_state_form form;
    /* Of each value in a list, unless they are as many as the argument takes. For an argument of bytes the
     * first two are a string. */
    int value_words;
};

typedef struct {
    nk_type type; /* of the argument */
    int64_t count;
    const void *states;
    const int64_t *values_seen; /* per group; a group with none gives a null, whatever is written */
    double option;
    const nk_accumulator *accumulator;
    uint8_t *valid; /* per group, for a method that adds nulls to clear */
} nk_finish;

/* How one function is computed for one type of argument. */
typedef struct {
    nk_type result;
    const nk_accumulator *accumulator; /* NULL if the count of values is all it needs */
    nk_status (*finish)(nk_ctx *ctx, const nk_finish *finish, void *out);
    bool adds_nulls;
    bool ignores_count; /* it needs only to know whether a group has any value */
} nk_aggregate_method;

struct nk_aggregate {
    const char *name;
    /* False if it does not take this type. */
    bool (*bind)(nk_type type, nk_aggregate_method *out);
    bool takes_no_column;
    bool needs_order;
    bool is_count;        /* gives 0, not null, for no values */
    bool lists_summaries; /* its list has an entry for each batch, not for each value */
    /* A registered function has no `bind`, but one method for one type. */
    struct nk_user_function *owner;
    const nk_aggregate_method *own_method;
    nk_type own_type;
};

extern const nk_accumulator nk_float_sums; /* its state is an nk_float_sum */

/* False if the function does not take this type. */
bool nk_aggregate_bind(const nk_aggregate *function, nk_type type, nk_aggregate_method *out);

bool nk_bind_sum(nk_type type, nk_aggregate_method *out);
bool nk_bind_checked_sum(nk_type type, nk_aggregate_method *out);
bool nk_bind_concatenate(nk_type type, nk_aggregate_method *out);
bool nk_bind_mean(nk_type type, nk_aggregate_method *out);
bool nk_bind_min(nk_type type, nk_aggregate_method *out);
bool nk_bind_max(nk_type type, nk_aggregate_method *out);
bool nk_bind_first(nk_type type, nk_aggregate_method *out);
bool nk_bind_last(nk_type type, nk_aggregate_method *out);
bool nk_bind_count_distinct(nk_type type, nk_aggregate_method *out);
bool nk_bind_median(nk_type type, nk_aggregate_method *out);
bool nk_bind_product(nk_type type, nk_aggregate_method *out);
bool nk_bind_cubed_deviations(nk_type type, nk_aggregate_method *out);
bool nk_bind_fourth_deviations(nk_type type, nk_aggregate_method *out);
bool nk_bind_count_numbers(nk_type type, nk_aggregate_method *out);
bool nk_bind_moment(nk_type type, nk_aggregate_method *out);
bool nk_bind_co_deviations(nk_type type, nk_aggregate_method *out);
bool nk_bind_correlation(nk_type type, nk_aggregate_method *out);
bool nk_bind_integer_co_deviations(nk_type type, nk_aggregate_method *out);
bool nk_bind_integer_correlation(nk_type type, nk_aggregate_method *out);
bool nk_bind_neighbours(nk_type type, nk_aggregate_method *out);
bool nk_bind_pairwise_sum(nk_type type, nk_aggregate_method *out);
bool nk_bind_squared_deviations(nk_type type, nk_aggregate_method *out);

NK_INLINE bool nk_aggregate_is_numeric(nk_type type)
{
    return type.id == NK_BOOL || nk_type_is_integer(type) || nk_type_is_float(type);
}

/* The type of the sum or product of a bool or a number. */
NK_INLINE nk_type nk_aggregate_widest(nk_type type)
{
    return nk_type_of(nk_type_is_float(type) ? NK_FLOAT64 : nk_type_is_unsigned(type) ? NK_UINT64 : NK_INT64);
}
