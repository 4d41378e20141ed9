/* Asks the worker where probes are in a file, and checks its untrusted answers. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/files/open.h"
#include "daemon/ipc/probes.h"

struct asker {
    struct capturer *capturer;
    int answers;                                                   /* -1 until the first question */
    void (*handle)(void *user, const struct probe_answer *answer); /* for ask_later() */
    void *user;
    struct event *watcher;
    size_t n_outstanding;
    struct probe_answer *awaited;     /* where the answer with ticket 0 goes */
    const struct file_origin *origin; /* of the file that it is about */
};

/* Waits for the answer. FILE stays the caller's, here and below. Its debug files are sought under
 * ROOT. */
int ask_now(struct asker *asker, int file, struct root *root, enum probe_question question,
            const char *name, struct probe_answer *answer, struct error *error);

/* The handler gets the answer later, with this TICKET, which is not 0. */
int ask_later(struct asker *asker, int file, enum probe_question question, const char *name,
              uint32_t ticket, struct error *error);
/* Returns when every question has been answered. */
int ask_wait(struct asker *asker, struct error *error);
