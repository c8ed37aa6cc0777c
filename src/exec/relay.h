/* For operators that must know each row's place: a relay stores its input and hands it on in order, all at
 * the end or, if the rows are wanted in waves, a wave at a time. */
#pragma once

#include "exec/hold.h"

typedef struct nk_relay nk_relay;
/* Delivers what it makes of `rows` to relay->into. */
typedef nk_status (*nk_relay_pass)(nk_ctx *ctx, nk_relay *relay, const nk_hold *rows);

struct nk_relay {
    nk_hold *hold;  /* where the operator pushes; replaced between waves */
    int64_t passed; /* the rows of earlier waves */
    const nk_step *step;
    nk_pool *pool;
    nk_consumer *into;
    nk_relay_pass pass;
    nk_consumer part; /* keeps one wave's count of rows from passing for the whole */
    nk_waves waves;
};

/* `relay` starts zeroed. `front` is the operator's own consumer, which is given the relay's waves. */
NK_CHECKED nk_status nk_relay_init(nk_ctx *ctx, nk_relay *relay, const nk_step *step, nk_relay_pass pass,
                                   nk_consumer *front);
NK_CHECKED nk_status nk_relay_finish(nk_ctx *ctx, nk_relay *relay);
void nk_relay_destroy(nk_relay *relay);
#define NK_AUTO_RELAY __attribute__((cleanup(nk_relay_destroy))) nk_relay
