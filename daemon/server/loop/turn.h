/* Shares the loop's time. Whatever is done for a client is cut into short steps, and each step
 * waits for its turn. The next turn goes to the user who has had the least time, and among that
 * user's work to what has had the least, so more connections bring a user no more time. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

/* For work that is done before any user is known. */
#define TURN_NO_USER ((uid_t)-1)

struct turn {
    TAILQ_ENTRY(turn) link;
    struct account *account;
    uint64_t used; /* nanoseconds */
    bool is_waiting;
    void (*step)(void *user);
    void *user;
};

struct turns {
    LIST_HEAD(, account) accounts;
    uint64_t least_used;
    struct turn *running;
    struct event *next_round;
};

/* STEP may request another turn, or call turn_done(). */
void turn_init(struct turn *turn, struct turns *turns, uid_t uid, void (*step)(void *user),
               void *user);
/* Has the step run once, later, however often this is called until then. */
void turn_request(struct turn *turn);
void turn_done(struct turn *turn);

void turns_init(struct turns *turns, struct event_base *loop);
void turns_done(struct turns *turns);
