#include "daemon/server/rpc/requests.h"

#include "proto/base/text.h"
#include "proto/wire/protocol.h"

#include <ctype.h>

/* What json-c spends on an empty object. */
#define VALUE_COST KIB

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

static void split(struct requests *requests, struct span message, json_object *tree)
{
    for (; isspace((unsigned char)message.text[0]); message.length--)
        message.text++;
    if (!requests->is_batch) {
        requests->trees = json_object_new_array();
        json_object_array_add(requests->trees, json_object_get(tree));
        add_id(&requests->ids, message);
        return;
    }
    requests->trees = json_object_get(tree);
    struct span request;
    for (struct span_cursor cursor = span_enter(message); span_next_element(&cursor, &request);)
        add_id(&requests->ids, request);
}

int requests_parse(struct requests *requests, struct span message, struct error *error)
{
    size_t n_values = count_values(message);
    if (n_values > PROTOCOL_VALUES_MAX) {
        error_format(error, ERROR_LIMIT_EXCEEDED, "a message may hold at most %d JSON values",
                     PROTOCOL_VALUES_MAX);
        return PROTOCOL_INVALID_REQUEST;
    }
    AUTO_TREE json_object *tree = NULL;
    if (tree_parse(message.text, message.length, TREE_STRICT, &tree, error) < 0)
        return PROTOCOL_PARSE_ERROR;
    *requests = (struct requests){.cost = 2 * message.length + n_values * VALUE_COST,
                                  .is_batch = json_object_is_type(tree, json_type_array)};
    size_t count = requests->is_batch ? json_object_array_length(tree) : 1;
    if (count == 0 || count > PROTOCOL_BATCH_MAX) {
        error_format(error, count == 0 ? ERROR_INVALID_CONFIG : ERROR_LIMIT_EXCEEDED,
                     "a batch must hold 1 to %d requests", PROTOCOL_BATCH_MAX);
        return PROTOCOL_INVALID_REQUEST;
    }
    split(requests, message, tree);
    return 0;
}

void requests_done(struct requests *requests)
{
    json_object_put(TAKE(requests->trees));
    buffer_done(&requests->ids);
}
