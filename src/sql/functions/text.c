/* Functions of text. Positions count characters, from 1. */
#include "kernel/code_points.h"
#include "sql/functions.h"

static nk_expr *no_bound(nk_binder *b)
{
    return nk_sql_null(b, NK_SQL_TYPE(INT64));
}

static nk_expr *to_the_end(nk_binder *b)
{
    return nk_sql_int(b, INT64_MAX);
}

static bool is_within(const nk_expr *integer, int64_t least)
{
    return nk_sql_is_constant(integer) && integer->literal.value.int64 >= least &&
           integer->literal.value.int64 <= INT32_MAX;
}

static nk_expr *part_of(nk_binder *b, nk_expr *text, nk_expr *start, nk_expr *length)
{
    if (!is_within(start, 1) || !is_within(length, 0))
        return CALL(b, "substring", text, start, length);
    const int64_t first = start->literal.value.int64 - 1;
    return CALL(b, "slice", text, nk_sql_int(b, first), nk_sql_int(b, first + length->literal.value.int64),
                no_bound(b));
}

static nk_expr *substring(nk_binder *b, const nk_sql_site *site)
{
    return part_of(b, site->arguments[0], site->arguments[1],
                   site->count > 2 ? site->arguments[2] : to_the_end(b));
}

/* A negative count leaves that many out instead. */
static nk_expr *count_kept(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *count = site->arguments[1], *zero = nk_sql_int(b, 0);
    if (is_within(count, 0))
        return count;
    nk_expr *rest = CALL(b, "maximum", CALL(b, "add", CALL(b, "length", site->arguments[0]), count), zero);
    return CALL(b, "if_else", CALL(b, "less", count, zero), rest, count);
}

static nk_expr *left(nk_binder *b, const nk_sql_site *site)
{
    return part_of(b, site->arguments[0], nk_sql_int(b, 1), count_kept(b, site));
}

static nk_expr *last_characters(nk_binder *b, nk_expr *text, nk_expr *count)
{
    return CALL(b, "substring", text, CALL(b, "negate", count), count);
}

static nk_expr *right(nk_binder *b, const nk_sql_site *site)
{
    return last_characters(b, site->arguments[0], count_kept(b, site));
}

static nk_expr *reverse(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "slice", site->arguments[0], no_bound(b), no_bound(b), nk_sql_int(b, -1));
}

static nk_expr *byte_length(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "length",
                nk_sql_coerce(b,
                              site->arguments[0]->type.id == NK_STRING
                                  ? nk_sql_cast(b, site->arguments[0], NK_SQL_TYPE(BINARY))
                                  : site->arguments[0],
                              NK_SQL_TYPE(BINARY), site->name));
}

/* `detail` has the ends: l, r or both. */
static nk_expr *trim(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *text = site->arguments[0],
            *characters = site->count > 1 ? site->arguments[1] : nk_sql_text(b, " ");
    for (const char *end = site->detail; *end; end++)
        text = CALL(b, *end == 'l' ? "strip_left" : "strip_right", text, characters);
    return text;
}

static nk_expr *pad(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *text = site->arguments[0], *zero = nk_sql_int(b, 0), *one = nk_sql_int(b, 1);
    nk_expr *width = CALL(b, "maximum", site->arguments[1], zero);
    nk_expr *missing = CALL(b, "maximum", CALL(b, "subtract", width, CALL(b, "length", text)), zero);
    nk_expr *filler = CALL(b, "repeat", site->count > 2 ? site->arguments[2] : nk_sql_text(b, " "), missing);
    filler = part_of(b, filler, one, missing);
    text = part_of(b, text, one, width);
    return site->detail[0] == 'l' ? CALL(b, "concat", filler, text) : CALL(b, "concat", text, filler);
}

static nk_expr *position(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "add", CALL(b, "find_text", site->arguments[0], site->arguments[1]), nk_sql_int(b, 1));
}

static nk_expr *has_part(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *text = site->arguments[0], *part = site->arguments[1];
    if (nk_sql_is_constant(part))
        return CALL(b, site->detail, text, part);
    if (site->detail[0] == 'c')
        return CALL(b, "greater_equal", CALL(b, "find_text", text, part), nk_sql_int(b, 0));
    nk_expr *length = CALL(b, "length", part);
    return CALL(b, "equal",
                site->detail[0] == 's' ? part_of(b, text, nk_sql_int(b, 1), length)
                                       : last_characters(b, text, length),
                part);
}

/* The texts of the arguments from `first` on, each after `separator`, leaving out the nulls. */
static nk_expr *joined(nk_binder *b, const nk_sql_site *site, int first, nk_expr *separator)
{
    nk_sql_exprs pieces = {0};
    for (int i = first; i < site->count; i++) {
        nk_expr *text = nk_sql_cast(b, site->arguments[i], NK_SQL_TYPE(STRING));
        NK_SQL_PUSH(
            b, pieces,
            CALL(b, "coalesce", separator ? CALL(b, "concat", separator, text) : text, nk_sql_text(b, "")));
    }
    return nk_sql_chain(b, "concat", pieces);
}

static nk_expr *concatenate(nk_binder *b, const nk_sql_site *site)
{
    return joined(b, site, 0, NULL);
}

static nk_expr *concatenate_with(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *separator = site->arguments[0];
    return part_of(b, joined(b, site, 1, separator),
                   CALL(b, "add", CALL(b, "length", separator), nk_sql_int(b, 1)), to_the_end(b));
}

/* The engine's mapping has each character, then '0' plus the length of its replacement, then that. */
static nk_expr *translate(nk_binder *b, const nk_sql_site *site)
{
    const char *all = nk_sql_text_of(b, site->arguments[1]), *to = nk_sql_text_of(b, site->arguments[2]);
    const char *end = all + strlen(all), *to_end = to + strlen(to);
    nk_sql_spend(b, (end - all) * (end - all) / 16);
    for (const char *from = all; from < end;) {
        const char *character = from, *replacement = to;
        (void)nk_next_code_point(&from, end);
        if (to < to_end)
            (void)nk_next_code_point(&to, to_end);
        if (!memmem(all, (size_t)(character - all), character, (size_t)(from - character)))
            nk_text_append(&b->text, "%.*s%d%.*s", (int)(from - character), character,
                           (int)(to - replacement), (int)(to - replacement), replacement);
    }
    return CALL(b, "translate", site->arguments[0], nk_sql_text(b, nk_sql_take_text(b)));
}

static const char *flags_at(nk_binder *b, const nk_sql_site *site, int index)
{
    const char *flags = site->count > index ? nk_sql_text_of(b, site->arguments[index]) : "";
    if (flags[strspn(flags, "icg")])
        nk_sql_fail(b, NK_UNSUPPORTED, "a pattern has the flags i, c and g, not '%s'", flags);
    return flags;
}

static nk_expr *engine_flags(nk_binder *b, const char *flags)
{
    return nk_sql_text(b, strchr(flags, 'i') ? "is" : "s");
}

static nk_expr *regexp_test(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *pattern = nk_sql_text(b, nk_sql_print(b, site->detail[0] == 'w' ? "^(?:%s)\\z" : "%s",
                                                   nk_sql_text_of(b, site->arguments[1])));
    return CALL(b, "matches", site->arguments[0], pattern, engine_flags(b, flags_at(b, site, 2)));
}

static nk_expr *regexp_count(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "count_matches", site->arguments[0], site->arguments[1], engine_flags(b, ""));
}

static nk_expr *regexp_replace(nk_binder *b, const nk_sql_site *site)
{
    const char *flags = flags_at(b, site, 3);
    for (const char *at = nk_sql_text_of(b, site->arguments[2]); *at; at++) {
        if (*at == '\\' && at[1] >= '0' && at[1] <= '9') {
            nk_text_append(&b->text, "\\%c;", *++at);
        } else {
            nk_text_append(&b->text, *at == '\\' ? "\\%c" : "%c", *at);
            at += *at == '\\' && at[1] == '\\';
        }
    }
    nk_expr *template = nk_sql_text(b, nk_sql_take_text(b));
    return CALL(b, "replace_matches", site->arguments[0], site->arguments[1], engine_flags(b, flags),
                template, nk_sql_int(b, strchr(flags, 'g') ? -1 : 1));
}

static nk_expr *regexp_extract(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "first_match", site->arguments[0], site->arguments[1],
                engine_flags(b, flags_at(b, site, 3)),
                site->count > 2 ? site->arguments[2] : nk_sql_int(b, 0));
}

const nk_sql_function_entry nk_sql_text_functions[] = {
    {"length len char_length character_length", "s", NULL, "length"},
    {"octet_length strlen", "a", byte_length},
    {"upper ucase", "s", NULL, "upper"},
    {"lower lcase", "s", NULL, "lower"},
    {"substring substr", "si|i", substring},
    {"left", "si", left},
    {"right", "si", right},
    {"reverse", "s", reverse},
    {"trim btrim", "s|S", trim, "lr"},
    {"ltrim", "s|S", trim, "l"},
    {"rtrim", "s|S", trim, "r"},
    {"lpad", "si|s", pad, "l"},
    {"rpad", "si|s", pad, "r"},
    {"repeat", "si", NULL, "repeat"},
    {"replace", "sss", NULL, "replace_parts"},
    {"translate", "sSS", translate},
    {"position strpos instr", "ss", position},
    {"split_part", "ssi", NULL, "split_part"},
    {"starts_with", "ss", has_part, "starts_with"},
    {"ends_with", "ss", has_part, "ends_with"},
    {"contains", "ss", has_part, "contains"},
    {"concat", "a+", concatenate},
    {"concat_ws", "sa+", concatenate_with},
    {"ascii unicode", "s", NULL, "code_point"},
    {"chr", "i", NULL, "character"},
    {"regexp_like regexp_matches", "sS|S", regexp_test, "part"},
    {"regexp_full_match", "sS|S", regexp_test, "whole"},
    {"regexp_count", "sS", regexp_count},
    {"regexp_replace", "sSS|S", regexp_replace},
    {"regexp_extract", "sS|IS", regexp_extract},
    {0},
};
