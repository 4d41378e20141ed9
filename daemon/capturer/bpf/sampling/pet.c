/* Runs PET's rounds. Most visit only the threads that were listed as having run. */
#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cadence.h"
#include "proto/base/file.h"

#include <bpf/bpf.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

/* Each kind of round rests at least this many times as long as it took. Weights are measured time,
 * so rarer rounds only make them coarser. */
#define REST_FACTOR 4
/* Visiting one thread by its id costs about as much as passing this many in a full round. */
#define SINGLE_VISIT_COST 32
/* Only a full round tells the worker of a long wait's weight. */
#define FULL_ROUND_INTERVAL_MAX SECOND

struct pet {
    struct capturer *capturer;
    struct event *round_due; /* a timerfd: libevent's timers are too coarse for a millisecond */
    uint64_t next_round;
    uint64_t next_round_of_all; /* the earliest that idle threads may be walked again */
    uint64_t rounds_since_all;
    struct buffer retries; /* tids that the last round could not finish with */
    uint64_t n_tasks;      /* on the machine, at the last full round */
};

static bool has_rounds(struct pet *pet)
{
    return pet_action(pet->capturer) != 0 && !pet->capturer->config->sampling.pet.lightweight;
}

static int select_programs(void *user, struct error *error)
{
    struct pet *pet = user;
    if (has_rounds(pet)) {
        programs_want(pet->capturer->programs, "pet_round");
        programs_want(pet->capturer->programs, "pet_switch");
        programs_want(pet->capturer->programs, "pet_exit");
    }
    return 0;
}

static void visit_every_task(struct pet *pet, uint64_t start)
{
    struct sampling_settings *settings = &pet->capturer->kernel_side->bss->sampling;
    struct error error;
    settings->n_visits = 0;
    if (programs_iterate(pet->capturer->programs, "pet_round", &pet->retries, &error) < 0)
        feed_note_once(pet->capturer, "threads that are not running may be missing: %s",
                       error.message);

    pet->n_tasks = settings->n_visits;
    settings->previous_full_round = start;
}

/* A thread that has gone is simply not visited, and that is a success. */
static bool visit_thread(struct pet *pet, uint32_t tid)
{
    union bpf_iter_link_info which = {.task.tid = tid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which, .iter_info_len = sizeof(which));
    AUTO_CLOSE int link =
        bpf_link_create(bpf_program__fd(programs_find(pet->capturer->programs, "pet_round")), 0,
                        BPF_TRACE_ITER, &options);
    AUTO_CLOSE int iterator = link >= 0 ? bpf_iter_create(link) : -1;
    return file_read_fd(iterator, MIB, &pet->retries) >= 0;
}

/* Empties the list. Returns false if that leaves the work to a full round. */
static bool visit_listed_threads(struct pet *pet, bool may_visit)
{
    int list = bpf_map__fd(pet->capturer->kernel_side->maps.pet_listed);
    uint32_t tids[PET_LISTED_MAX];
    size_t count = 0;
    size_t n_retries = pet->retries.length / sizeof(*tids);
    while (count < PET_LISTED_MAX && bpf_map_lookup_and_delete_elem(list, NULL, &tids[count]) == 0)
        count++;
    buffer_clear(&pet->retries);
    if (!may_visit || count + n_retries >= PET_LISTED_MAX ||
        (count + n_retries) * SINGLE_VISIT_COST > pet->n_tasks)
        return false;
    for (size_t i = 0; i < n_retries; i++)
        tids[count++] = ((const uint32_t *)pet->retries.data)[i];
    ARRAY_FOREACH (tid, tids, count)
        if (!visit_thread(pet, *tid))
            return false;
    return true;
}

/* Returns how long to rest before the next round. */
static uint64_t run_round(struct pet *pet)
{
    struct sampling_settings *settings = &pet->capturer->kernel_side->bss->sampling;
    uint64_t start = clock_now();
    uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool walks_all = ++pet->rounds_since_all >= pet->capturer->config->sampling.pet.idle_rate &&
                     start >= pet->next_round_of_all;
    bool is_full = walks_all || pet->n_tasks == 0 ||
                   start - settings->previous_full_round >= FULL_ROUND_INTERVAL_MAX;
    settings->round_kind = walks_all ? ROUND_OF_ALL : ROUND_OF_CHANGED;
    if (!visit_listed_threads(pet, !is_full))
        visit_every_task(pet, start);
    settings->previous_round = start;

    uint64_t rest = REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    if (!walks_all)
        return rest;
    pet->rounds_since_all = 0;
    pet->next_round_of_all = clock_now() + rest;
    return 0;
}

/* Setting the timer also clears its readiness. */
static void schedule_round(struct pet *pet, int timer, uint64_t rest)
{
    uint64_t now = clock_now();
    pet->next_round += cadence_jitter(pet->capturer->kernel_side->bss->sampling.pet_period);
    /* A delay of 0 would disarm it. */
    pet->next_round = MAX(pet->next_round, now + rest + 1);
    uint64_t delay = pet->next_round - now;
    struct itimerspec due = {.it_value = {(time_t)(delay / SECOND), (long)(delay % SECOND)}};
    timerfd_settime(timer, 0, &due, NULL);
}

static void on_round_due(evutil_socket_t timer, short events, void *user)
{
    struct pet *pet = user;
    schedule_round(pet, timer, run_round(pet));
}

/* On a busy CPU, a round that waits its turn gets it at a scheduler tick. A program whose cycle
 * divides the tick would then be found in the same wait each time. Neither nice -10 nor a short
 * slice is enough to prevent that. Whoever lowered the priority meant it, so that is left. */
static void run_rounds_on_time(void)
{
    if (getpriority(PRIO_PROCESS, 0) <= 0)
        setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static int arm(void *user, struct error *error)
{
    struct pet *pet = user;
    const struct sampling_config *sampling = &pet->capturer->config->sampling;
    struct sampling_settings *settings = &pet->capturer->kernel_side->bss->sampling;
    if (pet->capturer->running)
        return 0;
    settings->start = settings->previous_round = settings->previous_full_round = clock_now();
    if (pet_action(pet->capturer) == 0)
        return 0;
    settings->pet_period = sampling->timers[sampling->pet.timer].period;
    settings->lightweight_period = cadence_faster(settings->pet_period);
    settings->pet_action = pet_action(pet->capturer);
    settings->lightweight = sampling->pet.lightweight;
    if (!has_rounds(pet))
        return 0;

    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer < 0)
        return error_from_errno(error, errno, "pet: cannot create a timer");
    pet->round_due = event_new(pet->capturer->loop, timer, EV_READ | EV_PERSIST, on_round_due, pet);
    event_add(pet->round_due, NULL);
    run_rounds_on_time();
    schedule_round(pet, timer, 0);
    return 0;
}

static void disarm(void *user)
{
    struct pet *pet = user;
    if (!pet->round_due)
        return;
    event_del(pet->round_due);
    pet->capturer->kernel_side->bss->sampling.round_kind = ROUND_LAST;
    visit_every_task(pet, clock_now());
}

const struct feature pet_feature = {
    .size = sizeof(struct pet), .select = select_programs, .arm = arm, .disarm = disarm};
