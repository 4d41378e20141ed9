#include "proto/query/events/during.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/config/events/condition.h"

#include <sys/param.h>

struct stretch {
    uint64_t thread;
    uint64_t start;
    uint64_t end;
    uint64_t before; /* the length of all that come before it */
};

int during_parse(struct during *during, const char *text, struct error *error)
{
    struct event_spec *spec = &during->spec;
    if (event_spec_parse(text, spec, error) < 0)
        return error_code(error);
    if (spec->extras.string || event_kind_counts(spec->kind) || !event_spec_may_be_end(spec))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%.300s\" is no interval; name a signpost, a syscall or a uprobe, and "
                         "at most a condition",
                         text);
    during->nearest.wanted = spec->name;
    return 0;
}

/* The recording may be from another folder or machine, so a file is known by its last name. */
static bool names_probe(const struct event_spec *spec, const char *name)
{
    struct error ignored;
    AUTO_EVENT_SPEC struct event_spec recorded = {0};
    return event_spec_parse(name, &recorded, &ignored) == 0 && recorded.kind == spec->kind &&
           text_equal(recorded.member, spec->member) &&
           text_equal(basename(recorded.path), basename(spec->path));
}

static bool names(const struct event_spec *spec, const struct logged_event *event)
{
    if (spec->kind != EVENT_KIND_DEBUGID)
        return names_probe(spec, event->name);
    return (!spec->member || text_equal(spec->name, event->name)) &&
           event_pattern_overlaps(&spec->pattern, DEBUGID_EVENT_MASK, event->debugid);
}

static bool is_named(struct during *during, struct table *verdicts,
                     const struct logged_event *event)
{
    bool created = false;
    bool *verdict = TABLE_INSERT(verdicts, event->name, bool, &created);
    if (created) {
        *verdict = names(&during->spec, event);
        nearest_offer(&during->nearest, event->name);
    }
    return *verdict;
}

static int compare_stretches(const void *left_pointer, const void *right_pointer)
{
    const struct stretch *left = left_pointer;
    const struct stretch *right = right_pointer;
    return compare_numbers(left->thread, right->thread)
               ?: compare_numbers(left->start, right->start);
}

static void merge(struct during *during)
{
    if (during->count == 0)
        return;
    qsort(during->stretches, during->count, sizeof(struct stretch), compare_stretches);
    struct stretch *last = during->stretches;
    ARRAY_FOREACH (next, during->stretches + 1, during->count - 1) {
        if (next->thread == last->thread && next->start <= last->end) {
            last->end = MAX(last->end, next->end);
            continue;
        }
        next->before = last->before + last->end - last->start;
        *++last = *next;
    }
    during->count = last + 1 - during->stretches;
}

void during_find(struct during *during, const struct event_log *log)
{
    CLEANUP(table_done) struct table verdicts = {0};
    ARRAY_FOREACH (event, log->items, log->count) {
        if (!logged_event_is_interval(event) || event->has_moved ||
            !is_named(during, &verdicts, event))
            continue;
        uint64_t end = logged_event_end(event);
        during->n_named++;
        during->longest = MAX(during->longest, logged_event_duration(event));
        ARRAY_FOREACH (term, during->spec.pattern.terms, during->spec.pattern.n_terms)
            during->lacks_arguments |= !(event->known >> term->field & 1);
        if (condition_is_met(&during->spec.pattern, event->fields, event->known))
            *ARRAY_PUSH(during->stretches, during->count, during->capacity) = (struct stretch){
                thread_key(event->thread), end - MIN(end, logged_event_duration(event)), end};
    }
    merge(during);
}

void during_done(struct during *during)
{
    event_spec_done(&during->spec);
    free(during->stretches);
}

/* The last that starts no later than TIME on THREAD, or else on one before it; or null. */
static const struct stretch *find(const struct during *during, uint64_t thread, uint64_t time)
{
    const struct stretch wanted = {thread, time};
    size_t low = 0;
    for (size_t high = during->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_stretches(&during->stretches[middle], &wanted) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low > 0 ? &during->stretches[low - 1] : NULL;
}

bool during_contains(const struct during *during, const struct stream_thread *thread, uint64_t time)
{
    const struct stretch *found = find(during, thread_key(thread), time);
    return found && found->thread == thread_key(thread) && time <= found->end;
}

static uint64_t length_up_to(const struct during *during, uint64_t thread, uint64_t time)
{
    const struct stretch *found = find(during, thread, time);
    if (!found)
        return 0;
    return found->before + (found->thread == thread ? MIN(time, found->end) : found->end) -
           found->start;
}

uint64_t during_overlap(const struct during *during, const struct stream_thread *thread,
                        uint64_t start, uint64_t end)
{
    return length_up_to(during, thread_key(thread), end) -
           length_up_to(during, thread_key(thread), start);
}

void during_explain(struct during *during, struct buffer *out)
{
    const char *name = during->spec.name;
    if (during->n_named == 0 && !during->nearest.has_offers)
        buffer_printf(out, "no intervals were recorded; record with -F 1000 --trace '%s'", name);
    else if (during->n_named == 0)
        buffer_printf(out, "no interval of %s was recorded; %s", name,
                      nearest_describe(&during->nearest));
    else if (during->lacks_arguments)
        buffer_printf(out, "the arguments of %s were not recorded; trace its starts too", name);
    else
        buffer_printf(out,
                      "none of the %zu intervals of %s meets the condition; the longest took %s",
                      during->n_named, name, duration_format(during->longest).text);
}
