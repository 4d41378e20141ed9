/* The configuration's traced events and triggers. */
#include "proto/config/parse.h"

#include "proto/base/nearest.h"
#include "proto/base/text.h"
#include "proto/config/events/condition.h"
#include "proto/config/events/filter.h"

static size_t count_entries(const struct events_config *events, enum event_use use)
{
    size_t count = 0;
    ARRAY_FOREACH (entry, events->entries, events->n_entries)
        count += entry->use == use;
    return count;
}

/* Takes over what SPEC owns. */
static void add_entry(struct events_config *events, struct event_spec *spec, enum event_use use,
                      size_t index)
{
    *ARRAY_PUSH(events->entries, events->n_entries, events->entries_capacity) =
        (struct event_entry){*spec, use, index};
    events->hears_programs |= spec->hears_programs;
    *spec = (struct event_spec){0};
}

static int add_text(struct events_config *events, json_object *item, enum event_use use,
                    size_t index, struct error *error)
{
    const char *text = json_object_get_string(item);
    if (!tree_is_text(item))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%.40s is not an event; use a string such as \"syscall:write\"",
                         tree_text(item));
    AUTO_EVENT_SPEC struct event_spec spec = {0};
    if (event_spec_parse(text, &spec, error) < 0)
        return error_code(error);
    if (use != USE_TRIGGER && event_kind_counts(spec.kind))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%.300s\": a counter or a breakpoint gives samples, not events; use it "
                         "as a trigger (record --on)",
                         text);
    if (use == USE_TRIGGER && spec.extras.string)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%.300s\": a sample has no string; trace the event to get it", text);
    add_entry(events, &spec, use, index);
    return 0;
}

static int parse_traced(struct config *config, json_object *item, struct error *error)
{
    struct events_config *events = &config->events;
    return add_text(events, item, USE_TRACE, count_entries(events, USE_TRACE), error);
}

static int add_filter(struct events_config *events, const char *hex, size_t index,
                      struct error *error)
{
    struct event_spec entries[TRIGGERS_MAX];
    int count = filter_parse(hex, entries, error);
    if (count < 0)
        return error_prefix(error, "filter");
    for (int i = 0; i < count; i++)
        add_entry(events, &entries[i], USE_TRIGGER, index);
    return 0;
}

/* An event has one weight, whichever triggers it fires. */
static int check_weight(const struct events_config *events, const struct event_entry *entry,
                        struct error *error)
{
    ARRAY_FOREACH (earlier, events->entries, entry - events->entries)
        if (earlier->use == USE_TRIGGER &&
            earlier->spec.extras.weight != entry->spec.extras.weight &&
            event_specs_overlap(&earlier->spec, &entry->spec))
            return error_set(error, ERROR_INVALID_CONFIG,
                             "triggers[%u] can fire on the same event with another weight; give "
                             "both the same, or use two sessions",
                             earlier->index);
    return 0;
}

/* The trigger's entries are those from FIRST on. */
static int parse_weight(struct events_config *events, size_t first, json_object *tree,
                        struct error *error)
{
    int field = 0;
    int found = tree_get_choice(tree, "weight", condition_field_names, FIELD_COUNT, &field, error);
    for (size_t i = first; found >= 0 && i < events->n_entries; i++) {
        if (found && event_spec_weigh(&events->entries[i].spec, field, error) < 0)
            return error_prefix(error, "weight");
        if (check_weight(events, &events->entries[i], error) < 0)
            return error_code(error);
    }
    return found;
}

static int parse_trigger(struct config *config, json_object *tree, struct error *error)
{
    struct events_config *events = &config->events;
    size_t index = events->n_triggers++;
    struct trigger_config *trigger = &events->triggers[index];
    size_t first = events->n_entries;
    json_object *on = NULL;
    const char *filter = NULL;
    if (tree_check_keys(tree, TREE_KEYS("on", "filter", "action", "max_rate", "weight"), error) <
            0 ||
        tree_get(tree, "on", json_type_string, &on, error) < 0 ||
        tree_get_string(tree, "filter", &filter, error) < 0 ||
        tree_get_u32(tree, "max_rate", 1, UINT32_MAX, &trigger->max_rate, error) < 0 ||
        sampling_config_get_action(config, tree, &trigger->action, error) < 0)
        return error_code(error);
    if (!on == !filter)
        return error_set(error, ERROR_INVALID_CONFIG, "give one of \"on\" and \"filter\"");
    if ((on ? add_text(events, on, USE_TRIGGER, index, error)
            : add_filter(events, filter, index, error)) < 0 ||
        parse_weight(events, first, tree, error) < 0)
        return error_code(error);
    size_t count = count_entries(events, USE_TRIGGER);
    if (count > TRIGGERS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "this makes %zu entries, and the limit is %d; remove some", count,
                         TRIGGERS_MAX);
    return 0;
}

/* A list of the wrong shape or length is left for the flight recorder's parser to refuse. */
static int parse_save_on(struct config *config, struct error *error)
{
    json_object *ring = json_object_object_get(config->tree, "ring");
    json_object *list = json_object_object_get(ring, "save_on");
    for (size_t i = 0; i < tree_length(list) && i < RING_SAVE_ON_MAX; i++) {
        json_object *item = json_object_array_get_idx(list, i);
        const char *text = json_object_get_string(item) ?: "";
        if (edit_distance(text, "stall") <= 1 && !text_equal(text, "stall"))
            return error_set(error, ERROR_INVALID_CONFIG,
                             "ring: save_on[%zu]: \"%s\" is unknown; write \"stall\"", i, text);
        if (!text_equal(text, "stall") &&
            add_text(&config->events, item, USE_SAVE_ON, i, error) < 0)
            return error_prefix(error, "ring: save_on[%zu]", i);
    }
    return 0;
}

int events_config_parse(struct config *config, struct error *error)
{
    if (tree_get_bool(config->tree, "probe_everywhere", &config->events.probes_everywhere, error) <
            0 ||
        config_parse_list(config, "trace", TRACE_ENTRIES_MAX, parse_traced, error) < 0 ||
        config_parse_list(config, "triggers", TRIGGERS_MAX, parse_trigger, error) < 0)
        return error_code(error);
    return parse_save_on(config, error);
}

void events_config_done(struct events_config *events)
{
    ARRAY_FOREACH (entry, events->entries, events->n_entries)
        event_spec_done(&entry->spec);
    free(events->entries);
}

int event_entry_blame(const struct event_entry *entry, struct error *error)
{
    static const char *const lists[] = {
        [USE_TRACE] = "trace", [USE_TRIGGER] = "triggers", [USE_SAVE_ON] = "ring: save_on"};
    return error_prefix(error, "%s[%u]: \"%.300s\"", lists[entry->use], entry->index,
                        entry->spec.name ?: "filter");
}
