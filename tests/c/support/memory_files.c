/* The tests' filesystem. */
#include "support/memory_files.h"

#include <stdlib.h>
#include <string.h>

#include "support/harness.h"

test_bytes test_bytes_zeroed(int64_t size)
{
    uint8_t *data = calloc((size_t)size, 1);
    if (!data)
        abort();
    return (test_bytes){data, size, size};
}

void test_bytes_free(test_bytes *bytes)
{
    free(bytes->data);
    *bytes = (test_bytes){0};
}

void put_bytes(test_bytes *out, const void *data, int64_t size)
{
    if (!out->data || out->size + size > out->capacity) {
        out->capacity = 2 * (out->size + size) + 16;
        uint8_t *grown = realloc(out->data, (size_t)out->capacity);
        if (!grown)
            abort();
        out->data = grown;
    }
    if (size > 0)
        memcpy(out->data + out->size, data, (size_t)size);
    out->size += size;
}

void put_number(test_bytes *out, uint64_t value, int size)
{
    put_bytes(out, &value, size);
}

void put_varint(test_bytes *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_number(out, value | 0x80, 1);
    put_number(out, value, 1);
}

typedef struct {
    nk_file base;
    test_filesystem *filesystem;
    const test_bytes *bytes;
    char path[];
} memory_file;

static nk_status memory_read(nk_ctx *ctx, const nk_file *base, int64_t offset, int64_t length, void *out)
{
    const memory_file *file = (const memory_file *)base;
    if (atomic_fetch_add(&file->filesystem->reads, 1) + 1 == file->filesystem->failing_read)
        return NK_FAIL(ctx, NK_IO, "the disk failed");
    atomic_fetch_add(&file->filesystem->bytes_read, length);
    memcpy(out, file->bytes->data + offset, (size_t)length);
    return NK_OK;
}

static void memory_close(nk_file *file)
{
    nk_free(file);
}

static nk_status memory_open(nk_ctx *ctx, const nk_filesystem *base, const char *path, nk_file **out)
{
    test_filesystem *filesystem = (test_filesystem *)base;
    const test_bytes *bytes = &filesystem->files[path[0] - '0'];
    memory_file *file;
    NK_ASSIGN_MEMORY(file, nk_alloc(ctx, (int64_t)(sizeof *file + strlen(path) + 1), 1));
    *file = (memory_file){{file->path, bytes->size, memory_read, memory_close}, filesystem, bytes};
    (void)stpcpy(file->path, path);
    *out = &file->base;
    return NK_OK;
}

test_filesystem test_filesystem_of(const test_bytes *files)
{
    return (test_filesystem){.base.open = memory_open, .files = files};
}
