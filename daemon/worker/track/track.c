#include "daemon/worker/track/track.h"

#include "daemon/code/elf/tables.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/table.h"

#include <sys/param.h>

struct process {
    struct address_space space;
    struct module *generated; /* null until it maps code that is no ELF file */
};

const struct address_space *track_space(const struct tracker *tracker, uint32_t pid)
{
    static const struct address_space empty;
    const struct process *process = TABLE_FIND(&tracker->processes, pid);
    return process ? &process->space : &empty;
}

static void forget_process(struct tracker *tracker, uint32_t pid)
{
    struct process *process = TABLE_FIND(&tracker->processes, pid);
    if (!process)
        return;
    space_done(&process->space);
    if (process->generated) {
        process->generated->ended = true;
        module_unuse(process->generated);
    }
    table_remove(&tracker->processes, process);
}

/* The first of a language in a process counts. The remote of any other is closed. */
static void attach_runtime(struct tracker *tracker, struct address_space *space,
                           const struct raw_mapping *raw, const struct mapping *mapping)
{
    struct runtime_binding file = mapping->module->runtime;
    const struct runtime_facts *facts = runtime_facts(file);
    struct runtime_ticket ticket = ticket_of_mapping(raw);
    struct remote *remote = TABLE_FIND(&tracker->remotes, ticket);
    if (remote && remote->is_claimed)
        return;
    if (facts && facts->is_known && !space->attached[file.hooks->language] &&
        facts->needs_reader == (remote != NULL)) {
        space->attached[file.hooks->language] = XNEW(
            struct attachment, file.hooks, file.hooks->attach(file.state, mapping->bias, remote),
            remote, &tracker->remotes, 1);
        if (remote)
            remote->is_claimed = true;
    } else if (remote) {
        remote_done(remote);
        table_remove(&tracker->remotes, remote);
    }
}

static void on_mapping(struct tracker *tracker, const struct raw_mapping *raw)
{
    uint32_t pid = raw->header.thread.pid;
    struct process *process = TABLE_INSERT(&tracker->processes, pid, struct process, NULL);
    struct mapping mapping = {.start = raw->start,
                              .end = raw->end,
                              .module = module_of_mapping(tracker->modules, raw->file, raw->path)};
    if (!mapping.module) {
        process->generated = process->generated ?: module_new_generated(tracker->modules, pid);
        mapping.module = process->generated;
    }
    uint64_t offset = raw->offset;
    if (mapping.module->kind == MODULE_FILE && !tables_of(mapping.module)->elf)
        mapping.module = module_of_member(tracker->modules, mapping.module, &offset);
    if (mapping.module->kind != MODULE_ANONYMOUS)
        mapping.bias = raw->start - tables_address_of_offset(tables_of(mapping.module), offset,
                                                             raw->end - raw->start);
    space_map(&process->space, &mapping);
    attach_runtime(tracker, &process->space, raw, &mapping);
}

/* The part of the range where the file has its code, if any, is that code. */
static void on_copied_code(struct tracker *tracker, const struct raw_copied_code *raw)
{
    struct process *process = TABLE_FIND(&tracker->processes, raw->header.thread.pid);
    struct mapping mapping = {.module = module_of_file(tracker->modules, raw->file)};
    const struct unwind_tables *tables =
        process && mapping.module ? tables_of(mapping.module) : NULL;
    const GElf_Phdr *anchor =
        tables ? tables_find_segment(tables, raw->anchor_offset, raw->anchor_is_code) : NULL;
    if (!anchor)
        return;
    mapping.bias = raw->anchor_start - (raw->anchor_offset + anchor->p_vaddr - anchor->p_offset);
    ARRAY_FOREACH (load, tables->loads, tables->n_loads) {
        mapping.start = MAX(raw->start, mapping.bias + load->p_vaddr);
        mapping.end = MIN(raw->end, mapping.bias + load->p_vaddr + load->p_filesz);
        if ((load->p_flags & PF_X) && mapping.start < mapping.end)
            space_map(&process->space, &mapping);
    }
}

static void on_fork(struct tracker *tracker, const struct raw_fork *raw)
{
    uint32_t pid = raw->header.thread.pid;
    forget_process(tracker, pid);
    struct process *child = TABLE_INSERT(&tracker->processes, pid, struct process, NULL);
    space_copy(&child->space, track_space(tracker, raw->parent));
}

static void on_rewritten(struct tracker *tracker, const struct raw_file *raw)
{
    struct module *module = module_of_file(tracker->modules, raw->file);
    if (module)
        module_mark_rewritten(module);
}

void track_record(struct tracker *tracker, const struct raw_header *record)
{
    switch (record->kind) {
    case RAW_MAPPING:
        on_mapping(tracker, (const struct raw_mapping *)record);
        break;
    case RAW_COPIED_CODE:
        on_copied_code(tracker, (const struct raw_copied_code *)record);
        break;
    case RAW_WRITES_MAP:
        TABLE_INSERT(&tracker->processes, record->thread.pid, struct process, NULL)
            ->space.writes_map = true;
        break;
    case RAW_FORK:
        on_fork(tracker, (const struct raw_fork *)record);
        break;
    case RAW_EXEC:
    case RAW_PROCESS_EXIT:
        forget_process(tracker, record->thread.pid);
        break;
    case RAW_FILE_FORGOTTEN:
        module_forget_file(tracker->modules, ((const struct raw_file *)record)->file);
        break;
    case RAW_FILE_REWRITTEN:
        on_rewritten(tracker, (const struct raw_file *)record);
        break;
    default:
        break;
    }
}
