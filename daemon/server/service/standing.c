#include "daemon/server/service/standing.h"

#include "daemon/server/loop/log.h"
#include "daemon/server/session/lifecycle.h"
#include "daemon/server/session/session.h"

/* A session that could not start, perhaps because its unit is not up yet, is tried this often. */
#define RETRY_PERIOD (5 * SECOND)

static struct session *find_standing(struct standing *standing, json_object *config)
{
    struct session *session;
    TAILQ_FOREACH (session, &standing->server->sessions, link)
        if (session->standing && json_object_equal(session->standing, config))
            return session;
    return NULL;
}

static bool is_listed(json_object *config, json_object *configs)
{
    for (size_t i = 0; configs && i < json_object_array_length(configs); i++)
        if (json_object_equal(config, json_object_array_get_idx(configs, i)))
            return true;
    return false;
}

static void start(struct session *session)
{
    struct error error;
    if (session_start(session, NULL, &error) < 0)
        session_note_failure(session, &error);
}

/* Null on failure. */
static struct session *session_from(struct server *server, json_object *tree, struct error *error)
{
    struct peer creator = peer_like_us(getpid());
    struct config *config = NULL;
    struct session *session = NULL;
    if (config_new(tree, &config, error) == 0)
        session_new(server, config, &creator, NULL, NULL, &session, error);
    return session;
}

/* A history is wanted most once its process is gone, so its session stays, with no target. */
static struct session *stand_in_for(struct server *server, json_object *tree)
{
    if (!json_object_object_get(tree, "history"))
        return NULL;
    AUTO_TREE json_object *rest = tree_copy(tree);
    struct error ignored;
    json_object_object_del(rest, "target");
    return session_from(server, rest, &ignored);
}

static void create(struct standing *standing, json_object *tree)
{
    struct error error;
    struct session *whole = session_from(standing->server, tree, &error);
    struct session *session = whole ?: stand_in_for(standing->server, tree);
    if (!session) {
        log_message(LOG_ERR, "cannot create the standing session %s: %s",
                    tree_text(json_object_object_get(tree, "name")), error.message);
        return;
    }
    const struct config *config = session->config;
    session->standing = json_object_get(tree);
    if (config->history.enabled)
        session->archive =
            archive_new(standing->server, config->name, session->id, config->history);
    session_tend_history(session);
    if (whole)
        start(session);
    else
        session_note_failure(session, &error);
}

static bool has_failed(const struct session *session)
{
    if (!session->run)
        return session->failure.kind != ERROR_NONE && session->config->target.kind != TARGET_NONE;
    return session->run->phase == RUN_FINISHED && session->run->reason == END_FAILED;
}

/* One that somebody stopped stays stopped until the next reload. */
static void on_retry(evutil_socket_t fd, short events, void *user)
{
    struct standing *standing = user;
    struct session *session;
    TAILQ_FOREACH (session, &standing->server->sessions, link) {
        if (session->standing && has_failed(session))
            start(session);
        session_tend_history(session);
    }
}

void standing_apply(struct standing *standing, json_object *configs)
{
    for (struct session *session = TAILQ_FIRST(&standing->server->sessions), *next; session;
         session = next) {
        next = TAILQ_NEXT(session, link);
        if (session->standing &&
            (!is_listed(session->standing, configs) || !session->run ||
             session->run->phase == RUN_STOPPING || session->run->phase == RUN_FINISHED))
            session_free(session);
    }
    standing_done(standing);
    if (!configs || json_object_array_length(configs) == 0)
        return;
    for (size_t i = 0; i < json_object_array_length(configs); i++)
        if (!find_standing(standing, json_object_array_get_idx(configs, i)))
            create(standing, json_object_array_get_idx(configs, i));
    struct timeval period = duration_to_timeval(RETRY_PERIOD);
    standing->retry_timer = event_new(standing->server->loop, -1, EV_PERSIST, on_retry, standing);
    event_add(standing->retry_timer, &period);
}

void standing_done(struct standing *standing)
{
    if (standing->retry_timer)
        event_free(TAKE(standing->retry_timer));
}
