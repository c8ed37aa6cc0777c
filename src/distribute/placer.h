/* What the files of this folder share: where a node's rows are, and the means to move them.
 *
 * A node's rows are either whole on every rank or split among them (plan->is_split). Split rows that have an
 * order always keep it within each rank, so operators run unchanged. How the ranks' rows interleave is given
 * by ordinals, or if there are none by the order of the ranks. Ordinals cost a column, and restoring the
 * ranks' order costs an exchange, so each is put off until something needs it. */
#pragma once

#include "plan/node_map.h"

/* Rows with equal keys are on one rank. */
typedef struct {
    int count;              /* of the keys; 0 if nothing is known */
    const int *slots;       /* for each column, which key it equals, or -1 */
    const int64_t *borders; /* as in nk_exchange, or NULL for hashes */
} nk_keying;

typedef struct {
    nk_plan *plan; /* the node's columns, and then the ordinals */
    int width;
    int ordinals;  /* int64 columns without nulls, by which the rows sort */
    bool has_ties; /* rows with the same ordinals, which are then on one rank */
    nk_keying keying;
    bool has_home; /* the first ordinal tells which rank read the row, and those had even shares */
} nk_placed;

/* What a node's parent would like of it. It is never needed for the right answer. */
typedef struct {
    bool split; /* even if it is small, since much will be made of it */
    int key_count;
    const int *keys; /* the columns by which it will have to be keyed */
} nk_wish;

typedef struct {
    nk_ctx *ctx;
    int ranks;
    int64_t few_rows;   /* that every rank can afford to have */
    bool only_shuffles; /* the ranks cannot lend each other rows or a state, nor leave hot keys */
    nk_arena arena;
    nk_node_map placed;
    nk_plan **plans; /* all that it has made */
    int64_t plan_count;
    int64_t plan_capacity;
    nk_expr **exprs;
    int64_t expr_count;
    int64_t expr_capacity;
} nk_placer;

#define NK_PLACER_NEW(p, pointer, count) NK_ARENA_NEW((p)->ctx, &(p)->arena, pointer, count)

/* distribute.c. Each node is placed once, for the first parent that asks. */
NK_CHECKED nk_status nk_place(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
/* For a plan over in->plan that has appended columns: puts those before the ordinals. */
NK_CHECKED nk_status nk_place_appended(nk_placer *p, const nk_placed *in, nk_plan *plan, nk_placed *out);
/* The keying of columns that are those of `in` at `sources`, or new where that is negative. */
NK_CHECKED nk_status nk_keying_through(nk_placer *p, nk_keying in, int count, const int *sources,
                                       nk_keying *out);
/* Those `sources` for a node that has its input's first `kept` columns, and then others. */
NK_CHECKED nk_status nk_kept_sources(nk_placer *p, int kept, int width, int **out);
/* The part of a wish for a node's columns that can be passed on, likewise. */
NK_CHECKED nk_status nk_wish_through(nk_placer *p, nk_wish wish, const int *sources, nk_wish *out);

NK_CHECKED nk_status nk_place_join(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_aggregate(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_distinct(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_window(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_sort(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_limit(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_row_number(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);
NK_CHECKED nk_status nk_place_concat(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out);

/* statistics.c and window_rewrites.c. For nodes without keys, which would have to gather their input: a plan
 * with the same answer that need not. `*out` stays NULL if there is none. */
NK_CHECKED nk_status nk_rewrite_aggregate(nk_placer *p, const nk_plan *node, nk_plan **out);
NK_CHECKED nk_status nk_rewrite_window(nk_placer *p, const nk_plan *node, nk_plan **out);
/* searches.c: the same for one call of such a window, whose result is appended to `*rows`. */
bool nk_is_search(const nk_window *window, const nk_expr *call);
NK_CHECKED nk_status nk_append_search(nk_placer *p, const nk_window *window, const nk_expr *call,
                                      nk_plan **rows);

/* blocks.c: for such a window whose calls reach only so many rows, where ranks cannot lend each other any. */
bool nk_fits_in_blocks(const nk_window *window);
NK_CHECKED nk_status nk_place_in_blocks(nk_placer *p, const nk_plan *node, nk_placed *out);

/* moves.c. These change `rows` in place. */
typedef enum {
    NK_NO_ORDER,
    NK_ORDER_WITHIN_RANKS, /* for an operator that needs the order, and whose own is not observed */
    NK_WHOLE_ORDER,
} nk_order_kept;

NK_CHECKED nk_status nk_add_ordinals(nk_placer *p,
                                     nk_placed *rows); /* so that there are some, without ties */
NK_CHECKED nk_status nk_drop_ordinals(nk_placer *p, nk_placed *rows);
NK_CHECKED nk_status nk_sort_by_ordinals(nk_placer *p, nk_placed *rows);
/* `keys`, and then the ordinals. */
NK_CHECKED nk_status nk_keys_with_ordinals(nk_placer *p, const nk_placed *rows, int count,
                                           const nk_sort_key *keys, nk_sort_key **out);
NK_CHECKED nk_status nk_move_by_keys(nk_placer *p, nk_placed *rows, nk_exchange how, nk_order_kept order);
NK_CHECKED nk_status nk_move_everywhere(nk_placer *p, nk_placed *rows, bool keeps_order);
NK_CHECKED nk_status nk_move_into_order(nk_placer *p, nk_placed *rows); /* so that there are no ordinals */
NK_CHECKED nk_status nk_make_exchange(nk_placer *p, nk_plan *input, const nk_exchange *how, nk_plan **out);
/* Whether rows that agree in these columns are on one rank. If so, and `out` is not NULL, it gets a place
 * among `keys` for each of the keying's. */
bool nk_keying_suffices(const nk_keying *keying, int key_count, const int *keys, int *out);
/* The exchange that would bring equal keys together most cheaply, and best for what follows. */
NK_CHECKED nk_status nk_choose_exchange(nk_placer *p, const nk_placed *rows, int key_count, const int *keys,
                                        nk_wish wish, nk_exchange *out);
/* Writes the place among `keys` of each of the exchange's, which was chosen from them. */
void nk_places_of_chosen(const nk_exchange *chosen, const int *keys, int *out);

NK_INLINE nk_order_kept nk_order_for(const nk_plan *node, const nk_plan *input)
{
    return input->any_order ? NK_NO_ORDER : node->any_order ? NK_ORDER_WITHIN_RANKS : NK_WHOLE_ORDER;
}

/* origins.c: what the data under a placed plan says of its columns. */
/* Borders by which nearly all the rows are on their rank already, or NULL. */
NK_CHECKED nk_status nk_stored_borders(nk_placer *p, const nk_plan *plan, int column, const int64_t **out);
NK_CHECKED nk_status nk_find_hot_keys(nk_placer *p, const nk_plan *plan, int key_count, const int *keys,
                                      nk_key_hashes *out);
/* Whether the column is known to have enough different values to spread evenly over the ranks. */
NK_CHECKED nk_status nk_spreads_well(nk_placer *p, const nk_plan *plan, int column, bool *out);
double nk_likely_rows(const nk_plan *plan);
