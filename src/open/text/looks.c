/* The patterns. */
#include "open/text/looks.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "open/text/cells.h"

enum {
    LONGEST_VALUE = 64
};

static const char *const PATTERNS[] = {
    [NK_LIKE_NUMBER] = "(?i)[-+\u2212]?[.,]?\\d(?:[\\d.,'\u2019]|\\s(?=\\d{3}\\b))*(?:e[-+]?\\d+)?\\z",
    [NK_LIKE_TIME] = ("(?:(?:\\d{1,4}[-/.]\\d\\d?[-/.]\\d{1,4}|\\d\\d?:\\d\\d)(?:[-+:.\\dTZ ]|[AP]M)*"
                      "|\\d\\d?[- ]\\w{3,9}[- ]\\d{2,4})\\z"),
    [NK_LIKE_YEAR] = "\\s*(?:18|19|20|21)\\d\\d\\s*\\z",
    [NK_LIKE_TOTAL] = "(?i)(?:(?:grand )?totals?|sum|summe|gesamt|somme|totale|suma|totaal):?\\z",
    [NK_LIKE_MISSING] = "(?:NA|N/A|n/a|NaN|nan|NULL|null|None|#N/A)\\z",
    [NK_LIKE_SEPARATOR_HINT] = "(?i)\"?sep=[\\t -~]\"?[\\r\\n]",
    [NK_LIKE_MARKUP] = "(?i)\\s*<(?:\\?xml|!doctype|html|table)\\b",
    [NK_LIKE_JSON_RECORD] = "\\{\\s*[\"}]",
    [NK_LIKE_JSON_ARRAY] = "\\[\\s*\\{\\s*\"",
    [NK_LIKE_WORD] = "[[:alnum:]]",
    [NK_LIKE_COMMA_FRACTION] = "\\s*[-+\u2212]?\\d[\\d. ']*+,\\d+\\s*\\z",
    [NK_LIKE_POINT_FRACTION] = "\\s*[-+]?\\d*\\.\\d+\\s*\\z",
    [NK_LIKE_POINT_GROUPED] = "\\s*[-+]?[1-9]\\d{0,2}\\.\\d{3}\\s*\\z",
    [NK_LIKE_AMOUNT] =
        "(?=.*[$€£¥₹%(])[-+(]?\\s*(?:[$€£¥₹]|[A-Z]{3} )?\\s*-?\\d[\\d.,'\\s]*(?:[$€£¥₹%]| [A-Z]{3})?[-)]?\\z",
    [NK_LIKE_DIGITS] = "[0-9]+\\z",
    [NK_LIKE_DIGIT_GROUPS] = "\\+?\\d{1,3}(?:[ .]\\d{3}){2,}\\z",
    [NK_LIKE_SHORT_DATE] = "\\s*\\d\\d([-/.])\\d\\d?\\1\\d\\d?\\b",
    [NK_LIKE_ISO_DATE] = "\\d{4}-\\d\\d-\\d\\d",
};
static_assert(NK_COUNT(PATTERNS) == NK_LOOK_COUNT, "each look has a pattern");

struct nk_looks {
    pcre2_code *patterns[NK_LOOK_COUNT];
    pcre2_match_data *match;
};

nk_status nk_looks_new(nk_ctx *ctx, nk_looks **out)
{
    NK_AUTO(nk_looks) *looks = NULL;
    NK_NEW_ZEROED(ctx, looks, 1);
    looks->match = pcre2_match_data_create(2, NULL);
    for (int i = 0; i < NK_LOOK_COUNT; i++) {
        looks->patterns[i] =
            pcre2_compile((PCRE2_SPTR)PATTERNS[i], PCRE2_ZERO_TERMINATED,
                          PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &(int){0}, &(PCRE2_SIZE){0}, NULL);
        if (!looks->patterns[i] || !looks->match)
            return NK_FAIL(ctx, NK_NO_MEMORY, "there is no memory to look at a text file");
    }
    *out = NK_MOVE(looks);
    return NK_OK;
}

void nk_looks_free(nk_looks *looks)
{
    if (!looks)
        return;
    for (int i = 0; i < NK_LOOK_COUNT; i++)
        pcre2_code_free(looks->patterns[i]);
    pcre2_match_data_free(looks->match);
    nk_free(looks);
}

bool nk_looks_like(nk_looks *looks, nk_look look, nk_csv_word text)
{
    return pcre2_match(looks->patterns[look], (PCRE2_SPTR)text.data, (PCRE2_SIZE)text.length, 0, 0,
                       looks->match, NULL) >= 0;
}

nk_cell_kind nk_cell_kind_of(nk_looks *looks, nk_csv_word cell)
{
    cell = nk_word_start(nk_word_trimmed(cell), LONGEST_VALUE);
    if (nk_looks_like(looks, NK_LIKE_TIME, cell))
        return NK_CELL_TIME;
    return nk_looks_like(looks, NK_LIKE_NUMBER, cell) ? NK_CELL_NUMBER : NK_CELL_OTHER;
}
