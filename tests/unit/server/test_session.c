/* A session's states, with the test as its client and as both of its helpers. */
#include "daemon/server/methods/methods.h"
#include "daemon/server/rpc/serve.h"
#include "daemon/server/session/helper.h"
#include "tests/unit/unit.h"

#include <sys/socket.h>

/* These take the place of session/helper.c, and start no process. */
struct helper {
    struct helper_request request;
    int ends[2];
    struct helper **place;
};

struct bench {
    struct server server; /* first, so that helper_spawn() finds the rest */
    int client;
    struct buffer heard;
    struct helper *capturer;
    struct helper *worker;
};

int helper_spawn(struct server *server, const struct helper_request *request,
                 struct helper **helper, struct error *error)
{
    struct bench *bench = (struct bench *)server;
    struct helper **place = strstr(request->program, "worker") ? &bench->worker : &bench->capturer;
    *helper = *place = XNEW(struct helper, *request, .place = place);
    return channel_pair((*helper)->ends);
}

void helper_free(struct helper *helper)
{
    if (!helper)
        return;
    if (*helper->place == helper)
        *helper->place = NULL;
    close(helper->ends[0]);
    close(helper->ends[1]);
    free(helper);
}

void helper_dismiss(struct helper *helper)
{
    helper_free(helper);
}

int helper_channel(const struct helper *helper)
{
    return helper ? helper->ends[0] : -1;
}

pid_t helper_pid(const struct helper *helper)
{
    return getpid();
}

uint64_t helper_memory(const struct helper *helper)
{
    return 0;
}

/* Runs the loop until no turn is waiting, and returns what the client has been sent meanwhile. */
static const char *settle(struct bench *bench)
{
    do
        event_base_loop(bench->server.loop, EVLOOP_NONBLOCK);
    while (evtimer_pending(bench->server.turns.next_round, NULL));
    buffer_clear(&bench->heard);
    ssize_t size = recv(bench->client, buffer_reserve(&bench->heard, MIB), MIB, MSG_DONTWAIT);
    bench->heard.length = size > 0 ? size : 0;
    return buffer_string(&bench->heard);
}

static const char *call(struct bench *bench, const char *method, const char *params)
{
    dprintf(bench->client,
            "{\"jsonrpc\":\"2.0\",\"id\":\"%s\",\"method\":\"session.%s\",\"params\":{%s}}\n",
            method, method, params);
    return settle(bench);
}

#define SESSION "\"session\":\"1\""
#define assert_says(text, words) assert_string_equal(strstr(text, words) ? (words) : (text), words)

static void assert_state(struct bench *bench, const char *words)
{
    const char *reply = call(bench, "get", SESSION);
    assert_says(reply, words);
}

static bool was_sent(const struct helper *helper, uint32_t type)
{
    struct message message;
    bool found = false;
    for (; channel_receive(helper->ends[1], &message, false) > 0; close_fd(&message.fd))
        found |= message.type == type;
    return found;
}

static const char *tell(struct bench *bench, const struct helper *helper, uint32_t type,
                        const void *body, size_t size)
{
    struct message message = {type, -1, size};
    memcpy(message.data, body, size);
    helper->request.on_message(&message, helper->request.user);
    return settle(bench);
}

static const char *tell_result(struct bench *bench, const struct helper *helper,
                               enum error_kind kind)
{
    struct error error = {kind, "as planted"};
    return tell(bench, helper, MESSAGE_RESULT, &error, sizeof(error));
}

static const char *finish(struct bench *bench, uint32_t reason)
{
    assert_string_equal(tell(bench, bench->capturer, MESSAGE_ENDED, &reason, sizeof(reason)), "");
    return tell(bench, bench->worker, MESSAGE_FINISHED, &(struct tally){.samples = 42},
                sizeof(struct tally));
}

static void launch(struct bench *bench)
{
    assert_string_equal(call(bench, "start", SESSION), "");
    bench->capturer->request.on_launched(NULL, bench->capturer->request.user);
    assert_true(was_sent(bench->capturer, MESSAGE_START));
}

static void start(struct bench *bench)
{
    launch(bench);
    assert_string_equal(tell_result(bench, bench->worker, ERROR_NONE), "");
    assert_false(was_sent(bench->worker, MESSAGE_START));
    const char *reply = tell_result(bench, bench->capturer, ERROR_NONE);
    assert_says(reply, "\"state\":\"running\"");
    assert_true(was_sent(bench->worker, MESSAGE_START));
}

static int set_up(void **state)
{
    struct bench *bench = *state = XNEW(struct bench, .client = -1);
    int ends[2];
    assert_int_equal(server_init(&bench->server, BACKEND_BPF, false, &(struct error){0}), 0);
    bench->server.policy.session_memory_bytes = 1024 * MIB;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct peer peer = peer_like_us(getpid());
    connection_new(&bench->server, ends[0], ends[0], &peer, &methods_handler);
    bench->client = ends[1];
    AUTO_FREE char *params = xasprintf("\"config\":{\"target\":{\"pids\":[%d]}}", getpid());
    const char *reply = call(bench, "create", params);
    assert_says(reply, "\"state\":\"created\"");
    return 0;
}

/* A session goes with its owner's connection, whatever its state. */
static int tear_down(void **state)
{
    AUTO_FREE struct bench *bench = *state;
    connection_close(LIST_FIRST(&bench->server.connections));
    assert_true(TAILQ_EMPTY(&bench->server.sessions) && !bench->capturer && !bench->worker);
    close(bench->client);
    server_done(&bench->server);
    buffer_done(&bench->heard);
    return 0;
}

static void test_a_stop_is_answered_when_the_worker_has_finished(void **state)
{
    struct bench *bench = *state;
    start(bench);
    assert_string_equal(call(bench, "stop", SESSION), "");
    assert_true(was_sent(bench->capturer, MESSAGE_STOP));
    assert_state(bench, "\"state\":\"running\"");
    const char *reply = finish(bench, END_STOPPED);
    assert_says(reply, "\"id\":\"stop\"");
    assert_says(reply, "\"samples\":42");
    assert_true(!bench->capturer && bench->worker);
    call(bench, "reset", SESSION);
    assert_state(bench, "\"state\":\"created\"");
    assert_null(bench->worker);
}

static void test_a_failed_start_leaves_the_session_as_it_was(void **state)
{
    struct bench *bench = *state;
    launch(bench);
    const char *reply = tell_result(bench, bench->capturer, ERROR_UNSUPPORTED);
    assert_says(reply, "as planted");
    assert_true(!bench->capturer && !bench->worker);
    assert_state(bench, "\"state\":\"created\"");
    start(bench);
}

static void test_calls_wait_for_a_start_and_keep_their_order(void **state)
{
    struct bench *bench = *state;
    launch(bench);
    assert_string_equal(call(bench, "configure", SESSION ",\"config\":{\"name\":\"new\"}"), "");
    assert_string_equal(call(bench, "stop", SESSION), "");
    tell_result(bench, bench->worker, ERROR_NONE);
    tell_result(bench, bench->capturer, ERROR_NONE);
    assert_false(was_sent(bench->capturer, MESSAGE_STOP));
    const char *reply = tell_result(bench, bench->capturer, ERROR_NONE);
    assert_says(reply, "\"name\":\"new\"");
    assert_true(was_sent(bench->capturer, MESSAGE_STOP));
}

static void test_a_refused_change_keeps_the_old_configuration(void **state)
{
    struct bench *bench = *state;
    start(bench);
    const char *reply = call(bench, "configure", SESSION ",\"config\":{\"stack_bytes\":8192}");
    assert_says(reply, "cannot change while the session runs");
    call(bench, "configure", SESSION ",\"config\":{\"name\":\"new\"}");
    assert_true(was_sent(bench->capturer, MESSAGE_CONFIGURE));
    reply = tell_result(bench, bench->capturer, ERROR_UNSUPPORTED);
    assert_says(reply, "as planted");
    assert_state(bench, "\"state\":\"running\"");
    assert_null(strstr(bench->heard.data, "\"new\""));
}

static void test_the_owner_hears_why_a_run_ended_and_may_start_another(void **state)
{
    struct bench *bench = *state;
    start(bench);
    const char *notice = finish(bench, END_TARGET_EXITED);
    assert_says(notice, "\"session.ended\"");
    assert_says(notice, "\"target_exited\"");
    start(bench);
    assert_state(bench, "\"samples\":0");
    bench->worker->request.on_message(NULL, bench->worker->request.user);
    notice = settle(bench);
    assert_says(notice, "worker died");
    assert_state(bench, "\"reason\":\"failed\"");
}

#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(test_a_stop_is_answered_when_the_worker_has_finished),
        SESSION_TEST(test_a_failed_start_leaves_the_session_as_it_was),
        SESSION_TEST(test_calls_wait_for_a_start_and_keep_their_order),
        SESSION_TEST(test_a_refused_change_keeps_the_old_configuration),
        SESSION_TEST(test_the_owner_hears_why_a_run_ended_and_may_start_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
