/* Keeps the capturer told of where each process's threads name their queues. Mappings arrive ahead
 * of ordering, so that a new process is labelled at once; forks and execs come later, in order, and
 * apply only to the mappings that are older than they are. */
#include "daemon/code/elf/tables.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/queues.h"
#include "daemon/ipc/tracking.h"
#include "daemon/worker/analyse/analysis.h"
#include "daemon/worker/analyse/queue_file.h"
#include "daemon/worker/handoff/outbox.h"
#include "proto/base/table.h"

struct mapped_source {
    struct queue_source source;
    uint64_t time;
    uint32_t file;
};

struct process {
    struct mapped_source sources[QUEUE_SOURCES_MAX];
    size_t n_sources;
};

struct queues {
    struct analysis *analysis;
    struct table files;     /* what each file was found to be */
    struct table processes; /* only those that have sources */
    struct table changed;   /* pids that the capturer has yet to hear about */
};

static void mark_changed(struct queues *queues, uint32_t pid)
{
    TABLE_INSERT(&queues->changed, pid, bool, NULL);
}

/* The latest mapping of a file stands for it. */
static void add_source(struct queues *queues, uint32_t pid, const struct mapped_source *added)
{
    struct process *process = TABLE_INSERT(&queues->processes, pid, struct process, NULL);
    size_t i = 0;
    while (i < process->n_sources && process->sources[i].file != added->file)
        i++;
    if (i == QUEUE_SOURCES_MAX) {
        notes_add(&queues->analysis->outbox.notes,
                  "a process has more than %d files that name queues, and the rest are not read; "
                  "call <kperf/queue.h> from fewer libraries",
                  QUEUE_SOURCES_MAX);
        return;
    }
    if (i == process->n_sources)
        process->n_sources++;
    else if (process->sources[i].time > added->time)
        return;
    process->sources[i] = *added;
    mark_changed(queues, pid);
}

static void on_mapping(struct queues *queues, const struct raw_mapping *mapping)
{
    struct module *module = module_of_file(&queues->analysis->modules, mapping->file);
    if (!module)
        return;
    bool is_new = false;
    struct queue_source *known =
        TABLE_INSERT(&queues->files, mapping->file, struct queue_source, &is_new);
    if (is_new)
        *known = queue_file_inspect(&queues->analysis->outbox.notes, module);
    if (known->kind == QUEUE_SOURCE_NONE)
        return;
    struct mapped_source added = {*known, mapping->header.time, mapping->file};
    added.source.address +=
        mapping->start -
        tables_address_of_offset(tables_of(module), mapping->offset, mapping->end - mapping->start);
    add_source(queues, mapping->header.thread.pid, &added);
}

static void drop_older_sources(struct queues *queues, uint32_t pid, uint64_t time)
{
    struct process *process = TABLE_FIND(&queues->processes, pid);
    if (!process)
        return;
    size_t kept = 0;
    ARRAY_FOREACH (source, process->sources, process->n_sources)
        if (source->time > time)
            process->sources[kept++] = *source;
    process->n_sources = kept;
    if (kept == 0)
        table_remove(&queues->processes, process);
    mark_changed(queues, pid);
}

static void on_fork(struct queues *queues, const struct raw_fork *fork)
{
    drop_older_sources(queues, fork->header.thread.pid, fork->header.time);
    const struct process *parent = TABLE_FIND(&queues->processes, fork->parent);
    for (size_t i = 0; parent && i < parent->n_sources; i++)
        if (parent->sources[i].time <= fork->header.time)
            add_source(queues, fork->header.thread.pid, &parent->sources[i]);
}

static void forget_file(struct queues *queues, uint32_t file)
{
    struct queue_source *known = TABLE_FIND(&queues->files, file);
    if (known)
        table_remove(&queues->files, known);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct queues *queues = user;
    if (record->kind == RAW_FORK)
        on_fork(queues, (const struct raw_fork *)record);
    else if (record->kind == RAW_EXEC || record->kind == RAW_PROCESS_EXIT)
        drop_older_sources(queues, record->thread.pid, record->time);
    else if (record->kind == RAW_FILE_FORGOTTEN)
        forget_file(queues, ((const struct raw_file *)record)->file);
}

/* A name that the program gave is more exact than the libdispatch queue that it runs on. */
static struct process_queues describe(struct queues *queues, uint32_t pid)
{
    static const enum queue_source_kind order[] = {QUEUE_SOURCE_HEADER, QUEUE_SOURCE_LIBDISPATCH};
    const struct process *process = TABLE_FIND(&queues->processes, pid);
    struct process_queues told;
    memset(&told, 0, sizeof(told));
    told.pid = pid;
    size_t count = 0;
    ARRAY_FOREACH (kind, order, ARRAY_LENGTH(order))
        for (size_t i = 0; process && i < process->n_sources; i++)
            if (process->sources[i].source.kind == *kind)
                told.sources.each[count++] = process->sources[i].source;
    return told;
}

static void send_changes(struct queues *queues)
{
    for (bool *entry;
         (entry = table_first(&queues->changed)) && analysis_may_send(queues->analysis);) {
        struct process_queues told = describe(queues, *(const uint32_t *)table_key(entry));
        channel_send(queues->analysis->capturer, MESSAGE_QUEUE_SOURCES, &told, sizeof(told), -1);
        table_remove(&queues->changed, entry);
    }
}

static void on_watermark(void *user, uint64_t time)
{
    struct queues *queues = user;
    if (time != UINT64_MAX)
        send_changes(queues);
}

static void on_message(void *user, struct message *message)
{
    struct queues *queues = user;
    if (message->type != MESSAGE_QUEUE_MAPPING)
        return;
    on_mapping(queues, (const struct raw_mapping *)message->data);
    send_changes(queues);
}

const struct analyser queues_analyser = {sizeof(struct queues), on_record, on_watermark,
                                         on_message};
