#include "daemon/worker/analysis/track.h"

#include "daemon/worker/unwind/tables.h"
#include "proto/util/memory.h"
#include "proto/util/table.h"

static struct table spaces;

const struct address_space *track_space(uint32_t pid)
{
    static const struct address_space empty;
    return TABLE_FIND(&spaces, pid) ?: &empty;
}

static void forget_process(uint32_t pid)
{
    struct address_space *space = TABLE_FIND(&spaces, pid);
    if (!space)
        return;
    space_done(space);
    table_remove(&spaces, space);
}

static void on_mapping(const struct raw_mapping *raw)
{
    struct mapping mapping = {
        .start = raw->start, .end = raw->end, .module = module_of_mapping(raw->file, raw->path)};
    if (mapping.module->kind != MODULE_ANONYMOUS)
        mapping.bias = raw->start -
                       tables_address_of_offset(mapping.module, raw->offset, raw->end - raw->start);
    space_map(TABLE_INSERT(&spaces, raw->header.thread.pid, struct address_space, NULL), &mapping);
}

static void on_fork(const struct raw_fork *raw)
{
    uint32_t child = raw->header.thread.pid;
    forget_process(child);
    space_copy(TABLE_INSERT(&spaces, child, struct address_space, NULL), track_space(raw->parent));
}

void track_record(const struct raw_header *record)
{
    switch (record->kind) {
    case RAW_MAPPING:
        on_mapping((const struct raw_mapping *)record);
        break;
    case RAW_FORK:
        on_fork((const struct raw_fork *)record);
        break;
    case RAW_EXEC:
    case RAW_PROCESS_EXIT:
        forget_process(record->thread.pid);
        break;
    default:
        break;
    }
}
