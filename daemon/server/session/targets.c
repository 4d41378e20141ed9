#include "daemon/server/session/targets.h"

#include "daemon/host/privilege.h"
#include "daemon/host/proc.h"
#include "daemon/server/access/access.h"

#include <fcntl.h>
#include <sys/pidfd.h>

struct targets_search {
    /* The errand's, while there is one. */
    struct target_config target;
    struct peer creator;
    bool restricted;
    struct targets targets;
    struct error error;

    struct errand *errand;
    struct event *deadline;
    struct turn *turn;
};

static int no_such_process(uint32_t pid, struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND,
                     "there is no process %u; give the id of a running process (not of a thread)",
                     pid);
}

static int cannot_hold(uint32_t pid, struct error *error)
{
    return errno == EMFILE || errno == ENFILE
               ? error_from_errno(error, errno, "cannot hold process %u", pid)
               : no_such_process(pid, error);
}

static int open_all(struct targets *targets, const struct target_config *target,
                    const struct peer *creator, struct error *error)
{
    if (target->n_pids == 0)
        return 0;
    pid_t ours[TARGET_PIDS_MAX];
    proc_translate(creator->pid_namespace, creator->pid, target->pids, ours, target->n_pids);
    targets->items = xcalloc(target->n_pids, sizeof(struct held_target));
    for (size_t i = 0; i < target->n_pids; i++) {
        int pidfd = pidfd_open(ours[i], 0);
        if (pidfd < 0)
            return cannot_hold(target->pids[i], error);
        targets->items[targets->count++] = (struct held_target){ours[i], pidfd};
    }
    return 0;
}

static int copy_held(struct targets *targets, const struct targets_request *request,
                     struct error *error)
{
    if (!request->held || request->held->count == 0)
        return 0;
    targets->items = xcalloc(request->held->count, sizeof(struct held_target));
    ARRAY_FOREACH (held, request->held->items, request->held->count) {
        int pidfd = fcntl(held->pidfd, F_DUPFD_CLOEXEC, 0);
        if (pidfd < 0)
            return cannot_hold(request->target->pids[targets->count], error);
        targets->items[targets->count++] = (struct held_target){held->pid, pidfd};
    }
    return 0;
}

/* TARGETS is empty, or has the processes already. */
static int complete(struct targets *targets, const struct target_config *target,
                    const struct peer *creator, bool restricted, struct error *error)
{
    if (targets->count == 0 && open_all(targets, target, creator, error) < 0)
        return error_code(error);
    for (size_t i = 0; i < targets->count; i++) {
        if (pidfd_has_exited(targets->items[i].pidfd))
            return no_such_process(target->pids[i], error);
        if (restricted && access_check_process(creator, (pid_t)targets->items[i].pid,
                                               targets->items[i].pidfd, target->pids[i], error) < 0)
            return error_code(error);
    }
    return 0;
}

bool targets_need_search(const struct targets_request *request)
{
    return request->target->n_pids > 0 &&
           (request->restricted ||
            (!request->held && request->creator->pid_namespace != proc_own_namespace()));
}

int targets_hold(struct targets *result, const struct targets_request *request, struct error *error)
{
    const struct target_config *target = request->target;
    if (target->kind != TARGET_NONE && target->kind != TARGET_PIDS &&
        privilege_check_bpf(error) < 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "without BPF kperfd can watch only your own command or -p PID, not a "
                         "unit, a cgroup or the whole machine: %s",
                         error->message);
    CLEANUP(targets_done) struct targets targets = {0};
    if (copy_held(&targets, request, error) < 0 ||
        complete(&targets, target, request->creator, request->restricted, error) < 0)
        return error_code(error);
    *result = targets;
    targets = (struct targets){0};
    return 0;
}

static void search_now(void *data)
{
    struct targets_search *search = data;
    if (search->error.kind == ERROR_NONE)
        complete(&search->targets, &search->target, &search->creator, search->restricted,
                 &search->error);
}

static void release(struct targets_search *search)
{
    targets_done(&search->targets);
    free(search);
}

static void finish_search(void *data, bool is_abandoned)
{
    struct targets_search *search = data;
    search->errand = NULL;
    if (is_abandoned)
        release(search);
    else
        turn_request(search->turn);
}

static void on_deadline(evutil_socket_t fd, short events, void *turn)
{
    turn_request(turn);
}

struct targets_search *targets_search_new(struct server *server,
                                          const struct targets_request *request, struct turn *turn)
{
    static const struct errand_kind searching = {search_now, finish_search};
    struct targets_search *search = xmalloc(sizeof(*search));
    *search = (struct targets_search){.target = *request->target,
                                      .creator = *request->creator,
                                      .restricted = request->restricted,
                                      .deadline = evtimer_new(server->loop, on_deadline, turn),
                                      .turn = turn};
    copy_held(&search->targets, request, &search->error);
    struct timeval deadline = duration_to_timeval(TARGETS_DEADLINE);
    evtimer_add(search->deadline, &deadline);
    search->errand = errand_begin(server->errands, &searching, request->creator->user.uid, search);
    return search;
}

bool targets_search_is_over(const struct targets_search *search)
{
    return !search->errand || !evtimer_pending(search->deadline, NULL);
}

int targets_search_take(struct targets_search *search, struct targets *targets, struct error *error)
{
    if (search->errand)
        return error_set(error, ERROR_BUSY,
                         "the target's processes could not be checked within %s, as when one is "
                         "stuck in an exec; end that one, or try again",
                         duration_format(TARGETS_DEADLINE).text);
    if (search->error.kind != ERROR_NONE) {
        *error = search->error;
        return error_code(error);
    }
    *targets = search->targets;
    search->targets = (struct targets){0};
    return 0;
}

void targets_search_free(struct targets_search *search)
{
    if (!search)
        return;
    event_free(search->deadline);
    if (search->errand)
        errand_abandon(search->errand);
    else
        release(search);
}

void targets_done(struct targets *targets)
{
    ARRAY_FOREACH (held, targets->items, targets->count)
        close(held->pidfd);
    free(targets->items);
    *targets = (struct targets){0};
}
