#include "build_config.h"
#include "daemon/daemon.h"
#include "daemon/log.h"
#include "daemon/methods/methods.h"
#include "daemon/rpc/listener.h"
#include "daemon/session/helper.h"
#include "proto/rpc/protocol.h"

#include <getopt.h>
#include <signal.h>
#include <sys/stat.h>

#define EXIT_USAGE 2

struct event_base *daemon_loop;
enum backend_kind daemon_backend = BACKEND_BPF;

struct options {
    const char *socket;
    bool stdio;
};

static const char usage[] =
    "Usage: kperfd [--socket PATH | --stdio]\n"
    "\n"
    "The kperf profiling daemon. It stays in the foreground.\n"
    "\n"
    "  --socket PATH  listen here (default " PROTOCOL_DEFAULT_SOCKET ")\n"
    "  --stdio        serve one client on standard input and output, then exit\n"
    "  --help         print this text\n"
    "  --version      print the version\n";

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"socket", required_argument, NULL, 's'},
                                          {"stdio", no_argument, NULL, 'i'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
        if (option == '?')
            return EXIT_USAGE;
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? usage : "kperfd " KPERF_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        if (option == 's')
            options->socket = optarg;
        options->stdio |= option == 'i';
    }
    if (optind < argc || (options->socket && options->stdio)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    return -1;
}

static void on_signal(evutil_socket_t number, short events, void *unused)
{
    if (number == SIGCHLD)
        helpers_reap();
    else
        event_base_loopbreak(daemon_loop);
}

static struct event_base *loop_new(bool stdio)
{
    struct event_config *config = event_config_new();
    /* Standard input may be a file, which epoll refuses. */
    if (stdio)
        event_config_require_features(config, EV_FEATURE_FDS);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}

/* Root in a user namespace has every capability there, and the kernel honours none for BPF. */
static bool may_load_bpf(void)
{
    static const ino_t initial_user_namespace = 0xeffffffd;
    struct stat status;
    if (stat("/proc/self/ns/user", &status) == 0 && status.st_ino != initial_user_namespace)
        return false;
    return identity_has_capability(CAP_SYS_ADMIN) ||
           (identity_has_capability(CAP_BPF) && identity_has_capability(CAP_PERFMON));
}

static int serve(const struct options *options, struct error *error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGCHLD};
    int result = options->stdio ? listener_serve_stdio(&methods_handler)
                                : listener_start(options->socket ?: PROTOCOL_DEFAULT_SOCKET,
                                                 &methods_handler, error);
    if (result < 0)
        return result;

    struct event *watchers[ARRAY_LENGTH(signals)];
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        watchers[i] = evsignal_new(daemon_loop, signals[i], on_signal, NULL);
        event_add(watchers[i], NULL);
    }
    event_base_dispatch(daemon_loop);

    listener_stop();
    methods_shut_down();
    helpers_wait();
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        event_free(watchers[i]);
    return 0;
}

int main(int argc, char **argv)
{
    struct options options = {0};
    int status = parse_options(argc, argv, &options);
    if (status >= 0)
        return status;
    signal(SIGPIPE, SIG_IGN);
    daemon_backend = may_load_bpf() ? BACKEND_BPF : BACKEND_PERF;
    daemon_loop = loop_new(options.stdio);
    if (!daemon_loop)
        return EXIT_FAILURE;

    struct error error;
    int result = serve(&options, &error);
    if (result < 0)
        log_message(LOG_ERR, "%s", error.message);
    event_base_free(daemon_loop);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
