#include "daemon/host/alarm.h"

#include "proto/base/duration.h"

#include <signal.h>

void alarm_set(struct alarm *alarm, clockid_t clock, uint64_t period, void (*handler)(int))
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = gettid();
    alarm->is_set = timer_create(clock, &event, &alarm->timer) == 0;
    struct timespec interval = {(time_t)(period / SECOND), (long)(period % SECOND)};
    if (alarm->is_set)
        timer_settime(alarm->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

void alarm_done(struct alarm *alarm)
{
    if (alarm->is_set)
        timer_delete(alarm->timer);
    alarm->is_set = false;
}
