#include "client/cli/command.h"

#include "proto/base/duration.h"
#include "proto/base/file.h"
#include "proto/base/json/tree.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#include <getopt.h>
#include <inttypes.h>
#include <strings.h>

#define OPTIONS_MAX 64
#define FIRST_LONG_CODE 256
#define OPERAND_CODE 1

const struct option_spec global_options[] = {
    {"socket", 0, "PATH", "use the daemon at PATH (default: $KPERF_SOCKET, then the service)"},
    {"embedded", 0, NULL, "use a private daemon, even if there is a service"},
    {"help", 'h', NULL, "print help"},
    {"version", 0, NULL, "print the version"},
    {0},
};

struct parser {
    const struct option_spec *specs[OPTIONS_MAX];
    const char *names[OPTIONS_MAX];
    struct option longs[OPTIONS_MAX + 1];
    char letters[2 * OPTIONS_MAX + 3];
    size_t count;
    bool runs_command;
};

static void add_options(struct parser *parser, const struct option_spec *spec)
{
    for (; spec && spec->name && parser->count < OPTIONS_MAX; spec++, parser->count++) {
        parser->specs[parser->count] = spec;
        parser->names[parser->count] = spec->name;
        parser->longs[parser->count] =
            (struct option){spec->name, spec->value ? required_argument : no_argument, NULL,
                            spec->letter ?: FIRST_LONG_CODE + (int)parser->count};
        char *end = strchr(parser->letters, '\0');
        end[0] = spec->letter;
        end[1] = spec->letter && spec->value ? ':' : '\0';
    }
}

static const struct option_spec *spec_of(const struct parser *parser, int code)
{
    for (size_t i = 0; i < parser->count; i++)
        if (parser->longs[i].val == code)
            return parser->specs[i];
    return NULL;
}

/* What other profilers call the same thing. */
static const char *option_meant_by(const char *word)
{
    static const char *const synonyms[][2] = {
        {"rate", "frequency"}, {"hz", "frequency"},     {"interval", "frequency"},
        {"time", "duration"},  {"seconds", "duration"}, {"timeout", "duration"},
        {"event", "on"},       {"tid", "thread"},       {"top", "limit"},
        {"file", "output"},    {"offcpu", "wall"},      {"off-cpu", "wall"},
        {"all-cpus", "all"}};
    ARRAY_FOREACH (pair, synonyms, ARRAY_LENGTH(synonyms))
        if (text_equal(word, (*pair)[0]))
            return (*pair)[1];
    return NULL;
}

/* getopt takes an abbreviation, and refuses one that fits several options as if it fitted none. */
static int refuse_long(const struct parser *parser, const char *word, struct error *error)
{
    AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(word + 2, "="), word + 2);
    AUTO_BUFFER struct buffer fits = {0};
    for (size_t i = 0; i < parser->count; i++)
        if (text_after(parser->names[i], name))
            buffer_printf(&fits, "%s--%s", fits.length > 0 ? " or " : "", parser->names[i]);
    if (fits.length > 0)
        return usage_error(error, "--%s is ambiguous; write %s", name, buffer_string(&fits));
    if (text_find(option_meant_by(name), parser->names, parser->count) >= 0)
        return usage_error(error, "unknown option --%s; the nearest is --%s", name,
                           option_meant_by(name));
    const char *nearest = nearest_of(name, parser->names, parser->count);
    if (!nearest_is_likely(name, nearest))
        return usage_error(error, "unknown option --%s", name);
    return usage_error(error, "unknown option --%s; the nearest is --%s", name, nearest);
}

static int refuse(const struct parser *parser, int code, const char *word, struct error *error)
{
    const struct option_spec *spec = spec_of(parser, optopt);
    if (spec && code == ':')
        return usage_error(error, "--%s needs a value: %s", spec->name, spec->value);
    if (spec)
        return usage_error(error, "--%s takes no value", spec->name);
    if (optopt == 0)
        return refuse_long(parser, word, error);
    return usage_error(error, "unknown option -%c; --help lists the options%s", optopt,
                       parser->runs_command ? ", and a command to run goes after --" : "");
}

static const char *operand_hint(const struct command *command)
{
    for (size_t i = 0; i < COMMAND_OPTION_LISTS_MAX; i++)
        for (const struct option_spec *spec = command->options[i]; spec && spec->name; spec++)
            if (text_equal(spec->name, "replay"))
                return "a command to run goes after --, and a recording after --replay";
    return command->runs_command ? "a command to run goes after --" : "--help shows the usage";
}

static int check_operands(const struct command *command, const struct arguments *arguments,
                          struct error *error)
{
    if (arguments_has(arguments, "help") || arguments_has(arguments, "version"))
        return 0;
    if (arguments->n_operands > command->operands_max)
        return usage_error(error, "unexpected \"%s\"; %s",
                           arguments->operands[command->operands_max], operand_hint(command));
    if (arguments->n_operands < command->operands_min)
        return usage_error(error, "%s needs more: %s", command->name, command->synopsis);
    return 0;
}

int arguments_parse(const struct command *command, char **argv, struct arguments *arguments,
                    struct error *error)
{
    struct parser parser = {.letters = "-:", .runs_command = command->runs_command};
    for (size_t i = 0; i < COMMAND_OPTION_LISTS_MAX; i++)
        add_options(&parser, command->options[i]);
    add_options(&parser, global_options);

    /* getopt skips the first word, so it is given the one before. */
    char **words = argv - 1;
    int count = 1;
    while (words[count])
        count++;
    size_t options_capacity = 0;
    optind = 0;
    arguments->operands = xcalloc(count, sizeof(char *));
    for (int code; (code = getopt_long(count, words, parser.letters, parser.longs, NULL)) >= 0;) {
        const struct option_spec *spec = spec_of(&parser, code);
        if (code == OPERAND_CODE)
            arguments->operands[arguments->n_operands++] = optarg;
        else if (!spec)
            return refuse(&parser, code, words[optind - 1], error);
        else if (!spec->repeats && arguments_has(arguments, spec->name))
            return usage_error(error, "--%s is given twice; keep one", spec->name);
        else
            *ARRAY_PUSH(arguments->options, arguments->n_options, options_capacity) =
                (struct given_option){spec, spec->value ? optarg : ""};
    }
    if (command->runs_command && optind < count)
        arguments->command = words + optind;
    while (!command->runs_command && optind < count)
        arguments->operands[arguments->n_operands++] = words[optind++];
    return check_operands(command, arguments, error);
}

void arguments_done(struct arguments *arguments)
{
    free(arguments->options);
    free(arguments->operands);
}

const char *arguments_value(const struct arguments *arguments, const char *name)
{
    ARRAY_FOREACH (option, arguments->options, arguments->n_options)
        if (text_equal(option->spec->name, name))
            return option->value;
    return NULL;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_value(arguments, name) != NULL;
}

int arguments_duration(const struct arguments *arguments, const char *name, uint64_t *value,
                       struct error *error)
{
    const char *text = arguments_value(arguments, name);
    if (text_equal(text, "0"))
        *value = 0;
    else if (text && duration_parse(text, value, error) < 0)
        return usage_error(error, "--%s: %s", name, error->message);
    return text != NULL;
}

int arguments_uint(const struct arguments *arguments, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error)
{
    const char *text = arguments_value(arguments, name);
    if (text && (text_parse_uint(text, max, value) < 0 || *value < min))
        return usage_error(error, "--%s: \"%s\" is not a whole number from %" PRIu64 " to %" PRIu64,
                           name, text, min, max);
    return text != NULL;
}

/* 0 if TEXT is no unit. */
static uint64_t size_of_unit(const char *text)
{
    static const char *const names[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    for (size_t power = 0; power < ARRAY_LENGTH(names); power++)
        ARRAY_FOREACH (name, names[power], ARRAY_LENGTH(names[power]))
            if (strcasecmp(text, *name) == 0)
                return UINT64_C(1) << (10 * power);
    return 0;
}

int arguments_size(const struct arguments *arguments, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error)
{
    const char *text = arguments_value(arguments, name);
    if (!text)
        return 0;
    AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789"));
    uint64_t unit = size_of_unit(text + strlen(digits));
    uint64_t number = 0;
    if (unit == 0 || text_parse_uint(digits, max / unit, &number) < 0 || number * unit < min)
        return usage_error(error, "--%s: \"%s\" is not a size from %" PRIu64 "K to %" PRIu64 "M",
                           name, text, min / KIB, max / MIB);
    *value = number * unit;
    return 1;
}

int arguments_choice(const struct arguments *arguments, const char *name, const char *const *names,
                     size_t n_names, int *index, struct error *error)
{
    const char *text = arguments_value(arguments, name);
    AUTO_TREE json_object *value = text ? json_object_new_string(text) : NULL;
    if (text && tree_as_choice(value, names, n_names, index, error) < 0)
        return usage_error(error, "--%s: %s", name, error->message);
    return text != NULL;
}

int arguments_file(const struct arguments *arguments, const char *name, size_t limit,
                   struct buffer *contents, struct error *error)
{
    const char *path = arguments_value(arguments, name);
    if (!path)
        return 0;
    int result = text_equal(path, "-") ? file_read_fd(STDIN_FILENO, limit, contents)
                                       : file_read(path, limit, contents);
    if (result == -EFBIG)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "%s is over %zu MiB, the limit for --%s",
                         path, limit / MIB, name);
    if (result < 0)
        return error_from_errno(error, result, "cannot read the %s file %s", name, path);
    return 1;
}
