#include "daemon/capture/events/probes.h"

#include "daemon/capture/bpf/programs.h"
#include "daemon/capture/creator.h"
#include "daemon/capture/events/ask.h"
#include "daemon/capture/events/attachment.h"
#include "daemon/capture/events/tracefs.h"
#include "daemon/capture/feed.h"
#include "daemon/capture/perf/cores.h"
#include "daemon/link/proc.h"
#include "proto/util/table.h"

struct placement {
    struct probe_place place;
    struct perf_event_attr attr;   /* unless it is in a file */
    struct attachment *attachment; /* null until it is set */
    uint32_t site;
};

/* A function's entry and its return are two of these. */
struct probe {
    uint32_t debugid;
    enum event_kind kind;
    const struct event_entry *wanted_by; /* null if the configuration does not name it */
    int file;
    uint32_t word_size;
    struct placement *placements;
    size_t n_placements;
};

static const char *const programs[EVENT_KIND_COUNT] = {
    [EVENT_KIND_UPROBE] = "event_uprobe",         [EVENT_KIND_USDT] = "event_uprobe",
    [EVENT_KIND_TRACEPOINT] = "event_tracepoint", [EVENT_KIND_COUNTER] = "event_counter",
    [EVENT_KIND_WATCH] = "event_counter",
};

static struct table ids;    /* by name */
static struct table probes; /* by debug id */
static bool sites_in_use[PROBE_SITES_MAX];

static int identify(const struct event_spec *spec, uint32_t *id, struct error *error)
{
    const uint32_t *known = table_find(&ids, spec->name, strlen(spec->name));
    size_t code = table_count(&ids);
    if (!known && code > DEBUGID_CODE_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "a run can name at most %u probes; stop the session and start it again",
                         DEBUGID_CODE_MAX + 1);
    *id = known ? *known : CLASS_PROBE | spec->kind << 16 | code << 2;
    if (known)
        return 0;
    *(uint32_t *)table_insert(&ids, spec->name, strlen(spec->name), sizeof(*id), NULL) = *id;
    struct raw_probe_name raw = {.header = feed_header(RAW_PROBE_NAME, clock_now(), 0, 0),
                                 .debugid = *id};
    feed_record(&raw, offsetof(struct raw_probe_name, name), spec->name);
    return 0;
}

/* As the first process of the target sees PATH, or failing that as the creator does. */
static int open_probed_file(const char *path, struct error *error)
{
    if (path[0] != '/')
        return error_set(error, ERROR_INVALID_CONFIG, "give the file's absolute path");
    AUTO_CLOSE int proc =
        capturer.targets.count > 0 ? proc_open_pidfd(capturer.targets.items[0].pidfd) : -1;
    struct root *root = root_of_process(proc);
    int fd = creator_open(root, path);
    root_unref(root);
    if (fd == -ENOENT)
        fd = creator_open(creator_root(), path);
    return fd < 0 ? error_from_errno(error, fd, "cannot open %.1000s as a regular file", path) : fd;
}

static void add_placements(struct probe *probe, const struct probe_place *places, size_t count)
{
    probe->placements = xcalloc(count + 1, sizeof(*probe->placements));
    ARRAY_FOREACH (place, places, count)
        probe->placements[probe->n_placements++].place = *place;
}

static int find_in_file(struct probe *probe, const struct event_spec *spec, struct error *error)
{
    static struct probe_answer answer;
    bool at_return = (probe->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END;
    enum probe_question question = at_return ? QUESTION_RETURN : QUESTION_ENTRY;
    AUTO_FREE char *usdt = spec->group ? xasprintf("%s:%s", spec->group, spec->member) : NULL;
    probe->file = open_probed_file(spec->path, error);
    if (probe->file < 0 || ask_now(probe->file, usdt ? QUESTION_USDT : question,
                                   usdt ?: spec->member, &answer, error) < 0)
        return error_code(error);
    probe->word_size = answer.word_size;
    add_placements(probe, answer.places, answer.n_places);
    return 0;
}

static int find_in_kernel(struct probe *probe, const struct event_spec *spec, struct error *error)
{
    bool is_tracepoint = spec->kind == EVENT_KIND_TRACEPOINT;
    bool is_kernel_watch = spec->kind == EVENT_KIND_WATCH && !spec->attr.exclude_kernel;
    if (capturer.setup.restricted && (is_tracepoint || is_kernel_watch))
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "only a privileged user may %s; run as root, or use an event that "
                         "`kperfctl events` names",
                         is_tracepoint ? "read raw tracepoints" : "watch the kernel's memory");
    struct probe_place place = {0};
    uint64_t id = 0;
    if (is_tracepoint && tracefs_find(spec->group, spec->member, &id, place.arguments, error) < 0)
        return error_code(error);
    struct perf_event_attr each[CORE_KINDS_MAX] = {{.type = PERF_TYPE_TRACEPOINT, .config = id}};
    probe->n_placements = 1;
    if (!is_tracepoint && attachments_follow_threads())
        probe->n_placements = cores_spread(PMU_FOLDER, &spec->attr, -1, each);
    else if (!is_tracepoint)
        each[0] = spec->attr;
    probe->placements = xcalloc(probe->n_placements, sizeof(*probe->placements));
    for (size_t i = 0; i < probe->n_placements; i++)
        probe->placements[i] = (struct placement){.place = place, .attr = each[i]};
    return 0;
}

static void probe_free(struct probe *probe)
{
    ARRAY_FOREACH (placement, probe->placements, probe->n_placements) {
        if (placement->attachment)
            sites_in_use[placement->site] = false;
        attachment_free(placement->attachment);
    }
    free(probe->placements);
    close_fd(&probe->file);
    table_remove(&probes, probe);
}

static int want_probe(const struct event_entry *entry, uint32_t debugid, struct error *error)
{
    const struct event_spec *spec = &entry->spec;
    bool created = false;
    struct probe *probe = TABLE_INSERT(&probes, debugid, struct probe, &created);
    if (created)
        *probe = (struct probe){.debugid = debugid, .kind = spec->kind, .file = -1};
    probe->wanted_by = entry;
    if (!created || (spec->path ? find_in_file : find_in_kernel)(probe, spec, error) == 0)
        return 0;
    probe_free(probe);
    return error_code(error);
}

static int want_entry(const struct event_entry *entry, uint32_t *id, struct error *error)
{
    const struct event_spec *spec = &entry->spec;
    programs_want(programs[spec->kind]);
    attachments_want();
    if (identify(spec, id, error) < 0)
        return error_code(error);
    if (spec->kind != EVENT_KIND_UPROBE)
        return want_probe(entry, *id, error);
    /* An end needs its start too, for the arguments and the duration. */
    if (want_probe(entry, *id | EVENT_START, error) < 0)
        return error_code(error);
    bool wants_end = event_pattern_overlaps(&spec->pattern, DEBUGID_FUNCTION_MASK, EVENT_END);
    return wants_end ? want_probe(entry, *id | EVENT_END, error) : 0;
}

int probes_select(uint32_t *entry_ids, struct error *error)
{
    const struct events_config *events = &capturer.config->events;
    TABLE_FOREACH (struct probe, probe, &probes)
        probe->wanted_by = NULL;
    for (size_t i = 0; i < events->n_entries; i++) {
        const struct event_entry *entry = &events->entries[i];
        if (entry->spec.kind != EVENT_KIND_DEBUGID && want_entry(entry, &entry_ids[i], error) < 0)
            return event_entry_blame(entry, error);
    }
    return 0;
}

static void describe_site(const struct probe *probe, const struct placement *placement)
{
    uint32_t end_id = (probe->debugid & DEBUGID_EVENT_MASK) | EVENT_END;
    const struct probe *end = TABLE_FIND(&probes, end_id);
    struct probe_site site = {.debugid = probe->debugid,
                              .word_size = end && end->wanted_by ? probe->word_size : 0,
                              .weight = placement->attr.sample_period};
    memcpy(site.arguments, placement->place.arguments, sizeof(site.arguments));
    kernel_side->bss->event_settings.sites[placement->site] = site;
}

static int set_placement(const struct probe *probe, struct placement *placement,
                         struct error *error)
{
    const bool *unused = memchr(sites_in_use, false, sizeof(sites_in_use));
    if (!unused)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "the session's probes are in more than %d places; remove some",
                         PROBE_SITES_MAX);
    placement->site = unused - sites_in_use;
    describe_site(probe, placement);
    const char *program = programs[probe->kind];
    bool at_return = (probe->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END;
    int result = probe->file >= 0
                     ? attachment_new_uprobe(probe->file, &placement->place, at_return, program,
                                             placement->site, &placement->attachment, error)
                     : attachment_new(&placement->attr, program, placement->site,
                                      &placement->attachment, error);
    sites_in_use[placement->site] = result == 0;
    return result;
}

int probes_arm(struct error *error)
{
    /* There are only four debug registers, so the old breakpoints go before the new ones come. */
    TABLE_FOREACH (struct probe, probe, &probes)
        if (!probe->wanted_by && probe->kind == EVENT_KIND_WATCH)
            probe_free(probe);
    TABLE_FOREACH (struct probe, probe, &probes) {
        ARRAY_FOREACH (placement, probe->placements, probe->wanted_by ? probe->n_placements : 0) {
            if (placement->attachment)
                describe_site(probe, placement);
            else if (set_placement(probe, placement, error) < 0)
                return event_entry_blame(probe->wanted_by, error);
        }
    }
    return 0;
}

void probes_drop_unwanted(void)
{
    TABLE_FOREACH (struct probe, probe, &probes)
        if (!probe->wanted_by)
            probe_free(probe);
}

void probes_disarm(void)
{
    TABLE_FOREACH (struct probe, probe, &probes)
        if (event_kind_counts(probe->kind))
            probe_free(probe);
}
