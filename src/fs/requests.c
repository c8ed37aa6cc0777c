/* One queue and one lock for the process: a request takes a million times as long as the lock does. */
#include "fs/requests.h"

#include <stdio.h>

#include "base/threads.h"

enum {
    CHECK_NANOSECONDS = 20 * 1000 * 1000
};

typedef enum {
    QUEUED,
    TAKEN,
    ANSWERED,
    FAILED,
} request_state;

/* All but `base` is under the lock. */
typedef struct entry {
    nk_request base;
    struct entry *previous;
    struct entry *next;
    int references;
    request_state state;
    int code;
    char message[512];
} entry;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    pthread_cond_t finished;
    entry ring; /* its head and its tail */
    void *(*release_host)(void);
    void (*acquire_host)(void *);
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .queued = PTHREAD_COND_INITIALIZER,
           .finished = PTHREAD_COND_INITIALIZER,
           .ring = {.previous = &queue.ring, .next = &queue.ring}};

static void link_after(entry *before, entry *self)
{
    self->previous = before;
    self->next = before->next;
    self->previous->next = self->next->previous = self;
}

static void unlink_entry(const entry *self)
{
    self->previous->next = self->next;
    self->next->previous = self->previous;
}

static void lock_queue(void)
{
    pthread_mutex_lock(&queue.lock);
}

static void unlock_queue(void)
{
    pthread_mutex_unlock(&queue.lock);
}

static void start_anew_in_child(void)
{
    for (; queue.ring.next != &queue.ring; unlink_entry(queue.ring.next))
        queue.ring.next->state = FAILED;
    pthread_cond_init(&queue.queued, NULL);
    pthread_cond_init(&queue.finished, NULL);
    unlock_queue();
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(lock_queue, unlock_queue, start_anew_in_child);
}

nk_status nk_request_start(nk_ctx *ctx, int64_t object, int64_t offset, int64_t length, nk_request **out)
{
    entry *self;
    NK_ASSIGN_MEMORY(self, nk_alloc(ctx, (int64_t)sizeof *self + length, 1));
    *self = (entry){.base = {object, offset, length, (uint8_t *)(self + 1)}, .references = 1};
    lock_queue();
    link_after(queue.ring.previous, self);
    pthread_cond_signal(&queue.queued);
    unlock_queue();
    *out = &self->base;
    return NK_OK;
}

nk_request *nk_request_ref(nk_request *request)
{
    lock_queue();
    ((entry *)request)->references++;
    unlock_queue();
    return request;
}

void nk_request_unref(nk_request *request)
{
    entry *self = (entry *)request;
    if (!self)
        return;
    lock_queue();
    const bool is_last = --self->references == 0;
    if (is_last && self->state == QUEUED)
        unlink_entry(self);
    unlock_queue();
    if (is_last)
        nk_free(self);
}

static bool is_finished(entry *self, int64_t nanoseconds_to_wait)
{
    lock_queue();
    if (self->state == QUEUED) {
        unlink_entry(self);
        link_after(&queue.ring, self);
    }
    if (self->state < ANSWERED && nanoseconds_to_wait > 0)
        nk_wait_for(&queue.finished, &queue.lock, nanoseconds_to_wait);
    const bool finished = self->state >= ANSWERED;
    unlock_queue();
    return finished;
}

nk_status nk_request_wait(nk_ctx *ctx, nk_request *request)
{
    entry *self = (entry *)request;
    for (bool finished = is_finished(self, 0); !finished;) {
        NK_TRY(nk_ctx_check(ctx));
        void *held = queue.release_host ? queue.release_host() : NULL;
        finished = is_finished(self, CHECK_NANOSECONDS);
        if (queue.acquire_host)
            queue.acquire_host(held);
    }
    if (self->state == ANSWERED)
        return NK_OK;
    nk_error_set(ctx, NK_IO, "%s", self->message);
    ctx->error.system_errno = self->code;
    return NK_IO;
}

nk_request *nk_request_take(void)
{
    lock_queue();
    while (queue.ring.next == &queue.ring)
        pthread_cond_wait(&queue.queued, &queue.lock);
    entry *self = queue.ring.next;
    unlink_entry(self);
    self->state = TAKEN;
    self->references++;
    unlock_queue();
    return &self->base;
}

bool nk_request_is_wanted(const nk_request *request)
{
    lock_queue();
    const bool is_wanted = ((const entry *)request)->references > 1;
    unlock_queue();
    return is_wanted;
}

void nk_request_finish(nk_request *request, int code, const char *message)
{
    entry *self = (entry *)request;
    lock_queue();
    if (self->state == TAKEN) {
        self->state = message ? FAILED : ANSWERED;
        self->code = code;
        (void)snprintf(self->message, sizeof self->message, "%s", message ? message : "");
        pthread_cond_broadcast(&queue.finished);
    }
    unlock_queue();
}

void nk_requests_set_host_lock(void *(*release)(void), void (*acquire)(void *))
{
    queue.release_host = release;
    queue.acquire_host = acquire;
}
