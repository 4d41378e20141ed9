#include "daemon/server/session/lifecycle.h"

#include "daemon/server/access/access.h"
#include "daemon/server/access/quota.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/session/limits.h"
#include "daemon/server/session/memory.h"
#include "daemon/server/session/subscription.h"
#include "proto/base/text.h"

#include <inttypes.h>

static void report_status(struct server *server)
{
    size_t total = 0;
    size_t running = 0;
    const struct session *each;
    TAILQ_FOREACH (each, &server->sessions, link) {
        total += session_exists(each);
        running += session_is_running(each);
    }
    notify_sessions(&server->notifier, total, running);
}

static void step(void *user);

static void replace_config(struct session *session, struct config *config)
{
    config_free(session->config);
    session->config = config;
    /* Nothing else asks the whole tree for its text, so this stays valid. */
    session->config_text = tree_text(config->tree);
}

static int run_sequel(struct session *session, struct targets *targets, struct error *error)
{
    targets_done(&session->targets);
    session->targets = *targets;
    return session->sequel(session, error);
}

/* Holds the processes of CONFIG, or checks those that are HELD, and goes on with SEQUEL. Success
 * takes over CALL. */
static int operate(struct session *session, const struct config *config, const struct targets *held,
                   session_sequel *sequel, struct call *call, struct error *error)
{
    struct targets_request request = {&config->target, &session->creator, session->restricted,
                                      held};
    session->operation = call;
    session->sequel = sequel;
    if (targets_need_search(&request)) {
        session->search = targets_search_new(session->server, &request, &session->turn);
        call_set_blocking(call, true);
        return 0;
    }
    struct targets targets;
    if (targets_hold(&targets, &request, error) == 0 && run_sequel(session, &targets, error) == 0)
        return 0;
    session->operation = NULL;
    config_free(TAKE(session->next_config));
    return error_code(error);
}

static int answer_operation(struct session *session)
{
    struct call *call = TAKE(session->operation);
    if (call)
        call_answer(call, session_describe(session));
    return 0;
}

static int finish_creation(struct session *session, struct error *error)
{
    snprintf(session->id, sizeof(session->id), "%" PRIu64, ++session->server->last_session);
    report_status(session->server);
    return answer_operation(session);
}

int session_new(struct server *server, struct config *config, const struct peer *creator,
                struct connection *owner, struct call *call, struct session **result,
                struct error *error)
{
    AUTO_CONFIG struct config *owned = config;
    bool restricted = !access_is_privileged(&server->policy, creator);
    if (limits_check_config(server, config, restricted, error) < 0 ||
        limits_check_count(server, creator, restricted, error) < 0)
        return error_code(error);

    struct session *session =
        XNEW(struct session, server, .creator = *creator, .restricted = restricted, .owner = owner);
    replace_config(session, TAKE(owned));
    turn_init(&session->turn, &server->turns, creator->user.uid, step, session);
    TAILQ_INIT(&session->waiting);
    TAILQ_INSERT_TAIL(&server->sessions, session, link);
    if (operate(session, config, NULL, finish_creation, call, error) < 0) {
        session_free(session);
        return error_code(error);
    }
    *result = session;
    return 0;
}

static void drop_run(struct session *session)
{
    if (!session->run)
        return;
    session->run->user = NULL;
    run_stop(session->run);
    run_unref(TAKE(session->run));
}

static void fail_calls(struct session *session)
{
    struct error error;
    error_format(&error, ERROR_NOT_FOUND,
                 "there is no session \"%s\" any more; `kperfctl sessions` lists them",
                 session->id);
    if (session->operation)
        call_fail(TAKE(session->operation), &error);
    for (struct call *call; (call = TAILQ_FIRST(&session->waiting));) {
        TAILQ_REMOVE(&session->waiting, call, link);
        call_fail(call, &error);
    }
}

void session_free(struct session *session)
{
    TAILQ_REMOVE(&session->server->sessions, session, link);
    report_status(session->server);
    if (session_is_running(session))
        log_about(LOG_INFO, session->creator.user.uid, session->id, "destroyed while running");
    subscriptions_forget_session(session);
    archive_dismiss(session->archive, session->run);
    drop_run(session);
    targets_search_free(session->search);
    fail_calls(session);
    turn_done(&session->turn);
    config_free(session->config);
    config_free(session->next_config);
    json_object_put(session->standing);
    targets_done(&session->targets);
    free(session);
}

void session_note_failure(struct session *session, const struct error *failure)
{
    if (!text_equal(session->failure.message, failure->message))
        log_about(LOG_WARNING, session->creator.user.uid, session->id, "cannot start: %s",
                  failure->message);
    session->failure = *failure;
}

static void finish_start(struct session *session, const struct error *outcome)
{
    if (outcome->kind == ERROR_NONE) {
        session->failure = (struct error){0};
        log_about(LOG_INFO, session->creator.user.uid, session->id, "started for user %u on %s",
                  session->creator.user.uid,
                  tree_text(json_object_object_get(session->config->tree, "target")));
        return;
    }
    /* A start that failed leaves the session as if it had not been tried. */
    drop_run(session);
    if (!session->operation)
        session_note_failure(session, outcome);
}

static void finish_operation(struct session *session, const struct error *outcome)
{
    bool worked = outcome->kind == ERROR_NONE;
    if (!session->next_config)
        finish_start(session, outcome);
    else if (worked)
        replace_config(session, TAKE(session->next_config));
    config_free(TAKE(session->next_config));

    if (worked)
        answer_operation(session);
    else if (session->operation)
        call_fail(TAKE(session->operation), outcome);
}

void session_tend_history(struct session *session)
{
    if (session->archive)
        archive_settle(session->archive, session->config->history.enabled ? session->run : NULL,
                       session->config_text);
}

static void on_run_changed(struct run *run, const struct error *outcome)
{
    if (run->user && outcome)
        finish_operation(run->user, outcome);
    struct session *session = run->user;
    report_status(run->server);
    if (session)
        session_tend_history(session);
    if (session && run->phase == RUN_FINISHED)
        log_about(LOG_INFO, session->creator.user.uid, session->id,
                  "ended (%s) with %" PRIu64 " samples, %" PRIu64 " lost",
                  end_reason_name(run->reason), run->tally.samples, run->tally.lost);
    if (session && run->phase == RUN_FINISHED && session->owner &&
        !subscription_is_streaming(session, session->owner))
        subscription_notify_end(session->owner, session->id, run->reason, run->failure.message);
    subscriptions_settle(run->server);
}

static int begin_run(struct session *session, struct error *error)
{
    struct run_request request = {.config = session->config,
                                  .config_text = session->config_text,
                                  .targets = &session->targets,
                                  .creator = &session->creator,
                                  .restricted = session->restricted,
                                  .callback = on_run_changed,
                                  .user = session};
    struct run *run = NULL;
    memory_measure(session->server);
    request.memory = memory_admit(session->server, session->creator.user.uid, session->restricted,
                                  run_cost_of(session->config));
    if ((session->restricted && limits_check_run(session, error) < 0) ||
        run_new(session->server, &request, &run, error) < 0)
        return error_code(error);
    drop_run(session);
    session->run = run;
    return 0;
}

int session_start(struct session *session, struct call *call, struct error *error)
{
    if (session->config->target.kind == TARGET_NONE)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the session has no target; set \"target\" to {\"pids\": [...]}, "
                         "{\"unit\": ...}, {\"cgroup\": ...} or {\"all\": true}");
    return operate(session, session->config, &session->targets, begin_run, call, error);
}

static int adopt_next_config(struct session *session, struct error *error)
{
    replace_config(session, TAKE(session->next_config));
    return answer_operation(session);
}

static int configure_running(struct session *session, const struct config *config,
                             struct error *error)
{
    const char *key = config_frozen_difference(session->config, config);
    if (key)
        return error_set(error, ERROR_BUSY,
                         "\"%s\" cannot change while the session runs; stop it first", key);
    return run_configure(session->run, config, error);
}

int session_configure(struct session *session, struct config *config, struct call *call,
                      struct error *error)
{
    AUTO_CONFIG struct config *owned = config;
    if (limits_check_config(session->server, config, session->restricted, error) < 0)
        return error_code(error);
    if (session_is_running(session)) {
        if (configure_running(session, config, error) < 0)
            return error_code(error);
        session->next_config = TAKE(owned);
        session->operation = call;
        return 0;
    }
    session->next_config = TAKE(owned);
    if (!config_key_equal(session->config, config, "target"))
        return operate(session, config, NULL, adopt_next_config, call, error);
    session->operation = call;
    return adopt_next_config(session, error);
}

void session_reset(struct session *session)
{
    struct error cannot_fail;
    struct config *defaults = NULL;
    config_new(NULL, &defaults, &cannot_fail);
    replace_config(session, defaults);
    session->failure = (struct error){0};
    targets_done(&session->targets);
    drop_run(session);
}

static void finish_search(struct session *session)
{
    struct targets targets;
    struct error error;
    int result = targets_search_take(session->search, &targets, &error);
    targets_search_free(TAKE(session->search));
    call_set_blocking(session->operation, false);
    session_retry_deferred(session);
    if (result == 0 && run_sequel(session, &targets, &error) == 0)
        return;
    config_free(TAKE(session->next_config));
    if (session->operation)
        call_fail(TAKE(session->operation), &error);
    if (!session_exists(session))
        session_free(session);
}

static void step(void *user)
{
    struct session *session = user;
    if (session->search && targets_search_is_over(session->search)) {
        finish_search(session);
        return;
    }
    struct call *call = session_take_due(session);
    if (!call)
        return;
    /* The call may destroy the session. */
    turn_request(&session->turn);
    call->connection->handler->on_call(call);
}
