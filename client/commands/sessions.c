#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/daemon.h"
#include "proto/base/text.h"
#include "proto/base/wall.h"

#include <inttypes.h>
#include <pwd.h>

#define ROW_FORMAT "%-7s  %-8s  %-10s  %-10s  %9s  %6s  %-16s  %s\n"

static json_object *member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static const char *text_of(json_object *object, const char *key)
{
    return json_object_get_string(member(object, key)) ?: "-";
}

static const char *printable(struct buffer *storage, const char *text)
{
    text_append_printable(storage, text);
    return buffer_string(storage);
}

static const char *describe_target(struct buffer *storage, json_object *target)
{
    json_object *pids = member(target, "pids");
    for (size_t i = 0; pids && i < json_object_array_length(pids); i++)
        buffer_printf(storage, "%s%d", i == 0 ? "-p " : ",",
                      json_object_get_int(json_object_array_get_idx(pids, i)));
    if (pids)
        return buffer_string(storage);
    const char *kind = member(target, "unit") ? "unit" : "cgroup";
    if (!member(target, kind))
        return json_object_get_boolean(member(target, "all")) ? "-a" : "-";
    buffer_printf(storage, "--%s ", kind);
    return printable(storage, text_of(target, kind));
}

static const char *describe_lifetime(json_object *session)
{
    if (member(session, "standing"))
        return "standing";
    return json_object_get_boolean(member(session, "persistent")) ? "persistent" : "connection";
}

static uint64_t count_of(json_object *object, const char *key)
{
    return json_object_get_uint64(member(object, key));
}

static void print_range(json_object *history)
{
    uint64_t from = 0;
    uint64_t to = 0;
    if (wall_parse(text_of(history, "from"), &from) && wall_parse(text_of(history, "to"), &to))
        printf("  history: from %s to %s (%s), %.3f MB\n", wall_format_local(from, 0).text,
               wall_format_local(to, 0).text,
               duration_format_long(count_of(history, "duration")).text,
               (double)count_of(history, "bytes") / 1e6);
    else
        puts("  history: empty");
}

static void print_history(json_object *history)
{
    static const struct {
        const char *key;
        const char *label;
    } counts[] = {
        {"incidents", "incidents"},
        {"unsaved_incidents", "incidents that wait for `save --triggered`"},
        {"skipped", "triggers that were skipped, or removed before their save"},
        {"damaged", "damaged files, which the journal names"},
        {"unstored", "records that were not stored"},
    };
    AUTO_BUFFER struct buffer failure = {0};
    print_range(history);
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        if (count_of(history, counts[i].key) > 0)
            printf("  history: %s: %" PRIu64 "\n", counts[i].label,
                   count_of(history, counts[i].key));
    if (member(history, "error"))
        printf("  history: nothing is being stored: %s\n",
               printable(&failure, text_of(history, "error")));
}

static void print_row(json_object *session)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer target = {0};
    AUTO_BUFFER struct buffer failure = {0};
    json_object *config = member(session, "config");
    json_object *summary = member(session, "summary");
    const struct passwd *user = getpwuid(count_of(session, "uid"));
    printf(ROW_FORMAT, text_of(session, "session"), text_of(session, "state"),
           user ? user->pw_name : text_of(session, "uid"), describe_lifetime(session),
           text_of(summary, "samples"), text_of(summary, "lost"),
           printable(&name, text_of(config, "name")),
           describe_target(&target, member(config, "target")));
    if (member(session, "error"))
        printf("  cannot start: %s\n", printable(&failure, text_of(session, "error")));
    if (member(session, "history"))
        print_history(member(session, "history"));
}

static int run(const struct arguments *arguments, struct error *error)
{
    AUTO_CLIENT struct kperf_client *client = NULL;
    AUTO_TREE json_object *result = NULL;
    json_object *list = NULL;
    if (daemon_connect(arguments, &client, error) < 0 ||
        daemon_call(client, "session.list", NULL, &result, error) < 0 ||
        tree_get(result, "sessions", json_type_array, &list, error) < 0)
        return error_code(error);
    if (arguments_has(arguments, "json")) {
        puts(tree_text(result));
    } else if (!list || json_object_array_length(list) == 0) {
        terminal_say("there are no sessions that you may see");
    } else {
        printf(ROW_FORMAT, "SESSION", "STATE", "USER", "LIFETIME", "SAMPLES", "LOST", "NAME",
               "TARGET");
        for (size_t i = 0; i < json_object_array_length(list); i++)
            print_row(json_object_array_get_idx(list, i));
    }
    return EXIT_SUCCESS;
}

const struct command sessions_command = {
    .name = "sessions",
    .synopsis = "[--json]",
    .summary = "List the daemon's sessions",
    .details = "Root and members of group kperf see everyone's; others see their own.\n",
    .examples = "kperfctl sessions\n",
    .options = {(const struct option_spec[]){{"json", 0, NULL, "print the result of session.list"},
                                             {0}}},
    .run = run,
};
