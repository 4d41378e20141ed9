/* event.list and event.explain */
#include "daemon/methods/methods.h"
#include "proto/events/explain.h"

static int answer_with(struct call *call, const struct buffer *text, struct error *error)
{
    json_object *result = NULL;
    if (tree_parse(text->data, text->length, TREE_STRICT, &result, error) < 0)
        return error_code(error);
    call_answer(call, result);
    return 0;
}

int method_event_list(struct call *call, struct session *session, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    explain_list(&text);
    return answer_with(call, &text, error);
}

int method_event_explain(struct call *call, struct session *session, struct error *error)
{
    const char *event = NULL;
    const char *attr = NULL;
    if (tree_get_string(call->params, "event", &event, error) < 0 ||
        tree_get_string(call->params, "attr", &attr, error) < 0)
        return error_code(error);
    if (!event == !attr)
        return error_set(error, ERROR_INVALID_CONFIG, "give one of \"event\" and \"attr\"");

    AUTO_BUFFER struct buffer text = {0};
    AUTO_EVENT_SPEC struct event_spec spec = {0};
    int result =
        attr ? explain_attr(&text, attr, error)
             : (event_spec_parse(event, &spec, error) ?: explain_event(&text, &spec, error));
    return result ?: answer_with(call, &text, error);
}
