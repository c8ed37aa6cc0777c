/* An arena is a list of blocks that double in size; those after `current` are free for reuse. */
#include "base/arena.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

#include "base/pages.h"

enum {
    FIRST_BLOCK = 4 << 10,
    LARGEST_BLOCK = 4 << 20,
    /* What the pool adds to a block; taking it off keeps blocks at a size class exactly. */
    POOL_OVERHEAD = NK_ALIGNMENT + NK_PADDING,
};

struct nk_arena_block {
    nk_arena_block *next;
    int64_t capacity;
};

static char *start_of(nk_arena_block *block)
{
    return (char *)block + NK_ALIGNMENT;
}

static void free_block(nk_arena_block *block)
{
    /* Paged memory is not the sanitizer's, which would remember the poison. */
    ASAN_UNPOISON_MEMORY_REGION(start_of(block), block->capacity);
    nk_free(block);
}

static void enter(nk_arena *arena, nk_arena_block *block, char *next)
{
    arena->current = block;
    arena->next = next;
    arena->end = block ? start_of(block) + block->capacity : NULL;
}

static bool advance(nk_ctx *ctx, nk_arena *arena, int64_t bytes)
{
    nk_arena_block **link = arena->current ? &arena->current->next : &arena->first;
    while (*link && (*link)->capacity < bytes) {
        nk_arena_block *small = *link;
        *link = small->next;
        free_block(small);
    }
    if (!*link) {
        int64_t whole = FIRST_BLOCK;
        while (whole < LARGEST_BLOCK && arena->current && whole < 2 * arena->current->capacity)
            whole *= 2;
        const int64_t capacity = nk_pages_round(NK_MAX(whole, bytes + NK_ALIGNMENT + POOL_OVERHEAD)) -
                                 NK_ALIGNMENT - POOL_OVERHEAD;
        nk_arena_block *block = nk_alloc(ctx, NK_ALIGNMENT + capacity, 1);
        if (!block)
            return false;
        *block = (nk_arena_block){.capacity = capacity};
        ASAN_POISON_MEMORY_REGION(start_of(block), capacity);
        *link = block;
    }
    enter(arena, *link, start_of(*link));
    return true;
}

void *nk_arena_alloc(nk_ctx *ctx, nk_arena *arena, int64_t count, int64_t size)
{
    int64_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes) || bytes > NK_PAGES_MAX_BYTES)
        return nk_alloc(ctx, count, size); /* which refuses, and says why */
    const int64_t needed = ((bytes + 15) & ~(int64_t)15) + NK_PADDING;
    const bool wide = bytes >= 256 || size % NK_ALIGNMENT == 0;
    int64_t gap = wide ? (int64_t)(-(uintptr_t)arena->next & (NK_ALIGNMENT - 1)) : 0;
    if (!arena->next || needed + gap > arena->end - arena->next) {
        if (!advance(ctx, arena, needed))
            return NULL;
        gap = 0;
    }
    char *memory = arena->next + gap;
    arena->next = memory + needed;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes + NK_PADDING);
    return memory;
}

void *nk_arena_alloc_zeroed(nk_ctx *ctx, nk_arena *arena, int64_t count, int64_t size)
{
    void *memory = nk_arena_alloc(ctx, arena, count, size);
    if (memory)
        memset(memory, 0, (size_t)(count * size));
    return memory;
}

void *nk_arena_copy(nk_ctx *ctx, nk_arena *arena, const void *source, int64_t bytes)
{
    void *memory = nk_arena_alloc(ctx, arena, bytes, 1);
    if (memory && bytes)
        memcpy(memory, source, (size_t)bytes);
    return memory;
}

nk_arena_mark nk_arena_position(const nk_arena *arena)
{
    return (nk_arena_mark){.block = arena->current, .next = arena->next};
}

void nk_arena_rewind(nk_arena *arena, nk_arena_mark mark)
{
    enter(arena, mark.block, mark.next);
#ifdef __SANITIZE_ADDRESS__
    if (mark.block)
        ASAN_POISON_MEMORY_REGION(arena->next, arena->end - arena->next);
    for (nk_arena_block *block = mark.block ? mark.block->next : arena->first; block; block = block->next)
        ASAN_POISON_MEMORY_REGION(start_of(block), block->capacity);
#endif
}

void nk_arena_adopt(nk_arena *arena, nk_arena *from)
{
    if (from->current) {
        nk_arena_block *unused = from->current->next;
        from->current->next = arena->first;
        arena->first = from->first;
        if (!arena->current)
            enter(arena, from->current, from->next);
        from->first = unused;
    }
    nk_arena_destroy(from);
}

void nk_arena_destroy(nk_arena *arena)
{
    for (nk_arena_block *block = arena->first; block;) {
        nk_arena_block *next = block->next;
        free_block(block);
        block = next;
    }
    *arena = (nk_arena){0};
}
