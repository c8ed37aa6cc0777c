/* A growing string, for plans and messages. A failed append is remembered and reported by finish. */
#pragma once

#include "base/context.h"

typedef struct {
    nk_ctx *ctx;
    char *data;
    int64_t length;
    int64_t capacity;
    bool failed;
} nk_text;

/* `NK_AUTO_TEXT text = {.ctx = ctx};` */
#define NK_AUTO_TEXT __attribute__((cleanup(nk_text_destroy))) nk_text

__attribute__((format(printf, 2, 3))) void nk_text_append(nk_text *text, const char *format, ...);
/* Hands over the string, to be freed with nk_free. */
NK_CHECKED nk_status nk_text_finish(nk_text *text, char **out);
void nk_text_destroy(nk_text *text);

typedef struct {
    char text[24];
} nk_size_text;

/* A number of bytes as people write it, such as "1.5 GiB". The text lasts until the end of the statement. */
nk_size_text nk_size_of(int64_t bytes);
