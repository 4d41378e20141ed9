/* `kperfctl serve`: a pprof endpoint for a fleet's store to scrape. */
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/serve/endpoint.h"
#include "client/serve/listen.h"
#include "client/serve/supply.h"

/* At the end, for the answers that are on their way. */
#define FAREWELL_TIME SECOND

struct serve {
    const struct arguments *arguments;
    uint64_t duration;
    struct source source;
    struct reactor reactor;
    struct endpoint endpoint;
    struct launch launch;
    char *address;
};

static void serve_done(struct serve *serve)
{
    launch_done(&serve->launch);
    endpoint_done(&serve->endpoint);
    reactor_done(&serve->reactor);
    source_done(&serve->source);
    free(serve->address);
}

static int read_options(struct serve *serve, struct error *error)
{
    const struct arguments *arguments = serve->arguments;
    if (!arguments_has(arguments, "listen"))
        return usage_error(error, "say where to listen, such as --listen 127.0.0.1:7071");
    if (!arguments_has(arguments, "token-file"))
        return usage_error(error, "nobody is answered without a token; give --token-file FILE");
    if (arguments_duration(arguments, "duration", &serve->duration, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(arguments, "duration") && serve->duration == 0)
        return usage_error(error, "--duration must be more than zero");
    return source_init(&serve->source, arguments, error)
               ?: token_read(arguments, &serve->endpoint.token, error);
}

static int set_up(struct serve *serve, struct error *error)
{
    char **command = serve->arguments->command;
    clock_leave_namespace();
    if (reactor_init(&serve->reactor, error) < 0)
        return error_code(error);
    int fd = listen_at(arguments_value(serve->arguments, "listen"), error);
    if (fd < 0)
        return fd;
    serve->address = listen_describe(fd);
    endpoint_init(&serve->endpoint, serve->reactor.base, fd);
    if (!command)
        return 0;
    if (launch_hold(&serve->launch, command, error) < 0)
        return error_code(error);
    target_set_launched(serve->source.config, serve->launch.pid);
    return 0;
}

static void open_for_scrapers(struct serve *serve)
{
    if (serve->arguments->command && !arguments_has(serve->arguments, "wait"))
        serve->reactor.command = &serve->launch;
    if (serve->duration > 0)
        serve->reactor.deadline = clock_now() + serve->duration;
    endpoint_open(&serve->endpoint);
    terminal_say("serving http://%s" ENDPOINT_PATH, serve->address);
}

static void send_last_answers(struct serve *serve)
{
    for (uint64_t now, end = clock_now() + FAREWELL_TIME;
         visits_have_admitted(serve->endpoint.visits) && (now = clock_now()) < end;)
        reactor_turn(&serve->reactor, -1, end - now);
}

static int serve_scrapers(struct serve *serve, struct error *error)
{
    CLEANUP(supply_done)
    struct supply supply = {&serve->reactor, &serve->source, {serve->endpoint.scrapes}};
    if (supply_start(&supply, error) < 0)
        return error_code(error);
    if (serve->arguments->command && launch_release(&serve->launch, error) < 0) {
        terminal_error(error);
        return serve->launch.status;
    }
    open_for_scrapers(serve);
    int result = supply_run(&supply, error);
    send_last_answers(serve);
    int status = launch_wait(&serve->launch, serve->reactor.has_timed_out, result < 0, error);
    return result < 0 ? result : status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    CLEANUP(serve_done) struct serve serve = {.arguments = arguments};
    return read_options(&serve, error) ?: set_up(&serve, error) ?: serve_scrapers(&serve, error);
}

const struct command serve_command = {
    .name = "serve",
    .synopsis = "--listen HOST:PORT --token-file FILE [OPTION...] (TARGET | --session SESSION)",
    .summary = "Serve CPU profiles over HTTP, for Parca, Pyroscope or pprof",
    .details =
        "GET /debug/pprof/profile?seconds=N answers with gzipped pprof, for N from 1 to 300. The\n"
        "token goes as a bearer token, or as the password of basic authentication. There is no\n"
        "TLS. A scraper that asks again within 5 seconds goes on where its last profile ended.\n",
    .examples = "kperfctl serve --listen 127.0.0.1:7071 --token-file token --unit nginx\n"
                "kperfctl serve --listen 0.0.0.0:7071 --token-file token --session web\n",
    .options = {(const struct option_spec[]){
                    {"listen", 0, "HOST:PORT", "where to listen; port 0 takes any that is free"},
                    {"token-file", 0, "FILE", "holds the token, as one line"},
                    {"session", 0, "SESSION", "follow this session, in place of a TARGET"},
                    {"label", 0, "NAME=VALUE", "put this label on every sample", true},
                    {"frequency", 'F', "HZ", "samples per second (default 99)"},
                    {"depth", 0, "N", "keep at most N user frames (default 4096)"},
                    {0}},
                target_options},
    .runs_command = true,
    .run = run,
};
