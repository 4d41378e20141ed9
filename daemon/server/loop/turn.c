#include "daemon/server/loop/turn.h"

#include "daemon/server/daemon.h"
#include "proto/base/duration.h"

#include <sys/param.h>

/* No step is begun after this long without looking for new input. */
#define ROUND_LENGTH MILLISECOND
/* Idle time is not saved up, beyond what lets a short request finish ahead of all busy ones. */
#define HEAD_START (2 * MILLISECOND)

struct account {
    LIST_ENTRY(account) link;
    size_t n_references;
    uid_t uid;
    uint64_t used;
    uint64_t least_used; /* by its turns, as far as they have kept busy */
    TAILQ_HEAD(, turn) waiting;
};

static LIST_HEAD(, account) accounts;
static uint64_t least_used = HEAD_START;
static struct turn *running;
static struct event *next_round;

static struct account *account_of(uid_t uid)
{
    struct account *account;
    LIST_FOREACH (account, &accounts, link)
        if (account->uid == uid)
            return account;
    account = xmalloc(sizeof(*account));
    *account = (struct account){.uid = uid, .least_used = HEAD_START};
    TAILQ_INIT(&account->waiting);
    LIST_INSERT_HEAD(&accounts, account, link);
    return account;
}

static void account_unref(struct account *account)
{
    if (--account->n_references > 0)
        return;
    LIST_REMOVE(account, link);
    free(account);
}

void turn_init(struct turn *turn, uid_t uid, void (*step)(void *user), void *user)
{
    *turn = (struct turn){.account = account_of(uid), .step = step, .user = user};
    turn->account->n_references++;
}

void turn_request(struct turn *turn)
{
    struct account *account = turn->account;
    if (!account || turn->is_waiting)
        return;
    account->used = MAX(account->used, least_used - HEAD_START);
    turn->used = MAX(turn->used, account->least_used - HEAD_START);
    turn->is_waiting = true;
    TAILQ_INSERT_TAIL(&account->waiting, turn, link);
    /* A timer, because an event that is made active would run again before the loop polls. */
    if (!evtimer_pending(next_round, NULL))
        evtimer_add(next_round, &(struct timeval){0});
}

static void stop_waiting(struct turn *turn)
{
    if (turn->is_waiting)
        TAILQ_REMOVE(&turn->account->waiting, turn, link);
    turn->is_waiting = false;
}

void turn_done(struct turn *turn)
{
    if (!turn->account)
        return;
    if (running == turn)
        running = NULL;
    stop_waiting(turn);
    account_unref(TAKE(turn->account));
}

static struct turn *choose(void)
{
    struct account *poorest = NULL;
    struct account *account;
    LIST_FOREACH (account, &accounts, link)
        if (!TAILQ_EMPTY(&account->waiting) && (!poorest || account->used < poorest->used))
            poorest = account;
    if (!poorest)
        return NULL;
    struct turn *chosen = TAILQ_FIRST(&poorest->waiting);
    struct turn *turn;
    TAILQ_FOREACH (turn, &poorest->waiting, link)
        if (turn->used < chosen->used)
            chosen = turn;
    return chosen;
}

static void take(struct turn *turn)
{
    struct account *account = turn->account;
    least_used = MAX(least_used, account->used);
    account->least_used = MAX(account->least_used, turn->used);
    stop_waiting(turn);
    account->n_references++;
    running = turn;

    uint64_t start = clock_now();
    turn->step(turn->user);
    uint64_t spent = clock_now() - start;
    if (running)
        TAKE(running)->used += spent;
    account->used += spent;
    account_unref(account);
}

static void on_round(evutil_socket_t fd, short events, void *unused)
{
    uint64_t end = clock_now() + ROUND_LENGTH;
    struct turn *turn;
    while ((turn = choose()) && clock_now() < end)
        take(turn);
    if (turn)
        evtimer_add(next_round, &(struct timeval){0});
    else
        evtimer_del(next_round);
}

void turns_start(void)
{
    next_round = evtimer_new(daemon_loop, on_round, NULL);
}

void turns_stop(void)
{
    event_free(TAKE(next_round));
}
