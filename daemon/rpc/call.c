#include "daemon/rpc/call.h"

#include "proto/util/text.h"

/* The requests of one message, whose replies go back together. */
struct exchange {
    struct connection *connection;
    json_object *replies;
    size_t n_open;
    bool is_batch;
};

static json_object *reply_new(json_object *id, const char *key, json_object *value)
{
    json_object *reply = json_object_new_object();
    tree_set_string(reply, "jsonrpc", "2.0");
    json_object_object_add(reply, "id", json_object_get(id));
    json_object_object_add(reply, key, value);
    return reply;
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
    AUTO_TREE json_object *reply = reply_new(NULL, "error", error_tree(code, error));
    connection_send_tree(connection, reply);
}

static void exchange_release(struct exchange *exchange)
{
    if (--exchange->n_open > 0)
        return;
    if (json_object_array_length(exchange->replies) > 0)
        connection_send_tree(exchange->connection,
                             exchange->is_batch ? exchange->replies
                                                : json_object_array_get_idx(exchange->replies, 0));
    json_object_put(exchange->replies);
    free(exchange);
}

static bool is_valid_id(json_object *id)
{
    return !id || json_object_is_type(id, json_type_string) ||
           json_object_is_type(id, json_type_int) || json_object_is_type(id, json_type_double);
}

/* A notification gets no reply, unless it is too malformed to be one. */
static void finish(struct call *call, const char *key, json_object *value)
{
    json_object *id = NULL;
    if (json_object_object_get_ex(call->request, "id", &id) || !call->method)
        json_object_array_add(call->exchange->replies,
                              reply_new(is_valid_id(id) ? id : NULL, key, value));
    else
        json_object_put(value);
    exchange_release(call->exchange);
    connection_end_call(call->connection);
    json_object_put(call->request);
    free(call);
}

void call_answer(struct call *call, json_object *result)
{
    finish(call, "result", result);
}

void call_fail_with_code(struct call *call, enum protocol_code code, const struct error *error)
{
    finish(call, "error", error_tree(code, error));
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
    if (!text_equal(version, "2.0") || !method ||
        !is_valid_id(json_object_object_get(call->request, "id")))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "invalid request; send {\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": "
                         "\"daemon.info\"}, with a number or a string as the id");
    call->method = method;
    call->params = json_object_object_get(call->request, "params");
    return 0;
}

static void begin(struct exchange *exchange, json_object *request)
{
    struct call *call = xmalloc(sizeof(*call));
    *call = (struct call){.connection = exchange->connection,
                          .exchange = exchange,
                          .request = json_object_get(request)};
    exchange->n_open++;
    connection_begin_call(call->connection);
    struct error error;
    if (read_request(call, &error) < 0)
        call_fail_with_code(call, PROTOCOL_INVALID_REQUEST, &error);
    else
        call->connection->handler->on_call(call);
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

    struct exchange *exchange = xmalloc(sizeof(*exchange));
    *exchange = (struct exchange){connection, json_object_new_array(), 1, is_batch};
    for (size_t i = 0; i < count; i++)
        begin(exchange, is_batch ? json_object_array_get_idx(tree, i) : tree);
    exchange_release(exchange);
}
