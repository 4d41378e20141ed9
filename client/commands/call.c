#include "client/commands/commands.h"
#include "client/live/daemon.h"

static void print_record(const char *session, const char *record, size_t length, void *user)
{
    printf("%.*s\n", (int)length, record);
}

static int run(const struct arguments *arguments, struct error *error)
{
    AUTO_CLIENT struct kperf_client *client = NULL;
    if (daemon_connect(arguments, &client, error) < 0)
        return error_code(error);
    kperf_on_record(client, print_record, NULL);
    AUTO_FREE char *result = NULL;
    if (kperf_call(client, arguments->operands[0], arguments->operands[1], &result) < 0)
        return daemon_error(client, error);
    puts(result);
    return EXIT_SUCCESS;
}

const struct command call_command = {
    .name = "call",
    .synopsis = "METHOD [JSON]",
    .summary = "Call one of the daemon's methods and print its result",
    .examples = "kperfctl call daemon.info\n"
                "kperfctl call session.get '{\"session\": \"1\"}'\n",
    .operands_min = 1,
    .operands_max = 2,
    .run = run,
};
