#include "proto/query/selection.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/label.h"
#include "proto/query/symbols.h"

#include <sys/param.h>

struct frame_matches {
    const char *label; /* for which they were found, since a frame can be renamed */
    unsigned patterns; /* a bit for each */
};

static const struct {
    const char *option;
    const char *noun;
    const char *hint;
} criteria[CRITERION_COUNT] = {
    [CRITERION_FOCUS] = {"focus", "function"},
    [CRITERION_IGNORE] = {"ignore", "function"},
    [CRITERION_PID] = {"pid", "process", "`kperfctl report --by process` lists them"},
    [CRITERION_PROCESS] = {"process", "process", "`kperfctl report --by process` lists them"},
    [CRITERION_THREAD] = {"thread", "thread", "`kperfctl report --by thread` lists them"},
    [CRITERION_QUEUE] = {"queue", "queue",
                         "`kperfctl report --by queue` lists those that --take dispatch recorded"},
    [CRITERION_MEASURE] = {"measure", "measure", "`kperfctl report` shows each"},
};

int selection_init(struct selection *selection, const struct filter *filter, struct error *error)
{
    const char *wanted[CRITERION_COUNT] = {filter->focus,   filter->ignore, filter->pid,
                                           filter->process, filter->thread, filter->queue,
                                           filter->measure};
    selection->filter = *filter;
    for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        selection->searches[criterion].nearest.wanted = wanted[criterion];
        if (criterion < CRITERION_PATTERNS && wanted[criterion] &&
            pattern_new(wanted[criterion], &selection->patterns[criterion], error) < 0 &&
            !strstr(wanted[criterion], "<" LABEL_ELLIPSIS ">"))
            return error_prefix(error, "%s", criteria[criterion].option);
    }
    if (filter->during && during_parse(&selection->during, filter->during, error) < 0)
        return error_prefix(error, "during");
    return 0;
}

void selection_done(struct selection *selection)
{
    ARRAY_FOREACH (pattern, selection->patterns, CRITERION_PATTERNS)
        pattern_free(*pattern);
    free(selection->frames);
    sieve_done(&selection->sieve);
    during_done(&selection->during);
    buffer_done(&selection->remarks);
}

static int place_window(struct selection *selection, const struct coverage *coverage,
                        struct error *error)
{
    struct filter *filter = &selection->filter;
    const struct chronology *chronology = &coverage->chronology;
    struct window *window = &selection->window;
    if (coverage->n_sessions > 1)
        return error_set(error, ERROR_UNSUPPORTED,
                         "these are %zu recordings joined, whose times each start at 0; give one",
                         coverage->n_sessions);
    if (window_resolve(chronology, &filter->start, &filter->end, window, error) < 0)
        return error_code(error);
    filter->from = window->from > chronology->first ? window->from : 0;
    filter->to = window->to < chronology->last ? window->to : 0;
    selection->is_placed = true;
    return 0;
}

static void remark_on_excess(struct selection *selection, const struct moment *moment,
                             const char *where)
{
    buffer_printf(&selection->remarks, "%s %s is %s of the data, which run from %s%c", moment->name,
                  moment->text, where, selection->range.text, '\0');
}

int selection_settle(struct selection *selection, const struct coverage *coverage,
                     struct error *error)
{
    const struct filter *filter = &selection->filter;
    const struct chronology *chronology = &coverage->chronology;
    struct window *window = &selection->window;
    if (!selection_is_settled(selection) && place_window(selection, coverage, error) < 0)
        return error_code(error);
    window->to = MIN(filter->to ?: UINT64_MAX, chronology->last);
    window->from = MIN(MAX(filter->from, chronology->first), window->to);
    selection->covered =
        window->to - window->from - coverage_missing(coverage, window->from, window->to);
    selection->range = chronology_describe(chronology, chronology->first, chronology->last);
    buffer_clear(&selection->remarks);
    if (window->starts_early)
        remark_on_excess(selection, &filter->start, "before the start");
    if (window->ends_late)
        remark_on_excess(selection, &filter->end, "past the end");
    coverage_explain(coverage, window->from, window->to, &selection->remarks);
    return 0;
}

/* Notes whether the thing called NAME has met CRITERION, and returns that. NAME may be null. */
static bool note(struct selection *selection, enum criterion criterion, bool is_met,
                 const char *name)
{
    struct search *search = &selection->searches[criterion];
    search->is_met |= is_met;
    if (!search->is_met && name && name != search->last)
        label_offer(&search->nearest, name);
    search->last = name;
    return is_met;
}

static bool accepts_thread(struct selection *selection, const struct stream_thread *thread)
{
    const struct filter *filter = &selection->filter;
    bool is_kept =
        note(selection, CRITERION_PID, filter_names_number(filter->pid, thread->pid), NULL);
    is_kept &= note(selection, CRITERION_PROCESS,
                    filter_names_task(filter->process, thread->process), thread->process);
    is_kept &= note(selection, CRITERION_THREAD,
                    filter_names_task(filter->thread, thread->comm) ||
                        filter_names_number(filter->thread, thread->tid),
                    thread->comm);
    selection->has_seen = true;
    return is_kept;
}

/* A name that is written out as it is shown matches itself, whatever signs it has. */
static unsigned match_name(struct selection *selection, const char *name)
{
    unsigned matches = 0;
    for (int criterion = 0; criterion < CRITERION_PATTERNS; criterion++) {
        struct pattern *pattern = selection->patterns[criterion];
        const char *text = selection->searches[criterion].nearest.wanted;
        if (text &&
            note(selection, criterion,
                 label_abbreviates(text, name) || (pattern && pattern_matches(pattern, name)),
                 name))
            matches |= 1U << criterion;
    }
    allowance_spend(selection->allowance, ACCOUNT_STACKS, (double)strlen(name));
    return matches;
}

static unsigned match_stack(struct selection *selection, const struct stream_stack *stack)
{
    unsigned matches = 0;
    stack = sieve_apply(&selection->sieve, stack, selection->allowance);
    if (!stack || !allowance_spend(selection->allowance, ACCOUNT_STACKS, stack->n_frames))
        return 0;
    for (struct stack_cursor at = stack_begin(stack); at.depth > stack->n_async;) {
        uint32_t index = stack_next_index(&at);
        const char *label = frame_label(stack->frames->items[index]);
        while (selection->n_frames <= index)
            *ARRAY_PUSH(selection->frames, selection->n_frames, selection->frames_capacity) =
                (struct frame_matches){0};
        if (selection->frames[index].label != label)
            selection->frames[index] = (struct frame_matches){label, match_name(selection, label)};
        matches |= selection->frames[index].patterns;
    }
    return matches;
}

static bool accepts_stacks(struct selection *selection, const struct sample_key *key)
{
    if (!filter_needs_stacks(&selection->filter))
        return true;
    unsigned matches = 0;
    struct path_part parts[PATH_PARTS];
    path_of(key, parts);
    ARRAY_FOREACH (part, parts, PATH_PARTS)
        matches |= match_stack(selection, part->stack) |
                   (part->made_up ? match_name(selection, part->made_up->function) : 0);
    return !(matches >> CRITERION_IGNORE & 1) &&
           (!selection->filter.focus || (matches >> CRITERION_FOCUS & 1));
}

bool selection_accepts_key(struct selection *selection, const struct sample_key *key)
{
    const struct filter *filter = &selection->filter;
    bool is_kept = accepts_thread(selection, key->thread);
    is_kept &= accepts_stacks(selection, key);
    is_kept &= note(selection, CRITERION_QUEUE, filter_names_queue(filter->queue, key->queue),
                    key->queue ? key->queue->name : NULL);
    is_kept &= note(selection, CRITERION_MEASURE,
                    !filter->measure || text_equal(filter->measure, key->measure->name),
                    key->measure->name);
    is_kept &= filter->state != (key->off_cpu ? FILTER_ON_CPU : FILTER_OFF_CPU);
    selection->has_kept |= is_kept && !filter_needs_times(filter);
    return is_kept;
}

static bool accepts_range(struct selection *selection, uint64_t end, uint64_t length)
{
    bool is_inside = filter_accepts_time(&selection->filter, end, length);
    selection->latest = MAX(selection->latest, end);
    selection->has_seen_time |= is_inside;
    return is_inside;
}

bool selection_cut_sample(struct selection *selection, struct sample *sample)
{
    const struct filter *filter = &selection->filter;
    uint64_t length = sample->key.off_cpu && sample->key.measure->is_time ? sample->weight : 0;
    bool is_kept = accepts_range(selection, sample->time, length);
    if (is_kept && length > 0 && filter_needs_times(filter)) {
        uint64_t start = MAX(sample->time - MIN(sample->time, length), filter->from);
        sample->time = MIN(sample->time, filter->to ?: UINT64_MAX);
        sample->weight = filter->during ? during_overlap(&selection->during, sample->key.thread,
                                                         start, sample->time)
                                        : sample->time - start;
        is_kept = sample->weight > 0;
    } else if (is_kept && filter->during) {
        is_kept = during_contains(&selection->during, sample->key.thread, sample->time);
    }
    selection->has_kept |= is_kept;
    return is_kept;
}

/* Something that lasts is kept whole, if its middle is inside an interval. */
static bool accepts_whole(struct selection *selection, const struct sample_key *where, uint64_t end,
                          uint64_t length)
{
    bool is_kept = accepts_thread(selection, where->thread);
    is_kept &= accepts_range(selection, end, length);
    is_kept &= accepts_stacks(selection, where);
    if (is_kept && selection->filter.during)
        is_kept = during_contains(&selection->during, where->thread, end - MIN(end, length) / 2);
    selection->has_kept |= is_kept;
    return is_kept;
}

bool selection_accepts_stall(struct selection *selection, const struct stall *stall)
{
    return accepts_whole(selection, &stall->where, stall->time, stall->duration);
}

bool selection_accepts_event(struct selection *selection, const struct logged_event *event)
{
    return accepts_whole(selection, &(struct sample_key){event->thread}, logged_event_end(event),
                         logged_event_duration(event));
}

bool selection_accepts_record(struct selection *selection, const struct stream_record *record)
{
    if (record->type == RECORD_FORGET || record->type == RECORD_SESSION)
        selection->n_frames = 0;
    if (record_gap(record) > 0)
        return filter_accepts_time(&selection->filter, record->time - 1, record_gap(record) - 1);
    if (!filter_chooses(&selection->filter) || !record->thread)
        return true;
    const struct sample_key where = {record->thread, .ustack = record->ustack,
                                     .kstack = record->kstack};
    uint64_t length =
        record->type == RECORD_STALL ? span_uint(span_member(record->json, "duration")) : 0;
    return accepts_whole(selection, &where, record->time, length);
}

int selection_check(const struct selection *selection, struct error *error)
{
    for (int criterion = 0; criterion < CRITERION_PATTERNS; criterion++)
        if (pattern_has_given_up(selection->patterns[criterion]))
            return error_set(
                error, ERROR_LIMIT_EXCEEDED,
                "%s: the regular expression takes over %d steps on one name; simplify it",
                criteria[criterion].option, PATTERN_STEPS_MAX);
    return 0;
}

static void explain_criterion(enum criterion criterion, struct nearest *nearest, struct buffer *out)
{
    buffer_printf(out, "no %s matches --%s \"%s\"", criteria[criterion].noun,
                  criteria[criterion].option, nearest->wanted);
    if (criterion != CRITERION_PID)
        buffer_printf(out, "; %s", nearest_describe(nearest));
    if (criteria[criterion].hint)
        buffer_printf(out, "; %s", criteria[criterion].hint);
    buffer_append_char(out, '\0');
}

static void explain_range(const struct selection *selection, struct buffer *out)
{
    buffer_append_string(out, "nothing is between --from and --to");
    if (!selection->filter.needs_coverage)
        buffer_printf(out, "; the last record is at %s", duration_format(selection->latest).text);
    if (selection->range.text[0])
        buffer_printf(out, "; the data run from %s", selection->range.text);
}

void selection_explain(struct selection *selection, struct buffer *messages)
{
    buffer_append(messages, buffer_string(&selection->remarks), selection->remarks.length);
    size_t length = messages->length;
    bool is_all_gap = selection->covered == 0 && selection->window.from < selection->window.to;
    if (!selection->has_seen || is_all_gap)
        return;
    for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        struct search *search = &selection->searches[criterion];
        if (search->nearest.wanted && !search->is_met)
            explain_criterion(criterion, &search->nearest, messages);
    }
    if (selection->filter.during && selection->during.count == 0)
        during_explain(&selection->during, messages);
    else if (selection->has_kept || messages->length > length)
        return;
    else if (selection->latest > 0 && !selection->has_seen_time)
        explain_range(selection, messages);
    else
        buffer_append_string(messages, "nothing passes the filter");
    buffer_append_char(messages, '\0');
}
