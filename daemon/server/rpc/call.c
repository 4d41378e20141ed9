#include "daemon/server/rpc/call.h"

#include "daemon/server/rpc/requests.h"
#include "proto/base/text.h"

/* A longer one is parsed beside the loop. */
#define SHORT_MESSAGE_MAX (16 * KIB)

/* The requests of one message, whose replies go back together. */
struct exchange {
    struct connection *connection;
    struct requests requests;
    size_t n_begun;
    size_t next_id;
    struct evbuffer *replies;
    size_t n_open;
};

static const struct span null_id = {"null", 4};

static struct span span_of(json_object *tree)
{
    const char *text = tree_text(tree);
    return (struct span){text, strlen(text)};
}

static struct evbuffer *text_new(struct span span)
{
    struct evbuffer *text = evbuffer_new();
    evbuffer_add(text, span.text, span.length);
    return text;
}

static void put_reply(struct evbuffer *out, struct span id, const char *key, struct evbuffer *value)
{
    evbuffer_add_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"%s\":", (int)id.length, id.text,
                        key);
    evbuffer_add_buffer(out, value);
    evbuffer_add(out, "}", 1);
}

static struct evbuffer *error_text(enum protocol_code code, const struct error *error)
{
    AUTO_TREE json_object *tree = json_object_new_object();
    json_object_object_add(tree, "code", json_object_new_int(code));
    tree_set_string(tree, "message", error->message);
    tree_set_string(tree_object(tree, "data"), "name", error_name(error->kind));
    return text_new(span_of(tree));
}

void call_refuse(struct connection *connection, enum protocol_code code, const struct error *error)
{
    AUTO_EVBUFFER struct evbuffer *refusal = error_text(code, error);
    AUTO_EVBUFFER struct evbuffer *reply = evbuffer_new();
    put_reply(reply, null_id, "error", refusal);
    connection_send(connection, reply);
}

static void exchange_release(struct exchange *exchange)
{
    if (--exchange->n_open > 0)
        return;
    size_t length = evbuffer_get_length(exchange->replies);
    exchange->connection->gathered_bytes -= length;
    exchange->connection->request_bytes -= exchange->requests.cost;
    if (length > 0 && exchange->requests.is_batch)
        evbuffer_add(exchange->replies, "]", 1);
    if (length > 0)
        connection_send(exchange->connection, exchange->replies);
    evbuffer_free(exchange->replies);
    requests_done(&exchange->requests);
    free(exchange);
}

static void gather(struct exchange *exchange, struct span id, const char *key,
                   struct evbuffer *value)
{
    size_t before = evbuffer_get_length(exchange->replies);
    if (exchange->requests.is_batch)
        evbuffer_add(exchange->replies, before == 0 ? "[" : ",", 1);
    put_reply(exchange->replies, id, key, value);
    exchange->connection->gathered_bytes += evbuffer_get_length(exchange->replies) - before;
}

static bool is_valid_id(struct span id)
{
    return id.length == 0 || !strchr("{[tf", id.text[0]);
}

void call_set_blocking(struct call *call, bool is_blocking)
{
    if (!call || call->is_blocking == is_blocking)
        return;
    call->is_blocking = is_blocking;
    if (is_blocking)
        call->connection->n_blocking_calls++;
    else
        call->connection->n_blocking_calls--;
    turn_request(&call->connection->turn);
}

/* A notification gets no reply, unless it is too malformed to be one. */
static void finish(struct call *call, const char *key, struct evbuffer *value)
{
    bool has_id = call->id.length > 0;
    if (has_id || !call->method)
        gather(call->exchange, has_id && is_valid_id(call->id) ? call->id : null_id, key, value);
    call_set_blocking(call, false);
    exchange_release(call->exchange);
    connection_end_call(call->connection);
    json_object_put(call->request);
    free(call);
}

void call_answer_buffer(struct call *call, struct evbuffer *result)
{
    if (connection_has_answer_room(call->connection, evbuffer_get_length(result))) {
        finish(call, "result", result);
        return;
    }
    struct error error;
    error_format(&error, ERROR_LIMIT_EXCEEDED,
                 "this answer would bring your unread replies to over %zu MiB; read those first, "
                 "or ask for less in one batch",
                 USER_OUTPUT_MAX / MIB);
    call_fail(call, &error);
}

void call_answer_text(struct call *call, struct span result)
{
    AUTO_EVBUFFER struct evbuffer *text = text_new(result);
    call_answer_buffer(call, text);
}

void call_answer(struct call *call, json_object *result)
{
    call_answer_text(call, span_of(result));
    json_object_put(result);
}

void call_fail_with_code(struct call *call, enum protocol_code code, const struct error *error)
{
    AUTO_EVBUFFER struct evbuffer *failure = error_text(code, error);
    finish(call, "error", failure);
}

void call_fail(struct call *call, const struct error *error)
{
    enum protocol_code code = PROTOCOL_REFUSED;
    if (error->kind == ERROR_INVALID_CONFIG)
        code = PROTOCOL_INVALID_PARAMS;
    if (error->kind == ERROR_INTERNAL)
        code = PROTOCOL_INTERNAL_ERROR;
    call_fail_with_code(call, code, error);
}

static int read_request(struct call *call, struct error *error)
{
    const char *version = NULL;
    const char *method = NULL;
    if (tree_check_keys(call->request, TREE_KEYS("jsonrpc", "id", "method", "params"), error) < 0 ||
        tree_get_string(call->request, "jsonrpc", &version, error) < 0 ||
        tree_get_string(call->request, "method", &method, error) < 0)
        return error_prefix(error, "invalid request");
    if (!text_equal(version, "2.0") || !method || !is_valid_id(call->id))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "invalid request; send {\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": "
                         "\"daemon.info\"}, with a number or a string as the id");
    call->method = method;
    call->params = json_object_object_get(call->request, "params");
    return 0;
}

void call_drop_unbegun(struct connection *connection)
{
    struct exchange *exchange = TAKE(connection->exchange);
    if (!exchange)
        return;
    json_object_put(TAKE(exchange->requests.trees));
    exchange_release(exchange);
}

void call_begin_next(struct connection *connection)
{
    struct exchange *exchange = connection->exchange;
    const char *id = exchange->requests.ids.data + exchange->next_id;
    struct call *call = xmalloc(sizeof(*call));
    *call = (struct call){
        .connection = connection,
        .exchange = exchange,
        .serial = ++connection->server->last_call,
        .id = {id, strlen(id)},
        .request = json_object_get(
            json_object_array_get_idx(exchange->requests.trees, exchange->n_begun++)),
    };
    exchange->next_id += call->id.length + 1;
    exchange->n_open++;
    connection_begin_call(connection);
    if (exchange->n_begun == json_object_array_length(exchange->requests.trees))
        call_drop_unbegun(connection);

    struct error error;
    if (read_request(call, &error) < 0)
        call_fail_with_code(call, PROTOCOL_INVALID_REQUEST, &error);
    else
        connection->handler->on_call(call);
}

struct parsing {
    struct connection *connection;
    struct buffer message;
    struct requests requests;
    int refusal;
    struct error error;
};

static void parse(void *data)
{
    struct parsing *parsing = data;
    parsing->refusal = requests_parse(
        &parsing->requests,
        (struct span){buffer_string(&parsing->message), parsing->message.length}, &parsing->error);
    buffer_done(&parsing->message);
}

static void finish_parsing(void *data, bool is_abandoned)
{
    AUTO_FREE struct parsing *parsing = data;
    struct connection *connection = parsing->connection;
    buffer_done(&parsing->message);
    if (is_abandoned) {
        requests_done(&parsing->requests);
        return;
    }
    connection->errand = NULL;
    turn_request(&connection->turn);
    if (parsing->refusal != 0) {
        call_refuse(connection, parsing->refusal, &parsing->error);
        return;
    }
    struct exchange exchange = {connection, parsing->requests, .replies = evbuffer_new(),
                                .n_open = 1};
    connection->request_bytes += exchange.requests.cost;
    connection->exchange = xcopy(&exchange, sizeof(exchange));
}

void call_receive(struct connection *connection, struct span message)
{
    static const struct errand_kind kind = {parse, finish_parsing};
    struct parsing *parsing = xcalloc(1, sizeof(*parsing));
    parsing->connection = connection;
    buffer_append(&parsing->message, message.text, message.length);
    connection->errand =
        errand_begin_unless(connection->server->errands, message.length <= SHORT_MESSAGE_MAX, &kind,
                            connection->peer.user.uid, parsing);
}
