#include "daemon/worker/analyse/queue_sources.h"

#include "daemon/code/elf/tables.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/queues.h"
#include "daemon/ipc/tracking.h"
#include "daemon/worker/analyse/queue_file.h"
#include "daemon/worker/handoff/outbox.h"
#include "proto/base/table.h"

#include <poll.h>

struct mapped_source {
    struct queue_source source;
    uint64_t time;
    uint32_t file;
};

struct process {
    struct mapped_source sources[QUEUE_SOURCES_MAX];
    size_t n_sources;
};

static struct table files;     /* what each file was found to be */
static struct table processes; /* only those that have sources */
static struct table changed;   /* pids that the capturer has yet to hear about */

static void mark_changed(uint32_t pid)
{
    TABLE_INSERT(&changed, pid, bool, NULL);
}

static void explain_limit(void)
{
    static bool explained;
    if (!explained)
        outbox_note("a process has more than %d files that name queues, and the rest are not read; "
                    "call <kperf/queue.h> from fewer libraries",
                    QUEUE_SOURCES_MAX);
    explained = true;
}

/* The latest mapping of a file stands for it. */
static void add_source(uint32_t pid, const struct mapped_source *added)
{
    struct process *process = TABLE_INSERT(&processes, pid, struct process, NULL);
    size_t i = 0;
    while (i < process->n_sources && process->sources[i].file != added->file)
        i++;
    if (i == QUEUE_SOURCES_MAX) {
        explain_limit();
        return;
    }
    if (i == process->n_sources)
        process->n_sources++;
    else if (process->sources[i].time > added->time)
        return;
    process->sources[i] = *added;
    mark_changed(pid);
}

void queue_sources_on_mapping(const struct raw_mapping *mapping)
{
    struct module *module = module_of_file(mapping->file);
    if (!module)
        return;
    bool is_new = false;
    struct queue_source *known = TABLE_INSERT(&files, mapping->file, struct queue_source, &is_new);
    if (is_new)
        *known = queue_file_inspect(module);
    if (known->kind == QUEUE_SOURCE_NONE)
        return;
    struct mapped_source added = {*known, mapping->header.time, mapping->file};
    added.source.address +=
        mapping->start -
        tables_address_of_offset(module, mapping->offset, mapping->end - mapping->start);
    add_source(mapping->header.thread.pid, &added);
}

static void drop_older_sources(uint32_t pid, uint64_t time)
{
    struct process *process = TABLE_FIND(&processes, pid);
    if (!process)
        return;
    size_t kept = 0;
    ARRAY_FOREACH (source, process->sources, process->n_sources)
        if (source->time > time)
            process->sources[kept++] = *source;
    process->n_sources = kept;
    if (kept == 0)
        table_remove(&processes, process);
    mark_changed(pid);
}

static void on_fork(const struct raw_fork *fork)
{
    drop_older_sources(fork->header.thread.pid, fork->header.time);
    const struct process *parent = TABLE_FIND(&processes, fork->parent);
    for (size_t i = 0; parent && i < parent->n_sources; i++)
        if (parent->sources[i].time <= fork->header.time)
            add_source(fork->header.thread.pid, &parent->sources[i]);
}

static void forget_file(uint32_t file)
{
    struct queue_source *known = TABLE_FIND(&files, file);
    if (known)
        table_remove(&files, known);
}

void queue_sources_on_record(const struct raw_header *record)
{
    if (record->kind == RAW_FORK)
        on_fork((const struct raw_fork *)record);
    else if (record->kind == RAW_EXEC || record->kind == RAW_PROCESS_EXIT)
        drop_older_sources(record->thread.pid, record->time);
    else if (record->kind == RAW_FILE_FORGOTTEN)
        forget_file(((const struct raw_file *)record)->file);
}

/* A name that the program gave is more exact than the libdispatch queue that it runs on. */
static struct process_queues describe(uint32_t pid)
{
    static const enum queue_source_kind order[] = {QUEUE_SOURCE_HEADER, QUEUE_SOURCE_LIBDISPATCH};
    const struct process *process = TABLE_FIND(&processes, pid);
    struct process_queues queues;
    memset(&queues, 0, sizeof(queues));
    queues.pid = pid;
    size_t count = 0;
    ARRAY_FOREACH (kind, order, ARRAY_LENGTH(order))
        for (size_t i = 0; process && i < process->n_sources; i++)
            if (process->sources[i].source.kind == *kind)
                queues.sources.each[count++] = process->sources[i].source;
    return queues;
}

/* The capturer may itself be waiting to send to this thread. */
static bool capturer_has_room(void)
{
    struct pollfd channel = {.fd = HELPER_FD_CAPTURE, .events = POLLOUT};
    return TEMP_FAILURE_RETRY(poll(&channel, 1, 0)) > 0;
}

void queue_sources_send(void)
{
    for (bool *entry; (entry = table_first(&changed)) && capturer_has_room();) {
        struct process_queues queues = describe(*(const uint32_t *)table_key(entry));
        channel_send(HELPER_FD_CAPTURE, MESSAGE_QUEUE_SOURCES, &queues, sizeof(queues), -1);
        table_remove(&changed, entry);
    }
}
