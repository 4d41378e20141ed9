#include "daemon/server/loop/turn.h"

#include "proto/base/duration.h"
#include "proto/base/memory.h"

#include <sys/param.h>

/* No step is begun after this long without looking for new input. */
#define ROUND_LENGTH MILLISECOND
/* Idle time is not saved up, beyond what lets a short request finish ahead of all busy ones. */
#define HEAD_START (2 * MILLISECOND)

struct account {
    struct turns *all;
    LIST_ENTRY(account) link;
    size_t n_references;
    uid_t uid;
    uint64_t used;
    uint64_t least_used; /* by its turns, as far as they have kept busy */
    TAILQ_HEAD(, turn) waiting;
};

static struct account *account_of(struct turns *turns, uid_t uid)
{
    struct account *account;
    LIST_FOREACH (account, &turns->accounts, link)
        if (account->uid == uid)
            return account;
    account = XNEW(struct account, turns, .uid = uid, .least_used = HEAD_START);
    TAILQ_INIT(&account->waiting);
    LIST_INSERT_HEAD(&turns->accounts, account, link);
    return account;
}

static void account_unref(struct account *account)
{
    if (--account->n_references > 0)
        return;
    LIST_REMOVE(account, link);
    free(account);
}

void turn_init(struct turn *turn, struct turns *turns, uid_t uid, void (*step)(void *user),
               void *user)
{
    *turn = (struct turn){.account = account_of(turns, uid), .step = step, .user = user};
    turn->account->n_references++;
}

void turn_request(struct turn *turn)
{
    struct account *account = turn->account;
    if (!account || turn->is_waiting)
        return;
    account->used = MAX(account->used, account->all->least_used - HEAD_START);
    turn->used = MAX(turn->used, account->least_used - HEAD_START);
    turn->is_waiting = true;
    TAILQ_INSERT_TAIL(&account->waiting, turn, link);
    /* A timer, because an event that is made active would run again before the loop polls. */
    if (!evtimer_pending(account->all->next_round, NULL))
        evtimer_add(account->all->next_round, &(struct timeval){0});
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
    if (turn->account->all->running == turn)
        turn->account->all->running = NULL;
    stop_waiting(turn);
    account_unref(TAKE(turn->account));
}

static struct turn *choose(struct turns *turns)
{
    struct account *poorest = NULL;
    struct account *account;
    LIST_FOREACH (account, &turns->accounts, link)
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

static void take(struct turns *turns, struct turn *turn)
{
    struct account *account = turn->account;
    turns->least_used = MAX(turns->least_used, account->used);
    account->least_used = MAX(account->least_used, turn->used);
    stop_waiting(turn);
    account->n_references++;
    turns->running = turn;

    uint64_t start = clock_now();
    turn->step(turn->user);
    uint64_t spent = clock_now() - start;
    if (turns->running)
        TAKE(turns->running)->used += spent;
    account->used += spent;
    account_unref(account);
}

static void on_round(evutil_socket_t fd, short events, void *user)
{
    struct turns *turns = user;
    uint64_t end = clock_now() + ROUND_LENGTH;
    struct turn *turn;
    while ((turn = choose(turns)) && clock_now() < end)
        take(turns, turn);
    if (turn)
        evtimer_add(turns->next_round, &(struct timeval){0});
    else
        evtimer_del(turns->next_round);
}

void turns_init(struct turns *turns, struct event_base *loop)
{
    *turns =
        (struct turns){.least_used = HEAD_START, .next_round = evtimer_new(loop, on_round, turns)};
}

void turns_done(struct turns *turns)
{
    event_free(TAKE(turns->next_round));
}
