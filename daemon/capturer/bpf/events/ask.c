#include "daemon/capturer/bpf/events/ask.h"

#include "daemon/capturer/capturer.h"
#include "proto/base/duration.h"

#include <poll.h>
#include <string.h>

/* So few answers always fit in the socket, so the two processes never wait for each other. */
#define OUTSTANDING_MAX 16
#define ANSWER_PATIENCE (60 * SECOND)

static int answers = -1;
static struct event *watcher;
static size_t n_outstanding;
static answer_handler *later_handler;
static struct probe_answer *awaited; /* where the answer with ticket 0 goes */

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
static int receive_answer(void)
{
    static struct message message;
    static struct probe_answer answer;
    int received = channel_receive(answers, &message, false);
    if (received <= 0)
        return received;
    close_fd(&message.fd);
    if (message.size > sizeof(answer) || n_outstanding == 0)
        return -EPIPE;
    n_outstanding--;
    memset(&answer, 0, sizeof(answer));
    memcpy(&answer, message.data, message.size);
    check_answer(&answer);
    if (answer.ticket == 0 && awaited)
        *awaited = answer;
    else if (answer.ticket != 0 && later_handler)
        later_handler(&answer);
    return 1;
}

static void on_readable(evutil_socket_t fd, short events, void *unused)
{
    if (receive_answer() < 0)
        event_del(watcher);
}

static int wait_for_at_most(size_t count, struct error *error)
{
    while (n_outstanding > count)
        if (poll(&(struct pollfd){answers, POLLIN, 0}, 1, ANSWER_PATIENCE / MILLISECOND) == 0 ||
            receive_answer() < 0)
            return error_set(error, ERROR_INTERNAL,
                             "the session's worker does not answer; start the session again");
    return 0;
}

static int open_answers(void)
{
    int ends[2];
    int result = channel_pair(ends);
    if (result < 0)
        return result;
    AUTO_CLOSE int theirs = ends[0];
    answers = ends[1];
    watcher = event_new(capturer.loop, answers, EV_READ | EV_PERSIST, on_readable, NULL);
    event_add(watcher, NULL);
    return channel_send(HELPER_FD_CAPTURE, MESSAGE_PROBE_SOCKET, NULL, 0, theirs);
}

static int send_query(int file, enum probe_question question, const char *name, uint32_t ticket,
                      struct error *error)
{
    struct probe_query query = {ticket, question};
    if (wait_for_at_most(OUTSTANDING_MAX - 1, error) < 0)
        return error_code(error);
    int result = answers < 0 ? open_answers() : 0;
    if (result == 0)
        result = channel_send_text(HELPER_FD_CAPTURE, MESSAGE_PROBE_QUERY, &query, sizeof(query),
                                   name, file);
    if (result < 0)
        return error_from_errno(error, result, "cannot reach the session's worker");
    n_outstanding++;
    return 0;
}

int ask_wait(struct error *error)
{
    return wait_for_at_most(0, error);
}

int ask_now(int file, enum probe_question question, const char *name, struct probe_answer *answer,
            struct error *error)
{
    error_format(&answer->error, ERROR_INTERNAL, "the worker answered another question");
    awaited = answer;
    int result = send_query(file, question, name, 0, error) ?: ask_wait(error);
    awaited = NULL;
    if (result < 0 || answer->error.kind == ERROR_NONE)
        return result;
    return error_set(error, answer->error.kind, "%s", answer->error.message);
}

int ask_later(int file, enum probe_question question, const char *name, uint32_t ticket,
              answer_handler *handle, struct error *error)
{
    later_handler = handle;
    return send_query(file, question, name, ticket, error);
}
