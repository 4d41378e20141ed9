#include "daemon/server/loop/errand.h"

#include "proto/base/duration.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#define RETRY_PERIOD (100 * MILLISECOND)
#define STOP_PATIENCE (2 * SECOND)
#define DESCRIPTORS_EXPECTED 16384

struct errand {
    struct errands *all;
    TAILQ_ENTRY(errand) link;
    struct lane *lane; /* while it waits there */
    const struct errand_kind *kind;
    void *data;
    bool is_abandoned;
};

TAILQ_HEAD(errand_queue, errand);

/* It lasts, with its thread, for as long as it has errands. */
struct lane {
    struct errands *all;
    LIST_ENTRY(lane) link;
    const struct errand_kind *kind;
    uid_t uid;
    struct errand_queue waiting;
    bool has_thread;
};

struct errands {
    /* The lock guards the lanes, their queues, and the queue of errands whose work is over. */
    pthread_mutex_t lock;
    LIST_HEAD(, lane) lanes;
    struct errand_queue worked;

    int bell;
    struct event *listener;
    struct event *retry_timer;
    size_t n_unfinished;
};

static void leave_lane(struct errand *errand)
{
    struct lane *lane = TAKE(errand->lane);
    TAILQ_REMOVE(&lane->waiting, errand, link);
}

static void hand_back(struct errand *errand)
{
    TAILQ_INSERT_TAIL(&errand->all->worked, errand, link);
    eventfd_write(errand->all->bell, 1);
}

static void *serve_lane(void *user)
{
    struct lane *lane = user;
    struct errands *errands = lane->all;
    pthread_mutex_lock(&errands->lock);
    for (struct errand *errand; (errand = TAILQ_FIRST(&lane->waiting));) {
        leave_lane(errand);
        pthread_mutex_unlock(&errands->lock);
        errand->kind->work(errand->data);
        pthread_mutex_lock(&errands->lock);
        hand_back(errand);
    }
    LIST_REMOVE(lane, link);
    free(lane);
    pthread_mutex_unlock(&errands->lock);
    return NULL;
}

static void give_thread(struct lane *lane)
{
    if (lane->has_thread)
        return;
    sigset_t signals;
    sigfillset(&signals);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &signals);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    lane->has_thread = pthread_create(&thread, &attributes, serve_lane, lane) == 0;
    pthread_attr_destroy(&attributes);
    struct timeval period = duration_to_timeval(RETRY_PERIOD);
    if (!lane->has_thread && !evtimer_pending(lane->all->retry_timer, NULL))
        evtimer_add(lane->all->retry_timer, &period);
}

static void on_retry(evutil_socket_t fd, short events, void *user)
{
    struct errands *errands = user;
    pthread_mutex_lock(&errands->lock);
    struct lane *lane;
    LIST_FOREACH (lane, &errands->lanes, link)
        give_thread(lane);
    pthread_mutex_unlock(&errands->lock);
}

static struct lane *lane_of(struct errands *errands, const struct errand_kind *kind, uid_t uid)
{
    struct lane *lane;
    LIST_FOREACH (lane, &errands->lanes, link)
        if (lane->kind == kind && lane->uid == uid)
            return lane;
    lane = XNEW(struct lane, errands, .kind = kind, .uid = uid);
    TAILQ_INIT(&lane->waiting);
    LIST_INSERT_HEAD(&errands->lanes, lane, link);
    return lane;
}

struct errand *errand_begin(struct errands *errands, const struct errand_kind *kind, uid_t uid,
                            void *data)
{
    struct errand *errand = xmalloc(sizeof(*errand));
    errands->n_unfinished++;
    pthread_mutex_lock(&errands->lock);
    *errand =
        (struct errand){errands, .lane = lane_of(errands, kind, uid), .kind = kind, .data = data};
    TAILQ_INSERT_TAIL(&errand->lane->waiting, errand, link);
    give_thread(errand->lane);
    pthread_mutex_unlock(&errands->lock);
    return errand;
}

struct errand *errand_begin_unless(struct errands *errands, bool is_short,
                                   const struct errand_kind *kind, uid_t uid, void *data)
{
    if (!is_short)
        return errand_begin(errands, kind, uid, data);
    kind->work(data);
    kind->finish(data, false);
    return NULL;
}

void errand_abandon(struct errand *errand)
{
    if (!errand)
        return;
    errand->is_abandoned = true;
    pthread_mutex_lock(&errand->all->lock);
    if (errand->lane) {
        leave_lane(errand);
        hand_back(errand);
    }
    pthread_mutex_unlock(&errand->all->lock);
}

static void on_bell(evutil_socket_t fd, short events, void *user)
{
    struct errands *errands = user;
    eventfd_t count;
    eventfd_read(errands->bell, &count);
    struct errand_queue batch = TAILQ_HEAD_INITIALIZER(batch);
    pthread_mutex_lock(&errands->lock);
    TAILQ_CONCAT(&batch, &errands->worked, link);
    pthread_mutex_unlock(&errands->lock);
    for (struct errand *errand = TAILQ_FIRST(&batch), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        errand->kind->finish(errand->data, errand->is_abandoned);
        errands->n_unfinished--;
        free(errand);
    }
}

int errands_new(struct event_base *loop, struct errands **result, struct error *error)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return error_from_errno(error, errno, "cannot create an eventfd");
    /* Once threads share the table of descriptors, each growth of it waits for all CPUs. */
    AUTO_CLOSE int highest = fcntl(bell, F_DUPFD_CLOEXEC, DESCRIPTORS_EXPECTED - 1);
    struct errands *errands = *result =
        XNEW(struct errands, PTHREAD_MUTEX_INITIALIZER, .bell = bell);
    TAILQ_INIT(&errands->worked);
    errands->listener = event_new(loop, bell, EV_READ | EV_PERSIST, on_bell, errands);
    errands->retry_timer = evtimer_new(loop, on_retry, errands);
    event_add(errands->listener, NULL);
    return 0;
}

void errands_finish(struct errands *errands)
{
    for (uint64_t end = clock_now() + STOP_PATIENCE;
         errands->n_unfinished > 0 && clock_now() < end;) {
        poll(&(struct pollfd){.fd = errands->bell, .events = POLLIN}, 1,
             RETRY_PERIOD / MILLISECOND);
        on_bell(errands->bell, 0, errands);
    }
}

void errands_free(struct errands *errands)
{
    event_free(errands->listener);
    event_free(errands->retry_timer);
    /* A thread that hangs may yet wake, and needs the rest. */
    if (errands->n_unfinished > 0)
        return;
    close(errands->bell);
    free(errands);
}
