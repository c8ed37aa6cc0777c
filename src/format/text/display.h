/* Text as a terminal shows it. */
#pragma once

#include "base/status.h"

enum {
    NK_DISPLAY_GROWTH = 4 /* the most that escaping makes of a byte */
};

/* Copies the text, but escapes whatever could move the cursor, recolour or reorder: control characters, marks
 * of direction, and bytes that are not UTF-8. Tabs and line feeds stay if it `keeps_layout`. */
char *nk_put_displayed(char *to, const char *text, int64_t length, bool keeps_layout);
/* The columns that escaped text takes, but no more than `most`. `*length` becomes that of the part that fits.
 */
int64_t nk_display_width(const char *text, int64_t *length, int64_t most);
