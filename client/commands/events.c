/* kperfctl events: lists and explains events. It needs no daemon. */
#include "client/commands/commands.h"
#include "proto/base/json/span.h"
#include "proto/base/text.h"
#include "proto/config/events/catalog.h"
#include "proto/config/events/explain.h"
#include "proto/config/perf/attr.h"

#define NAME_COLUMNS 32

static void append_row(const char *name, const char *summary, void *out)
{
    buffer_printf(out, "%-*s %s\n", NAME_COLUMNS, name, summary);
}

static void describe_all(struct buffer *out)
{
    ARRAY_FOREACH (form, event_forms, n_event_forms)
        append_row(form->syntax, form->summary, out);
    buffer_append_char(out, '\n');
    catalog_visit(append_row, out);
}

/* A line for each member of the explanation, and for each field of a perf event. */
static int describe_event(struct buffer *out, const struct event_spec *spec, struct error *error)
{
    AUTO_BUFFER struct buffer json = {0};
    AUTO_BUFFER struct buffer storage = {0};
    if (explain_event(&json, spec, error) < 0)
        return error_code(error);
    struct span_cursor cursor = span_enter((struct span){json.data, json.length});
    for (struct span key, value; span_next_member(&cursor, &key, &value);) {
        if (span_is(key, "attr"))
            return attr_format(out, ATTR_FULL, &spec->attr, sizeof(spec->attr), error);
        buffer_printf(out, "%s=", span_string(key, &storage));
        if (span_string(value, &storage))
            text_append_printable(out, buffer_string(&storage));
        else
            buffer_append(out, value.text, value.length);
        buffer_append_char(out, '\n');
    }
    return 0;
}

static int describe_attr(struct buffer *out, const char *hex, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    return attr_parse_hex(hex, &bytes, error)
               ?: attr_format(out, ATTR_FULL, bytes.data, bytes.length, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    const char *event = arguments_value(arguments, "explain");
    const char *attr = arguments_value(arguments, "explain-attr");
    bool is_json = arguments_has(arguments, "json");
    if (event && attr)
        return usage_error(error, "give only one of --explain and --explain-attr");

    AUTO_BUFFER struct buffer out = {0};
    AUTO_EVENT_SPEC struct event_spec spec = {0};
    int result = 0;
    if (event)
        result = event_spec_parse(event, &spec, error)
                     ?: (is_json ? explain_event : describe_event)(&out, &spec, error);
    else if (attr)
        result = (is_json ? explain_attr : describe_attr)(&out, attr, error);
    else
        (is_json ? explain_list : describe_all)(&out);
    if (result < 0)
        return result;
    printf("%s%s", buffer_string(&out), is_json ? "\n" : "");
    return EXIT_SUCCESS;
}

const struct command events_command = {
    .name = "events",
    .synopsis = "[--explain EVENT | --explain-attr HEX] [--json]",
    .summary = "List the events that can be traced or triggered on, or explain one",
    .examples = "kperfctl events | grep sched\n"
                "kperfctl events --explain 'syscall:write:end if ret<0'\n"
                "kperfctl events --explain perf:L1-dcache-load-misses/10000\n",
    .options = {(const struct option_spec[]){
        {"explain", 0, "EVENT", "show what EVENT matches, or the perf event that it opens"},
        {"explain-attr", 0, "HEX", "decode the bytes of a struct perf_event_attr"},
        {"json", 0, NULL, "print what event.list or event.explain would answer"},
        {0}}},
    .run = run,
};
