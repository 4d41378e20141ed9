/* Turns a raw stall, and the stacks that were taken while it lasted, into a `stall` record. */
#include "daemon/ipc/stall.h"
#include "daemon/worker/analyse/descriptors.h"
#include "daemon/worker/handoff/outbox.h"
#include "daemon/worker/join/join.h"
#include "proto/base/table.h"
#include "proto/config/events/catalog.h"
#include "proto/config/events/syscalls.h"
#include "proto/wire/names.h"

#include <sys/param.h>

/* Less time on a CPU than this is only the way into and out of a syscall, and is left out. */
#define RUNNING_MIN (500 * MICROSECOND)

struct kept_stack {
    uint64_t time;
    struct callchain *stack;
};

struct kept_stacks {
    struct kept_stack by_role[STALL_ROLE_COUNT];
};

struct stalls {
    struct analysis *analysis;
    struct table waiters; /* struct kept_stacks, by tid */
};

static void keep_stack(void *user, const struct raw_header *header, const struct user_side *side)
{
    struct stalls *stalls = user;
    const struct raw_stall_stack *raw = (const struct raw_stall_stack *)header;
    struct kept_stack *kept =
        &TABLE_INSERT(&stalls->waiters, raw->waiter, struct kept_stacks, NULL)->by_role[raw->role];
    callchain_free(kept->stack);
    *kept = (struct kept_stack){header->time, callchain_keep(side->stack)};
}

static void forget_waiter(struct stalls *stalls, uint32_t tid)
{
    struct kept_stacks *stacks = TABLE_FIND(&stalls->waiters, tid);
    if (!stacks)
        return;
    ARRAY_FOREACH (kept, stacks->by_role, STALL_ROLE_COUNT)
        callchain_free(kept->stack);
    table_remove(&stalls->waiters, stacks);
}

static const struct callchain *find_stack(struct stalls *stalls, const struct raw_stall *stall,
                                          enum stall_role role)
{
    const struct kept_stacks *stacks = TABLE_FIND(&stalls->waiters, stall->header.thread.tid);
    const struct kept_stack *kept = stacks ? &stacks->by_role[role] : NULL;
    return kept && kept->time == stall->stack_times[role] ? kept->stack : NULL;
}

static void open_party(struct record *record, const char *key, const struct raw_party *party)
{
    json_open(&record->text, key, '{');
    if (party->kind == PARTY_THREAD)
        record_put_thread(record, &party->thread);
    else if (party->kind == PARTY_ANOTHER_USER)
        json_put_string(&record->text, "comm", "another user");
    else if (party->kind == PARTY_SOFT_INTERRUPT)
        json_put_string(&record->text, "interrupt", soft_irq_name(party->soft_interrupt));
    else
        json_put_text(&record->text, "interrupt", party->interrupt,
                      strnlen(party->interrupt, sizeof(party->interrupt)));
}

static void put_parties(struct stalls *stalls, struct record *record, const struct raw_stall *stall)
{
    if (stall->waker.kind != PARTY_NONE) {
        const struct callchain *stack = find_stack(stalls, stall, STALL_ROLE_WAKER);
        open_party(record, "waker", &stall->waker);
        if (stall->flags & STALL_WAKER_EXITING)
            json_put_bool(&record->text, "exiting", true);
        if (stack)
            record_put_stack(record, "ustack", HOLE_OTHER_STACK, stack, USER_DEPTH_DEFAULT, 0);
        json_close(&record->text, '}');
    }
    if (stall->hog.kind != PARTY_NONE) {
        open_party(record, "hog", &stall->hog);
        json_put_uint(&record->text, "held", MIN(stall->hog_held, stall->runnable));
        json_close(&record->text, '}');
    }
}

static void put_times(struct record *record, const struct raw_stall *stall)
{
    uint64_t waited = stall->blocked + stall->runnable;
    uint64_t whole = stall->header.time - stall->began;
    uint64_t running = whole >= waited + RUNNING_MIN ? whole - waited : 0;
    json_put_uint(&record->text, "duration", waited + running);
    json_put_uint(&record->text, "blocked", stall->blocked);
    json_put_uint(&record->text, "runnable", stall->runnable);
    if (running > 0)
        json_put_uint(&record->text, "running", running);
    json_put_uint(&record->text, "waits", stall->n_waits);
}

/* Any other thread is judged once its frames have names. */
static bool is_idle_kernel_thread(struct stalls *stalls, const struct raw_stall *stall)
{
    return stall->user.no_user == NO_USER_KERNEL_THREAD &&
           !(stall->flags & STALL_UNINTERRUPTIBLE) &&
           stall->runnable < MIN(stall->blocked, stalls->analysis->config->stalls.threshold);
}

static void put_kind(struct stalls *stalls, struct record *record, const struct raw_stall *stall)
{
    char number[sizeof("-2147483648")];
    snprintf(number, sizeof(number), "%d", stall->syscall);
    const char *syscall = NULL;
    if (stall->syscall != NO_SYSCALL)
        syscall = syscall_name(stall->syscall, stall->flags & STALL_32BIT) ?: number;
    if (stall->flags & STALL_RESUMES_POLL)
        syscall = "poll";
    if (stall->flags & STALL_RESUMES_FUTEX)
        syscall = "futex";
    if (stall->flags & STALL_RESUMES_SLEEP)
        syscall = "nanosleep";
    json_put_string(&record->text, "syscall", syscall);
    if (stall->flags & STALL_HAS_DESCRIPTOR)
        descriptors_put(stalls->analysis, stall->header.thread.tid, DESCRIPTOR_STALL_SLOT,
                        &record->text);
    if (stall->flags & STALL_GIL)
        json_put_string(&record->text, "lock", "gil");
    if (is_idle_kernel_thread(stalls, stall))
        json_put_bool(&record->text, "idle", true);
    if (stall->flags & STALL_BEGAN_EARLIER)
        json_put_bool(&record->text, "began_earlier", true);
    if (stall->flags & STALL_UNFINISHED)
        json_put_bool(&record->text, "unfinished", true);
}

static void emit(void *user, const struct raw_header *header, const struct user_side *side)
{
    struct stalls *stalls = user;
    const struct raw_stall *stall = (const struct raw_stall *)header;
    const struct callchain *stack = side->stack ?: find_stack(stalls, stall, STALL_ROLE_WAITER);
    struct record *record = outbox_begin(&stalls->analysis->outbox, RECORD_STALL);
    json_put_uint(&record->text, "cpu", header->cpu);
    record_put_thread(record, &header->thread);
    json_put_text(&record->text, "process", header->thread.process,
                  strnlen(header->thread.process, THREAD_NAME_SIZE));
    put_times(record, stall);
    put_kind(stalls, record, stall);
    if (stack)
        record_put_stack(record, "ustack", HOLE_USER_STACK, stack, USER_DEPTH_DEFAULT, 0);
    json_put_string(&record->text, "no_ustack", no_user_names[side->absence]);
    record_put_kernel_stack(record, stall->kernel_frames, stall->n_kernel_frames, KERNEL_DEPTH_MAX,
                            0);
    put_parties(stalls, record, stall);
    outbox_emit(&stalls->analysis->outbox, record);
}

/* None of these stacks is pended, so each join is answered at once. */
static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct stalls *stalls = user;
    if (record->kind == RAW_STALL)
        join_user(&stalls->analysis->join, record, size, &((const struct raw_stall *)record)->user,
                  (struct joiner){emit, stalls});
    else if (record->kind == RAW_STALL_STACK)
        join_user(&stalls->analysis->join, record, size,
                  &(struct raw_user){.mode = RAW_USER_CAPTURED},
                  (struct joiner){keep_stack, stalls});
    else if (record->kind == RAW_THREAD_EXIT)
        forget_waiter(stalls, record->thread.tid);
}

const struct analyser stalls_analyser = {sizeof(struct stalls), .on_record = on_record};
