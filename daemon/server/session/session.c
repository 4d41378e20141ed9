#include "daemon/server/session/session.h"

#include "daemon/ipc/tally.h"
#include "daemon/server/access/access.h"
#include "proto/base/text.h"

struct session *session_find(struct server *server, const char *key, uid_t uid)
{
    struct session *named = NULL;
    struct session *session;
    TAILQ_FOREACH (session, &server->sessions, link) {
        if (!session_exists(session))
            continue;
        if (text_equal(session->id, key))
            return session;
        bool may_match =
            session->standing || (session->creator.user.uid == uid && !(named && named->standing));
        if (may_match && text_equal(session->config->name, key))
            named = session;
    }
    return named;
}

int session_check_access(const struct session *session, const struct peer *peer,
                         struct error *error)
{
    return access_check_session(&session->server->policy, peer, &session->creator.user,
                                session->restricted, session->id, error);
}

bool session_exists(const struct session *session)
{
    return session->id[0] != '\0';
}

bool session_is_running(const struct session *session)
{
    return session->run && session->run->phase != RUN_STARTING &&
           session->run->phase != RUN_FINISHED;
}

static bool is_changing(const struct session *session)
{
    return session->search || (session->run && session->run->phase != RUN_RUNNING &&
                               session->run->phase != RUN_FINISHED);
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
    else if (session->run && session->run->failure.kind != ERROR_NONE)
        tree_set_string(tree, "error", session->run->failure.message);
    if (session->run && session->run->phase == RUN_FINISHED)
        tree_set_string(tree, "reason", end_reason_name(session->run->reason));
    if (session->archive)
        json_object_object_add(tree, "history", archive_describe(session->archive));
    json_object_object_add(tree, "config",
                           tree_new_verbatim(session->config_text, strlen(session->config_text)));

    AUTO_BUFFER struct buffer summary = {0};
    buffer_append_char(&summary, '{');
    tally_put(&summary, session->run ? &session->run->tally : &(struct tally){0});
    buffer_append_char(&summary, '}');
    json_object_object_add(tree, "summary", tree_new_verbatim(summary.data, summary.length));
    return tree;
}

static struct call *first_due(const struct session *session)
{
    struct call *call;
    TAILQ_FOREACH (call, &session->waiting, link)
        if (call->is_due)
            break;
    return call;
}

bool session_must_defer(const struct session *session, const struct call *call)
{
    const struct call *due = first_due(session);
    return is_changing(session) || (due && due->serial < call->serial);
}

bool session_is_only_stopping(const struct session *session, const struct call *call)
{
    const struct call *earlier;
    TAILQ_FOREACH (earlier, &session->waiting, link)
        if (earlier->connection == call->connection)
            return false;
    return !session->operation && session->run && session->run->phase == RUN_STOPPING;
}

void session_defer(struct session *session, struct call *call)
{
    call->is_due = session_must_defer(session, call);
    struct call *later;
    TAILQ_FOREACH (later, &session->waiting, link)
        if (later->serial > call->serial)
            break;
    if (later)
        TAILQ_INSERT_BEFORE(later, call, link);
    else
        TAILQ_INSERT_TAIL(&session->waiting, call, link);
}

void session_retry_deferred(struct session *session)
{
    struct call *call;
    TAILQ_FOREACH (call, &session->waiting, link)
        call->is_due = true;
    if (!TAILQ_EMPTY(&session->waiting))
        turn_request(&session->turn);
}

struct call *session_take_due(struct session *session)
{
    struct call *call = is_changing(session) ? NULL : first_due(session);
    if (call)
        TAILQ_REMOVE(&session->waiting, call, link);
    return call;
}
