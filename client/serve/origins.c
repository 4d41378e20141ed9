#include "client/serve/origins.h"

#include "proto/base/duration.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>

#define ORIGINS_MAX 4096
/* A process can be moved to another cgroup, and its pid can be given to another. */
#define SIGHTING_LIFE SECOND
#define PROC_FILE_MAX (64 * KIB)

/* Its key in the table is each label's name and value, terminated, so an empty name ends it. */
struct origin {
    struct stream_thread thread;
};

struct process_key {
    uint64_t pid;
    const char *name;
};

struct sighting {
    const struct origin *origin;
    uint64_t time;
};

void origins_begin(struct origins *origins, struct span config)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct span key;
    struct span value;
    origins_done(origins);
    struct span_cursor labels = span_enter(span_member(config, "labels"));
    while (span_next_member(&labels, &key, &value))
        if (span_string(key, &name) && span_string(value, &text))
            memcpy(table_insert(&origins->given, name.data, name.length, text.length + 1, NULL),
                   text.data, text.length);

    struct span target = span_member(config, "target");
    if (span_string(span_member(target, "unit"), &text))
        placement_from_unit(text.data, &origins->target);
    if (span_string(span_member(target, "cgroup"), &text))
        placement_from_path(text_after(text.data, "/sys/fs/cgroup/") ?: text.data,
                            &origins->target);
}

/* The pid may be another namespace's, or have been given to another process since the sample. */
static bool is_process_of(int folder, const struct stream_thread *thread)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *task = xasprintf("task/%u", thread->tid);
    const char *name = file_text_at(folder, "comm", PROC_FILE_MAX, &text);
    return text_equal(text_after(name, thread->process), "\n") &&
           faccessat(folder, task, F_OK, 0) == 0;
}

/* Returns whether it could be read. */
static bool read_placement(const struct stream_thread *thread, struct placement *placement)
{
    AUTO_FREE char *path = xasprintf("/proc/%u", thread->pid);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || !is_process_of(folder, thread))
        return false;
    AUTO_BUFFER struct buffer text = {0};
    char *rest = file_text_at(folder, "cgroup", PROC_FILE_MAX, &text);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (text_after(line, "0::")) {
            placement_from_path(text_after(line, "0::"), placement);
            return true;
        }
    }
    return false;
}

static void append_label(struct buffer *labels, const char *name, const char *value)
{
    buffer_append(labels, name, strlen(name) + 1);
    buffer_append(labels, value, strlen(value) + 1);
}

static void append_found(const struct origins *origins, struct buffer *labels, const char *name,
                         const char *value)
{
    if (value[0] != '\0' && !table_find(&origins->given, name, strlen(name)))
        append_label(labels, name, value);
}

static const struct origin *intern(struct origins *origins, const char *process,
                                   const struct placement *placement)
{
    AUTO_BUFFER struct buffer labels = {0};
    const struct placement *target = &origins->target;
    append_found(origins, &labels, "process", process);
    append_found(origins, &labels, "unit", placement->unit[0] ? placement->unit : target->unit);
    append_found(origins, &labels, "container",
                 placement->container[0] ? placement->container : target->container);
    TABLE_FOREACH (char, value, &origins->given)
        append_label(&labels, table_key(value), value);
    return table_insert(&origins->by_labels, buffer_string(&labels), labels.length,
                        sizeof(struct origin), NULL);
}

const struct stream_thread *origins_find(struct origins *origins,
                                         const struct stream_thread *thread, uint64_t time)
{
    if (!thread)
        return &intern(origins, "", &origins->target)->thread;
    struct process_key key = {thread->pid, thread->process};
    struct sighting *last = TABLE_INSERT(&origins->sightings, key, struct sighting, NULL);
    if (last->origin && time < last->time + SIGHTING_LIFE)
        return &last->origin->thread;

    /* The last samples of a process come after it has gone, and keep the labels that it had. */
    struct placement placement = {0};
    bool is_recent = last->origin && time < last->time + 2 * SIGHTING_LIFE;
    if (read_placement(thread, &placement) || !is_recent)
        *last = (struct sighting){intern(origins, thread->process, &placement), time};
    return &last->origin->thread;
}

bool origins_are_full(const struct origins *origins)
{
    return table_count(&origins->sightings) >= ORIGINS_MAX ||
           table_count(&origins->by_labels) >= ORIGINS_MAX;
}

void origins_forget(struct origins *origins)
{
    table_done(&origins->sightings);
    table_done(&origins->by_labels);
}

void origins_done(struct origins *origins)
{
    origins_forget(origins);
    table_done(&origins->given);
    origins->target = (struct placement){0};
}

void origins_put_labels(struct pprof *pprof, struct buffer *sample, const struct sample_key *key)
{
    for (const char *name = table_key(key->thread); name[0] != '\0';) {
        const char *value = name + strlen(name) + 1;
        pprof_put_label(pprof, sample, name, value);
        name = value + strlen(value) + 1;
    }
}
