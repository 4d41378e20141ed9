#include "client/cli/signals.h"

#include "client/cli/screen.h"
#include "proto/base/duration.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#define POLL_MS 100
/* A wait is pointed out when it has lasted this long; sooner if the user has interrupted. */
#define LONG_WAIT (5 * SECOND)
#define LONG_WAIT_INTERRUPTED (300 * MILLISECOND)
/* Time to finish after a second interrupt, so that a double tap loses nothing if all is well. */
#define GRACE SECOND
/* timeout(1) signals a process and then its group, which is one interrupt. */
#define ECHO_TIME (10 * MILLISECOND)

/* Process-wide: a process has one mask of signals. */
static struct {
    int fd;
    sigset_t first_mask;
    struct sigaction first_child_action;
    pid_t command;
    bool asked_to_stop;
    bool resized;
    unsigned n_interrupts;
    uint64_t interrupted_at; /* of the first or the second */
} signals = {.fd = -1};

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_watch(struct error *error)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGWINCH, SIGPIPE, SIGXFSZ};
    sigset_t mask;
    sigemptyset(&mask);
    ARRAY_FOREACH (number, watched, ARRAY_LENGTH(watched))
        sigaddset(&mask, *number);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    if (!is_ignored(SIGHUP))
        sigaddset(&mask, SIGHUP);
    sigprocmask(SIG_BLOCK, &mask, &signals.first_mask);
    /* If it stayed ignored, the command's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals.first_child_action);
    signals.fd = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals.fd < 0 ? error_from_errno(error, errno, "cannot watch for signals") : 0;
}

bool signals_are_watched(void)
{
    return signals.fd >= 0;
}

void signals_restore(void)
{
    sigaction(SIGCHLD, &signals.first_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals.first_mask, NULL);
}

void signals_disown(void)
{
    close_fd(&signals.fd);
}

int signals_fd(void)
{
    return signals.fd;
}

/* What a running command makes of its interrupts is its own business, so while nothing is being
 * waited for they add up to one at most. */
static void take_interrupt(const struct signalfd_siginfo *signal, bool is_waiting)
{
    if (signals.command == 0)
        signals.asked_to_stop = true;
    /* The terminal signals the command itself; a signal from a process reached only us. */
    else if (signal->ssi_code != SI_KERNEL)
        kill(signals.command, (int)signal->ssi_signo);

    unsigned most = signals.command == 0 || is_waiting ? 2 : 1;
    if (signals.n_interrupts < most && clock_now() - signals.interrupted_at > ECHO_TIME) {
        signals.n_interrupts++;
        signals.interrupted_at = clock_now();
    }
}

static void read_pending(bool is_waiting)
{
    struct signalfd_siginfo signal;
    while (read(signals.fd, &signal, sizeof(signal)) == sizeof(signal)) {
        uint32_t number = signal.ssi_signo;
        if (number == SIGWINCH)
            signals.resized = true;
        else if (number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ)
            take_interrupt(&signal, is_waiting);
    }
}

void signals_read(void)
{
    read_pending(false);
}

void signals_pass_to(pid_t command)
{
    signals.command = command;
}

bool signals_ask_to_stop(void)
{
    return signals.asked_to_stop;
}

bool signals_take_resize(void)
{
    bool resized = signals.resized;
    signals.resized = false;
    return resized;
}

/* Standard error may be the very thing that is stuck. */
static void tell(struct patience *patience)
{
    static const char *const ways_out[] = {
        "; press Ctrl-C twice to leave without it",
        "; press Ctrl-C again to leave without it",
        "",
    };
    patience->n_told = signals.n_interrupts + 1;
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) <= 0)
        return;
    screen_suspend();
    /* It takes the place of any line of progress. */
    fprintf(stderr, "%skperfctl: waiting for %s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "",
            patience->what, ways_out[signals.n_interrupts]);
}

bool patience_lasts(struct patience *patience)
{
    read_pending(true);
    uint64_t now = clock_now();
    patience->since = patience->since ?: now;
    uint64_t waited = now - patience->since;
    if (signals.n_interrupts > 0 ? waited < LONG_WAIT_INTERRUPTED
                                 : patience->is_ordinary || waited < LONG_WAIT)
        return true;
    if (patience->n_told <= MIN(signals.n_interrupts, 1))
        tell(patience);
    return signals.n_interrupts < 2 || now - signals.interrupted_at < GRACE;
}

/* Returns whether FD, which may be -1, has room. */
static bool poll_briefly(int fd)
{
    struct pollfd fds[] = {{fd, POLLOUT, 0}, {signals.fd, POLLIN, 0}};
    return poll(fds, ARRAY_LENGTH(fds), POLL_MS) > 0 && fds[0].revents;
}

bool signals_wait_for_room(int fd)
{
    struct patience patience = {"the output to be read", .is_ordinary = true};
    while (!poll_briefly(fd))
        if (signals_are_watched() && !patience_lasts(&patience))
            return false;
    return true;
}

void signals_pause(void)
{
    poll_briefly(-1);
}
