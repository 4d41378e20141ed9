#include "proto/query/waits/summary.h"

#include "proto/base/text.h"

#include <sys/param.h>

/* About how much memory each takes, with the text that a view makes of it. */
#define GROUP_COST 1024
#define WAKER_COST 256

/* A forged recording's durations may add up to anything. */
static void add_time(uint64_t *sum, uint64_t more)
{
    *sum = MIN(*sum + more, STREAM_AMOUNT_MAX);
}

static bool is_same_waker(const struct wait_waker *left, const struct wait_waker *right)
{
    const struct stream_thread *thread = left->party.thread;
    if (thread || right->party.thread)
        return thread && right->party.thread && thread->tid == right->party.thread->tid;
    return text_equal(left->interrupt ?: left->stranger, right->interrupt ?: right->stranger);
}

static void add_waker(struct keepsakes *keepsakes, struct wait_group *group, struct wait_waker new,
                      uint64_t duration)
{
    struct wait_waker *found = NULL;
    struct wait_waker *rarest = group->wakers;
    ARRAY_FOREACH (waker, group->wakers, group->n_wakers) {
        found = is_same_waker(waker, &new) ? waker : found;
        rarest = waker->count < rarest->count ? waker : rarest;
    }
    if (!found) {
        found = group->n_wakers < WAIT_WAKERS_MAX
                    ? ARRAY_PUSH(group->wakers, group->n_wakers, group->wakers_capacity)
                    : rarest;
        allowance_spend(keepsakes->allowance, ACCOUNT_MEMORY, WAKER_COST);
        *found = (struct wait_waker){{keepsake_thread(keepsakes, new.party.thread)},
                                     keepsake_text(keepsakes, new.interrupt),
                                     keepsake_text(keepsakes, new.stranger),
                                     .is_timer = new.is_timer};
    }
    found->party.ustack = found->party.ustack ?: keepsake_stack(keepsakes, new.party.ustack);
    found->cause = found->cause ?: new.cause;
    found->count++;
    add_time(&found->total, duration);
}

static void keep_as_worst(struct keepsakes *keepsakes, struct wait_group *group,
                          const struct stall *stall, uint64_t duration)
{
    struct sample_key where = group->worst.where;
    if (group->count == 0) {
        where.ustack = keepsake_stack(keepsakes, stall->where.ustack);
        where.kstack = keepsake_stack(keepsakes, stall->where.kstack);
    }
    where.thread = keepsake_thread(keepsakes, stall->where.thread);
    group->worst = (struct stall){where,
                                  .syscall = keepsake_text(keepsakes, stall->syscall),
                                  .descriptor = keepsake_text(keepsakes, stall->descriptor),
                                  .time = stall->time,
                                  .duration = duration,
                                  .role = stall->role,
                                  .is_for_gil = stall->is_for_gil,
                                  .is_unfinished = stall->is_unfinished,
                                  .site = stall->site};
}

static void count_thread(struct wait_summary *summary, struct wait_group *group,
                         const struct stream_thread *thread)
{
    const uintptr_t key[] = {(uintptr_t)group, thread->tid};
    bool created = false;
    if (table_count(&summary->threads) < WAIT_THREADS_MAX)
        table_insert(&summary->threads, key, sizeof(key), 0, &created);
    group->n_threads += created;
}

static void add_to_group(struct wait_summary *summary, struct wait_group *group,
                         const struct stall *stall, uint64_t duration)
{
    struct wait_waker waker = {stall->waker, stall->interrupt, stall->stranger,
                               stall->cause ? idle_site_function(stall->cause) : NULL,
                               stall_has_timed_out(stall)};
    if (group->is_for_cpu)
        waker = (struct wait_waker){stall->hog};
    if (waker.party.thread || waker.interrupt || waker.stranger)
        add_waker(&summary->keepsakes, group, waker, duration);
    if (group->count == 0 || duration > group->worst.duration)
        keep_as_worst(&summary->keepsakes, group, stall, duration);
    count_thread(summary, group, stall->where.thread);
    group->count++;
    add_time(&group->total, duration);
    add_time(&group->runnable, MIN(stall->runnable, duration));
}

static bool is_late(const struct wait_summary *summary, const struct wait_group *group,
                    const struct stall *stall)
{
    return !group->is_for_cpu && summary->threshold > 0 && stall->runnable >= summary->threshold;
}

const struct wait_group *wait_summary_add(struct wait_summary *summary, const struct stall *given)
{
    struct stall stall = *given;
    if (table_count(&summary->by_key) >= WAIT_GROUPS_MAX &&
        !TABLE_FIND(&summary->by_key, stall.place_key))
        stall =
            (struct stall){{stall.where.thread}, .time = stall.time, .duration = stall.duration};
    bool created = false;
    struct wait_group *group =
        TABLE_INSERT(&summary->by_key, stall.place_key, struct wait_group, &created);
    if (created) {
        allowance_spend(summary->keepsakes.allowance, ACCOUNT_MEMORY, GROUP_COST);
        group->is_for_cpu = stall.runnable > 0 && stall.runnable >= stall.blocked;
    }
    add_to_group(summary, group, &stall, stall.duration);
    if (is_late(summary, group, &stall)) {
        group->late = group->late ?: XNEW(struct wait_group, .is_for_cpu = true);
        add_to_group(summary, group->late, &stall, MIN(stall.runnable, stall.duration));
    }
    return group;
}

static int compare_wakers(const void *left_pointer, const void *right_pointer)
{
    const struct wait_waker *left = left_pointer;
    const struct wait_waker *right = right_pointer;
    return compare_numbers(left->is_timer, right->is_timer)
               ?: compare_numbers(right->count, left->count)
               ?: compare_numbers(right->total, left->total);
}

static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct wait_group *left = *(const struct wait_group *const *)left_pointer;
    const struct wait_group *right = *(const struct wait_group *const *)right_pointer;
    return compare_numbers(left->idleness != IDLE_NOT, right->idleness != IDLE_NOT)
               ?: compare_numbers(right->total, left->total)
               ?: compare_numbers(left->worst.time, right->worst.time);
}

static void list_group(struct wait_summary *summary, struct wait_group *group)
{
    if (group->n_wakers > 0)
        qsort(group->wakers, group->n_wakers, sizeof(*group->wakers), compare_wakers);
    *ARRAY_PUSH(summary->groups, summary->count, summary->capacity) = group;
    summary->n_idle += group->idleness != IDLE_NOT;
}

void wait_summary_finish(struct wait_summary *summary)
{
    TABLE_FOREACH (struct wait_group, group, &summary->by_key) {
        group->idleness = idle_verdict(group->worst.site);
        list_group(summary, group);
        /* A thread that has been woken has something to do. */
        if (group->late && group->idleness != IDLE_NOT) {
            group->total -= MIN(group->total, group->late->total);
            group->runnable -= MIN(group->runnable, group->late->total);
            group->worst.duration = MIN(group->worst.duration, group->total);
            list_group(summary, group->late);
        }
    }
    if (summary->count > 0)
        qsort(summary->groups, summary->count, sizeof(struct wait_group *), compare_groups);
}

const struct wait_group *wait_summary_late_group(const struct wait_summary *summary,
                                                 const struct wait_group *group,
                                                 const struct stall *stall)
{
    return group->idleness != IDLE_NOT && is_late(summary, group, stall) ? group->late : NULL;
}

struct wait_totals wait_summary_totals(const struct wait_summary *summary, bool of_idle)
{
    struct wait_totals totals = {0};
    ARRAY_FOREACH (group, summary->groups, summary->count) {
        if (((*group)->idleness != IDLE_NOT) != of_idle)
            continue;
        totals.count += (*group)->count;
        add_time(&totals.total, (*group)->total);
    }
    return totals;
}

void wait_summary_done(struct wait_summary *summary)
{
    TABLE_FOREACH (struct wait_group, group, &summary->by_key) {
        free(group->wakers);
        free(group->late ? group->late->wakers : NULL);
        free(group->late);
    }
    free(summary->groups);
    table_done(&summary->by_key);
    table_done(&summary->threads);
    keepsakes_done(&summary->keepsakes);
}
