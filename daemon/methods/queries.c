/* The methods that a session's worker answers: session.save, profile.get and latency.get.
 * A query's output is one line, {"result": ...} or {"error": {"name": ..., "message": ...}}.
 * For session.save that line follows the records, and has no newline. */
#include "daemon/methods/methods.h"
#include "daemon/session/relay.h"

struct query {
    LIST_ENTRY(query) link;
    struct call *call;
    struct relay *relay;
    char session_id[SESSION_ID_SIZE];
    uint64_t sequence;
};

static LIST_HEAD(, query) queries;

static int read_answer(struct span line, json_object **result, struct error *error)
{
    AUTO_TREE json_object *answer = NULL;
    if (tree_parse(line.text, line.length, TREE_STRICT, &answer, error) < 0)
        return error_set(error, ERROR_INTERNAL, "the session's worker gave no answer");
    *result = json_object_get(json_object_object_get(answer, "result"));
    if (*result)
        return 0;
    json_object *failure = json_object_object_get(answer, "error");
    const char *name = json_object_get_string(json_object_object_get(failure, "name"));
    const char *message = json_object_get_string(json_object_object_get(failure, "message"));
    return error_set(error, error_kind_from_name(name), "%s", message ?: "the query failed");
}

static void on_end(struct span line, void *user)
{
    struct query *query = user;
    json_object *result = NULL;
    struct error error;
    if (read_answer(line, &result, &error) < 0)
        call_fail(query->call, &error);
    else
        call_answer(query->call, result);
    LIST_REMOVE(query, link);
    relay_free(query->relay);
    free(query);
}

static int ask_worker(struct call *call, struct session *session, enum output_kind kind,
                      json_object *params, struct error *error)
{
    if (!session->run)
        return error_set(error, ERROR_NOT_FOUND, "session %s has no data yet; start it first",
                         session->id);
    AUTO_FREE struct query *query = xcalloc(1, sizeof(*query));
    query->call = call;
    memcpy(query->session_id, session->id, sizeof(session->id));
    struct relay_request request = {
        .run = session->run,
        .connection = call->connection,
        .kind = kind,
        .text = tree_text(params),
        .session = kind == OUTPUT_SAVE ? query->session_id : NULL,
        .sequence = &query->sequence,
        .on_end = on_end,
        .user = query,
    };
    if (tree_get_bool(call->params, "resolved", &request.resolved, error) < 0 ||
        relay_new(&request, &query->relay, error) < 0)
        return error_code(error);
    struct query *kept = TAKE(query);
    LIST_INSERT_HEAD(&queries, kept, link);
    return 0;
}

int method_session_save(struct call *call, struct session *session, struct error *error)
{
    if (!session->config->waiting.has_ring)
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
    if (!session->config->waiting.latency.enabled)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "session %s measures no latency; create it with \"latency\": {}",
                         session->id);
    return ask_worker(call, session, OUTPUT_LATENCY, call->params, error);
}

void queries_forget_connection(const struct connection *connection)
{
    for (struct query *query = LIST_FIRST(&queries), *next; query; query = next) {
        next = LIST_NEXT(query, link);
        if (query->call->connection == connection)
            on_end((struct span){"", 0}, query);
    }
}
