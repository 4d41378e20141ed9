#include "proto/config/events/explain.h"

#include "proto/base/json/write.h"
#include "proto/config/events/catalog.h"
#include "proto/config/events/condition.h"
#include "proto/config/events/filter.h"
#include "proto/config/perf/attr.h"

const struct event_form event_forms[] = {
    {"C0x21", "every event of a class"},
    {"S0x2101", "every event of a class and subclass"},
    {"D0x21010004", "one event"},
    {"signpost:NAME", "a program's intervals of that name"},
    {"uprobe:PATH:FUNCTION", "a function's call and return, by its name in a report"},
    {"usdt:PATH:PROVIDER:NAME", "a USDT probe"},
    {"tracepoint:SYSTEM:NAME", "any of the kernel's tracepoints"},
    {"perf:COUNTER/N", "every Nth count, as a trigger; a raw counter is like r01c2"},
    {"watch:ADDRESS/LENGTH:w", "a hardware breakpoint, as a trigger: w, rw or x"},
    {"EVENT:start", "only the start; also :end and :none"},
    {"PROBE string=arg0", "also trace the string there; arg0/arg1 if that has its length"},
    {"EVENT if CONDITION", "only if it holds: arg0==3 && dur>5ms || ret<0"},
};

const size_t n_event_forms = ARRAY_LENGTH(event_forms);

static const char *const kind_names[EVENT_KIND_COUNT] = {
    [EVENT_KIND_DEBUGID] = "kdebug",  [EVENT_KIND_UPROBE] = "uprobe",
    [EVENT_KIND_USDT] = "usdt",       [EVENT_KIND_TRACEPOINT] = "tracepoint",
    [EVENT_KIND_COUNTER] = "counter", [EVENT_KIND_WATCH] = "breakpoint",
};

static void put_name(const char *name, const char *summary, void *out)
{
    json_put_string(out, NULL, name);
}

void explain_list(struct buffer *out)
{
    json_open(out, NULL, '{');
    json_open(out, "names", '[');
    catalog_visit(put_name, out);
    json_close(out, ']');
    json_open(out, "forms", '[');
    ARRAY_FOREACH (form, event_forms, n_event_forms)
        json_put_string(out, NULL, form->syntax);
    json_close(out, ']');
    json_close(out, '}');
}

static void put_id(struct buffer *out, const char *key, uint32_t id)
{
    json_put_key(out, key);
    buffer_printf(out, "\"0x%08x\"", id);
}

static void put_match(struct buffer *out, const struct event_spec *spec)
{
    const struct event_pattern *pattern = &spec->pattern;
    const struct catalog_entry *entry = catalog_find(spec->name);
    json_put_string(out, "summary", entry ? entry->summary : NULL);
    for (size_t type = 0; type < MATCH_TYPE_COUNT; type++)
        if (match_type_masks[type] == pattern->mask)
            json_put_uint(out, "match_type", type);
    put_id(out, "mask", pattern->mask);
    put_id(out, "value", pattern->values[0]);
    if (pattern->values[1] != pattern->values[0])
        put_id(out, "value_32bit", pattern->values[1]);
}

int explain_event(struct buffer *out, const struct event_spec *spec, struct error *error)
{
    const struct event_pattern *pattern = &spec->pattern;
    AUTO_BUFFER struct buffer condition = {0};
    condition_append(&condition, pattern);
    json_open(out, NULL, '{');
    json_put_string(out, "event", spec->name);
    json_put_string(out, "kind", kind_names[spec->kind]);
    if (spec->kind == EVENT_KIND_DEBUGID)
        put_match(out, spec);
    json_put_string(out, "path", spec->path);
    json_put_string(out, spec->kind == EVENT_KIND_USDT ? "provider" : "system", spec->group);
    json_put_string(out, spec->kind == EVENT_KIND_UPROBE ? "symbol" : "name", spec->member);
    if (pattern->mask & DEBUGID_FUNCTION_MASK)
        json_put_string(out, "func",
                        event_function_names[pattern->values[0] & DEBUGID_FUNCTION_MASK]);
    if (condition.length > 0)
        json_put_string(out, "condition", buffer_string(&condition));
    if (event_kind_counts(spec->kind) &&
        attr_put_json(out, "attr", &spec->attr, sizeof(spec->attr), error) < 0)
        return error_code(error);
    json_close(out, '}');
    return 0;
}

int explain_attr(struct buffer *out, const char *hex, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    json_open(out, NULL, '{');
    if (attr_parse_hex(hex, &bytes, error) < 0 ||
        attr_put_json(out, "attr", bytes.data, bytes.length, error) < 0)
        return error_code(error);
    json_close(out, '}');
    return 0;
}
