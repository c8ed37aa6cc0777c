/* Hive partitions: folders named `key=value`, which give every row beneath them that value. */
#pragma once

#include "column/vector.h"
#include "open/listing.h"

typedef struct {
    int count; /* in order of appearance */
    nk_field *fields;
    /* By file and then by key, as each path spells them, URL-decoded; not valid where it lacks the key. */
    nk_scalar *texts;
    nk_scalar *values;
} nk_partition_keys;

/* A key is of the type `integers`, int32 or int64, if that holds all its values, or else a string. All that
 * it gives is in ctx->scratch. */
NK_CHECKED nk_status nk_partition_keys_find(nk_ctx *ctx, int64_t count, const nk_listed_file *files,
                                            nk_type integers, nk_partition_keys *out);
