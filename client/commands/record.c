#include "client/cli/terminal.h"
#include "client/cli/writer.h"
#include "client/commands/commands.h"
#include "client/live/flight.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/views/page/page.h"
#include "client/views/sink.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/stat.h>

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
                      live->quality.lost.count);
    return writer_tick(live->user, error);
}

static int on_stopped(struct live *live, struct error *error)
{
    return writer_finish(live->user, error);
}

/* OPTION reads the recording back, or names other files after it. */
static int require_file(const struct destination *recording, const char *option,
                        struct error *error)
{
    struct stat status;
    if (!text_equal(recording->path, "-") && fstat(recording->fd, &status) == 0 &&
        S_ISREG(status.st_mode))
        return 0;
    return usage_error(error, "%s needs the recording to be a regular file; name one with -o",
                       option);
}

static int spare_config(const struct arguments *arguments, const struct destination *output,
                        struct error *error)
{
    const char *config = arguments_value(arguments, "config");
    if (!config || !destination_is_file(output, config))
        return 0;
    return usage_error(error, "%s is the configuration; choose another path for the output",
                       output->path);
}

/* Also checks that neither output would overwrite an input. */
static int open_page(const struct arguments *arguments, const struct destination *recording,
                     struct destination *page, struct error *error)
{
    const char *path = arguments_value(arguments, "flame");
    int result = spare_config(arguments, recording, error);
    if (result < 0 || !path)
        return result;
    if (destination_is_file(recording, path))
        return usage_error(error, "%s is the recording itself; choose another path for the output",
                           path);
    return require_file(recording, "--flame", error)
               ?: sink_open_destination(page, path, recording->path, error)
               ?: spare_config(arguments, page, error);
}

static bool owns_stdout(const struct destination *recording, const struct destination *page)
{
    return destination_mixes_with(recording, STDOUT_FILENO) ||
           destination_mixes_with(page, STDOUT_FILENO);
}

/* Returns STATUS, the run's, unless only the page failed. */
static int write_page(const char *recording, struct destination *page, int status,
                      struct error *error)
{
    struct error failure;
    if (!page->path)
        return status;
    if (page_write_recording(recording, page, &failure) == 0) {
        terminal_say("wrote %s", page->path);
        return status;
    }
    if (status < 0)
        return status;
    *error = failure;
    return error_prefix(error, "%s is complete, but has no flame graph", recording);
}

static int record_stream(const struct arguments *arguments, json_object *config, const char *path,
                         struct error *error)
{
    static const struct live_hooks hooks = {
        .on_started = on_started, .on_line = on_line, .on_tick = on_tick, .on_stopped = on_stopped};
    AUTO_WRITER struct writer writer = {0};
    AUTO_DESTINATION struct destination page = {0};
    int result = writer_open(&writer, path, error)
                     ?: open_page(arguments, &writer.destination, &page, error);
    if (result < 0)
        return result;

    struct live live = {.arguments = arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = &writer,
                        .owns_stdout = owns_stdout(&writer.destination, &page)};
    int status = live_run(&live, error);
    if (!live.started)
        return status;
    /* The command has had until now to remove the file. */
    if (writer_finish(&writer, error) < 0)
        return error_code(error);
    terminal_say("wrote %s (%" PRIu64 " bytes)", path, writer.size);
    status = write_page(path, &page, status, error);
    if (live.quality.stalls > 0 && !text_equal(path, "-"))
        terminal_say("`kperfctl stalls --replay %s` explains the stalls", path);
    terminal_quality(&live.quality);
    return status;
}

static int record_ring(const struct arguments *arguments, json_object *config, const char *path,
                       struct error *error)
{
    AUTO_SAVER struct saver saver = {0};
    AUTO_DESTINATION struct destination page = {0};
    const struct destination *recording = &saver.writer.destination;
    int result = saver_open(&saver, path, error) ?: open_page(arguments, recording, &page, error);
    if (result == 0 && flight_has_triggers(config))
        result = require_file(recording, "--save-on", error);
    if (result < 0)
        return result;
    int status = flight_run(arguments, config, &saver, owns_stdout(recording, &page), error);
    return saver.n_saved > 0 ? write_page(path, &page, status, error) : status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    AUTO_TREE json_object *config = NULL;
    int result = recipe_build(arguments, &config, error) ?: flight_apply(arguments, config, error) ?: recipe_apply_probe_options(arguments, config, error);
    if (result < 0)
        return result;
    const char *path = arguments_value(arguments, "output") ?: DEFAULT_RECORDING;
    if (json_object_object_get(config, "ring"))
        return record_ring(arguments, config, path, error);
    return record_stream(arguments, config, path, error);
}

const struct command record_command = {
    .name = "record",
    .synopsis = "[OPTION...] TARGET",
    .summary = "Profile a command or running processes into a recording",
    .details = "TARGET is -- COMMAND ARG..., -p, --unit, --cgroup or -a. With a command, the exit\n"
               "status is the command's, and 125 if the recording itself failed.\n",
    .examples = "kperfctl record --flame xz.html -- xz -k big.tar\n"
                "kperfctl record --wall -F 100 -d 10s -p 4312\n"
                "kperfctl record --ring 30s --save-on stall --stalls 50ms -F 99 -p 4312\n",
    .options = {recipe_options, probe_options, flight_options,
                (const struct option_spec[]){
                    {"output", 'o', "FILE", "where to write (default " DEFAULT_RECORDING ")"},
                    {"flame", 0, "FILE", "also write a flame graph, as one HTML page"},
                    {0}},
                target_options},
    .runs_command = true,
    .failure_status = EXIT_RECORD_FAILED,
    .run = run,
};
