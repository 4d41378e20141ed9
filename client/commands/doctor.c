/* `kperfctl doctor`: tries each feature on kperfctl itself, through the daemon that other commands
 * would use, so that what it reports is what happened and not a guess from settings. */
#include "client/cli/inspector.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/daemon.h"
#include "proto/base/duration.h"
#include "proto/base/json/span.h"
#include "proto/base/text.h"
#include "proto/config/perf/refusal.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>

#define SAMPLE_PATIENCE (5 * SECOND)
#define TEXT_COLUMN 26
#define LINE_WIDTH 100

/* The parts of the probes' configurations, with ' for ". */
#define ACTION(samplers) "'actions': [{'id': 1, 'samplers': [" samplers "]}]"
#define TIMER "'timers': [{'period': '1ms', 'action': 1}]"
#define TRIGGER(event) ACTION("'ustack'") ", 'triggers': [{'on': '" event "', 'action': 1}]"

enum depth {
    TRY_CREATE,
    TRY_START,
    TRY_SAMPLE,
};

struct probe {
    const char *name;
    const char *serves;
    const char *config; /* a %s stands for what `subject` gives */
    enum depth depth;
    char *(*subject)(void);
};

static char *watched_address(void)
{
    static const uint64_t never_written = 1;
    return xasprintf("%p", (void *)&never_written);
}

/* The first is what everything else depends on. */
static const struct probe probes[] = {
    {"CPU sampling", "record, top", ACTION("'ustack'") ", " TIMER, TRY_SAMPLE},
    {"kernel stacks", "--take kstack", ACTION("'kstack'") ", " TIMER, TRY_START},
    {"waiting threads", "--wall", ACTION("'ustack'") ", " TIMER ", 'pet': {'timer': 0}", TRY_START},
    {"kernel events", "trace, --on, --trace", "'trace': ['syscall', 'sched:switch']", TRY_START},
    {"interrupt events", "trace irq, latency --log", "'trace': ['irq']", TRY_START},
    {"program events", "<kperf/kdebug.h>", "'trace': ['C0x21']", TRY_START},
    {"tracepoints", "--on tracepoint:", TRIGGER("tracepoint:sched:sched_process_exec"), TRY_START},
    {"software counters", "--on perf:page-faults", TRIGGER("perf:page-faults/1000"), TRY_START},
    {"counter totals", "--take counters",
     "'actions': [{'id': 1, 'samplers': ['counters'], 'counters': ['cpu-clock']}]", TRY_START},
    {"hardware counters", "--on perf:cycles, --take inscyc", TRIGGER("perf:cycles/10000000"),
     TRY_START},
    {"breakpoints", "--on watch:", TRIGGER("watch:%s/8:w"), TRY_START, watched_address},
    {"stalls", "stalls, --stalls", "'stalls': {'over': '1s'}", TRY_START},
    {"latency", "latency", "'latency': {}", TRY_START},
    {"whole machine", "-a, latency with no target", "'target': {'all': true}", TRY_CREATE},
};

static void print_wrapped(const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, text);
    size_t column = TEXT_COLUMN;
    for (char *rest = buffer_string(&printable), *word; (word = strsep(&rest, " "));) {
        if (column > TEXT_COLUMN && column + strlen(word) >= LINE_WIDTH && isatty(STDOUT_FILENO)) {
            printf("\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
        }
        column += printf("%s%s", column > TEXT_COLUMN ? " " : "", word);
    }
    putchar('\n');
    fflush(stdout);
}

static void print_fact(const char *name, const char *text)
{
    printf("%-*s", TEXT_COLUMN, name);
    print_wrapped(text);
}

/* FAILURE is null if the thing works. */
static void print_verdict(const char *name, const char *serves, const struct error *failure)
{
    bool colour = terminal_has_colour(stdout);
    const char *start = failure ? "\033[31m" : "\033[32m";
    printf("%s%-4s%s%-*s", colour ? start : "", failure ? "no" : "ok", colour ? "\033[0m" : "",
           TEXT_COLUMN - 4, name);
    AUTO_FREE char *text = failure
                               ? xasprintf("%s: %s", error_name(failure->kind), failure->message)
                               : xstrdup(serves);
    print_wrapped(text);
}

static void print_machine(const struct perf_machine *machine)
{
    struct utsname system;
    uname(&system);
    AUTO_FREE char *kernel = xasprintf(
        "%s %s, %ld CPUs online, %s", system.release, system.machine, sysconf(_SC_NPROCESSORS_ONLN),
        access("/sys/kernel/btf/vmlinux", F_OK) == 0
            ? "with BTF"
            : "without BTF (the BPF backend needs CONFIG_DEBUG_INFO_BTF)");
    print_fact("kernel", kernel);
    if (machine->paranoid == PARANOID_UNKNOWN) {
        print_fact("perf settings", "not readable in /proc/sys/kernel");
        return;
    }
    AUTO_FREE char *settings =
        xasprintf("perf_event_paranoid %d, at most %" PRIu64 " Hz and %" PRIu64 " kernel frames",
                  machine->paranoid, machine->max_sample_rate, machine->max_stack);
    print_fact("perf settings", settings);
}

/* What a private daemon would be able to do for this user. */
static void try_own_perf_event(const struct perf_machine *machine)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    struct perf_refusal refusal = {.attr = &attr, .cpu = -1, .number = errno};
    struct error failure;
    if (fd < 0)
        perf_refusal_explain(&refusal, machine, &failure);
    print_verdict("own perf events", "--embedded, or no service", fd < 0 ? &failure : NULL);
}

static int reach_daemon(const struct arguments *arguments, struct kperf_client **client,
                        struct error *error)
{
    AUTO_TREE json_object *info = NULL;
    if (daemon_connect(arguments, client, error) < 0 ||
        daemon_call(*client, "daemon.info", NULL, &info, error) < 0)
        return error_code(error);
    struct sockaddr_un address = {0};
    socklen_t size = sizeof(address) - 1;
    getpeername(kperf_fd(*client), (struct sockaddr *)&address, &size);
    AUTO_FREE char *text =
        xasprintf("kperfd %s, %s%s, %s backend",
                  json_object_get_string(json_object_object_get(info, "version")) ?: "?",
                  address.sun_path[0] ? "at " : "private", address.sun_path,
                  json_object_get_string(json_object_object_get(info, "backend")) ?: "?");
    print_verdict("daemon", text, NULL);
    return 0;
}

static int create_session(struct kperf_client *client, const struct probe *probe, char **session,
                          struct error *error)
{
    AUTO_FREE char *subject = probe->subject ? probe->subject() : NULL;
    AUTO_FREE char *members = xasprintf(probe->config, subject);
    AUTO_FREE char *text = xasprintf("{'config': {'name': 'doctor', %s}}", members);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    AUTO_TREE json_object *params = NULL;
    AUTO_TREE json_object *created = NULL;
    if (tree_parse(text, strlen(text), TREE_STRICT, &params, error) < 0)
        return error_code(error);
    json_object *target = tree_object(tree_object(params, "config"), "target");
    if (json_object_object_length(target) == 0)
        json_object_array_add(tree_array(target, "pids"), json_object_new_int(getpid()));
    if (daemon_call(client, "session.create", params, &created, error) < 0)
        return error_code(error);
    *session = xstrdup(json_object_get_string(json_object_object_get(created, "session")) ?: "");
    return 0;
}

/* What the stream of a probe's session held. */
struct outcome {
    bool has_sample;
    struct buffer notes;
};

static void on_record(const char *session, const char *text, size_t length, void *user)
{
    struct outcome *outcome = user;
    struct span record = {text, length};
    AUTO_BUFFER struct buffer storage = {0};
    outcome->has_sample |= span_member(record, "ustack").text != NULL;
    if (span_is(span_member(record, "type"), "note"))
        buffer_printf(&outcome->notes, "; note: %s",
                      span_string(span_member(record, "message"), &storage) ?: "");
}

static int spin_until_sampled(struct kperf_client *client, const struct outcome *outcome,
                              struct error *error)
{
    for (uint64_t end = clock_now() + SAMPLE_PATIENCE; !outcome->has_sample;) {
        if (kperf_process(client, 0) < 0)
            return daemon_error(client, error);
        if (clock_now() >= end)
            return error_set(error, ERROR_INTERNAL,
                             "the session started but gave no sample in %s; look in the daemon's "
                             "log (`journalctl -u kperfd`)",
                             duration_format(SAMPLE_PATIENCE).text);
    }
    return 0;
}

static int try_probe(struct kperf_client *client, const struct probe *probe,
                     struct outcome *outcome, struct error *error)
{
    AUTO_FREE char *session = NULL;
    if (create_session(client, probe, &session, error) < 0)
        return error_code(error);
    int result = 0;
    kperf_on_record(client, on_record, outcome);
    if (probe->depth >= TRY_START)
        result = daemon_call_session(client, "stream.subscribe", session, NULL, error)
                     ?: daemon_call_session(client, "session.start", session, NULL, error);
    if (result == 0 && probe->depth == TRY_SAMPLE)
        result = spin_until_sampled(client, outcome, error);
    struct error ignored;
    daemon_call_session(client, "session.destroy", session, NULL, &ignored);
    kperf_on_record(client, NULL, NULL);
    return result;
}

static int check_machine(const struct arguments *arguments, struct error *error)
{
    struct perf_machine machine;
    perf_machine_read(&machine);
    print_machine(&machine);
    try_own_perf_event(&machine);

    AUTO_CLIENT struct kperf_client *client = NULL;
    if (reach_daemon(arguments, &client, error) < 0) {
        print_verdict("daemon", NULL, error);
        return error_code(error);
    }
    int status = EXIT_SUCCESS;
    ARRAY_FOREACH (probe, probes, ARRAY_LENGTH(probes)) {
        struct outcome outcome = {0};
        buffer_append_string(&outcome.notes, probe->serves);
        bool works = try_probe(client, probe, &outcome, error) == 0;
        print_verdict(probe->name, buffer_string(&outcome.notes), works ? NULL : error);
        buffer_done(&outcome.notes);
        if (!works && probe == probes)
            status = EXIT_FAILURE;
    }
    return status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    uint64_t pid = 0;
    if (arguments_uint(arguments, "pid", 1, INT32_MAX, &pid, error) < 0)
        return USAGE_ERROR;
    if (pid == 0)
        return check_machine(arguments, error);
    AUTO_FREE char *number = xasprintf("%d", (int)pid);
    return inspector_run((char *[]){NULL, number, NULL}, STDOUT_FILENO, error);
}

const struct command doctor_command = {
    .name = "doctor",
    .synopsis = "[-p PID]",
    .summary = "Say what works on this machine, and the smallest fix for the rest",
    .details = "Each feature is tried on kperfctl itself. The exit status is 0 if CPU sampling "
               "works.\n",
    .examples = "kperfctl doctor\n"
                "kperfctl doctor -p 4312\n",
    .options = {(const struct option_spec[]){
        {"pid", 'p', "PID", "instead, say what each module of this process offers a profiler"},
        {0}}},
    .run = run,
};
