/* A page that was truncated away, or that the disk cannot give, raises SIGBUS. The handler puts zeros in the
 * mapping's place, so the thread carries on until its reader asks whether anything was lost. */
#include "fs/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/context.h"
#include "base/machine.h"

enum {
    MOST_MAPPINGS = 256,
    TRIM_NANOSECONDS = 2 * 1000 * 1000,
};

struct nk_mapping {
    atomic_bool is_taken;
    atomic_bool is_lost;
    uint8_t *_Atomic bytes; /* set after the size, and cleared first */
    atomic_size_t size;
};

/* A handler can take no lock, hence a fixed table. */
static nk_mapping mappings[MOST_MAPPINGS];
static struct sigaction previous;
static atomic_bool is_installing;
static atomic_bool has_passed_on;

static struct {
    pthread_mutex_t lock; /* keeps a mapping from ending while its pages are dropped */
    atomic_int_fast64_t mapped;
    int64_t due;
    int64_t baseline; /* the resident pages of files, when ours were last dropped */
} trimming = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void unlock_in_child(void)
{
    pthread_mutex_init(&trimming.lock, NULL);
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

static bool blank_out(const void *address)
{
    for (nk_mapping *each = mappings; each < mappings + MOST_MAPPINGS; each++) {
        uint8_t *bytes = atomic_load(&each->bytes);
        const size_t size = atomic_load(&each->size);
        if (!bytes || (uintptr_t)address - (uintptr_t)bytes >= size || bytes != atomic_load(&each->bytes))
            continue;
        atomic_store(&each->is_lost, true);
        return mmap(bytes, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

/* Any other fault happens again, under the handler that came before; which may hand it back, but only once.
 */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    const int saved = errno;
    const bool is_fault = info->si_code > 0;
    if (!is_fault || !blank_out(info->si_addr)) {
        const struct sigaction fatal = {.sa_handler = SIG_DFL};
        (void)sigaction(number, atomic_exchange(&has_passed_on, true) ? &fatal : &previous, NULL);
        if (!is_fault)
            (void)raise(number);
    }
    errno = saved;
}

/* For each mapping, since the host may have put in a handler of its own meanwhile. */
static void install_handler(void)
{
    if (atomic_exchange(&is_installing, true))
        return;
    struct sigaction current;
    if (sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction != on_bus_error) {
        const struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        previous = current;
        (void)sigaction(SIGBUS, &ours, NULL);
    }
    atomic_store(&is_installing, false);
}

nk_mapping *nk_mapping_new(int descriptor, int64_t size)
{
    nk_mapping *mapping = mappings;
    while (atomic_exchange(&mapping->is_taken, true)) {
        if (++mapping == mappings + MOST_MAPPINGS)
            return NULL;
    }
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED) {
        atomic_store(&mapping->is_taken, false);
        return NULL;
    }
    install_handler();
    atomic_store(&mapping->is_lost, false);
    atomic_store(&mapping->size, (size_t)size);
    atomic_store(&mapping->bytes, bytes);
    atomic_fetch_add(&trimming.mapped, size);
    return mapping;
}

void nk_mapping_free(nk_mapping *mapping)
{
    if (!mapping)
        return;
    pthread_mutex_lock(&trimming.lock);
    uint8_t *bytes = atomic_exchange(&mapping->bytes, NULL);
    pthread_mutex_unlock(&trimming.lock);
    (void)munmap(bytes, atomic_load(&mapping->size));
    atomic_fetch_sub(&trimming.mapped, (int64_t)atomic_load(&mapping->size));
    atomic_store(&mapping->is_taken, false);
}

const uint8_t *nk_mapping_bytes(const nk_mapping *mapping)
{
    return atomic_load(&mapping->bytes);
}

bool nk_mapping_is_lost(const nk_mapping *mapping)
{
    return atomic_load(&mapping->is_lost);
}

void nk_mappings_trim(int64_t bytes)
{
    if (atomic_load(&trimming.mapped) <= bytes || pthread_mutex_trylock(&trimming.lock) != 0)
        return;
    const int64_t now = nk_clock_nanoseconds();
    if (now >= trimming.due && nk_resident_file_bytes() - trimming.baseline > bytes) {
        for (nk_mapping *each = mappings; each < mappings + MOST_MAPPINGS; each++) {
            if (atomic_load(&each->bytes))
                (void)madvise(atomic_load(&each->bytes), atomic_load(&each->size), MADV_DONTNEED);
        }
        trimming.baseline = nk_resident_file_bytes();
    }
    trimming.due = now >= trimming.due ? now + TRIM_NANOSECONDS : trimming.due;
    pthread_mutex_unlock(&trimming.lock);
}
