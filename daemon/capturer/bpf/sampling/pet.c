/* Runs PET's rounds. Most visit only the threads that were listed as having run. */
#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cadence.h"
#include "proto/base/file.h"

#include <bpf/bpf.h>
#include <sys/param.h>
#include <sys/timerfd.h>

/* Each kind of round rests at least this many times as long as it took. Weights are measured time,
 * so rarer rounds only make them coarser. */
#define REST_FACTOR 4
/* Visiting one thread by its id costs about as much as passing this many in a full round. */
#define SINGLE_VISIT_COST 32
/* Only a full round tells the worker of a long wait's weight. */
#define FULL_ROUND_INTERVAL_MAX SECOND

/* libevent's own timers are too coarse for a period of a millisecond. */
static struct event *round_due;
static uint64_t next_round;
static uint64_t next_round_of_all; /* the earliest that idle threads may be walked again */
static uint64_t rounds_since_all;
static struct buffer retries; /* tids that the last round could not finish with */
static uint64_t n_tasks;      /* on the machine, at the last full round */

static bool has_rounds(void)
{
    return pet_action() != 0 && !capturer.config->sampling.pet.lightweight;
}

static int select_programs(struct error *error)
{
    if (has_rounds()) {
        programs_want("pet_round");
        programs_want("pet_switch");
        programs_want("pet_exit");
    }
    return 0;
}

static uint64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void visit_every_task(uint64_t start)
{
    static bool explained;
    struct sampling_settings *settings = &kernel_side->bss->sampling;
    struct error error;
    settings->n_visits = 0;
    if (programs_iterate("pet_round", &retries, &error) < 0 && !explained) {
        feed_note("threads that are not running may be missing: %s", error.message);
        explained = true;
    }
    n_tasks = settings->n_visits;
    settings->previous_full_round = start;
}

/* A thread that has gone is simply not visited, and that is a success. */
static bool visit_thread(uint32_t tid)
{
    union bpf_iter_link_info which = {.task.tid = tid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which, .iter_info_len = sizeof(which));
    AUTO_CLOSE int link =
        bpf_link_create(bpf_program__fd(programs_find("pet_round")), 0, BPF_TRACE_ITER, &options);
    AUTO_CLOSE int iterator = link >= 0 ? bpf_iter_create(link) : -1;
    return file_read_fd(iterator, MIB, &retries) >= 0;
}

/* Empties the list. Returns false if that leaves the work to a full round. */
static bool visit_listed_threads(bool may_visit)
{
    int list = bpf_map__fd(kernel_side->maps.pet_listed);
    uint32_t tids[PET_LISTED_MAX];
    size_t count = 0;
    size_t n_retries = retries.length / sizeof(*tids);
    while (count < PET_LISTED_MAX && bpf_map_lookup_and_delete_elem(list, NULL, &tids[count]) == 0)
        count++;
    buffer_clear(&retries);
    if (!may_visit || count + n_retries >= PET_LISTED_MAX ||
        (count + n_retries) * SINGLE_VISIT_COST > n_tasks)
        return false;
    for (size_t i = 0; i < n_retries; i++)
        tids[count++] = ((const uint32_t *)retries.data)[i];
    ARRAY_FOREACH (tid, tids, count)
        if (!visit_thread(*tid))
            return false;
    return true;
}

/* Returns how long to rest before the next round. */
static uint64_t run_round(void)
{
    struct sampling_settings *settings = &kernel_side->bss->sampling;
    uint64_t start = clock_now();
    uint64_t cpu_time = own_cpu_time();
    bool walks_all =
        ++rounds_since_all >= capturer.config->sampling.pet.idle_rate && start >= next_round_of_all;
    bool is_full = walks_all || n_tasks == 0 ||
                   start - settings->previous_full_round >= FULL_ROUND_INTERVAL_MAX;
    settings->round_kind = walks_all ? ROUND_OF_ALL : ROUND_OF_CHANGED;
    if (!visit_listed_threads(!is_full))
        visit_every_task(start);
    settings->previous_round = start;

    uint64_t rest = REST_FACTOR * (own_cpu_time() - cpu_time);
    if (!walks_all)
        return rest;
    rounds_since_all = 0;
    next_round_of_all = clock_now() + rest;
    return 0;
}

/* Setting the timer also clears its readiness. */
static void schedule_round(int timer, uint64_t rest)
{
    uint64_t now = clock_now();
    next_round += cadence_jitter(kernel_side->bss->sampling.pet_period);
    /* A delay of 0 would disarm it. */
    next_round = MAX(next_round, now + rest + 1);
    uint64_t delay = next_round - now;
    struct itimerspec due = {.it_value = {(time_t)(delay / SECOND), (long)(delay % SECOND)}};
    timerfd_settime(timer, 0, &due, NULL);
}

static void on_round_due(evutil_socket_t timer, short events, void *unused)
{
    schedule_round(timer, run_round());
}

static int arm(struct error *error)
{
    const struct sampling_config *sampling = &capturer.config->sampling;
    if (pet_action() == 0 || capturer.running)
        return 0;
    struct sampling_settings *settings = &kernel_side->bss->sampling;
    settings->pet_period = sampling->timers[sampling->pet.timer].period;
    settings->lightweight_period = cadence_faster(settings->pet_period);
    settings->pet_action = pet_action();
    settings->lightweight = sampling->pet.lightweight;
    if (!has_rounds())
        return 0;

    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer < 0)
        return error_from_errno(error, errno, "pet: cannot create a timer");
    round_due = event_new(capturer.loop, timer, EV_READ | EV_PERSIST, on_round_due, NULL);
    event_add(round_due, NULL);
    schedule_round(timer, 0);
    return 0;
}

static void disarm(void)
{
    if (!round_due)
        return;
    event_del(round_due);
    kernel_side->bss->sampling.round_kind = ROUND_LAST;
    visit_every_task(clock_now());
}

const struct feature pet_part = {.select = select_programs, .arm = arm, .disarm = disarm};
