/* Reads the little of PCRE2's syntax that it needs, and stops at the first thing that it does not know:
 * the parts found up to there are still required. */
#include "expr/functions/pattern_outline.h"

#include "kernel/search.h"
#include "kernel/take.h"

typedef struct {
    const char *at;
    const char *end;
    nk_pattern_outline *outline;
    int used;     /* of outline->bytes */
    bool in_part; /* the last thing read was a literal */
    bool in_gap;  /* it was `.*` */
} reader;

static bool is_one_of(const char *at, const char *end, const char *characters)
{
    return at < end && *at && strchr(characters, *at);
}

static bool looking_at(const char *at, const char *end, const char *text)
{
    return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static bool accept(reader *in, const char *text)
{
    const bool found = looking_at(in->at, in->end, text);
    in->at += found ? strlen(text) : 0;
    return found;
}

/* Options, verbs, comments, quoting and named classes change how the rest must be read. */
static bool has_plain_syntax(const char *at, const char *end)
{
    for (; at < end; at++) {
        if (looking_at(at, end, "(*") || (looking_at(at, end, "(?") && !looking_at(at, end, "(?:")) ||
            looking_at(at, end, "[:") || (*at == '\\' && is_one_of(at + 1, end, "QEc")))
            return false;
    }
    return true;
}

/* Past one code point, escape or class. */
static const char *skip_atom(const char *at, const char *end)
{
    if (*at == '[') {
        at += 1 + is_one_of(at + 1, end, "^");
        for (at += is_one_of(at, end, "]"); at < end && *at != ']'; at++)
            at += *at == '\\' && at + 1 < end;
        return at + (at < end);
    }
    at += *at == '\\' && at + 1 < end ? 2 : 1;
    while (at < end && ((uint8_t)*at & 0xc0) == 0x80)
        at++;
    return at;
}

/* Past the `)` that closes the group which `at` is in, or to the end. */
static const char *skip_group(const char *at, const char *end, bool *has_alternatives)
{
    for (int depth = 0; at < end && depth >= 0; at = skip_atom(at, end)) {
        depth += (*at == '(') - (*at == ')');
        *has_alternatives |= *at == '|' && depth == 0;
    }
    return at;
}

static bool add_literal(reader *in, const char *bytes, int length)
{
    nk_pattern_outline *outline = in->outline;
    if (in->used + length > NK_OUTLINE_BYTES || (!in->in_part && outline->part_count == NK_OUTLINE_PARTS))
        return false;
    if (!in->in_part)
        outline->parts[outline->part_count++].start = in->used;
    memcpy(outline->bytes + in->used, bytes, (size_t)length);
    in->used += length;
    outline->parts[outline->part_count - 1].length += length;
    outline->complete &= *bytes != '\n';
    in->in_part = true;
    in->in_gap = false;
    return true;
}

/* Steps to `next` and over a quantifier there, for something that is not a literal. */
static bool add_unknown(reader *in, const char *next)
{
    for (in->at = next; is_one_of(in->at, in->end, "*+?");)
        in->at++;
    in->outline->complete = false;
    in->in_part = false;
    return true;
}

static bool read_anchor_or_gap(reader *in)
{
    nk_pattern_outline *outline = in->outline;
    if (accept(in, "^") || accept(in, "\\A")) {
        outline->complete &= outline->part_count == 0 && !in->in_gap;
        outline->first_line = outline->starts_line = true;
    } else if (accept(in, "$") || accept(in, "\\Z") || accept(in, "\\z")) {
        outline->last_line = true;
        outline->ends_line = !in->in_gap;
        outline->final_newline = in->at[-1] != 'z';
    } else if (!looking_at(in->at, in->end, ".*+") && accept(in, ".*")) {
        accept(in, "?");
        outline->starts_line &= outline->part_count > 0;
        in->in_gap = true;
    } else {
        return false;
    }
    in->in_part = false;
    return true;
}

/* False to stop. */
static bool read_item(reader *in)
{
    /* Only the groups that change nothing are entered, so their ends mean nothing either. */
    if (accept(in, ")"))
        return true;
    in->outline->complete &= !in->outline->last_line;
    if (accept(in, "(?:") || accept(in, "(")) {
        bool has_alternatives = false;
        const char *next = skip_group(in->at, in->end, &has_alternatives);
        return has_alternatives || is_one_of(next, in->end, "*+?{") ? add_unknown(in, next) : true;
    }
    if (read_anchor_or_gap(in))
        return true;
    const char *next = skip_atom(in->at, in->end);
    const bool escaped = *in->at == '\\';
    const bool is_class =
        escaped ? is_one_of(in->at + 1, in->end, "dDwWsSbB") : is_one_of(in->at, in->end, ".[");
    if (!is_class && (escaped ? !is_one_of(in->at + 1, in->end, " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
                              : is_one_of(in->at, in->end, "*+?{")))
        return false;
    if (is_class || is_one_of(next, in->end, "*+?{"))
        return add_unknown(in, next);
    const char *literal = in->at + escaped;
    in->at = next;
    return add_literal(in, literal, (int)(next - literal));
}

void nk_pattern_outline_of(const nk_string *pattern, nk_pattern_outline *out)
{
    *out = (nk_pattern_outline){0};
    reader in = {nk_string_data(pattern), nk_string_data(pattern) + pattern->length, out};
    bool has_alternatives = false;
    skip_group(in.at, in.end, &has_alternatives);
    if (has_alternatives || !has_plain_syntax(in.at, in.end))
        return;
    out->complete = true;
    bool understood = true;
    while (understood && in.at < in.end)
        understood = read_item(&in);
    out->complete &= understood && out->part_count > 0;
}

/* Whether the parts occur in order. Taking each at its first place leaves the most room for the rest. */
static bool holds_parts(const nk_pattern_outline *outline, const nk_search_kernels *kernels, const char *at,
                        const char *end)
{
    for (int i = 0; i < outline->part_count; i++) {
        const char *part = outline->bytes + outline->parts[i].start;
        const int length = outline->parts[i].length;
        const bool at_start = outline->complete && outline->starts_line && i == 0;
        const bool at_end = outline->complete && outline->ends_line && i == outline->part_count - 1;
        if (end - at < length)
            return false;
        const char *from = at_end ? end - length : at;
        at = kernels->find(from, (at_start ? at + length : end) - from, part, length);
        if (!at)
            return false;
        at += length;
    }
    return true;
}

/* `.` is not a newline, so a match lies within one line. */
static bool matches_a_line(const nk_pattern_outline *outline, const nk_search_kernels *kernels,
                           const char *at, const char *end)
{
    end -= outline->final_newline && at < end && end[-1] == '\n';
    for (;;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        if (!(newline && outline->last_line) && holds_parts(outline, kernels, at, newline ? newline : end))
            return true;
        if (!newline || outline->first_line)
            return false;
        at = newline + 1;
    }
}

/* Flags the strings whose first or last few bytes allow a match, if the pattern is tied to either end. False
 * if it is not, or too many are left. */
static bool narrow_by_an_end(const nk_pattern_outline *outline, const nk_string *strings, int64_t rows,
                             uint8_t *out)
{
    if (!outline->complete || !(outline->starts_line || outline->ends_line))
        return false;
    const bool at_start = outline->starts_line;
    const int part = at_start ? 0 : outline->part_count - 1;
    const int length = NK_MIN(outline->parts[part].length, 8);
    const uint64_t mask = UINT64_MAX >> 8 * (8 - length);
    uint64_t wanted = 0;
    memcpy(&wanted,
           outline->bytes + outline->parts[part].start +
               (at_start ? 0 : outline->parts[part].length - length),
           (size_t)length);
    for (int64_t i = 0; i < rows; i++) {
        const uint64_t word =
            nk_string_word(&strings[i], at_start ? 0 : NK_MAX((int64_t)strings[i].length - length, 0));
        out[i] = ((word & mask) == wanted) | (!at_start && word >> 8 * (length - 1) == '\n');
    }
    return 3 * nk_mask_count(out, rows) <= rows;
}

void nk_pattern_outline_test(const nk_pattern_outline *outline, const nk_string *strings, int64_t rows,
                             uint8_t *out)
{
    const nk_search_kernels *kernels = NK_KERNELS(nk_search_kernels);
    int longest = 0;
    for (int i = 1; i < outline->part_count; i++)
        longest = outline->parts[i].length > outline->parts[longest].length ? i : longest;
    if (!narrow_by_an_end(outline, strings, rows, out))
        kernels->contains(strings, rows, outline->bytes + outline->parts[longest].start,
                          outline->parts[longest].length, out);
    if (outline->part_count == 1 && !(outline->complete && (outline->first_line || outline->last_line)))
        return;
    for (uint8_t *flag = out; (flag = memchr(flag, 1, (size_t)(out + rows - flag))); flag++) {
        const char *text = nk_string_data(&strings[flag - out]);
        const char *end = text + strings[flag - out].length;
        *flag = (outline->complete ? matches_a_line : holds_parts)(outline, kernels, text, end);
    }
}
