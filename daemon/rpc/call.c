#include "daemon/rpc/call.h"

#include "proto/util/text.h"

#include <ctype.h>

/* The requests of one message, whose replies go back together. */
struct exchange {
    struct connection *connection;
    json_object *requests; /* an array, until all have begun */
    struct buffer ids;     /* the text of each one's id, or none, and a terminator */
    size_t n_begun;
    size_t next_id;
    struct evbuffer *replies;
    size_t n_open;
    bool is_batch;
};

static const struct span null_id = {"null", 4};

static struct span span_of(json_object *tree)
{
    const char *text = tree_text(tree);
    return (struct span){text, strlen(text)};
}

static void put_reply(struct evbuffer *out, struct span id, const char *key, struct span value)
{
    evbuffer_add_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"%s\":", (int)id.length, id.text,
                        key);
    evbuffer_add(out, value.text, value.length);
    evbuffer_add(out, "}", 1);
}

static json_object *error_tree(enum protocol_code code, const struct error *error)
{
    json_object *tree = json_object_new_object();
    json_object_object_add(tree, "code", json_object_new_int(code));
    tree_set_string(tree, "message", error->message);
    tree_set_string(tree_object(tree, "data"), "name", error_name(error->kind));
    return tree;
}

void call_refuse(struct connection *connection, enum protocol_code code, const struct error *error)
{
    AUTO_TREE json_object *refusal = error_tree(code, error);
    AUTO_EVBUFFER struct evbuffer *reply = evbuffer_new();
    put_reply(reply, null_id, "error", span_of(refusal));
    connection_send(connection, reply);
}

static void exchange_release(struct exchange *exchange)
{
    if (--exchange->n_open > 0)
        return;
    size_t length = evbuffer_get_length(exchange->replies);
    exchange->connection->gathered_bytes -= length;
    if (length > 0 && exchange->is_batch)
        evbuffer_add(exchange->replies, "]", 1);
    if (length > 0)
        connection_send(exchange->connection, exchange->replies);
    evbuffer_free(exchange->replies);
    buffer_done(&exchange->ids);
    free(exchange);
}

static void gather(struct exchange *exchange, struct span id, const char *key, struct span value)
{
    size_t before = evbuffer_get_length(exchange->replies);
    if (exchange->is_batch)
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
static void finish(struct call *call, const char *key, struct span value)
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

void call_answer_text(struct call *call, struct span result)
{
    if (connection_has_answer_room(call->connection, result.length)) {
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

void call_answer(struct call *call, json_object *result)
{
    call_answer_text(call, span_of(result));
    json_object_put(result);
}

void call_fail_with_code(struct call *call, enum protocol_code code, const struct error *error)
{
    AUTO_TREE json_object *failure = error_tree(code, error);
    finish(call, "error", span_of(failure));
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
    json_object_put(TAKE(exchange->requests));
    exchange_release(exchange);
}

void call_begin_next(struct connection *connection)
{
    static uint64_t last_serial;
    struct exchange *exchange = connection->exchange;
    const char *id = exchange->ids.data + exchange->next_id;
    struct call *call = xmalloc(sizeof(*call));
    *call = (struct call){
        .connection = connection,
        .exchange = exchange,
        .serial = ++last_serial,
        .id = {id, strlen(id)},
        .request =
            json_object_get(json_object_array_get_idx(exchange->requests, exchange->n_begun++)),
    };
    exchange->next_id += call->id.length + 1;
    exchange->n_open++;
    connection_begin_call(connection);
    if (exchange->n_begun == json_object_array_length(exchange->requests))
        call_drop_unbegun(connection);

    struct error error;
    if (read_request(call, &error) < 0)
        call_fail_with_code(call, PROTOCOL_INVALID_REQUEST, &error);
    else
        connection->handler->on_call(call);
}

/* The id is echoed from the text, because json-c changes large numbers and lone surrogates. */
static void add_id(struct buffer *ids, struct span request)
{
    AUTO_BUFFER struct buffer name = {0};
    struct span id = {0};
    struct span key;
    struct span value;
    for (struct span_cursor cursor = span_enter(request); span_next_member(&cursor, &key, &value);)
        if (text_equal(span_string(key, &name), "id"))
            id = value;
    buffer_append(ids, id.text, id.length);
    buffer_append_char(ids, '\0');
}

static struct exchange *exchange_new(struct connection *connection, struct span message,
                                     json_object *tree)
{
    struct exchange *exchange = xmalloc(sizeof(*exchange));
    *exchange = (struct exchange){.connection = connection,
                                  .replies = evbuffer_new(),
                                  .n_open = 1,
                                  .is_batch = json_object_is_type(tree, json_type_array)};
    for (; isspace((unsigned char)message.text[0]); message.length--)
        message.text++;
    if (exchange->is_batch) {
        exchange->requests = json_object_get(tree);
        struct span request;
        for (struct span_cursor cursor = span_enter(message); span_next_element(&cursor, &request);)
            add_id(&exchange->ids, request);
    } else {
        exchange->requests = json_object_new_array();
        json_object_array_add(exchange->requests, json_object_get(tree));
        add_id(&exchange->ids, message);
    }
    return exchange;
}

/* Every value but the first follows one of these marks. */
static size_t count_values(struct span message)
{
    size_t count = 1;
    bool in_string = false;
    for (size_t i = 0; i < message.length; i++) {
        char byte = message.text[i];
        if (in_string && byte == '\\')
            i++;
        else if (byte == '"')
            in_string = !in_string;
        else if (!in_string)
            count += byte == ',' || byte == '[' || byte == '{';
    }
    return count;
}

void call_receive(struct connection *connection, struct span message)
{
    AUTO_TREE json_object *tree = NULL;
    struct error error;
    if (count_values(message) > PROTOCOL_VALUES_MAX) {
        error_format(&error, ERROR_LIMIT_EXCEEDED, "a message may hold at most %d JSON values",
                     PROTOCOL_VALUES_MAX);
        call_refuse(connection, PROTOCOL_INVALID_REQUEST, &error);
        return;
    }
    if (tree_parse(message.text, message.length, TREE_STRICT, &tree, &error) < 0) {
        call_refuse(connection, PROTOCOL_PARSE_ERROR, &error);
        return;
    }
    bool is_batch = json_object_is_type(tree, json_type_array);
    size_t count = is_batch ? json_object_array_length(tree) : 1;
    if (count == 0 || count > PROTOCOL_BATCH_MAX) {
        error_format(&error, count == 0 ? ERROR_INVALID_CONFIG : ERROR_LIMIT_EXCEEDED,
                     "a batch must hold 1 to %d requests", PROTOCOL_BATCH_MAX);
        call_refuse(connection, PROTOCOL_INVALID_REQUEST, &error);
        return;
    }
    connection->exchange = exchange_new(connection, message, tree);
}
