/* Tells the capturer which processes run a language, and takes in what comes of that. It looks at
 * each mapping as soon as it arrives, ahead of ordering, because a script may be over by then. */
#include "daemon/worker/analyse/analysis.h"

/* What has been said of a process, by language. */
struct told {
    struct runtime_notice notices[LANGUAGE_COUNT];
};

struct runtimes {
    struct analysis *analysis;
    struct table processes;
    struct buffer unsent; /* struct runtime_notice items */
    bool owes_echo;
};

static void send_unsent(struct runtimes *runtimes)
{
    struct analysis *analysis = runtimes->analysis;
    struct buffer *unsent = &runtimes->unsent;
    size_t size = sizeof(struct runtime_notice);
    size_t sent = 0;
    for (; sent < unsent->length && analysis_may_send(analysis); sent += size)
        channel_send(analysis->capturer, MESSAGE_RUNTIME, unsent->data + sent, size, -1);
    if (sent > 0)
        buffer_consume(unsent, sent);
    if (runtimes->owes_echo && unsent->length == 0 && analysis_may_send(analysis))
        runtimes->owes_echo = channel_send(analysis->capturer, MESSAGE_ECHO, NULL, 0, -1) < 0;
}

static void tell(struct runtimes *runtimes, const struct runtime_notice *notice)
{
    uint32_t pid = notice->ticket.pid;
    TABLE_INSERT(&runtimes->processes, pid, struct told, NULL)->notices[notice->language] = *notice;
    buffer_append(&runtimes->unsent, notice, sizeof(*notice));
}

static void on_mapping(struct runtimes *runtimes, const struct raw_mapping *mapping)
{
    struct analysis *analysis = runtimes->analysis;
    struct module *module = module_of_file(&analysis->modules, mapping->file);
    const struct runtime_facts *facts =
        module && tables_of(module)->elf ? runtime_facts(module->runtime) : NULL;
    if (!facts || !facts->is_known)
        return;
    enum language language = module->runtime.hooks->language;
    const struct told *told = TABLE_FIND(&runtimes->processes, mapping->header.thread.pid);
    if (told && told->notices[language].language == language)
        return;
    struct runtime_notice notice = {ticket_of_mapping(mapping), language, facts->needs_kernel,
                                    facts->needs_reader, facts->kernel};
    if (facts->needs_reader) {
        *TABLE_INSERT(&analysis->tracker.remotes, notice.ticket, struct remote, NULL) =
            (struct remote){-1, &analysis->outbox.notes};
        analysis->latest_reader_at = clock_now();
    }
    tell(runtimes, &notice);
}

static void forget(struct runtimes *runtimes, uint32_t pid)
{
    struct told *told = TABLE_FIND(&runtimes->processes, pid);
    if (told)
        table_remove(&runtimes->processes, told);
}

/* The kernel side passes on what it knows, but the fork may have come before it was told. */
static void on_fork(struct runtimes *runtimes, const struct raw_fork *fork)
{
    forget(runtimes, fork->header.thread.pid);
    const struct told *parent = TABLE_FIND(&runtimes->processes, fork->parent);
    for (int language = 0; parent && language < LANGUAGE_COUNT; language++) {
        struct runtime_notice notice = parent->notices[language];
        notice.ticket.pid = fork->header.thread.pid;
        notice.needs_reader = false;
        if (notice.needs_kernel)
            tell(runtimes, &notice);
    }
}

static void look_ahead(struct runtimes *runtimes, const struct raw_header *record)
{
    if (record->kind == RAW_MAPPING)
        on_mapping(runtimes, (const struct raw_mapping *)record);
    else if (record->kind == RAW_FORK)
        on_fork(runtimes, (const struct raw_fork *)record);
    else if (record->kind == RAW_EXEC || record->kind == RAW_PROCESS_EXIT)
        forget(runtimes, record->thread.pid);
}

static void on_reader(struct runtimes *runtimes, struct message *message)
{
    const struct runtime_ticket *ticket = (const struct runtime_ticket *)message->data;
    struct remote *remote = TABLE_FIND(&runtimes->analysis->tracker.remotes, *ticket);
    if (!remote || remote->was_opened)
        return;
    remote->reader = take_fd(&message->fd);
    remote->was_opened = true;
}

static void on_message(void *user, struct message *message)
{
    struct runtimes *runtimes = user;
    if (message->type == MESSAGE_RAW)
        look_ahead(runtimes, (const struct raw_header *)message->data);
    else if (message->type == MESSAGE_READER)
        on_reader(runtimes, message);
    runtimes->owes_echo |= message->type == MESSAGE_ECHO;
    send_unsent(runtimes);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct analysis *analysis = ((struct runtimes *)user)->analysis;
    if (record->kind == RAW_EXCERPT)
        excerpts_add(&analysis->join.unwinder->walk.excerpts, (const struct raw_excerpt *)record,
                     &analysis->outbox.notes);
}

static void on_watermark(void *user, uint64_t time)
{
    if (time != UINT64_MAX)
        send_unsent(user);
}

const struct analyser runtimes_analyser = {sizeof(struct runtimes), on_record, on_watermark,
                                           on_message};
