#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/saver.h"

static void on_record(const char *session, const char *text, size_t length, void *saver)
{
    struct span line = {text, length};
    if (record_type_of(line) == RECORD_NOTE)
        terminal_note(line);
    saver_add(saver, line);
}

static int run(const struct arguments *arguments, struct error *error)
{
    const char *session = arguments->operands[0];
    AUTO_SAVER struct saver saver = {0};
    AUTO_CLIENT struct kperf_client *client = NULL;
    if (saver_open(&saver, arguments_value(arguments, "output") ?: DEFAULT_RECORDING, error) < 0 ||
        daemon_connect(arguments, &client, error) < 0)
        return error_code(error);
    kperf_on_record(client, on_record, &saver);
    int saved = saver_save(&saver, client, session, arguments_has(arguments, "triggered"), error);
    if (saved == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "no trigger of session %s is waiting to be saved; leave out --triggered "
                         "to save the recent past",
                         session);
    return saved < 0 ? saved : EXIT_SUCCESS;
}

const struct command save_command = {
    .name = "save",
    .synopsis = "SESSION [-o FILE]",
    .summary = "Write what a session's flight recorder holds as a recording",
    .details = "The session needs a \"ring\", as `record --ring` gives it, and goes on running.\n",
    .examples = "kperfctl save 3 -o hang.kperf\n"
                "kperfctl save checkout --triggered\n",
    .options = {(const struct option_spec[]){
        {"output", 'o', "FILE", "where to write (default " DEFAULT_RECORDING ")"},
        {"triggered", 0, NULL, "collect the oldest window that \"save_on\" set aside"},
        {0}}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
