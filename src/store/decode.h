/* Reading a mapped object's description. Every length is checked, and no data is looked at. */
#pragma once

#include "store/layout.h"

/* Checks the header, and fills in the object's tree. */
NK_CHECKED nk_status nk_decode(nk_ctx *ctx, nk_object *object);

/* For decode_table.c. Past the end, or for what is malformed, these fail the cursor. */
int64_t nk_decode_word(nk_bytes *from);
const char *nk_decode_text(nk_bytes *from, int64_t *length);
const uint8_t *nk_decode_piece(nk_bytes *from, const nk_object *object, int64_t *size);
NK_CHECKED nk_status nk_object_damaged(nk_ctx *ctx, const nk_object *object);
