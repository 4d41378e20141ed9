/* Asks the worker where probes are in a file, and checks its untrusted answers. */
#pragma once

#include "daemon/ipc/probes.h"

/* Waits for the answer. FILE stays the caller's, here and below. */
int ask_now(int file, enum probe_question question, const char *name, struct probe_answer *answer,
            struct error *error);

/* HANDLE gets the answer later, with this TICKET, which is not 0. There is one handler. */
typedef void answer_handler(const struct probe_answer *answer);
int ask_later(int file, enum probe_question question, const char *name, uint32_t ticket,
              answer_handler *handle, struct error *error);
/* Returns when every question has been answered. */
int ask_wait(struct error *error);
