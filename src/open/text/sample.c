/* What the first bytes of a file say of its format and its encoding, and the sample of text that follows. */
#include <strings.h>

#include "fs/prefix.h"
#include "kernel/code_points.h"
#include "kernel/utf8.h"
#include "open/text/detection.h"

enum {
    HEAD_BYTES = 256 << 10,
    LONGEST_HEAD = 16 << 20, /* if the usual one has too few lines */
    FEWEST_LINES = 4,
    TAIL_BYTES = 8 << 10,
    FIRST_BYTES = 4096,
    NEAR_BYTES = 20,
    NAME_BYTES = 40,
};

typedef struct {
    const char *start;
    size_t length;
    const char *meaning;
} signature;
#define SIGNATURE(start, meaning)         \
    {                                     \
        start, sizeof(start) - 1, meaning \
    }

static const signature FOREIGN[] = {
    SIGNATURE("\xd0\xcf\x11\xe0", "an Excel workbook (read it with pandas.read_excel)"),
    SIGNATURE("SQLite format 3\0", "an SQLite database (nock.open reads its tables)"),
    SIGNATURE("\x89HDF", "an HDF5 file (nock.open reads its tables)"),
    SIGNATURE("%PDF-", "a PDF document"),
    SIGNATURE("Obj\x01", "an Avro file"),
    SIGNATURE("FEA1", "a file in Feather's first version (read it with pandas.read_feather)"),
    {0},
};
static const signature MARKS[] = {
    SIGNATURE("\xff\xfe\0\0", "utf-32"),    SIGNATURE("\0\0\xfe\xff", "utf-32"),
    SIGNATURE("\xef\xbb\xbf", "utf-8-sig"), SIGNATURE("\xff\xfe", "utf-16"),
    SIGNATURE("\xfe\xff", "utf-16"),        {0},
};

static const char *meaning_of(const signature *signatures, nk_csv_word bytes)
{
    for (; signatures->start; signatures++) {
        if ((size_t)bytes.length >= signatures->length &&
            memcmp(bytes.data, signatures->start, signatures->length) == 0)
            break;
    }
    return signatures->meaning;
}

static int64_t count_controls(nk_csv_word text)
{
    int64_t count = 0;
    for (int64_t i = 0; i < text.length; i++)
        count += (uint8_t)text.data[i] <= 0x08 || (text.data[i] >= 0x0e && text.data[i] <= 0x19);
    return count;
}

nk_status nk_find_binary_format(nk_ctx *ctx, const nk_file *file, nk_open_format *out)
{
    char start[8] = "        ";
    NK_TRY(nk_file_read(ctx, file, 0, NK_MIN(file->size, (int64_t)sizeof start), start));
    const bool is_parquet = memcmp(start, "PAR1", 4) == 0 || memcmp(start, "PARE", 4) == 0;
    const bool is_arrow = memcmp(start, "ARROW1", 7) == 0 || memcmp(start, "\xff\xff\xff\xff", 4) == 0;
    *out = is_parquet && count_controls((nk_csv_word){start, sizeof start}) ? NK_OPEN_PARQUET
           : is_arrow                                                       ? NK_OPEN_ARROW
                                                                            : NK_OPEN_ANY;
    return NK_OK;
}

static nk_status read_part(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t most, nk_csv_word *out)
{
    char *bytes;
    const int64_t length = NK_MIN(most, file->size - offset);
    NK_SCRATCH(ctx, bytes, length);
    *out = (nk_csv_word){bytes, length};
    return nk_file_read(ctx, file, offset, length, bytes);
}

/* Without a last character that may go on. */
static nk_csv_word whole_characters(nk_csv_word text)
{
    int64_t start = text.length - 1;
    while (start > 0 && start > text.length - 4 && nk_byte_continues(text.data[start]))
        start--;
    return (nk_csv_word){text.data, start >= 0 && (uint8_t)text.data[start] >= 0xc0 ? start : text.length};
}

static const char *eight_bit_encoding(nk_csv_word head)
{
    for (const char *undefined = "\x81\x8d\x8f\x90\x9d"; *undefined; undefined++) {
        if (memchr(head.data, *undefined, (size_t)head.length))
            return "latin-1";
    }
    return "cp1252";
}

/* NULL if it is neither marked nor Unicode. */
static const char *unicode_encoding(nk_csv_word head, bool is_whole)
{
    const char *marked = meaning_of(MARKS, head);
    if (marked)
        return marked;
    int64_t zeros[2] = {0};
    const int64_t length = NK_MIN(head.length, FIRST_BYTES);
    for (int64_t i = 0; i < length; i++)
        zeros[i % 2] += head.data[i] == 0;
    for (int high = 1; high >= 0; high--) {
        if (zeros[high] * 4 > (length + !high) / 2 && zeros[!high] * 8 < zeros[high])
            return high ? "utf-16-le" : "utf-16-be";
    }
    head = is_whole ? head : whole_characters(head);
    return nk_utf8_valid(head.data, head.length) ? "utf-8" : NULL;
}

static nk_status find_encoding(const nk_detection *self, nk_csv_word head, bool is_whole, const char *late,
                               const char **out)
{
    *out = self->choices->encoding;
    if (*out)
        return NK_OK;
    *out = late ? NULL : unicode_encoding(head, is_whole);
    if (*out)
        return NK_FOUND(self, strncmp(*out, "utf-8", 5) == 0 ? NK_FINDING_PLAIN : NK_FINDING_UNUSUAL,
                        "encoding='%s'", *out);
    *out = late ? late : eight_bit_encoding(head);
    return NK_FOUND(self, NK_FINDING_UNUSUAL,
                    "not UTF-8, so read with encoding='%s' (pass another if letters look wrong)", *out);
}

/* iconv's name for one of Python's, or NULL for UTF-8. Its own Shift JIS has a yen sign for a backslash. */
static const char *name_for_iconv(const char *encoding, char name[static NAME_BYTES])
{
    static const char *const ALIASES[][2] = {
        {"UTF8", NULL},
        {"UTF8SIG", NULL},
        {"UTF16", "UTF-16"},
        {"UTF16LE", "UTF-16LE"},
        {"UTF16BE", "UTF-16BE"},
        {"UTF32LE", "UTF-32LE"},
        {"UTF32BE", "UTF-32BE"},
        {"LATIN1", "ISO-8859-1"},
        {"ISO88591", "ISO-8859-1"},
        {"MACROMAN", "MACINTOSH"},
        {"SHIFTJIS", "CP932"},
    };
    char bare[NAME_BYTES];
    int length = 0, bare_length = 0;
    for (; encoding[length] && length < NAME_BYTES - 1; length++) {
        const char byte = encoding[length];
        name[length] = byte == '_' || byte == '/'   ? '-'
                       : byte >= 'a' && byte <= 'z' ? (char)(byte - 'a' + 'A')
                                                    : byte;
        if (name[length] != '-')
            bare[bare_length++] = byte;
    }
    name[length] = bare[bare_length] = '\0';
    for (int i = 0; i < NK_COUNT(ALIASES); i++) {
        if (strcasecmp(bare, ALIASES[i][0]) == 0)
            return ALIASES[i][1];
    }
    return name;
}

static nk_status decode(const nk_detection *self, const nk_file *bytes, nk_sample *sample)
{
    nk_ctx *ctx = self->ctx;
    char name[NAME_BYTES];
    const nk_text_source_options options = {.encoding = name_for_iconv(sample->encoding, name),
                                            .decoder = self->choices->decoder,
                                            .is_cut = sample->is_cut};
    nk_file *raw;
    NK_TRY(nk_prefix_new(ctx, bytes, bytes->size, &raw));
    const nk_status status = nk_text_source_open(ctx, raw, options, &sample->text);
    if (status == NK_CORRUPT || status == NK_UNSUPPORTED) {
        const nk_error cause = ctx->error;
        return NK_FAIL(ctx, NK_VALUE, "%s; pass the right encoding=", cause.message);
    }
    NK_TRY(status);
    return nk_file_share(ctx, bytes->path, &sample->text);
}

static nk_csv_word whole_lines(nk_csv_word text)
{
    int64_t length = text.length;
    while (length > 0 && text.data[length - 1] != '\n' && text.data[length - 1] != '\r')
        length--;
    return length ? (nk_csv_word){text.data, length} : whole_characters(text);
}

static int64_t count_filled_lines(nk_csv_word text)
{
    int64_t count = 0;
    while (text.length > 0)
        count += nk_word_next_line(&text).length > 0;
    return count;
}

static nk_status read_head(const nk_detection *self, int64_t most, nk_sample *sample)
{
    nk_csv_word head;
    NK_TRY(read_part(self->ctx, sample->text, 0, most, &head));
    sample->is_whole = head.length == sample->text->size && !sample->is_cut;
    sample->start = head.length >= 3 && memcmp(head.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    head = (nk_csv_word){head.data + sample->start, head.length - sample->start};
    sample->head = sample->is_whole ? head : whole_lines(head);
    return NK_OK;
}

/* What is cut short is of no use, and may be half a character. */
static nk_status drop_last_line(nk_ctx *ctx, nk_sample *sample)
{
    nk_csv_word tail;
    const int64_t offset = NK_MAX(sample->text->size - HEAD_BYTES, 0);
    NK_TRY(read_part(ctx, sample->text, offset, HEAD_BYTES, &tail));
    NK_AUTO(nk_file) *longer = NK_MOVE(sample->text);
    return nk_prefix_new(ctx, longer, offset + whole_lines(tail).length, &sample->text);
}

static nk_status refuse_other_files(const nk_detection *self, const nk_file *bytes, nk_csv_word start,
                                    nk_text_compression compression)
{
    const char *foreign = meaning_of(FOREIGN, start);
    if (foreign)
        return NK_FAIL(self->ctx, NK_VALUE, "%s is %s, which nock does not open", self->path, foreign);
    nk_open_format format;
    NK_TRY(nk_find_binary_format(self->ctx, bytes, &format));
    if (format != NK_OPEN_ANY && compression != NK_TEXT_PLAIN)
        return NK_FAIL(self->ctx, NK_VALUE, "%s is a Parquet or Arrow file inside %s; decompress it first",
                       self->path, nk_compression_name(compression));
    return NK_OK;
}

static nk_status refuse_other_text(const nk_detection *self, const nk_sample *sample)
{
    const nk_csv_word start = nk_word_start(sample->head, FIRST_BYTES);
    const int64_t characters = nk_count_code_points(start.data, start.length);
    if (count_controls(start) > 2 + characters / 50 && self->choices->separator == NK_UNSAID)
        return NK_FAIL(self->ctx, NK_VALUE,
                       "%s is not text in %s, Parquet or Arrow; if it is text, pass encoding=", self->path,
                       sample->encoding);
    if (nk_looks_like(self->looks, NK_LIKE_MARKUP, start))
        return NK_FAIL(self->ctx, NK_VALUE,
                       "%s is HTML or XML (read it with pandas.read_html or pandas.read_xml)", self->path);
    return NK_OK;
}

static nk_status refuse_bad_bytes(const nk_detection *self, const nk_sample *sample)
{
    nk_csv_word near;
    if (nk_utf8_valid(sample->head.data, sample->head.length))
        return NK_OK;
    NK_TRY(nk_sample_find_bad_byte(self->ctx, sample, &near));
    return NK_FAIL(self->ctx, NK_VALUE, "%s is not in %s, near %s; pass the right encoding=", self->path,
                   sample->encoding, NK_QUOTED_WORD(near));
}

nk_status nk_sample_take(const nk_detection *self, const nk_file *bytes, nk_text_compression compression,
                         bool is_cut, const char *late_encoding, nk_sample *out)
{
    nk_ctx *ctx = self->ctx;
    nk_csv_word start;
    out->is_cut = is_cut;
    NK_TRY(read_part(ctx, bytes, 0, HEAD_BYTES, &start));
    NK_TRY(refuse_other_files(self, bytes, start, compression));
    const int64_t fewest_lines = FEWEST_LINES + NK_MAX(self->choices->skipped_lines, 0);
    const bool is_long = start.length < bytes->size && count_filled_lines(start) <= fewest_lines;
    if (is_long)
        NK_TRY(read_part(ctx, bytes, 0, LONGEST_HEAD, &start));
    if (compression != NK_TEXT_PLAIN)
        NK_TRY(NK_FOUND(self, NK_FINDING_PLAIN, "%s compression", nk_compression_name(compression)));
    NK_TRY(find_encoding(self, start, start.length == bytes->size && !is_cut, late_encoding, &out->encoding));
    NK_TRY(decode(self, bytes, out));
    if (is_cut)
        NK_TRY(drop_last_line(ctx, out));
    NK_TRY(read_head(self, is_long ? LONGEST_HEAD : HEAD_BYTES, out));
    NK_TRY(refuse_bad_bytes(self, out));
    NK_TRY(refuse_other_text(self, out));
    self->table->may_lack_text = is_cut && count_filled_lines(out->head) < fewest_lines;
    if (is_cut || (compression != NK_TEXT_PLAIN && !out->is_whole))
        return NK_OK;
    return read_part(ctx, out->text, NK_MAX(out->text->size - TAIL_BYTES, 0), TAIL_BYTES, &out->tail);
}

nk_status nk_sample_find_bad_byte(nk_ctx *ctx, const nk_sample *sample, nk_csv_word *out)
{
    char *bytes;
    NK_SCRATCH(ctx, bytes, HEAD_BYTES);
    *out = (nk_csv_word){bytes, 0};
    for (int64_t offset = 0; offset < sample->text->size;) {
        nk_csv_word part = {bytes, NK_MIN(HEAD_BYTES, sample->text->size - offset)};
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_file_read(ctx, sample->text, offset, part.length, bytes));
        part = offset + part.length < sample->text->size ? whole_characters(part) : part;
        offset += part.length;
        if (nk_utf8_valid(bytes, part.length))
            continue;
        const char *end = bytes + part.length, *bad = bytes;
        for (const char *next = bad; nk_next_code_point(&next, end), nk_utf8_valid(bad, next - bad);)
            bad = next;
        const int64_t before = NK_MIN(bad - bytes, NEAR_BYTES);
        *out = (nk_csv_word){bad - before, before + NK_MIN(end - bad, NEAR_BYTES)};
        break;
    }
    return NK_OK;
}
