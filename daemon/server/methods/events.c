/* event.list and event.explain */
#include "daemon/server/methods/methods.h"
#include "proto/config/events/explain.h"

int method_event_list(struct call *call, struct session *session, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    explain_list(&text);
    call_answer_text(call, (struct span){text.data, text.length});
    return 0;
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
    if (result == 0)
        call_answer_text(call, (struct span){text.data, text.length});
    return result;
}
