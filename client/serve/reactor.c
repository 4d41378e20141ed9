#include "client/serve/reactor.h"

#include "client/cli/signals.h"
#include "proto/base/duration.h"

#include <sys/param.h>

static void on_signal(evutil_socket_t fd, short what, void *unused)
{
    signals_read();
}

static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();
    /* Timers are set from the clock as it is now, also after a long callback. */
    event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

int reactor_init(struct reactor *reactor, struct error *error)
{
    if (signals_watch(error) < 0)
        return error_code(error);
    reactor->base = new_base();
    if (!reactor->base)
        return error_from_errno(error, errno, "cannot make an event loop");
    reactor->signals =
        event_new(reactor->base, signals_fd(), EV_READ | EV_PERSIST, on_signal, NULL);
    event_add(reactor->signals, NULL);
    return 0;
}

static void on_awaited(evutil_socket_t fd, short what, void *is_readable)
{
    *(bool *)is_readable = (what & EV_READ) != 0;
}

static void look_for_reason_to_stop(struct reactor *reactor)
{
    if (reactor->stopped_at > 0)
        return;
    uint64_t now = clock_now();
    reactor->has_timed_out = reactor->deadline > 0 && now >= reactor->deadline;
    if (reactor->has_timed_out || signals_ask_to_stop() ||
        (reactor->command && launch_poll(reactor->command)))
        reactor->stopped_at = now;
}

bool reactor_turn(struct reactor *reactor, int fd, uint64_t timeout)
{
    uint64_t now = clock_now();
    if (reactor->deadline > 0 && reactor->stopped_at == 0)
        timeout = MIN(timeout, MAX(reactor->deadline, now) - now);
    bool is_readable = false;
    struct timeval wait = duration_to_timeval(timeout);
    struct event *awaited =
        event_new(reactor->base, fd, fd >= 0 ? EV_READ : 0, on_awaited, &is_readable);
    event_add(awaited, timeout == REACTOR_FOR_EVER ? NULL : &wait);
    event_base_loop(reactor->base, EVLOOP_ONCE);
    event_free(awaited);
    look_for_reason_to_stop(reactor);
    return is_readable;
}

void reactor_done(struct reactor *reactor)
{
    if (reactor->signals)
        event_free(reactor->signals);
    if (reactor->base)
        event_base_free(reactor->base);
}
