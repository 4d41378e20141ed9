/* Usage: cycle MICROSECONDS COUNT [sleep]. A loop that is locked to the clock, with four equal
 * phases in each turn. A busy machine makes them unequal, so it prints what each really took, in
 * nanoseconds: CPU time if it spins, and wall time if it sleeps. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static int sleeps;
static long taken[4];

static inline __attribute__((always_inline)) long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline __attribute__((always_inline)) void run_phase(int phase, long end)
{
    static long last;
    clockid_t clock = sleeps ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    long start = last ?: now(clock);
    struct timespec due = {end / 1000000000L, end % 1000000000L};
    while (now(CLOCK_MONOTONIC) < end)
        if (sleeps)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    last = now(clock);
    taken[phase] += last - start;
}

#define PHASE(name, phase)             \
    PLANTED static void name(long end) \
    {                                  \
        run_phase(phase, end);         \
    }
PHASE(phase_a, 0)
PHASE(phase_b, 1)
PHASE(phase_c, 2)
PHASE(phase_d, 3)

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    long quarter = 250 * strtol(argv[1], NULL, 10);
    long time = now(CLOCK_MONOTONIC);
    sleeps = argc > 3;
    prctl(PR_SET_TIMERSLACK, 1);
    /* Only time that it had counts, so that it gets as many samples on a busy machine. */
    long total = 4 * quarter * strtol(argv[2], NULL, 10);
    while (taken[0] + taken[1] + taken[2] + taken[3] < total) {
        phase_a(time += quarter);
        phase_b(time += quarter);
        phase_c(time += quarter);
        phase_d(time += quarter);
    }
    printf("%ld %ld %ld %ld\n", taken[0], taken[1], taken[2], taken[3]);
    return 0;
}
