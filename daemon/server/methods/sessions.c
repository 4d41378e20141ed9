/* session.* and stream.* */
#include "daemon/server/methods/methods.h"
#include "daemon/server/session/lifecycle.h"
#include "daemon/server/session/subscription.h"

/* Only the administrator's file may have the daemon write to its disk. */
static int refuse_history(json_object *config, struct error *error)
{
    if (!json_object_object_get_ex(config, "history", NULL))
        return 0;
    return error_set(error, ERROR_INVALID_CONFIG,
                     "history: only a standing session has one, as kperfd's configuration file "
                     "sets it; add the session there, or use \"ring\"");
}

int method_session_create(struct call *call, struct session *session, struct error *error)
{
    json_object *tree = NULL;
    bool persistent = false;
    struct config *config = NULL;
    if (tree_get(call->params, "config", json_type_object, &tree, error) < 0 ||
        tree_get_bool(call->params, "persistent", &persistent, error) < 0 ||
        refuse_history(tree, error) < 0 || config_new(tree, &config, error) < 0)
        return error_code(error);
    return session_new(call->connection->server, config, &call->connection->peer,
                       persistent ? NULL : call->connection, call, &session, error);
}

int method_session_get(struct call *call, struct session *session, struct error *error)
{
    call_answer(call, session_describe(session));
    return 0;
}

int method_session_list(struct call *call, struct session *session, struct error *error)
{
    json_object *result = json_object_new_object();
    json_object *list = tree_array(result, "sessions");
    TAILQ_FOREACH (session, &call->connection->server->sessions, link)
        if (session_exists(session) &&
            session_check_access(session, &call->connection->peer, error) == 0)
            json_object_array_add(list, session_describe(session));
    call_answer(call, result);
    return 0;
}

int method_session_start(struct call *call, struct session *session, struct error *error)
{
    if (session_is_running(session))
        return method_session_get(call, session, error);
    return session_start(session, call, error);
}

/* Stops the session. Returns false, having deferred CALL, until its caller has had the last
 * record; other subscribers finish at their own pace. */
static bool has_stopped(struct call *call, struct session *session)
{
    if (session_is_running(session))
        run_stop(session->run);
    else if (!subscription_is_streaming(session, call->connection))
        return true;
    session_defer(session, call);
    return false;
}

int method_session_stop(struct call *call, struct session *session, struct error *error)
{
    return has_stopped(call, session) ? method_session_get(call, session, error) : 0;
}

int method_session_reset(struct call *call, struct session *session, struct error *error)
{
    if (!has_stopped(call, session))
        return 0;
    session_reset(session);
    return method_session_get(call, session, error);
}

int method_session_destroy(struct call *call, struct session *session, struct error *error)
{
    if (!has_stopped(call, session))
        return 0;
    json_object *result = session_describe(session);
    tree_set_string(result, "state", "stopped");
    call_answer(call, result);
    session_free(session);
    return 0;
}

int method_session_configure(struct call *call, struct session *session, struct error *error)
{
    json_object *changes = NULL;
    struct config *config = NULL;
    if (tree_get(call->params, "config", json_type_object, &changes, error) < 0)
        return error_code(error);
    if (!changes)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"config\" is missing; pass an object with the keys to replace");
    if (refuse_history(changes, error) < 0 ||
        config_new_changed(session->config, changes, &config, error) < 0)
        return error_code(error);
    return session_configure(session, config, call, error);
}

static int answer_with_id(struct call *call, const struct session *session)
{
    json_object *result = json_object_new_object();
    tree_set_string(result, "session", session->id);
    call_answer(call, result);
    return 0;
}

int method_subscribe(struct call *call, struct session *session, struct error *error)
{
    struct stream_form form = {0};
    if (tree_get_bool(call->params, "resolved", &form.resolved, error) < 0 ||
        tree_get_bool(call->params, "progress", &form.progress, error) < 0 ||
        subscription_add(session, call->connection, form, error) < 0)
        return error_code(error);
    return answer_with_id(call, session);
}

int method_unsubscribe(struct call *call, struct session *session, struct error *error)
{
    subscription_remove(session, call->connection);
    answer_with_id(call, session);
    session_retry_deferred(session);
    return 0;
}
