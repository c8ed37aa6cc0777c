/* What was found out about a text file, in words for its user. */
#pragma once

#include "format/csv/options.h"
#include "open/open.h"

typedef struct {
    nk_finding_kind kind;
    char *text;
} nk_finding;

/* Zeroed, it is empty. */
typedef struct {
    int64_t count;
    int64_t capacity;
    nk_finding *items;
} nk_findings;

NK_CHECKED __attribute__((format(printf, 4, 5))) nk_status
nk_findings_add(nk_ctx *ctx, nk_findings *findings, nk_finding_kind kind, const char *format, ...);
void nk_findings_destroy(nk_findings *findings);

/* Text from a file or a user as a message shows it: in quotes, as Python would write it, and without its
 * middle if it is long. Whatever is invisible, or not UTF-8, is escaped. */
typedef struct {
    char text[400];
} nk_quotation;

nk_quotation nk_quote_word(nk_csv_word word);

/* These last to the end of their statement. */
#define NK_QUOTED_WORD(word) (nk_quote_word(word).text)
#define NK_QUOTED(string) NK_QUOTED_WORD(nk_word_of(string))

NK_INLINE nk_csv_word nk_word_of(const char *string)
{
    return (nk_csv_word){string, (int64_t)strlen(string)};
}
