#include "daemon/capturer/files/uses.h"

#include "proto/base/memory.h"

struct file_use {
    uint64_t start;
    uint64_t end;
    uint32_t file;
};

void uses_add(struct files *files, struct file_uses *uses, uint64_t start, uint64_t end,
              uint32_t file)
{
    struct file_use use = {start, end, file};
    ARRAY_FOREACH (old, uses->items, uses->count)
        if (old->file == file && old->start == start && old->end == end)
            return;
    files_use(files, file);
    *ARRAY_PUSH(uses->items, uses->count, uses->capacity) = use;
}

bool uses_overlap(const struct file_uses *uses, uint64_t start, uint64_t end)
{
    ARRAY_FOREACH (use, uses->items, uses->count)
        if (use->start < end && start < use->end)
            return true;
    return false;
}

void uses_map(struct files *files, struct file_uses *uses, uint64_t start, uint64_t end,
              uint32_t file)
{
    for (size_t i = uses->count; i-- > 0;) {
        struct file_use old = uses->items[i];
        if (old.end <= start || old.start >= end)
            continue;
        uses->items[i] = uses->items[--uses->count];
        if (old.start < start)
            uses_add(files, uses, old.start, start, old.file);
        if (old.end > end)
            uses_add(files, uses, end, old.end, old.file);
        files_unuse(files, old.file);
    }
    if (file != 0)
        uses_add(files, uses, start, end, file);
}

void uses_copy(struct files *files, struct file_uses *empty, const struct file_uses *source)
{
    *empty = (struct file_uses){xcopy(source->items, source->count * sizeof(*source->items)),
                                source->count, source->count};
    ARRAY_FOREACH (use, empty->items, empty->count)
        files_use(files, use->file);
}

void uses_done(struct files *files, struct file_uses *uses)
{
    ARRAY_FOREACH (use, uses->items, uses->count)
        files_unuse(files, use->file);
    free(uses->items);
    *uses = (struct file_uses){0};
}
