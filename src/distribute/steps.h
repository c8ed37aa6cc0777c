/* Building plans tersely. The placer owns all that these make. */
#pragma once

#include "distribute/placer.h"

NK_CHECKED nk_status nk_placer_make_room(nk_placer *p);
void nk_placer_own(nk_placer *p, nk_plan *plan, const nk_plan *like);
void nk_placer_destroy(nk_placer *p);

/* `call` is a builder that writes to `*out`. The node gets the estimate, and the want of order, of `like`. */
#define NK_MAKE(p, like, out, call)           \
    do {                                      \
        const nk_plan *const nk_like_ = like; \
        NK_TRY(nk_placer_make_room(p));       \
        NK_TRY(call);                         \
        nk_placer_own(p, *(out), nk_like_);   \
    } while (0)

/* These give NULL on failure, or if an operand is NULL. The steps below then fail. */
nk_expr *nk_make_column(nk_placer *p, const nk_plan *plan, int column);
nk_expr *nk_make_literal(nk_placer *p, nk_scalar value);
nk_expr *nk_make_integer(nk_placer *p, int64_t value);
nk_expr *nk_make_call(nk_placer *p, const char *function, int count, nk_expr *const *operands,
                      const nk_type *type);
nk_expr *nk_make_substitution(nk_placer *p, const nk_expr *expr, nk_expr *const *replacements);

NK_INLINE nk_expr *nk_make_unary(nk_placer *p, const char *function, nk_expr *operand)
{
    return nk_make_call(p, function, 1, &operand, NULL);
}

NK_INLINE nk_expr *nk_make_binary(nk_placer *p, const char *function, nk_expr *left, nk_expr *right)
{
    return nk_make_call(p, function, 2, (nk_expr *[]){left, right}, NULL);
}

NK_INLINE nk_expr *nk_make_choice(nk_placer *p, nk_expr *condition, nk_expr *if_so, nk_expr *otherwise)
{
    return nk_make_call(p, "if_else", 3, (nk_expr *[]){condition, if_so, otherwise}, NULL);
}

NK_INLINE nk_expr *nk_make_float(nk_placer *p, double value)
{
    return nk_make_literal(p, (nk_scalar){nk_type_of(NK_FLOAT64), true, {.float64 = value}});
}

NK_INLINE nk_expr *nk_make_null(nk_placer *p, nk_type type)
{
    return nk_make_literal(p, (nk_scalar){type});
}

NK_INLINE nk_expr *nk_make_cast(nk_placer *p, nk_expr *operand, nk_type_id id)
{
    return nk_make_call(p, "cast", 1, &operand, &(nk_type){.id = (uint8_t)id});
}

/* `columns` may be NULL for the first ones. */
NK_CHECKED nk_status nk_make_selection(nk_placer *p, nk_plan *input, int count, const int *columns,
                                       nk_plan **out);
/* The first `kept` columns, and then `exprs`. */
NK_CHECKED nk_status nk_make_projection(nk_placer *p, nk_plan *input, int kept, int count,
                                        nk_expr *const *exprs, nk_plan **out);
NK_CHECKED nk_status nk_make_filter(nk_placer *p, nk_plan *input, nk_expr *predicate, nk_plan **out);
/* Windows of one partition. */
NK_CHECKED nk_status nk_make_ordered_window(nk_placer *p, nk_plan *input, int key_count,
                                            const nk_sort_key *keys, int count, nk_expr **calls,
                                            nk_plan **out);
NK_CHECKED nk_status nk_make_window(nk_placer *p, nk_plan *input, int count, nk_expr **calls, nk_plan **out);
NK_CHECKED nk_status nk_make_sort(nk_placer *p, nk_plan *input, int count, const nk_sort_key *keys,
                                  nk_plan **out);
/* Aggregates without keys. */
NK_CHECKED nk_status nk_make_totals(nk_placer *p, nk_plan *input, int count,
                                    const nk_aggregation *aggregations, nk_plan **out);
NK_CHECKED nk_status nk_make_total(nk_placer *p, nk_plan *input, const char *function, int column,
                                   nk_plan **out);
/* The keys, and then how many rows have them. */
NK_CHECKED nk_status nk_make_counts(nk_placer *p, nk_plan *input, int count, const int *keys, nk_plan **out);
/* `right` has one row, whose columns are appended to each of `left`. */
NK_CHECKED nk_status nk_make_with_row(nk_placer *p, nk_plan *left, nk_plan *right, nk_plan **out);
/* first, first + 1, and so on. */
NK_CHECKED nk_status nk_make_sequence(nk_placer *p, int first, int count, int **out);
