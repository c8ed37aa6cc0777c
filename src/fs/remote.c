/* A prefetch cuts its ranges into pieces, a request each. A file lists its prefetches, and a read looks there
 * first. */
#include "fs/remote.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "fs/requests.h"
#include "fs/spool.h"

enum {
    /* A store serves one request at a fraction of the network's speed, and each has its cost. */
    MOST_PIECE_BYTES = 4 << 20,
    LEAST_PIECE_BYTES = 64 << 10,
    PIECES_PER_READER = 5, /* of a range that is not held whole: one behind, one in use, and those ahead */
    /* A gap is fetched to save a request if it is tiny, or else while the gaps stay within their share. */
    TINY_GAP_BYTES = 4 << 10,
    MOST_GAP_BYTES = 256 << 10,
    SHARE_OF_GAPS = 8,
    LEAST_READAHEAD_BYTES = 256 << 20,
    READAHEAD_BYTES_PER_THREAD = 64 << 20,
    SHARE_OF_THE_LIMIT = 8,
    COPY_BYTES = 256 << 10,
};

typedef struct {
    nk_range range;
    nk_request *request; /* NULL unless it is held */
    int64_t last_use;
    bool is_passed; /* a read has reached its end */
    bool ends_range;
} piece;

typedef struct {
    nk_file base;
    int64_t object;
    nk_prefetch *prefetches; /* under the lock; none count if they are of another generation */
    int generation;
    char name[];
} remote_file;

/* Under the lock, once it is listed. */
struct nk_prefetch {
    nk_prefetch *next;
    remote_file *file;
    int64_t allowance;
    int64_t held;
    int64_t depth; /* the pieces to request beyond the one that is read */
    int64_t uses;
    int64_t count;
    piece pieces[]; /* ascending */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int generation; /* forks so far: nobody answers the requests that a child inherits */

static void start_anew_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    generation++;
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, start_anew_in_child);
}

static nk_prefetch **prefetches_of(remote_file *file)
{
    if (file->generation != generation)
        file->prefetches = NULL;
    file->generation = generation;
    return &file->prefetches;
}

static int64_t length_of(nk_range range)
{
    return range.end - range.start;
}

/* Holding pieces. */

/* Drops the piece that was used longest ago, if there is one. */
static bool drop_oldest(nk_prefetch *self, bool must_be_passed)
{
    piece *oldest = NULL;
    for (piece *each = self->pieces; each < self->pieces + self->count; each++) {
        if (each->request && (each->is_passed || !must_be_passed) &&
            (!oldest || each->last_use < oldest->last_use))
            oldest = each;
    }
    if (oldest) {
        self->held -= length_of(oldest->range);
        nk_request_unref(NK_MOVE(oldest->request));
    }
    return oldest != NULL;
}

/* A piece that is not needed yet takes the place only of those that are done with. */
static nk_status hold(nk_ctx *ctx, nk_prefetch *self, piece *wanted, bool is_needed)
{
    const int64_t length = length_of(wanted->range);
    if (wanted->request)
        return NK_OK;
    while (self->held + length > self->allowance &&
           (drop_oldest(self, true) || (is_needed && drop_oldest(self, false)))) {
    }
    if (!is_needed && self->held + length > self->allowance)
        return NK_OK;
    NK_TRY(nk_request_start(ctx, self->file->object, wanted->range.start, length, &wanted->request));
    self->held += length;
    wanted->is_passed = false;
    wanted->last_use = ++self->uses;
    return NK_OK;
}

static piece *piece_at(nk_prefetch *self, int64_t offset)
{
    int64_t low = 0;
    for (int64_t high = self->count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (self->pieces[middle].range.end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->count && self->pieces[low].range.start <= offset ? &self->pieces[low] : NULL;
}

static nk_status use_piece(nk_ctx *ctx, nk_prefetch *self, piece *found, int64_t end, nk_request **out)
{
    NK_TRY(hold(ctx, self, found, true));
    *out = nk_request_ref(found->request);
    found->last_use = ++self->uses;
    found->is_passed = false;
    for (piece *last = found; !last->ends_range && last < found + self->depth; last++)
        NK_TRY(hold(ctx, self, last + 1, false));
    found->is_passed = end >= found->range.end;
    return NK_OK;
}

/* A request that has the first of the wanted bytes. */
static nk_status request_for(nk_ctx *ctx, remote_file *file, nk_range wanted, nk_request **out)
{
    piece *found = NULL;
    pthread_mutex_lock(&lock);
    nk_prefetch *each = *prefetches_of(file);
    while (each && !(found = piece_at(each, wanted.start)))
        each = each->next;
    const nk_status status = each ? use_piece(ctx, each, found, wanted.end, out) : NK_OK;
    pthread_mutex_unlock(&lock);
    if (found)
        return status;
    return nk_request_start(ctx, file->object, wanted.start, NK_MIN(length_of(wanted), MOST_PIECE_BYTES),
                            out);
}

/* The file. */

static nk_status remote_read(nk_ctx *ctx, const nk_file *base, int64_t offset, int64_t length, void *out)
{
    for (nk_range left = {offset, offset + length}; left.start < left.end;) {
        NK_AUTO(nk_request) *request = NULL;
        NK_TRY(request_for(ctx, (remote_file *)base, left, &request));
        NK_TRY(nk_request_wait(ctx, request));
        const int64_t step = NK_MIN(left.end, request->offset + request->length) - left.start;
        memcpy((uint8_t *)out + (left.start - offset), request->bytes + (left.start - request->offset),
               (size_t)step);
        left.start += step;
    }
    return NK_OK;
}

static void remote_close(nk_file *file)
{
    nk_free(file);
}

static void remote_identify(const nk_file *file, nk_digest *digest)
{
    nk_digest_text(digest, file->path);
}

nk_status nk_remote_file_new(nk_ctx *ctx, const char *name, int64_t object, int64_t size, nk_file **out)
{
    const size_t name_size = strlen(name) + 1;
    remote_file *file;
    NK_ASSIGN_MEMORY(file, nk_alloc(ctx, (int64_t)(sizeof *file + name_size), 1));
    *file = (remote_file){
        .base = {.size = size, .read = remote_read, .close = remote_close, .identify = remote_identify},
        .object = object};
    file->base.path = memcpy(file->name, name, name_size);
    *out = &file->base;
    return NK_OK;
}

bool nk_file_is_remote(const nk_file *file)
{
    return file->read == remote_read;
}

int64_t nk_readahead_bytes(const nk_ctx *ctx)
{
    const int64_t ample =
        NK_MAX(LEAST_READAHEAD_BYTES, (int64_t)ctx->settings.threads * READAHEAD_BYTES_PER_THREAD);
    return NK_MIN(ample, nk_pool_limit(ctx->pool) / SHARE_OF_THE_LIMIT);
}

nk_status nk_file_download(nk_ctx *ctx, nk_file **file)
{
    if (!nk_file_is_remote(*file))
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    const int64_t size = (*file)->size;
    NK_AUTO(nk_file) *spool = NULL;
    NK_AUTO(nk_prefetch) *prefetch = NULL;
    uint8_t *bytes;
    NK_SCRATCH(ctx, bytes, COPY_BYTES);
    NK_TRY(nk_spool_new(ctx, (*file)->path, &spool));
    /* A dataset keeps a spool for each of its files. */
    if (nk_pool_current(ctx->pool) > nk_pool_limit(ctx->pool) / SHARE_OF_THE_LIMIT)
        nk_spool_forgo_memory(spool);
    NK_TRY(nk_prefetch_new(ctx, *file, size > 0, &(nk_range){0, size}, nk_readahead_bytes(ctx) / 4, 1,
                           &prefetch));
    nk_progress_begin(ctx, size);
    while (spool->size < size) {
        const int64_t length = NK_MIN(COPY_BYTES, size - spool->size);
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(remote_read(ctx, *file, spool->size, length, bytes));
        NK_TRY(nk_spool_append(ctx, spool, bytes, length));
        nk_progress_add(ctx, length);
    }
    nk_prefetch_free(NK_MOVE(prefetch));
    nk_file_close(*file);
    *file = NK_MOVE(spool);
    return NK_OK;
}

/* Planning requests. */

static int compare_starts(const void *a, const void *b)
{
    const int64_t first = ((const nk_range *)a)->start, second = ((const nk_range *)b)->start;
    return (first > second) - (first < second);
}

/* Sorts them, and trims what overlaps. Returns how many are left. */
static int64_t put_in_order(int64_t count, nk_range *ranges, int64_t *bytes)
{
    qsort(ranges, (size_t)count, sizeof *ranges, compare_starts);
    int64_t kept = 0;
    *bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        const nk_range range = {NK_MAX(ranges[i].start, kept ? ranges[kept - 1].end : 0), ranges[i].end};
        if (range.start < range.end) {
            ranges[kept++] = range;
            *bytes += length_of(range);
        }
    }
    return kept;
}

/* Closes the narrowest gaps first, up to `spare` bytes in all and tiny ones up to `room`. */
static int64_t coalesce(int64_t count, nk_range *ranges, int64_t spare, int64_t room)
{
    for (int64_t widest = TINY_GAP_BYTES; widest <= MOST_GAP_BYTES && count > 1; widest *= 2) {
        int64_t last = 0;
        for (int64_t i = 1; i < count; i++) {
            const int64_t gap = ranges[i].start - ranges[last].end;
            if (gap <= NK_MIN(widest, room) && (gap <= TINY_GAP_BYTES || gap <= spare)) {
                ranges[last].end = ranges[i].end;
                spare -= gap;
                room -= gap;
            } else {
                ranges[++last] = ranges[i];
            }
        }
        count = last + 1;
    }
    return count;
}

static int64_t pieces_in(nk_range range, int64_t piece_bytes)
{
    return (length_of(range) - 1) / piece_bytes + 1;
}

static void cut(nk_prefetch *self, nk_range range, int64_t piece_bytes)
{
    for (int64_t left = pieces_in(range, piece_bytes); left > 0; left--) {
        const int64_t end = range.start + length_of(range) / left;
        self->pieces[self->count++] = (piece){.range = {range.start, end}, .ends_range = left == 1};
        range.start = end;
    }
}

nk_status nk_prefetch_new(nk_ctx *ctx, const nk_file *file, int64_t count, nk_range *ranges,
                          int64_t allowance, int readers, nk_prefetch **out)
{
    assert(nk_file_is_remote(file) && readers > 0);
    int64_t bytes, piece_bytes = MOST_PIECE_BYTES, depth = 0, pieces = 0;
    count = put_in_order(count, ranges, &bytes);
    const bool is_whole = bytes <= allowance;
    if (is_whole) {
        count = coalesce(count, ranges, bytes / SHARE_OF_GAPS, allowance - bytes);
    } else {
        const int64_t each = allowance / NK_MAX(count * readers, 1);
        piece_bytes = NK_MIN(NK_MAX(each / PIECES_PER_READER, LEAST_PIECE_BYTES), MOST_PIECE_BYTES);
        depth = each / piece_bytes - 2;
    }
    for (int64_t i = 0; i < count; i++)
        pieces += pieces_in(ranges[i], piece_bytes);
    NK_AUTO(nk_prefetch) *self = NULL;
    NK_ASSIGN_MEMORY(self, nk_alloc(ctx, (int64_t)sizeof *self + pieces * (int64_t)sizeof(piece), 1));
    *self = (nk_prefetch){.file = (remote_file *)file, .allowance = allowance, .depth = NK_MAX(depth, 0)};
    for (int64_t i = 0; i < count; i++)
        cut(self, ranges[i], piece_bytes);
    for (int64_t i = 0; i < self->count; i++) {
        if (is_whole || i == 0 || self->pieces[i - 1].ends_range)
            NK_TRY(hold(ctx, self, &self->pieces[i], false));
    }
    pthread_mutex_lock(&lock);
    self->next = *prefetches_of(self->file);
    self->file->prefetches = self;
    pthread_mutex_unlock(&lock);
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_prefetch_free(nk_prefetch *prefetch)
{
    if (!prefetch)
        return;
    pthread_mutex_lock(&lock);
    nk_prefetch **link = prefetches_of(prefetch->file);
    while (*link && *link != prefetch)
        link = &(*link)->next;
    if (*link)
        *link = prefetch->next;
    pthread_mutex_unlock(&lock);
    for (int64_t i = 0; i < prefetch->count; i++)
        nk_request_unref(prefetch->pieces[i].request);
    nk_free(prefetch);
}
