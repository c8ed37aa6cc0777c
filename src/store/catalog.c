/* Listing and deleting objects. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "fs/filesystem.h"
#include "kernel/utf8.h"
#include "store/files.h"
#include "store/layout.h"

static nk_status describe(nk_ctx *ctx, int folder, const nk_stored *object, nk_store_entry *out)
{
    NK_AUTO_CLOSE int file = nk_stored_open(folder, object->file);
    if (file < 0)
        return nk_file_refused(ctx, errno, "open the object", object->name);
    *out = (nk_store_entry){object->name, "unknown", object->size, .created = object->used,
                            .used = object->used};
    out->is_pinned = nk_stored_is_marked(file, NK_MARK_PIN);
    nk_object_header header;
    if (pread(file, &header, sizeof header, 0) == sizeof header &&
        memcmp(header.magic, NK_OBJECT_MAGIC, sizeof header.magic) == 0 &&
        header.version == NK_STORE_VERSION && !header.kind[sizeof header.kind - 1] &&
        nk_utf8_valid(header.kind, sizeof header.kind)) {
        memcpy(out->kind, header.kind, sizeof out->kind);
        out->created = header.created;
    }
    return NK_OK;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const nk_store_entry *)first)->name, ((const nk_store_entry *)second)->name);
}

static nk_status list(nk_ctx *ctx, const nk_folders *folders, int64_t *count, nk_store_entry **out)
{
    int64_t memory_count, disk_count;
    nk_stored *in_memory, *on_disk;
    NK_TRY(nk_stored_list(ctx, folders, folders->memory, &memory_count, &in_memory));
    NK_TRY(nk_stored_list(ctx, folders, folders->disk, &disk_count, &on_disk));
    NK_SCRATCH(ctx, *out, memory_count + disk_count + 1);
    for (*count = 0; *count < memory_count; ++*count)
        NK_TRY(describe(ctx, folders->memory, &in_memory[*count], &(*out)[*count]));
    for (int64_t i = 0; i < disk_count; i++) {
        if (nk_stored_charge_of(folders, on_disk[i].file))
            continue;
        NK_TRY(describe(ctx, folders->disk, &on_disk[i], &(*out)[*count]));
        (*out)[(*count)++].is_on_disk = true;
    }
    qsort(*out, (size_t)*count, sizeof **out, by_name);
    return NK_OK;
}

nk_status nk_catalog_list(nk_ctx *ctx, const nk_store_settings *settings, int64_t *count,
                          nk_store_entry **out)
{
    NK_AUTO(nk_folders) *folders = NULL;
    NK_TRY(nk_folders_open(ctx, settings, &folders));
    NK_STORE_LOCK(ctx, folders);
    return list(ctx, folders, count, out);
}

nk_status nk_catalog_delete(nk_ctx *ctx, const nk_store_settings *settings, const char *name, bool *was_there)
{
    nk_file_name file;
    NK_AUTO(nk_folders) *folders = NULL;
    NK_TRY(nk_file_name_of(ctx, name, &file));
    NK_TRY(nk_folders_open(ctx, settings, &folders));
    NK_STORE_LOCK(ctx, folders);
    *was_there = nk_stored_exists(folders, file.text);
    return nk_stored_remove(ctx, folders, file.text);
}

static nk_status remove_orphan(nk_ctx *ctx, const nk_folders *folders, int parent, const char *name,
                               int64_t *bytes)
{
    NK_AUTO_CLOSE int folder = nk_open_private_folder(parent, name);
    int64_t count;
    nk_stored *objects;
    NK_TRY(nk_stored_list(ctx, folders, folder, &count, &objects));
    for (int64_t i = 0; i < count; i++)
        *bytes += unlinkat(folder, objects[i].file, 0) == 0 ? objects[i].size : 0;
    if (folder >= 0)
        (void)unlinkat(parent, name, AT_REMOVEDIR);
    return NK_OK;
}

static nk_status remove_orphans(nk_ctx *ctx, const nk_folders *folders, int64_t *bytes)
{
    DIR *listing = opendir(folders->disk_parent);
    if (!listing)
        return NK_OK;
    nk_status status = NK_OK;
    for (const struct dirent *entry; status == NK_OK && (entry = readdir(listing));) {
        if (nk_folders_is_orphan(entry->d_name))
            status = remove_orphan(ctx, folders, dirfd(listing), entry->d_name, bytes);
    }
    (void)closedir(listing);
    return status;
}

nk_status nk_catalog_clean(nk_ctx *ctx, const nk_store_settings *settings, int64_t *objects, int64_t *bytes)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_folders) *folders = NULL;
    *objects = *bytes = 0;
    NK_TRY(nk_folders_open(ctx, settings, &folders));
    NK_TRY(remove_orphans(ctx, folders, bytes));
    NK_STORE_LOCK(ctx, folders);
    int64_t count;
    nk_store_entry *entries;
    NK_TRY(list(ctx, folders, &count, &entries));
    for (const nk_store_entry *entry = entries; entry < entries + count; entry++) {
        nk_file_name file;
        if (entry->is_pinned)
            continue;
        NK_TRY(nk_file_name_of(ctx, entry->name, &file));
        NK_TRY(nk_stored_remove(ctx, folders, file.text));
        ++*objects;
        *bytes += entry->bytes;
    }
    return NK_OK;
}
