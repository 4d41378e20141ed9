#include "daemon/host/proc.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/time.h>
#include <unistd.h>

#define SIGNALS 5000

static volatile sig_atomic_t n_signals;

static void on_alarm(int number)
{
    n_signals++;
}

static void test_a_live_process_is_never_called_dead(void **state)
{
    int pidfd = pidfd_open(getpid(), 0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    int n_deaths = 0;
    while (n_signals < SIGNALS)
        n_deaths += pidfd_has_exited(pidfd);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(n_deaths, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_live_process_is_never_called_dead)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
