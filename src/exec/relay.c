/* A wave's rows become a source of their own, whose morsels are numbered after those of the waves before. */
#include "exec/relay.h"

static nk_status new_hold(nk_ctx *ctx, nk_relay *relay)
{
    const nk_plan *input = relay->step->plan->inputs[0];
    return nk_hold_new(ctx, input->column_count, input->fields, 0, &relay->hold);
}

nk_status nk_relay_finish(nk_ctx *ctx, nk_relay *relay)
{
    NK_AUTO(nk_hold) *rows = NK_MOVE(relay->hold);
    NK_TRY(nk_hold_finish(ctx, rows));
    NK_TRY(relay->pass(ctx, relay, rows));
    relay->passed += nk_hold_count(rows);
    return NK_OK;
}

static nk_status settle(nk_ctx *ctx, nk_waves *waves)
{
    nk_relay *relay = waves->owner;
    NK_POOL_SCOPE(ctx, relay->pool);
    nk_waves *onward = relay->into->waves;
    const int64_t before = relay->passed;
    NK_TRY(nk_relay_finish(ctx, relay));
    /* The operator may have passed its rows on without storing them. */
    if (relay->passed == before)
        NK_TRY(onward->settle(ctx, onward));
    waves->morsels = onward->morsels;
    return new_hold(ctx, relay);
}

nk_status nk_relay_init(nk_ctx *ctx, nk_relay *relay, const nk_step *step, nk_relay_pass pass,
                        nk_consumer *front)
{
    *relay = (nk_relay){.step = step, .pool = ctx->pool, .into = step->into, .pass = pass};
    if (step->into->waves) {
        relay->part = nk_in_parts(ctx, step->into);
        relay->into = &relay->part;
        relay->waves = (nk_waves){step->into->waves->morsels, settle, relay};
        front->waves = &relay->waves;
    }
    return new_hold(ctx, relay);
}

void nk_relay_destroy(nk_relay *relay)
{
    nk_hold_free(relay->hold);
}
