#include "client/live/fetcher.h"

#include "client/cli/signals.h"
#include "client/cli/terminal.h"
#include "proto/base/descriptor.h"
#include "proto/wire/fetching.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define LINK_FD 3
#define PROGRESS_SECONDS 2
#define MEGABYTE 1e6

struct download {
    const char *name;
    atomic_long done;
    atomic_long total;
    atomic_bool has_begun; /* it does not if the file is in the cache */
    sem_t is_over;
};

/* Process-wide: the fetcher is a process of its own, with one download at a time. */
static struct download download;
static void *library;
static debuginfod_client *debuginfod;

static int on_progress(debuginfod_client *client, long done, long total)
{
    download.has_begun = true;
    download.done = done;
    download.total = total;
    return 0;
}

/* A thread of its own, because newer libraries report no progress until a server has answered. */
static void *show_progress(void *unused)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (next.tv_sec += PROGRESS_SECONDS / 2;
         TEMP_FAILURE_RETRY(sem_clockwait(&download.is_over, CLOCK_MONOTONIC, &next)) < 0;
         next.tv_sec += PROGRESS_SECONDS)
        if (download.total > 0)
            terminal_say("debuginfod: fetching %s: %.1f of %.1f MB", download.name,
                         (double)download.done / MEGABYTE, (double)download.total / MEGABYTE);
        else
            terminal_say("debuginfod: waiting for a server to send %s", download.name);
    return NULL;
}

#define LOAD(library, function) ((__typeof__(function) *)dlsym(library, #function))

static int find(const char *build_id)
{
    if (!library) {
        library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
        debuginfod = library ? LOAD(library, debuginfod_begin)() : NULL;
        if (!debuginfod) {
            terminal_say("%s is set, but %s cannot be used; install libdebuginfod1",
                         DEBUGINFOD_URLS_ENV_VAR, DEBUGINFOD_SONAME);
            _exit(EXIT_FAILURE);
        }
        LOAD(library, debuginfod_set_progressfn)(debuginfod, on_progress);
    }
    return LOAD(library, debuginfod_find_debuginfo)(debuginfod, (const void *)build_id, 0, NULL);
}

static void report(int result)
{
    struct stat status;
    if (result >= 0 && download.has_begun && fstat(result, &status) == 0)
        terminal_say("debuginfod: fetched the debug file of %s (%.1f MB)", download.name,
                     (double)status.st_size / MEGABYTE);
    if (result < 0 && result != -ENOENT)
        terminal_say("debuginfod: cannot fetch the debug file of %s: %s; check %s", download.name,
                     strerror(-result), DEBUGINFOD_URLS_ENV_VAR);
}

/* The request is untrusted: the worker has parsed the target's files. */
static void answer(char *request)
{
    size_t id_length = strspn(request, "0123456789abcdef");
    if (id_length == 0 || request[id_length] != ' ')
        return;
    request[id_length] = '\0';
    download = (struct download){request + id_length + 1};
    sem_init(&download.is_over, 0, 0);
    pthread_t thread;
    bool is_shown = pthread_create(&thread, NULL, show_progress, NULL) == 0;
    AUTO_CLOSE int fd = find(request);
    sem_post(&download.is_over);
    if (is_shown)
        pthread_join(thread, NULL);
    report(fd);
    descriptor_send(LINK_FD, request, id_length, fd, 0);
}

static void on_stopping(int number)
{
    signal(SIGINT, SIG_DFL);
}

static void leave_parent(int link, bool quiet)
{
    signals_disown();
    dup2(link, LINK_FD);
    close_range(LINK_FD + 1, ~0U, 0);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= (quiet ? STDERR_FILENO : STDOUT_FILENO); fd++)
        dup2(null, fd);

    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGUSR1, on_stopping);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void serve(int link, bool quiet)
{
    leave_parent(link, quiet);
    char request[FETCH_MESSAGE_MAX + 1];
    for (ssize_t size;
         (size = TEMP_FAILURE_RETRY(read(LINK_FD, request, FETCH_MESSAGE_MAX))) > 0;) {
        request[size] = '\0';
        answer(request);
    }
    _exit(EXIT_SUCCESS);
}

/* SIGUSR1 stays blocked in the child until it has its handler. */
static pid_t spawn(int link, bool quiet)
{
    sigset_t mask;
    sigset_t old_mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, &old_mask);
    pid_t pid = fork();
    if (pid == 0)
        serve(link, quiet);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return pid;
}

int fetcher_start(struct kperf_client *client, const char *session, bool quiet, pid_t *fetcher,
                  struct error *error)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || servers[strspn(servers, " ")] == '\0')
        return 0;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot start fetching debug files");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_TREE json_object *params = json_object_new_object();
    tree_set_string(params, "session", session);
    if (daemon_call_with_fd(client, FETCH_METHOD, params, theirs, NULL, error) < 0)
        return error_code(error);
    *fetcher = spawn(ours, quiet);
    return *fetcher < 0 ? error_from_errno(error, errno, "cannot start fetching debug files") : 0;
}

void fetcher_allow_interrupt(pid_t fetcher)
{
    if (fetcher > 0)
        kill(fetcher, SIGUSR1);
}

void fetcher_end(pid_t *fetcher)
{
    if (*fetcher > 0 && kill(*fetcher, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(*fetcher, NULL, 0));
    *fetcher = 0;
}
