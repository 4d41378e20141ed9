#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/daemon.h"

#include <inttypes.h>

static int run(const struct arguments *arguments, struct error *error)
{
    AUTO_CLIENT struct kperf_client *client = NULL;
    AUTO_TREE json_object *result = NULL;
    const char *session = arguments->operands[0];
    bool destroys = arguments_has(arguments, "destroy");
    if (daemon_connect(arguments, &client, error) < 0 ||
        daemon_call_session(client, destroys ? "session.destroy" : "session.stop", session, &result,
                            error) < 0)
        return error_code(error);
    json_object *summary = json_object_object_get(result, "summary");
    terminal_say("%s session %s: %" PRIu64 " samples, %" PRIu64 " lost",
                 destroys ? "destroyed" : "stopped", session,
                 json_object_get_uint64(json_object_object_get(summary, "samples")),
                 json_object_get_uint64(json_object_object_get(summary, "lost")));
    return EXIT_SUCCESS;
}

const struct command stop_command = {
    .name = "stop",
    .synopsis = "[--destroy] SESSION",
    .summary = "Stop a session",
    .details = "SESSION is an id or a name. A persistent session keeps its data, and counts\n"
               "towards your limits, until it is destroyed.\n",
    .examples = "kperfctl stop 3\n"
                "kperfctl stop --destroy checkout\n",
    .options = {(const struct option_spec[]){{"destroy", 0, NULL, "also remove it, with its data"},
                                             {0}}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
