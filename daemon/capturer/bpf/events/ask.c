#include "daemon/capturer/bpf/events/ask.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/lookup.h"
#include "daemon/ipc/lookup.h"
#include "proto/base/duration.h"

#include <poll.h>
#include <string.h>

/* So few answers always fit in the socket, so the two processes never wait for each other. */
#define OUTSTANDING_MAX 16
#define ANSWER_PATIENCE (60 * SECOND)

static bool is_sound(const struct probe_argument *argument)
{
    const size_t last = ARCH_PROBE_REGISTERS_BYTES - sizeof(uint64_t);
    return argument->source < ARGUMENT_SOURCE_COUNT && argument->base <= last &&
           argument->index <= last && argument->size <= sizeof(uint64_t);
}

static void check_answer(struct probe_answer *answer)
{
    bool sound = answer->n_places <= PROBE_PLACES_MAX && answer->word_size <= sizeof(uint64_t);
    for (size_t i = 0; sound && i < answer->n_places; i++)
        ARRAY_FOREACH (argument, answer->places[i].arguments, EVENT_ARGUMENTS)
            sound &= is_sound(argument) && answer->places[i].role < ROLE_COUNT;
    answer->error.message[sizeof(answer->error.message) - 1] = '\0';
    if (!sound)
        error_format(&answer->error, ERROR_INTERNAL, "the worker's answer makes no sense");
    if (answer->error.kind != ERROR_NONE)
        answer->n_places = 0;
}

/* Returns as channel_receive() does. */
static int receive_answer(struct asker *asker)
{
    struct message message;
    struct probe_answer answer;
    int received = channel_receive(asker->answers, &message, false);
    if (received <= 0)
        return received;
    close_fd(&message.fd);
    if (message.type == MESSAGE_LOOKUP && asker->origin) {
        lookup_reply(asker->capturer->lookups, &message, asker->origin, asker->answers);
        return 1;
    }
    if (message.size > sizeof(answer) || asker->n_outstanding == 0)
        return -EPIPE;
    asker->n_outstanding--;
    memset(&answer, 0, sizeof(answer));
    memcpy(&answer, message.data, message.size);
    check_answer(&answer);
    if (answer.ticket == 0 && asker->awaited)
        *asker->awaited = answer;
    else if (answer.ticket != 0)
        asker->handle(asker->user, &answer);
    return 1;
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct asker *asker = user;
    if (receive_answer(asker) < 0)
        event_del(asker->watcher);
}

static int wait_for_at_most(struct asker *asker, size_t count, struct error *error)
{
    while (asker->n_outstanding > count)
        if (!feed_wait(asker->capturer, asker->answers, POLLIN, clock_now() + ANSWER_PATIENCE) ||
            receive_answer(asker) < 0)
            return error_set(error, ERROR_INTERNAL,
                             "the session's worker does not answer; start the session again");
    return 0;
}

static int open_answers(struct asker *asker)
{
    int ends[2];
    int result = channel_pair(ends);
    if (result < 0)
        return result;
    AUTO_CLOSE int theirs = ends[0];
    asker->answers = ends[1];
    asker->watcher =
        event_new(asker->capturer->loop, asker->answers, EV_READ | EV_PERSIST, on_readable, asker);
    event_add(asker->watcher, NULL);
    return feed_send(asker->capturer, MESSAGE_PROBE_SOCKET, NULL, 0, NULL, theirs);
}

static int send_query(struct asker *asker, int file, const struct probe_query *query,
                      const char *name, struct error *error)
{
    if (wait_for_at_most(asker, OUTSTANDING_MAX - 1, error) < 0)
        return error_code(error);
    int result = asker->answers < 0 ? open_answers(asker) : 0;
    if (result == 0)
        result = feed_send(asker->capturer, MESSAGE_PROBE_QUERY, query, sizeof(*query), name, file);
    if (result < 0)
        return error_from_errno(error, result, "cannot reach the session's worker");
    asker->n_outstanding++;
    return 0;
}

int ask_wait(struct asker *asker, struct error *error)
{
    return wait_for_at_most(asker, 0, error);
}

int ask_now(struct asker *asker, int file, struct root *root, enum probe_question question,
            const char *name, struct probe_answer *answer, struct error *error)
{
    error_format(&answer->error, ERROR_INTERNAL, "the worker answered another question");
    struct probe_query query = {.question = question};
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file);
    if (readlink(link, query.path, sizeof(query.path) - 1) < 0)
        return error_from_errno(error, -errno, "cannot tell the file's path");
    struct file_origin origin = {root, query.path};
    asker->awaited = answer;
    asker->origin = &origin;
    int result = send_query(asker, file, &query, name, error) ?: ask_wait(asker, error);
    asker->awaited = NULL;
    asker->origin = NULL;
    if (result < 0 || answer->error.kind == ERROR_NONE)
        return result;
    return error_set(error, answer->error.kind, "%s", answer->error.message);
}

int ask_later(struct asker *asker, int file, enum probe_question question, const char *name,
              uint32_t ticket, struct error *error)
{
    return send_query(asker, file, &(struct probe_query){ticket, question}, name, error);
}
