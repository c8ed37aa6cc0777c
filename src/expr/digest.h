/* Adding types, values and expressions to a digest, with all that bears on their meaning. */
#pragma once

#include "base/digest.h"
#include "expr/expr.h"

void nk_digest_type(nk_digest *digest, nk_type type);
void nk_digest_scalar(nk_digest *digest, const nk_scalar *scalar);
/* Accepts NULL. A host's function puts the digest in doubt. */
void nk_digest_expr(nk_digest *digest, const nk_expr *expr);
/* Whatever its shape, and whatever lies under its nulls. */
NK_CHECKED nk_status nk_digest_vector(nk_ctx *ctx, nk_digest *digest, const nk_vector *vector);
