#include "daemon/capturer/bpf/events/probes.h"

#include "daemon/capturer/bpf/events/tracefs.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/files/open.h"
#include "daemon/capturer/kernel/programs.h"
#include "daemon/capturer/perf/cadence.h"
#include "daemon/capturer/perf/cores.h"
#include "daemon/host/proc.h"
#include "proto/base/table.h"
#include "proto/base/text.h"
#include "proto/config/events/valgrind.h"

/* The places of a probe that share a site, or one event in the kernel. */
struct placement {
    const struct probe_place *places;
    size_t n_places;
    struct perf_event_attr attr;   /* unless it is in a file */
    struct attachment *attachment; /* null until it is set */
    uint32_t site;
};

/* A function's calls with their ends are another of these than its calls alone. */
struct probe {
    uint32_t debugid;
    enum event_kind kind;
    const struct event_entry *wanted_by; /* null if the configuration does not name it */
    int file;
    uint32_t word_size; /* 0 unless calls are paired with their ends */
    enum calling_convention convention;
    struct probe_place *places;
    struct placement *placements;
    size_t n_placements;
};

static const char *const program_names[EVENT_KIND_COUNT] = {
    [EVENT_KIND_UPROBE] = "event_uprobe",         [EVENT_KIND_USDT] = "event_uprobe",
    [EVENT_KIND_TRACEPOINT] = "event_tracepoint", [EVENT_KIND_COUNTER] = "event_counter",
    [EVENT_KIND_WATCH] = "event_counter",
};

static int identify(struct probes *probes, const struct event_spec *spec, uint32_t *id,
                    struct error *error)
{
    const uint32_t *known = table_find(&probes->ids, spec->name, strlen(spec->name));
    size_t code = table_count(&probes->ids);
    if (!known && code > DEBUGID_CODE_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "a run can name at most %u probes; stop the session and start it again",
                         DEBUGID_CODE_MAX + 1);
    *id = known ? *known : CLASS_PROBE | spec->kind << 16 | code << 2;
    if (known)
        return 0;
    *(uint32_t *)table_insert(&probes->ids, spec->name, strlen(spec->name), sizeof(*id), NULL) =
        *id;
    struct raw_probe_name raw = {.header = feed_header(RAW_PROBE_NAME, clock_now(), 0, 0),
                                 .debugid = *id};
    feed_record(probes->capturer, &raw, offsetof(struct raw_probe_name, name), spec->name);
    return 0;
}

/* As the first process of the target sees PATH, or failing that as the creator does. The caller
 * releases *ROOT. */
static int open_probed_file(struct probes *probes, const char *path, struct root **root,
                            struct error *error)
{
    if (path[0] != '/')
        return error_set(error, ERROR_INVALID_CONFIG, "give the file's absolute path");
    AUTO_CLOSE int proc = probes->capturer->targets.count > 0
                              ? proc_open_pidfd(probes->capturer->targets.items[0].pidfd)
                              : -1;
    *root = root_of_process(probes->capturer->roots, proc);
    int fd = creator_open(probes->capturer, *root, path);
    if (fd == -ENOENT) {
        root_unref(*root);
        *root = root_ref(creator_root(probes->capturer));
        fd = creator_open(probes->capturer, *root, path);
    }
    return fd < 0 ? error_from_errno(error, fd, "cannot open %.1000s as a regular file", path) : fd;
}

/* Of two probes in one place, the kernel runs the later first. */
static int compare_places(const void *left, const void *right)
{
    return (int)((const struct probe_place *)right)->role -
           (int)((const struct probe_place *)left)->role;
}

static bool are_alike(const struct probe_place *left, const struct probe_place *right)
{
    return left->role == right->role &&
           memcmp(left->arguments, right->arguments, sizeof(left->arguments)) == 0;
}

static void add_placements(struct probe *probe, const struct probe_answer *answer)
{
    probe->places = xcopy(answer->places, answer->n_places * sizeof(*answer->places));
    probe->placements = xcalloc(answer->n_places, sizeof(*probe->placements));
    qsort(probe->places, answer->n_places, sizeof(*probe->places), compare_places);
    ARRAY_FOREACH (place, probe->places, answer->n_places) {
        if (place == probe->places || !are_alike(place - 1, place))
            probe->placements[probe->n_placements++].places = place;
        probe->placements[probe->n_placements - 1].n_places++;
        if (place->role == ROLE_RESTART || (probe->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END)
            probe->word_size = answer->word_size;
    }
    probe->convention = answer->convention;
}

static int find_in_file(struct probes *probes, struct probe *probe, const struct event_spec *spec,
                        struct error *error)
{
    struct probe_answer answer;
    bool at_return = (probe->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END;
    enum probe_question question = at_return ? QUESTION_RETURN : QUESTION_ENTRY;
    AUTO_FREE char *usdt = spec->group ? xasprintf("%s:%s", spec->group, spec->member) : NULL;
    struct root *root = NULL;
    probe->file = open_probed_file(probes, spec->path, &root, error);
    int result = probe->file < 0
                     ? probe->file
                     : ask_now(probes->asker, probe->file, root, usdt ? QUESTION_USDT : question,
                               usdt ?: spec->member, &answer, error);
    root_unref(root);
    if (result == 0)
        add_placements(probe, &answer);
    return result;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static size_t split_clock(struct perf_event_attr each[2])
{
    struct cadence cadence = cadence_slower(each[0].sample_period);
    each[1] = each[0];
    each[0].sample_period = cadence.main;
    each[1].sample_period = cadence.extra;
    return 2;
}

static int find_in_kernel(struct probes *probes, struct probe *probe, const struct event_spec *spec,
                          struct error *error)
{
    bool is_tracepoint = spec->kind == EVENT_KIND_TRACEPOINT;
    bool is_kernel_watch = spec->kind == EVENT_KIND_WATCH && !spec->attr.exclude_kernel;
    if (probes->capturer->setup.restricted && (is_tracepoint || is_kernel_watch))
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
    if (!is_tracepoint && attachments_follow_threads(probes->attachments))
        probe->n_placements = cores_spread(PMU_FOLDER, &spec->attr, -1, each);
    else if (!is_tracepoint)
        each[0] = spec->attr;
    if (!is_tracepoint && is_clock(&spec->attr))
        probe->n_placements = split_clock(each);
    probe->places = xcopy(&place, sizeof(place));
    probe->placements = xcalloc(probe->n_placements, sizeof(*probe->placements));
    for (size_t i = 0; i < probe->n_placements; i++)
        probe->placements[i] = (struct placement){probe->places, 1, each[i]};
    return 0;
}

static struct probe_site *site_of(struct probes *probes, const struct placement *placement)
{
    return &probes->capturer->kernel_side->bss->event_settings.sites[placement->site];
}

static void report_unfinished(struct probes *probes, const struct probe *probe)
{
    int64_t count = 0;
    if ((probe->debugid & DEBUGID_FUNCTION_MASK) != EVENT_END)
        return;
    ARRAY_FOREACH (placement, probe->placements, probe->n_placements) {
        int64_t n_calls = placement->attachment ? (int64_t)site_of(probes, placement)->n_calls : 0;
        count += placement->places->role == ROLE_CALL ? n_calls : -n_calls;
    }
    struct raw_unfinished raw = {.header = feed_header(RAW_UNFINISHED, clock_now(), 0, 0),
                                 .count = count,
                                 .debugid = probe->debugid};
    if (count > 0)
        feed_record(probes->capturer, &raw, sizeof(raw), NULL);
}

static void probe_free(struct probes *probes, struct probe *probe)
{
    report_unfinished(probes, probe);
    ARRAY_FOREACH (placement, probe->placements, probe->n_placements) {
        if (placement->attachment)
            probes->sites_in_use[placement->site] = false;
        attachment_free(placement->attachment);
    }
    free(probe->placements);
    free(probe->places);
    close_fd(&probe->file);
    table_remove(&probes->by_id, probe);
}

static int want_probe(struct probes *probes, const struct event_entry *entry, uint32_t debugid,
                      struct error *error)
{
    const struct event_spec *spec = &entry->spec;
    bool created = false;
    struct probe *probe = TABLE_INSERT(&probes->by_id, debugid, struct probe, &created);
    if (created)
        *probe = (struct probe){.debugid = debugid, .kind = spec->kind, .file = -1};
    probe->wanted_by = entry;
    if (!created || (spec->path ? find_in_file(probes, probe, spec, error)
                                : find_in_kernel(probes, probe, spec, error)) == 0)
        return 0;
    probe_free(probes, probe);
    return error_code(error);
}

static bool is_end_wanted(struct probes *probes, const char *name)
{
    const struct events_config *events = &probes->capturer->config->events;
    ARRAY_FOREACH (entry, events->entries, events->n_entries)
        if (text_equal(entry->spec.name, name) &&
            event_pattern_overlaps(&entry->spec.pattern, DEBUGID_FUNCTION_MASK, EVENT_END))
            return true;
    return false;
}

static int want_entry(struct probes *probes, const struct event_entry *entry, uint32_t *id,
                      struct error *error)
{
    const struct event_spec *spec = &entry->spec;
    programs_want(probes->capturer->programs, program_names[spec->kind]);
    attachments_want(probes->attachments);
    if (identify(probes, spec, id, error) < 0)
        return error_code(error);
    if (spec->kind != EVENT_KIND_UPROBE)
        return want_probe(probes, entry, *id, error);
    return want_probe(probes, entry,
                      *id | (is_end_wanted(probes, spec->name) ? EVENT_END : EVENT_START), error);
}

int probes_select(struct probes *probes, uint32_t *entry_ids, struct error *error)
{
    const struct events_config *events = &probes->capturer->config->events;
    if (events->probes_everywhere && probes->capturer->setup.restricted)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "probe_everywhere would touch other users' processes; remove it, or run "
                         "as root");
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        probe->wanted_by = NULL;
    for (size_t i = 0; i < events->n_entries; i++) {
        const struct event_entry *entry = &events->entries[i];
        if (entry->spec.kind != EVENT_KIND_DEBUGID &&
            want_entry(probes, entry, &entry_ids[i], error) < 0)
            return event_entry_blame(entry, error);
    }
    return 0;
}

static uint32_t debugid_of(const struct probe *probe, const struct placement *placement)
{
    enum probe_role role = placement->places->role;
    if (role == ROLE_EVENT)
        return probe->debugid;
    bool ends = role == ROLE_COMEBACK || role == ROLE_RETURN;
    return (probe->debugid & DEBUGID_EVENT_MASK) | (ends ? EVENT_END : EVENT_START);
}

static int set_placement(struct probes *probes, const struct probe *probe,
                         struct placement *placement, struct error *error)
{
    if (probe->file >= 0 && files_any_in_use(probes->capturer->files, valgrind_is))
        return valgrind_refuse(error);
    const bool *unused = memchr(probes->sites_in_use, false, sizeof(probes->sites_in_use));
    if (!unused)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "the session's probes have more than %d kinds of place; remove some",
                         PROBE_SITES_MAX);
    placement->site = unused - probes->sites_in_use;
    struct probe_site *site = site_of(probes, placement);
    *site = (struct probe_site){.role = placement->places->role,
                                .word_size =
                                    placement->places->role == ROLE_EVENT ? 0 : probe->word_size,
                                .convention = probe->convention,
                                .weight = probe->wanted_by->spec.attr.sample_period};
    memcpy(site->arguments, placement->places->arguments, sizeof(site->arguments));
    const char *program = program_names[probe->kind];
    int result = probe->file >= 0
                     ? attachment_new_uprobe(probes->attachments, probe->file, placement->places,
                                             placement->n_places, program, placement->site,
                                             &placement->attachment, error)
                     : attachment_new(probes->attachments, &placement->attr, program,
                                      placement->site, &placement->attachment, error);
    probes->sites_in_use[placement->site] = result == 0;
    return result;
}

int probes_arm(struct probes *probes, struct error *error)
{
    /* There are only four debug registers, so the old breakpoints go before the new ones come. */
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        if (!probe->wanted_by && probe->kind == EVENT_KIND_WATCH)
            probe_free(probes, probe);
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        ARRAY_FOREACH (placement, probe->placements, probe->wanted_by ? probe->n_placements : 0)
            if (!placement->attachment && set_placement(probes, probe, placement, error) < 0)
                return event_entry_blame(probe->wanted_by, error);
    /* Only now, so that no call starts before its end can be seen. */
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        ARRAY_FOREACH (placement, probe->placements, probe->n_placements)
            if (placement->attachment)
                site_of(probes, placement)->debugid =
                    probe->wanted_by ? debugid_of(probe, placement) : 0;
    return 0;
}

void probes_drop_unwanted(struct probes *probes)
{
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        if (!probe->wanted_by)
            probe_free(probes, probe);
}

void probes_disarm(struct probes *probes)
{
    TABLE_FOREACH (struct probe, probe, &probes->by_id)
        if (event_kind_counts(probe->kind))
            probe_free(probes, probe);
        else
            report_unfinished(probes, probe);
}
