#include "client/views/stall.h"

#include "proto/base/json/write.h"
#include "proto/query/stream/members.h"

/* About how much memory one takes, with the text that a view makes of it. */
#define STALL_COST 512

static char *copy_string(struct allowance *allowance, struct span value)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *name = members_read_name(value, STREAM_LABEL_MAX, allowance, &text);
    allowance_keep_text(allowance, name);
    return name ? xstrdup(name) : NULL;
}

static const struct stream_thread *thread_in(const struct decoder *decoder, struct span object)
{
    const struct stream_thread *thread = decoder_thread(decoder, span_member(object, "who"));
    allowance_keep_text(decoder_allowance(decoder), thread ? thread->comm : NULL);
    return thread;
}

void stalls_keep(struct stalls *stalls, const struct decoder *decoder,
                 const struct stream_record *record)
{
    if (record->type != RECORD_STALL || !record->thread)
        return;
    struct allowance *allowance = decoder_allowance(decoder);
    allowance_spend(allowance, ACCOUNT_MEMORY, STALL_COST);
    struct span waker = span_member(record->json, "waker");
    *ARRAY_PUSH(stalls->items, stalls->count, stalls->capacity) = (struct stall){
        .where = {.thread = record->thread, .ustack = record->ustack, .kstack = record->kstack},
        .waker = {.thread = thread_in(decoder, waker),
                  .ustack = decoder_stack(decoder, span_member(waker, "ustack")),
                  .kstack = decoder_stack(decoder, span_member(waker, "kstack"))},
        .hog = thread_in(decoder, span_member(record->json, "hog")),
        .syscall = copy_string(allowance, span_member(record->json, "syscall")),
        .is_for_gil = span_is(span_member(record->json, "lock"), "gil"),
        .interrupt = copy_string(allowance, span_member(waker, "interrupt")),
        .time = record->time,
        .duration = span_uint(span_member(record->json, "duration")),
        .blocked = span_uint(span_member(record->json, "blocked")),
        .runnable = span_uint(span_member(record->json, "runnable")),
    };
}

void stalls_done(struct stalls *stalls)
{
    ARRAY_FOREACH (stall, stalls->items, stalls->count) {
        free(stall->syscall);
        free(stall->interrupt);
    }
    free(stalls->items);
}

static void put_thread(struct buffer *out, const char *key, const struct stream_thread *thread)
{
    AUTO_FREE char *label = thread ? xasprintf("%s (%u)", thread->comm, thread->tid) : NULL;
    json_put_string(out, key, label);
}

void stall_put_facts(struct buffer *out, const struct stall *stall)
{
    json_put_uint(out, "blocked", stall->blocked);
    json_put_uint(out, "runnable", stall->runnable);
    json_put_string(out, "syscall", stall->syscall);
    json_put_string(out, "lock", stall->is_for_gil ? "gil" : NULL);
    if (stall->interrupt) {
        AUTO_FREE char *label = xasprintf("interrupt (%s)", stall->interrupt);
        json_put_string(out, "waker", label);
    } else {
        put_thread(out, "waker", stall->waker.thread);
    }
    put_thread(out, "hog", stall->hog);
}
