#include "proto/query/waits/stall.h"

#include "proto/base/text.h"
#include "proto/query/stream/members.h"

static const char *keep_string(struct span value, size_t max, struct table *names,
                               const struct allowance *allowance)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!members_read_name(value, max, allowance, &text))
        return NULL;
    return table_intern(names, text.data, text.length);
}

static enum descriptor_role read_role(struct span role)
{
    if (span_is(role, "listening"))
        return DESCRIPTOR_ROLE_LISTENING;
    if (span_is(role, "incoming"))
        return DESCRIPTOR_ROLE_INCOMING;
    return span_is(role, "outgoing") ? DESCRIPTOR_ROLE_OUTGOING : DESCRIPTOR_ROLE_NONE;
}

static bool is_set(struct span object, const char *key)
{
    return span_starts_with(span_member(object, key), 't');
}

struct stall stall_read(const struct stream_record *record, struct table *names,
                        const struct allowance *allowance)
{
    struct span json = record->json;
    struct span waker = span_member(json, "waker");
    struct span descriptor = span_member(json, "descriptor");
    return (struct stall){
        .where = {.thread = record->thread, .ustack = record->ustack, .kstack = record->kstack},
        .waker = record->waker,
        .hog = record->hog,
        .syscall = keep_string(span_member(json, "syscall"), STREAM_LABEL_MAX, names, allowance),
        .descriptor =
            keep_string(span_member(descriptor, "name"), STREAM_PATH_MAX, names, allowance),
        .interrupt =
            keep_string(span_member(waker, "interrupt"), STREAM_LABEL_MAX, names, allowance),
        .stranger = keep_string(span_member(waker, "comm"), STREAM_LABEL_MAX, names, allowance),
        .time = record->time,
        .duration = span_uint(span_member(json, "duration")),
        .blocked = span_uint(span_member(json, "blocked")),
        .runnable = span_uint(span_member(json, "runnable")),
        .role = read_role(span_member(descriptor, "role")),
        .is_for_gil = span_is(span_member(json, "lock"), "gil"),
        .is_waker_exiting = is_set(waker, "exiting"),
        .began_earlier = is_set(json, "began_earlier"),
        .is_unfinished = is_set(json, "unfinished"),
        .is_idle_kernel_thread =
            span_is(span_member(json, "no_ustack"), "kernel_thread") && is_set(json, "idle"),
    };
}

bool stall_has_timed_out(const struct stall *stall)
{
    return !stall->waker.thread && !stall->stranger &&
           (!stall->interrupt || strstr(stall->interrupt, "timer"));
}
