#include "build_config.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/commands/help.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#include <fcntl.h>

/* A file opened later must not take the number of a closed standard stream and get its output. What
 * holds the place can be neither read nor written, and a launched command finds it closed again. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

/* The index of the command's name: the first word that is not a global option or its value. */
static int find_name(int argc, char **argv)
{
    int index = 1;
    while (index < argc && argv[index][0] == '-')
        index += text_equal(argv[index], "--socket") ? 2 : 1;
    return index;
}

static const struct command *find_command(const char *name, struct error *error)
{
    AUTO_FREE const char **names = xcalloc(n_commands, sizeof(*names));
    for (size_t i = 0; i < n_commands; i++)
        names[i] = commands[i]->name;
    int index = text_find(name, names, n_commands);
    if (index >= 0)
        return commands[index];
    error_format(error, ERROR_NOT_FOUND, "unknown command \"%s\"; the nearest is \"%s\"", name,
                 nearest_of(name, names, n_commands));
    return NULL;
}

static int run(const struct command *command, char **words, struct error *error)
{
    static const struct command none = {.name = "kperfctl"};
    CLEANUP(arguments_done) struct arguments arguments = {0};
    if (arguments_parse(command ?: &none, words, &arguments, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(&arguments, "version")) {
        puts("kperfctl " KPERF_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = arguments_has(&arguments, "help");
    if (!command) {
        help_print_overview(wants_help ? stdout : stderr);
        return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (wants_help) {
        help_print_command(command, stdout);
        return EXIT_SUCCESS;
    }
    if (arguments_has(&arguments, "socket") && arguments_has(&arguments, "embedded"))
        return usage_error(error, "give --socket or --embedded, not both");

    int status = command->run(&arguments, error);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        return error_from_errno(error, errno ?: EIO, "cannot write to standard output");
    return status;
}

int main(int argc, char **argv)
{
    char help_option[] = "--help";
    struct error error;
    const struct command *command = NULL;
    hold_closed_streams();
    if (argc > 1 && text_equal(argv[1], "help"))
        argv[1] = help_option;
    int index = find_name(argc, argv);
    if (index < argc) {
        command = find_command(argv[index], &error);
        if (!command) {
            terminal_error(&error);
            return EXIT_USAGE;
        }
        /* Without the name, the global options before it parse like those after it. */
        memmove(argv + 2, argv + 1, (index - 1) * sizeof(*argv));
        argv++;
    }
    int status = run(command, argv + 1, &error);
    if (status >= 0)
        return status;
    terminal_error(&error);
    int own_failure = command ? command->failure_status : 0;
    return own_failure ?: status == USAGE_ERROR ? EXIT_USAGE : EXIT_FAILURE;
}
