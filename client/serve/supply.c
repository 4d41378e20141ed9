#include "client/serve/supply.h"

#include "client/cli/terminal.h"
#include "client/live/fetcher.h"
#include "proto/base/text.h"

#include <sys/param.h>

#define RETRY_FIRST (250 * MILLISECOND)
#define RETRY_MAX (4 * SECOND)
/* Once there is a reason to stop, the daemon has this long for the last records. */
#define PARTING_TIME (3 * SECOND)
#define WAIT_SLICE (100 * MILLISECOND)

static void break_off(struct supply *supply, const struct error *error)
{
    if (supply->state != SUPPLY_FLOWING)
        return;
    supply->state = SUPPLY_BROKEN;
    supply->trouble = *error;
}

static void on_record(const char *session, const char *text, size_t length, void *user)
{
    struct supply *supply = user;
    struct error error;
    if (supply->state == SUPPLY_FLOWING &&
        tap_feed(&supply->tap, (struct span){text, length}, &error) < 0)
        break_off(supply, &error);
}

static void on_notification(const char *method, const char *text, size_t length, void *user)
{
    struct supply *supply = user;
    if (!text_equal(method, "session.ended") || supply->state != SUPPLY_FLOWING)
        return;
    AUTO_BUFFER struct buffer storage = {0};
    struct span params = {text, length};
    struct span reason = span_member(params, "reason");
    struct error *trouble = &supply->trouble;
    supply->state = SUPPLY_BROKEN;
    if (span_is(reason, "target_exited")) {
        error_format(trouble, ERROR_NOT_FOUND, "the target has exited");
        supply->state = supply->source->config ? SUPPLY_EXHAUSTED : SUPPLY_BROKEN;
    } else if (span_is(reason, "permission_lost")) {
        error_format(trouble, ERROR_PERMISSION_DENIED,
                     "the target gained privileges, so sampling stopped");
        supply->state = SUPPLY_FORBIDDEN;
    } else if (span_is(reason, "failed")) {
        error_format(trouble, ERROR_INTERNAL, "the session failed: %s",
                     span_string(span_member(params, "message"), &storage) ?: "a helper died");
    } else {
        error_format(trouble, ERROR_BUSY, "the session was stopped");
    }
}

/* libkperf waits in slices of its own, in which no request is read. So this returns only when there
 * is something for libkperf to do. */
static int on_wait(void *user)
{
    struct supply *supply = user;
    struct reactor *reactor = supply->reactor;
    int fd = supply->client ? kperf_fd(supply->client) : -1;
    for (uint64_t began = clock_now();;) {
        if (reactor_turn(reactor, fd, WAIT_SLICE))
            return false;
        if (reactor->stopped_at > 0 && clock_now() > reactor->stopped_at + PARTING_TIME)
            return true;
        if (fd < 0 && clock_now() > began + WAIT_SLICE)
            return false;
    }
}

static void take_input(struct supply *supply)
{
    struct error error;
    if (reactor_turn(supply->reactor, kperf_fd(supply->client), REACTOR_FOR_EVER) &&
        kperf_process(supply->client, 0) < 0) {
        daemon_error(supply->client, &error);
        break_off(supply, &error);
    }
}

static bool goes_on(const struct supply *supply)
{
    return supply->state == SUPPLY_FLOWING && supply->reactor->stopped_at == 0;
}

static void connect_anew(struct supply *supply)
{
    struct source *source = supply->source;
    struct error error;
    supply->state = SUPPLY_FLOWING;
    supply->client = kperf_client_new();
    kperf_on_wait(supply->client, on_wait, supply);
    kperf_on_record(supply->client, on_record, supply);
    kperf_on_notification(supply->client, on_notification, supply);
    if (source_open(source, supply->client, &error) < 0 ||
        (source->config &&
         fetcher_start(supply->client, source->session, false, &supply->fetcher, &error) < 0))
        break_off(supply, &error);
    while (goes_on(supply) && !supply->tap.decoder)
        take_input(supply);
    if (goes_on(supply))
        scrapes_resume(supply->tap.scrapes, &supply->tap.terms);
}

static void disconnect(struct supply *supply, const char *reason)
{
    scrapes_suspend(supply->tap.scrapes, reason);
    tap_done(&supply->tap);
    fetcher_end(&supply->fetcher);
    kperf_client_free(TAKE(supply->client));
}

static void pause_for(struct reactor *reactor, uint64_t length)
{
    for (uint64_t now, end = clock_now() + length;
         reactor->stopped_at == 0 && (now = clock_now()) < end;)
        reactor_turn(reactor, -1, end - now);
}

/* Tries until there is a stream again, or no hope of one. *DELAY grows with each try. */
static void recover(struct supply *supply, uint64_t *delay)
{
    struct error told = {0};
    while (supply->state == SUPPLY_BROKEN && supply->reactor->stopped_at == 0) {
        if (!text_equal(told.message, supply->trouble.message))
            terminal_say("no samples for now: %s", supply->trouble.message);
        told = supply->trouble;
        disconnect(supply, told.message);
        pause_for(supply->reactor, *delay);
        *delay = MIN(2 * *delay, RETRY_MAX);
        int result = source_renew(supply->source, &supply->trouble);
        if (result <= 0)
            supply->state = result < 0 ? SUPPLY_FORBIDDEN : SUPPLY_EXHAUSTED;
        else if (supply->reactor->stopped_at == 0)
            connect_anew(supply);
    }
    if (goes_on(supply))
        terminal_say("samples are coming again");
}

int supply_start(struct supply *supply, struct error *error)
{
    connect_anew(supply);
    bool is_worth_waiting = !supply->source->config && supply->trouble.kind == ERROR_BUSY;
    if (supply->state == SUPPLY_FLOWING || is_worth_waiting)
        return 0;
    *error = supply->trouble;
    return error_code(error);
}

int supply_run(struct supply *supply, struct error *error)
{
    struct source *source = supply->source;
    for (uint64_t delay = RETRY_FIRST;
         supply->state <= SUPPLY_BROKEN && supply->reactor->stopped_at == 0;) {
        uint64_t began = clock_now();
        while (goes_on(supply))
            take_input(supply);
        delay = clock_now() - began > RETRY_MAX ? RETRY_FIRST : delay;
        recover(supply, &delay);
    }
    /* This brings the last records. If it fails, the profiles still end where the stream did. */
    if (supply->state == SUPPLY_FLOWING && source->config)
        daemon_call_session(supply->client, "session.stop", source->session, NULL, error);
    disconnect(supply, supply->state == SUPPLY_EXHAUSTED ? "the target has exited"
                                                         : "kperfctl serve is stopping");
    *error = supply->trouble;
    return supply->state == SUPPLY_FORBIDDEN ? error_code(error) : 0;
}

void supply_done(struct supply *supply)
{
    disconnect(supply, "kperfctl serve is stopping");
}
