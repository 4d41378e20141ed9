#include "proto/query/waits/summary.h"

#include "proto/base/json/write.h"
#include "proto/query/place.h"
#include "proto/query/stream/resolve.h"

#include <sys/param.h>

static void put_stack(struct buffer *out, const char *key, const struct stream_stack *stack,
                      struct allowance *allowance)
{
    if (!stack)
        return;
    json_put_key(out, key);
    resolve_put_stack(out, stack, allowance);
}

static void put_waker(struct buffer *out, const char *key, const struct wait_waker *waker,
                      struct allowance *allowance)
{
    json_open(out, key, '{');
    if (waker->party.thread)
        resolve_put_thread(out, waker->party.thread);
    else
        json_put_string(out, "comm", waker->stranger);
    json_put_string(out, "interrupt", waker->interrupt);
    json_put_string(out, "function", place_of(waker->party.ustack, true).function);
    json_put_string(out, "waited_in", waker->cause);
    json_put_uint(out, "count", waker->count);
    json_put_uint(out, "total", waker->total);
    if (key)
        put_stack(out, "ustack", waker->party.ustack, allowance);
    json_close(out, '}');
}

static void put_wakers(struct buffer *out, const struct wait_group *group,
                       struct allowance *allowance)
{
    if (group->n_wakers == 0)
        return;
    put_waker(out, group->is_for_cpu ? "hog" : "waker", group->wakers, allowance);
    json_open(out, group->is_for_cpu ? "hogs" : "wakers", '[');
    ARRAY_FOREACH (waker, group->wakers, group->n_wakers)
        put_waker(out, NULL, waker, allowance);
    json_close(out, ']');
}

static void put_group(struct buffer *out, const struct wait_group *group,
                      struct allowance *allowance)
{
    const struct stall *worst = &group->worst;
    json_open(out, NULL, '{');
    json_put_string(out, "function",
                    place_of(worst->where.ustack ?: worst->where.kstack, true).function);
    json_put_uint(out, "count", group->count);
    json_put_uint(out, "total", group->total);
    json_put_uint(out, "max", worst->duration);
    json_put_uint(out, "runnable", group->runnable);
    json_put_bool(out, "idle", group->idleness != IDLE_NOT);
    json_put_string(out, "idle_for", idleness_names[group->idleness]);
    json_put_uint(out, "threads", group->n_threads);
    resolve_put_thread(out, worst->where.thread);
    json_put_string(out, "process", worst->where.thread->process);
    json_put_uint(out, "time", worst->time);
    json_put_string(out, "syscall", worst->syscall);
    json_put_string(out, "descriptor", worst->descriptor);
    json_put_string(out, "lock", worst->is_for_gil ? "gil" : NULL);
    put_stack(out, "ustack", worst->where.ustack, allowance);
    put_stack(out, "kstack", worst->where.kstack, allowance);
    put_wakers(out, group, allowance);
    json_close(out, '}');
}

void wait_summary_put(struct buffer *out, const struct wait_summary *summary, size_t limit)
{
    json_put_string(out, "by", "stall");
    json_open(out, "rows", '[');
    ARRAY_FOREACH (group, summary->groups, MIN(summary->count, limit ?: SIZE_MAX))
        if (allowance_covers(summary->keepsakes.allowance, out->length))
            put_group(out, *group, summary->keepsakes.allowance);
    json_close(out, ']');
    json_open(out, "totals", '[');
    for (int of_idle = 0; of_idle <= 1; of_idle++) {
        struct wait_totals totals = wait_summary_totals(summary, of_idle);
        json_open(out, NULL, '{');
        json_put_bool(out, "idle", of_idle);
        json_put_uint(out, "count", totals.count);
        json_put_uint(out, "total", totals.total);
        json_close(out, '}');
    }
    json_close(out, ']');
}
