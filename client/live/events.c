#include "client/live/events.h"

#include "proto/base/text.h"
#include "proto/config/config.h"
#include "proto/config/events/valgrind.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

static void make_path_absolute(json_object *event)
{
    const char *text =
        json_object_is_type(event, json_type_string) ? json_object_get_string(event) : "";
    const char *path = text_after(text, "uprobe:") ?: text_after(text, "usdt:");
    if (!path || path[0] == '/' || path[0] == ':' || path[0] == '\0')
        return;
    AUTO_FREE char *folder = getcwd(NULL, 0);
    if (!folder)
        return;
    AUTO_FREE char *absolute =
        xasprintf("%.*s%s/%s", (int)(path - text), text, folder, text_after(path, "./") ?: path);
    json_object_set_string(event, absolute);
}

/* KEY is the member that holds each element's event, or null if the element is the event. */
static void make_paths_absolute(json_object *list, const char *key)
{
    for (size_t i = 0; i < tree_length(list); i++) {
        json_object *element = json_object_array_get_idx(list, i);
        make_path_absolute(key ? json_object_object_get(element, key) : element);
    }
}

int events_prepare(json_object *config, char *const *command, struct error *error)
{
    make_paths_absolute(json_object_object_get(config, "trace"), NULL);
    make_paths_absolute(json_object_object_get(config, "triggers"), "on");
    make_paths_absolute(json_object_object_get(json_object_object_get(config, "ring"), "save_on"),
                        NULL);

    struct error ignored;
    AUTO_CONFIG struct config *parsed = NULL;
    if (!command || config_new(config, &parsed, &ignored) < 0)
        return 0;
    if (parsed->events.hears_programs)
        setenv(KPERF_KDEBUG_VARIABLE, "1", true);
    /* The daemon sets its probes before the exec, so it cannot know. */
    if (!valgrind_is(command[0]))
        return 0;
    ARRAY_FOREACH (entry, parsed->events.entries, parsed->events.n_entries) {
        if (!entry->spec.path)
            continue;
        valgrind_refuse(error);
        return event_entry_blame(entry, error);
    }
    return 0;
}
