#include "daemon/server/loop/errand.h"

#include "daemon/server/daemon.h"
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
    TAILQ_ENTRY(errand) link;
    struct lane *lane; /* while it waits there */
    const struct errand_kind *kind;
    void *data;
    bool is_abandoned;
};

TAILQ_HEAD(errand_queue, errand);

/* It lasts, with its thread, for as long as it has errands. */
struct lane {
    LIST_ENTRY(lane) link;
    const struct errand_kind *kind;
    uid_t uid;
    struct errand_queue waiting;
    bool has_thread;
};

/* The lock guards the lanes, their queues, and the queue of errands whose work is over. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, lane) lanes;
static struct errand_queue worked = TAILQ_HEAD_INITIALIZER(worked);

static int bell = -1;
static struct event *listener;
static struct event *retry_timer;
static size_t n_unfinished;

static void leave_lane(struct errand *errand)
{
    struct lane *lane = TAKE(errand->lane);
    TAILQ_REMOVE(&lane->waiting, errand, link);
}

static void hand_back(struct errand *errand)
{
    TAILQ_INSERT_TAIL(&worked, errand, link);
    eventfd_write(bell, 1);
}

static void *serve_lane(void *user)
{
    struct lane *lane = user;
    pthread_mutex_lock(&lock);
    for (struct errand *errand; (errand = TAILQ_FIRST(&lane->waiting));) {
        leave_lane(errand);
        pthread_mutex_unlock(&lock);
        errand->kind->work(errand->data);
        pthread_mutex_lock(&lock);
        hand_back(errand);
    }
    LIST_REMOVE(lane, link);
    free(lane);
    pthread_mutex_unlock(&lock);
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
    if (!lane->has_thread && !evtimer_pending(retry_timer, NULL))
        evtimer_add(retry_timer, &period);
}

static void on_retry(evutil_socket_t fd, short events, void *unused)
{
    pthread_mutex_lock(&lock);
    struct lane *lane;
    LIST_FOREACH (lane, &lanes, link)
        give_thread(lane);
    pthread_mutex_unlock(&lock);
}

static struct lane *lane_of(const struct errand_kind *kind, uid_t uid)
{
    struct lane *lane;
    LIST_FOREACH (lane, &lanes, link)
        if (lane->kind == kind && lane->uid == uid)
            return lane;
    lane = xmalloc(sizeof(*lane));
    *lane = (struct lane){.kind = kind, .uid = uid};
    TAILQ_INIT(&lane->waiting);
    LIST_INSERT_HEAD(&lanes, lane, link);
    return lane;
}

struct errand *errand_begin(const struct errand_kind *kind, uid_t uid, void *data)
{
    struct errand *errand = xmalloc(sizeof(*errand));
    n_unfinished++;
    pthread_mutex_lock(&lock);
    *errand = (struct errand){.lane = lane_of(kind, uid), .kind = kind, .data = data};
    TAILQ_INSERT_TAIL(&errand->lane->waiting, errand, link);
    give_thread(errand->lane);
    pthread_mutex_unlock(&lock);
    return errand;
}

struct errand *errand_begin_unless(bool is_short, const struct errand_kind *kind, uid_t uid,
                                   void *data)
{
    if (!is_short)
        return errand_begin(kind, uid, data);
    kind->work(data);
    kind->finish(data, false);
    return NULL;
}

void errand_abandon(struct errand *errand)
{
    if (!errand)
        return;
    errand->is_abandoned = true;
    pthread_mutex_lock(&lock);
    if (errand->lane) {
        leave_lane(errand);
        hand_back(errand);
    }
    pthread_mutex_unlock(&lock);
}

static void on_bell(evutil_socket_t fd, short events, void *unused)
{
    eventfd_t count;
    eventfd_read(bell, &count);
    struct errand_queue batch = TAILQ_HEAD_INITIALIZER(batch);
    pthread_mutex_lock(&lock);
    TAILQ_CONCAT(&batch, &worked, link);
    pthread_mutex_unlock(&lock);
    for (struct errand *errand = TAILQ_FIRST(&batch), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        errand->kind->finish(errand->data, errand->is_abandoned);
        n_unfinished--;
        free(errand);
    }
}

int errands_start(struct error *error)
{
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return error_from_errno(error, errno, "cannot create an eventfd");
    /* Once threads share the table of descriptors, each growth of it waits for all CPUs. */
    AUTO_CLOSE int highest = fcntl(bell, F_DUPFD_CLOEXEC, DESCRIPTORS_EXPECTED - 1);
    listener = event_new(daemon_loop, bell, EV_READ | EV_PERSIST, on_bell, NULL);
    retry_timer = evtimer_new(daemon_loop, on_retry, NULL);
    event_add(listener, NULL);
    return 0;
}

/* The bell stays open, for a thread that hangs and then wakes. */
void errands_stop(void)
{
    for (uint64_t end = clock_now() + STOP_PATIENCE; n_unfinished > 0 && clock_now() < end;) {
        poll(&(struct pollfd){.fd = bell, .events = POLLIN}, 1, RETRY_PERIOD / MILLISECOND);
        on_bell(bell, 0, NULL);
    }
    event_free(TAKE(listener));
    event_free(TAKE(retry_timer));
}
