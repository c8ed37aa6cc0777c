/* Calling libpg_query, and finding the way back from its tree to the text. */
#include <pg_query.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "kernel/code_points.h"
#include "kernel/utf8.h"
#include "sql/binder.h"

enum {
    TOKEN_PADDING = 8,
    POSTGRES_UTF8 = 6,
    LONGEST_QUOTED = 40,
};

/* The library's own set-up takes a new pthread key for each thread and never returns it, which would use up
 * the keys of a process that starts threads as it goes. So this does the same with one key. */
extern __thread sig_atomic_t pg_query_initialized;
void MemoryContextInit(void);
void SetDatabaseEncoding(int encoding);

static pthread_key_t exit_key;
static bool has_exit_key;

static void leave_thread(void *unused)
{
    pg_query_exit();
    pg_query_initialized = 0;
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_thread) == 0;
}

static void enter_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, make_exit_key);
    if (pg_query_initialized || !has_exit_key || pthread_setspecific(exit_key, &exit_key) != 0)
        return;
    pg_query_initialized = 1;
    MemoryContextInit();
    SetDatabaseEncoding(POSTGRES_UTF8);
}

static void *allocate(void *binder, size_t size)
{
    nk_binder *b = binder;
    return nk_arena_alloc(b->ctx, &b->memory, (int64_t)size, 1);
}

static void keep_allocated(void *binder, void *block)
{
}

/* What the library said, copied so that its result can be freed before the error unwinds. */
typedef struct {
    bool failed;
    int offset;
    char message[160];
} complaint;

static complaint complaint_of(const PgQueryError *error, const char *text)
{
    complaint out = {error != NULL};
    if (!error)
        return out;
    const nk_walk walk = {text, (int64_t)strlen(text)};
    const char *near = strstr(error->message, " at or near");
    out.offset = (int)nk_walk_advance(&walk, 0, NK_MAX(error->cursorpos - 1, 0));
    (void)snprintf(out.message, sizeof out.message, "%.*s",
                   near ? (int)(near - error->message) : (int)sizeof out.message, error->message);
    return out;
}

static void read_tokens(nk_binder *b)
{
    nk_sql_source *source = b->source;
    ProtobufCAllocator allocator = {allocate, keep_allocated, b};
    const PgQueryScanResult result = pg_query_scan(source->text);
    const complaint said = complaint_of(result.error, source->text);
    const PgQuery__ScanResult *scan =
        said.failed ? NULL
                    : pg_query__scan_result__unpack(&allocator, result.pbuf.len, (uint8_t *)result.pbuf.data);
    pg_query_free_scan_result(result);
    if (said.failed)
        nk_sql_fail_at(b, said.offset, NK_INVALID, "%s", said.message);
    nk_sql_check(b, scan ? NK_OK : NK_NO_MEMORY);
    source->tokens = NK_SQL_NEW(b, nk_token, (int64_t)scan->n_tokens + 2 * TOKEN_PADDING) + TOKEN_PADDING;
    for (size_t i = 0; i < scan->n_tokens; i++) {
        const PgQuery__ScanToken *token = scan->tokens[i];
        if (token->token != NK_TOKEN(SQL_COMMENT) && token->token != NK_TOKEN(C_COMMENT))
            source->tokens[source->token_count++] =
                (nk_token){(int)token->token, token->start, token->end,
                           .is_word = token->token == NK_TOKEN(IDENT) || token->keyword_kind};
    }
    const int length = (int)strlen(source->text);
    for (int i = 0; i < TOKEN_PADDING; i++)
        source->tokens[source->token_count + i] = (nk_token){0, length, length, INT32_MAX};
}

/* The grammar takes some words of other systems for aliases, and stumbles only a little later. */
__attribute__((noreturn)) static void fail_syntax(nk_binder *b, const char *message)
{
    static const char *const FOREIGN[] = {"PIVOT", "UNPIVOT", "MATCH_RECOGNIZE", "DESCRIBE", "SUMMARIZE"};
    static const char *const PAIRS[][2] = {{"*", "REPLACE"},    {"*", "RENAME"},    {"*", "EXCEPT"},
                                           {"USING", "SAMPLE"}, {"WITH", "ROLLUP"}, {"SELECT", "TOP"}};
    const nk_token *token = nk_sql_token_at(b->source, b->place);
    for (const nk_token *word = token - 3; word <= token; word++) {
        if (word->kind == NK_TOKEN(BY) &&
            (word[-1].kind == NK_TOKEN(UNION) || word[-1].kind == NK_TOKEN(ALL)))
            nk_sql_fail_at(b, word->start, NK_UNSUPPORTED, "UNION BY NAME is not supported");
        for (int i = 0; i < NK_COUNT(PAIRS); i++) {
            if (nk_sql_token_spells(b->source, word, PAIRS[i][0]) &&
                nk_sql_token_spells(b->source, word + 1, PAIRS[i][1]))
                nk_sql_fail_at(b, word->start, NK_UNSUPPORTED, "%s %s is not supported", PAIRS[i][0],
                               PAIRS[i][1]);
        }
        for (int i = 0; i < NK_COUNT(FOREIGN); i++) {
            if (nk_sql_token_spells(b->source, word, FOREIGN[i]) &&
                (word == token || word[1].kind == '(' || !word[-1].kind))
                nk_sql_fail_at(b, word->start, NK_UNSUPPORTED, "%s is not supported", FOREIGN[i]);
        }
    }
    if (token->kind == '[')
        nk_sql_refuse(b, "a list, or anything else in square brackets,");
    if (strcmp(message, "syntax error") != 0 || token->end - token->start > LONGEST_QUOTED)
        nk_sql_fail(b, NK_INVALID, "%s", message);
    nk_sql_fail(b, NK_INVALID, "syntax error at %.*s", token->end - token->start,
                b->source->text + token->start);
}

void nk_sql_parse(nk_binder *b)
{
    nk_sql_source *source = b->source;
    const size_t length = strnlen(source->text, NK_SQL_MAX_TEXT_BYTES + 1);
    if (length > NK_SQL_MAX_TEXT_BYTES)
        nk_sql_fail_at(b, -1, NK_UNSUPPORTED, "the SQL is longer than the limit of %d MiB",
                       NK_SQL_MAX_TEXT_BYTES >> 20);
    if (!nk_utf8_valid(source->text, (int64_t)length))
        nk_sql_fail_at(b, -1, NK_INVALID, "the SQL is not valid UTF-8");
    enter_thread();
    read_tokens(b);
    nk_sql_check_nesting(b);

    const char *rewritten = nk_sql_rewrite_tokens(b);
    ProtobufCAllocator allocator = {allocate, keep_allocated, b};
    const PgQueryProtobufParseResult result = pg_query_parse_protobuf(rewritten);
    const complaint said = complaint_of(result.error, rewritten);
    if (!said.failed)
        source->tree = pg_query__parse_result__unpack(&allocator, result.parse_tree.len,
                                                      (uint8_t *)result.parse_tree.data);
    pg_query_free_protobuf_parse_result(result);
    if (said.failed && !rewritten[said.offset])
        nk_sql_fail_at(b, source->tokens[source->token_count - 1].end, NK_INVALID, "%s", said.message);
    b->place = said.offset;
    if (said.failed)
        fail_syntax(b, said.message);
    nk_sql_check(b, source->tree ? NK_OK : NK_NO_MEMORY);
}

const nk_token *nk_sql_token_at(const nk_sql_source *source, int place)
{
    int low = 0;
    for (int high = source->token_count; high - low > 1;) {
        const int middle = (low + high) / 2;
        *(source->tokens[middle].place <= place ? &low : &high) = middle;
    }
    return &source->tokens[low];
}

bool nk_sql_token_spells(const nk_sql_source *source, const nk_token *token, const char *word)
{
    const size_t length = strlen(word);
    return (size_t)(token->end - token->start) == length &&
           strncasecmp(source->text + token->start, word, length) == 0;
}

const nk_token *nk_sql_disguised(const nk_sql_source *source, const char *name)
{
    const long index = name[0] == '\1' ? strtol(name + 1, NULL, 10) : -1;
    return index >= 0 && index < source->token_count ? &source->tokens[index] : NULL;
}

nk_token_role nk_sql_role(const nk_sql_source *source, const char *name)
{
    const nk_token *token = nk_sql_disguised(source, name);
    return token ? token->role : NK_ROLE_NAME;
}

const char *nk_sql_name(nk_binder *b, const char *name)
{
    const nk_token *token = nk_sql_disguised(b->source, name);
    if (!token)
        return name;
    const char *at = b->source->text + token->start;
    const int quotes = *at == '"' || *at == '\'';
    const char quote = quotes ? *at : 0;
    const char *end = b->source->text + token->end - quotes;
    char *spelled = NK_SQL_NEW(b, char, token->end - token->start + 1);
    char *to = spelled;
    for (at += quotes; at < end; at += 1 + (*at == quote))
        *to++ = *at;
    return spelled;
}

const char *nk_sql_name_of(nk_binder *b, const nk_syntax *node)
{
    if (!NK_SYNTAX_IS(node, STRING))
        nk_sql_fail(b, NK_INVALID, "a name is expected here");
    return nk_sql_name(b, node->string->sval);
}

int nk_syntax_place(const nk_syntax *node)
{
    if (node->node_case == PG_QUERY__NODE__NODE__NOT_SET)
        return -1;
    const ProtobufCMessage *message = &node->alias->base; /* all members of the union are messages */
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, "location");
    return field ? *(const int32_t *)((const char *)message + field->offset) : -1;
}
