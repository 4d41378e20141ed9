#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/recording/writer.h"

#include <inttypes.h>

#define EXIT_RECORD_FAILED 125

static int on_started(struct live *live, struct error *error)
{
    return writer_commit(live->user, error);
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    return writer_add(live->user, line, error);
}

static int on_tick(struct live *live, struct error *error)
{
    terminal_progress("recording, %" PRIu64 " s: %" PRIu64 " samples, %" PRIu64 " lost",
                      (clock_now() - live->started) / SECOND, live->quality.samples,
                      live->quality.lost);
    return writer_tick(live->user, error);
}

static int on_stopped(struct live *live, struct error *error)
{
    return writer_flush(live->user, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    static const struct live_hooks hooks = {
        .on_started = on_started, .on_line = on_line, .on_tick = on_tick, .on_stopped = on_stopped};
    AUTO_TREE json_object *config = NULL;
    AUTO_WRITER struct writer writer = {0};
    const char *path = arguments_value(arguments, "output") ?: DEFAULT_RECORDING;
    int result = recipe_build(arguments, &config, error) ?: writer_open(&writer, path, error);
    if (result < 0)
        return result;

    struct live live = {.arguments = arguments, .config = config, .hooks = &hooks, .user = &writer};
    int status = live_run(&live, error);
    if (live.started) {
        terminal_say("wrote %s (%" PRIu64 " bytes)", path, writer.size);
        quality_print(&live.quality);
    }
    return status;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "[OPTION...] TARGET",
    .summary = "Profile a command or running processes into a recording",
    .details = "TARGET is -- COMMAND ARG..., -p, --unit, --cgroup or -a. With a command, the exit\n"
               "status is the command's, and 125 if the recording itself failed.\n",
    .examples = "kperfctl record --flame xz.html -- xz -k big.tar\n"
                "kperfctl record --wall -F 100 -d 10s -p 4312\n",
    .options = {recipe_options,
                (const struct option_spec[]){
                    {"output", 'o', "FILE", "where to write (default " DEFAULT_RECORDING ")"}, {0}},
                target_options},
    .runs_command = true,
    .failure_status = EXIT_RECORD_FAILED,
    .run = run,
};
