#include "client/views/latency/request.h"

#include "client/cli/destination.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "proto/base/text.h"

#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>

const struct option_spec latency_options[] = {
    {"priority", 0, "A[-B]", "count only threads of these priorities (0-99 real-time, 120 nice 0)"},
    {"sched-threshold", 0, "DUR", "count and log scheduler latencies over DUR"},
    {"irq-threshold", 0, "DUR", "count and log interrupt latencies over DUR"},
    {"log", 0, "FILE", "write the events around each latency over its threshold"},
    {"codes", 0, "FILE", "name events in the log: a hex id and a name per line"},
    {"per-cpu", 0, NULL, "add columns for each CPU"},
    {"csv", 0, "FILE", "write the interrupt latencies in 500 bins of 1 us"},
    {"json", 0, NULL, "print one JSON object instead of the table"},
    {"save", 0, "FILE", "keep the events as a recording"},
    {"replay", 0, "FILE", "analyse a recording instead of a target"},
    {0},
};

/* The outputs come first. */
static const char *const file_options[] = {"log", "csv", "save", "replay", "codes"};
#define N_OUTPUTS 3

static size_t count_uses_of_stdout(const struct arguments *arguments)
{
    size_t count = 0;
    ARRAY_FOREACH (option, file_options, N_OUTPUTS)
        count += destination_names_stdout(arguments_value(arguments, *option) ?: "");
    return count;
}

bool latency_request_takes_stdout(const struct arguments *arguments)
{
    return count_uses_of_stdout(arguments) > 0;
}

static bool is_same_inode(const char *left, const char *right, mode_t type)
{
    struct stat first;
    struct stat second;
    return stat(left, &first) == 0 && stat(right, &second) == 0 &&
           (first.st_mode & S_IFMT) == type && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_same_file(const char *left, const char *right)
{
    if (!left || !right || text_equal(left, "-") || text_equal(right, "-"))
        return false;
    if (access(left, F_OK) == 0)
        return is_same_inode(left, right, S_IFREG);
    AUTO_FREE char *left_folder = xstrdup(left);
    AUTO_FREE char *right_folder = xstrdup(right);
    AUTO_FREE char *left_name = xstrdup(left);
    AUTO_FREE char *right_name = xstrdup(right);
    return text_equal(basename(left_name), basename(right_name)) &&
           is_same_inode(dirname(left_folder), dirname(right_folder), S_IFDIR);
}

static int check_files(const struct arguments *arguments, struct error *error)
{
    if (count_uses_of_stdout(arguments) + arguments_has(arguments, "json") > 1)
        return usage_error(error, "only one of --json, --log, --csv and --save can use standard "
                                  "output; name a file for the others");
    if (text_equal(arguments_value(arguments, "replay"), "-") &&
        text_equal(arguments_value(arguments, "codes"), "-"))
        return usage_error(error, "--replay and --codes cannot both read standard input");
    for (size_t output = 0; output < N_OUTPUTS; output++) {
        const char *path = arguments_value(arguments, file_options[output]);
        for (size_t other = output + 1; other < ARRAY_LENGTH(file_options); other++)
            if (is_same_file(path, arguments_value(arguments, file_options[other])))
                return usage_error(error, "--%s and --%s both name %s; choose another file",
                                   file_options[output], file_options[other], path);
    }
    return 0;
}

int latency_request_check(const struct arguments *arguments, struct error *error)
{
    static const char *const live_only[] = {"save", "duration", "wait", "buffer-size"};
    bool replays = arguments_has(arguments, "replay");
    if (replays && target_is_given(arguments))
        return usage_error(error, "give a target or --replay, not both");
    if (!replays && (arguments_has(arguments, "from") || arguments_has(arguments, "to")))
        return usage_error(error, "--from and --to choose from a recording; make one with --save, "
                                  "and give it to --replay");
    ARRAY_FOREACH (option, live_only, ARRAY_LENGTH(live_only))
        if (replays && arguments_has(arguments, *option))
            return usage_error(error, "--%s does not apply to --replay; remove it", *option);
    return check_files(arguments, error);
}

static int apply_priority(const char *text, struct latency_config *config, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *second = copy;
    const char *first = strsep(&second, "-");
    uint64_t one = 0;
    uint64_t other = 0;
    if (text_parse_uint(first, PRIORITY_MAX, &one) < 0 ||
        text_parse_uint(second ?: first, PRIORITY_MAX, &other) < 0)
        return usage_error(error,
                           "--priority: \"%s\" is not a number or a range from 0 to %d; 0-99 is "
                           "real-time, and 120 is nice 0",
                           text, PRIORITY_MAX);
    config->priority_min = MIN(one, other);
    config->priority_max = MAX(one, other);
    return 0;
}

static int apply_threshold(const struct arguments *arguments, const char *name, uint64_t *threshold,
                           struct error *error)
{
    int result = arguments_duration(arguments, name, threshold, error);
    if (result > 0 && *threshold == 0)
        return usage_error(error, "--%s must be more than zero; 1ns takes every latency", name);
    return result;
}

int latency_request_apply(const struct arguments *arguments, struct latency_config *config,
                          struct error *error)
{
    const char *priority = arguments_value(arguments, "priority");
    if ((priority && apply_priority(priority, config, error) < 0) ||
        apply_threshold(arguments, "sched-threshold", &config->sched_threshold, error) < 0 ||
        apply_threshold(arguments, "irq-threshold", &config->irq_threshold, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(arguments, "log") && !config->sched_threshold && !config->irq_threshold)
        return usage_error(error, "--log writes only latencies over a threshold; add "
                                  "--sched-threshold or --irq-threshold");
    return 0;
}

int latency_request_read_codes(const struct arguments *arguments, struct codes *codes,
                               struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    int found = arguments_file(arguments, "codes", CODES_FILE_MAX, &text, error);
    if (found <= 0)
        return found;
    if (codes_parse(codes, text.data, text.length, error) < 0)
        return error_prefix(error, "%s", arguments_value(arguments, "codes"));
    if (!arguments_has(arguments, "log"))
        terminal_say("note: the names of --codes appear only in the log; add --log FILE");
    return 0;
}
