/* Runs PET's rounds. */
#include "daemon/capture/bpf/sampling/parts.h"
#include "daemon/capture/feed.h"

#include <sys/param.h>
#include <sys/timerfd.h>

/* After a round, the capturer rests at least this many times as long as the round took. Weights
 * are measured time, so rarer rounds only make them coarser. */
#define REST_FACTOR 4

/* libevent's own timers are too coarse for a period of a millisecond. */
static struct event *round_due;
static uint64_t next_round;

static bool has_rounds(void)
{
    return pet_action() != 0 && !capturer.config->sampling.pet.lightweight;
}

static int select_programs(struct error *error)
{
    if (has_rounds()) {
        programs_want("pet_round");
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

static void run_round(void)
{
    static bool explained;
    struct error error;
    uint64_t start = clock_now();
    if (programs_iterate("pet_round", NULL, &error) < 0 && !explained) {
        feed_note("threads that are not running may be missing: %s", error.message);
        explained = true;
    }
    kernel_side->bss->sampling.previous_round = start;
}

/* Setting the timer also clears its readiness. */
static void schedule_round(int timer, uint64_t rest)
{
    next_round = MAX(next_round + kernel_side->bss->sampling.pet_period, clock_now() + rest);
    struct itimerspec due = {
        .it_value = {(time_t)(next_round / SECOND), (long)(next_round % SECOND)}};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &due, NULL);
}

static void on_round_due(evutil_socket_t timer, short events, void *unused)
{
    uint64_t before = own_cpu_time();
    run_round();
    schedule_round(timer, REST_FACTOR * (own_cpu_time() - before));
}

static int arm(struct error *error)
{
    const struct sampling_config *sampling = &capturer.config->sampling;
    if (pet_action() == 0 || capturer.running)
        return 0;
    struct sampling_settings *settings = &kernel_side->bss->sampling;
    settings->pet_period = sampling->timers[sampling->pet.timer].period;
    settings->pet_action = pet_action();
    settings->idle_rate = sampling->pet.idle_rate;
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
    kernel_side->bss->sampling.is_last_round = true;
    run_round();
}

const struct feature pet_part = {.select = select_programs, .arm = arm, .disarm = disarm};
