#include "daemon/capturer/files/uses.h"

#include "proto/base/memory.h"

struct file_use {
    uint64_t start;
    uint64_t end;
    uint32_t file;
};

static void add(struct files *files, struct file_uses *uses, struct file_use use)
{
    files_use(files, use.file);
    *ARRAY_PUSH(uses->items, uses->count, uses->capacity) = use;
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
            add(files, uses, (struct file_use){old.start, start, old.file});
        if (old.end > end)
            add(files, uses, (struct file_use){end, old.end, old.file});
        files_unuse(files, old.file);
    }
    if (file != 0)
        add(files, uses, (struct file_use){start, end, file});
}

void uses_copy(struct files *files, struct file_uses *empty, const struct file_uses *source)
{
    ARRAY_FOREACH (use, source->items, source->count)
        add(files, empty, *use);
}

void uses_done(struct files *files, struct file_uses *uses)
{
    ARRAY_FOREACH (use, uses->items, uses->count)
        files_unuse(files, use->file);
    free(uses->items);
    *uses = (struct file_uses){0};
}
