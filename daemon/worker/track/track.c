#include "daemon/worker/track/track.h"

#include "daemon/code/elf/tables.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/memory.h"
#include "proto/base/table.h"

struct process {
    struct address_space space;
    struct module *generated; /* null until it maps code that is no ELF file */
};

static struct table processes;

const struct address_space *track_space(uint32_t pid)
{
    static const struct address_space empty;
    const struct process *process = TABLE_FIND(&processes, pid);
    return process ? &process->space : &empty;
}

static void forget_process(uint32_t pid)
{
    struct process *process = TABLE_FIND(&processes, pid);
    if (!process)
        return;
    space_done(&process->space);
    if (process->generated) {
        process->generated->ended = true;
        module_unuse(process->generated);
    }
    table_remove(&processes, process);
}

static void on_mapping(const struct raw_mapping *raw)
{
    uint32_t pid = raw->header.thread.pid;
    struct process *process = TABLE_INSERT(&processes, pid, struct process, NULL);
    struct mapping mapping = {
        .start = raw->start, .end = raw->end, .module = module_of_mapping(raw->file, raw->path)};
    if (!mapping.module) {
        process->generated = process->generated ?: module_new_generated(pid);
        mapping.module = process->generated;
    }
    if (mapping.module->kind != MODULE_ANONYMOUS)
        mapping.bias = raw->start -
                       tables_address_of_offset(mapping.module, raw->offset, raw->end - raw->start);
    space_map(&process->space, &mapping);
}

static void on_fork(const struct raw_fork *raw)
{
    uint32_t pid = raw->header.thread.pid;
    forget_process(pid);
    struct process *child = TABLE_INSERT(&processes, pid, struct process, NULL);
    space_copy(&child->space, track_space(raw->parent));
}

static void on_rewritten(const struct raw_file *raw)
{
    struct module *module = module_of_file(raw->file);
    if (module)
        module->rewritten = true;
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
    case RAW_FILE_FORGOTTEN:
        module_forget_file(((const struct raw_file *)record)->file);
        break;
    case RAW_FILE_REWRITTEN:
        on_rewritten((const struct raw_file *)record);
        break;
    default:
        break;
    }
}
