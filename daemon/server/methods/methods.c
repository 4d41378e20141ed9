#include "daemon/server/methods/methods.h"

#include "daemon/server/access/access.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/session/lifecycle.h"
#include "daemon/server/session/relay.h"
#include "daemon/server/session/subscription.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#define METHOD_PARAMS_MAX 12
#define REFUSAL_LOG_PERIOD (100 * MILLISECOND)

enum method_scope {
    ON_DAEMON,
    ON_SESSION,
    ON_SETTLED_SESSION, /* it waits while the session is starting, changing or stopping */
    ON_SAMPLES,         /* the same, but not for a stop, in which symbols may load for long */
};

static const struct method {
    const char *name;
    method_handler *handle;
    enum method_scope scope;
    const char *params[METHOD_PARAMS_MAX];
} methods[] = {
    {"rpc.discover", method_discover, ON_DAEMON, {0}},
    {"daemon.info", method_daemon_info, ON_DAEMON, {0}},
    {"session.create", method_session_create, ON_DAEMON, {"config", "persistent"}},
    {"session.list", method_session_list, ON_DAEMON, {0}},
    {"session.get", method_session_get, ON_SESSION, {"session"}},
    {"session.start", method_session_start, ON_SETTLED_SESSION, {"session"}},
    {"session.stop", method_session_stop, ON_SETTLED_SESSION, {"session"}},
    {"session.reset", method_session_reset, ON_SETTLED_SESSION, {"session"}},
    {"session.destroy", method_session_destroy, ON_SETTLED_SESSION, {"session"}},
    {"session.configure", method_session_configure, ON_SETTLED_SESSION, {"session", "config"}},
    {"session.save",
     method_session_save,
     ON_SETTLED_SESSION,
     {"session", "resolved", "triggered", "from", "to"}},
    {"stream.subscribe", method_subscribe, ON_SESSION, {"session", "resolved", "progress"}},
    {"stream.unsubscribe", method_unsubscribe, ON_SESSION, {"session", "resolved"}},
    {"profile.get",
     method_profile_get,
     ON_SAMPLES,
     {"session", "by", "limit", "view", "function", "inverted", "sort", "filter"}},
    {"latency.get", method_latency_get, ON_SETTLED_SESSION, {"session"}},
    {"debug.attach", method_debug_attach, ON_SETTLED_SESSION, {"session"}},
    {"event.list", method_event_list, ON_DAEMON, {0}},
    {"event.explain", method_event_explain, ON_DAEMON, {"event", "attr"}},
};

static const struct method *find_method(const char *name, struct error *error)
{
    const char *names[ARRAY_LENGTH(methods)];
    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
        names[i] = methods[i].name;
    int index = text_find(name, names, ARRAY_LENGTH(names));
    if (index >= 0)
        return &methods[index];
    error_format(error, ERROR_NOT_FOUND, "unknown method \"%.80s\"; the nearest is \"%s\"", name,
                 nearest_of(name, names, ARRAY_LENGTH(names)));
    return NULL;
}

static int check_params(const struct method *method, json_object *params, struct error *error)
{
    bool is_empty_list =
        json_object_is_type(params, json_type_array) && json_object_array_length(params) == 0;
    if (params && !is_empty_list && tree_check_keys(params, method->params, error) < 0)
        return error_prefix(error, "params");
    return 0;
}

static int find_session(const struct call *call, struct session **session, struct error *error)
{
    const char *id = NULL;
    if (tree_get_string(call->params, "session", &id, error) < 0)
        return error_code(error);
    if (!id)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"session\" is missing; pass the one that session.create returned");
    *session = session_find(call->connection->server, id, call->connection->peer.user.uid);
    if (!*session)
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no session \"%.80s\"; `kperfctl sessions` lists them", id);
    return session_check_access(*session, &call->connection->peer, error);
}

static int invoke(const struct method *method, struct call *call, struct error *error)
{
    if (call->connection->closed)
        return error_set(error, ERROR_NOT_FOUND, "the connection has closed");
    struct session *session = NULL;
    if (access_check_peer(&call->connection->server->policy, &call->connection->peer,
                          call->connection->server->backend, error) < 0 ||
        check_params(method, call->params, error) < 0 ||
        (method->scope != ON_DAEMON && find_session(call, &session, error) < 0))
        return error_code(error);
    bool may_wait = method->scope == ON_SETTLED_SESSION ||
                    (method->scope == ON_SAMPLES && !session_is_only_stopping(session, call));
    if (may_wait && session_must_defer(session, call)) {
        session_defer(session, call);
        return 0;
    }
    return method->handle(call, session, error);
}

/* The journal limits the whole service's rate, so one user must not use that up. */
static void log_refusal(struct server *server, uid_t uid, const char *method,
                        const struct error *error)
{
    if (clock_now() < server->refusals_quiet_until)
        return;
    server->refusals_quiet_until = clock_now() + REFUSAL_LOG_PERIOD;
    log_about(LOG_NOTICE, uid, NULL, "refused %s to user %u: %s", method, uid, error->message);
}

static void refuse(struct call *call, const struct error *error)
{
    uid_t uid = call->connection->peer.user.uid;
    if (error->kind == ERROR_PERMISSION_DENIED || error->kind == ERROR_LIMIT_EXCEEDED)
        log_refusal(call->connection->server, uid, call->method, error);
    call_fail(call, error);
}

static void on_call(struct call *call)
{
    struct error error;
    const struct method *method = find_method(call->method, &error);
    if (!method)
        call_fail_with_code(call, PROTOCOL_METHOD_NOT_FOUND, &error);
    else if (invoke(method, call, &error) < 0)
        refuse(call, &error);
}

static void on_drained(struct connection *connection)
{
    relays_resume(connection);
}

static void on_closed(struct connection *connection)
{
    subscriptions_forget_connection(connection);
    queries_forget_connection(connection);
    for (struct session *session = TAILQ_FIRST(&connection->server->sessions), *next; session;
         session = next) {
        next = TAILQ_NEXT(session, link);
        if (session->owner == connection)
            session_free(session);
    }
    subscriptions_settle(connection->server);
}

const struct connection_handler methods_handler = {on_call, on_drained, on_closed};

void methods_shut_down(struct server *server)
{
    while (!TAILQ_EMPTY(&server->sessions))
        session_free(TAILQ_FIRST(&server->sessions));
}
