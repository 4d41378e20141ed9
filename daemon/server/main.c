#include "build_config.h"
#include "daemon/host/privilege.h"
#include "daemon/host/proc.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/methods/methods.h"
#include "daemon/server/rpc/listener.h"
#include "daemon/server/server.h"
#include "daemon/server/service/reload.h"
#include "daemon/server/service/shutdown.h"
#include "daemon/server/session/helper.h"
#include "proto/base/text.h"
#include "proto/wire/protocol.h"

#include <getopt.h>
#include <signal.h>

#define EXIT_USAGE 2

struct options {
    const char *socket;
    const char *config;
    const char *state;
    bool stdio;
    bool check;
};

struct service {
    const struct options *options;
    struct server server;
    struct listener listener;
    struct reloader reloader;
    struct shutdown shutdown;
};

static const char usage[] =
    "Usage: kperfd [--socket PATH | --stdio] [--config FILE] [--state FOLDER] [--check]\n"
    "\n"
    "The kperf profiling daemon. It stays in the foreground, and SIGHUP reloads FILE.\n"
    "\n"
    "  --socket PATH  listen here (default: systemd's socket, or " PROTOCOL_DEFAULT_SOCKET ")\n"
    "  --stdio        serve one client on standard input and output, then exit\n"
    "  --config FILE  limits and standing sessions (default, without --socket or --stdio:\n"
    "                 " SETTINGS_DEFAULT_PATH ", if it exists)\n"
    "  --state FOLDER where histories are kept (default: systemd's $STATE_DIRECTORY)\n"
    "  --check        only check FILE\n"
    "  --help         print this text\n"
    "  --version      print the version\n";

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"socket", required_argument, NULL, 's'}, {"stdio", no_argument, NULL, 'i'},
        {"config", required_argument, NULL, 'c'}, {"state", required_argument, NULL, 'S'},
        {"check", no_argument, NULL, 'k'},        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
        if (option == '?')
            return EXIT_USAGE;
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? usage : "kperfd " KPERF_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        if (option == 's')
            options->socket = optarg;
        if (option == 'c')
            options->config = optarg;
        if (option == 'S')
            options->state = optarg;
        options->stdio |= option == 'i';
        options->check |= option == 'k';
    }
    if (optind < argc || (options->socket && options->stdio) || text_equal(options->state, "")) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    return -1;
}

/* Only the system's daemon reads the system's file unasked. */
static const char *settings_path(const struct options *options)
{
    return options->config ?: options->socket || options->stdio ? NULL : SETTINGS_DEFAULT_PATH;
}

/* systemd separates several folders with colons. */
static char *state_folder_new(const struct options *options)
{
    const char *given = getenv("STATE_DIRECTORY") ?: "";
    if (options->state)
        return xstrdup(options->state);
    return given[0] != '\0' ? xstrndup(given, strcspn(given, ":")) : NULL;
}

static void on_signal(evutil_socket_t number, short events, void *user)
{
    struct service *service = user;
    if (number == SIGCHLD) {
        helpers_reap();
    } else if (number == SIGHUP) {
        reload_begin(&service->reloader, settings_path(service->options),
                     !service->options->config);
    } else {
        listener_stop(&service->listener);
        reload_stop(&service->reloader);
        shutdown_begin(&service->shutdown);
    }
}

static int serve(struct service *service, const struct settings *settings, struct error *error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    struct event *watchers[ARRAY_LENGTH(signals)];
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        watchers[i] = evsignal_new(service->server.loop, signals[i], on_signal, service);
        event_add(watchers[i], NULL);
    }
    int result = 0;
    if (service->options->stdio)
        listener_serve_stdio(&service->listener);
    else
        result = listener_start(&service->listener, service->options->socket, error);
    if (result == 0) {
        log_message(LOG_INFO, "version " KPERF_VERSION " is ready, with the %s backend",
                    backend_name(service->server.backend));
        notify_start(&service->server.notifier, service->server.loop, service->server.errands);
        reload_apply(&service->reloader, settings);
        event_base_dispatch(service->server.loop);
    }

    listener_stop(&service->listener);
    listener_close_connections(&service->listener);
    reload_stop(&service->reloader);
    methods_shut_down(&service->server);
    shutdown_done(&service->shutdown);
    notify_done(&service->server.notifier);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        event_free(watchers[i]);
    helpers_wait(&service->server);
    return result;
}

static int run(struct options *options, struct error *error)
{
    CLEANUP(settings_done) struct settings settings = {0};
    if (settings_load(&settings, settings_path(options), !options->config, error) < 0)
        return error_code(error);
    if (options->check)
        return 0;
    AUTO_FREE char *state_folder = state_folder_new(options);
    if (settings_check_state(&settings, state_folder, error) < 0)
        return error_code(error);
    signal(SIGPIPE, SIG_IGN);
    proc_raise_descriptor_limit();
    clock_leave_namespace();
    bool has_bpf = privilege_check_bpf(&(struct error){0}) == 0;
    struct service service = {options, .listener = {&service.server, &methods_handler},
                              .reloader = {{&service.server}}, .shutdown = {&service.server}};
    if (server_init(&service.server, has_bpf ? BACKEND_BPF : BACKEND_PERF, options->stdio, error) <
        0)
        return error_code(error);
    service.server.state_folder = state_folder;
    int result = serve(&service, &settings, error);
    server_done(&service.server);
    return result;
}

int main(int argc, char **argv)
{
    struct options options = {0};
    int status = parse_options(argc, argv, &options);
    if (status >= 0)
        return status;
    log_init(options.stdio);
    struct error error;
    if (run(&options, &error) < 0) {
        log_message(LOG_ERR, "%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
