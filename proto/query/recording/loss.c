#include "proto/query/recording/loss.h"

#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

static const struct cure {
    const char *reason;
    const char *advice; /* may be null */
    bool wants_fewer;   /* taking fewer records helps */
    bool keeps_record;  /* what it counts is not a sample, an event or a stall that is missing */
} cures[] = {
    {"buffer_full", "raise --buffer-size", .wants_fewer = true},
    {"capture_buffer_full", "raise --buffer-size", .wants_fewer = true, .keeps_record = true},
    {"slow_reader", "write to a faster disk or pipe", .wants_fewer = true},
    {"too_large", "lower --depth"},
    {"throttled", "lower -F"},
    {"rate_limit", "raise --max-rate"},
    {"no_kernel_memory", "free some memory"},
    {"process_events", .keeps_record = true},
};

static const struct cure *cure_for(const struct loss_reason *reason)
{
    static const struct cure none;
    ARRAY_FOREACH (cure, cures, ARRAY_LENGTH(cures))
        if (text_equal(cure->reason, reason->name))
            return cure;
    return &none;
}

static bool has_items(struct span config, const char *key)
{
    struct span item;
    struct span_cursor cursor = span_enter(span_member(config, key));
    return span_next_element(&cursor, &item);
}

void loss_read_session(struct loss *loss, struct span session)
{
    struct span config = span_member(session, "config");
    loss->has_timers = has_items(config, "timers");
    loss->has_triggers = has_items(config, "triggers");
}

void loss_add(struct loss *loss, struct span lost)
{
    AUTO_BUFFER struct buffer storage = {0};
    struct loss_reason added = {.count = span_uint(span_member(lost, "count"))};
    const char *name = span_string(span_member(lost, "reason"), &storage) ?: "unknown";
    memcpy(added.name, name, strnlen(name, sizeof(added.name) - 1));
    loss->count += added.count;

    size_t index = 0;
    while (index < loss->n_reasons && !text_equal(loss->reasons[index].name, added.name))
        index++;
    if (index == LOSS_REASONS_MAX || added.count == 0)
        return;
    added.count += loss->reasons[index].count;
    loss->n_reasons = MAX(loss->n_reasons, index + 1);
    for (; index > 0 && loss->reasons[index - 1].count < added.count; index--)
        loss->reasons[index] = loss->reasons[index - 1];
    loss->reasons[index] = added;
}

static void append_share(const struct loss *loss, uint64_t n_kept, struct buffer *out)
{
    double all = (double)n_kept + (double)loss->count;
    ARRAY_FOREACH (reason, loss->reasons, loss->n_reasons)
        all -= cure_for(reason)->keeps_record ? (double)reason->count : 0;
    double percent = 100 * (double)loss->count / MAX(all, (double)loss->count);
    if (percent < 0.1)
        buffer_append_string(out, "under 0.1%");
    else
        buffer_printf(out, "%.1f%%", n_kept > 0 ? MIN(percent, 99.9) : percent);
}

static void append_reasons(const struct loss *loss, struct buffer *out)
{
    ARRAY_FOREACH (reason, loss->reasons, loss->n_reasons) {
        buffer_append_string(out, reason == loss->reasons ? ": " : ", ");
        if (reason->count != loss->count)
            buffer_printf(out, "%" PRIu64 " ", reason->count);
        text_append_printable(out, reason->name);
    }
}

static void advise(struct buffer *advice, const char *text)
{
    if (text && !strstr(buffer_string(advice), text))
        buffer_printf(advice, "%s%s", advice->length > 0 ? " or " : "; ", text);
}

static void append_advice(const struct loss *loss, struct buffer *out)
{
    AUTO_BUFFER struct buffer advice = {0};
    bool wants_fewer = false;
    ARRAY_FOREACH (reason, loss->reasons, loss->n_reasons) {
        advise(&advice, cure_for(reason)->advice);
        wants_fewer |= cure_for(reason)->wants_fewer;
    }
    if (wants_fewer && loss->has_triggers && !strstr(buffer_string(&advice), "--max-rate"))
        advise(&advice, "take fewer with --max-rate");
    if (wants_fewer && loss->has_timers)
        advise(&advice, "lower -F");
    if (wants_fewer && !loss->has_triggers && !loss->has_timers)
        advise(&advice, "ask for fewer events");
    buffer_append(out, advice.data, advice.length);
}

void loss_describe(const struct loss *loss, uint64_t n_kept, struct buffer *out)
{
    buffer_printf(out, "%" PRIu64 " lost", loss->count);
    if (loss->count == 0)
        return;
    buffer_append_string(out, " (");
    append_share(loss, n_kept, out);
    append_reasons(loss, out);
    append_advice(loss, out);
    buffer_append_char(out, ')');
}
