#include "client/views/stalls/words.h"

#include "proto/base/text.h"
#include "proto/query/place.h"

#include <inttypes.h>
#include <sys/param.h>

#define PLACES_MIN 2
#define PLACES_NEEDED_MAX 5
#define PLACES_MAX 16

const char *const words_idle_reasons[IDLE_COUNT] = {
    [IDLE_FOR_WORK] = "waits for work",
    [IDLE_SLEEP] = "sleeps",
    [IDLE_JOIN] = "waits for a thread or a child to end",
    [IDLE_SEEN_ELSEWHERE] = "its time is in a wait above",
};

static void append_ids(struct buffer *out, const struct stream_thread *thread)
{
    if (thread->tid != 0)
        buffer_printf(out, " [%" PRIu32 "/%" PRIu32 "]", thread->pid, thread->tid);
}

void words_append_waiter(struct buffer *out, const struct stream_thread *thread,
                         const char *process)
{
    text_append_printable(out, process);
    buffer_append_char(out, '/');
    text_append_printable(out,
                          thread->tid == thread->pid && thread->tid != 0 ? "main" : thread->comm);
    append_ids(out, thread);
}

void words_append_party(struct buffer *out, const struct stream_thread *thread,
                        const char *interrupt, const char *stranger)
{
    if (thread) {
        text_append_printable(out, thread->comm);
        append_ids(out, thread);
    } else if (interrupt) {
        buffer_append_string(out, "interrupt (");
        text_append_printable(out, interrupt);
        buffer_append_char(out, ')');
    } else {
        text_append_printable(out, stranger ?: "an unknown thread");
    }
}

const char *words_party_role(const struct wait_group *group)
{
    if (group->is_for_cpu)
        return "kept off its CPU by";
    return group->worst.is_for_gil ? "held by" : "woken by";
}

void words_append_call(struct buffer *out, const struct stall *stall)
{
    text_append_printable(out, stall->is_for_gil ? "waiting for the GIL" : stall->syscall ?: "blocked");
    if (!stall->descriptor)
        return;
    buffer_append_string(out, " on ");
    text_append_printable(out, stall->descriptor);
}

void words_append_wait(struct buffer *out, const struct wait_group *group)
{
    if (group->is_for_cpu)
        buffer_append_string(out, "runnable");
    else
        words_append_call(out, &group->worst);
}

void words_append_waker(struct buffer *out, const struct wait_group *group,
                        const struct wait_waker *waker)
{
    buffer_printf(out, "%s ", words_party_role(group));
    words_append_party(out, waker->party.thread, waker->interrupt, waker->stranger);
    words_append_places(out, " in ", waker->party.ustack, 1);
}

void words_append_cause(struct buffer *out, const char *function)
{
    if (!function)
        return;
    buffer_append_string(out, ", which was itself waiting in ");
    text_append_printable(out, function);
}

size_t words_count_places(const struct stream_stack *stack)
{
    const char *functions[PLACES_NEEDED_MAX];
    size_t length = place_trail(stack, true, functions, PLACES_NEEDED_MAX);
    size_t count = PLACES_MIN;
    while (count < length && place_only_waits(functions[count - 1]))
        count++;
    return count;
}

void words_append_places(struct buffer *out, const char *before, const struct stream_stack *stack,
                         size_t count)
{
    const char *functions[PLACES_MAX];
    size_t length = place_trail(stack, true, functions, MIN(count, PLACES_MAX));
    for (size_t i = 0; i < length; i++) {
        buffer_append_string(out, i == 0 ? before : " < ");
        text_append_printable(out, functions[i]);
    }
}

void words_append_frame(struct buffer *out, const struct stream_frame *frame)
{
    text_append_printable(out, frame_label(frame));
    if (!frame->file)
        return;
    buffer_append_string(out, "  ");
    text_append_printable(out, frame->file);
    buffer_printf(out, ":%" PRIu32, frame->line);
}
