#include "daemon/session/session.h"

#include "daemon/access/access.h"
#include "daemon/access/quota.h"
#include "daemon/link/tally.h"
#include "daemon/log.h"
#include "daemon/service/notify.h"
#include "daemon/session/subscription.h"
#include "proto/util/text.h"

#include <inttypes.h>

struct session_list sessions = TAILQ_HEAD_INITIALIZER(sessions);

static int check_restrictions(const struct config *config, bool restricted, struct error *error)
{
    if (!restricted)
        return 0;
    return access_check_config(config, error) ?: quota_check_config(config, error);
}

int session_new(struct config *config, const struct peer *creator, struct connection *owner,
                struct session **result, struct error *error)
{
    static uint64_t last_id;
    AUTO_CONFIG struct config *owned = config;
    bool restricted = !access_is_privileged(creator);
    struct targets targets;
    if (check_restrictions(config, restricted, error) < 0 ||
        quota_check_session(creator, restricted, error) < 0 ||
        targets_hold(&targets, &config->target, creator, restricted, error) < 0)
        return error_code(error);

    struct session *session = xmalloc(sizeof(*session));
    *session = (struct session){.creator = *creator,
                                .restricted = restricted,
                                .owner = owner,
                                .config = TAKE(owned),
                                .targets = targets};
    snprintf(session->id, sizeof(session->id), "%" PRIu64, ++last_id);
    TAILQ_INIT(&session->waiting);
    TAILQ_INSERT_TAIL(&sessions, session, link);
    notify_status();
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

void session_free(struct session *session)
{
    TAILQ_REMOVE(&sessions, session, link);
    notify_status();
    if (session_is_running(session))
        log_about(LOG_INFO, session->creator.user.uid, session->id, "destroyed while running");
    subscriptions_forget_session(session);
    drop_run(session);
    if (session->operation)
        session_defer(session, session->operation);
    /* They find no such session now, and say so. */
    session_dispatch_deferred(session);
    config_free(session->config);
    config_free(session->next_config);
    json_object_put(session->standing);
    targets_done(&session->targets);
    free(session);
}

struct session *session_find(const char *key, uid_t uid)
{
    struct session *named = NULL;
    struct session *session;
    TAILQ_FOREACH (session, &sessions, link) {
        if (text_equal(session->id, key))
            return session;
        bool may_match =
            session->standing || (session->creator.user.uid == uid && !(named && named->standing));
        if (may_match && text_equal(session->config->name, key))
            named = session;
    }
    return named;
}

bool session_is_running(const struct session *session)
{
    return session->run && session->run->phase != RUN_STARTING &&
           session->run->phase != RUN_FINISHED;
}

bool session_is_changing(const struct session *session)
{
    return session->run && session->run->phase != RUN_RUNNING &&
           session->run->phase != RUN_FINISHED;
}

json_object *session_describe(const struct session *session)
{
    const char *state = session_is_running(session) ? "running" : "created";
    if (session->run && session->run->phase == RUN_FINISHED)
        state = "stopped";
    json_object *tree = json_object_new_object();
    tree_set_string(tree, "session", session->id);
    tree_set_string(tree, "state", state);
    tree_set_bool(tree, "persistent", !session->owner);
    tree_set_uint(tree, "uid", session->creator.user.uid);
    if (session->standing)
        tree_set_bool(tree, "standing", true);
    if (session->failure.kind != ERROR_NONE)
        tree_set_string(tree, "error", session->failure.message);
    if (session->run && session->run->phase == RUN_FINISHED)
        tree_set_string(tree, "reason", end_reason_name(session->run->reason));
    json_object_object_add(tree, "config", json_object_get(session->config->tree));

    AUTO_BUFFER struct buffer summary = {0};
    buffer_append_char(&summary, '{');
    tally_put(&summary, session->run ? &session->run->tally : &(struct tally){0});
    buffer_append_char(&summary, '}');
    json_object_object_add(tree, "summary", json_tokener_parse(buffer_string(&summary)));
    return tree;
}

static void replace_config(struct session *session, struct config *config)
{
    config_free(session->config);
    session->config = config;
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

    struct call *call = TAKE(session->operation);
    if (call && worked)
        call_answer(call, session_describe(session));
    else if (call)
        call_fail(call, outcome);
}

static void on_run_changed(struct run *run, const struct error *outcome)
{
    if (run->user && outcome)
        finish_operation(run->user, outcome);
    struct session *session = run->user;
    notify_status();
    if (session && run->phase == RUN_FINISHED)
        log_about(LOG_INFO, session->creator.user.uid, session->id,
                  "ended (%s) with %" PRIu64 " samples, %" PRIu64 " lost",
                  end_reason_name(run->reason), run->tally.samples, run->tally.lost);
    if (session && run->phase == RUN_FINISHED && session->owner &&
        !subscription_is_streaming(session, session->owner))
        subscription_notify_end(session->owner, session->id, run->reason);
    subscriptions_settle();
}

int session_start(struct session *session, struct call *call, struct error *error)
{
    if (session->config->target.kind == TARGET_NONE)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the session has no target; set \"target\" to {\"pids\": [...]}, "
                         "{\"unit\": ...}, {\"cgroup\": ...} or {\"all\": true}");
    struct run_request request = {.config = session->config,
                                  .targets = &session->targets,
                                  .creator = &session->creator,
                                  .restricted = session->restricted,
                                  .callback = on_run_changed,
                                  .user = session};
    struct run *run = NULL;
    if (targets_check(&session->targets, &session->config->target, &session->creator,
                      session->restricted, error) < 0 ||
        (session->restricted && quota_check_run(session, error) < 0) ||
        run_new(&request, &run, error) < 0)
        return error_code(error);
    drop_run(session);
    session->run = run;
    session->operation = call;
    return 0;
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
    if (check_restrictions(config, session->restricted, error) < 0)
        return error_code(error);
    if (session_is_running(session)) {
        if (configure_running(session, config, error) < 0)
            return error_code(error);
        session->next_config = TAKE(owned);
        session->operation = call;
        return 0;
    }
    if (!config_key_equal(session->config, config, "target")) {
        struct targets targets;
        if (targets_hold(&targets, &config->target, &session->creator, session->restricted, error) <
            0)
            return error_code(error);
        targets_done(&session->targets);
        session->targets = targets;
    }
    replace_config(session, TAKE(owned));
    if (call)
        call_answer(call, session_describe(session));
    return 0;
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

void session_defer(struct session *session, struct call *call)
{
    TAILQ_INSERT_TAIL(&session->waiting, call, link);
}

void session_dispatch_deferred(struct session *session)
{
    /* A call may defer itself again, or destroy the session. */
    struct call_queue calls = TAILQ_HEAD_INITIALIZER(calls);
    TAILQ_CONCAT(&calls, &session->waiting, link);
    for (struct call *call; (call = TAILQ_FIRST(&calls));) {
        TAILQ_REMOVE(&calls, call, link);
        call->connection->handler->on_call(call);
    }
}
