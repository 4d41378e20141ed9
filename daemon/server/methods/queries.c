/* The methods that a session's worker answers: session.save, profile.get and latency.get.
 * A query's output is one line, {"result": ...} or {"error": {"name": ..., "message": ...}}.
 * For session.save that line follows the records, and has no newline. */
#include "daemon/server/methods/methods.h"
#include "daemon/server/session/relay.h"

#define FAILURE_BYTES_MAX (16 * KIB)
/* A session that is stopping gets this long to name its last samples, before it is asked. */
#define STOP_GRACE (100 * MILLISECOND)

struct query {
    LIST_ENTRY(query) link;
    struct call *call;
    struct relay *relay;
    struct run *run;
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
                     run->failure.kind != ERROR_NONE ? run->failure.message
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

static int open_relay(struct query *query, enum output_kind kind, json_object *params,
                      struct error *error)
{
    struct relay_request request = {
        .run = query->run,
        .connection = query->call->connection,
        .kind = kind,
        .text = tree_text(params),
        .session = kind == OUTPUT_SAVE ? query->session_id : NULL,
        .sequence = &query->sequence,
        .on_end = on_end,
        .user = query,
    };
    if (tree_get_bool(query->call->params, "resolved", &request.resolved, error) >= 0 &&
        relay_new(&request, &query->relay, error) >= 0)
        return 0;
    query_free(query);
    return error_code(error);
}

static void on_grace_over(evutil_socket_t fd, short events, void *user)
{
    struct call *call = ((struct query *)user)->call;
    struct error error;
    if (open_relay(user, OUTPUT_PROFILE, call->params, &error) < 0)
        call_fail(call, &error);
}

static int ask_worker(struct call *call, struct session *session, enum output_kind kind,
                      json_object *params, struct error *error)
{
    struct server *server = call->connection->server;
    if (!session->run)
        return error_set(error, ERROR_NOT_FOUND, "session %s has no data yet; start it first",
                         session->id);
    struct query *query = XNEW(struct query, .call = call, .run = run_ref(session->run));
    memcpy(query->session_id, session->id, sizeof(session->id));
    LIST_INSERT_HEAD(&server->queries, query, link);
    if (kind != OUTPUT_PROFILE || session->run->phase != RUN_STOPPING)
        return open_relay(query, kind, params, error);
    struct timeval grace = duration_to_timeval(STOP_GRACE);
    query->grace = evtimer_new(server->loop, on_grace_over, query);
    evtimer_add(query->grace, &grace);
    return 0;
}

int method_session_save(struct call *call, struct session *session, struct error *error)
{
    if (!session->config->ring.enabled)
        return error_set(
            error, ERROR_INVALID_CONFIG,
            "session %s keeps nothing to save; create it with \"ring\" (record --ring)",
            session->id);
    bool triggered = false;
    if (tree_get_bool(call->params, "triggered", &triggered, error) < 0)
        return error_code(error);
    AUTO_TREE json_object *params = json_object_new_object();
    tree_set_bool(params, "triggered", triggered);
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
