/* The methods that a session's worker or archiver answers: session.save, profile.get and
 * latency.get. A query's output is one line, {"result": ...} or {"error": {"name": ..., "message":
 * ...}}. For session.save that line follows the records, and has no newline. */
#include "daemon/server/methods/methods.h"
#include "daemon/server/session/relay.h"
#include "proto/base/moment.h"

#define FAILURE_BYTES_MAX (16 * KIB)
/* A session that is stopping gets this long to name its last samples, before it is asked. */
#define STOP_GRACE (100 * MILLISECOND)

struct query {
    LIST_ENTRY(query) link;
    struct call *call;
    struct relay *relay;
    struct run *run; /* null if an archiver answers */
    struct event *grace;
    char session_id[SESSION_ID_SIZE];
    uint64_t sequence;
};

static void read_failure(struct evbuffer *line, const struct run *run, struct error *error)
{
    AUTO_TREE json_object *answer = NULL;
    size_t length = line ? evbuffer_get_length(line) : 0;
    if (length == 0 || length > FAILURE_BYTES_MAX ||
        tree_parse((const char *)evbuffer_pullup(line, -1), length, TREE_STRICT, &answer, error) <
            0) {
        error_format(error, ERROR_INTERNAL, "%s",
                     !run                              ? "the session's archiver died; try again"
                     : run->failure.kind != ERROR_NONE ? run->failure.message
                                                       : "the session's worker gave no answer");
        return;
    }
    json_object *failure = json_object_object_get(answer, "error");
    const char *name = json_object_get_string(json_object_object_get(failure, "name"));
    const char *message = json_object_get_string(json_object_object_get(failure, "message"));
    error_format(error, error_kind_from_name(name), "%s", message ?: "the query failed");
}

static void query_free(struct query *query)
{
    LIST_REMOVE(query, link);
    if (query->relay)
        relay_free(query->relay);
    if (query->grace)
        event_free(query->grace);
    run_unref(query->run);
    free(query);
}

static void on_end(enum relay_end end, struct evbuffer *answer, void *user)
{
    struct query *query = user;
    if (end == RELAY_COMPLETE) {
        call_answer_buffer(query->call, answer);
    } else {
        struct error error;
        read_failure(answer, query->run, &error);
        call_fail(query->call, &error);
    }
    query_free(query);
}

/* ARCHIVE answers if the query has no run. */
static int open_relay(struct query *query, struct archive *archive, enum output_kind kind,
                      json_object *params, struct error *error)
{
    struct relay_request request = {
        .run = query->run,
        .connection = query->call->connection,
        .kind = kind,
        .session = kind == OUTPUT_SAVE ? query->session_id : NULL,
        .sequence = &query->sequence,
        .on_end = on_end,
        .user = query,
    };
    bool resolved = false;
    int fd = tree_get_bool(query->call->params, "resolved", &resolved, error);
    if (fd >= 0)
        fd = query->run ? run_open_output(query->run, kind, resolved, tree_text(params), error)
                        : archive_open_output(archive, resolved, tree_text(params), error);
    if (fd < 0) {
        query_free(query);
        return fd;
    }
    query->relay = relay_new(&request, fd);
    return 0;
}

static struct query *query_new(struct call *call, const struct session *session, struct run *run)
{
    struct query *query = XNEW(struct query, .call = call, .run = run ? run_ref(run) : NULL);
    memcpy(query->session_id, session->id, sizeof(session->id));
    LIST_INSERT_HEAD(&session->server->queries, query, link);
    return query;
}

static void on_grace_over(evutil_socket_t fd, short events, void *user)
{
    struct call *call = ((struct query *)user)->call;
    struct error error;
    if (open_relay(user, NULL, OUTPUT_PROFILE, call->params, &error) < 0)
        call_fail(call, &error);
}

static int ask_worker(struct call *call, struct session *session, enum output_kind kind,
                      json_object *params, struct error *error)
{
    struct server *server = call->connection->server;
    if (!session->run)
        return error_set(error, ERROR_NOT_FOUND, "session %s has no data yet; start it first",
                         session->id);
    struct query *query = query_new(call, session, session->run);
    if (kind != OUTPUT_PROFILE || session->run->phase != RUN_STOPPING)
        return open_relay(query, NULL, kind, params, error);
    struct timeval grace = duration_to_timeval(STOP_GRACE);
    query->grace = evtimer_new(server->loop, on_grace_over, query);
    evtimer_add(query->grace, &grace);
    return 0;
}

/* Checks the time KEY of the call, and puts it in PARAMS as text. */
static int pass_moment(const struct call *call, const char *key, json_object *params,
                       struct moment *moment, struct error *error)
{
    uint64_t duration = 0;
    json_object *value = json_object_object_get(call->params, key);
    bool is_text = json_object_is_type(value, json_type_string);
    int found = is_text ? 1 : tree_get_duration(call->params, key, &duration, error);
    if (found <= 0)
        return found;
    AUTO_FREE char *text = xasprintf("%s%s", json_object_get_string(value), is_text ? "" : "ns");
    tree_set_string(params, key, text);
    if (moment_parse(key, json_object_get_string(json_object_object_get(params, key)), moment,
                     error) < 0)
        return error_code(error);
    if (moment_is_local(moment))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s: kperfd does not know your time zone; write it as RFC 3339, such as "
                         "2026-12-30T03:00:00+01:00",
                         key);
    return 0;
}

int method_session_save(struct call *call, struct session *session, struct error *error)
{
    if (!session->config->ring.enabled && !session->archive)
        return error_set(
            error, ERROR_INVALID_CONFIG,
            "session %s keeps nothing to save; create it with \"ring\" (record --ring)",
            session->id);
    AUTO_TREE json_object *params = json_object_new_object();
    bool triggered = false;
    struct moment from = {0};
    struct moment to = {0};
    if (tree_get_bool(call->params, "triggered", &triggered, error) < 0 ||
        pass_moment(call, "from", params, &from, error) < 0 ||
        pass_moment(call, "to", params, &to, error) < 0 ||
        moment_check_order(&from, &to, error) < 0)
        return error_code(error);
    if (triggered && json_object_object_length(params) > 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a trigger has chosen its own window; leave out \"from\" and \"to\"");
    tree_set_bool(params, "triggered", triggered);
    if (session->archive)
        return open_relay(query_new(call, session, NULL), session->archive, OUTPUT_SAVE, params,
                          error);
    json_object_object_add(params, "config", json_object_get(session->config->tree));
    return ask_worker(call, session, OUTPUT_SAVE, params, error);
}

int method_profile_get(struct call *call, struct session *session, struct error *error)
{
    return ask_worker(call, session, OUTPUT_PROFILE, call->params, error);
}

int method_latency_get(struct call *call, struct session *session, struct error *error)
{
    if (!session->config->latency.enabled)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "session %s measures no latency; create it with \"latency\": {}",
                         session->id);
    return ask_worker(call, session, OUTPUT_LATENCY, call->params, error);
}

void queries_forget_connection(const struct connection *connection)
{
    for (struct query *query = LIST_FIRST(&connection->server->queries), *next; query;
         query = next) {
        next = LIST_NEXT(query, link);
        if (query->call->connection == connection)
            on_end(RELAY_CUT_SHORT, NULL, query);
    }
}
